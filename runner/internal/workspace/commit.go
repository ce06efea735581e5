package workspace

import (
	"context"
	"slices"

	"fcb/runner/repo"
	"fcb/runner/repo/snapshot"
	"fcb/runner/store"
)

// Pending is what a session has to commit.
type Pending struct {
	Turns   []store.Edit // oldest first
	Files   []string
	LeftOut []string     // files that may be someone else's
	Merging bool         // it concludes a merge, even with no files
	Record  store.Change // to be stored once it is committed

	request snapshot.CommitRequest
}

// Pending works out what a commit would take: in a task everything, and in a shared tree only what the session has changed.
func (l Ledger) Pending(ctx context.Context) (Pending, error) {
	edits, err := l.edits(ctx)
	if err != nil {
		return Pending{}, err
	}
	uncommitted, err := l.uncommitted(ctx)
	if err != nil {
		return Pending{}, err
	}
	p := Pending{Files: uncommitted, Merging: l.tree.Unfinished(), request: snapshot.CommitRequest{All: !l.shared}}
	var record store.Changes
	var changed, others []string
	for _, e := range edits {
		if e.Committed || e.Ended.IsZero() {
			continue
		}
		committed := e
		committed.Committed = true
		record = append(record, committed)
		if cancelled(e, edits) {
			continue
		}
		paths, err := l.paths(ctx, changeOf(e))
		if err != nil {
			return Pending{}, err
		}
		if len(without(paths, uncommitted)) == len(paths) { // a person has committed it, or thrown it away
			continue
		}
		doubtful, theirs, err := l.doubts(ctx, e)
		if err != nil {
			return Pending{}, err
		}
		surelyOurs, surelyTheirs := without(e.Files.Patched, theirs), without(theirs, e.Files.Patched)
		changed = append(changed, without(paths, surelyTheirs)...)
		others = slices.Concat(others, without(doubtful, surelyOurs), e.Files.Late)
		p.request.Changes = append(p.request.Changes, changeOf(e))
		if e.Kind == store.ByTurn {
			p.Turns = append(p.Turns, e)
		}
	}
	p.Record = record
	if l.shared {
		clean := without(changed, uncommitted)
		changed = without(distinct(changed), clean)
		p.Files = without(changed, others)
		p.LeftOut, p.request.Except = without(changed, p.Files), distinct(append(others, clean...))
	}
	return p, nil
}

// uncommitted lists what is not committed. A task's whole worktree is its own, also above the project's folder.
func (l Ledger) uncommitted(ctx context.Context) ([]string, error) {
	if l.shared {
		return l.history.Uncommitted(ctx)
	}
	return l.history.AllUncommitted(ctx)
}

// cancelled reports an edit that, with its undo, comes to nothing since the last commit.
func cancelled(e store.Edit, edits []store.Edit) bool {
	target, isUndo := last(edits, withID(e.Undoes))
	return e.Undone || isUndo && !target.Committed
}

// Commit commits what is pending, and runs the repository's hooks. Asked again with the same id, it commits nothing twice.
func (l Ledger) Commit(ctx context.Context, p Pending, id, message string, by repo.Person) (snapshot.Commit, error) {
	p.request.ID, p.request.Message, p.request.By = id, message, by
	return l.history.Commit(ctx, p.request)
}
