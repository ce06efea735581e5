// Package usage sums up who has used how many turns and tokens.
package usage

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"fcb/runner/store"
)

// By is what a report's rows are.
type By string

// What a report can be by.
const (
	Person  By = "person"
	Project By = "project"
	Model   By = "model"
	Day     By = "day"
)

// Script is the name that `fcb send` is charged under, whatever language its chat has.
const Script = "script"

// Counts are turns, and their tokens. No token is in two of the fields.
type Counts struct {
	Turns  int   `json:"turns"`
	Input  int64 `json:"input"`
	Cached int64 `json:"cached"`
	Output int64 `json:"output"`

	lastTurn string
}

func (c *Counts) add(charge store.Charge) {
	if charge.Turn != c.lastTurn {
		c.Turns, c.lastTurn = c.Turns+1, charge.Turn
	}
	c.Input += max(0, charge.Input-charge.Cached)
	c.Cached += charge.Cached
	c.Output += charge.Output
}

// Row is one person, project, model or day. A person may lack a name; a script has no ID, and a terminal has neither.
type Row struct {
	Name string `json:"name"`
	ID   string `json:"id,omitempty"`
	Counts
}

// Report has days in their order, and other rows by what they have used, the most first.
type Report struct {
	Rows  []*Row `json:"rows"`
	Total Counts `json:"total"`
}

// Sum reports on the turns that have started since a time. Days are those of that time's zone.
func Sum(ctx context.Context, db *store.Store, by By, since time.Time) (Report, error) {
	report := Report{Rows: []*Row{}}
	type key struct{ name, person string }
	rows := make(map[key]*Row)
	err := db.Charges(ctx, since, func(c store.Charge) {
		name, id := by.label(c, since.Location())
		k := key{name: name}
		if id != "" {
			k = key{person: cmp.Or(c.Payer.Person, id)}
		}
		row := rows[k]
		if row == nil {
			row = new(Row)
			rows[k], report.Rows = row, append(report.Rows, row)
		}
		row.Name, row.ID = cmp.Or(name, row.Name), id
		row.add(c)
		report.Total.add(c)
	})
	if by != Day {
		slices.SortStableFunc(report.Rows, func(a, b *Row) int { return cmp.Compare(b.Input+b.Output, a.Input+a.Output) })
	}
	return report, err
}

func (by By) label(c store.Charge, zone *time.Location) (name, id string) {
	switch by {
	case Project:
		project, _, _ := strings.Cut(c.Session, ":")
		return project, ""
	case Model:
		return c.Model, ""
	case Day:
		return c.Started.In(zone).Format(time.DateOnly), ""
	}
	return c.Payer.Name, c.Payer.ID
}
