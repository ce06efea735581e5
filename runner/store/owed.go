package store

import (
	"context"
	"database/sql"
	"encoding/json"

	"fcb/runner/turn"
)

// Owe keeps a routed event until it is settled, and returns its number.
func (tx *Tx) Owe(e turn.Event) (int64, error) {
	body, err := json.Marshal(e)
	if err != nil {
		return 0, err
	}
	var seq int64
	err = tx.QueryRow(`INSERT INTO owed (route, event) VALUES (?, ?) RETURNING seq`, e.Route, body).Scan(&seq)
	return seq, err
}

// Settle forgets an owed event.
func (tx *Tx) Settle(owed int64) error { return tx.Run(`DELETE FROM owed WHERE seq = ?`, owed) }

// Owed lists the events that are not yet settled, oldest first.
func (s *Store) Owed(ctx context.Context) ([]turn.Event, error) {
	return Collect(ctx, s, scanOwed, selectOwed+`ORDER BY seq`)
}

const selectOwed = `SELECT seq, route, event FROM owed `

func scanOwed(rows *sql.Rows, e *turn.Event) error {
	var body []byte
	if err := rows.Scan(&e.Owed, &e.Route, &body); err != nil {
		return err
	}
	return json.Unmarshal(body, e)
}
