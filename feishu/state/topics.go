package state

import (
	"context"
	"database/sql"

	"fcb/runner/store"
)

// Topic is one that a bot has opened for a task. It is kept for good, as a task may be.
type Topic struct {
	ID      string // under which the engine asked for it
	Request string // the message that it was opened for
	Route   Route  // into it
}

// SaveTopic notes a topic.
func SaveTopic(tx *store.Tx, t Topic) error {
	return tx.Run(`INSERT OR REPLACE INTO feishu_topics VALUES (?, ?, ?, ?, ?)`, t.Route.App, t.ID, t.Route.Thread, t.Request, t.Route.String())
}

// FindTopic returns the topic that a bot opened under an id, or the zero Topic.
func FindTopic(ctx context.Context, db *store.Store, app, id string) (Topic, error) {
	return firstTopic(ctx, db, `WHERE app = ? AND id = ?`, app, id)
}

// TopicOf returns the topic that a route is in, or the zero Topic if no bot
// opened it. Of several bots that did, it prefers the route's own.
func TopicOf(ctx context.Context, db *store.Store, r Route) (Topic, error) {
	if !r.Group || r.Thread == "" {
		return Topic{}, nil
	}
	return firstTopic(ctx, db, `WHERE thread = ? ORDER BY app = ? DESC`, r.Thread, r.App)
}

func firstTopic(ctx context.Context, db *store.Store, clauses string, args ...any) (Topic, error) {
	return first(store.Collect(ctx, db, func(rows *sql.Rows, t *Topic) (err error) {
		var route string
		if err := rows.Scan(&t.ID, &t.Request, &route); err != nil {
			return err
		}
		t.Route, err = ParseRoute(route)
		return err
	}, `SELECT id, request, route FROM feishu_topics `+clauses, args...))
}
