package transcript

import (
	"cmp"
	"fmt"
	"iter"
	"strings"

	"fcb/runner/diff"
	"fcb/runner/turn"
	"fcb/runner/words"
	"fcb/tui/ink"
)

// Diff draws all of a unified diff, and names its files if there are several.
func Diff(say *words.Terminal, text string, width int) []ink.Line {
	return look{say: say, width: width, expanded: true, complete: true}.diff(text, diff.Split(text))
}

// diff draws a tool's or a prompt's diff, whose title has named a lone file already.
func (l look) diff(text string, files []diff.File) []ink.Line {
	if len(files) == 1 && files[0].Status != diff.Renamed {
		files = nil
	}
	return l.patch(text, files)
}

// patch draws a unified diff with line numbers. Each of the files is named where its part starts.
func (l look) patch(text string, files []diff.File) []ink.Line {
	next, stop := iter.Pull(diff.Lines(text))
	defer stop()
	hunks := 0 // in this file
	return l.head(text, diffRows, func(shown string, width int) (rows []ink.Line) {
		switch line, _ := next(); {
		case line.Kind == diff.Start:
			hunks = 0
			if len(files) > 0 {
				rows, files = fileName(l.say, files[0]).Chop(width), files[1:]
			}
		case line.Kind == diff.Hunk:
			hunks++
			if hunks > 1 {
				rows = []ink.Line{hunkGap}
			}
		case line.Kind != diff.Header:
			line.Text = shown
			rows = diffLine(line, width)
		}
		return rows
	})
}

var hunkGap = ink.Faint.Line("   ⋮")

// diffLine draws a line of a hunk, which has no line end, after its number.
func diffLine(line diff.Line, width int) []ink.Line {
	style := ink.Faint
	switch line.Kind {
	case diff.Plus:
		style = ink.Green
	case diff.Minus:
		style = ink.Red
	}
	if line.Number == 0 {
		return style.Line(line.Text).Chop(width)
	}
	number := fmt.Sprintf("%4d ", line.Number)
	return ink.Hang(ink.Faint.Of(number), ink.Spaces(len(number)), style.Line(line.Text).Chop(width-len(number)))
}

// FileTitle names a file of a diff, and says how much of it has changed.
func FileTitle(say *words.Terminal, f diff.File) ink.Line {
	return append(fileName(say, f), lineCounts(f)...)
}

// Total sums up the files of a diff.
func Total(say *words.Terminal, files []diff.File) ink.Line {
	return append(ink.Plain.Line(say.Files.Of(len(files))), lineCounts(files...)...)
}

// fileName says which file it is, and what has become of it.
func fileName(say *words.Terminal, f diff.File) ink.Line {
	show := strings.NewReplacer("\n", "␊", "\r", "␍", "\t", "␉").Replace
	line := ink.Bold.Line(show(cmp.Or(f.Path, "…")))
	switch f.Status {
	case diff.Added:
		line = append(line, ink.Faint.Of(" ("+say.FileNew+")"))
	case diff.Deleted:
		line = append(line, ink.Faint.Of(" ("+say.FileDeleted+")"))
	case diff.Renamed:
		line = append(line, ink.Faint.Of(" ("+fmt.Sprintf(say.FileRenamed, show(f.From))+")"))
	}
	if f.Binary {
		line = append(line, ink.Faint.Of(" ("+say.FileBinary+")"))
	}
	return line
}

// lineCounts sums the lines that were added and removed, if there are any.
func lineCounts(files ...diff.File) ink.Line {
	added, removed := 0, 0
	for _, f := range files {
		added, removed = added+f.Added, removed+f.Removed
	}
	if added+removed == 0 {
		return nil
	}
	return ink.Line{ink.Green.Of(fmt.Sprintf(" +%d", added)), ink.Red.Of(fmt.Sprintf(" -%d", removed))}
}

// changes ends a notice's list of files.
type changes struct {
	files   []diff.File
	actions []turn.Action
}

// diffEntries lists a notice's diff. Each file is an entry, so that it folds by
// itself and costs nothing while it is out of view.
func diffEntries(n *turn.Notice) (entries []*entry) {
	files := diff.Split(n.Diff)
	for i := range files {
		entries = append(entries, &entry{file: &files[i], joined: true})
	}
	if len(files) == 1 && len(n.Actions) == 0 {
		entries[0].joined = false
		return entries
	}
	return append(entries, &entry{changes: &changes{files, n.Actions}})
}

func (l look) file(f *diff.File) (ink.Span, []ink.Line) {
	title := FileTitle(l.say, *f).Chop(l.width)
	if !l.expanded {
		return ink.Faint.Of("▸"), title
	}
	l.unabridged = l.say.ViewShows
	return ink.Faint.Of("▾"), append(title, l.patch(f.Patch, nil)...)
}

func (l look) changes(c *changes) (rows []ink.Line) {
	if len(c.files) > 1 {
		total := Total(l.say, c.files)
		if !l.complete {
			total = append(total, ink.Faint.Of(" · "+l.say.FoldKeys))
		}
		rows = total.Wrap(l.width)
	}
	return rows
}
