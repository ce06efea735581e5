package session

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"fcb/runner/codex"
	"fcb/runner/internal/host"
	"fcb/runner/internal/translate"
	"fcb/runner/store"
)

func (m *Machine) takeRecalled(e Recalled) {
	switch {
	case m.phase != Reconciling || m.thread == nil || m.thread.lease != e.Lease:
	case errors.Is(e.Err, codex.ErrExited) && m.retry():
		m.unload(Release{})
	default:
		m.reconciled(e.Past, e.Err)
	}
}

func (m *Machine) takeRejoined(e Rejoined) {
	switch {
	case m.thread == nil || m.thread.lease != e.Lease: // closing the lease ends its requests
	case e.Err != nil: // it is loaded anew, as if it had not survived
		m.unload(Release{Halt: true})
	default:
		m.rejoined(e.Missed)
	}
	m.survived = false
	m.withdrawUnrepeated()
}

// catchUp settles the unsure inputs by what the thread has stored, and reports
// whether that shows the run as completed. It stops short of a turn that needs a
// run of its own, and leaves the inputs unsure for the next round.
func (m *Machine) catchUp(past host.Past, err error) (completed bool) {
	var lastCut string
	closed := slices.IndexFunc(past.Turns, func(t translate.Turn) bool { return t.ID == m.row.Memory.LastTurn })
	for i, t := range past.Turns {
		// Codex can have begun a turn for an input before the disk had that turn.
		echo := slices.IndexFunc(t.Reports, m.echoesUnsure)
		hasInput := echo >= 0
		unrecorded := hasInput && !m.thread.isListening() && t.ID != m.lastCodexTurn
		if unrecorded && m.run == nil {
			m.begin(nil)
			m.run.payer = m.world.Payer(m.queue.find(t.Reports[echo].(translate.Echoed).Input).Input)
		}
		// A Continue has no echo, so its turn is known only as one that has done something since the failure.
		wentOn := i > closed && !t.Awaited && (t.Completed || len(t.Reports) > 0)
		if r := m.run; r != nil && r.CodexTurn == "" && (hasInput || r.between && wentOn) {
			r.CodexTurn = t.ID
		}
		ours := m.run != nil && m.run.CodexTurn == t.ID
		if unrecorded && !ours {
			return completed
		}
		m.replay(t, ours)
		completed = completed || ours && t.Completed
		if !t.Completed {
			lastCut = t.ID
		}
	}
	// An action has no echo. It has not arrived if neither the run nor the thread knows of a new turn.
	// A turn that has begun since the thread was loaded is a goal's, and does not count.
	predatesLoad := func(t translate.Turn) bool { return !t.Awaited }
	notBegun := m.run != nil && m.run.isFresh() && !slices.ContainsFunc(past.Turns[closed+1:], predatesLoad)
	for _, in := range m.queue.at(unsure) {
		switch unknown := cmp.Or(err, in.mayArrive); {
		case in.Action != "" && notBegun && unknown == nil && in.attempts < maxAttempts:
			m.move(in, waiting, store.Queued)
		case in.Action != "" && m.run != nil: // the run's end tells
			m.settle(in, store.Dropped)
		case slices.Contains(past.Unechoed, in.ID):
			if m.run != nil {
				m.run.CodexTurn = cmp.Or(m.run.CodexTurn, lastCut)
			}
			m.hear(in)
		case unknown != nil:
			m.drop(in, fmt.Sprintf(m.say.Unsure, m.explain(unknown)))
		case in.attempts >= maxAttempts || in.Action != "":
			m.drop(in, m.say.NotSent)
		default:
			m.move(in, waiting, store.Queued)
		}
	}
	m.offerStale()
	return completed
}

func (m *Machine) echoesUnsure(report translate.Report) bool {
	echo, _ := report.(translate.Echoed)
	in := m.queue.find(echo.Input)
	return in != nil && in.stage == unsure
}

// replay goes through a stored turn as if its items had just been reported.
func (m *Machine) replay(t translate.Turn, ours bool) {
	if ours {
		m.run.transcript.takeAnswer() // it comes again below
		m.run.failure = t.Failure
	}
	for _, report := range t.Reports {
		if m.echoesUnsure(report) {
			m.hear(m.queue.find(report.(translate.Echoed).Input))
		} else if ours {
			m.transcribe(report)
		}
	}
}
