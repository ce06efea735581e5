// Package state holds the Feishu front end's tables. Functions that change them
// take a transaction, so that a caller can make several changes at once.
package state

import (
	"context"
	"database/sql"
	"time"

	"fcb/runner/store"
)

// Migrate creates the tables, or brings them up to date.
func Migrate(ctx context.Context, db *store.Store) error {
	return db.Migrate(ctx, "feishu", []string{schema, gapsSchema, topicsSchema, answersSchema, peersSchema})
}

// Times are Unix milliseconds.
const schema = `
CREATE TABLE feishu_inbox (
	app     TEXT NOT NULL,
	id      TEXT NOT NULL,
	session TEXT NOT NULL,
	at      INTEGER NOT NULL,
	body    BLOB, -- NULL once handled; the row stays to recognise a redelivery
	PRIMARY KEY (app, id)
);
CREATE INDEX feishu_inbox_waiting ON feishu_inbox (app) WHERE body IS NOT NULL;
CREATE INDEX feishu_inbox_age ON feishu_inbox (at);

CREATE TABLE feishu_chats (
	app      TEXT NOT NULL,
	chat     TEXT NOT NULL,
	thread   TEXT NOT NULL,
	is_group INTEGER NOT NULL,
	first    INTEGER NOT NULL,
	last     INTEGER NOT NULL,
	PRIMARY KEY (app, chat, thread)
) WITHOUT ROWID;
CREATE INDEX feishu_chats_recent ON feishu_chats (app, last);

CREATE TABLE feishu_background (
	seq      INTEGER PRIMARY KEY,
	session  TEXT NOT NULL,
	message  TEXT NOT NULL,
	chat     TEXT NOT NULL,
	sender   TEXT NOT NULL,
	name     TEXT NOT NULL,
	from_bot INTEGER NOT NULL,
	at       INTEGER NOT NULL,
	text     TEXT NOT NULL,
	files    BLOB,
	dropped  INTEGER NOT NULL DEFAULT 0, -- how many records before this one made room
	taken    TEXT NOT NULL DEFAULT '',   -- the input that carries it to Codex
	UNIQUE (message, session)
);
CREATE INDEX feishu_background_order ON feishu_background (session, taken, at);
CREATE INDEX feishu_background_age ON feishu_background (at);

CREATE TABLE feishu_sent (
	uuid    TEXT PRIMARY KEY,
	chat    TEXT NOT NULL,
	at      INTEGER NOT NULL,
	message TEXT -- NULL while it is not known whether Feishu has it
) WITHOUT ROWID;
CREATE INDEX feishu_sent_message ON feishu_sent (message, chat);
CREATE INDEX feishu_sent_age ON feishu_sent (at);

CREATE TABLE feishu_cards (
	uuid    TEXT PRIMARY KEY,
	session TEXT NOT NULL,
	route   TEXT NOT NULL,
	turn    TEXT NOT NULL,
	entity  TEXT NOT NULL,
	prompt  BLOB,
	at      INTEGER NOT NULL
);

CREATE TABLE feishu_bots (
	app  TEXT PRIMARY KEY,
	self TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE feishu_access (
	app  TEXT NOT NULL,
	id   TEXT NOT NULL,
	role TEXT NOT NULL,
	PRIMARY KEY (app, id)
) WITHOUT ROWID;

CREATE TABLE feishu_calls (
	app    TEXT NOT NULL,
	month  TEXT NOT NULL,
	calls  INTEGER NOT NULL DEFAULT 0,
	warned INTEGER NOT NULL DEFAULT 0,
	PRIMARY KEY (app, month)
) WITHOUT ROWID;
`

const gapsSchema = `
CREATE TABLE feishu_gaps ( -- a row of feishu_chats, as it was when the bot went unheard
	app      TEXT NOT NULL,
	chat     TEXT NOT NULL,
	thread   TEXT NOT NULL,
	is_group INTEGER NOT NULL,
	first    INTEGER NOT NULL,
	last     INTEGER NOT NULL,
	opened   INTEGER NOT NULL,
	PRIMARY KEY (app, chat, thread)
) WITHOUT ROWID;
`

const topicsSchema = `
CREATE TABLE feishu_topics ( -- those that were opened for tasks
	app     TEXT NOT NULL,
	id      TEXT NOT NULL,
	thread  TEXT NOT NULL,
	request TEXT NOT NULL,
	route   TEXT NOT NULL,
	PRIMARY KEY (app, id)
) WITHOUT ROWID;
CREATE INDEX feishu_topics_thread ON feishu_topics (thread);
`

const peersSchema = `
CREATE TABLE feishu_peers ( -- whom each private chat is with
	app  TEXT NOT NULL,
	chat TEXT NOT NULL,
	user TEXT NOT NULL,
	PRIMARY KEY (app, chat)
) WITHOUT ROWID;
`

// How long rows are kept.
const (
	// InboxAge is how long a message is recognised when it comes again.
	InboxAge = 8 * 24 * time.Hour
	// backgroundAge is how long group talk waits for a request.
	backgroundAge = 30 * 24 * time.Hour
	// sentAge outlasts an answer that stays owed through a month without quota.
	sentAge = 60 * 24 * time.Hour
)

// Prune deletes the rows that are past their age.
func Prune(tx *store.Tx, now time.Time) error {
	for query, age := range map[string]time.Duration{
		`DELETE FROM feishu_inbox WHERE at < ? AND body IS NULL`:   InboxAge,
		`DELETE FROM feishu_gaps WHERE opened < ?`:                 InboxAge,
		`DELETE FROM feishu_background WHERE at < ?`:               backgroundAge,
		`DELETE FROM feishu_chats WHERE last < ? AND thread != ''`: backgroundAge,
		`DELETE FROM feishu_sent WHERE at < ?`:                     sentAge,
		`DELETE FROM feishu_answers WHERE at < ?`:                  sentAge,
		`DELETE FROM feishu_cards WHERE at < ?`:                    sentAge,
	} {
		if err := tx.Run(query, now.Add(-age).UnixMilli()); err != nil {
			return err
		}
	}
	return nil
}

// lookup returns the single value that a query selects, or the zero value.
func lookup[T any](ctx context.Context, db *store.Store, query string, args ...any) (T, error) {
	return first(column[T](ctx, db, query, args...))
}

// first returns the first of a query's rows, or the zero value.
func first[T any](rows []T, err error) (row T, _ error) {
	if len(rows) > 0 {
		row = rows[0]
	}
	return row, err
}

func column[T any](ctx context.Context, db *store.Store, query string, args ...any) ([]T, error) {
	return store.Collect(ctx, db, func(rows *sql.Rows, v *T) error { return rows.Scan(v) }, query, args...)
}
