// Package workspace is where sessions work: in their project's directory, or in
// a task's worktree. It keeps a ledger of what each has changed there.
package workspace

import (
	"cmp"
	"context"
	"errors"

	"fcb/runner/config"
	"fcb/runner/internal/api"
	"fcb/runner/internal/host"
	"fcb/runner/repo"
	"fcb/runner/repo/snapshot"
	"fcb/runner/store"
)

// Workspaces is what all workspaces have in common, under one snapshot of the configuration.
type Workspaces struct {
	Config    *config.Config
	Store     *store.Store
	Snapshots *snapshot.Stores
	Env       []string                           // of git and its hooks
	Hidden    func(host.Spec) []string           // the paths in a directory that its commands cannot see
	Alive     func(context.Context, string) bool // whether some engine has a session open
}

// Workspace is a session's, at one moment.
type Workspace struct {
	Spec host.Spec // that of the project, while a task has no worktree
	Task *Task     // nil for a session that shares the project's tree

	all *Workspaces
}

// ErrNoTask reports a session's key that names a task which does not exist.
var ErrNoTask = errors.New("there is no such task; /tasks lists them")

// specOf returns a project's Spec. One that is not configured has no directory, in which nothing can be done.
func (all *Workspaces) specOf(name string) host.Spec {
	return host.SpecOf(all.Config, cmp.Or(all.Config.Projects[name], &config.Project{Name: name}))
}

// Of looks a session's workspace up. It starts no process.
func (all *Workspaces) Of(ctx context.Context, key api.Key) (Workspace, error) {
	w := Workspace{Spec: all.specOf(key.Project), all: all}
	w.Spec.Session = key.String()
	if key.Topic == "" {
		return w, nil
	}
	row, found, err := all.Store.Task(ctx, w.Spec.Session)
	switch {
	case err != nil || !found && key.Place == api.Group:
		return w, err
	case !found:
		return w, ErrNoTask
	}
	w.Task = all.Task(row)
	if at, err := w.Task.locate(); err == nil && w.Task.hasWorktree() { // otherwise Prepare says what is wrong
		w.Spec = at.spec
	}
	return w, nil
}

// Ledger returns the session's ledger. Its error says why there is no working tree to keep one of.
func (w Workspace) Ledger() (Ledger, error) {
	if w.Task != nil {
		return w.Task.ledger()
	}
	tree, err := w.all.find(w.Spec)
	if err != nil {
		return Ledger{}, err
	}
	return w.all.ledger(w.Spec, tree), nil
}

// Version changes whenever what the session could commit does. In a task
// that is the whole tree, which a command in the background can write between turns.
func (w Workspace) Version(ctx context.Context) (string, error) {
	if w.Task != nil {
		l, err := w.Task.ledger()
		if errors.Is(err, repo.ErrNoWorktree) {
			return "", nil
		} else if err != nil {
			return "", err
		}
		id, err := l.history.Take(ctx)
		return string(id), err
	}
	edits, err := w.all.Store.Edits(ctx, w.Spec.Session)
	e, _ := last(edits, func(e store.Edit) bool { return !e.Ended.IsZero() })
	return e.ID, err
}

func (all *Workspaces) ledger(spec host.Spec, tree repo.Tree) Ledger {
	return Ledger{all: all, session: spec.Session, tree: tree, shared: spec.Task == host.Task{}, history: all.Snapshots.Of(tree, all.Hidden(spec))}
}

// find returns a project's own working tree.
func (all *Workspaces) find(project host.Spec) (repo.Tree, error) {
	if err := config.CheckProjectPath(project.Project, project.Dir); err != nil {
		return repo.Tree{}, err
	}
	tree, err := repo.Find(project.Dir)
	tree.Env = all.Env
	return tree, err
}
