// Package record reads and writes a turn as a file of JSON lines: a header,
// and then one event on each line.
package record

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"fcb/runner/turn"
)

const (
	format = "fcb-turn"
	// version rises only when an older reader would misread a file. New kinds
	// of event and new fields do not count, since readers skip them.
	version = 1

	maxLineBytes = 128 << 20
)

type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Program string `json:"fcb"`
	Events  int    `json:"events"` // so that a cut between two lines shows
}

// Write writes a turn's events, after hiding secrets in them with mask. It changes events.
func Write(w io.Writer, events []turn.Event, program string, mask func(string) string) error {
	events = maskEvents(events, mask)
	out := bufio.NewWriter(w)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(header{format, version, program, len(events)}); err != nil {
		return err
	}
	for i := range events {
		if err := encoder.Encode(&events[i]); err != nil {
			return err
		}
	}
	return out.Flush()
}

// Read reads what Write wrote, or the bare events of `fcb chat --json`. Of a
// file that is cut off, it returns the events before the cut.
func Read(r io.Reader) (events []turn.Event, cut bool, err error) {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(encoding.Nop.NewDecoder())))
	lines.Buffer(nil, maxLineBytes)
	var head header
	damaged := 0 // a line that is not an event, which at the end is the cut
	for number := 1; lines.Scan(); number++ {
		line := bytes.TrimSpace(lines.Bytes())
		var event turn.Event
		switch {
		case len(line) == 0:
		case damaged != 0:
			return nil, false, fmt.Errorf("line %d is not an event; the file is damaged", damaged)
		case json.Unmarshal(line, &event) == nil && event.Kind != "":
			events = append(events, event)
		case len(events) > 0 || head.Format != "":
			damaged = number
		case json.Unmarshal(line, &head) != nil || head.Format != format:
			return nil, false, errNotRecord
		case head.Version > version:
			return nil, false, fmt.Errorf("fcb %q wrote it in format %d, and this one reads up to %d; upgrade fcb", head.Program, head.Version, version)
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return nil, false, fmt.Errorf("a line is longer than %d MiB", maxLineBytes>>20)
	} else if err != nil {
		return nil, false, err
	}
	if len(events) == 0 && head.Format == "" {
		return nil, false, errNotRecord
	}
	return events, damaged != 0 || len(events) < head.Events, nil
}

var errNotRecord = errors.New("not a recorded turn; `fcb replay --last --export FILE` writes one")
