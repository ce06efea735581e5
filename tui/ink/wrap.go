package ink

import "strings"

const (
	tabAsSpaces = "    "
	// closers are the Chinese and Japanese marks that must not begin a row.
	closers = "，。、；：！？）】》」』"
)

// Wrap breaks prose into rows of at most width cells, between words where it can.
func (l Line) Wrap(width int) []Line { return l.rows(width, true) }

// Chop breaks code into rows of at most width cells, keeping every character.
func (l Line) Chop(width int) []Line { return l.rows(width, false) }

func (l Line) rows(width int, words bool) []Line {
	rest := make(Line, len(l))
	var whole strings.Builder
	for i, span := range l {
		rest[i] = Span{strings.ReplaceAll(Clean(span.Text), "\t", tabAsSpaces), span.Style}
		whole.WriteString(rest[i].Text)
	}
	var rows []Line
	for text := whole.String(); ; {
		end, next := Break(text, width, words)
		var row Line
		row, rest = rest.take(end)
		_, rest = rest.take(next - end)
		rows = append(rows, row)
		text = text[next:]
		if text == "" {
			return rows
		}
	}
}

// take splits off the first n bytes, reusing l for the rest.
func (l Line) take(n int) (taken, rest Line) {
	for n > 0 {
		if span := l[0]; len(span.Text) > n {
			l[0].Text = span.Text[n:]
			return append(taken, Span{span.Text[:n], span.Style}), l
		}
		taken, n, l = append(taken, l[0]), n-len(l[0].Text), l[1:]
	}
	return taken, l
}

// Break finds where the first row of text ends and where the next begins.
// Between the two lies a line end, or the space at which words were parted.
func Break(text string, width int, words bool) (end, next int) {
	cells, afterWide := 0, false
	for at := 0; at < len(text); {
		if text[at] == '\n' {
			return at, at + 1
		}
		cluster, w := Grapheme(text[at:])
		if w == 1 && cluster == "\t" {
			w = len(tabAsSpaces)
		}
		switch {
		case !words || at == 0:
		case cluster == " ":
			end, next = at, at+1
		case (w == 2 || afterWide) && next != at && !strings.Contains(closers, cluster):
			end, next = at, at
		}
		cells += w
		if cells > width && at > 0 {
			if end == 0 {
				return at, at
			}
			return end, next
		}
		at, afterWide = at+len(cluster), w == 2
	}
	return len(text), len(text)
}
