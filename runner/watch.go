package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"fcb/runner/internal/session"
	"fcb/runner/record"
	"fcb/runner/store"
	"fcb/runner/turn"
)

const (
	historyTurns = 50
	// watcherBacklog is minutes of a fast model's output; a terminal that is
	// further behind is better served by starting again from the journal.
	watcherBacklog = 16 << 10
)

// watcher is a terminal that follows a session.
type watcher struct {
	finished []store.Turn // newest first; they no longer change, so they can be read later
	current  []turn.Event
	live     chan *turn.Event
}

// Watch implements Client.
func (e *Engine) Watch(ctx context.Context, key string) (<-chan turn.Event, error) {
	box, release, err := e.sessions.acquire(ctx, key)
	if err != nil {
		return nil, err
	}
	w := &watcher{live: make(chan *turn.Event, watcherBacklog)}
	leave := func() {
		box.queue.Push(func() { box.recorder.then(func() { box.recorder.dismiss(w) }) })
		release()
	}
	joined := make(chan error, 1)
	box.queue.Push(func() {
		box.recorder.then(func() {
			box.recorder.watchers[w] = struct{}{}
			missed, err := box.recorder.relay.joined(ctx)
			joined <- errors.Join(err, e.readPast(ctx, box.place, w, missed))
		})
	})
	select {
	case err = <-joined:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		leave()
		return nil, err
	}
	out := make(chan turn.Event, 64)
	e.tasks.Go(func() {
		defer leave()
		defer close(out)
		e.stream(ctx, w, out)
	})
	return out, nil
}

// readPast runs in the recorder's order, so that no event is missed or repeated.
func (e *Engine) readPast(ctx context.Context, p place, w *watcher, missed []turn.Event) error {
	db := e.store
	row, _, rowErr := db.Session(ctx, p.id)
	running, isRunning, runningErr := db.RunningTurn(ctx, p.id)
	offers, offersErr := e.pendingOffers(ctx, p)
	var historyErr, eventsErr error
	w.finished, historyErr = db.History(ctx, row.Thread, historyTurns)
	if isRunning {
		w.current, eventsErr = db.Events(ctx, running)
	}
	w.current = append(slices.Concat(w.current, missed, offers), turn.Event{Kind: turn.Synced, Session: p.id, Time: time.Now()})
	return errors.Join(rowErr, runningErr, offersErr, historyErr, eventsErr)
}

// pendingOffers repeats the offers for a terminal, which was not there to see them.
func (e *Engine) pendingOffers(ctx context.Context, p place) (events []turn.Event, _ error) {
	offered, err := e.store.Offers(ctx, p.id)
	for _, stored := range offered {
		in, err := session.DecodeInput(stored)
		if err != nil {
			return nil, err
		}
		if in.Route == "" {
			events = append(events, session.Offer(in, p.say(), p.zone(), e.Mask))
		}
	}
	return events, err
}

func (e *Engine) stream(ctx context.Context, w *watcher, out chan<- turn.Event) {
	send := func(event turn.Event) bool {
		select {
		case out <- event:
			return true
		case <-ctx.Done():
			return false
		case <-e.ctx.Done():
			return false
		}
	}
	for _, past := range slices.Backward(w.finished) {
		var tape record.Tape
		if err := e.store.ScanEvents(ctx, past, tape.Add); err != nil {
			if ctx.Err() == nil {
				e.log.Warn("cannot read a past turn", "turn", past.ID, "error", err)
			}
			continue // a part of it would look as if it were still running
		}
		tape.Mask(e.Mask)
		for event := range tape.All {
			if !send(event) {
				return
			}
		}
	}
	for _, event := range w.current {
		if !send(event) {
			return
		}
	}
	w.current = nil // a terminal can watch for days
	for ok := true; ok; {
		select {
		case event, open := <-w.live:
			ok = open && send(*event)
		case <-ctx.Done():
			return
		case <-e.ctx.Done():
			return
		}
	}
}
