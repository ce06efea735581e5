package runner

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"fcb/runner/group"
	"fcb/runner/retry"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// entry is one change to a session.
type entry struct {
	changes   []store.Change
	events    []turn.Event
	finishers []func(*entry) // add to it what takes a while to find out, before it is stored
	then      func()         // runs once everything so far is on disk and published
}

// recorder stores a session's changes in order, and publishes each event only
// after what it reports is on disk. While the disk fails, it keeps trying.
// Events that change nothing, such as deltas, are published at once and reach
// the journal with the next commit.
type recorder struct {
	queue  *group.Queue[entry]
	engine *Engine
	place  place

	committed atomic.Pointer[chan struct{}] // is closed by the next commit

	// Only the queue's goroutine touches these.
	journal  []turn.Event
	flush    *time.Timer
	watchers map[*watcher]struct{}
	relay    *relay
}

const (
	journalDelay = time.Second            // at most this much of a replay is lost in a crash
	deltaGrain   = 100 * time.Millisecond // deltas closer than this are one event in the journal
)

func newRecorder(e *Engine, p place) *recorder {
	r := &recorder{engine: e, place: p, watchers: make(map[*watcher]struct{})}
	r.queue = group.NewQueue(&e.tasks, r.handleBatch)
	r.relay = &relay{engine: e, place: p, recorder: r}
	r.committed.Store(new(make(chan struct{})))
	return r
}

// save stores changes and events together, and then publishes the events.
func (r *recorder) save(changes []store.Change, events []turn.Event, finishers ...func(*entry)) {
	for i, e := range events {
		events[i] = e.MapText(r.engine.Mask)
		if e.Kind == turn.Ended {
			r.engine.log.Info("turn ended", "session", e.Session, "turn", e.Turn, "status", e.End.Status, "duration", e.End.Duration.Round(time.Millisecond))
		}
	}
	r.queue.Push(entry{changes: changes, events: events, finishers: finishers})
}

// then runs f once everything saved so far is on disk and published.
func (r *recorder) then(f func()) { r.queue.Push(entry{then: f}) }

// sync waits for the same, or for ctx to end.
func (r *recorder) sync(ctx context.Context) {
	done := make(chan struct{})
	r.then(func() { close(done) })
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// nextCommit returns a channel that is closed when more of the session is on disk.
func (r *recorder) nextCommit() <-chan struct{} { return *r.committed.Load() }

func (r *recorder) handleBatch(batch []entry) {
	// A callback must see the store as of its own place in the order.
	for start, i := 0, 0; i < len(batch); i++ {
		if then := batch[i].then; then != nil || i == len(batch)-1 {
			r.process(batch[start:i+1], then != nil)
			start = i + 1
			if then != nil {
				then()
			}
		}
	}
}

func (r *recorder) process(batch []entry, flush bool) {
	changed := false
	for i := range batch {
		entry := &batch[i]
		for _, finish := range entry.finishers {
			finish(entry)
		}
		entry.changes = slices.Concat(entry.changes, sendResultsIn(entry.events), r.relay.hold(entry.events))
		changed = changed || len(entry.changes) > 0
		for _, e := range entry.events {
			changed = changed || isOwed(e)
			r.note(e)
		}
	}
	switch {
	case changed || flush && len(r.journal) > 0:
		if !r.commit(batch) {
			return
		}
	case len(r.journal) > 0 && r.flush == nil:
		r.flush = time.AfterFunc(journalDelay, func() { r.then(func() {}) })
	}
	for _, entry := range batch {
		for i := range entry.events {
			r.publish(&entry.events[i])
		}
	}
	if changed {
		r.relay.advance()
	}
}

// lasts reports an event that is still worth telling when its moment has passed.
func lasts(e turn.Event) bool {
	return e.Kind == turn.Answered || e.Kind == turn.FileSent || e.Kind == turn.Ended || e.Kind == turn.Noticed
}

func isEnd(e turn.Event) bool { return e.Kind == turn.Ended }

func isOwed(e turn.Event) bool { return e.Route != "" && lasts(e) }

// note adds an event to the part of the journal that is not yet on disk.
func (r *recorder) note(e turn.Event) {
	if e.Turn == "" {
		return
	}
	if n := len(r.journal); n > 0 && (e.Kind == turn.TextDelta || e.Kind == turn.ReasoningDelta || e.Kind == turn.OutputDelta) {
		const maxJoined = 4 << 10 // joining copies, so it must not go on for long
		if last := &r.journal[n-1]; last.Kind == e.Kind && last.Item == e.Item && e.Time.Sub(last.Time) < deltaGrain && len(last.Text) < maxJoined {
			last.Text += e.Text
			return
		}
	}
	r.journal = append(r.journal, e)
}

// commit reports false only if the engine closed while the disk was failing.
func (r *recorder) commit(batch []entry) bool {
	e := r.engine
	complain := rate.Sometimes{Interval: time.Minute}
	told := false
	err := retry.Policy{First: 100 * time.Millisecond, Longest: 500 * time.Millisecond}.Do(e.ctx, func() error {
		err := e.store.Write(context.Background(), func(tx *store.Tx) error { return r.apply(tx, batch) })
		if err != nil {
			complain.Do(func() { e.log.Error("cannot save a session; trying again until it works", "error", err) })
		}
		if err != nil && !told {
			told = true
			r.warnWatchers(err)
		}
		return err
	})
	if err != nil {
		return false
	}
	if r.flush != nil {
		r.flush.Stop()
	}
	r.journal, r.flush = nil, nil
	close(*r.committed.Swap(new(make(chan struct{}))))
	return true
}

// warnWatchers tells the terminals why their session stands still. Unlike other events, this one is not stored.
func (r *recorder) warnWatchers(cause error) {
	notice := &turn.Notice{Text: r.engine.Mask(fmt.Sprintf(r.place.say().CannotSave, cause))}
	r.sendToWatchers(&turn.Event{Kind: turn.Noticed, Session: r.place.id, Time: time.Now(), Notice: notice})
}

func (r *recorder) apply(tx *store.Tx, batch []entry) (err error) {
	for _, entry := range batch {
		if err := tx.Apply(entry.changes...); err != nil {
			return err
		}
		for i, e := range entry.events {
			if !isOwed(e) {
				continue
			}
			entry.events[i].Owed, err = tx.Owe(e)
			if err != nil {
				return err
			}
		}
	}
	for start, i := 0, 1; i <= len(r.journal); i++ {
		if i == len(r.journal) || r.journal[i].Turn != r.journal[start].Turn {
			if err := tx.Append(r.journal[start].Turn, r.journal[start:i]); err != nil {
				return err
			}
			start = i
		}
	}
	return nil
}

func (r *recorder) publish(e *turn.Event) {
	if chat := r.engine.serving(); chat != nil && e.Route != "" {
		chat.Observe(*e)
	}
	r.relay.follow(*e)
	if e.Kind == turn.Ended {
		r.engine.turnEnded(e.Session)
	}
	r.sendToWatchers(e)
}

func (r *recorder) sendToWatchers(e *turn.Event) {
	for w := range r.watchers {
		select {
		case w.live <- e:
		default:
			r.dismiss(w)
		}
	}
}

func (r *recorder) dismiss(w *watcher) {
	if _, ok := r.watchers[w]; ok {
		delete(r.watchers, w)
		close(w.live)
		r.relay.left()
	}
}

func (r *recorder) closeWatchers() {
	r.relay.stop()
	for w := range r.watchers {
		r.dismiss(w)
	}
}
