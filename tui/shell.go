package tui

import (
	"context"
	"errors"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"fcb/runner/shell"
	"fcb/runner/turn"
	"fcb/tui/editor"
	"fcb/tui/ink"
	"fcb/tui/transcript"
)

// liveOutput is how many bytes of a running command's output are masked and drawn at each tick.
const liveOutput = 16 << 10

// shellRun is a command that the user has typed after "!".
type shellRun struct {
	shown  *transcript.Shell
	output shell.Output
	mask   func(string) string
	stop   context.CancelFunc
	done   chan struct{}
}

// running reports whether there is a command, and it has not ended.
func (r *shellRun) running() bool { return r != nil && r.shown.Running() }

func (r *shellRun) showOutput(size int) { r.shown.SetOutput(r.mask(r.output.Last(size))) }

func (r *shellRun) finish(exitCode int, err error) {
	status := turn.Completed
	switch {
	case errors.Is(err, context.Canceled):
		status = turn.Interrupted
	case err != nil:
		status = turn.Failed
		_, _ = r.output.Write([]byte(err.Error()))
	case exitCode != 0:
		status = turn.Failed
	}
	r.showOutput(shell.MaxOutput)
	r.shown.Finish(status, exitCode)
}

// runShell runs the editor's text in the session's directory.
func (c *chat) runShell() tea.Cmd {
	script := strings.TrimSpace(strings.TrimPrefix(c.editor.Text(), editor.CommandMark))
	if script == "" {
		return nil
	}
	if c.shell.running() {
		return c.flash(ink.Yellow, c.say.ShellBusy)
	}
	c.stashText()
	ctx, stop := context.WithCancel(c.ctx)
	run := &shellRun{shown: transcript.NewShell(script), mask: c.Mask, stop: stop, done: make(chan struct{})}
	c.shell = run
	c.transcript.AddShell(run.shown)
	c.transcript.Follow()

	findDir := c.findDir(ctx)
	return async(func() (int, error) {
		defer close(run.done)
		defer stop()
		dir, err := findDir()
		if err != nil {
			return 0, err
		}
		return shell.Run(ctx, script, dir, c.Env, &run.output)
	}, func(exitCode int, err error) tea.Cmd {
		run.finish(exitCode, err)
		return c.refresh() // it may have changed the branch
	})
}

// findDir returns a function that finds the session's directory. It first waits for all
// that was sent before, since a command such as /task moves the conversation.
func (c *chat) findDir(ctx context.Context) func() (string, error) {
	to, sent, known := c.destination, c.sent, c.info
	return func() (string, error) {
		select {
		case <-sent:
		case <-ctx.Done():
			return "", ctx.Err()
		}
		if to.session() == known.Key { // so a command works while the engine is away
			return known.Dir, nil
		}
		info, err := c.Client.Session(ctx, to.session())
		return info.Dir, err
	}
}
