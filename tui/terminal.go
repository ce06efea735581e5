// Package tui is the terminal front end: the interactive chat, the replay of a
// recorded turn, and plain text for scripts.
package tui

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"fcb/runner/words"
	_ "fcb/tui/noprobe" // must be linked wherever Bubble Tea is
)

// terminal is the screen and keyboard that a program runs on.
type terminal struct {
	in     *input
	out    *output
	colour bool
	locale string
	say    *words.Terminal
}

func newTerminal() *terminal {
	locale := words.HostLocale()
	return &terminal{
		in: &input{File: os.Stdin}, out: &output{File: os.Stdout},
		colour: os.Getenv("NO_COLOR") == "", locale: locale, say: &words.For(locale).Terminal,
	}
}

// run shows a model until it quits or ctx ends, and restores the terminal either way.
func (t *terminal) run(ctx context.Context, model tea.Model) error {
	program := tea.NewProgram(model, tea.WithInput(t.in), tea.WithOutput(t.out),
		tea.WithAltScreen(), tea.WithMouseCellMotion(), tea.WithoutSignalHandler())
	t.in.tell = program.Send
	const patience = 300 * time.Millisecond
	done, stuck := make(chan error, 1), make(chan struct{})
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(patience, func() { close(stuck) })
		program.Quit()
	})()
	go func() {
		_, err := program.Run()
		done <- err
	}()
	select {
	case <-stuck: // drawing a huge text, which can take seconds
		return program.ReleaseTerminal()
	case err := <-done:
		if errors.Is(err, tea.ErrProgramKilled) && ctx.Err() != nil { // the terminal hung up
			return nil
		}
		return err
	}
}

// copy puts text on the clipboard: through the terminal, which works over SSH,
// and through the desktop's own tool, since some terminals ignore that.
func (t *terminal) copy(text string) tea.Cmd {
	return func() tea.Msg {
		_, _ = t.out.Write([]byte(ansi.SetSystemClipboard(text)))
		if tool := strings.Fields(clipboardTool()); len(tool) > 0 {
			command := exec.Command(tool[0], tool[1:]...)
			command.Stdin = strings.NewReader(text)
			_ = command.Run() // it need not be installed
		}
		return nil
	}
}

func clipboardTool() string {
	switch {
	case os.Getenv("SSH_TTY") != "":
		return ""
	case runtime.GOOS == "darwin":
		return "pbcopy"
	case os.Getenv("WAYLAND_DISPLAY") != "":
		return "wl-copy"
	case os.Getenv("DISPLAY") != "":
		return "xclip -selection clipboard"
	}
	return ""
}

// output moves the terminal's own, hidden cursor to the drawn one after each
// frame, because that is where an input method shows the Chinese being composed.
type output struct {
	*os.File
	caret atomic.Pointer[string] // the sequence that does so
}

func (o *output) Write(p []byte) (int, error) {
	caret := o.caret.Load()
	if caret == nil || !bytes.HasPrefix(p, []byte(ansi.CursorHomePosition)) {
		return o.File.Write(p)
	}
	n, err := o.File.Write(append(p[:len(p):len(p)], *caret...))
	return min(n, len(p)), err
}

func (o *output) moveCaret(x, y int) { o.caret.Store(new(ansi.CursorPosition(x+1, y+1))) }
