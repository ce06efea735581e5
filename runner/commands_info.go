package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// The commands that only report.

const clockFormat = "2006-01-02 15:04"

func (c *call) modelLine(info Session) string {
	unset := c.say.Default
	return fmt.Sprintf(c.say.Model, cmp.Or(info.Model.Name, unset), cmp.Or(info.Model.Effort, unset), cmp.Or(info.Provider, unset))
}

func showCost(ctx context.Context, c *call) (Reply, error) {
	info, err := c.describeTarget(ctx, 0)
	u := info.Usage
	return replyf("%s\n"+c.say.Cost, c.modelLine(info), u.Total, info.Turns, u.Input, u.Cached, u.Output), err
}

func showContext(ctx context.Context, c *call) (Reply, error) {
	info, err := c.describeTarget(ctx, 0)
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

func showStatus(ctx context.Context, c *call) (Reply, error) {
	own, err := c.engine.Session(ctx, c.Session)
	if err != nil {
		return Reply{}, err
	}
	sessions := []Session{own}
	if c.Owner {
		all, err := c.engine.Sessions(ctx)
		if err != nil {
			return Reply{}, err
		}
		sessions = append(sessions, slices.DeleteFunc(all, func(s Session) bool { return s.Key == own.Key })...)
	}
	const shown = 20
	var parts []string
	for _, info := range sessions[:min(len(sessions), shown)] {
		parts = append(parts, c.statusOf(ctx, info))
	}
	if more := len(sessions) - shown; more > 0 {
		parts = append(parts, fmt.Sprintf(c.say.MoreSessions, more))
	}
	return replyf("%s", strings.Join(parts, "\n\n")), nil
}

func (c *call) statusOf(ctx context.Context, info Session) string {
	state := c.say.StateIdle
	if info.Stopped {
		state = c.say.StateStopped
	} else if info.Running != "" {
		state = c.say.StateRunning
	}
	where := c.engine.config.Projects[info.Project].Path
	if info.Thread != "" {
		where += " · " + shortThread(info.Thread)
	}
	if info.PID != 0 {
		where += fmt.Sprintf(" · pid %d", info.PID)
	}
	background := 0
	if chat := c.engine.serving(); chat != nil {
		background = chat.Background(ctx, info.Key)
	}
	counts := fmt.Sprintf(c.say.Counts, info.Turns, info.Usage.Total, info.Queued, info.Jobs, background)
	return joinLines(info.Key+" · "+state, where, c.modelLine(info), counts)
}
