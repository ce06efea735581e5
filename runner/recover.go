package runner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"fcb/runner/codex"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// codexExited takes the news that the session's Codex is gone. Locked.
func (s *session) codexExited(cause error) {
	s.engine.log.Warn("Codex exited under a session", "session", s.id, "error", cause)
	s.unlink()
	s.doubt(fmt.Sprintf(s.say.CutByCodex, cause))
}

// doubt gives up waiting for Codex's word on the turn and on the inputs sent to it. Locked.
func (s *session) doubt(why string) {
	for _, in := range s.inPhase(sending, sent) {
		in.phase = unsure
	}
	// Once it is launched, only the thread can tell: Codex may have finished it and died before saying so.
	if r := s.run; r != nil && (r.starter == nil || r.starter.phase != waiting) {
		r.lost = why
	}
	s.advance()
}

// reconcile looks in the thread for what happened while nobody was listening.
// Messages that are not there are sent again; a turn that got to its end is
// delivered, and one that did not is reported.
func (s *session) reconcile() {
	turns, err := s.lastTurns()
	kept := s.keptUnechoed(turns)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || errors.Is(err, errOutdated) {
		return
	}
	defer s.advance()
	for _, t := range slices.Backward(turns) {
		s.catchUp(t)
	}
	for _, in := range s.inPhase(unsure) {
		switch {
		case in.Action != "":
			s.save(s.settle(in, store.Dropped))
		case slices.Contains(kept, in):
			if r := s.run; r != nil && r.lost != "" {
				r.CodexTurn = turns[0].ID
			}
			s.hear(in)
		case err != nil:
			s.drop(in, fmt.Sprintf(s.say.Unsure, err))
		case in.attempts >= maxAttempts:
			s.drop(in, s.say.NotSent)
		default:
			s.requeue(in)
		}
	}
	s.offerStale()

	r := s.run
	if r == nil || r.lost == "" {
		return
	}
	neverArrived := r.CodexTurn == "" || r.starter != nil && r.starter.phase == waiting
	completed := slices.ContainsFunc(turns, func(t codex.Turn) bool { return t.ID == r.CodexTurn && t.Status == "completed" })
	switch {
	case neverArrived && len(s.inputs) > 0 && s.inputs[0].Route == r.Route:
		r.lost, r.CodexTurn, r.started = "", "", false
		if r.startWith(s.inputs[0]); r.interrupting {
			s.finish(turn.End{Status: turn.Interrupted})
		}
	case completed:
		s.finish(turn.End{Status: turn.Completed})
	case r.interrupting:
		s.finish(turn.End{Status: turn.Interrupted})
	default:
		s.finish(s.cutEnd(r.lost))
	}
}

// lastTurns loads the thread first: once that works, no other Codex adds to it.
func (s *session) lastTurns() (turns []codex.Turn, err error) {
	const enough = 3 // an unheard message went to the last turn, but a goal may have added one
	for range maxAttempts {
		var l *link
		if l, err = s.load(s.engine.ctx); err == nil {
			s.mu.Lock()
			empty := l.empty
			s.mu.Unlock()
			if empty {
				return nil, nil
			}
			turns, err = l.server.LastTurns(s.engine.ctx, l.thread, enough)
		}
		if !errors.Is(err, codex.ErrExited) {
			break
		}
		s.mu.Lock()
		s.unlink()
		s.mu.Unlock()
	}
	return turns, err
}

// keptUnechoed lists the unsure inputs that the model would see twice if they were sent again.
func (s *session) keptUnechoed(turns []codex.Turn) []*input {
	s.mu.Lock()
	l, inputs := s.link, s.inPhase(unsure)
	s.mu.Unlock()
	if l == nil || len(turns) == 0 || turns[0].Status == "completed" {
		return nil
	}
	return slices.DeleteFunc(inputs, func(in *input) bool {
		return !l.server.KeptUnechoed(s.engine.ctx, l.thread, cmp.Or(in.Prompt, in.Text), in.Admitted)
	})
}

// catchUp goes through a stored turn as if its items had just been reported. Locked.
func (s *session) catchUp(t codex.Turn) {
	r := s.run
	if r != nil && r.lost == "" {
		r = nil
	}
	unheard := func(item codex.Item) *input {
		if in := s.echoed(item); in != nil && in.phase == unsure {
			return in
		}
		return nil
	}
	if r != nil && slices.ContainsFunc(t.Items, func(item codex.Item) bool { return unheard(item) != nil }) {
		r.CodexTurn = t.ID
	}
	for _, item := range t.Items {
		if in := unheard(item); in != nil {
			s.hear(in)
			continue
		}
		if r == nil || r.CodexTurn != t.ID {
			continue
		}
		switch {
		case item.Type == "userMessage":
			r.answer, r.narration = message{}, ""
		case item.Type == "agentMessage" && item.Delivery == "":
			r.noteMessage(item)
		case toolOf(item, "") != nil:
			r.noteTool()
		}
	}
}
