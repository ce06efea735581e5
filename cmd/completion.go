package cmd

import "github.com/spf13/cobra"

func newCompletionCommand(*globals) *cobra.Command { return &cobra.Command{Use: "completion"} }
