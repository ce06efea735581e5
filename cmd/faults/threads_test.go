//go:build linux

package faults

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// codexTurn is a turn as Codex itself has recorded it, which owes nothing to fcb's account.
type codexTurn struct {
	heard    []string // the users' messages
	said     []string // the model's
	finished bool
	began    time.Time
	ended    time.Time // when it finished or was aborted; failing that, when the next began, if one did
}

// thread is the turns of one of Codex's rollout files.
type thread []*codexTurn

func readThreads(t *testing.T, codexHome string) (threads []thread) {
	files, err := filepath.Glob(filepath.Join(codexHome, "sessions", "*", "*", "*", "*.jsonl"))
	must(t, err)
	archived, err := filepath.Glob(filepath.Join(codexHome, "archived_sessions", "*.jsonl"))
	must(t, err)
	for _, file := range append(files, archived...) {
		data, err := os.ReadFile(file)
		must(t, err)
		threads = append(threads, parseThread(string(data)))
	}
	return threads
}

func parseThread(rollout string) (turns thread) {
	current := new(codexTurn)
	for line := range strings.Lines(rollout) {
		var entry struct {
			Timestamp time.Time
			Payload   struct {
				Type, Role string
				Content    []struct{ Text string }
			}
		}
		_ = json.Unmarshal([]byte(line), &entry) // a kill can cut a line short, and other entries have other shapes
		switch p := entry.Payload; {
		case p.Type == "task_started":
			current.ended = cmp.Or(current.ended, entry.Timestamp)
			current = &codexTurn{began: entry.Timestamp}
			turns = append(turns, current)
		case p.Type == "task_complete":
			current.finished, current.ended = true, entry.Timestamp
		case p.Type == "turn_aborted":
			current.ended = entry.Timestamp
		case p.Type != "message" || len(p.Content) == 0:
		case p.Role == "user":
			current.heard = append(current.heard, p.Content[0].Text)
		case p.Role == "assistant":
			current.said = append(current.said, p.Content[0].Text)
		}
	}
	return turns
}

func (th thread) heard() string {
	var all []string
	for _, turn := range th {
		all = append(all, turn.heard...)
	}
	return strings.Join(all, "\n")
}

// room names the room of the thread's first tag.
func (th thread) room() string { return roomOf(tagPattern.FindString(th.heard())) }

func roomOf(tag string) string {
	name, _, _ := strings.Cut(tag, "q")
	return name
}
