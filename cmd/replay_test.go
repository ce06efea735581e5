package cmd_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fcb/runner/config"
	"fcb/runner/store"
	"fcb/runner/turn"
)

func TestReplayShowsTimesInTheConfiguredZone(t *testing.T) {
	n := newNewcomer(t)
	database, err := os.ReadFile("testdata/schema-1.db")
	if err != nil {
		t.Fatal(err)
	}
	write := func(name, text string) {
		if err := config.WritePrivate(filepath.Join(n.home, name), text); err != nil {
			t.Fatal(err)
		}
	}
	write(".codes/fcb.db", string(database))
	write("turn.jsonl", `{"kind":"started","turn":"t","time":"2026-01-01T10:00:00Z"}`)

	write(".codes/bridge.json", `{"timezone": "Asia/Shanghai"}`)
	n.expect(0, "2026-01-01 18:00:00", "replay", "turn.jsonl")
	east := n.expect(0, "STARTED", "replay")
	write(".codes/bridge.json", `{"timezone": "UTC"}`)
	if west := n.expect(0, "STARTED", "replay"); west == east {
		t.Errorf("the list is the same in both zones:\n%s", west)
	}
}

// An overnight turn repeats its whole diff after each step, and no replay shows that.
func TestReplayOpensALongTurnThatWasStoredOrExported(t *testing.T) {
	t.Parallel()
	n := newNewcomer(t)
	events := []turn.Event{{Kind: turn.Started}}
	events = append(events, slices.Repeat([]turn.Event{{Kind: turn.Diffed, Text: strings.Repeat("+\n", 60_000)}}, 100)...)
	events = append(events, slices.Repeat([]turn.Event{{Kind: turn.Metered}}, 200_000)...)
	events = append(events, turn.Event{Kind: turn.TextDone, Item: "a", Text: "done at last"})
	if err := os.Mkdir(n.home+"/.codes", 0o700); err != nil {
		t.Fatal(err)
	}
	db, err := store.Open(t.Context(), config.Default(n.home+"/.codes").DatabasePath())
	if err != nil {
		t.Fatal(err)
	}
	err = db.Write(t.Context(), func(tx *store.Tx) error {
		return errors.Join(tx.PutTurn(store.Turn{ID: "t", Session: "shop:local:a", Status: turn.Completed}), tx.Append("t", events))
	})
	if err := errors.Join(err, db.Close()); err != nil {
		t.Fatal(err)
	}
	n.expect(0, "done at last", "replay", "--last")
	n.expect(0, "Wrote", "replay", "--last", "--export", "turn.jsonl")
	n.expect(0, "done at last", "replay", "turn.jsonl")
}
