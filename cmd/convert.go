package cmd

import "github.com/spf13/cobra"

func newConvertCommand(*globals) *cobra.Command { return &cobra.Command{Use: "convert"} }
