package cmd

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"fcb/runner/config"
	"fcb/runner/control"
	"fcb/runner/store"
	"fcb/runner/usage"
)

var usageRows = []string{string(usage.Person), string(usage.Project), string(usage.Model), string(usage.Day)}

type usageOptions struct {
	by, since string
	asJSON    bool
}

func newUsageCommand(g *globals) *cobra.Command {
	var o usageOptions
	c := &cobra.Command{
		Use:   "usage",
		Short: "Show who has used how many turns and tokens",
		Long: `Sum up turns and tokens. INPUT is without the tokens that were CACHED. Days and dates are
those of the configured timezone. It reads the database, so fcb serve need not be running.`,
		Example: `  fcb usage
  fcb usage --by day --since 2027-01-01
  fcb usage --by project --json | jq .total`,
		Args: cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error { return o.run(c, g) },
	}
	flags := c.Flags()
	flags.StringVar(&o.by, "by", string(usage.Person), "give a row to each `thing`: "+strings.Join(usageRows, ", "))
	flags.StringVar(&o.since, "since", "", "count from the start of a `date`, such as 2027-01-31")
	flags.BoolVar(&o.asJSON, "json", false, "print JSON")
	_ = c.RegisterFlagCompletionFunc("by", cobra.FixedCompletions(usageRows, cobra.ShellCompDirectiveNoFileComp)) // the flag is there
	return c
}

func (o *usageOptions) run(c *cobra.Command, g *globals) error {
	if !slices.Contains(usageRows, o.by) {
		return usagef("--by is %q; choose from %s", o.by, strings.Join(usageRows, ", "))
	}
	cfg, err := config.Read(g.configFile)
	if err != nil {
		return err
	}
	since, err := time.ParseInLocation(time.DateOnly, cmp.Or(o.since, "1970-01-01"), cfg.Zone())
	if err != nil {
		return usagef("--since is %q; give a date such as 2027-01-31", o.since)
	}
	if usage.By(o.by) == usage.Person {
		_ = control.NewClient(cfg).LearnNames(c.Context()) // without a server, an id stands for a name
	}
	report := usage.Report{Rows: []*usage.Row{}}
	err = withJournal(c.Context(), cfg, func(db *store.Store) (err error) {
		report, err = usage.Sum(c.Context(), db, usage.By(o.by), since)
		return err
	})
	switch {
	case err != nil && !errors.Is(err, errNoTurns):
		return err
	case o.asJSON:
		encoder := json.NewEncoder(c.OutOrStdout())
		encoder.SetIndent("", "  ")
		return encoder.Encode(report)
	case len(report.Rows) == 0:
		fmt.Fprintln(c.ErrOrStderr(), "There are no turns to count.")
		return nil
	}
	return printUsage(c.OutOrStdout(), usage.By(o.by), report)
}

func printUsage(w io.Writer, by usage.By, report usage.Report) error {
	heading, nameless := []string{strings.ToUpper(string(by)), "TURNS", "INPUT", "CACHED", "OUTPUT", ""}, "-"
	if by == usage.Person {
		heading[len(heading)-1], nameless = "ID", "(terminal)"
	}
	cells := func(name string, n usage.Counts, id string) []string {
		return []string{name, humanize.Comma(int64(n.Turns)), humanize.Comma(n.Input), humanize.Comma(n.Cached), humanize.Comma(n.Output), id}
	}
	rows := [][]string{heading}
	for _, row := range report.Rows {
		rows = append(rows, cells(cmp.Or(row.Name, row.ID, nameless), row.Counts, row.ID))
	}
	return printTable(w, append(rows, cells("Total", report.Total, "")))
}
