package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"fcb/runner/internal/api"
)

// The commands that only report.

func showHelp(_ context.Context, c *call) (api.Reply, error) {
	var lines, aimed []string
	heading := ""
	for _, known := range table(c.say) {
		if known.ChatOnly && c.Route == "" {
			continue
		}
		if known.heading != heading {
			heading = known.heading
			lines = append(lines, "", heading)
		}
		lines = append(lines, strings.TrimSpace("/"+known.Name+" "+known.ownArgs)+" — "+known.Summary)
		if known.Args != known.ownArgs {
			aimed = append(aimed, "/"+known.Name)
		}
	}
	lines = append(lines, "", c.say.HelpFooter)
	if c.Owner {
		lines = append(lines, fmt.Sprintf(c.say.HelpAiming, strings.Join(aimed, " ")))
	}
	return replyf("%s", strings.Join(lines[1:], "\n")), nil
}

func notInTerminal(_ context.Context, c *call) (api.Reply, error) {
	return replyf(c.say.ChatOnly, "/"+c.name, c.Session), nil
}

func (c *call) modelLine(info api.Session) string {
	unset := c.say.Default
	return fmt.Sprintf(c.say.Model, cmp.Or(info.Model.Name, unset), cmp.Or(info.Model.Effort, unset), cmp.Or(info.Provider, unset))
}

func showContext(ctx context.Context, c *call) (api.Reply, error) {
	info, err := c.describeTarget(ctx)
	u := info.Usage
	if u.Window == 0 {
		return replyf("%s", c.say.NoContext), err
	}
	const crowded = 75
	percent := 100 * u.Context / u.Window
	reply := replyf(c.say.Context, u.Context, u.Window, percent, u.Total)
	if percent > crowded {
		reply.Text += "\n" + c.say.SuggestCompact
	}
	return reply, err
}

// showStatus describes this session and, to an owner, the others that run or wait.
func showStatus(ctx context.Context, c *call) (api.Reply, error) {
	own, err := c.env.Engine.Session(ctx, c.Session)
	if err != nil {
		return api.Reply{}, err
	}
	lines := []string{joinFacts(own.Project, cmp.Or(own.Task, c.say.ThisChat), own.Branch, c.state(own))}
	if _, task := c.latest(ctx, own); own.Running != "" && task != "" {
		lines = append(lines, task)
	}
	lines = append(lines, c.modelLine(own), joinFacts(
		fmt.Sprintf(c.say.Counts, own.Turns, own.Usage.Total), counted(c.say.CountBackground, c.env.Engine.Background(ctx, own.Key))))
	reply := replyf("%s", strings.Join(lines, "\n"))
	jobs, err := c.busyJobs(ctx, own.Key)
	if err != nil {
		return api.Reply{}, err
	}
	for _, job := range jobs[:min(len(jobs), maxListed)] {
		_, task := c.latest(ctx, job)
		reply.Text += "\n• " + joinFacts(c.say.Jobs.Label, c.state(job), task)
	}
	if own.Background > 0 {
		reply.Text += "\n\n" + c.listProcesses(own.Key, nil).Text
	}
	if own.Stopped {
		reply.Actions = c.stopped(own.Key).Actions
	}
	if !c.Owner {
		return reply, nil
	}
	others, err := c.otherWork(ctx, append(jobs, own))
	reply.Text += "\n\n" + others
	return reply, err
}

// otherWork lists the other sessions that have something to do, those that run first.
func (c *call) otherWork(ctx context.Context, shown []api.Session) (string, error) {
	all, err := c.env.Engine.BusySessions(ctx)
	all = slices.DeleteFunc(all, func(s api.Session) bool {
		return slices.ContainsFunc(shown, func(known api.Session) bool { return known.Key == s.Key })
	})
	busy := append(running(all), slices.DeleteFunc(all, func(s api.Session) bool { return s.Running != "" })...)
	if len(busy) == 0 {
		return c.say.NothingElse, err
	}
	lines := []string{c.say.Elsewhere}
	for i, description := range c.describeAll(ctx, busy) {
		place, task, _ := strings.Cut(description, "\n")
		lines = append(lines, "• "+joinFacts(place, c.state(busy[i]), task))
	}
	if more := len(busy) - maxListed; more > 0 {
		lines = append(lines, fmt.Sprintf(c.say.MoreSessions, more))
	}
	return strings.Join(lines, "\n"), err
}

// state says what a session does, and what waits in it.
func (c *call) state(s api.Session) string {
	state := c.say.StateIdle
	switch {
	case s.Stopped:
		state = c.say.StateStopped
	case s.Waiting:
		state = c.say.Background.Waiting
	case s.Running != "":
		state = c.say.StateRunning
	}
	if s.Plan {
		state = joinFacts(state, c.say.Repo.PlanMode)
	}
	return joinFacts(state, counted(c.say.CountQueued, s.Queued), counted(c.say.CountScheduled, s.Jobs), counted(c.say.Background.Count, s.Background))
}

// counted leaves out a count of nothing.
func counted(format string, n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(format, n)
}
