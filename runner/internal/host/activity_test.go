package host

import (
	"testing"

	"fcb/runner/codex"
)

func TestAReviewLeavesNoCommandForAHaltToSpare(t *testing.T) {
	for last, want := range map[string]int{"agentMessage": 1, "exitedReviewMode": 0} {
		a := newActivity()
		a.note(&codex.Event{Method: codex.ItemStarted, Item: codex.Item{ID: "call", Command: "make"}})
		a.note(&codex.Event{Method: codex.ItemCompleted, Item: codex.Item{Type: last}})
		a.note(&codex.Event{Method: codex.TurnCompleted, Turn: codex.Turn{Status: "completed"}})
		if left := a.background(); len(left) != want {
			t.Errorf("a turn that ends with an %s leaves %v, want %d", last, left, want)
		}
	}
}
