package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"fcb/runner/internal/api"
	"fcb/runner/internal/session"
	"fcb/runner/internal/workspace"
	"fcb/runner/repo"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// snapshotPatience is how long a turn waits for a snapshot before it does without.
const snapshotPatience = time.Minute

// tracker has a snapshot taken on either side of each of a session's turns, so
// that its end can say what it has changed. The first is taken while the thread loads.
type tracker struct {
	site     *site
	recorder *recorder
	current  atomic.Pointer[tracked]
}

// tracked is the turn that a tracker follows.
type tracked struct {
	*workspace.Turn
	cancel context.CancelFunc
	begun  chan struct{} // closed once err is set
	err    error         // why there is no first snapshot

	// For a turn that an earlier engine began:
	started time.Time
	resumed bool // Codex has gone on with it while no engine ran
}

// takeOver follows the turn that an earlier engine began.
func (t *tracker) takeOver(stored session.Stored) {
	running := stored.Running
	lost := running.Started
	if n := len(stored.Events); n > 0 {
		lost = stored.Events[n-1].Time
	}
	sent := running.CodexTurn != "" || slices.ContainsFunc(stored.Inputs, (*session.Input).MayBeSent)
	t.follow(running.ID, func(current *tracked) bool { return t.resume(current, lost, stored.Survived && sent) })
	t.current.Load().started = running.Started
}

// follow starts on a turn. It takes the first snapshot, unless resume finds one.
func (t *tracker) follow(id string, resume func(*tracked) bool) {
	e := t.site.engine
	ctx, cancel := context.WithCancel(e.ctx)
	current := &tracked{Turn: workspace.NewTurn(id), cancel: cancel, begun: make(chan struct{})}
	t.current.Store(current)
	e.tasks.Go(func() {
		defer close(current.begun)
		if resume == nil || !resume(current) {
			current.err = t.begin(ctx, current)
		}
	})
}

func (t *tracker) resume(current *tracked, lost time.Time, wentOn bool) bool {
	ctx := t.site.engine.ctx // it may be over already, and is to be resumed all the same
	w, err := t.site.workspace(ctx)
	if err != nil {
		return false
	}
	ledger, err := w.Ledger()
	return err == nil && current.Resume(ctx, ledger, lost, wentOn)
}

func (t *tracker) begin(ctx context.Context, current *tracked) error {
	w, err := t.site.prepare(ctx)
	if err != nil {
		return err
	}
	ledger, err := w.Ledger()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, snapshotPatience)
	defer cancel()
	record, err := current.Begin(ctx, ledger)
	if err == nil {
		t.recorder.save([]store.Change{record}, nil)
	}
	return err
}

// await returns once the running turn has its first snapshot, or will have none.
func (t *tracker) await(ctx context.Context) {
	if current := t.current.Load(); current != nil {
		select {
		case <-current.begun:
		case <-ctx.Done():
		}
	}
}

// save hands the recorder a session's Save, with what follows from it for the turn's edit.
func (t *tracker) save(changes []store.Change, events []turn.Event) {
	var finishers []func(*entry)
	for i, e := range events {
		current := t.current.Load()
		var record store.Change
		switch {
		case e.Kind == turn.Started:
			t.follow(e.Turn, nil)
		case current == nil:
		case e.Kind == turn.Resumed:
			current.resumed = true
		case e.Kind == turn.Heard:
			record = current.Hear(api.Preview(t.site.engine.Mask(e.Message.Text)))
		default:
			record = current.Note(e)
		}
		if record != nil {
			changes = append(changes, record)
		}
		if current != nil && e.Kind == turn.Ended {
			if current.resumed {
				current.Lasted(current.started.Add(e.End.Duration))
			}
			current.cancel()
			t.current.Store(nil)
			finishers = append(finishers, func(saved *entry) { t.finish(current, saved, i) })
		}
	}
	t.recorder.save(changes, events, finishers...)
}

// finish adds what a turn has changed to the entry whose ith event is its end.
func (t *tracker) finish(current *tracked, saved *entry, i int) {
	<-current.begun
	if errors.Is(current.err, repo.ErrNotRepository) || errors.Is(current.err, repo.ErrNoGit) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), snapshotPatience) // a turn that a shutdown cuts can be undone too
	defer cancel()
	outcome, err := workspace.Outcome{}, current.err
	if err == nil {
		outcome, err = current.End(ctx)
	}
	e, say := &saved.events[i], &t.site.place.say().Repo
	end := *e.End
	e.End = &end
	note := func(text string) { end.Note = strings.TrimSpace(end.Note + "\n" + t.site.engine.Mask(text)) }
	switch {
	case err != nil && current.MayHaveWritten():
		note(fmt.Sprintf(say.NoSnapshot, err))
	case outcome.Files > 0:
		end.FilesChanged = outcome.Files
		end.Actions = append(slices.Clip(end.Actions),
			turn.Action{Label: say.Diff, Text: "/diff --turn " + e.Turn, Again: true},
			turn.Action{Label: say.Undo, Text: "/undo " + e.Turn, Again: true},
			turn.Action{Label: say.Commit, Text: "/commit", Again: true})
		if outcome.Crowded {
			note(say.SharedTree)
		}
		saved.changes = append(saved.changes, outcome.Edit)
		return
	}
	saved.changes = append(saved.changes, store.DeleteEdit{ID: e.Turn})
}
