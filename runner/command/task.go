package command

import (
	"cmp"
	"context"
	"fmt"

	"fcb/runner/internal/api"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// taskNote is for a conversation that moves into a task. A new one knows no other
// directory, and a note would have Codex look around in its sandbox once more.
const taskNote = "From now on you work in a git worktree that was made for this task, on the branch %s. Change files only there, " +
	"and not in %s, where the project itself is. What was not committed there is not in the worktree. " +
	"Leave committing and merging to the user, who has commands for that."

// beginTask is /task. Each step can be repeated, and the worktree is made when the task's first turn starts.
func beginTask(ctx context.Context, c *call) (api.Reply, error) {
	say := &c.say.Repo
	from, err := c.env.Engine.Session(ctx, c.Session)
	if err != nil {
		return api.Reply{}, err
	}
	task, err := c.env.Workspaces.Draft(ctx, c.key.Project, c.ID, cmp.Or(c.preview(c.rest), c.say.Untitled))
	switch size := max(len(c.rest), len(c.Prompt)); {
	case err != nil:
		return c.gitFailed(err)
	case size == 0:
		return refuse(say.TaskUsage)
	case size > api.MaxMessageBytes:
		return refuse(fmt.Sprintf(c.say.TooLong, size, api.MaxMessageBytes))
	case from.Stopped:
		return api.Reply{}, c.stopped(c.Session)
	}
	begun := fmt.Sprintf(say.TaskBegun, task.Title, task.Branch, cmp.Or(task.Base, task.Start[:7]))
	if from.Plan {
		begun += "\n" + say.Planning
	}
	in, key := c.request(c.rest, c.Prompt), c.chat()
	reply := api.Reply{Started: in.ID}
	var enter store.Changes
	if key.Place == api.Group {
		key.Topic = ""
		task.Chat = key.String()
		key.Topic, in.Route, err = c.env.Engine.OpenTopic(ctx, c.ID, c.Session, c.Route, turn.Notice{Text: begun})
		if err != nil {
			return c.failed(err)
		}
	} else {
		task.Chat = key.String()
		key.Topic = task.Name
		enter = store.Changes{store.Enter{Session: task.Chat, Task: key.String()}}
		reply.Text, reply.Session = begun+"\n"+say.TaskEntered, key.String()
	}
	task.Session, task.Route, task.Asker = key.String(), c.Route, c.Sender
	if err := c.storeTask(ctx, task, from, enter); err != nil {
		return api.Reply{}, err
	}
	in.Input, err = c.env.Engine.Readdress(in.Input, task.Session)
	if err != nil {
		return c.failed(err)
	}
	c.acted = true
	return reply, c.env.Engine.Admit(ctx, in, nil)
}

// storeTask stores a task, unless it is there already. Its session has the choices of the one that it was begun in.
func (c *call) storeTask(ctx context.Context, task store.Task, from api.Session, also store.Change) error {
	if _, stored, err := c.env.Store.Task(ctx, task.Session); stored || err != nil {
		return err
	}
	origin, _, err := c.env.Store.Session(ctx, c.Session)
	if err != nil {
		return err
	}
	row := store.Session{Key: task.Session, Model: origin.Model, ModelFor: origin.ModelFor, Provider: origin.Provider, Plan: origin.Plan}
	// The conversation moves along, but not out of a group, another task, or the middle of other work.
	if task.Chat == c.Session && c.key.Place != api.Group && from.Turns > 0 && from.Running == "" {
		row.Thread, row.ThreadProvider = origin.Thread, origin.ThreadProvider
		row.Memory.Notes = []string{fmt.Sprintf(taskNote, task.Branch, c.project().Path)}
	}
	return c.env.Store.Write(ctx, store.Changes{task, row, also}.Apply)
}
