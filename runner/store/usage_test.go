package store

import (
	"database/sql"
	"errors"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"fcb/runner/turn"
)

func chargesAfter(t *testing.T, path string, changes ...Change) (all []Charge) {
	t.Helper()
	s, err := Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	err = errors.Join(
		s.Write(t.Context(), Changes(changes).Apply),
		s.Write(t.Context(), func(tx *Tx) error { return tx.Prune(time.Now(), 0) }),
		s.Charges(t.Context(), time.Time{}, func(c Charge) { all = append(all, c) }))
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestReadingsAddOnlyWhatIsNew(t *testing.T) {
	read := func(codexTurn string, total int64) Reading {
		return Reading{Thread: "t", CodexTurn: codexTurn, Total: Tokens{Input: total}, Last: Tokens{Input: 7}}
	}
	for name, c := range map[string]struct {
		readings Changes
		want     int64
	}{
		"a repeat":          {Changes{read("", 0), read("a", 10), read("a", 10)}, 10},
		"a fork":            {Changes{read("", 500), read("a", 500), read("a", 530)}, 30},
		"an unknown past":   {Changes{read("a", 500), read("a", 510)}, 17},
		"use outside fcb":   {Changes{read("", 0), read("other", 900), read("a", 910)}, 10},
		"counts that reset": {Changes{read("", 0), read("a", 50), read("a", 0), read("a", 5)}, 55},
	} {
		charge := Charge{CodexTurn: "a", Started: time.Now()}
		if got := chargesAfter(t, filepath.Join(t.TempDir(), "fcb.db"), charge, c.readings, charge); got[0].Input != c.want {
			t.Errorf("%s: got %d, want %d", name, got[0].Input, c.want)
		}
	}
}

// beforeTheLedger returns the path of a database that is one migration short of the ledger.
func beforeTheLedger(t *testing.T, fill func(*Tx) error) string {
	t.Helper()
	path, steps := filepath.Join(t.TempDir(), "fcb.db"), slices.Index(schema, usageSchema)
	db, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	begun, err := db.Begin()
	if err != nil {
		t.Fatal(err)
	}
	tx := &Tx{begun}
	for _, step := range schema[:steps] {
		err = errors.Join(err, tx.Run(step))
	}
	err = errors.Join(err,
		tx.Run(`CREATE TABLE schema_versions (component TEXT PRIMARY KEY, version INTEGER NOT NULL)`),
		tx.Run(`INSERT INTO schema_versions VALUES ('runner', ?)`, steps),
		fill(tx), tx.Commit(), db.Close())
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// metered is the event of a thread's nth request.
func metered(n int64) turn.Event {
	return turn.Event{Kind: turn.Metered, Usage: &turn.Usage{Total: 105 * n, Input: 100, Cached: 30, Output: 5}}
}

const annsRoute = `{"asker":"ou_1","person":"on_1"}`

func TestTheLedgerStartsWithTheJournalAndOutlivesIt(t *testing.T) {
	started := time.UnixMilli(1000)
	path := beforeTheLedger(t, func(tx *Tx) error {
		return errors.Join(
			tx.PutTurn(Turn{ID: "a", CodexTurn: "1", Session: "s", Thread: "t", Route: annsRoute, Status: turn.Completed, Started: started}),
			tx.Append("a", []turn.Event{{Kind: turn.TextDone, Text: "two\nlines"}, metered(1), metered(1)}),
			tx.Append("a", []turn.Event{metered(2), {Kind: turn.Ended, End: &turn.End{Model: "m"}}}),
			tx.PutTurn(Turn{ID: "b", CodexTurn: "2", Session: "s", Thread: "t", Route: "no JSON", Status: turn.Cut, Started: started}),
			tx.Append("b", []turn.Event{metered(2)}), // the first fcb kept what Codex repeats when a request fails
			tx.Run(`INSERT INTO events (turn, lines) VALUES ('b', ?)`, []byte(`{"kind":"usage", damaged`)),
			tx.PutTurn(Turn{ID: "c", CodexTurn: "3", Session: "s", Thread: "another", Status: turn.Completed, Started: started}),
			tx.Append("c", []turn.Event{metered(1)}),
			tx.PutTurn(Turn{ID: "never sent", Session: "s", Status: turn.Failed, Started: started}))
	})
	want := []Charge{
		{CodexTurn: "a", Turn: "a", Session: "s", Started: started, Model: "m", Payer: Payer{ID: "ou_1", Person: "on_1"}, Tokens: Tokens{200, 60, 10}},
		{CodexTurn: "b", Turn: "b", Session: "s", Started: started},
		{CodexTurn: "c", Turn: "c", Session: "s", Started: started, Tokens: Tokens{100, 30, 5}},
	}
	if diff := cmp.Diff(want, chargesAfter(t, path)); diff != "" {
		t.Error(diff)
	}
}

func TestWorkThatGoesOnAcrossTheMigrationStaysItsAskers(t *testing.T) {
	started := time.UnixMilli(1000)
	path := beforeTheLedger(t, func(tx *Tx) error {
		return errors.Join(
			tx.PutSession(Session{Key: "running", Route: `{"asker":"ou_2"}`, Memory: Memory{Run: Run{Guest: true}}}),
			tx.PutTurn(Turn{ID: "a", CodexTurn: "1", Session: "running", Thread: "t", Route: annsRoute, Status: turn.Running, Started: started}),
			tx.Append("a", []turn.Event{metered(1)}),
			tx.PutSession(Session{Key: "with a goal", Route: annsRoute}),
			tx.PutSession(Session{Key: "in a terminal"}))
	})
	got := chargesAfter(t, path,
		Reading{Thread: "t", CodexTurn: "1", Total: Tokens{200, 60, 10}, Last: Tokens{100, 30, 5}},
		Charge{CodexTurn: "1", Turn: "a", Session: "running", Started: started, Model: "m"})
	want := []Charge{{CodexTurn: "1", Turn: "a", Session: "running", Started: started, Model: "m", Payer: Payer{ID: "ou_1", Person: "on_1"}, Tokens: Tokens{200, 60, 10}}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}

	s, err := Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	ann := Payer{ID: "ou_1", Person: "on_1", Route: annsRoute}
	for key, want := range map[string]Run{"running": {Guest: true, Payer: ann}, "with a goal": {Payer: ann}, "in a terminal": {}} {
		if row, _, err := s.Session(t.Context(), key); err != nil || row.Memory.Run != want {
			t.Errorf("%s: got %+v, %v", key, row.Memory.Run, err)
		}
	}
}
