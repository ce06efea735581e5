package ink

import (
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"fcb/runner/config"
	"fcb/runner/secret/mark"
	"fcb/runner/words"
)

// Clean makes text inert without hiding any of it: a control character becomes
// its picture, such as ␛. Line ends and tabs remain.
func Clean(text string) string {
	if strings.IndexByte(text, '\r') >= 0 {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r >= ' ' && r < 0x7f, r == '\n', r == '\t':
			return r
		case r < ' ':
			return '␀' + r
		case r <= 0x9f, r >= 0x202a && r <= 0x202e, r >= 0x2066 && r <= 0x2069: // C1, and what reorders text
			return utf8.RuneError
		}
		return r
	}, text)
}

// Output reads one line of a command's output as a terminal would have left
// it: without its colours, and showing only a progress bar's last state.
func Output(line string) string {
	line = strings.TrimRight(line, "\r\n")
	line = mark.StripEscapes(line[strings.LastIndexByte(line, '\r')+1:])
	if !isBinary(line) {
		return line
	}
	// Terminals disagree on the widths of the rare characters that random bytes spell.
	return strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf {
			return utf8.RuneError
		}
		return r
	}, line)
}

// isBinary reports whether a line has more stray bytes than a cut at either end would leave.
func isBinary(line string) bool {
	return len(line)-len(strings.ToValidUTF8(line, "")) > 2*(utf8.UTFMax-1)
}

// OneLine returns the start of text, cleaned and with all white space as single spaces.
func OneLine(text string) string {
	const enough = 1024 // for the widest terminal
	if len(text) > enough {
		text = text[:RuneStart(text, enough)] + "…"
	}
	return Clean(strings.Join(strings.FieldsFunc(text, unicode.IsSpace), " "))
}

// RuneStart moves an offset in text back to the start of a character.
func RuneStart(text string, at int) int {
	for back := 0; back < utf8.UTFMax && at > 0 && at < len(text) && !utf8.RuneStart(text[at]); back++ {
		at--
	}
	return at
}

// Grapheme returns the first character of text as a reader sees it, and its width in cells.
func Grapheme(text string) (string, int) {
	if text[0] < utf8.RuneSelf && (len(text) == 1 || text[1] < utf8.RuneSelf) {
		return text[:1], 1
	}
	return ansi.FirstGraphemeCluster(text, ansi.GraphemeWidth)
}

// Duration is words.Terminal.Duration in English.
func Duration(d time.Duration) string { return words.For(config.LocaleEN).Terminal.Duration(d) }

// Ago is words.Terminal.Ago in English.
func Ago(then, now time.Time) string { return words.For(config.LocaleEN).Terminal.Ago(then, now) }

// Count writes a number with its noun, as in 1 line or 3 lines.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
