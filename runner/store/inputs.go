package store

import (
	"context"
	"database/sql"
	"time"
)

// InputState is how far an inbound message has come.
type InputState string

// Input states.
const (
	Queued    InputState = "queued"
	Offered   InputState = "offered"   // too old to run unless someone asks again
	Submitted InputState = "submitted" // Codex may or may not have it
	Heard     InputState = "heard"
	Dropped   InputState = "dropped"
)

// Input is an inbound message. Once it is heard or dropped only its id and
// state remain, so that a repeat is known for one.
type Input struct {
	ID      string
	Session string
	State   InputState
	Body    []byte // the engine's own encoding
}

const selectInputs = `SELECT id, session, state, body FROM inputs `

func scanInput(rows *sql.Rows, in *Input) error {
	return rows.Scan(&in.ID, &in.Session, &in.State, &in.Body)
}

// AddInput stores a message. It reports false if the id is known already.
func (tx *Tx) AddInput(in Input) (bool, error) {
	return tx.Changed(`INSERT OR IGNORE INTO inputs (id, session, state, body, stored) VALUES (?, ?, ?, ?, ?)`,
		in.ID, in.Session, in.State, in.Body, time.Now().UnixMilli())
}

// RequeueInput puts an offered message at the end of the queue, with a new
// body. It reports false if the message is no longer on offer.
func (tx *Tx) RequeueInput(id string, body []byte) (bool, error) {
	return tx.Changed(`UPDATE inputs SET state = 'queued', body = ?, seq = (SELECT max(seq) + 1 FROM inputs)
		WHERE id = ? AND state = 'offered'`, body, id)
}

// Input looks a message up.
func (s *Store) Input(ctx context.Context, id string) (Input, bool, error) {
	return first(Collect(ctx, s, scanInput, selectInputs+`WHERE id = ?`, id))
}

// PendingInputs lists a session's messages that are queued or submitted, in order.
func (s *Store) PendingInputs(ctx context.Context, session string) ([]Input, error) {
	return Collect(ctx, s, scanInput, selectInputs+`WHERE session = ? AND body IS NOT NULL AND state != 'offered' ORDER BY seq`, session)
}

// Offers lists a session's messages that are on offer, in order.
func (s *Store) Offers(ctx context.Context, session string) ([]Input, error) {
	return Collect(ctx, s, scanInput, selectInputs+`WHERE session = ? AND body IS NOT NULL AND state = 'offered' ORDER BY seq`, session)
}

// WaitingRequests returns the stored form of every message and job that has yet to reach the model.
func (s *Store) WaitingRequests(ctx context.Context) ([]string, error) {
	return Collect(ctx, s, scanString, `SELECT body FROM inputs INDEXED BY inputs_pending WHERE body IS NOT NULL
		UNION ALL SELECT prompt || images FROM jobs WHERE prompt != '' OR images != 'null'`)
}

// ForgetInputs deletes what was stored before a time of the steps that are Done, and of the messages that are settled or on offer.
func (tx *Tx) ForgetInputs(before time.Time) error {
	if err := tx.Run(`DELETE FROM done WHERE stored < ?`, before.UnixMilli()); err != nil {
		return err
	}
	return tx.Run(`DELETE FROM inputs WHERE stored < ? AND state IN ('heard', 'dropped', 'offered')`, before.UnixMilli())
}
