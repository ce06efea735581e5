package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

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
	return Collect(ctx, s, func(rows *sql.Rows, e *turn.Event) error {
		var body []byte
		if err := rows.Scan(&e.Owed, &body); err != nil {
			return err
		}
		return json.Unmarshal(body, e)
	}, `SELECT seq, event FROM owed WHERE route = '' ORDER BY seq`)
}

// Release forgets a held event, and reports whether nobody else has.
func (tx *Tx) Release(owed int64) (bool, error) {
	return tx.Changed(`DELETE FROM owed WHERE seq = ?`, owed)
}

// First stores a step that has no outcome as Done, and reports whether it was not already.
func (tx *Tx) First(key string) (bool, error) {
	return tx.Changed(`INSERT OR IGNORE INTO done VALUES (?, '{}', ?)`, key, time.Now().UnixMilli())
}
