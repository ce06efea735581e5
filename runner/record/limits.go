package record

import (
	"fmt"
	"slices"
	"strings"

	"fcb/runner/turn"
)

// What a file may hold, which bounds the memory of its replay. The text is twice what a journal keeps by default.
const (
	maxLineBytes = 128 << 20
	maxTextBytes = 512 << 20
	maxTextLines = 5_000_000
	maxEvents    = 5_000_000
	maxItems     = 500_000
)

var (
	errLongLine   = fmt.Errorf("a line is longer than %d MiB", maxLineBytes>>20)
	errMuchText   = fmt.Errorf("the turn holds more than %d MiB of text", maxTextBytes>>20)
	errManyLines  = fmt.Errorf("the turn holds more than %d lines of text, too many to show; --export still writes it", maxTextLines)
	errManyEvents = fmt.Errorf("the turn has more than %d events", maxEvents)
	errManyItems  = fmt.Errorf("the turn has more than %d events, not counting the further deltas of a text", maxItems)
)

// addWithinLimits appends an event that took size bytes of a file. It fails once the tape is too long to replay.
func (t *Tape) addWithinLimits(e turn.Event, size int) error {
	items := len(t.items)
	t.Add(e)
	if len(t.items) == items {
		size = len(e.Text) // no more of it is kept
	}
	t.bytes += size
	switch {
	case t.bytes > maxTextBytes:
		return errMuchText
	case t.length > maxEvents:
		return errManyEvents
	case len(t.items) > maxItems:
		return errManyItems
	}
	return nil
}

// CheckLines fails if the tape has too many lines to show. A row takes far more memory than its text.
func (t *Tape) CheckLines() error {
	lines := 0
	count := func(text string) string {
		lines += strings.Count(text, "\n")
		return text
	}
	finished := map[string]bool{} // tools whose end, which is short, replaces their streamed output
	for _, it := range slices.Backward(t.items) {
		if tool := it.event.Tool; tool != nil && tool.Status != turn.Running {
			finished[it.event.Item] = true
		}
		if hidden := it.event.Kind == turn.Diffed || it.event.Kind == turn.OutputDelta && finished[it.event.Item]; !hidden {
			count(it.text.String())
			it.event.MapText(count)
		}
	}
	if lines > maxTextLines {
		return errManyLines
	}
	return nil
}
