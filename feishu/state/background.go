package state

import (
	"context"
	"database/sql"
	"encoding/json"
	"strings"
	"time"

	"fcb/runner/store"
)

// Bounds on one session's background.
const (
	MaxRecords     = 200
	maxRecordBytes = 16 << 10
)

// Record is a group message that was not addressed to the bot.
type Record struct {
	Session string
	Message string // its id
	Chat    string
	Sender  string
	Name    string // the sender's, if known
	FromBot bool
	Time    time.Time
	Text    string
	Files   []File
	Dropped int // when read: how many earlier records were dropped to make room
}

// File is an attachment that is still at Feishu.
type File struct {
	Message string `json:"message"`
	Key     string `json:"key"`
	Name    string `json:"name,omitempty"`
	Image   bool   `json:"image,omitempty"`
	Video   bool   `json:"video,omitempty"`
	Voice   bool   `json:"voice,omitempty"`
	Forward string `json:"forward,omitempty"` // the forward that holds Message, under whose id Feishu gives it out
}

// AddBackground keeps a record, unless it is there already or is one of fcb's
// own messages. Past MaxRecords, the oldest is dropped.
func AddBackground(tx *store.Tx, r Record) error {
	if len(r.Text) > maxRecordBytes {
		r.Text = strings.ToValidUTF8(r.Text[:maxRecordBytes], "") + "…"
	}
	files, err := json.Marshal(r.Files)
	if err != nil {
		return err
	}
	err = tx.Run(`INSERT OR IGNORE INTO feishu_background (session, message, chat, sender, name, from_bot, at, text, files)
		SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9 WHERE NOT EXISTS (SELECT 1 FROM feishu_sent WHERE message = ?2)`,
		r.Session, r.Message, r.Chat, r.Sender, r.Name, r.FromBot, r.Time.UnixMilli(), r.Text, files)
	if err != nil {
		return err
	}
	return trimBackground(tx, r.Session)
}

// trimBackground drops what exceeds MaxRecords, and counts it on the oldest record left.
func trimBackground(tx *store.Tx, session string) error {
	const (
		free   = `FROM feishu_background WHERE session = ?1 AND taken = ''`
		excess = `SELECT seq ` + free + ` ORDER BY at DESC, seq DESC LIMIT -1 OFFSET ?2`
	)
	var dropped int
	err := tx.QueryRow(`SELECT coalesce(sum(dropped + 1), 0) FROM feishu_background WHERE seq IN (`+excess+`)`,
		session, MaxRecords).Scan(&dropped)
	if err != nil || dropped == 0 {
		return err
	}
	if err := tx.Run(`DELETE FROM feishu_background WHERE seq IN (`+excess+`)`, session, MaxRecords); err != nil {
		return err
	}
	return tx.Run(`UPDATE feishu_background SET dropped = dropped + ?2 WHERE seq = (SELECT seq `+free+` ORDER BY at, seq LIMIT 1)`,
		session, dropped)
}

// Takers lists the inputs that hold some of a session's records. The empty id
// stands for the records that are free.
func Takers(ctx context.Context, db *store.Store, session string) ([]string, error) {
	return column[string](ctx, db, `SELECT DISTINCT taken FROM feishu_background WHERE session = ?`, session)
}

// Take gives the free records to an input. A bot's message is left while a
// send of fcb's from the same moment is unconfirmed, for it may be that send.
func Take(tx *store.Tx, session, input string) error {
	return tx.Run(`UPDATE feishu_background AS b SET taken = ? WHERE session = ? AND taken = '' AND NOT (from_bot AND EXISTS (
		SELECT 1 FROM feishu_sent s WHERE s.message IS NULL AND s.chat = b.chat AND s.at BETWEEN b.at - 60000 AND b.at + 60000))`,
		input, session)
}

// Taken returns the records that an input holds, oldest first.
func Taken(ctx context.Context, db *store.Store, session, input string) ([]Record, error) {
	return store.Collect(ctx, db, func(rows *sql.Rows, r *Record) error {
		var at int64
		var files []byte
		if err := rows.Scan(&r.Session, &r.Message, &r.Chat, &r.Sender, &r.Name, &r.FromBot, &at, &r.Text, &files, &r.Dropped); err != nil {
			return err
		}
		r.Time = time.UnixMilli(at)
		return json.Unmarshal(files, &r.Files)
	}, `SELECT session, message, chat, sender, name, from_bot, at, text, files, dropped
		FROM feishu_background WHERE session = ? AND taken = ? ORDER BY at, seq`, session, input)
}

// Release frees the records of an input that never reached the model.
func Release(tx *store.Tx, session, input string) error {
	if err := tx.Run(`UPDATE feishu_background SET taken = '' WHERE session = ? AND taken = ?`, session, input); err != nil {
		return err
	}
	return trimBackground(tx, session)
}

// Consume deletes the records of an input that the model has heard.
func Consume(tx *store.Tx, session, input string) error {
	return tx.Run(`DELETE FROM feishu_background WHERE session = ? AND taken = ?`, session, input)
}

// CountBackground counts a session's free records.
func CountBackground(ctx context.Context, db *store.Store, session string) (int, error) {
	return lookup[int](ctx, db, `SELECT count(*) FROM feishu_background WHERE session = ? AND taken = ''`, session)
}

// ClearBackground deletes all of a session's records.
func ClearBackground(tx *store.Tx, session string) error {
	return tx.Run(`DELETE FROM feishu_background WHERE session = ?`, session)
}

// DropBackground deletes a message from every session's background.
func DropBackground(tx *store.Tx, message string) error {
	return tx.Run(`DELETE FROM feishu_background WHERE message = ?`, message)
}
