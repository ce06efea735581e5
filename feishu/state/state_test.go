package state

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"fcb/runner/store"
)

func open(t *testing.T, fill func(*store.Tx) error) *store.Store {
	t.Helper()
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "fcb.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	if err := errors.Join(Migrate(t.Context(), db), db.Write(t.Context(), fill)); err != nil {
		t.Fatal(err)
	}
	return db
}

func TestPruneKeepsWhatIsUnhandled(t *testing.T) {
	now := time.Now()
	db := open(t, func(tx *store.Tx) error {
		old := now.Add(-InboxAge - time.Hour)
		_, waiting := Receive(tx, "app", "waiting", "s", []byte("body"), old)
		_, handled := Receive(tx, "app", "handled", "s", nil, old)
		_, recent := Receive(tx, "app", "recent", "s", nil, now)
		return errors.Join(waiting, handled, recent, Prune(tx, now))
	})
	for id, want := range map[string]string{"waiting": "s", "handled": "", "recent": "s"} {
		if got, err := SessionOf(t.Context(), db, "app", id); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", id, got, err, want)
		}
	}
}

func TestOwnMessageIsNeverTakenAsBackground(t *testing.T) {
	now := time.Now()
	begin := func(tx *store.Tx) error { return BeginSend(tx, "uuid", "oc_1", now) }
	finish := func(tx *store.Tx) error { return FinishSend(tx, "uuid", "oc_1", "om_1", now) }
	other := func(tx *store.Tx) error { return FinishSend(tx, "uuid", "oc_1", "om_2", now) }
	hear := func(tx *store.Tx) error {
		return AddBackground(tx, Record{Session: "s", Message: "om_1", Chat: "oc_1", FromBot: true, Time: now})
	}
	for name, c := range map[string]struct {
		steps []func(*store.Tx) error
		taken int
	}{
		"response first":  {[]func(*store.Tx) error{begin, finish, hear}, 0},
		"event first":     {[]func(*store.Tx) error{begin, hear, finish}, 0},
		"no response yet": {[]func(*store.Tx) error{begin, hear}, 0},
		"someone else's":  {[]func(*store.Tx) error{begin, hear, other}, 1},
	} {
		db := open(t, func(tx *store.Tx) (err error) {
			for _, step := range c.steps {
				err = errors.Join(err, step(tx))
			}
			return errors.Join(err, Take(tx, "s", "input"))
		})
		if got, err := Taken(t.Context(), db, "s", "input"); len(got) != c.taken || err != nil {
			t.Errorf("%s: got %v, %v; want %d records", name, got, err, c.taken)
		}
	}
}
