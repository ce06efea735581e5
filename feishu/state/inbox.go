package state

import (
	"context"
	"time"

	"fcb/runner/store"
)

// Receive stores an inbound message, and reports whether it is new. With a nil
// body it only makes the id known.
func Receive(tx *store.Tx, app, id, session string, body []byte, now time.Time) (bool, error) {
	return tx.Changed(`INSERT OR IGNORE INTO feishu_inbox VALUES (?, ?, ?, ?, nullif(?, x''))`, app, id, session, now.UnixMilli(), body)
}

// Rewrite replaces the body of a message that is not yet handled.
func Rewrite(tx *store.Tx, app, id string, body []byte) error {
	return tx.Run(`UPDATE feishu_inbox SET body = ? WHERE app = ? AND id = ?`, body, app, id)
}

// Handled forgets all of a message but its id, and the session that it went to.
func Handled(tx *store.Tx, app, id, session string) error {
	return tx.Run(`UPDATE feishu_inbox SET body = NULL, session = ? WHERE app = ? AND id = ?`, session, app, id)
}

// Unhandled returns the body of a message, or nil if it is handled or unknown.
func Unhandled(ctx context.Context, db *store.Store, app, id string) ([]byte, error) {
	return lookup[[]byte](ctx, db, `SELECT body FROM feishu_inbox WHERE app = ? AND id = ?`, app, id)
}

// Waiting returns the bodies of the messages that are not yet handled.
func Waiting(ctx context.Context, db *store.Store, app string) ([][]byte, error) {
	return column[[]byte](ctx, db, `SELECT body FROM feishu_inbox INDEXED BY feishu_inbox_waiting
		WHERE app = ? AND body IS NOT NULL ORDER BY rowid`, app)
}

// SessionOf returns the session that a message went to, or while it waits that of its inbox, or "".
func SessionOf(ctx context.Context, db *store.Store, app, id string) (string, error) {
	return lookup[string](ctx, db, `SELECT session FROM feishu_inbox WHERE app = ? AND id = ?`, app, id)
}

// Touch notes that a bot heard a message in a chat, and in a topic if thread is set.
func Touch(tx *store.Tx, app, chat, thread string, group bool, at time.Time) error {
	return tx.Run(`INSERT INTO feishu_chats VALUES (?1, ?2, '', ?4, ?5, ?5), (?1, ?2, ?3, ?4, ?5, ?5)
		ON CONFLICT DO UPDATE SET last = max(last, excluded.last)`, app, chat, thread, group, at.UnixMilli())
}

// Leave forgets a chat that a bot was removed from.
func Leave(tx *store.Tx, app, chat string) error {
	return tx.Run(`DELETE FROM feishu_chats WHERE app = ? AND chat = ?`, app, chat)
}

// IsMember reports whether a bot is known to be in a chat.
func IsMember(ctx context.Context, db *store.Store, app, chat string) (bool, error) {
	return lookup[bool](ctx, db, `SELECT 1 FROM feishu_chats WHERE app = ? AND chat = ? AND thread = ''`, app, chat)
}

// Knows reports whether a route's bot is known to be in its chat, and that chat to be of its kind.
func Knows(ctx context.Context, db *store.Store, r Route) (bool, error) {
	return lookup[bool](ctx, db, `SELECT 1 FROM feishu_chats WHERE app = ? AND chat = ? AND thread = '' AND is_group = ?`, r.App, r.Chat, r.Group)
}

// LastMessage returns the id of the latest message that is known to have gone to a session, or "".
func LastMessage(ctx context.Context, db *store.Store, app, session string) (string, error) {
	// The ids that fcb makes up, as for a click, have a colon.
	return lookup[string](ctx, db, `SELECT id FROM feishu_inbox WHERE app = ? AND session = ? AND instr(id, ':') = 0 ORDER BY at DESC LIMIT 1`, app, session)
}

// SavePeer notes whom a private chat is with.
func SavePeer(tx *store.Tx, app, chat, user string) error {
	return tx.Run(`INSERT OR IGNORE INTO feishu_peers VALUES (?, ?, ?)`, app, chat, user)
}

// Peer returns whom a private chat is with, or "".
func Peer(ctx context.Context, db *store.Store, app, chat string) (string, error) {
	return lookup[string](ctx, db, `SELECT user FROM feishu_peers WHERE app = ? AND chat = ?`, app, chat)
}
