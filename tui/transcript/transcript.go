// Package transcript draws the turns of a session. It draws only the entries in
// view and keeps what it drew, so a frame costs the same however long the
// session is.
package transcript

import (
	"bufio"
	"io"
	"strings"
	"time"

	"fcb/runner/turn"
	"fcb/runner/words"
	"fcb/tui/ink"
)

// Transcript is the events of a session, folded and ready to draw.
type Transcript struct {
	entries []*entry
	turns   map[string]*turn.State // by id; "" holds what belongs to no turn
	askedIn map[string]*turn.State // by prompt id
	latest  *turn.State

	frame
	top       *position // of the view; nil while it follows the end
	shown     []position
	selection selection
}

// frame is what entries are drawn for.
type frame struct {
	say      *words.Terminal
	width    int
	now      time.Time
	expanded bool
	complete bool // nothing is left out, however long
}

// New returns an empty transcript.
func New() *Transcript {
	return &Transcript{turns: map[string]*turn.State{}, askedIn: map[string]*turn.State{}}
}

// Banner adds rows that are not part of the session, such as a greeting.
func (t *Transcript) Banner(lines ...ink.Line) { t.entries = append(t.entries, &entry{banner: lines}) }

// Retitle replaces the banner that the transcript starts with, if it has one.
func (t *Transcript) Retitle(lines ...ink.Line) {
	if len(t.entries) > 0 && t.entries[0].banner != nil {
		t.entries[0] = &entry{banner: lines}
	}
}

// Apply folds an event in.
func (t *Transcript) Apply(e turn.Event) {
	state := t.turns[e.Turn]
	if e.Decision != nil && t.askedIn[e.Decision.Prompt] != nil {
		state = t.askedIn[e.Decision.Prompt]
	}
	if state == nil {
		state = new(turn.State)
		t.turns[e.Turn] = state
		if e.Kind == turn.Started {
			t.latest = state
		}
	}
	if e.Prompt != nil {
		t.askedIn[e.Prompt.ID] = state
	}
	known, ended := len(state.Blocks), state.End != nil
	state.Apply(e)
	for _, block := range state.Blocks[known:] {
		t.entries = append(t.entries, &entry{block: block})
		if block.Notice != nil && block.Notice.Diff != "" {
			t.entries = append(t.entries, diffEntries(block.Notice)...)
		}
	}
	if state.End != nil && !ended {
		t.entries = append(t.entries, &entry{ended: state})
	}
}

// Latest returns the turn that started last, or nil.
func (t *Transcript) Latest() *turn.State { return t.latest }

// Running returns the turn that is under way, or nil.
func (t *Transcript) Running() *turn.State {
	if t.latest == nil || t.latest.End != nil {
		return nil
	}
	return t.latest
}

// WriteText writes everything as plain text in English, neither folded nor wrapped.
func (t *Transcript) WriteText(w io.Writer, now time.Time) error {
	const unlimited = 1 << 30
	t.frame = frame{say: &words.For("en").Terminal, width: unlimited, now: now, expanded: true, complete: true}
	out := bufio.NewWriter(w)
	for at, ok := t.first(); ok; at, ok = t.step(at, 1) {
		if at.row < t.height(at.entry)-1 || at.entry < len(t.entries)-1 {
			_, _ = out.WriteString(strings.TrimRight(t.row(at).String(), " ") + "\n") // Flush reports it
		}
	}
	return out.Flush()
}
