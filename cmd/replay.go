package cmd

import "github.com/spf13/cobra"

func newReplayCommand(*globals) *cobra.Command { return &cobra.Command{Use: "replay"} }
