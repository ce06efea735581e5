package store

import (
	"context"

	"fcb/runner/turn"
)

// Held is an event that no terminal has seen. It is owed, but has no route yet.
type Held struct{ turn.Event }

// Apply implements Change, and sets Owed.
func (h *Held) Apply(tx *Tx) (err error) {
	h.Owed, err = tx.Owe(h.Event)
	return err
}

// HeldEvents lists them, oldest first.
func (s *Store) HeldEvents(ctx context.Context) ([]turn.Event, error) {
	return Collect(ctx, s, scanOwed, selectOwed+`WHERE route = '' ORDER BY seq`)
}

// Release forgets a held event, and reports whether nobody else has.
func (tx *Tx) Release(owed int64) (bool, error) {
	return tx.Changed(`DELETE FROM owed WHERE seq = ?`, owed)
}
