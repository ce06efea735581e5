package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"fcb/runner/internal/api"
	"fcb/runner/internal/session"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// The calls by which front ends change a session.

// Submit implements Client.
func (e *Engine) Submit(ctx context.Context, in Input) error {
	e.locales.note(in)
	return e.admit(ctx, &session.Input{Input: complete(in)}, nil)
}

func complete(in Input) Input {
	in.ID, in.Sent = cmp.Or(in.ID, api.NewID()), cmp.Or(in.Sent, time.Now())
	return in
}

func (e *Engine) admit(ctx context.Context, in *session.Input, put func(*store.Tx) (bool, error)) error {
	p, err := e.place(in.Session)
	if err != nil {
		return err
	}
	// Someone who went over to a terminal's or another chat's task as an owner, and no longer is one, needs a way back.
	if in.Guest() && (p.key.Place == Local || p.key.Topic != "" && !e.permits(p.id, in.Route)) {
		return Refusal(p.say().Away.NoLongerOwner) // with no button, since that session's are for owners
	}
	box, release, err := e.sessions.acquire(ctx, in.Session)
	if err != nil {
		return err
	}
	defer release()
	in.Admitted = time.Now()
	if put == nil {
		put = putNew(in)
	}
	return box.admit(ctx, in, put)
}

// putNew stores an input, unless its id is known.
func putNew(in *session.Input) func(*store.Tx) (bool, error) {
	return func(tx *store.Tx) (bool, error) {
		return tx.AddInput(store.Input{ID: in.ID, Session: in.Session, State: store.Queued, Body: in.Encode()})
	}
}

// order changes a session, unless that was done under the key once before.
func (e *Engine) order(ctx context.Context, key, once string, op session.Op) (outcome session.Outcome, _ error) {
	if once != "" {
		stored, done, err := e.store.Outcome(ctx, once)
		if done {
			err = json.Unmarshal(stored, &outcome)
		}
		if done || err != nil {
			return outcome, err
		}
	}
	box, release, err := e.sessions.acquire(ctx, key)
	if err != nil {
		return outcome, err
	}
	defer release()
	return box.order(ctx, once, op)
}

// Interrupt implements Client.
func (e *Engine) Interrupt(ctx context.Context, key, turnID string) error {
	outcome, err := e.order(ctx, key, "", session.Interrupt{Turn: turnID})
	if err == nil && !outcome.Changed {
		return ErrStale
	}
	return err
}

// Decide implements Client.
func (e *Engine) Decide(ctx context.Context, key string, d turn.Decision) error {
	if d.Choice != turn.Allow && d.Choice != turn.AllowSession && d.Choice != turn.Decline {
		return Refusal(fmt.Sprintf("%q is not a choice", d.Choice))
	}
	_, err := e.order(ctx, key, "", session.Decide{Decision: d})
	return err
}

// Withdraw drops a message that still waits, in whichever session, and reports whether it did.
func (e *Engine) Withdraw(ctx context.Context, id string) (withdrawn bool, _ error) {
	stored, _, err := e.store.Input(ctx, id)
	if err != nil || stored.Body == nil {
		return false, err
	}
	outcome, err := e.order(ctx, stored.Session, "", session.Withdraw{Input: id, Offered: stored.State == store.Offered})
	return outcome.Changed, err
}

// InputState says what became of a submitted message.
func (e *Engine) InputState(ctx context.Context, id string) (InputState, error) {
	stored, found, err := e.store.Input(ctx, id)
	switch {
	case !found:
		return InputUnknown, err
	case stored.State == store.Heard:
		return InputHeard, nil
	case stored.State == store.Dropped:
		return InputDropped, nil
	}
	return InputPending, nil
}
