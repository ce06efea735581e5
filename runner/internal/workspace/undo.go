package workspace

import (
	"context"
	"errors"
	"strings"
	"time"

	"fcb/runner/repo"
	"fcb/runner/repo/snapshot"
	"fcb/runner/store"
)

// What Undo takes back, besides an edit by its id.
const (
	LastTurn = ""
	LastUndo = "redo"
)

// Why nothing is undone.
var (
	ErrNothingToUndo = errors.New("there is nothing to undo")
	ErrUndone        = errors.New("that is undone already")
)

// SharedError names the files of a turn that another session may have changed.
type SharedError struct{ Files []string }

func (e *SharedError) Error() string {
	return "another session may have changed " + strings.Join(e.Files, ", ")
}

// Undone is an undo that has been carried out.
type Undone struct {
	Edit   store.Edit    // the undo itself, with the title of what it has taken back
	Files  []string      // those that it has changed
	Unkept []string      // left alone, since no snapshot has their content
	Late   []string      // left alone, since they were written after fcb had lost sight of the turn
	Record store.Changes // until it is stored, the undo counts as unfinished
}

// Undo takes an edit back, as a new edit with the given id. Asked again with that
// id, it does nothing twice. The plan is stored first, so an undo that a crash has cut is finished.
func (l Ledger) Undo(ctx context.Context, id, which string) (Undone, error) {
	edits, err := l.edits(ctx)
	if err != nil {
		return Undone{}, err
	}
	undo, planned := last(edits, func(e store.Edit) bool { return e.ID == id || e.Undoes != "" && e.Ended.IsZero() })
	if !planned {
		undo, err = l.planUndo(ctx, edits, id, which)
	}
	if err == nil && undo.Ended.IsZero() {
		err = l.apply(ctx, &undo)
	}
	if err != nil {
		return Undone{}, err
	}
	target, _ := last(edits, withID(undo.Undoes))
	target.Undone = true
	record := store.Changes{undo, target}
	if original, isRedo := last(edits, withID(target.Undoes)); isRedo {
		original.Undone = false
		record = append(record, original)
	}
	done := Undone{Edit: undo, Late: target.Files.Late, Record: record}
	files, filesErr := l.history.Files(ctx, changeOf(target))
	for _, file := range files {
		if file.Unkept {
			done.Unkept = append(done.Unkept, file.Path)
		}
	}
	done.Files, err = l.paths(ctx, changeOf(undo))
	return done, errors.Join(filesErr, err)
}

func (l Ledger) planUndo(ctx context.Context, edits []store.Edit, id, which string) (store.Edit, error) {
	target, err := toUndo(edits, which)
	if err != nil {
		return store.Edit{}, err
	}
	doubtful, _, err := l.doubts(ctx, target)
	if err != nil {
		return store.Edit{}, err
	}
	doubtful = without(doubtful, target.Files.Late)
	if len(doubtful) > 0 {
		return store.Edit{}, &SharedError{doubtful}
	}
	now := time.Now()
	plan, err := l.history.PlanUndo(ctx, changeOf(target), target.Files.Late)
	if err != nil {
		return store.Edit{}, err
	}
	undo := store.Edit{
		ID: id, Session: l.session, Tree: l.tree.Dir, Kind: store.ByUndo, Title: target.Title, Undoes: target.ID,
		Before: string(plan.Before), After: string(plan.After), Started: now, From: now,
	}
	if target.Kind == store.ByUndo {
		undo.Kind = store.ByRedo
	}
	return undo, l.save(ctx, undo)
}

func toUndo(edits []store.Edit, which string) (store.Edit, error) {
	if which == LastTurn || which == LastUndo {
		kind := store.ByTurn
		if which == LastUndo {
			kind = store.ByUndo
		}
		e, found := last(edits, func(e store.Edit) bool { return e.Kind == kind && !e.Undone && !e.Ended.IsZero() })
		if !found {
			return e, ErrNothingToUndo
		}
		return e, nil
	}
	switch e, found := last(edits, withID(which)); {
	case !found || e.Ended.IsZero() || e.Kind == store.ByRedo:
		return e, snapshot.ErrExpired
	case e.Undone:
		return e, ErrUndone
	default:
		return e, nil
	}
}

func (l Ledger) apply(ctx context.Context, undo *store.Edit) error {
	err := l.history.Apply(ctx, changeOf(*undo))
	if _, overtaken := errors.AsType[*repo.ConflictError](err); overtaken { // the next undo plans anew
		return errors.Join(err, l.save(ctx, store.DeleteEdit{ID: undo.ID}))
	}
	undo.Ended = time.Now()
	undo.Until = undo.Ended
	return err
}
