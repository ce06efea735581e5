package schedule

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/width"
)

// scanner reads the parts of a time from the start of a text, in English or Chinese.
type scanner struct {
	typed  string
	folded string // its start, rune for rune, in lower case and without full-width forms
	at     int    // in folded

	hasClock bool // a time of day has been read, which a zone could follow
	lacksDay bool // what has been read leaves the day open
}

func newScanner(text string) *scanner {
	const longestTime = 512 // bytes
	fold := func(r rune) rune {
		if unicode.IsSpace(r) {
			return ' '
		}
		if narrow := width.LookupRune(r).Folded(); narrow != 0 {
			r = narrow
		}
		return unicode.ToLower(r)
	}
	return &scanner{typed: text, folded: strings.Map(fold, text[:min(len(text), longestTime)])}
}

// pattern is compiled when it is first used, so that it costs other commands nothing.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + expression + `)`) })
}

// take moves past any spaces and a match of a pattern, and returns that match's groups, or nil.
func (s *scanner) take(pattern func() *regexp.Regexp) []string {
	next := strings.TrimLeft(s.folded[s.at:], " ")
	m := pattern().FindStringSubmatch(next)
	if m != nil {
		s.at = len(s.folded) - len(next) + len(m[0])
	}
	return m
}

// sees reports whether take would match.
func (s *scanner) sees(pattern func() *regexp.Regexp) bool {
	ahead := *s
	return ahead.take(pattern) != nil
}

// wordEnd is stricter than \b, which would also end "friday" in "friday's", and knows no Chinese.
const wordEnd = `(?:[ ,:;、。)]|\. |\.?$)`

var endOfWord = pattern(wordEnd)

func (s *scanner) atWordEnd() bool { return endOfWord().MatchString(s.folded[s.at:]) }

func (s *scanner) atSpace() bool { return strings.HasPrefix(s.folded[s.at:], " ") }

// takeSuffix is take for a Chinese ending, such as 半 or 后. One that is set off by a space
// has to be a word of its own, since it may otherwise be the start of the request.
func (s *scanner) takeSuffix(pattern func() *regexp.Regexp) []string {
	ahead := *s
	m := ahead.take(pattern)
	if m == nil || s.sees(ordinaryWord) || s.atSpace() && !ahead.atWordEnd() {
		return nil
	}
	*s = ahead
	return m
}

const (
	chineseNumeral = `[一二两三四五六七八九]?十[一二三四五六七八九]?|零?[一二两三四五六七八九]|零`
	numeral        = `\d\d?|` + chineseNumeral
)

// number reads digits, or a Chinese numeral below a hundred.
func number(text string) int {
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	n := 0
	for _, r := range strings.ReplaceAll(text, "两", "二") {
		if r == '十' {
			n = 10 * max(n, 1)
		} else {
			n += slices.Index([]rune("零一二三四五六七八九"), r)
		}
	}
	return n
}
