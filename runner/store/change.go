package store

import (
	"context"
	"database/sql"
	"time"
)

// Change is a write as a value, for code that decides on it and leaves the I/O to others.
type Change interface{ Apply(*Tx) error }

// Apply makes the changes in order.
func (tx *Tx) Apply(changes ...Change) error {
	for _, change := range changes {
		if err := change.Apply(tx); err != nil {
			return err
		}
	}
	return nil
}

// Apply implements Change.
func (s Session) Apply(tx *Tx) error { return tx.PutSession(s) }

// Apply implements Change.
func (t Thread) Apply(tx *Tx) error { return tx.PutThread(t) }

// Apply implements Change.
func (t Turn) Apply(tx *Tx) error { return tx.PutTurn(t) }

// Apply implements Change.
func (j Job) Apply(tx *Tx) error { return tx.AddJob(j) }

// Move changes the state of a message.
type Move struct {
	Input string
	To    InputState
}

// Apply implements Change.
func (m Move) Apply(tx *Tx) error {
	return tx.Run(`UPDATE inputs SET state = ?1, body = iif(?1 IN ('heard', 'dropped'), NULL, body) WHERE id = ?2`, m.To, m.Input)
}

// DropOffers drops a session's offered messages.
type DropOffers struct{ Session string }

// Apply implements Change.
func (d DropOffers) Apply(tx *Tx) error {
	return tx.Run(`UPDATE inputs SET state = 'dropped', body = NULL WHERE session = ? AND body IS NOT NULL AND state = 'offered'`, d.Session)
}

// Done says that a step of a command has taken effect. It is stored with that
// effect, so that a repeat of the command finds the outcome and does nothing.
type Done struct {
	Key     string
	Outcome []byte
}

// Apply implements Change.
func (d Done) Apply(tx *Tx) error {
	return tx.Run(`INSERT OR IGNORE INTO done VALUES (?, ?, ?)`, d.Key, d.Outcome, time.Now().UnixMilli())
}

// First stores a step that has no outcome as Done, and reports whether it was not already.
func (tx *Tx) First(key string) (bool, error) {
	return tx.Changed(`INSERT OR IGNORE INTO done VALUES (?, '{}', ?)`, key, time.Now().UnixMilli())
}

// Outcome looks up a step that is Done.
func (s *Store) Outcome(ctx context.Context, key string) (outcome []byte, done bool, _ error) {
	scan := func(rows *sql.Rows, outcome *[]byte) error { return rows.Scan(outcome) }
	return first(Collect(ctx, s, scan, `SELECT outcome FROM done WHERE key = ?`, key))
}

// Changes are several that are made together.
type Changes []Change

// Apply implements Change.
func (c Changes) Apply(tx *Tx) error { return tx.Apply(c...) }
