// Package markdown draws a model's Markdown as it streams in. What can no
// longer change is drawn once, so a delta costs the same in a long answer as in
// a short one.
package markdown

import (
	"strings"

	"fcb/tui/ink"
)

const (
	// A list is drawn in pieces of about this size. Any other block is once it
	// passes maxBlock, which also bounds what a pathological one costs the parser.
	listPiece = 512
	maxBlock  = 32 << 10
)

// Stream draws one growing text. The zero value is ready to use.
type Stream struct {
	width   int
	settled string // the start of the text, which later text cannot affect
	state          // at the end of settled
	rows    []ink.Line
}

type state struct {
	drawn  int    // rows
	gap    bool   // a blank row is due before the next
	fence  string // the marker of the open code block
	syntax highlighter
}

// Rows draws text at a width. The result is valid until the next call.
func (s *Stream) Rows(text string, width int) []ink.Line {
	if width != s.width || !strings.HasPrefix(text, s.settled) {
		*s = Stream{width: width}
	}
	s.rows = s.rows[:s.drawn]
	rest := text[len(s.settled):]
	for n := s.piece(rest); n > 0; n = s.piece(rest) {
		s.draw(rest[:n])
		rest = rest[n:]
	}
	s.settled, s.drawn = text[:len(text)-len(rest)], len(s.rows)
	before := s.state
	s.draw(rest)
	s.state = before
	return s.rows
}

// piece returns the length of the first part of text that stands alone, or 0.
func (s *Stream) piece(text string) int {
	size, afterBlank := 0, false
	for line := range strings.Lines(text[:ink.RuneStart(text, min(len(text), maxBlock))]) {
		if !strings.HasSuffix(line, "\n") {
			break
		}
		blank := strings.TrimSpace(line) == ""
		switch {
		case size == 0 && (s.fence != "" || opensFence(line) != ""):
			return len(line)
		case blank || line[0] == ' ' || line[0] == '\t' || size == 0:
		case isItem(line):
			if size > listPiece {
				return size
			}
		case afterBlank || opensFence(line) != "":
			return size
		}
		size, afterBlank = size+len(line), blank
	}
	switch {
	case len(text) <= maxBlock:
		return 0
	case size > 0:
		return size
	}
	return ink.RuneStart(text, maxBlock)
}

func (s *Stream) draw(piece string) {
	switch {
	case piece == "":
	case s.fence != "" && closesFence(piece, s.fence):
		s.fence, s.gap = "", true
	case s.fence != "":
		s.add(s.syntax.rows(piece, s.width))
	case strings.TrimSpace(piece) == "":
		s.gap = true
	case opensFence(piece) != "":
		s.fence, s.gap = opensFence(piece), true
		s.syntax = newHighlighter(piece[len(s.fence):])
	default:
		s.add(render(piece, s.width))
		body := strings.TrimRight(piece, " \t\r\n")
		s.gap = strings.Count(piece[len(body):], "\n") > 1
	}
}

func (s *Stream) add(rows []ink.Line) {
	if s.gap && len(s.rows) > 0 && len(rows) > 0 {
		s.rows = append(s.rows, nil)
	}
	s.rows, s.gap = append(s.rows, rows...), false
}

// opensFence returns the marker with which an unindented line opens a code block, if it does.
func opensFence(line string) string {
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return ""
	}
	info := strings.TrimLeft(line, line[:1])
	if line[0] == '`' && strings.Contains(info, "`") {
		return ""
	}
	return line[:len(line)-len(info)]
}

func closesFence(line, fence string) bool {
	marker := strings.TrimSpace(line)
	return strings.HasPrefix(marker, fence) && strings.Trim(marker, fence[:1]) == "" && !strings.HasPrefix(line, "    ")
}

func isItem(line string) bool {
	markers := "-*+"
	if rest := strings.TrimLeft(line, "0123456789"); rest != line {
		line, markers = rest, ".)"
	}
	return len(line) > 1 && line[1] == ' ' && strings.Contains(markers, line[:1])
}
