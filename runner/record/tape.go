package record

import (
	"slices"
	"strings"
	"time"

	"fcb/runner/turn"
)

const pageSize = 512

// Tape holds a turn's events. Nearly all are deltas of a few bytes, so it keeps
// each streamed text once, and of a delta only its time and its place in that text.
// The zero value is empty.
type Tape struct {
	pages   []*[pageSize]step // unlike one slice, they grow without a copy
	length  int
	items   []*item
	streams map[stream]uint32 // the item of each
	bytes   int               // of all texts, as addWithinLimits counts them
}

// item is an event that is no delta, or what the deltas of one text have in common.
type item struct {
	event turn.Event
	text  strings.Builder // of the deltas
}

// stream names a text that comes in deltas.
type stream struct {
	kind                turn.Kind
	session, turn, item string
}

// step is one event.
type step struct {
	after    time.Duration // its item's time
	item     uint32
	from, to uint32 // in its item's text
}

// Add appends an event.
func (t *Tape) Add(e turn.Event) {
	if !isDelta(e.Kind) {
		t.addStep(step{item: t.addItem(e)})
		return
	}
	key := stream{e.Kind, e.Session, e.Turn, e.Item}
	index, ok := t.streams[key]
	if !ok {
		if t.streams == nil {
			t.streams = map[stream]uint32{}
		}
		index = t.addItem(turn.Event{Kind: e.Kind, Session: e.Session, Turn: e.Turn, Item: e.Item, Time: e.Time})
		t.streams[key] = index
	}
	it := t.items[index]
	from := it.text.Len()
	it.text.WriteString(e.Text)
	t.addStep(step{e.Time.Sub(it.event.Time), index, uint32(from), uint32(it.text.Len())})
}

func (t *Tape) addStep(s step) {
	page := t.length / pageSize
	if page == len(t.pages) {
		t.pages = append(t.pages, new([pageSize]step))
	}
	t.pages[page][t.length%pageSize] = s
	t.length++
}

func (t *Tape) step(i int) step { return t.pages[i/pageSize][i%pageSize] }

func (t *Tape) addItem(e turn.Event) uint32 {
	t.items = append(t.items, &item{event: e})
	return uint32(len(t.items) - 1)
}

// Len counts the events.
func (t *Tape) Len() int { return t.length }

// At returns an event by its index.
func (t *Tape) At(i int) turn.Event {
	s := t.step(i)
	it := t.items[s.item]
	e := it.event
	if isDelta(e.Kind) {
		e.Time, e.Text = e.Time.Add(s.after), it.text.String()[s.from:s.to]
	}
	return e
}

// All yields the events in order.
func (t *Tape) All(yield func(turn.Event) bool) {
	for i := range t.length {
		if !yield(t.At(i)) {
			return
		}
	}
}

// Ended reports whether the tape reaches the end of a turn.
func (t *Tape) Ended() bool {
	return slices.ContainsFunc(t.items, func(it *item) bool { return it.event.Kind == turn.Ended })
}

// Mask hides secrets. A secret can span deltas, so the deltas of a text that holds one become a single delta.
func (t *Tape) Mask(mask func(string) string) {
	joined := make([]bool, len(t.items))
	for i, it := range t.items {
		if !isDelta(it.event.Kind) {
			it.event = it.event.MapText(mask)
		} else if masked := mask(it.text.String()); masked != it.text.String() {
			it.text.Reset()
			it.text.WriteString(masked)
			joined[i] = true
		}
	}
	length := t.length
	t.length = 0 // the steps that stay are added again, in place
	for i := range length {
		s := t.step(i)
		if joined[s.item] {
			if s.from > 0 || s.to == 0 { // it is not the first with any text
				continue
			}
			s.to = uint32(t.items[s.item].text.Len())
		}
		t.addStep(s)
	}
}

func isDelta(kind turn.Kind) bool {
	return kind == turn.TextDelta || kind == turn.ReasoningDelta || kind == turn.OutputDelta
}
