package transcript

import (
	"fmt"
	"time"

	"fcb/runner/turn"
	"fcb/tui/ink"
	"fcb/tui/markdown"
)

// Shell is a command that the user has run, which belongs to no turn.
type Shell struct {
	script   string
	output   string
	status   turn.Status
	exitCode int

	start, finish time.Time
	revision      int
}

// NewShell returns a command that has just begun.
func NewShell(script string) *Shell {
	return &Shell{script: script, status: turn.Running, start: time.Now()}
}

// SetOutput replaces what the command has printed.
func (s *Shell) SetOutput(text string) {
	if text != s.output {
		s.output = text
		s.revision++
	}
}

// Finish records how the command has ended.
func (s *Shell) Finish(status turn.Status, exitCode int) {
	s.status, s.exitCode, s.finish = status, exitCode, time.Now()
	s.revision++
}

// Running reports whether the command has yet to finish.
func (s *Shell) Running() bool { return s.status == turn.Running }

// Elapsed is how long the command has taken.
func (s *Shell) Elapsed(now time.Time) time.Duration {
	if s.Running() {
		return max(now.Sub(s.start), 0)
	}
	return s.finish.Sub(s.start)
}

// AddShell adds a command, and goes on showing it as it changes.
func (t *Transcript) AddShell(s *Shell) { t.entries = append(t.entries, &entry{shell: s}) }

func (l look) shell(s *Shell) (ink.Span, []ink.Line) {
	title := append(ink.Bold.Line(l.say.YouRan+" "), markdown.Shell(ink.OneLine(s.script))...)
	if s.status == turn.Completed {
		title = append(title, ink.Faint.Of(" · "+fmt.Sprintf(l.say.Exit, 0)))
	}
	inner := l.inBranch()
	inner.unabridged = l.say.RedirectKeeps
	body := inner.printed(s.output, new(lineCounter).count(s.output), shellRows, !s.Running())
	return statusMark(s.status), append(append(title, l.outcome(s.status, s.exitCode)...).Wrap(l.width), branch(body)...)
}
