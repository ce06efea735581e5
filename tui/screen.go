package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/lipgloss"

	"fcb/runner/turn"
	"fcb/tui/ink"
	"fcb/tui/transcript"
)

const (
	tickInterval = 100 * time.Millisecond
	flashTime    = 3 * time.Second
	wheelRows    = 3
	maxPlanRows  = 5
	spinner      = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
)

type (
	tickMsg      struct{}
	flashOverMsg int
)

// screen is what the chat and the replay share: a transcript that can be
// scrolled, folded and selected, above some rows of their own.
type screen struct {
	*terminal
	width, height int
	transcript    *transcript.Transcript
	cover         *transcript.Transcript // if not nil, shown instead of the transcript, as a diff is
	clicked       func(turn.Action)      // optional; told of a click on a button
	page          int                    // the height of the transcript's window
	ticking       bool
	flashed       ink.Line
	flashes       int
}

func newScreen(t *terminal) screen { return screen{terminal: t, transcript: transcript.New()} }

// window returns what is in view.
func (s *screen) window() *transcript.Transcript { return cmp.Or(s.cover, s.transcript) }

// pageRows is how far a page key scrolls.
func (s *screen) pageRows() int { return max(s.page-2, 1) }

// update handles the messages that are the screen's own, and reports whether this was one.
func (s *screen) update(msg tea.Msg) (cmd tea.Cmd, handled bool) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		s.width, s.height = cmp.Or(msg.Width, 80), cmp.Or(msg.Height, 24) // a bare pseudo-terminal has no size
	case tickMsg:
		s.ticking = false
	case flashOverMsg:
		if int(msg) == s.flashes {
			s.flashed = nil
		}
	case tea.ResumeMsg:
		return tea.EnableMouseCellMotion, true
	case tea.MouseMsg:
		return s.mouse(msg), true
	case tea.KeyMsg:
		s.window().Deselect()
		return s.key(msg.String())
	default:
		return nil, false
	}
	return nil, true
}

func (s *screen) key(key string) (cmd tea.Cmd, handled bool) {
	switch key {
	case "pgup":
		s.window().Scroll(-s.pageRows())
	case "pgdown":
		s.window().Scroll(s.pageRows())
	case "shift+up":
		s.window().Scroll(-1)
	case "shift+down":
		s.window().Scroll(1)
	case "ctrl+home":
		s.window().Rewind()
	case "ctrl+end":
		s.window().Follow()
	case "ctrl+o":
		s.transcript.ToggleAll()
	case "ctrl+y":
		if latest := s.transcript.Latest(); latest != nil && latest.End != nil {
			cmd = s.copyText(ink.Clean(latest.End.Answer))
		}
	case "ctrl+l":
		cmd = tea.ClearScreen
	case "ctrl+z":
		cmd = tea.Suspend
	default:
		return nil, false
	}
	return cmd, true
}

func (s *screen) mouse(m tea.MouseMsg) tea.Cmd {
	switch {
	case m.Button == tea.MouseButtonWheelUp:
		s.window().Scroll(-wheelRows)
	case m.Button == tea.MouseButtonWheelDown:
		s.window().Scroll(wheelRows)
	case m.Action == tea.MouseActionRelease:
		selected, button := s.window().Release()
		if button != nil && s.clicked != nil {
			s.clicked(*button)
		}
		return s.copyText(selected)
	case m.Action == tea.MouseActionMotion:
		s.window().Drag(m.X, m.Y)
	case m.Button == tea.MouseButtonLeft:
		s.window().Press(m.X, m.Y)
	}
	return nil
}

func (s *screen) copyText(text string) tea.Cmd {
	if text == "" {
		return nil
	}
	return tea.Batch(s.copy(text), s.flash(ink.Green, fmt.Sprintf(s.say.Copied, s.say.Lines.Of(strings.Count(text, "\n")+1))))
}

// flash shows a remark in the status line for a moment.
func (s *screen) flash(style ink.Style, text string) tea.Cmd {
	s.flashed, s.flashes = style.Line(text), s.flashes+1
	return after(flashTime, flashOverMsg(s.flashes))
}

// animate keeps the screen ticking while something moves, and only then.
func (s *screen) animate(moving bool) tea.Cmd {
	if !moving || s.ticking {
		return nil
	}
	s.ticking = true
	return after(tickInterval, tickMsg{})
}

func after(d time.Duration, msg tea.Msg) tea.Cmd {
	return tea.Tick(d, func(time.Time) tea.Msg { return msg })
}

// draw returns a frame that ends in some rows. In a tiny terminal their start is lost.
func (s *screen) draw(bottom []ink.Line, now time.Time) string {
	bottom = bottom[max(0, len(bottom)-s.height):]
	s.page = s.height - len(bottom)
	rows := s.window().View(s.say, s.width, s.page, now)
	if !s.window().Following() && s.page > 1 {
		rows[s.page-1] = ink.Spread(nil, ink.Yellow.Line(s.say.MoreBelow+" "), s.width)
	}
	painted := make([]string, 0, s.height)
	for _, row := range append(rows, bottom...) {
		painted = append(painted, row.Paint(s.colour))
	}
	return strings.Join(painted, "\n")
}

// activity draws what the running turn is doing, and the part of its plan that matters.
func (s *screen) activity(running *turn.State, hint string, now time.Time) []ink.Line {
	if running == nil {
		return nil
	}
	doing := ink.Bold.Of(s.say.Working)
	if n := len(running.Blocks); running.Retry != "" {
		doing = ink.Yellow.Of(fmt.Sprintf(s.say.Retrying, ink.OneLine(running.Retry)))
	} else if n > 0 && !running.Blocks[n-1].Done {
		switch running.Blocks[n-1].Kind {
		case turn.ReasoningBlock:
			doing.Text = s.say.Thinking
		case turn.PromptBlock:
			doing.Text = s.say.Waiting
		}
	}
	rows := []ink.Line{s.spinning(doing, max(now.Sub(running.Start), 0), hint)}

	room := min(maxPlanRows, s.height/8)
	next := slices.IndexFunc(running.Plan, func(step turn.Step) bool { return !step.Done })
	steps := running.Plan[max(0, min(next-room/2, len(running.Plan)-room)):]
	return append(rows, ink.Hang(ink.Spaces(2), ink.Spaces(2), transcript.Plan(steps[:min(room, len(steps))], s.width-2))...)
}

// spinning draws something that has been going on for a while.
func (s *screen) spinning(doing ink.Span, elapsed time.Duration, hint string) ink.Line {
	frames := []rune(spinner)
	return ink.Line{
		ink.Cyan.Of(string(frames[int(elapsed/tickInterval)%len(frames)]) + " "), doing,
		ink.Faint.Of(" " + joinFacts(s.say.Duration(elapsed.Truncate(time.Second)), hint)),
	}.Truncate(s.width)
}

// elapsed is how long a turn, which may be nil, has taken.
func elapsed(t *turn.State, now time.Time) time.Duration {
	switch {
	case t == nil:
		return 0
	case t.End != nil:
		return t.End.Duration
	}
	return now.Sub(t.Start).Truncate(time.Second)
}

// boxInset is how many cells a box takes on either side.
const boxInset = 2

// box frames some rows, with a title above and a hint below.
func box(title ink.Line, rows []ink.Line, hint string, style ink.Style, width int) []ink.Line {
	border, inner := lipgloss.RoundedBorder(), width-2*boxInset
	edge := func(left string, label ink.Line, right string) ink.Line {
		if label.Width() > 0 {
			label = slices.Concat(ink.Plain.Line(" "), label.Truncate(inner-2), ink.Plain.Line(" "))
		}
		fill := strings.Repeat(border.Top, max(inner+1-label.Width(), 0))
		return slices.Concat(style.Line(left+border.Top), label, style.Line(fill+right))
	}
	framed := []ink.Line{edge(border.TopLeft, title, border.TopRight)}
	for _, row := range rows {
		row = row.Truncate(inner)
		framed = append(framed, slices.Concat(ink.Line{style.Of(border.Left), ink.Spaces(1)}, row,
			ink.Line{ink.Spaces(inner + 1 - row.Width()), style.Of(border.Right)}))
	}
	return append(framed, edge(border.BottomLeft, ink.Faint.Line(hint), border.BottomRight))
}

// withCursor draws the cursor on a cell of a row.
func withCursor(row ink.Line, x int) ink.Line {
	before, rest := row.Split(x)
	if rest == nil {
		return append(before, ink.Reverse.Of(" "))
	}
	cluster, _ := ink.Grapheme(rest[0].Text)
	rest[0].Text = rest[0].Text[len(cluster):]
	return slices.Concat(before, (rest[0].Style | ink.Reverse).Line(cluster), rest)
}
