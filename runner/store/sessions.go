package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"fcb/runner/internal/api"
	"fcb/runner/turn"
)

// Session is what outlives an engine of a session.
type Session struct {
	Key     string
	Owner   string
	Thread  string
	Model   turn.Model // the user's choice, over the project's
	Stopped bool
	Turns   int
	Usage   turn.Usage
	Route   string
	Preview string
	Active  time.Time
	Memory  Memory
	Plan    bool // it is in plan mode

	Provider       string // the user's choice too
	ModelFor       string // the provider that Model.Name was chosen for
	ThreadProvider string // the one that Thread has run on, if known
}

// Memory is what a session remembers for Codex, which forgets it when a thread is unloaded.
type Memory struct {
	Grants []string   `json:"grants,omitempty"` // digests of what was allowed for the session
	Told   []Warning  `json:"told,omitempty"`
	Notes  []string   `json:"notes,omitempty"` // for the model, with the next message
	Plan   string     `json:"plan,omitempty"`  // the start of the request that the latest plan began with
	Reach  *api.Reach `json:"reach,omitempty"` // of its thread's last turn

	Commands []Command `json:"commands,omitempty"` // in the background, or with an end that is yet to be reported
	Numbered int       `json:"numbered,omitempty"` // how many there have been

	// The rest is for an fcb that takes the session over.
	LastTurn string   `json:"lastTurn,omitempty"` // Codex's id of the last one whose end is recorded
	Run      Run      `json:"run,omitzero"`
	Prompts  []Prompt `json:"prompts,omitempty"`
}

// Run is what Codex does not know of the running turn.
type Run struct {
	Action  string `json:"action,omitempty"`
	Command string `json:"command,omitempty"` // that asked for the action
	Plan    bool   `json:"plan,omitempty"`
	Guest   bool   `json:"guest,omitempty"`
	Payer   Payer  `json:"payer,omitzero"`
	Stop    bool   `json:"stop,omitempty"`    // someone has asked for that
	Between bool   `json:"between,omitempty"` // one of Codex's turns has failed, and the one that goes on from it has yet to start
}

// Prompt is one that waits for a person, or whose decision may not have reached Codex.
type Prompt struct {
	Request  string         `json:"request,omitempty"`  // Codex's id
	Approval string         `json:"approval,omitempty"` // or else that of a command's
	SubAgent bool           `json:"subAgent,omitempty"`
	Asked    time.Time      `json:"asked"`
	Run      string         `json:"run,omitempty"`
	Route    string         `json:"route,omitempty"`
	Prompt   turn.Prompt    `json:"prompt,omitzero"` // until there is a decision
	Decision *turn.Decision `json:"decision,omitempty"`
}

// Warning is one that a session has been told.
type Warning struct {
	Digest string    `json:"digest"`
	At     time.Time `json:"at"`
}

const selectSessions = `SELECT key, owner, thread, model, effort, stopped, turns, usage, route, preview, active, memory,
	provider, model_for, thread_provider, planning FROM sessions `

func scanSession(rows *sql.Rows, s *Session) error {
	var usage, memory []byte
	err := rows.Scan(&s.Key, &s.Owner, &s.Thread, &s.Model.Name, &s.Model.Effort, &s.Stopped, &s.Turns, &usage,
		&s.Route, &s.Preview, millis{&s.Active}, &memory, &s.Provider, &s.ModelFor, &s.ThreadProvider, &s.Plan)
	if err != nil {
		return err
	}
	return errors.Join(json.Unmarshal(usage, &s.Usage), json.Unmarshal(memory, &s.Memory))
}

// Session looks a session up.
func (s *Store) Session(ctx context.Context, key string) (Session, bool, error) {
	return first(Collect(ctx, s, scanSession, selectSessions+`WHERE key = ?`, key))
}

// Sessions lists all sessions, the most recently active first.
func (s *Store) Sessions(ctx context.Context) ([]Session, error) {
	return Collect(ctx, s, scanSession, selectSessions+`ORDER BY active DESC, key`)
}

// SessionsWithJobsOr is Sessions for those that have a scheduled message or one of the keys.
func (s *Store) SessionsWithJobsOr(ctx context.Context, keys []string) ([]Session, error) {
	list, _ := json.Marshal(keys) // strings always encode
	return Collect(ctx, s, scanSession, selectSessions+`WHERE key IN (SELECT value FROM json_each(?) UNION SELECT DISTINCT session FROM jobs)
		ORDER BY active DESC, key`, string(list))
}

// Unfinished lists the sessions that have a running turn, a pending input or a background command.
func (s *Store) Unfinished(ctx context.Context) ([]string, error) {
	return Collect(ctx, s, scanString, `
		SELECT session FROM turns WHERE status = 'running'
		UNION SELECT key FROM sessions INDEXED BY sessions_with_commands WHERE `+hasCommands+`
		UNION SELECT session FROM inputs INDEXED BY inputs_pending WHERE body IS NOT NULL AND state != 'offered'`)
}

// PutSession creates or replaces a session.
func (tx *Tx) PutSession(s Session) error {
	usage, usageErr := json.Marshal(s.Usage)
	memory, memoryErr := json.Marshal(s.Memory)
	if err := errors.Join(usageErr, memoryErr); err != nil {
		return err
	}
	return tx.Run(`INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		s.Key, s.Owner, s.Thread, s.Model.Name, s.Model.Effort, s.Stopped, s.Turns, string(usage),
		s.Route, s.Preview, s.Active.UnixMilli(), string(memory), s.Provider, s.ModelFor, s.ThreadProvider, s.Plan)
}

// SwapOwner hands a session, which it creates if need be, from one engine to
// another. It reports false if the session's owner is not from.
func (tx *Tx) SwapOwner(key, from, to string) (bool, error) {
	return tx.Changed(`INSERT INTO sessions (key, owner) VALUES (?1, ?3)
		ON CONFLICT DO UPDATE SET owner = ?3 WHERE owner = ?2`, key, from, to)
}

// HasSession reports whether a session is stored.
func (tx *Tx) HasSession(key string) (stored bool, _ error) {
	err := tx.QueryRow(`SELECT EXISTS (SELECT 1 FROM sessions WHERE key = ?)`, key).Scan(&stored)
	return stored, err
}
