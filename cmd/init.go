package cmd

import "github.com/spf13/cobra"

func newInitCommand(*globals) *cobra.Command { return &cobra.Command{Use: "init"} }
