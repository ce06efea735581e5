package cmd

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"fcb/cmd/selftest"
)

func newSelftestCommand(g *globals) *cobra.Command {
	var online, asJSON bool
	c := &cobra.Command{
		Use:   "selftest",
		Short: "Check the configuration, Codex and the whole local chain",
		Long: `Check the configuration, directories, secrets, keys and the store, and Codex's
version, login and sandbox. Then run a real turn through Codex, the gateway and
a scripted model, in a scratch home. Run it after each upgrade of Codex.

It needs no configuration, and contacts neither Feishu nor a provider unless
given --online. It exits with 1 if a check fails.`,
		Example: `  fcb selftest
  fcb selftest --online
  fcb selftest --json | jq '.checks[] | select(.status != "ok")'`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(c *cobra.Command, _ []string) error {
			return runSelftest(c, selftest.Options{ConfigFile: g.configFile, Online: online, Version: Version()}, asJSON)
		},
	}
	c.Flags().BoolVar(&online, "online", false, "also check each bot's credentials and scopes, and send each provider one small request")
	c.Flags().BoolVar(&asJSON, "json", false, "print the results as JSON")
	return c
}

func runSelftest(c *cobra.Command, opts selftest.Options, asJSON bool) error {
	var report struct {
		OK     bool              `json:"ok"`
		Checks []selftest.Result `json:"checks"`
	}
	ctx, out := c.Context(), c.OutOrStdout()
	opts.Report = func(result selftest.Result) {
		// After an interrupt every check would fail.
		if report.Checks = append(report.Checks, result); !asJSON && ctx.Err() == nil {
			printCheck(out, result)
		}
	}
	if report.OK = selftest.Run(ctx, opts); ctx.Err() != nil {
		return fmt.Errorf("the self-test was interrupted: %w", ctx.Err())
	}
	switch {
	case asJSON:
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(report); err != nil {
			return err
		}
	case report.OK:
		fmt.Fprintln(out, "\nThe self-test passed.")
	default:
		fmt.Fprintln(out, "\nThe self-test failed.")
	}
	if !report.OK {
		return errReported
	}
	return nil
}

func printCheck(out io.Writer, result selftest.Result) {
	const row = "%-5s %-18s %s\n"
	status := string(result.Status)
	if result.Status == selftest.Failed {
		status = strings.ToUpper(status)
	}
	fmt.Fprintf(out, row, status, result.Check, result.Detail)
	if result.Remedy != "" {
		fmt.Fprintf(out, row, "", "", "→ "+result.Remedy)
	}
}
