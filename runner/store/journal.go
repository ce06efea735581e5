package store

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"fcb/runner/turn"
)

// Turn is a turn's entry in the journal.
type Turn struct {
	ID        string
	Session   string
	Thread    string
	CodexTurn string
	Route     string
	Status    turn.Status
	Preview   string // the start of the request
	Started   time.Time
	Duration  time.Duration
}

const selectTurns = `SELECT id, session, thread, codex_turn, route, status, preview, started, duration FROM turns `

func scanTurn(rows *sql.Rows, t *Turn) error {
	err := rows.Scan(&t.ID, &t.Session, &t.Thread, &t.CodexTurn, &t.Route, &t.Status, &t.Preview, millis{&t.Started}, &t.Duration)
	t.Duration *= time.Millisecond
	return err
}

// PutTurn creates or updates a turn's entry.
func (tx *Tx) PutTurn(t Turn) error {
	return tx.Run(`INSERT INTO turns (id, session, thread, codex_turn, route, status, preview, started, duration)
		VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
		ON CONFLICT (id) DO UPDATE SET thread = ?3, codex_turn = ?4, route = ?5, status = ?6, preview = ?7, duration = ?9`,
		t.ID, t.Session, t.Thread, t.CodexTurn, t.Route, t.Status, t.Preview, t.Started.UnixMilli(), t.Duration.Milliseconds())
}

// Turns lists the latest turns whose id has a prefix, which may be empty, newest first.
func (s *Store) Turns(ctx context.Context, prefix string, limit int) ([]Turn, error) {
	return Collect(ctx, s, scanTurn, selectTurns+`WHERE substr(id, 1, length(?1)) = ?1 ORDER BY seq DESC LIMIT ?2`, prefix, limit)
}

// RunningTurn returns the turn of a session that has not ended, if there is one.
func (s *Store) RunningTurn(ctx context.Context, session string) (Turn, bool, error) {
	return first(Collect(ctx, s, scanTurn, selectTurns+`INDEXED BY turns_running WHERE session = ? AND status = 'running'`, session))
}

// LastCodexTurn returns Codex's id of a thread's latest finished turn that has one, or "".
func (s *Store) LastCodexTurn(ctx context.Context, thread string) (string, error) {
	id, _, err := first(Collect(ctx, s, scanString,
		`SELECT codex_turn FROM turns WHERE thread = ? AND codex_turn != '' AND status != 'running' ORDER BY seq DESC LIMIT 1`, thread))
	return id, err
}

// History lists the latest finished turns of a thread and of those it was forked from, newest first.
func (s *Store) History(ctx context.Context, thread string, limit int) ([]Turn, error) {
	return Collect(ctx, s, scanTurn, `
		WITH RECURSIVE lineage (id) AS (SELECT ? UNION SELECT parent FROM threads JOIN lineage USING (id))
		`+selectTurns+`WHERE thread IN lineage AND thread != '' AND status != 'running' ORDER BY seq DESC LIMIT ?`, thread, limit)
}

// Append adds events to a turn's record, unless the turn has been pruned.
func (tx *Tx) Append(turnID string, events []turn.Event) error {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, e := range events {
		e.Session, e.Turn = "", "" // the turn's entry has them
		if err := encoder.Encode(e); err != nil {
			return err
		}
	}
	known, err := tx.Changed(`UPDATE turns SET bytes = bytes + ? WHERE id = ?`, lines.Len(), turnID)
	if !known {
		return err
	}
	return tx.Run(`INSERT INTO events (turn, lines) VALUES (?, ?)`, turnID, lines.Bytes())
}

// Events returns a turn's recorded events, in order.
func (s *Store) Events(ctx context.Context, t Turn) ([]turn.Event, error) {
	var events []turn.Event
	err := s.ScanEvents(ctx, t, func(e turn.Event) { events = append(events, e) })
	if err != nil {
		return nil, err
	}
	return events, nil
}

// Prune deletes the finished turns that started before a time, and the oldest
// ones beyond a total size.
func (tx *Tx) Prune(before time.Time, maxBytes int64) error {
	return tx.Run(`DELETE FROM turns WHERE status != 'running' AND (started < ? OR seq <= (
		SELECT max(seq) FROM (SELECT seq, sum(bytes) OVER (ORDER BY seq DESC) AS total FROM turns) WHERE total > ?))`,
		before.UnixMilli(), maxBytes)
}
