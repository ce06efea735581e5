package session

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"fcb/runner/secret/mark"
)

const (
	maxTail      = 8 << 10 // bytes of a command's output that are kept
	maxLineShown = 200     // characters
)

// tail returns the end of a command's output as a terminal would have left it, with
// binary in place of each run of lines that are no text.
func tail(output string, mask func(string) string, binary string) string {
	var lines []string
	for line := range strings.Lines(mark.StripEscapes(mask(output))) {
		line = strings.TrimRightFunc(line, unicode.IsSpace)
		line = line[strings.LastIndexByte(line, '\r')+1:] // a progress bar's last state
		if strings.ContainsRune(line, 0) || 4*strings.Count(line, "\uFFFD") > utf8.RuneCountInString(line) {
			line = binary
		}
		lines = append(lines, strings.Map(printable, line))
	}
	lines = slices.CompactFunc(lines, func(a, b string) bool { return a == b && (a == binary || a == "") })
	return LastBytes(mask(strings.Trim(strings.Join(lines, "\n"), "\n")), maxTail) // tidying can have joined a secret's halves
}

func printable(r rune) rune {
	if r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
		return -1
	}
	return r
}

// LastBytes returns at most n bytes from the end of a text, which must be masked already. It cuts between lines if it can.
func LastBytes(text string, n int) string {
	if len(text) <= n {
		return text
	}
	if _, lines, found := strings.Cut(text[len(text)-n-1:], "\n"); found {
		return lines
	}
	return strings.ToValidUTF8(text[len(text)-n:], "")
}

func lastLines(text string, n int) string {
	lines := latest(strings.Split(text, "\n"), n)
	for i, line := range lines {
		if utf8.RuneCountInString(line) > maxLineShown {
			lines[i] = fmt.Sprintf("%.*s…", maxLineShown, line)
		}
	}
	return strings.Join(lines, "\n")
}
