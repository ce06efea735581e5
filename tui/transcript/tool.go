package transcript

import (
	"fmt"
	"time"

	"fcb/runner/diff"
	"fcb/runner/turn"
	"fcb/runner/words"
	"fcb/tui/ink"
	"fcb/tui/markdown"
)

func statusMark(status turn.Status) ink.Span {
	switch status {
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
func Title(say *words.Terminal, tool *turn.Tool) ink.Line {
	verb, title := say.Call, ink.Plain.Line(tool.Title)
	switch tool.Kind {
	case turn.Command:
		verb, title = say.Run, markdown.Shell(tool.Title)
	case turn.Edit:
		verb = say.Edit
	case turn.Search:
		verb = say.Search
	case turn.Image:
		verb = say.View
	case turn.Agent:
		verb = say.Delegate
	case turn.Compaction:
		verb = say.Compact
	}
	if tool.SubAgent {
		verb = fmt.Sprintf(say.SubAgent, verb)
	}
	return append(ink.Bold.Line(verb+" "), title...)
}

func (l look) tool(b *turn.Block, outputLines int) []ink.Line {
	tool := *b.Tool
	if !l.expanded {
		tool.Title = ink.OneLine(tool.Title)
	}
	files := diff.Split(tool.Diff)
	title, facts := Title(l.say, &tool), append(lineCounts(files...), l.outcome(tool.Status, tool.ExitCode)...)
	if !l.expanded {
		title = title.Truncate(l.width*titleRows - l.width/2 - facts.Width())
	}
	inner := l.inBranch()
	body := append(inner.diff(tool.Diff, files), inner.printed(b.Text(), outputLines, outputRows, b.Done)...)
	return append(append(title, facts...).Wrap(l.width), branch(body)...)
}

// printed draws a command's output: its end, unless it is complete and unfolded.
func (l look) printed(text string, lines, limit int, done bool) []ink.Line {
	if done && l.expanded {
		return l.head(text, limit, output)
	}
	return l.tail(text, lines, limit, output)
}

// outcome says what has gone wrong with a tool, if anything, and how long it has taken.
func (l look) outcome(status turn.Status, exitCode int) (facts ink.Line) {
	add := func(style ink.Style, fact string) { facts = append(facts, ink.Faint.Of(" · "), style.Of(fact)) }
	switch {
	case exitCode != 0:
		add(ink.Red, fmt.Sprintf(l.say.Exit, exitCode))
	case status == turn.Failed:
		add(ink.Yellow, l.say.ToolFailed)
	case status == turn.Declined:
		add(ink.Yellow, l.say.ToolDeclined)
	case status == turn.Interrupted:
		add(ink.Yellow, l.say.ToolStopped)
	}
	if l.elapsed >= 50*time.Millisecond {
		add(ink.Faint, l.say.Duration(l.elapsed))
	}
	return facts
}

func output(text string, width int) []ink.Line { return ink.Faint.Line(ink.Output(text)).Chop(width) }

// inBranch is the look of rows that are for branch.
func (l look) inBranch() look {
	l.width = max(l.width-2, 1)
	return l
}

// branch hangs rows under a title.
func branch(rows []ink.Line) []ink.Line { return ink.Hang(ink.Faint.Of("└ "), ink.Spaces(2), rows) }
