package state

import (
	"context"
	"database/sql"
	"time"

	"fcb/runner/store"
	"fcb/runner/turn"
)

const answersSchema = `
CREATE TABLE feishu_answers ( -- of recurring jobs, which no chat's conversation has seen
	uuid   TEXT PRIMARY KEY, -- of one of its messages
	app    TEXT NOT NULL,
	session TEXT NOT NULL,
	turn   TEXT NOT NULL,
	thread TEXT NOT NULL,    -- its topic, until a request there has had it
	at     INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX feishu_answers_thread ON feishu_answers (thread, at);
CREATE INDEX feishu_answers_age ON feishu_answers (at);
`

// Answer is a message that holds a recurring job's answer, or a part of it.
type Answer struct {
	Message string
	Session string
	Turn    string
	Time    time.Time
}

// SaveAnswer notes that the message with a uuid will hold an answer.
func SaveAnswer(tx *store.Tx, uuid string, answer turn.Event, to Route) error {
	return tx.Run(`INSERT OR IGNORE INTO feishu_answers VALUES (?, ?, ?, ?, ?, ?)`,
		uuid, to.App, answer.Session, answer.Turn, to.Thread, answer.Time.UnixMilli())
}

// FindAnswer returns the answer that a message holds, or the zero Answer.
func FindAnswer(ctx context.Context, db *store.Store, message string) (Answer, error) {
	return firstAnswer(ctx, db, `message = ?`, message)
}

// UnheardAnswer returns the latest answer in a route's topic if no request has followed it, or the zero Answer.
func UnheardAnswer(ctx context.Context, db *store.Store, r Route) (Answer, error) {
	return firstAnswer(ctx, db, `thread = ? AND app = ? AND message IS NOT NULL ORDER BY answer.at DESC`, r.Thread, r.App)
}

// HearAnswers notes that a request has followed the answers that a route's topic had by a time.
func HearAnswers(tx *store.Tx, r Route, by time.Time) error {
	return tx.Run(`UPDATE feishu_answers SET thread = '' WHERE thread = ? AND app = ? AND at <= ?`, r.Thread, r.App, by.UnixMilli())
}

func firstAnswer(ctx context.Context, db *store.Store, where string, args ...any) (Answer, error) {
	return first(store.Collect(ctx, db, func(rows *sql.Rows, a *Answer) error {
		var at int64
		err := rows.Scan(&a.Message, &a.Session, &a.Turn, &at)
		a.Time = time.UnixMilli(at)
		return err
	}, `SELECT message, session, turn, answer.at FROM feishu_answers AS answer JOIN feishu_sent USING (uuid) WHERE `+where+` LIMIT 1`, args...))
}
