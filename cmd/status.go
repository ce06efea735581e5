package cmd

import "github.com/spf13/cobra"

func newStatusCommand(*globals) *cobra.Command { return &cobra.Command{Use: "status"} }
