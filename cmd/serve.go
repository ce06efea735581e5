package cmd

import "github.com/spf13/cobra"

func newServeCommand(*globals) *cobra.Command { return &cobra.Command{Use: "serve"} }
