package cmd

import "github.com/spf13/cobra"

func newChatCommand(*globals) *cobra.Command { return &cobra.Command{Use: "chat"} }
