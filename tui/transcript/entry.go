package transcript

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"fcb/runner/diff"
	"fcb/runner/turn"
	"fcb/runner/words"
	"fcb/tui/ink"
	"fcb/tui/markdown"
)

// gutter is the width of the column that holds each entry's mark.
const gutter = 2

// entry is one thing in the transcript: a block, the end of a turn, a banner, a shell command or a part of a diff.
type entry struct {
	block   *turn.Block
	ended   *turn.State
	banner  []ink.Line
	file    *diff.File
	changes *changes
	lines   []diff.Line
	shell   *Shell

	joined  bool // no blank row parts it from the next
	toggled bool // folded or unfolded against the rest
	stream  markdown.Stream
	counter lineCounter

	drawnFor look
	mark     ink.Span
	rows     []ink.Line
}

// look is everything that an entry's rows depend on.
type look struct {
	say                *words.Terminal
	width, revision    int
	elapsed            time.Duration
	expanded, complete bool
	unabridged         string // how to see what is cut even when unfolded, if not in a replay
}

func (e *entry) draw(f frame) []ink.Line {
	l := look{say: f.say, width: max(f.width-gutter-1, 1), expanded: f.expanded != e.toggled, complete: f.complete}
	if b := e.block; b != nil {
		l.revision = b.Revision
		if b.Kind == turn.ToolBlock && b.Done {
			l.elapsed = b.Finish.Sub(b.Start)
		} else if b.Kind == turn.ToolBlock {
			l.elapsed = f.now.Sub(b.Start).Truncate(time.Second)
		}
	}
	if e.shell != nil {
		l.revision, l.elapsed = e.shell.revision, e.shell.Elapsed(f.now)
		if e.shell.Running() {
			l.elapsed = l.elapsed.Truncate(time.Second)
		}
	}
	if l != e.drawnFor {
		e.drawnFor = l
		e.mark, e.rows = e.render(l)
		for _, button := range e.buttons() {
			e.rows = append(e.rows, l.button(button)...)
		}
	}
	return e.rows
}

// buttons returns those that the entry ends with.
func (e *entry) buttons() []turn.Action {
	switch {
	case e.ended != nil:
		return e.ended.End.Actions
	case e.changes != nil:
		return e.changes.actions
	case e.block != nil && e.block.Notice != nil && e.block.Notice.Diff == "": // or else they follow its files
		return e.block.Notice.Actions
	}
	return nil
}

// buttonAt returns the button that a row shows, if it shows one.
func (e *entry) buttonAt(row int, f frame) *turn.Action {
	end := len(e.draw(f))
	for _, button := range slices.Backward(e.buttons()) {
		start := end - len(e.drawnFor.button(button))
		if start <= row && row < end {
			return &button
		}
		end = start
	}
	return nil
}

func (e *entry) render(l look) (mark ink.Span, rows []ink.Line) {
	b := e.block
	switch {
	case e.ended != nil:
		return l.ending(e.ended)
	case e.file != nil:
		return l.file(e.file)
	case e.changes != nil:
		return mark, l.changes(e.changes)
	case e.lines != nil:
		return mark, l.stretch(e.lines)
	case e.shell != nil:
		return l.shell(e.shell)
	case b == nil:
		for _, line := range e.banner {
			rows = append(rows, line.Wrap(l.width)...)
		}
		return mark, rows
	case b.Kind == turn.UserBlock:
		return (ink.Cyan | ink.Bold).Of("›"), l.message(b.Message)
	case b.Kind == turn.TextBlock:
		return ink.Plain.Of("●"), e.stream.Rows(b.Text(), l.width)
	case b.Kind == turn.ReasoningBlock:
		return ink.Faint.Of("∴"), l.tail(b.Text(), e.counter.count(b.Text()), reasoningRows, thought)
	case b.Kind == turn.ToolBlock:
		return statusMark(b.Tool.Status), l.tool(b, e.counter.count(b.Text()))
	case b.Kind == turn.PromptBlock:
		return l.prompt(b)
	case b.Kind == turn.FileBlock:
		about := fmt.Sprintf("  %s · %s", humanize.IBytes(uint64(max(b.File.Size, 0))), b.File.Path)
		return ink.Blue.Of("↑"), ink.Line{ink.Bold.Of(l.say.Sent + " "), ink.Plain.Of(b.File.Name), ink.Faint.Of(about)}.Wrap(l.width)
	default:
		return ink.Yellow.Of("◆"), ink.Plain.Line(strings.TrimSpace(b.Notice.Text)).Wrap(l.width)
	}
}

func (l look) message(m *turn.Message) []ink.Line {
	rows := l.head(m.Text, messageRows, func(text string, width int) []ink.Line { return ink.Bold.Line(text).Wrap(width) })
	for _, image := range m.Images {
		rows = append(rows, ink.Faint.Line("▣ "+filepath.Base(image)).Wrap(l.width)...)
	}
	if m.Sender != "" {
		rows = append(rows, ink.Faint.Line(fmt.Sprintf(l.say.From, m.Sender)).Wrap(l.width)...)
	}
	return rows
}

func thought(text string, width int) []ink.Line {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	return (ink.Faint | ink.Italic).Line(strings.ReplaceAll(text, "**", "")).Wrap(width)
}

func (l look) prompt(b *turn.Block) (ink.Span, []ink.Line) {
	mark, verdict := ink.Yellow.Of("?"), l.say.Undecided
	subject := b.Prompt.Subject
	if subject == "" && len(b.Prompt.Fields) > 0 {
		subject = b.Prompt.Fields[0].Label
	}
	var answers []string
	if d := b.Decision; d != nil {
		mark, verdict = ink.Yellow.Of("⊘"), l.verdict(b.Prompt, d)
		if d.Choice == turn.Allow || d.Choice == turn.AllowSession {
			mark = ink.Green.Of("✓")
		}
		for _, id := range slices.Sorted(maps.Keys(d.Values)) {
			answers = append(answers, d.Values[id]...)
		}
	}
	rows := []ink.Line{ink.Line{ink.Bold.Of(verdict), ink.Faint.Of("  " + ink.OneLine(subject))}.Truncate(l.width)}
	if len(answers) > 0 {
		rows = append(rows, branch(ink.Plain.Line(strings.Join(answers, ", ")).Wrap(l.width-2))...)
	}
	return mark, rows
}

// verdict says how a prompt was settled, and by whom.
func (l look) verdict(p *turn.Prompt, d *turn.Decision) string {
	verdict := l.say.Declined
	switch {
	case d.Choice == turn.Allow && !p.IsApproval():
		verdict = l.say.Answered
	case d.Choice == turn.Allow:
		verdict = l.say.Allowed
	case d.Choice == turn.AllowSession:
		verdict = l.say.AllowedSession
	case d.Choice == turn.Expired:
		verdict = l.say.Expired
	case d.Choice == turn.Withdrawn:
		verdict = l.say.Withdrawn
	}
	if d.By != "" {
		return fmt.Sprintf(l.say.DecidedBy, verdict, ink.OneLine(d.By))
	}
	return verdict
}

func (l look) button(a turn.Action) []ink.Line {
	return ink.Line{ink.Faint.Of(fmt.Sprintf(l.say.Button, a.Label)), ink.Cyan.Of(a.Text)}.Wrap(l.width)
}

func (l look) ending(s *turn.State) (ink.Span, []ink.Line) {
	mark, outcome := ink.Faint.Of("◇"), ink.Faint.Of(l.say.Done)
	switch s.End.Status {
	case turn.Failed:
		mark, outcome = ink.Red.Of("✗"), (ink.Red | ink.Bold).Of(l.say.Failed)
	case turn.Interrupted:
		mark, outcome = ink.Yellow.Of("■"), ink.Yellow.Of(l.say.Interrupted)
	case turn.Cut:
		mark, outcome = ink.Yellow.Of("■"), ink.Yellow.Of(l.say.Cut)
	}
	facts := " · " + l.say.Duration(s.End.Duration)
	if s.End.Tokens > 0 {
		facts += " · " + fmt.Sprintf(l.say.Tokens, humanize.Comma(s.End.Tokens))
	}
	if s.End.FilesChanged > 0 {
		facts += " · " + l.say.FilesChanged.Of(s.End.FilesChanged)
	}
	rows := ink.Line{outcome, ink.Faint.Of(facts)}.Wrap(l.width)
	if s.End.Reason != "" {
		rows = append(rows, ink.Plain.Line(s.End.Reason).Wrap(l.width)...)
	}
	if s.End.Note != "" {
		rows = append(rows, ink.Faint.Line(s.End.Note).Wrap(l.width)...)
	}
	if l.expanded || slices.ContainsFunc(s.Plan, func(step turn.Step) bool { return !step.Done }) {
		rows = append(rows, Plan(s.Plan, l.width)...)
	}
	return mark, rows
}

// Plan draws a plan, one row for each step.
func Plan(steps []turn.Step, width int) (rows []ink.Line) {
	for _, step := range steps {
		mark, style := ink.Faint.Of("□ "), ink.Plain
		if step.Done {
			mark, style = ink.Green.Of("✓ "), ink.Faint
		} else if step.Active {
			mark, style = ink.Cyan.Of("▸ "), ink.Cyan
		}
		rows = append(rows, ink.Line{mark, style.Of(cmp.Or(ink.OneLine(step.Text), "…"))}.Truncate(width))
	}
	return rows
}
