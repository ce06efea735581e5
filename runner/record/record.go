// Package record reads and writes a turn as a file of JSON lines: a header,
// and then one event on each line.
package record

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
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
)

type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Program string `json:"fcb"`
	Events  int    `json:"events"` // so that a cut between two lines shows
}

// Write writes a tape, which the caller has masked.
func Write(ctx context.Context, w io.Writer, tape *Tape, program string) error {
	out := bufio.NewWriter(w)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(header{format, version, program, tape.Len()}); err != nil {
		return err
	}
	var event turn.Event
	for event = range tape.All {
		if err := cmp.Or(ctx.Err(), encoder.Encode(&event)); err != nil {
			return err
		}
	}
	return out.Flush()
}

// Read reads what Write wrote, or the bare events of `fcb chat --json`. Of a
// file that is cut off, it returns the events before the cut.
func Read(r io.Reader) (tape *Tape, cut bool, err error) {
	tape = new(Tape)
	lines := newLineReader(r, maxLineBytes)
	var head header
	var event turn.Event
	var broken error // a line that ends too soon, which is the cut unless another follows
	for {
		line, err := lines.next()
		switch {
		case errors.Is(err, io.EOF) && tape.Len() == 0 && head.Format == "":
			return nil, false, errNotRecord
		case errors.Is(err, io.EOF):
			return tape, broken != nil || tape.Len() < head.Events, nil
		case err != nil, broken != nil:
			return nil, false, cmp.Or(broken, err)
		}
		event = turn.Event{}
		switch fault := json.Unmarshal(line, &event); {
		case fault == nil && event.Kind != "":
			err = tape.addWithinLimits(event, len(line))
		case tape.Len() == 0 && head.Format == "":
			head, err = readHeader(line)
		default:
			broken = fmt.Errorf("line %d is not an event: %w", lines.number, cmp.Or(fault, errors.New("it has no kind")))
			if !errors.Is(json.NewDecoder(bytes.NewReader(line)).Decode(&event), io.ErrUnexpectedEOF) {
				err = broken
			}
		}
		if err != nil {
			return nil, false, err
		}
	}
}

// IsExport reports whether Write wrote a file, by its start.
func IsExport(r io.Reader) bool {
	const longestHeader = 4 << 10
	var head header
	line, err := newLineReader(r, longestHeader).next()
	return err == nil && json.Unmarshal(line, &head) == nil && head.Format == format
}

// lineReader stands in for a bufio.Scanner, which searches a long line from its start after every read.
type lineReader struct {
	text   *bufio.Reader
	budget *io.LimitedReader // under text, for the current line
	limit  int
	number int // of the last line
}

func newLineReader(r io.Reader, limit int) *lineReader {
	budget := &io.LimitedReader{R: transform.NewReader(r, unicode.BOMOverride(encoding.Nop.NewDecoder()))}
	return &lineReader{text: bufio.NewReader(budget), budget: budget, limit: limit}
}

// next returns the next line that is not blank, or io.EOF.
func (r *lineReader) next() ([]byte, error) {
	for {
		r.number++
		r.budget.N = int64(r.limit) + 1
		line, err := r.text.ReadBytes('\n')
		if len(line) > r.limit {
			return nil, errLongLine
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		line = bytes.TrimSpace(line)
		if len(line) > 0 {
			return line, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

func readHeader(line []byte) (head header, err error) {
	switch err := json.Unmarshal(line, &head); {
	case err != nil:
		return head, fmt.Errorf("%w (its first line: %w)", errNotRecord, err)
	case head.Format != format:
		return head, errNotRecord
	case head.Version > version:
		return head, fmt.Errorf("fcb %q wrote it in format %d, and this one reads up to %d; upgrade fcb", head.Program, head.Version, version)
	case head.Events > maxEvents:
		return head, errManyEvents
	}
	return head, nil
}

var errNotRecord = errors.New("not a recorded turn; `fcb replay --last --export FILE` writes one")
