package transcript

import (
	"cmp"
	"slices"
	"strings"

	"fcb/tui/ink"
)

// How many rows each kind of text gets while it is folded.
const (
	titleRows     = 2
	reasoningRows = 3
	outputRows    = 5
	messageRows   = 12
	diffRows      = 16
	shellRows     = 30
)

// Even unfolded, text is cut to what can be drawn between two keystrokes.
const (
	unfoldedHead = 10_000
	unfoldedTail = 200 // drawn again at every delta
)

// drawLine draws one line of some text.
type drawLine func(text string, width int) []ink.Line

// head draws the start of text: limit rows of it while folded.
func (l look) head(text string, limit int, draw drawLine) (rows []ink.Line) {
	if l.expanded {
		limit = unfoldedHead
	}
	for text = strings.TrimRight(text, "\r\n"); text != "" && (l.complete || len(rows) <= limit); {
		line, rest, _ := strings.Cut(text, "\n")
		if !l.complete {
			line = line[:ink.RuneStart(line, min(len(line), l.bytesIn(limit)))]
		}
		rows = append(rows, draw(strings.TrimSuffix(line, "\r"), l.width)...)
		if !l.complete && len(rows) > limit {
			return append(rows[:limit], l.omission(strings.Count(text, "\n")+1))
		}
		text = rest
	}
	return rows
}

// tail draws the end of a text of so many lines: limit rows of it while folded.
func (l look) tail(text string, lines, limit int, draw drawLine) (rows []ink.Line) {
	if l.complete {
		return l.head(text, limit, draw)
	}
	if l.expanded {
		limit = unfoldedTail
	}
	window := text[ink.RuneStart(text, max(0, len(text)-l.bytesIn(limit))):]
	cut := len(window) < len(text)
	for window = strings.TrimSuffix(window, "\n"); window != "" && len(rows) <= limit; lines-- {
		start := strings.LastIndexByte(window, '\n')
		drawn := draw(window[start+1:], l.width)
		slices.Reverse(drawn)
		rows, window = append(rows, drawn...), window[:max(start, 0)]
	}
	if len(rows) > limit || cut {
		rows = append(rows[:min(limit, len(rows))], l.omission(lines+1))
	}
	slices.Reverse(rows)
	return rows
}

// bytesIn is more text than some rows can hold, escape sequences and all.
func (l look) bytesIn(rows int) int { return min((rows+1)*l.width*8, 512<<10) }

func (l look) omission(lines int) ink.Line {
	hint := l.say.Unfolds
	if l.expanded {
		hint = cmp.Or(l.unabridged, l.say.ReplayPrints)
	}
	return ink.Faint.Line(l.say.MoreLines.Of(lines) + " (" + hint + ")").Truncate(l.width)
}

// lineCounter counts the lines of a growing text without reading it again.
type lineCounter struct {
	counted string
	ends    int
}

func (c *lineCounter) count(text string) int {
	if !strings.HasPrefix(text, c.counted) {
		*c = lineCounter{}
	}
	c.ends, c.counted = c.ends+strings.Count(text[len(c.counted):], "\n"), text
	if text == "" || strings.HasSuffix(text, "\n") {
		return c.ends
	}
	return c.ends + 1
}
