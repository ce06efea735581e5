package translate

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"fcb/runner/codex"
)

func TestJoinReviews(t *testing.T) {
	stored := func(id, status string, items ...codex.Item) codex.Turn {
		return codex.Turn{ID: id, Status: status, Items: items}
	}
	var (
		request, instructions = codex.Item{Type: userMessage, ClientID: "ann's"}, codex.Item{Type: userMessage}
		command, entered      = codex.Item{Type: "commandExecution"}, codex.Item{Type: reviewEntered}

		work, findings = stored("start", "interrupted", instructions, command), stored("end", "completed", entered)
		whole          = stored("start", "completed", instructions, command, entered)
		killed         = stored("killed", "interrupted", instructions)
		person         = stored("person", "interrupted", request)
		goal           = stored("goal", "completed", command)
	)
	for name, c := range map[string]struct{ in, want []codex.Turn }{ // oldest first
		"finished":               {[]codex.Turn{work, findings}, []codex.Turn{whole}},
		"stopped at once":        {[]codex.Turn{stored("start", "interrupted"), stored("end", "interrupted", entered)}, []codex.Turn{stored("start", "interrupted", entered)}},
		"after a killed one":     {[]codex.Turn{killed, work, findings}, []codex.Turn{killed, whole}},
		"killed, then a goal":    {[]codex.Turn{killed, goal}, []codex.Turn{killed, goal}},
		"forked, after a person": {[]codex.Turn{person, findings, work}, []codex.Turn{person, findings, work}},
		"forked, after a goal":   {[]codex.Turn{goal, findings, work}, []codex.Turn{goal, findings, work}},
		"forked, after a stopped review": {
			[]codex.Turn{killed, stored("stopped", "interrupted", entered), findings, work},
			[]codex.Turn{stored("killed", "interrupted", instructions, entered), findings, work},
		},
	} {
		slices.Reverse(c.in)
		if diff := cmp.Diff(c.want, JoinReviews(c.in)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
