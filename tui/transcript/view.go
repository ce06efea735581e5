package transcript

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"fcb/runner/turn"
	"fcb/runner/words"
	"fcb/tui/ink"
)

// position names a row. Unlike a row number, it needs nothing above it drawn.
type position struct{ entry, row int }

func (p position) compare(q position) int { return cmp.Or(p.entry-q.entry, p.row-q.row) }

// View draws the rows that fill a window.
func (t *Transcript) View(say *words.Terminal, width, height int, now time.Time) []ink.Line {
	if width != t.width {
		t.selection = selection{}
	}
	t.say, t.width, t.now, t.shown = say, width, now, t.shown[:0]
	if t.top != nil {
		for at, ok := t.settle(*t.top); ok && len(t.shown) <= height; at, ok = t.step(at, 1) {
			t.shown = append(t.shown, at)
		}
	}
	if len(t.shown) > height {
		t.shown = t.shown[:height]
	} else { // the end is in view, so follow it
		t.top, t.shown = nil, t.shown[:0]
		for at, ok := t.step(position{entry: len(t.entries)}, -1); ok && len(t.shown) < height; at, ok = t.step(at, -1) {
			t.shown = append(t.shown, at)
		}
		slices.Reverse(t.shown)
	}
	rows := make([]ink.Line, height)
	for y, at := range t.shown {
		rows[y] = t.row(at)
		if before, inside, after := t.selection.split(at, rows[y]); inside != nil {
			rows[y] = slices.Concat(before, inside.With(ink.Reverse), after)
		}
	}
	return rows
}

// height counts an entry's rows, with the blank one that parts it from the next.
func (t *Transcript) height(i int) int {
	n := len(t.entries[i].draw(t.frame))
	if n > 0 && !t.entries[i].joined {
		n++
	}
	return n
}

func (t *Transcript) row(at position) ink.Line {
	e := t.entries[at.entry]
	switch rows := e.draw(t.frame); {
	case at.row >= len(rows):
		return nil
	case at.row == 0 && e.mark.Text != "":
		return append(ink.Line{e.mark, ink.Spaces(1)}, rows[0]...)
	default:
		return append(ink.Line{ink.Spaces(gutter)}, rows[at.row]...)
	}
}

func (t *Transcript) first() (position, bool) { return t.settle(position{}) }

// settle returns the first row at or after a position, whose entry may have shrunk.
func (t *Transcript) settle(at position) (position, bool) {
	for ; at.entry < len(t.entries); at = (position{entry: at.entry + 1}) {
		if at.row < t.height(at.entry) {
			return at, true
		}
	}
	return at, false
}

// step moves one row down or up, and reports whether there is one.
func (t *Transcript) step(at position, direction int) (position, bool) {
	at.row += direction
	if direction > 0 {
		return t.settle(at)
	}
	for at.row < 0 && at.entry > 0 {
		at = position{at.entry - 1, t.height(at.entry-1) - 1}
	}
	return at, at.row >= 0
}

// Scroll moves the view down by some rows, or up by a negative number.
func (t *Transcript) Scroll(rows int) {
	if len(t.shown) == 0 {
		return
	}
	top, direction := *cmp.Or(t.top, &t.shown[0]), cmp.Compare(rows, 0)
	for ; rows != 0; rows -= direction {
		next, ok := t.step(top, direction)
		if !ok {
			break
		}
		top = next
	}
	t.top = &top
}

// Rewind shows the beginning.
func (t *Transcript) Rewind() { t.top = &position{} }

// Follow shows the end, and keeps showing it.
func (t *Transcript) Follow() { t.top = nil }

// AtStart reports whether the beginning is in view.
func (t *Transcript) AtStart() bool { return len(t.shown) == 0 || t.shown[0] == position{} }

// Following reports whether the end is in view.
func (t *Transcript) Following() bool { return t.top == nil }

// ToggleAll unfolds every entry, or folds them all again.
func (t *Transcript) ToggleAll() {
	t.expanded, t.selection = !t.expanded, selection{}
	for _, e := range t.entries {
		e.toggled = false
	}
}

// point is a cell of the transcript.
type point struct {
	position
	cell int
}

// selection runs from where the mouse went down to where it is.
type selection struct {
	anchor, head point
	pressed      bool
}

func (s selection) ordered() (from, to point) {
	if cmp.Or(s.anchor.compare(s.head.position), s.anchor.cell-s.head.cell) > 0 {
		return s.head, s.anchor
	}
	return s.anchor, s.head
}

// split divides a row around its selected part, which is nil if there is none.
func (s selection) split(at position, row ink.Line) (before, inside, after ink.Line) {
	from, to := s.ordered()
	if from == to || at.compare(from.position) < 0 || at.compare(to.position) > 0 {
		return row, nil, nil
	}
	if at == to.position {
		row, after = row.Split(to.cell + 1)
	}
	start := gutter
	if at == from.position {
		start = max(from.cell, gutter)
	}
	before, inside = row.Split(start)
	return before, inside, after
}

// Press starts a selection or a click at a cell of the view.
func (t *Transcript) Press(x, y int) {
	t.selection = selection{}
	if y >= 0 && y < len(t.shown) {
		at := point{t.shown[y], x}
		t.selection = selection{at, at, true}
	}
}

// Drag extends the selection, and scrolls at the edges of the view.
func (t *Transcript) Drag(x, y int) {
	if !t.selection.pressed || len(t.shown) == 0 {
		return
	}
	t.selection.head = point{t.shown[max(0, min(y, len(t.shown)-1))], x}
	switch {
	case y >= len(t.shown):
		t.Scroll(1)
	case y == 0 && t.selection.anchor.position != t.selection.head.position:
		t.Scroll(-1)
	}
}

// Release returns the selected text. After a mere click it returns the button
// under the pointer instead, or else folds or unfolds the entry there.
func (t *Transcript) Release() (selected string, clicked *turn.Action) {
	if !t.selection.pressed {
		return "", nil
	}
	t.selection.pressed = false
	from, to := t.selection.ordered()
	if from == to {
		e := t.entries[from.entry]
		if button := e.buttonAt(from.row, t.frame); button != nil {
			return "", button
		}
		e.toggled = !e.toggled
		t.Scroll(0) // holds the view where it is
		if t.top != nil && t.top.entry == from.entry && t.top.row >= t.height(from.entry) {
			t.top.row = 0
		}
		return "", nil
	}
	var lines []string
	for at, ok := t.settle(from.position); ok && at.compare(to.position) <= 0; at, ok = t.step(at, 1) {
		_, inside, _ := t.selection.split(at, t.row(at))
		lines = append(lines, strings.TrimRight(inside.String(), " "))
	}
	return strings.Join(lines, "\n"), nil
}

// Deselect drops the selection.
func (t *Transcript) Deselect() { t.selection = selection{} }
