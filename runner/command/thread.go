package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"fcb/runner/internal/api"
	"fcb/runner/internal/host"
	"fcb/runner/internal/session"
	"fcb/runner/turn"
)

// The commands that work on a session's thread.

func compactThread(ctx context.Context, c *call) (api.Reply, error) {
	info, err := c.describeTarget(ctx)
	if err != nil {
		return api.Reply{}, err
	}
	if info.Thread == "" {
		return api.Reply{}, api.Refusal(c.say.NoThread)
	}
	in := &session.Input{Input: c.Input, Action: host.Compact, Alone: true}
	if info.Key == c.Session {
		return api.Reply{}, c.env.Engine.Admit(ctx, in, nil)
	}
	in.Session, in.Route = info.Key, "" // this chat's route is not that session's
	return replyf("%s", c.say.Compacting), c.env.Engine.Admit(ctx, in, nil)
}

func reviewChanges(ctx context.Context, c *call) (api.Reply, error) {
	in := &session.Input{Input: c.Input, Action: host.Review, Alone: true}
	in.Prompt = cmp.Or(c.Prompt, c.rest)
	return api.Reply{}, c.env.Engine.Admit(ctx, in, nil)
}

func forkThread(ctx context.Context, c *call) (api.Reply, error) {
	outcome, err := c.order(ctx, c.Session, session.Switch{Route: c.Route})
	if err != nil {
		return c.failed(err)
	}
	reply := replyf("%s", c.say.Forked)
	reply.Actions = []turn.Action{{Label: c.say.BackToOriginal, Text: "/resume " + outcome.Copied}}
	return reply, nil
}

// shortThread is the end of an id, whose start is the same for all threads of a minute.
func shortThread(id string) string { return id[max(0, len(id)-8):] }

func resumeThread(ctx context.Context, c *call) (api.Reply, error) {
	// A list in a group is for all to read, so it has no titles of other chats.
	threads, err := c.env.Engine.ThreadsFor(ctx, c.Session, c.Owner && (c.key.Place != api.Group || len(c.args) > 0))
	if err != nil {
		return c.failed(err)
	}
	if len(c.args) == 0 {
		return c.listThreads(threads), nil
	}
	threads = slices.DeleteFunc(threads, func(t api.Thread) bool {
		return !strings.HasSuffix(t.ID, c.args[0]) && !strings.HasPrefix(t.ID, c.args[0])
	})
	if len(threads) != 1 {
		return api.Reply{}, api.Refusal(fmt.Sprintf(c.say.NoSuchThread, len(threads), c.args[0]))
	}
	chosen := threads[0]
	resumed := replyf(c.say.Resumed, c.title(chosen))
	if chosen.Current {
		c.acted = true // a repeat, when it no longer is, must not come back to it
		return resumed, nil
	}
	outcome, err := c.order(ctx, c.Session, session.Switch{Thread: chosen.ID, Preview: chosen.Preview, Route: c.Route})
	if err != nil {
		return c.failed(err)
	}
	if outcome.Copied != "" {
		resumed.Text += "\n" + c.say.ResumedCopy
	}
	return resumed, nil
}

func (c *call) listThreads(threads []api.Thread) api.Reply {
	threads = slices.DeleteFunc(threads, func(t api.Thread) bool { return t.Current })
	if len(threads) == 0 {
		return replyf("%s", c.say.NoEarlierThreads)
	}
	reply := replyf("%s", c.say.PickThread)
	for i, t := range threads[:min(len(threads), maxListed)] {
		label := fmt.Sprintf("%d. %s", i+1, c.title(t))
		reply.Text += "\n" + joinFacts(label, c.clock(t.Updated))
		if c.Route == "" { // a script has no buttons
			reply.Text += " · " + shortThread(t.ID)
		}
		reply.Actions = append(reply.Actions, turn.Action{Label: label, Text: "/resume " + t.ID})
	}
	return reply
}

func (c *call) title(t api.Thread) string { return cmp.Or(t.Preview, c.say.Untitled) }
