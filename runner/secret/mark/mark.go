// Package mark knows the parts of a text that may not show as they are written:
// a terminal's escape sequences, Markdown, HTML and invisible characters. What
// strips or decodes them for display does it here, or the masker would not know.
package mark

import (
	"html"
	"strings"
	"unicode"
	"unicode/utf8"
)

// punctuation is what Markdown may take for markup, and then does not show.
const punctuation = "*_~`\\![]<>"

// Reading is one way in which the start of a text may be shown.
type Reading struct {
	Size  int    // of the source, in bytes
	Shows string // may be empty; any white space is one " "
	Open  bool   // the text ends before it is clear what this shows
}

// Plain reports, cheaply, that the start of text surely has only one reading:
// its first byte. The text is not empty.
func Plain(text string) bool {
	return plainBytes[text[0]] || text[0] == ' ' && len(text) > 1 && text[1] != '`'
}

var plainBytes = func() (plain [256]bool) {
	for c := '!'; c <= '~'; c++ {
		plain[c] = c != '&' && !strings.ContainsRune(punctuation, c)
	}
	return plain
}()

// AppendReadings appends every reading of the start of text, which is not empty.
// Which is right depends on the context and the viewer, so a caller tries all.
// To read a text from each of its offsets takes linear time in all.
func AppendReadings(readings []Reading, text string) []Reading {
	_, size := utf8.DecodeRuneInString(text)
	readings = appendShown(readings, size, text[:size])
	size = markSize(text)
	switch {
	case size == unfinished:
		return append(readings, Reading{Size: len(text), Open: true})
	case size == 0:
		return readings
	case text[0] == '&':
		return appendShown(readings, size, html.UnescapeString(text[:size]))
	}
	return append(readings, Reading{Size: size})
}

// appendShown appends the readings of a character, which takes size bytes to write.
func appendShown(readings []Reading, size int, char string) []Reading {
	r, width := utf8.DecodeRuneInString(char)
	if !unicode.IsSpace(r) {
		readings = append(readings, Reading{Size: size, Shows: char})
	}
	if unicode.IsSpace(r) || unicode.IsControl(r) {
		readings = append(readings, Reading{Size: size, Shows: " "})
	}
	if width == len(char) && mayVanish(r) {
		readings = append(readings, Reading{Size: size})
	}
	return readings
}

func mayVanish(r rune) bool {
	switch {
	case unicode.IsControl(r):
		return r != '\n' && r != '\t'
	case r < utf8.RuneSelf:
		return strings.IndexByte(punctuation, byte(r)) >= 0
	}
	return r == utf8.RuneError || unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// StripEscapes removes a terminal's escape sequences.
func StripEscapes(text string) string {
	return replace(text, "\x1b", func(rest string) (string, int) {
		if size := escapeSize(rest); size != unfinished {
			return "", size
		}
		return "", len(rest)
	})
}

// Unescape resolves Markdown's backslash escapes and character references. It
// reads the text once, so that what one of them gives is not resolved again.
func Unescape(text string) string {
	return replace(text, `\&`, func(rest string) (string, int) {
		if rest[0] == '&' {
			if size := referenceSize(rest); size > 0 {
				return html.UnescapeString(rest[:size]), size
			}
		} else if len(rest) > 1 && rest[1] > ' ' && rest[1] <= '~' && !isAlphanumeric(rest[1]) {
			return rest[1:2], 2
		}
		return rest[:1], 1
	})
}

// replace has read say, wherever text has one of the starts, what stands for how many bytes.
func replace(text, starts string, read func(rest string) (shown string, size int)) string {
	i := strings.IndexAny(text, starts)
	if i < 0 {
		return text
	}
	var out strings.Builder
	for ; i >= 0; i = strings.IndexAny(text, starts) {
		shown, size := read(text[i:])
		out.WriteString(text[:i])
		out.WriteString(shown)
		text = text[i+size:]
	}
	out.WriteString(text)
	return out.String()
}
