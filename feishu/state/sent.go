package state

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"fcb/runner/store"
	"fcb/runner/turn"
)

// Send is what is known of the message with one uuid.
type Send struct {
	Tried   time.Time // the first attempt; zero if there was none
	Message string    // its id, once Feishu is known to have it
}

// FindSend looks up a uuid.
func FindSend(ctx context.Context, db *store.Store, uuid string) (Send, error) {
	return first(store.Collect(ctx, db, func(rows *sql.Rows, s *Send) error {
		var at int64
		err := rows.Scan(&at, &s.Message)
		s.Tried = time.UnixMilli(at)
		return err
	}, `SELECT at, coalesce(message, '') FROM feishu_sent WHERE uuid = ?`, uuid))
}

// BeginSend notes that a message is about to be sent.
func BeginSend(tx *store.Tx, uuid, chat string, now time.Time) error {
	return tx.Run(`INSERT OR IGNORE INTO feishu_sent (uuid, chat, at) VALUES (?, ?, ?)`, uuid, chat, now.UnixMilli())
}

// FinishSend notes a message's id. Should another bot have heard the message
// already, it leaves that bot's background.
func FinishSend(tx *store.Tx, uuid, chat, message string, now time.Time) error {
	if err := tx.Run(`INSERT OR REPLACE INTO feishu_sent VALUES (?, ?, ?, ?)`, uuid, chat, now.UnixMilli(), message); err != nil {
		return err
	}
	return DropBackground(tx, message)
}

// AddNotice notes a message that an earlier bridge sent, so that it never becomes background.
func AddNotice(tx *store.Tx, message string, now time.Time) error {
	return FinishSend(tx, message, "", message, now)
}

// IsSent reports whether a message is known to be fcb's own.
func IsSent(ctx context.Context, db *store.Store, message string) (bool, error) {
	return lookup[bool](ctx, db, `SELECT 1 FROM feishu_sent WHERE message = ? LIMIT 1`, message)
}

// SentTo returns the chat or the user that fcb has sent a message to, or "".
func SentTo(ctx context.Context, db *store.Store, message string) (string, error) {
	return lookup[string](ctx, db, `SELECT chat FROM feishu_sent WHERE message = ? LIMIT 1`, message)
}

// Card is a card that still looks alive, and has to be closed even after a crash.
type Card struct {
	UUID    string // of its message
	Session string
	Route   Route
	Turn    string
	Entity  string       // its CardKit id, if it has one
	Prompt  *turn.Prompt // what it asks; nil for a turn's own card
	Opened  time.Time
}

// SaveCard notes a card, before it is sent.
func SaveCard(tx *store.Tx, c Card) error {
	prompt, err := json.Marshal(c.Prompt)
	if err != nil {
		return err
	}
	return tx.Run(`INSERT OR REPLACE INTO feishu_cards VALUES (?, ?, ?, ?, ?, ?, ?)`,
		c.UUID, c.Session, c.Route.String(), c.Turn, c.Entity, prompt, c.Opened.UnixMilli())
}

// CloseCard forgets a card that has had its last write.
func CloseCard(tx *store.Tx, uuid string) error {
	return tx.Run(`DELETE FROM feishu_cards WHERE uuid = ?`, uuid)
}

// OpenCards lists the cards that are not closed, oldest first.
func OpenCards(ctx context.Context, db *store.Store) ([]Card, error) {
	return store.Collect(ctx, db, scanCard, selectCards+`ORDER BY at`)
}

// FindCard returns the open card with a uuid, or the zero Card.
func FindCard(ctx context.Context, db *store.Store, uuid string) (Card, error) {
	return first(store.Collect(ctx, db, scanCard, selectCards+`WHERE uuid = ?`, uuid))
}

const selectCards = `SELECT uuid, session, route, turn, entity, prompt, at FROM feishu_cards `

func scanCard(rows *sql.Rows, c *Card) (err error) {
	var route string
	var prompt []byte
	var at int64
	if err := rows.Scan(&c.UUID, &c.Session, &route, &c.Turn, &c.Entity, &prompt, &at); err != nil {
		return err
	}
	c.Opened = time.UnixMilli(at)
	c.Route, err = ParseRoute(route)
	return errors.Join(err, json.Unmarshal(prompt, &c.Prompt))
}
