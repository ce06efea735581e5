package cmd

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"fcb/cmd/selftest"
	"fcb/runner/config"
	"fcb/runner/words"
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
			opts := selftest.Options{Online: online, Version: Version()}
			opts.Config = func() (*config.Config, error) {
				var cfg *config.Config
				err := interruptible(c.Context(), func() (err error) {
					cfg, err = config.Read(g.configFile)
					return err
				})
				if err != nil {
					return nil, err
				}
				return cfg, nil
			}
			return runSelftest(c, opts, asJSON)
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
	opts.Say = &words.For(words.HostLocale()).Setup
	if asJSON {
		opts.Say = &words.For(config.LocaleEN).Setup
	}
	say := &opts.Say.Selftest
	opts.Report = func(result selftest.Result) {
		report.Checks = append(report.Checks, result)
		if !asJSON && ctx.Err() == nil { // after an interrupt every check would fail
			printCheck(out, say, result)
		}
	}
	report.OK = selftest.Run(ctx, opts)
	if ctx.Err() != nil {
		return errors.New(say.Interrupted)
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
		fmt.Fprintln(out, "\n"+say.Passed)
	default:
		fmt.Fprintln(out, "\n"+say.Failed)
	}
	if !report.OK {
		return errReported
	}
	return nil
}

func printCheck(out io.Writer, say *words.Selftest, result selftest.Result) {
	row := func(status, check, text string) {
		pad := func(text string, cells int) string {
			return text + strings.Repeat(" ", max(cells-ansi.StringWidth(text), 0))
		}
		fmt.Fprintln(out, pad(status, 5), pad(check, 18), text)
	}
	labels := map[selftest.Status]string{selftest.OK: say.OK, selftest.Warning: say.Warn, selftest.Failed: say.Fail, selftest.Skipped: say.Skip}
	row(labels[result.Status], result.Check, result.Detail)
	if result.Remedy != "" {
		row("", "", "→ "+result.Remedy)
	}
}
