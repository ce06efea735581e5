package transcript

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"fcb/runner/turn"
	"fcb/tui/ink"
	"fcb/tui/markdown"
)

func toolMark(b *turn.Block) ink.Span {
	switch b.Tool.Status {
	case turn.Running:
		return ink.Cyan.Of("○")
	case turn.Completed:
		return ink.Green.Of("✓")
	case turn.Failed:
		return ink.Red.Of("✗")
	}
	return ink.Yellow.Of("⊘")
}

// Title says what a tool does.
func Title(tool *turn.Tool) ink.Line {
	verb, title := "Call", ink.Plain.Line(tool.Title)
	switch tool.Kind {
	case turn.Command:
		verb, title = "Run", markdown.Shell(tool.Title)
	case turn.Edit:
		verb = "Edit"
	case turn.Search:
		verb = "Search"
	case turn.Image:
		verb = "View"
	case turn.Agent:
		verb = "Delegate"
	case turn.Compaction:
		verb = "Compact the context"
	}
	if tool.SubAgent {
		verb = "Sub-agent: " + verb
	}
	return append(ink.Bold.Line(verb+" "), title...)
}

func (l look) tool(b *turn.Block, outputLines int) []ink.Line {
	tool := *b.Tool
	if !l.expanded {
		tool.Title = ink.OneLine(tool.Title)
	}
	title, facts := Title(&tool), toolFacts(&tool, l.elapsed)
	if !l.expanded {
		title = title.Truncate(l.width*titleRows - l.width/2 - facts.Width())
	}
	inner := l
	inner.width = max(l.width-2, 1)
	body := inner.diff(tool.Diff, false)
	if b.Done && l.expanded {
		body = append(body, inner.head(b.Text(), outputRows, output)...)
	} else {
		body = append(body, inner.tail(b.Text(), outputLines, outputRows, output)...)
	}
	return append(append(title, facts...).Wrap(l.width), branch(body)...)
}

func toolFacts(tool *turn.Tool, elapsed time.Duration) (facts ink.Line) {
	if added, removed := diffStat(tool.Diff); added+removed > 0 {
		facts = append(facts, ink.Green.Of(fmt.Sprintf(" +%d", added)), ink.Red.Of(fmt.Sprintf(" -%d", removed)))
	}
	switch {
	case tool.ExitCode != 0:
		facts = append(facts, ink.Faint.Of(" · "), ink.Red.Of(fmt.Sprintf("exit %d", tool.ExitCode)))
	case tool.Status != turn.Running && tool.Status != turn.Completed:
		facts = append(facts, ink.Faint.Of(" · "), ink.Yellow.Of(string(tool.Status)))
	}
	if elapsed >= 50*time.Millisecond {
		facts = append(facts, ink.Faint.Of(" · "+ink.Duration(elapsed)))
	}
	return facts
}

func output(text string, width int) []ink.Line { return ink.Faint.Line(ink.Output(text)).Chop(width) }

// branch hangs rows under a title.
func branch(rows []ink.Line) []ink.Line { return ink.Hang(ink.Faint.Of("└ "), ink.Spaces(2), rows) }

// Diff draws all of a unified diff, and names its files if there are several.
func Diff(diff string, width int) []ink.Line {
	return look{width: width, expanded: true, complete: true}.diff(diff, false)
}

// diff draws a unified diff with line numbers. A lone file is named only on request.
func (l look) diff(diff string, named bool) []ink.Line {
	named = named || strings.Count("\n"+diff, "\n+++ ") > 1
	var reader diffReader
	return l.head(diff, diffRows, func(text string, width int) []ink.Line {
		const numberWidth = 5
		switch line := reader.read(text); {
		case line.file != "" && named:
			return ink.Bold.Line(line.file).Chop(width)
		case line.skipped:
			return []ink.Line{ink.Faint.Line("   ⋮")}
		case line.header:
			return nil
		case line.number == 0:
			return markdown.DiffLine(text).Chop(width)
		default:
			return ink.Hang(ink.Faint.Of(fmt.Sprintf("%4d ", line.number)), ink.Spaces(numberWidth),
				markdown.DiffLine(text).Chop(width-numberWidth))
		}
	})
}

func diffStat(diff string) (added, removed int) {
	var reader diffReader
	for text := range strings.Lines(diff) {
		switch line := reader.read(text); {
		case line.header:
		case text[0] == '+':
			added++
		case text[0] == '-':
			removed++
		}
	}
	return added, removed
}

// diffReader follows a diff's hunks, since only their sizes tell a removed
// "-- comment" from a file's header.
type diffReader struct {
	old, new hunkRange
	oldFile  string
	hunks    int // in this file
}

type hunkRange struct{ next, left int }

func (r *hunkRange) advance() int {
	r.next, r.left = r.next+1, r.left-1
	return r.next - 1
}

type diffLine struct {
	header  bool
	file    string // that this header begins
	skipped bool   // lines lie between this header's hunk and the last
	number  int
}

func (r *diffReader) read(text string) diffLine {
	fields := strings.SplitN(strings.TrimSpace(text), " ", 2)
	switch {
	case strings.HasPrefix(text, "@@ -"):
		old, rest, _ := strings.Cut(text[len("@@ -"):], " +")
		added, _, _ := strings.Cut(rest, " ")
		r.old, r.new, r.hunks = parseRange(old), parseRange(added), r.hunks+1
		return diffLine{header: true, skipped: r.hunks > 1}
	case r.old.left > 0 && strings.HasPrefix(text, "-"):
		return diffLine{number: r.old.advance()}
	case r.new.left > 0 && strings.HasPrefix(text, "+"):
		return diffLine{number: r.new.advance()}
	case r.new.left > 0 && (strings.HasPrefix(text, " ") || fields[0] == ""):
		r.old.advance()
		return diffLine{number: r.new.advance()}
	case strings.HasPrefix(text, "--- ") && len(fields) == 2:
		r.oldFile, r.hunks = strings.TrimPrefix(fields[1], "a/"), 0
		return diffLine{header: true}
	case strings.HasPrefix(text, "+++ /dev/null"):
		return diffLine{header: true, file: r.oldFile + " (deleted)"}
	case strings.HasPrefix(text, "+++ ") && len(fields) == 2:
		return diffLine{header: true, file: strings.TrimPrefix(fields[1], "b/")}
	}
	return diffLine{header: slices.ContainsFunc([]string{"diff --git ", "index ", "new file mode 100644", "deleted file mode"},
		func(prefix string) bool { return strings.HasPrefix(text, prefix) })}
}

func parseRange(text string) hunkRange {
	start, count, counted := strings.Cut(text, ",")
	r := hunkRange{left: 1}
	if r.next, _ = strconv.Atoi(start); counted { // a damaged header leaves its lines unnumbered
		r.left, _ = strconv.Atoi(count)
	}
	return r
}
