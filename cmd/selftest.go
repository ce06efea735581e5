package cmd

import "github.com/spf13/cobra"

func newSelftestCommand(*globals) *cobra.Command { return &cobra.Command{Use: "selftest"} }
