package cmd_test

import (
	"os"
	"path/filepath"
	"testing"

	"fcb/runner/config"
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
