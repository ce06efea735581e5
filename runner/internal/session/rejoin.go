package session

import (
	"slices"

	"fcb/runner/internal/translate"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// What a session stores so that another engine can take over its thread, and how that one does.

// maxAnswered bounds the decisions that wait for Codex to confirm them.
const maxAnswered = 50

// Prompts returns the stored prompts whose askers are still there.
func (s Stored) Prompts() []store.Prompt {
	return slices.DeleteFunc(slices.Clone(s.Row.Memory.Prompts), func(p store.Prompt) bool {
		return p.Approval == "" && !s.Survived || p.Approval != "" && s.approval(p.Approval) == nil
	})
}

func (s Stored) approval(id string) *store.Approval {
	if i := slices.IndexFunc(s.Approvals, func(a store.Approval) bool { return a.ID == id }); i >= 0 {
		return &s.Approvals[i]
	}
	return nil
}

// restorePrompts takes up the stored prompts. Each of Codex's waits for it to repeat its request.
func (m *Machine) restorePrompts(s Stored) {
	prompts := s.Prompts()
	m.promptsChanged = len(prompts) < len(m.row.Memory.Prompts)
	for _, stored := range prompts {
		p := &prompt{Prompt: stored.Prompt, asked: stored.Asked, run: stored.Run, route: stored.Route, decision: stored.Decision}
		if approval := s.approval(stored.Approval); approval != nil {
			p.command = &Ask{*approval, stored.Prompt, stored.Route}
		} else {
			p.request = &translate.Request{ID: stored.Request, SubAgent: stored.SubAgent}
		}
		if p.decision == nil {
			m.prompts = append(m.prompts, p)
		} else {
			m.answered = append(m.answered, p)
		}
	}
}

// rememberPrompts puts the prompts on disk, in the same commit as the events that show or settle them.
func (m *Machine) rememberPrompts() {
	if !m.promptsChanged {
		return
	}
	m.promptsChanged, m.row.Memory.Prompts = false, nil
	for _, p := range slices.Concat(m.prompts, m.answered) {
		if p.decision != nil && len(p.decision.Values) > 0 && p.hasSecret() { // that is asked again
			continue
		}
		stored := store.Prompt{Asked: p.asked, Run: p.run, Route: p.route, Decision: p.decision}
		if p.isCodexs() {
			stored.Request, stored.SubAgent = p.request.ID, p.request.SubAgent
		} else {
			stored.Approval = p.command.Approval.ID
		}
		if p.decision == nil {
			stored.Prompt = *turn.Event{Prompt: &p.Prompt}.MapText(m.world.Mask).Prompt
		}
		m.row.Memory.Prompts = append(m.row.Memory.Prompts, stored)
	}
	m.save(m.row)
}

// forgetAnswered drops the decisions that Codex will not ask for again.
func (m *Machine) forgetAnswered(match func(*prompt) bool) {
	m.promptsChanged = m.promptsChanged || slices.ContainsFunc(m.answered, match)
	m.answered = slices.DeleteFunc(m.answered, match)
}

// askedBefore takes a request that Codex repeats, and reports whether an earlier engine has put it to someone.
func (m *Machine) askedBefore(r *translate.Request) bool {
	all := slices.Concat(m.prompts, m.answered)
	i := slices.IndexFunc(all, func(p *prompt) bool { return p.awaitsRequest() && p.request.ID == r.ID })
	if i < 0 {
		return false
	}
	p := all[i]
	if p.decision != nil && r.Invalid(*p.decision) != nil { // it could not be checked without the request
		m.forgetAnswered(func(other *prompt) bool { return other == p })
		return false
	}
	p.request = r
	if p.decision == nil {
		r.Prompt.ID, r.Prompt.Deadline = p.ID, p.Deadline
		p.Prompt = r.Prompt // what was stored is masked
	} else {
		m.answerCodex(p)
	}
	return true
}

// withdrawUnrepeated closes the stored prompts that Codex no longer waits for.
func (m *Machine) withdrawUnrepeated() {
	m.closePrompts(turn.Withdrawn, (*prompt).awaitsRequest)
	m.forgetAnswered((*prompt).awaitsRequest)
}

// rememberRun stores what Codex's reports do not say about the run.
func (m *Machine) rememberRun() {
	r := m.run
	now := store.Run{
		Action: string(r.action), Command: m.world.Mask(r.command), Plan: r.plan, Guest: r.guest, Payer: r.payer, Stop: r.stopAsked, Between: r.between,
	}
	if now != m.row.Memory.Run {
		m.row.Memory.Run = now
		m.save(m.row)
	}
}

// show emits an event of one of the run's items, unless an earlier engine has recorded that item's end.
func (m *Machine) show(e turn.Event) {
	if m.run.recorded[e.Item] == 0 {
		m.emit(e)
	} else if endsItem(e) {
		m.run.recorded[e.Item]--
	}
}

func endsItem(e turn.Event) bool {
	return e.Kind == turn.TextDone || e.Kind == turn.ReasoningDone || e.Kind == turn.ToolUpdated && e.Tool != nil && e.Tool.Status != turn.Running
}

func startsTurn(report translate.Report) bool {
	_, starts := report.(translate.TurnStarted)
	return starts
}
