package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"fcb/runner/codex"
	"fcb/runner/internal/api"
	"fcb/runner/usage"
)

// Allowances is what /cost needs of the engine.
type Allowances interface {
	// Allowance returns that of the ChatGPT plan, if a session uses one and that can be found out soon.
	Allowance(ctx context.Context, key string) []codex.Allowance
	// LearnNames fills in some of the names that the ledger lacks.
	LearnNames(ctx context.Context) error
}

func showCost(ctx context.Context, c *call) (api.Reply, error) {
	if c.is(everySession) {
		return showAllCosts(ctx, c)
	}
	info, err := c.describeTarget(ctx)
	if err != nil {
		return api.Reply{}, err
	}
	u := info.Usage
	reply := replyf("%s\n"+c.say.Cost, c.modelLine(info), u.Total, info.Turns, u.Input, u.Cached, u.Output)
	for _, allowance := range c.env.Engine.Allowance(ctx, info.Key) {
		reply.Text += "\n" + c.allowanceLine(allowance)
	}
	return reply, nil
}

func (c *call) allowanceLine(a codex.Allowance) string {
	say := &c.say.Usage
	var span, resets string
	if a.Minutes > 0 {
		span = c.say.Background.Span(time.Duration(a.Minutes) * time.Minute)
	}
	if a.ResetsAt > 0 {
		resets = fmt.Sprintf(say.Resets, c.clock(time.Unix(a.ResetsAt, 0)))
	}
	return joinFacts(say.Plan, span, fmt.Sprintf(say.Left, max(0, 100-a.UsedPercent)), resets)
}

// costDays is how many days /cost all covers, today included.
const costDays = 30

func showAllCosts(ctx context.Context, c *call) (api.Reply, error) {
	say := &c.say.Usage
	if !c.Owner {
		return api.Reply{}, api.Refusal(c.say.OwnersOnly)
	}
	zone := c.env.Config.Zone()
	year, month, day := time.Now().In(zone).Date()
	since := time.Date(year, month, day+1-costDays, 0, 0, 0, 0, zone)
	namesErr := c.env.Engine.LearnNames(ctx)
	people, peopleErr := usage.Sum(ctx, c.env.Store, usage.Person, since)
	projects, projectsErr := usage.Sum(ctx, c.env.Store, usage.Project, since)
	if err := errors.Join(namesErr, peopleErr, projectsErr); err != nil {
		return c.failed(err)
	}
	if people.Total.Turns == 0 {
		return replyf(say.Nothing, costDays), nil
	}
	return replyf("%s\n%s\n\n%s\n\n%s", fmt.Sprintf(say.Period, costDays), c.countsLine(people.Total),
		c.usageRows(say.ByPerson, people.Rows, c.payerName),
		c.usageRows(say.ByProject, projects.Rows, func(row *usage.Row) string { return row.Name })), nil
}

func (c *call) usageRows(heading string, rows []*usage.Row, name func(*usage.Row) string) string {
	lines := []string{heading}
	for _, row := range rows[:min(len(rows), maxListed)] {
		lines = append(lines, "• "+c.preview(name(row)), c.countsLine(row.Counts))
	}
	if more := len(rows) - maxListed; more > 0 {
		lines = append(lines, fmt.Sprintf(c.say.Usage.More, more))
	}
	return strings.Join(lines, "\n")
}

func (c *call) payerName(row *usage.Row) string {
	if row.ID == "" && row.Name == usage.Script {
		return c.say.Away.Script
	}
	return cmp.Or(row.Name, row.ID, c.say.InTerminal)
}

func (c *call) countsLine(n usage.Counts) string {
	return fmt.Sprintf(c.say.Usage.Counts, n.Turns, humanize.Comma(n.Input), humanize.Comma(n.Cached), humanize.Comma(n.Output))
}
