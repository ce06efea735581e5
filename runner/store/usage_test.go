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

func TestTheLedgerStartsWithTheJournalAndOutlivesIt(t *testing.T) {
	path, steps := filepath.Join(t.TempDir(), "fcb.db"), slices.Index(schema, usageSchema)
	db, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	begun, err := db.Begin()
	if err != nil {
		t.Fatal(err)
	}
	tx, started := &Tx{begun}, time.UnixMilli(1000)
	for _, step := range schema[:steps] {
		err = errors.Join(err, tx.Run(step))
	}
	metered := turn.Event{Kind: turn.Metered, Usage: &turn.Usage{Input: 100, Cached: 30, Output: 5}}
	err = errors.Join(err,
		tx.Run(`CREATE TABLE schema_versions (component TEXT PRIMARY KEY, version INTEGER NOT NULL)`),
		tx.Run(`INSERT INTO schema_versions VALUES ('runner', ?)`, steps),
		tx.PutTurn(Turn{ID: "a", CodexTurn: "1", Session: "s", Route: `{"asker":"ou_1","person":"on_1"}`, Status: turn.Completed, Started: started}),
		tx.Append("a", []turn.Event{{Kind: turn.TextDone, Text: "two\nlines"}, metered}),
		tx.Append("a", []turn.Event{metered, {Kind: turn.Ended, End: &turn.End{Model: "m"}}}),
		tx.PutTurn(Turn{ID: "b", CodexTurn: "2", Session: "s", Status: turn.Cut, Started: started}),
		tx.Run(`INSERT INTO events (turn, lines) VALUES ('b', ?)`, []byte(`{"kind":"usage", damaged`)),
		tx.PutTurn(Turn{ID: "never sent", Session: "s", Status: turn.Failed, Started: started}),
		tx.Commit(), db.Close())
	if err != nil {
		t.Fatal(err)
	}
	want := []Charge{
		{CodexTurn: "a", Turn: "a", Session: "s", Started: started, Model: "m", Payer: Payer{ID: "ou_1", Person: "on_1"}, Tokens: Tokens{200, 60, 10}},
		{CodexTurn: "b", Turn: "b", Session: "s", Started: started},
	}
	if diff := cmp.Diff(want, chargesAfter(t, path)); diff != "" {
		t.Error(diff)
	}
}
