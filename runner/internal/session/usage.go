package session

import (
	"cmp"

	"fcb/runner/codex"
	"fcb/runner/internal/translate"
	"fcb/runner/store"
)

// What a session writes in the ledger of who has used what.

// charge opens the entry of the run's turn, or brings its model up to date.
func (m *Machine) charge() {
	if r := m.run; r.CodexTurn != "" {
		m.save(store.Charge{CodexTurn: r.CodexTurn, Turn: r.ID, Session: r.Session, Started: r.Started, Model: r.model.Name, Payer: r.payer})
	}
}

// spent records a thread's counts. Those of a running turn wait for a commit that is made
// anyway: Codex repeats them after a crash, which it does not do for a sub-agent that has died.
func (m *Machine) spent(r translate.Spent) {
	reading := store.Reading{Thread: r.Thread, CodexTurn: r.Turn, Total: tokens(r.Total), Last: tokens(r.Last)}
	if m.run != nil {
		reading.CodexTurn = cmp.Or(reading.CodexTurn, m.run.CodexTurn)
	}
	reading.CodexTurn = cmp.Or(reading.CodexTurn, m.row.Memory.LastTurn)
	if m.run == nil || r.SubAgent {
		m.save(reading)
	} else {
		m.out.saveLater(reading)
	}
}

func tokens(t codex.Tokens) store.Tokens {
	return store.Tokens{Input: t.Input, Cached: t.Cached, Output: t.Output}
}
