package workspace

import (
	"cmp"
	"context"
	"slices"
	"time"

	"fcb/runner/repo"
	"fcb/runner/repo/snapshot"
	"fcb/runner/store"
)

// retention is how long an edit can be shown and undone, and is known as its session's for a commit.
const retention = 14 * 24 * time.Hour

// Ledger is the record of what a session has changed in a working tree.
type Ledger struct {
	all     *Workspaces
	history snapshot.History
	session string
	tree    repo.Tree
	shared  bool // other sessions work there too
}

// edits lists the session's own, oldest first.
func (l Ledger) edits(ctx context.Context) ([]store.Edit, error) {
	edits, err := l.all.Store.Edits(ctx, l.session)
	return slices.DeleteFunc(edits, func(e store.Edit) bool { return e.Tree != l.tree.Dir }), err
}

func (l Ledger) save(ctx context.Context, changes ...store.Change) error {
	return l.all.Store.Write(ctx, store.Changes(changes).Apply)
}

func changeOf(e store.Edit) snapshot.Change {
	return snapshot.Change{Before: snapshot.ID(e.Before), After: snapshot.ID(e.After)}
}

// last returns the newest edit that matches.
func last(edits []store.Edit, match func(store.Edit) bool) (store.Edit, bool) {
	for _, e := range slices.Backward(edits) {
		if match(e) {
			return e, true
		}
	}
	return store.Edit{}, false
}

func withID(id string) func(store.Edit) bool { return func(e store.Edit) bool { return e.ID == id } }

// DiffOf returns what one edit has changed, and the request that it was for.
func (l Ledger) DiffOf(ctx context.Context, id string, limit int) (diff, title string, _ error) {
	edits, err := l.edits(ctx)
	e, found := last(edits, withID(id))
	if !found || e.Ended.IsZero() {
		return "", "", cmp.Or(err, snapshot.ErrExpired)
	}
	diff, err = l.history.Diff(ctx, changeOf(e), "", limit)
	return diff, e.Title, err
}

// DiffSince compares the working tree, or a path in it, with a commit; with none, the last.
func (l Ledger) DiffSince(ctx context.Context, commit, path string, limit int) (string, error) {
	return l.history.DiffSince(ctx, commit, path, limit)
}

func (l Ledger) paths(ctx context.Context, change snapshot.Change) (paths []string, _ error) {
	files, err := l.history.Files(ctx, change)
	for _, file := range files {
		paths = append(paths, file.Path)
	}
	return paths, err
}

// beside lists the edits that other sessions were making in the tree during e.
func (l Ledger) beside(ctx context.Context, e store.Edit) ([]store.Edit, error) {
	if !l.shared {
		return nil, nil
	}
	others, err := l.all.Store.EditsBeside(ctx, e)
	// One that a dead engine has left unfinished would otherwise go on for ever.
	return slices.DeleteFunc(others, func(o store.Edit) bool { return o.Ended.IsZero() && !l.all.Alive(ctx, o.Session) }), err
}

// doubts lists the files of a turn that another session may have changed, and those that it has surely patched.
func (l Ledger) doubts(ctx context.Context, e store.Edit) (doubtful, theirs []string, _ error) {
	others, err := l.beside(ctx, e)
	if err != nil || e.Kind != store.ByTurn {
		return nil, nil, err
	}
	for _, other := range others {
		if !other.Until.IsZero() && other.Until.Before(e.Started) {
			continue
		}
		overlap := e
		if other.Started.After(e.Started) {
			overlap.Before = other.Before
		}
		if !other.Ended.IsZero() && other.Ended.Before(e.Ended) {
			overlap.After = other.After
		}
		paths, err := l.paths(ctx, changeOf(overlap))
		if err != nil {
			return nil, nil, err
		}
		doubtful, theirs = append(doubtful, paths...), append(theirs, other.Files.Patched...)
	}
	return distinct(doubtful), theirs, nil
}

// distinct sorts paths, and drops repeats.
func distinct(paths []string) []string { return slices.Compact(slices.Sorted(slices.Values(paths))) }

// without returns the paths that are not among the others.
func without(paths, others []string) []string {
	others = distinct(others)
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		_, found := slices.BinarySearch(others, path)
		return found
	})
}

// Expire forgets old edits, and frees their snapshots.
func (all *Workspaces) Expire(ctx context.Context, now time.Time) error {
	if err := all.Store.Write(ctx, func(tx *store.Tx) error { return tx.ForgetEdits(now.Add(-retention)) }); err != nil {
		return err
	}
	needed, err := all.Store.Snapshots(ctx)
	if err != nil {
		return err
	}
	keep := make([]snapshot.ID, len(needed))
	for i, id := range needed {
		keep[i] = snapshot.ID(id)
	}
	return all.Snapshots.Expire(ctx, keep)
}
