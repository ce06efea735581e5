package store

import (
	"context"
	"database/sql"
	"time"
)

// Thread is a thread in which a session has held a conversation. A session's
// thread that is not recorded here is empty, and can be replaced without a word.
type Thread struct {
	Session string
	ID      string
	Parent  string
	Moved   bool // it has taken the place of Parent, on another provider or without what one refuses
	Preview string
	Updated time.Time
}

// PutThread records a thread, or that it was used again.
func (tx *Tx) PutThread(t Thread) error {
	return tx.Run(`INSERT INTO threads VALUES (?1, ?2, ?3,
		coalesce((SELECT nullif(preview, '') FROM threads WHERE id = ?3 AND ?6), ?4), ?5, ?6)
		ON CONFLICT DO UPDATE SET updated = excluded.updated, preview = iif(preview = '', excluded.preview, preview)`,
		t.Session, t.ID, t.Parent, t.Preview, t.Updated.UnixMilli(), t.Moved)
}

// Threads lists a session's threads, the most recently used first.
func (s *Store) Threads(ctx context.Context, session string) ([]Thread, error) {
	return Collect(ctx, s, func(rows *sql.Rows, t *Thread) error {
		return rows.Scan(&t.Session, &t.ID, &t.Parent, &t.Preview, millis{&t.Updated}, &t.Moved)
	}, `SELECT session, id, parent, preview, updated, moved FROM threads WHERE session = ? ORDER BY updated DESC`, session)
}

// Title returns the start of the first request that any session made in a thread, or "".
func (s *Store) Title(ctx context.Context, thread string) (string, error) {
	title, _, err := first(Collect(ctx, s, scanString, `SELECT preview FROM threads WHERE id = ? AND preview != '' LIMIT 1`, thread))
	return title, err
}

// Holders lists the sessions whose current thread this is.
func (s *Store) Holders(ctx context.Context, thread string) ([]string, error) {
	return Collect(ctx, s, scanString, `SELECT key FROM sessions WHERE thread = ?`, thread)
}

// FormerThreads lists the threads that a session has left, and that no other has used.
func (s *Store) FormerThreads(ctx context.Context, session string) ([]string, error) {
	return Collect(ctx, s, scanString, `SELECT id FROM threads AS own WHERE session = ?1
		AND id != (SELECT thread FROM sessions WHERE key = ?1)
		AND NOT EXISTS (SELECT 1 FROM threads WHERE id = own.id AND session != ?1)`, session)
}

// ForgetThread takes a thread off every list.
func (tx *Tx) ForgetThread(id string) error { return tx.Run(`DELETE FROM threads WHERE id = ?`, id) }
