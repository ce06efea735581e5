package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"fcb/runner/store"
	"fcb/runner/turn"
)

// staleAfter is the age at which a request may no longer be what its sender wants.
const staleAfter = time.Hour

// action is work for Codex that is not a message.
type action string

const (
	compact action = "compact"
	review  action = "review" // Input.Prompt holds the instructions
)

// phase is where an input is on its way to the model.
type phase int

const (
	waiting phase = iota
	sending       // a call is in flight
	sent          // Codex took it, and has yet to echo it
	unsure        // Codex or fcb died after it was sent; only the thread can tell
	settled       // heard, offered or dropped
)

// input is an Input in a session's queue. Its exported fields are stored.
type input struct {
	Input
	Admitted time.Time `json:"admitted,omitzero"` // by this host's clock, which Sent need not be
	Action   action    `json:"action,omitempty"`
	Alone    bool      `json:"alone,omitempty"` // it gets a turn of its own

	phase        phase
	steer        bool   // it may join the running turn
	acknowledged bool   // its sender has had a receipt, or needs none
	startedTurn  bool   // it was sent to start a turn, not to steer one
	codexTurn    string // the turn it was sent to
	attempts     int
}

func newID() string { return strings.ToLower(rand.Text()[:12]) }

// Submit implements Client.
func (e *Engine) Submit(ctx context.Context, in Input) error { return e.submit(ctx, &input{Input: in}) }

func (e *Engine) submit(ctx context.Context, in *input) error {
	in.ID, in.Sent = cmp.Or(in.ID, newID()), cmp.Or(in.Sent, time.Now())
	in.Admitted = time.Now()
	s, err := e.acquire(ctx, in.Session)
	if err != nil {
		return err
	}
	defer e.release(s)
	return s.admit(ctx, in, func(tx *store.Tx) (bool, error) {
		return tx.AddInput(store.Input{ID: in.ID, Session: s.id, State: store.Queued, Body: mustJSON(in)})
	})
}

// admit queues an input, if put stores it as a new one.
func (s *session) admit(ctx context.Context, in *input, put func(*store.Tx) (bool, error)) error {
	s.admitting.Lock()
	defer s.admitting.Unlock()
	s.mu.Lock()
	refusal := s.refuse(in)
	s.mu.Unlock()

	// A repeat is no fault even where a new message would be, so the refusal comes second.
	var added bool
	err := s.engine.store.Write(ctx, func(tx *store.Tx) (err error) {
		if added, err = put(tx); added && refusal != nil {
			return refusal
		}
		return err
	})
	if err != nil || !added {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.enqueue(in)
	return nil
}

// refuse says why an input cannot be taken, if it cannot. Locked.
func (s *session) refuse(in *input) error {
	switch size := max(len(in.Text), len(in.Prompt)); {
	case s.closed:
		return ErrClosed
	case s.row.Stopped:
		return Refusal(s.say.IsStopped)
	case strings.TrimSpace(in.Text) == "" && in.Prompt == "" && len(in.Images) == 0:
		return Refusal(s.say.Empty)
	case size > MaxMessageBytes:
		return Refusal(fmt.Sprintf(s.say.TooLong, size, MaxMessageBytes))
	case len(in.Images) > MaxImages:
		return Refusal(fmt.Sprintf(s.say.TooManyImages, MaxImages))
	case len(s.inputs) >= MaxQueue:
		return Refusal(fmt.Sprintf(s.say.QueueFull, MaxQueue))
	case !s.busy() && s.engine.running.Load() >= MaxConcurrentTurns:
		return Refusal(fmt.Sprintf(s.say.TooBusy, MaxConcurrentTurns))
	}
	return nil
}

// enqueue takes a stored input. Locked.
func (s *session) enqueue(in *input) {
	r := s.run
	overtakes := slices.ContainsFunc(s.inputs, func(earlier *input) bool {
		return !earlier.steer && (r == nil || earlier != r.starter)
	})
	in.steer = !in.Alone && !overtakes && (r == nil || r.action == "" && !r.interrupting)
	behind := r != nil || len(s.inputs) > 0
	s.inputs = append(s.inputs, in)
	if time.Since(in.Sent) > staleAfter {
		s.offer(in)
		return
	}
	if behind && !in.steer {
		s.acknowledge(in, false)
	}
	s.advance()
}

// acknowledge tells a sender, once, whether a message was steered or queued. Locked.
func (s *session) acknowledge(in *input, steered bool) {
	if in.acknowledged {
		return
	}
	in.acknowledged = true
	receipt := &turn.Receipt{ID: in.ID, Steered: steered}
	if !steered {
		receipt.Position = slices.Index(s.queue(), in) + 1
	}
	s.record(nil, turn.Event{Kind: turn.Received, Route: in.Route, Receipt: receipt})
}

// queue lists the inputs that wait for a turn. Locked.
func (s *session) queue() []*input {
	return slices.DeleteFunc(s.inPhase(waiting), func(in *input) bool { return s.run != nil && in == s.run.starter })
}

// inPhase lists the inputs in any of the phases. Locked.
func (s *session) inPhase(phases ...phase) []*input {
	return slices.DeleteFunc(slices.Clone(s.inputs), func(in *input) bool { return !slices.Contains(phases, in.phase) })
}

// settle takes an input out of the queue, and returns the write that says so. Locked.
func (s *session) settle(in *input, state store.InputState) write {
	in.phase = settled
	s.inputs = slices.DeleteFunc(s.inputs, func(other *input) bool { return other == in })
	return moveInput(in, state)
}

func moveInput(in *input, state store.InputState) write {
	return func(tx *store.Tx) error { return tx.MoveInput(in.ID, state) }
}

// requeue lets an input that did not arrive be sent again. Locked.
func (s *session) requeue(in *input) {
	in.phase = waiting
	s.save(moveInput(in, store.Queued))
}

// drop gives up on an input, and tells its sender why. Locked.
func (s *session) drop(in *input, why string) {
	notice := &turn.Notice{Text: why + "\n" + s.preview(in.Text), Input: in.ID}
	s.record([]write{s.settle(in, store.Dropped)}, turn.Event{Kind: turn.Noticed, Route: in.Route, Notice: notice})
}

// Withdraw drops a message that still waits, and reports whether it did.
func (e *Engine) Withdraw(ctx context.Context, key, id string) (withdrawn bool, _ error) {
	stored, _, err := e.store.Input(ctx, id)
	if err != nil || stored.Session != key || stored.Body == nil {
		return false, err
	}
	err = e.with(ctx, key, func(s *session) error {
		queue := s.queue()
		if i := slices.IndexFunc(queue, func(in *input) bool { return in.ID == id }); i >= 0 {
			withdrawn = true
			s.save(s.settle(queue[i], store.Dropped))
			s.advance()
		} else if stored.State == store.Offered {
			withdrawn = true
			s.save(func(tx *store.Tx) error { return tx.MoveInput(id, store.Dropped) })
		}
		return nil
	})
	return withdrawn, err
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
