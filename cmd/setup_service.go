package cmd

import "github.com/spf13/cobra"

func newSetupServiceCommand(*globals) *cobra.Command { return &cobra.Command{Use: "setup-service"} }
