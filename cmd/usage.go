package cmd

import "github.com/spf13/cobra"

func newUsageCommand(*globals) *cobra.Command { return &cobra.Command{Use: "usage"} }
