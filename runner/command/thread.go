package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"fcb/runner/internal/api"
	"fcb/runner/internal/host"
	"fcb/runner/internal/session"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// The commands that work on a session's thread.

func compactThread(ctx context.Context, c *call) (api.Reply, error) {
	info, err := c.describeTarget(ctx)
	if err != nil {
		return api.Reply{}, err
	}
	if info.Thread == "" {
		return refuse(c.say.NoThread)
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
	if len(c.args) == 2 {
		if from, err := api.ParseKey(c.args[0]); err == nil {
			return c.continueHere(ctx, from, c.args[1])
		}
	}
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
		return refuse(fmt.Sprintf(c.say.NoSuchThread, len(threads), c.args[0]))
	}
	return c.switchTo(ctx, threads[0])
}

// continueHere has an owner's private chat go on with a thread of another session, in that session's project.
// A task's thread needs its worktree, so the chat enters the task instead.
func (c *call) continueHere(ctx context.Context, from api.Key, thread string) (api.Reply, error) {
	bot := c.env.Config.BotOf(from.Project)
	if !c.Owner || c.Route == "" || c.key.Place != api.Private || bot == nil || bot != c.env.Config.BotOf(c.key.Project) {
		return refuse(c.say.Away.PrivateOnly)
	}
	own := api.Key{Project: from.Project, Place: api.Private, Chat: c.key.Chat}
	chat := api.Key{Project: bot.Name, Place: api.Private, Chat: c.key.Chat}
	choose := store.ChooseProject{Chat: chat.String(), Project: from.Project}
	task, inTask, err := c.env.Store.Task(ctx, from.WithoutJob().String())
	if err != nil {
		return api.Reply{}, err
	}
	if inTask && task.State != store.Retired {
		c.changes = append(c.changes, choose, store.Enter{Session: own.String(), Task: task.Session})
		reply := replyf(c.say.Repo.InTask, task.Title)
		reply.Session, reply.Actions = task.Session, []turn.Action{button(fmt.Sprintf(c.say.Repo.BackToProject, from.Project), "/tasks "+noTask)}
		return reply, nil
	}
	threads, threadsErr := c.env.Store.Threads(ctx, from.String())
	before, _, err := c.env.Store.Session(ctx, own.String())
	if err := errors.Join(threadsErr, err); err != nil {
		return api.Reply{}, err
	}
	i := slices.IndexFunc(threads, func(t store.Thread) bool { return t.ID == thread })
	if i < 0 { // as after a schedule's later runs
		return refuse(c.say.Away.NotKept)
	}
	c.Session = own.String()
	reply, err := c.switchTo(ctx, api.Thread{ID: thread, Preview: threads[i].Preview, Current: thread == before.Thread})
	c.changes, reply.Session = append(c.changes, choose, store.Enter{Session: c.Session}), c.Session
	if before.Turns > 0 && before.Thread != thread {
		reply.Actions = []turn.Action{{Label: c.say.BackToOriginal, Text: "/resume " + before.Thread}}
	}
	return reply, err
}

func (c *call) switchTo(ctx context.Context, chosen api.Thread) (api.Reply, error) {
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
