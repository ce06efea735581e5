package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"fcb/runner/codex"
	"fcb/runner/config"
	"fcb/runner/turn"
)

// prompt is a request of Codex's that waits for a person.
type prompt struct {
	turn.Prompt
	event codex.Event
	turn  string
	route string
	timer *time.Timer
}

// ask puts a request before the session's people, unless the project answers for them. Locked.
func (s *session) ask(e codex.Event) {
	p := &prompt{Prompt: describeRequest(e, s.link.edits[e.ThreadID+e.ItemID]), event: e, turn: s.lastRun, route: s.row.Route}
	if s.project.Approvals == config.ApprovalsAuto {
		choice := turn.Decline
		if p.IsApproval() {
			choice = turn.Allow
		}
		result, _ := p.result(turn.Decision{Choice: choice})
		e.Request.Respond(result)
		return
	}
	if s.run != nil {
		p.route = s.run.Route
	}
	p.ID, p.Deadline = newID(), time.Now().Add(s.engine.timing.Prompt)
	p.timer = time.AfterFunc(s.engine.timing.Prompt, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		_ = s.decide(turn.Decision{Prompt: p.ID, Choice: turn.Expired}) // someone may just have been first
	})
	s.prompts[p.ID] = p
	s.record(nil, turn.Event{Kind: turn.Asked, Turn: p.turn, Route: p.route, Prompt: &p.Prompt})
}

// Decide implements Client.
func (e *Engine) Decide(ctx context.Context, key string, d turn.Decision) error {
	if d.Choice != turn.Allow && d.Choice != turn.AllowSession && d.Choice != turn.Decline {
		return Refusal(fmt.Sprintf("%q is not a choice", d.Choice))
	}
	return e.with(ctx, key, func(s *session) error { return s.decide(d) })
}

// decide answers Codex and tells every screen. Locked.
func (s *session) decide(d turn.Decision) error {
	p := s.prompts[d.Prompt]
	if p == nil {
		return ErrStale
	}
	result, invalid := p.result(d)
	if invalid != nil {
		return Refusal(fmt.Sprintf(s.say.InvalidAnswer, invalid.Label))
	}
	p.timer.Stop()
	delete(s.prompts, p.ID)
	p.event.Request.Respond(result)

	d.Values = maps.Clone(d.Values)
	maps.DeleteFunc(d.Values, func(id string, _ []string) bool {
		return !slices.ContainsFunc(p.Fields, func(f turn.Field) bool { return f.ID == id && !f.Secret })
	})
	s.record(nil, turn.Event{Kind: turn.Decided, Turn: p.turn, Route: p.route, Decision: &d})
	return nil
}

// withdrawPrompts closes the prompts that Codex no longer waits for. Locked.
func (s *session) withdrawPrompts(match func(*prompt) bool) {
	for id, p := range s.prompts {
		if match(p) {
			_ = s.decide(turn.Decision{Prompt: id, Choice: turn.Withdrawn}) // it is open, and needs no values
		}
	}
}
