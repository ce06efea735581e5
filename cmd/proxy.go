package cmd

import "github.com/spf13/cobra"

func newProxyCommand(*globals) *cobra.Command { return &cobra.Command{Use: "proxy"} }
