package cmd

import "github.com/spf13/cobra"

func newSendCommand(*globals) *cobra.Command { return &cobra.Command{Use: "send"} }
