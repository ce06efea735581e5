package runner

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"fcb/runner/internal/session"
	"fcb/runner/store"
)

// sessions are those that an engine owns. Its lock is never held while anything
// is waited for, so a session that is slow to open or to retire holds up no other.
type sessions struct {
	engine *Engine

	mu     sync.Mutex // guards the fields below, and each seat's
	seats  map[string]*seat
	closed bool
}

// seat is a session's entry, from when it starts to open until it has retired.
type seat struct {
	box      *mailbox      // nil while it opens or retires
	changing chan struct{} // closed when that is over
	users    int
}

// acquire returns a session's mailbox, opening it if need be. It stays open at least until release is called.
func (s *sessions) acquire(ctx context.Context, key string) (_ *mailbox, release func(), _ error) {
	p, unknown := s.engine.place(key) // an open session outlasts its project, so that its turn can finish
	for {
		s.mu.Lock()
		st, known := s.seats[key]
		switch {
		case s.closed:
			s.mu.Unlock()
			return nil, nil, ErrClosed
		case known && st.box != nil:
			defer s.mu.Unlock()
			st.users++
			return st.box, func() { s.release(st) }, nil
		case unknown != nil:
			s.mu.Unlock()
			return nil, nil, unknown
		case !known:
			st = &seat{changing: make(chan struct{})}
			s.seats[key] = st
		}
		changing := st.changing
		s.mu.Unlock()
		if !known {
			if err := s.open(context.WithoutCancel(ctx), p, st); err != nil {
				return nil, nil, err
			}
		}
		select {
		case <-changing:
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
}

func (s *sessions) release(st *seat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	st.users--
}

// open claims a session and picks up where its last owner stopped.
func (s *sessions) open(ctx context.Context, p place, st *seat) error {
	e := s.engine
	var stored session.Stored
	_, err := e.workspace(ctx, p)
	if err == nil {
		err = e.identity.claim(ctx, e.store, p)
	}
	if err == nil {
		stored, err = restore(ctx, e.store, p.id)
		if err == nil && e.serving() == nil && owesChat(stored) {
			err = Refusal(p.say().NeedsServe)
		}
		if err != nil {
			_ = e.identity.disown(ctx, e.store, p.id) // failing that, it is free when this engine ends
		}
	}
	if err == nil && e.serving() != nil {
		stored.Survived = !stored.Row.Stopped && e.pool.Claim(p.id, stored.Row.Thread)
		e.remind(stored)
	} else {
		stored.Approvals = nil
	}
	recorder := newRecorder(e, p)
	if err == nil {
		recorder.relay.restore(ctx, stored)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	defer close(st.changing)
	if err == nil && s.closed {
		err = ErrClosed
	}
	if err != nil {
		delete(s.seats, p.id)
		return err
	}
	st.box = newMailbox(e, p, stored, recorder)
	return nil
}

func restore(ctx context.Context, db *store.Store, key string) (stored session.Stored, _ error) {
	row, _, rowErr := db.Session(ctx, key)
	threads, threadsErr := db.Threads(ctx, key)
	pending, pendingErr := db.PendingInputs(ctx, key)
	running, wasRunning, runningErr := db.RunningTurn(ctx, key)
	errs := []error{rowErr, threadsErr, pendingErr, runningErr}
	if len(pending) > 0 {
		var err error
		stored.LastCodexTurn, err = db.LastCodexTurn(ctx, row.Thread)
		errs = append(errs, err)
	}
	if len(row.Memory.Prompts) > 0 {
		var err error
		stored.Approvals, err = db.Approvals(ctx)
		errs = append(errs, err)
	}
	stored.Row, stored.Used = row, slices.ContainsFunc(threads, func(t store.Thread) bool { return t.ID == row.Thread })
	for _, p := range pending {
		in, err := session.DecodeInput(p)
		stored.Inputs, errs = append(stored.Inputs, in), append(errs, err)
	}
	if wasRunning {
		events, err := db.Events(ctx, running)
		stored.Running, stored.Events, errs = &running, events, append(errs, err)
	}
	return stored, errors.Join(errs...)
}

// owesChat reports whether a session has unfinished work that only `fcb serve` can deliver.
func owesChat(stored session.Stored) bool {
	return stored.Running != nil && stored.Running.Route != "" ||
		slices.ContainsFunc(stored.Inputs, func(in *session.Input) bool { return in.Route != "" })
}

// retire lets go of a quiet session, unless someone uses it.
func (s *sessions) retire(box *mailbox) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	st := s.seats[box.place.id]
	if st.users > 0 || s.closed {
		return false
	}
	st.box, st.changing = nil, make(chan struct{})
	e := s.engine
	e.tasks.Go(func() {
		box.recorder.sync(e.ctx)
		_ = e.identity.disown(e.ctx, e.store, box.place.id) // failing that, it is free when this engine ends
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.seats, box.place.id)
		close(st.changing)
	})
	return true
}

// peek returns a session's mailbox if it is open.
func (s *sessions) peek(key string) *mailbox {
	s.mu.Lock()
	defer s.mu.Unlock()
	if st := s.seats[key]; st != nil {
		return st.box
	}
	return nil
}

// close refuses all further use, and returns the open mailboxes. first is false if it was closed already.
func (s *sessions) close() (open []*mailbox, first bool) {
	s.mu.Lock()
	first, s.closed = !s.closed, true
	s.mu.Unlock()
	return s.all(), first
}

// all returns the open mailboxes.
func (s *sessions) all() (open []*mailbox) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for st := range maps.Values(s.seats) {
		if st.box != nil {
			open = append(open, st.box)
		}
	}
	return open
}
