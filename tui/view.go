package tui

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"fcb/runner"
	"fcb/tui/editor"
	"fcb/tui/ink"
)

const (
	maxEditorRows  = 10
	maxWaitingRows = 3
	promptMark     = "› "
)

func (c *chat) View() string {
	if c.width == 0 {
		return ""
	}
	now, d := time.Now(), c.dialog()
	var bottom []ink.Line
	switch {
	case c.feed.lost != nil:
		bottom = append(bottom, ink.Yellow.Line("  "+fmt.Sprintf(c.say.Reconnecting, ink.OneLine(c.feed.lost.Error()))).Truncate(c.width))
	case len(c.prompts) > 0 && c.overlay != nil:
		bottom = c.promptWaits(c.say.CloseFirst)
	case len(c.prompts) > 0 && d == nil:
		bottom = c.promptWaits(c.say.ClearFirst)
	case d == nil && c.shell.running(): // Esc is for it first
		bottom = append(c.activity(c.transcript.Running(), "", now), c.waitingRows()...)
		bottom = append(bottom, c.spinning(ink.Bold.Of(c.say.ShellRunning), c.shell.shown.Elapsed(now), c.say.EscInterrupts))
	case d == nil:
		bottom = append(c.activity(c.transcript.Running(), c.say.EscInterrupts, now), c.waitingRows()...)
	}
	hint := c.say.HelpHint
	if d != nil {
		bottom, hint = append(bottom, d.view(c.width, c.height-len(bottom)-1)...), ""
	} else {
		bottom = slices.Concat(bottom, c.offer.view(c.width, c.height/3), c.completion.above(c.width, c.height/3), c.editorBox())
	}
	key, _ := runner.ParseKey(c.Session)
	took, facts := elapsed(c.transcript.Latest(), now), sessionFacts(c.say, key, c.info)
	bottom = append(bottom, c.status(key.Project, c.info.Model, c.info.Usage, took, hint, facts...))
	c.followCursor(bottom)
	return c.draw(bottom, now)
}

// promptWaits tells of a prompt that does not have the keyboard, and of the way to it.
func (c *chat) promptWaits(way string) []ink.Line {
	return ink.Line{(ink.Yellow | ink.Bold).Of("? " + promptTitle(c.say, c.prompts[0].Prompt)), ink.Plain.Of(" " + way)}.Wrap(c.width)
}

// followCursor finds the drawn cursor, the only reversed cell below the transcript.
func (c *chat) followCursor(bottom []ink.Line) {
	for y, row := range bottom {
		for i, span := range row {
			if span.Style&ink.Reverse != 0 {
				c.out.moveCaret(row[:i].Width(), c.height-len(bottom)+y)
			}
		}
	}
}

func (c *chat) editorBox() []ink.Line {
	rows, x, y := c.editor.View(c.width-2*boxInset-2, max(1, min(maxEditorRows, c.height/3)))
	if c.editor.Empty() {
		rows[0] = ink.Faint.Line(c.placeholder())
	}
	rows[y] = withCursor(rows[y], x)
	var attached []string
	for _, image := range append(imagesIn(c.editor.Shown(), c.dir()), c.Images...) {
		attached = append(attached, "▣ "+ink.OneLine(filepath.Base(image)))
	}
	mark, hint, frame := (ink.Cyan | ink.Bold).Of(promptMark), strings.Join(attached, "  "), ink.Faint
	switch {
	case c.offer.open:
		hint = fmt.Sprintf(c.say.OfferKeys, c.offer.chosen+1, len(c.offer.items))
	case c.editor.Command():
		mark, hint, frame = (ink.Magenta | ink.Bold).Of("$ "), c.say.ShellKeys, ink.Magenta
		if c.burst.stage == lineEnded {
			hint = c.say.EnterAgain
		}
	case strings.HasPrefix(c.editor.Shown(), editor.CommandMark):
		hint = joinFacts(c.say.NotTyped, hint)
	}
	return box(nil, ink.Hang(mark, ink.Spaces(2), rows), hint, frame, c.width)
}

func (c *chat) placeholder() string {
	switch {
	case len(c.offer.items) > 0:
		return fmt.Sprintf(c.say.TabOffers, c.offer.labels())
	case c.transcript.Running() != nil:
		return c.say.Steer
	case c.info.Plan:
		return c.say.AskForPlan
	}
	return c.say.Ask
}

func (c *chat) waitingRows() (rows []ink.Line) {
	for _, w := range c.waiting[max(0, len(c.waiting)-maxWaitingRows):] {
		var state string
		switch {
		case w.command:
			state = c.say.Executing
		case w.receipt == nil:
			state = c.say.Sending
		case w.receipt.Steered:
			state = c.say.Steering
		case w.receipt.Blocked:
			state = c.say.Blocked
		default:
			state = fmt.Sprintf(c.say.Queued, w.receipt.Position)
		}
		rows = append(rows, ink.Line{ink.Faint.Of("  ↳ " + state), ink.Italic.Of(ink.OneLine(w.text))}.Truncate(c.width))
	}
	return rows
}

func (c *chat) banner() []ink.Line {
	about := c.Session
	if c.Served(c.Session) {
		about = joinFacts(about, c.say.Attached)
	}
	lines := []ink.Line{
		nil,
		{(ink.Magenta | ink.Bold).Of("fcb"), ink.Faint.Of(" " + c.Version + " · "), ink.Plain.Of(tilde(c.dir()))},
		ink.Faint.Line(about),
	}
	if c.info.Task != "" {
		lines = append(lines, ink.Line{ink.Faint.Of(c.say.TaskIs), ink.Plain.Of(ink.OneLine(c.info.Task))})
	}
	if c.Demo {
		lines = append(lines, nil, ink.Yellow.Line(c.say.Demo))
	}
	return lines
}

func tilde(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path+"/", home+"/") {
		return "~" + path[len(home):]
	}
	return path
}
