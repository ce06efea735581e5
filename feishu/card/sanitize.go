package card

import (
	"strings"
	"unicode/utf8"
)

// sanitize rewrites one card's worth of Markdown so that it holds no tag, no
// image and no link but to the web, and still shows all of its text. No edit
// changes what is code and what is not, and none outgrows runeCost.
func sanitize(source string) string {
	if !strings.ContainsAny(source, "<]") {
		return source
	}
	s := sanitizer{source: source, zones: outlineOf(source).zones, edits: map[int]string{}}
	for i := 0; i < len(source); i++ {
		i += s.inspect(i)
	}
	var out strings.Builder
	out.Grow(len(source) + len(source)/8)
	for i := range len(source) {
		if strings.IndexByte(`<>[]!\`, source[i]) >= 0 {
			if edit, ok := s.edits[i]; ok {
				out.WriteString(edit)
				continue
			}
		}
		out.WriteByte(source[i])
	}
	return out.String()
}

type sanitizer struct {
	source string
	zones  []zone
	edits  map[int]string // what replaces the byte at an offset
	opened []int          // the brackets that this line has not yet closed
}

// inspect looks at one byte, and returns how many more it has dealt with.
func (s *sanitizer) inspect(i int) int {
	c, rest := s.source[i], s.source[i+1:]
	if s.zones[i] == inCode {
		if c == '<' && pings(rest) {
			s.edits[i] = "<" + zeroWidth
		}
		return 0
	}
	switch c {
	case '\n':
		s.opened = s.opened[:0]
	case '\\':
		if strings.HasPrefix(rest, `\`) {
			return 1
		}
		if strings.HasPrefix(rest, "<") || strings.HasPrefix(rest, "![") || strings.HasPrefix(rest, "[") && defines(rest[1:]) {
			s.edits[i] = "" // an entity takes the escape's place
		}
	case '<':
		s.angle(i, rest)
	case '!':
		if strings.HasPrefix(rest, "[") {
			s.edits[i] = "&#33;"
		}
	case '[':
		if defines(rest) {
			s.edits[i] = "&#91;"
		} else if !s.follows(i, '\\') {
			s.opened = append(s.opened, i)
		}
	case ']':
		s.closeBracket(i, rest)
	}
	return 0
}

func (s *sanitizer) follows(i int, c byte) bool { return i > 0 && s.source[i-1] == c }

func (s *sanitizer) angle(i int, rest string) {
	breaksLine := hasPrefixFold(rest, "br>") || hasPrefixFold(rest, "br/>") || hasPrefixFold(rest, "br />")
	if breaksLine && i > 0 && s.zones[i-1] == inCell && !s.follows(i, '\\') {
		return // the only way to break a line in a table
	}
	s.edits[i] = "&#60;"
	if n := webAddress(rest, '>'); n > 0 && !s.follows(i, '(') {
		s.edits[i], s.edits[i+1+n] = "", " " // Feishu links a bare address by itself
	}
}

// closeBracket keeps a link to the web, and turns any other into "text (target)".
// An image becomes a link first.
func (s *sanitizer) closeBracket(i int, rest string) {
	open := -1
	if last := len(s.opened) - 1; last >= 0 && !s.follows(i, '\\') {
		open, s.opened = s.opened[last], s.opened[:last]
	}
	if !strings.HasPrefix(rest, "(") {
		return
	}
	web := webAddress(rest[1:], ')') > 0
	if !web {
		s.edits[i] = "] "
	}
	switch {
	case open < 0:
	case s.follows(open, '!') && web:
		s.edits[open-1], s.edits[open] = zeroWidth, "[🖼 "
	case s.follows(open, '!'):
		s.edits[open-1], s.edits[open], s.edits[i] = "", "🖼 ", " "
	case !web && startsWord(s.source[open+1]):
		s.edits[open], s.edits[i] = "", " "
	case !web:
		s.edits[open], s.edits[i] = zeroWidth, " "
	}
}

// startsWord reports whether c can start no markup.
func startsWord(c byte) bool { return c >= utf8.RuneSelf || c > '9' && isAlphanumeric(rune(c)) }

// defines reports whether s, which follows a "[", could define a link. A
// definition would be hidden, and be of no use to the other cards of an answer.
func defines(s string) bool {
	for i := 0; i < len(s) && s[i] != '['; i++ {
		switch s[i] {
		case '\\':
			i++
			if strings.HasPrefix(s[i:], "[") {
				return false
			}
		case ']':
			return strings.HasPrefix(s[i+1:], ":")
		}
	}
	return false
}

// webAddress returns the length of the plain http(s) address that s starts
// with, if end follows it, and otherwise 0.
func webAddress(s string, end byte) int {
	if !strings.HasPrefix(s, "https://") && !strings.HasPrefix(s, "http://") {
		return 0
	}
	depth := 0
	for i := range len(s) {
		switch c := s[i]; {
		case c == end && depth == 0:
			return i
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c <= ' ' || strings.IndexByte("<>[]`\\|", c) >= 0:
			return 0
		}
	}
	return 0
}
