package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"fcb/runner/internal/api"
	"fcb/runner/internal/workspace"
	"fcb/runner/repo"
	"fcb/runner/repo/forge"
	"fcb/runner/repo/snapshot"
)

// What the commands that work on a repository have in common.

// gitPatience is how long such a command may take, with the repository's hooks.
const gitPatience = 10 * time.Minute

// treeHandler is a handler that also gets the place where its session works.
type treeHandler[Place any] = func(context.Context, *call, Place) (api.Reply, error)

// workingTree is a workspace that is known to be in a repository.
type workingTree struct {
	workspace.Workspace
	ledger workspace.Ledger
}

// whileHeld runs a command while its session is idle and can start no turn.
func whileHeld(run treeHandler[workspace.Workspace]) handler {
	return func(ctx context.Context, c *call) (api.Reply, error) {
		ctx, cancel := context.WithTimeout(ctx, gitPatience)
		defer cancel()
		w, release, err := c.env.Engine.Hold(ctx, c.Session)
		if err != nil {
			return api.Reply{}, err
		}
		defer release()
		reply, err := run(ctx, c, w)
		if err != nil {
			return c.gitFailed(err)
		}
		return reply, nil
	}
}

// inTree is whileHeld for a command that needs a working tree.
func inTree(run treeHandler[workingTree]) handler {
	return whileHeld(func(ctx context.Context, c *call, w workspace.Workspace) (api.Reply, error) {
		ledger, err := w.Ledger()
		if err != nil {
			return api.Reply{}, err
		}
		return run(ctx, c, workingTree{w, ledger})
	})
}

// inTask is whileHeld for a command that only a task has. Its worktree need not be there.
func inTask(run treeHandler[workspace.Workspace]) handler {
	return whileHeld(func(ctx context.Context, c *call, w workspace.Workspace) (api.Reply, error) {
		if w.Task != nil {
			return run(ctx, c, w)
		}
		if _, err := w.Ledger(); err != nil {
			return api.Reply{}, err
		}
		return api.Reply{}, api.Refusal(fmt.Sprintf(c.say.Repo.NotATask, "/"+c.name))
	})
}

// gitFailed puts into words why a repository cannot be worked on.
func (c *call) gitFailed(err error) (api.Reply, error) {
	say, name := &c.say.Repo, "/"+c.name
	for _, known := range []struct {
		cause error
		text  string
	}{
		{repo.ErrNotRepository, fmt.Sprintf(say.NotRepository, name, c.key.Project)},
		{repo.ErrNoGit, fmt.Sprintf(say.NoGit, name)},
		{repo.ErrNoCommit, say.NoCommit},
		{repo.ErrNoWorktree, say.NoWorktree},
		{forge.ErrNoRemote, say.NoRemote},
		{repo.ErrUnfinished, say.Unfinished},
		{snapshot.ErrExpired, say.Expired},
		{workspace.ErrNested, fmt.Sprintf(say.WorktreesInside, c.env.Config.Worktrees)},
	} {
		if errors.Is(err, known.cause) {
			return api.Reply{}, api.Refusal(known.text)
		}
	}
	return c.failed(err)
}

// asker names the sender as well as the chat can. It is empty in a terminal.
func (c *call) asker(ctx context.Context) string {
	return c.person(ctx, c.Route, c.Sender)
}

func (c *call) person(ctx context.Context, route, known string) string {
	if route == "" {
		return ""
	}
	_, name := c.env.Engine.Names(ctx, route)
	return cmp.Or(name, known)
}
