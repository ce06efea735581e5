package markdown

import (
	"strings"

	"fcb/tui/ink"
)

const (
	keywordStyle = ink.Magenta
	stringStyle  = ink.Green
	numberStyle  = ink.Cyan
	nameStyle    = ink.Blue // a function that is called, or a key
	commentStyle = ink.Faint | ink.Italic
)

// highlighter colours code a line at a time. It knows comments, strings,
// numbers and keywords, which is most of what a reader gains from a full lexer,
// and unlike a lexer library it costs nothing until it is used.
type highlighter struct {
	language *language // nil for plain text
	open     region    // the comment or string that the last line ended in
}

func newHighlighter(info string) highlighter {
	name, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(info)), " ")
	return highlighter{language: languages()[name]}
}

// Shell colours a command line.
func Shell(command string) (line ink.Line) {
	h := newHighlighter("sh")
	for text := range strings.Lines(command) {
		line = append(line, h.line(text)...)
	}
	return line
}

// diffLine colours a line of a unified diff.
func diffLine(text string) ink.Line {
	switch {
	case strings.HasPrefix(text, "@@"):
		return ink.Cyan.Line(text)
	case strings.HasPrefix(text, "+"):
		return ink.Green.Line(text)
	case strings.HasPrefix(text, "-"):
		return ink.Red.Line(text)
	}
	return ink.Faint.Line(text)
}

func (h *highlighter) rows(text string, width int) []ink.Line {
	return ink.Hang(ink.Spaces(2), ink.Spaces(2), h.line(strings.TrimRight(text, "\r\n")).Chop(width-2))
}

func (h *highlighter) line(text string) (line ink.Line) {
	switch {
	case h.language == nil:
		return ink.Plain.Line(text)
	case h.language.diff:
		return diffLine(text)
	}
	for start, at := 0, 0; at < len(text); {
		size, style := h.token(text, at)
		if last := len(line) - 1; last >= 0 && line[last].Style == style {
			line[last].Text = text[start : at+size]
		} else {
			line, start = append(line, style.Of(text[at:at+size])), at
		}
		at += size
	}
	if !h.open.multiline {
		h.open = region{}
	}
	return line
}

func (h *highlighter) token(line string, at int) (size int, style ink.Style) {
	text := line[at:]
	if h.open.start != "" {
		return h.inside(text, 0)
	}
	for _, r := range h.language.regions {
		// The # of $# and the // of a URL begin no comment.
		if strings.HasPrefix(text, r.start) && (r.end != "" || at == 0 || strings.IndexByte(" \t;", line[at-1]) >= 0) {
			h.open = r
			return h.inside(text, len(r.start))
		}
	}
	for size < len(text) && (isWordByte(text[size]) || h.language.dashes && strings.IndexByte("-./", text[size]) >= 0) {
		size++
	}
	switch word, rest := text[:size], text[size:]; {
	case size == 0:
		return 1, ink.Plain
	case word[0] >= '0' && word[0] <= '9':
		return size, numberStyle
	case h.language.keywords[word] || h.language.anyCase && h.language.keywords[strings.ToLower(word)]:
		return size, keywordStyle
	case strings.HasPrefix(rest, "("), h.language.isKey(rest), h.language.commands && beginsCommand(line[:at]):
		return size, nameStyle
	}
	return size, ink.Plain
}

// inside measures the open region, from an offset to its end or the line's.
func (h *highlighter) inside(text string, at int) (int, ink.Style) {
	r := h.open
	for ; r.end != "" && at < len(text); at++ {
		if text[at] == '\\' && r.escapes {
			at++
		} else if strings.HasPrefix(text[at:], r.end) {
			h.open, at = region{}, at+len(r.end)
			if h.language.isKey(text[at:]) {
				return at, nameStyle
			}
			return at, r.style
		}
	}
	return len(text), r.style
}

func beginsCommand(before string) bool {
	before = strings.TrimRight(before, " \t")
	return before == "" || strings.IndexByte("|&;(", before[len(before)-1]) >= 0
}

func isWordByte(c byte) bool {
	return c == '_' || c >= 0x80 || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}
