package runner

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"fcb/runner/group"
	"fcb/runner/internal/host"
	"fcb/runner/internal/session"
	"fcb/runner/internal/translate"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// mailbox runs one session. It gives the machine its events one at a time, and
// carries out the effects. It never waits for Codex or the database: calls have
// goroutines of their own, and saves go to the recorder.
type mailbox struct {
	engine   *Engine
	place    place
	queue    *group.Queue[func()]
	recorder *recorder
	site     *site
	tracker  *tracker

	admitting sync.Mutex // keeps inputs in the same order on disk and in the machine

	// Only the queue's goroutine touches these.
	machine  *session.Machine
	files    *fileSender
	timer    *time.Timer
	deadline time.Time
	cancel   context.CancelFunc // of the latest Load or Check
}

// newMailbox starts a session from what was stored.
func newMailbox(e *Engine, p place, stored session.Stored, r *recorder) *mailbox {
	box := &mailbox{engine: e, place: p, recorder: r, files: newFileSender(e, p), cancel: func() {}}
	box.site = &site{engine: e, place: p, post: box.post, busy: semaphore.NewWeighted(1)}
	box.tracker = &tracker{site: box.site, recorder: box.recorder}
	box.queue = group.NewQueue(&e.tasks, func(batch []func()) {
		for _, job := range batch {
			job()
		}
		box.setTimer()
	})
	box.queue.Push(func() {
		if stored.Running != nil {
			box.tracker.takeOver(stored)
			box.files.recall(stored.Running.ID, stored.Events)
		}
		var effects []session.Effect
		box.machine, effects = session.New(e.setup(p), stored, time.Now())
		box.carryOut(effects)
		r.then(r.relay.advance)
	})
	return box
}

// post gives the session an event. It does not block.
func (box *mailbox) post(event session.Event) { box.queue.Push(func() { box.step(event) }) }

func (box *mailbox) step(event session.Event) { box.carryOut(box.machine.Step(event, time.Now())) }

// await runs a job after all that was posted before it.
func (box *mailbox) await(job func()) {
	done := make(chan struct{})
	box.queue.Push(func() {
		defer close(done)
		job()
	})
	<-done
}

func (box *mailbox) status() (status session.Status) {
	box.await(func() { status = box.machine.Status() })
	return status
}

func (box *mailbox) carryOut(effects []session.Effect) {
	for _, effect := range effects {
		switch e := effect.(type) {
		case session.Save:
			box.tracker.save(e.Changes, box.files.attachFiles(e.Events))
		case session.Reply:
			if e.Stored {
				box.recorder.then(e.Do)
			} else {
				e.Do()
			}
		case session.SendFile:
			event, err := box.files.send(e.Event, e.Path)
			if err == nil {
				box.recorder.save(nil, []turn.Event{event})
			}
			box.recorder.then(func() { e.Reply(err) })
		case session.Listen:
			e.Lease.Listen(func(r translate.Report) { box.post(session.Reported{Lease: e.Lease, Report: r}) })
			box.recorder.then(e.Lease.Keep)
		case session.Approved:
			box.recorder.then(func() { box.engine.tasks.Go(func() { box.engine.settleApproval(e.Approval) }) })
		case session.Cancel:
			box.cancel()
		case session.Retire:
			if box.engine.sessions.retire(box) {
				box.step(session.Shutdown{})
			}
		case session.Call:
			box.call(e)
		}
	}
}

func (box *mailbox) call(call session.Call) {
	ctx, cancel := context.WithCancel(box.engine.ctx)
	switch call.(type) {
	case session.Load, session.Check:
		box.cancel = cancel
	}
	box.engine.tasks.Go(func() {
		defer cancel()
		box.post(call.Do(ctx, backend{box, box.engine.pool}))
	})
}

func (box *mailbox) setTimer() {
	deadline := box.machine.Deadline()
	if deadline.Equal(box.deadline) {
		return
	}
	box.deadline = deadline
	if box.timer != nil {
		box.timer.Stop()
	}
	if !deadline.IsZero() {
		box.timer = time.AfterFunc(time.Until(deadline), func() { box.post(session.Tick{}) })
	}
}

// admit queues an input, if put stores it as a new one. The chat is then owed the notices, ahead of its turn.
func (box *mailbox) admit(ctx context.Context, in *session.Input, put func(*store.Tx) (bool, error), notices ...turn.Event) error {
	box.admitting.Lock()
	defer box.admitting.Unlock()
	var refusal error
	box.await(func() { box.step(session.Admit{Input: in, Verdict: func(err error) { refusal = err }}) })

	// A repeat is no fault even where a new message would be, so the refusal comes second.
	var added bool
	err := box.engine.tell(ctx, func(tx *store.Tx) (_ []turn.Event, err error) {
		added, err = put(tx)
		if !added || err != nil {
			return nil, err
		}
		return notices, refusal
	})
	if err != nil || !added {
		in = nil
	}
	box.post(session.Admitted{Input: in})
	return err
}

// order returns once what it changed is on disk.
func (box *mailbox) order(ctx context.Context, once string, op session.Op) (session.Outcome, error) {
	done := make(chan session.Outcome, 1)
	box.post(session.Order{Op: op, Once: once, Reply: func(o session.Outcome) { done <- o }})
	select {
	case outcome := <-done:
		return outcome, outcome.Err
	case <-ctx.Done():
		return session.Outcome{}, ctx.Err()
	}
}

// backend is where a mailbox's calls go.
type backend struct {
	box  *mailbox
	host host.Host
}

func (b backend) Open(ctx context.Context, source host.Source, choice host.Choice) (host.Lease, error) {
	b.box.engine.renew(b.box.place)
	w, err := b.box.site.prepare(ctx)
	if err != nil {
		b.box.engine.pool.End(source.Thread)
		return nil, err
	}
	w.Spec.Choice = choice
	return b.host.Open(ctx, source, w.Spec)
}

func (b backend) Shared(ctx context.Context, thread string) (bool, error) {
	holders, err := b.box.engine.store.Holders(ctx, thread)
	return slices.ContainsFunc(holders, func(key string) bool { return key != b.box.place.id }), err
}

func (b backend) Flush(ctx context.Context) {
	b.box.tracker.await(ctx)
	b.box.recorder.sync(ctx)
}
