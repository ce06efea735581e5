package record

import (
	"slices"
	"strings"

	"fcb/runner/turn"
)

// maskEvents hides secrets in events, in place, and returns those that remain. A
// secret can span deltas, so the deltas of a text that holds one become a single delta.
func maskEvents(events []turn.Event, mask func(string) string) []turn.Event {
	type stream struct {
		kind turn.Kind
		item string
	}
	streams := map[stream][]*turn.Event{}
	for i := range events {
		if e := &events[i]; isDelta(*e) {
			key := stream{e.Kind, e.Item}
			streams[key] = append(streams[key], e)
		} else {
			*e = e.MapText(mask)
		}
	}
	for _, deltas := range streams {
		var whole strings.Builder
		for _, e := range deltas {
			whole.WriteString(e.Text)
		}
		if masked := mask(whole.String()); masked != whole.String() {
			for _, e := range deltas {
				e.Text, masked = masked, ""
			}
		}
	}
	return slices.DeleteFunc(events, func(e turn.Event) bool { return isDelta(e) && e.Text == "" })
}

func isDelta(e turn.Event) bool {
	return e.Kind == turn.TextDelta || e.Kind == turn.ReasoningDelta || e.Kind == turn.OutputDelta
}
