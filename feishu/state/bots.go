package state

import (
	"context"
	"database/sql"

	"fcb/runner/store"
)

// Self returns a bot's own user id, or "" if it was never saved.
func Self(ctx context.Context, db *store.Store, app string) (string, error) {
	return lookup[string](ctx, db, `SELECT self FROM feishu_bots WHERE app = ?`, app)
}

// SaveSelf keeps a bot's own user id, so that it can listen even while its calls are refused.
func SaveSelf(tx *store.Tx, app, self string) error {
	return tx.Run(`INSERT OR REPLACE INTO feishu_bots VALUES (?, ?)`, app, self)
}

// Role is what a user or a chat may do with a bot.
type Role string

// Roles.
const (
	Owner   Role = "owner"
	Allowed Role = "allowed"
	Denied  Role = "denied"
)

// Grant is the role that a command gave to a user or a chat.
type Grant struct {
	ID   string
	Role Role
}

// SaveGrant replaces the role of a user or a chat.
func SaveGrant(tx *store.Tx, app string, g Grant) error {
	return tx.Run(`INSERT OR REPLACE INTO feishu_access VALUES (?, ?, ?)`, app, g.ID, string(g.Role))
}

// Grants lists a bot's grants.
func Grants(ctx context.Context, db *store.Store, app string) ([]Grant, error) {
	return store.Collect(ctx, db, func(rows *sql.Rows, g *Grant) error { return rows.Scan(&g.ID, &g.Role) },
		`SELECT id, role FROM feishu_access WHERE app = ?`, app)
}

// Calls returns how many calls a bot has made in a month, such as "2027-01".
func Calls(ctx context.Context, db *store.Store, app, month string) (int, error) {
	return lookup[int](ctx, db, `SELECT calls FROM feishu_calls WHERE app = ? AND month = ?`, app, month)
}

// SaveCalls raises the count that Calls returns.
func SaveCalls(tx *store.Tx, app, month string, calls int) error {
	return tx.Run(`INSERT INTO feishu_calls (app, month, calls) VALUES (?, ?, ?)
		ON CONFLICT DO UPDATE SET calls = max(calls, excluded.calls)`, app, month, calls)
}

// MarkWarned notes that the owners know of a month's budget, and reports whether that is news.
func MarkWarned(tx *store.Tx, app, month string) (bool, error) {
	return tx.Changed(`INSERT INTO feishu_calls (app, month, warned) VALUES (?, ?, 1)
		ON CONFLICT DO UPDATE SET warned = 1 WHERE NOT warned`, app, month)
}
