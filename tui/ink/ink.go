// Package ink is styled text for a terminal. Text and style stay apart until a
// line is painted, so no text can smuggle in an escape sequence.
package ink

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Style is at most one colour, with any attributes.
type Style uint16

// Colours, from the terminal's own palette, which suits its background be it light or dark.
const (
	Plain Style = iota
	Red
	Green
	Yellow
	Blue
	Magenta
	Cyan
	colourMask Style = 7
)

// Attributes.
const (
	Bold Style = 8 << iota
	Faint
	Italic
	Underline
	Reverse
	Strike
	attributeCodes = "123479" // the SGR parameter of each, in order
)

// With adds other's attributes to s, and its colour if it has one.
func (s Style) With(other Style) Style {
	if other&colourMask != 0 {
		s &^= colourMask
	}
	return s | other
}

// Span is text in one style.
type Span struct {
	Text  string
	Style Style
}

// Line is a row of spans.
type Line []Span

// Of returns text in this style.
func (s Style) Of(text string) Span { return Span{text, s} }

// Line returns a line of text in this style.
func (s Style) Line(text string) Line { return Line{{text, s}} }

// Spaces returns n blank cells.
func Spaces(n int) Span { return Span{Text: strings.Repeat(" ", max(n, 0))} }

// Width counts the cells that the line fills.
func (l Line) Width() (cells int) {
	for _, span := range l {
		cells += ansi.StringWidth(Clean(span.Text))
	}
	return cells
}

// String returns the line's text.
func (l Line) String() string {
	var b strings.Builder
	for _, span := range l {
		b.WriteString(Clean(span.Text))
	}
	return b.String()
}

// With returns a copy of the line with a style added throughout.
func (l Line) With(style Style) Line {
	styled := make(Line, len(l))
	for i, span := range l {
		styled[i] = Span{span.Text, span.Style.With(style)}
	}
	return styled
}

// Split divides the line at a cell. A wide character there goes to the right.
func (l Line) Split(cell int) (left, right Line) {
	for i, span := range l {
		text := Clean(span.Text)
		for at := 0; at < len(text); {
			cluster, width := Grapheme(text[at:])
			cell -= width
			if cell < 0 {
				return append(left, Span{text[:at], span.Style}), append(Line{{text[at:], span.Style}}, l[i+1:]...)
			}
			at += len(cluster)
		}
		left = append(left, span)
	}
	return left, nil
}

// Truncate cuts the line to a width, with an ellipsis if anything is lost.
func (l Line) Truncate(width int) Line {
	if _, lost := l.Split(width); lost == nil {
		return l
	}
	left, right := l.Split(width - 1)
	return append(left, Span{"…", right[0].Style})
}

// Spread puts left and right at the two ends of a width, cutting left to fit.
func Spread(left, right Line, width int) Line {
	room := width - right.Width()
	left = left.Truncate(room - 2)
	return append(append(left[:len(left):len(left)], Spaces(room-left.Width())), right...)
}

// Hang puts first before the first line, and rest before the others.
func Hang(first, rest Span, lines []Line) []Line {
	hung := make([]Line, len(lines))
	for i, line := range lines {
		hung[i] = append(append(make(Line, 0, len(line)+1), first), line...)
		first = rest
	}
	return hung
}

// Paint returns the line as a terminal wants it, in colour or with attributes alone.
func (l Line) Paint(colour bool) string {
	var b strings.Builder
	current := Plain
	for _, span := range l {
		if !colour {
			span.Style &^= colourMask
		}
		if span.Style != current && span.Text != "" {
			current = span.Style
			current.write(&b)
		}
		b.WriteString(Clean(span.Text))
	}
	if current != Plain {
		Plain.write(&b)
	}
	return b.String()
}

func (s Style) write(b *strings.Builder) {
	b.WriteString("\x1b[0")
	for i := range len(attributeCodes) {
		if s&(Bold<<i) != 0 {
			b.WriteByte(';')
			b.WriteByte(attributeCodes[i])
		}
	}
	if colour := s & colourMask; colour != 0 {
		b.WriteString(";3")
		b.WriteByte('0' + byte(colour))
	}
	b.WriteByte('m')
}
