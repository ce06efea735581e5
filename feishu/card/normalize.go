package card

import "strings"

// A parser works on each line once for every open list and every column of a
// table, however short the line. These limits keep that work small.
const (
	maxNesting = 32 // markers on one line
	maxColumns = 48
	maxWork    = 24_000 // in one part: lines times the greatest depth or width
)

// normalize gives a text valid UTF-8 and Unix line ends, and breaks the markup
// of a line where it passes the limits.
func normalize(source string) string {
	source = strings.ReplaceAll(strings.ToValidUTF8(source, "\ufffd"), "\r\n", "\n")
	var out strings.Builder
	out.Grow(len(source))
	for line := range strings.Lines(strings.ReplaceAll(source, "\r", "\n")) {
		if _, excess := markers(line); excess > 0 {
			out.WriteString(line[:excess] + zeroWidth)
			line = line[excess:]
		}
		out.WriteString(line)
	}
	return out.String()
}

// tractable returns as many lines of text as one part may have after its head.
func tractable(head, text string) string {
	greatest, lines, end := 0, 0, -len(head)
	for line := range strings.Lines(head + text) {
		weight, _ := markers(line)
		greatest, lines = max(greatest, weight), lines+1
		if greatest*lines > maxWork && end > 0 {
			return text[:end]
		}
		end += len(line)
	}
	return text
}

// markers reads the markup that a line starts with. It returns about how deep
// or wide a block that can make, and the offset where it passes the limits, or 0.
func markers(line string) (weight, excess int) {
	nesting, columns := 0, 0
	for i := range len(line) {
		switch c := line[i]; {
		case c == '|':
			columns++
			weight = max(weight, columns)
		case c == '>', columns == 0 && (c == ' ' || c == '\t') && i > 0 && strings.IndexByte("-+*.)", line[i-1]) >= 0:
			nesting++
			weight = max(weight, nesting, i/2) // indentation continues the lists above
		case strings.IndexByte(" \t-+*.):0123456789", c) < 0:
			return weight, 0
		}
		if nesting > maxNesting || columns > maxColumns {
			return weight, i
		}
	}
	return weight, 0
}
