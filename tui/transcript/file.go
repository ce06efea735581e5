package transcript

import (
	"strings"

	"fcb/runner/diff"
	"fcb/tui/ink"
)

// stretchBytes is about how much of a file's diff one entry holds, and so is drawn at a time.
const stretchBytes = 4 << 10

// OfFile returns a transcript that is all of one file's diff, however long, at its beginning.
func OfFile(f diff.File) *Transcript {
	t := New()
	t.Rewind()
	size := stretchBytes
	add := func(line diff.Line) {
		if size >= stretchBytes {
			t.entries, size = append(t.entries, &entry{joined: true}), 0
		}
		last := t.entries[len(t.entries)-1]
		last.lines, size = append(last.lines, line), size+len(line.Text)+1
	}
	for line := range diff.Lines(f.Patch) {
		if line.Kind == diff.Start || line.Kind == diff.Header || line.Kind == diff.Hunk && len(t.entries) == 0 {
			continue
		}
		rest := strings.TrimSuffix(strings.TrimSuffix(line.Text, "\n"), "\r")
		for len(rest) > stretchBytes { // a minified file can be a single line
			cut := ink.RuneStart(rest, stretchBytes)
			line.Text, rest = rest[:cut], rest[cut:]
			add(line)
		}
		line.Text = rest
		add(line)
	}
	return t
}

func (l look) stretch(lines []diff.Line) (rows []ink.Line) {
	for _, line := range lines {
		if line.Kind == diff.Hunk {
			rows = append(rows, hunkGap)
		} else {
			rows = append(rows, diffLine(line, l.width)...)
		}
	}
	return rows
}
