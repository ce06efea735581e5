package store

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"

	"fcb/runner/turn"
)

// ScanEvents passes a turn's recorded events to use, in order, and keeps none.
func (s *Store) ScanEvents(ctx context.Context, t Turn, use func(turn.Event)) error {
	_, err := Collect(ctx, s, func(rows *sql.Rows, _ *struct{}) error {
		var lines sql.RawBytes
		if err := rows.Scan(&lines); err != nil {
			return err
		}
		var event turn.Event
		for line := range bytes.Lines(lines) {
			event = turn.Event{Session: t.Session, Turn: t.ID}
			if err := json.Unmarshal(line, &event); err != nil {
				return s.damaged(fmt.Errorf("turn %s: %w", t.ID, err))
			}
			use(event)
		}
		return nil
	}, `SELECT lines FROM events WHERE turn = ? ORDER BY seq`, t.ID)
	return err
}

// LastTurn returns a session's latest turn in the journal.
func (s *Store) LastTurn(ctx context.Context, session string) (Turn, bool, error) {
	return first(Collect(ctx, s, scanTurn, selectTurns+`WHERE session = ? ORDER BY seq DESC LIMIT 1`, session))
}

// Turn looks a turn up in the journal.
func (s *Store) Turn(ctx context.Context, id string) (Turn, bool, error) {
	return first(Collect(ctx, s, scanTurn, selectTurns+`WHERE id = ?`, id))
}
