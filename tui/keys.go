package tui

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"fcb/runner"
	"fcb/runner/turn"
	"fcb/tui/ink"
)

// noticeTime is how long a prompt must have been on the screen before a key can have been meant for it.
const noticeTime = 300 * time.Millisecond

// key handles a key, and sees to it that no burst of them both begins and runs a shell command.
func (c *chat) key(key tea.KeyMsg) tea.Cmd {
	if key.Paste {
		key.Runes = append(key.Runes, []rune(c.in.nextPaste())...)
	}
	if c.burst.key(key, &c.editor) {
		return nil
	}
	wasCommand := c.editor.Command()
	cmd := c.dispatch(key)
	if !wasCommand && c.editor.Command() {
		c.burst.stage = oneLine
	}
	return cmd
}

// dispatch gives a key to the first of these that wants it: the screen, a dialog, a list and the editor.
func (c *chat) dispatch(key tea.KeyMsg) tea.Cmd {
	if c.overlay != nil || !c.editor.Empty() { // this key may be the one that uncovers a prompt
		c.prompted = time.Now()
	}
	if key.Type == tea.KeyCtrlC {
		return c.cancelOrQuit()
	}
	c.quitBy = time.Time{}
	d := c.dialog()
	if p, asking := d.(*promptDialog); asking && (time.Since(c.prompted) < noticeTime || !p.wants(key)) {
		d = nil
	}
	paging := key.Type == tea.KeyPgUp || key.Type == tea.KeyPgDown
	if !key.Paste && (d == nil || !paging) {
		if key.Type == tea.KeyCtrlZ && c.Served(c.Session) { // a suspended terminal must not count as watching; it reconnects when it is back
			c.feed.cancel()
		}
		if cmd, handled := c.update(key); handled {
			return cmd
		}
	}
	if d != nil {
		return d.key(key)
	}
	if c.offer.key(key, &c.editor) {
		return nil
	}
	if c.completion.key(key, &c.editor) {
		return c.complete()
	}
	return c.editorKey(key)
}

// keyName is empty for a paste or a burst of text, which could spell a key's name.
func keyName(key tea.KeyMsg) string {
	if key.Paste || key.Type == tea.KeyRunes && len(key.Runes) != 1 {
		return ""
	}
	return key.String()
}

// keyNames is for where letters are keys, not text. A slow link delivers several as one message.
func keyNames(key tea.KeyMsg) []string {
	if key.Type == tea.KeyRunes && !key.Paste && !key.Alt {
		return strings.Split(string(key.Runes), "")
	}
	return []string{keyName(key)}
}

func (c *chat) editorKey(key tea.KeyMsg) tea.Cmd {
	name, empty := keyName(key), c.editor.Empty()
	word, _ := c.editor.Word()
	switch {
	case name == "enter" && c.editor.Command() && strings.HasSuffix(word, `\`): // which the shell needs too
		c.editor.Paste("\n")
	case name == "enter" && c.editor.Command():
		return c.runShell()
	case name == "enter" && strings.HasSuffix(word, `\`):
		c.editor.Complete(strings.TrimSuffix(word, `\`) + "\n")
	case name == "enter":
		return c.send()
	case name == "esc" && c.shell.running():
		c.shell.stop()
	case name == "esc" && c.editor.Command():
		c.stashText()
	case name == "esc":
		return c.interrupt()
	case name == "ctrl+d" && empty:
		return tea.Quit
	case name == "ctrl+g":
		return c.editOutside()
	case name == "ctrl+p":
		return c.pickSession()
	case name == "ctrl+r":
		c.pickEntry()
	case name == "shift+tab":
		return c.togglePlan()
	case c.editor.TypeCommand(key):
	case isHelpKey(key) && empty:
		c.overlay = &help{chat: c}
	case name == "tab":
	case c.editor.Key(key):
	case name == "up":
		c.history.Move(&c.editor, -1)
	case name == "down":
		c.history.Move(&c.editor, 1)
	}
	return c.complete()
}

// cancelOrQuit closes a dialog, clears the editor or stops a shell command, and quits when it is pressed again.
func (c *chat) cancelOrQuit() tea.Cmd {
	if time.Now().Before(c.quitBy) {
		return tea.Quit
	}
	if c.overlay == nil {
		if c.shell.running() && c.editor.Empty() {
			c.shell.stop()
		}
		c.stashText() // up brings it back
	}
	if _, noModel := c.overlay.(*welcome); noModel { // there is no chat to go back to
		return tea.Quit
	}
	c.overlay, c.completion, c.offer.open, c.quitBy = nil, completion{}, false, time.Now().Add(flashTime)
	warning := c.say.QuitWarning
	if c.transcript.Running() != nil && c.Served(c.Session) {
		warning = c.say.QuitLeavesTurn
	} else if c.transcript.Running() != nil {
		warning = c.say.QuitStopsTurn
	}
	return tea.Batch(c.flash(ink.Yellow, warning), c.warnOfOtherTurns())
}

// warnOfOtherTurns says if quitting would stop a turn in a session that the screen has left.
func (c *chat) warnOfOtherTurns() tea.Cmd {
	own := slices.DeleteFunc(slices.Clone(c.left), func(session string) bool { return session == c.Session || c.Served(session) })
	if len(own) == 0 {
		return nil
	}
	return async(func() ([]runner.Session, error) { return c.Client.Sessions(c.ctx) }, func(all []runner.Session, _ error) tea.Cmd {
		if !slices.ContainsFunc(all, func(s runner.Session) bool { return s.Running != "" && slices.Contains(own, s.Key) }) {
			return nil
		}
		return c.flash(ink.Yellow, c.say.QuitStopsOther)
	})
}

func (c *chat) interrupt() tea.Cmd {
	c.transcript.Follow()
	if c.transcript.Running() == nil && len(c.waiting) == 0 {
		return nil
	}
	to, sent := c.destination, c.sent
	return c.attempt(func() error {
		<-sent
		if err := c.Client.Interrupt(c.ctx, to.session(), ""); !errors.Is(err, runner.ErrStale) {
			return err
		}
		return nil
	}, c.report)
}

// editOutside lets the user's own editor work on the text.
func (c *chat) editOutside() tea.Cmd {
	file, err := os.CreateTemp("", "fcb-*.md")
	if err != nil {
		return c.report(err)
	}
	_, err = file.WriteString(c.editor.Text())
	if err := errors.Join(err, file.Close()); err != nil {
		return c.report(errors.Join(err, os.Remove(file.Name())))
	}
	program := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	command := exec.Command("sh", "-c", program+` "$1"`, "sh", file.Name()) // the variable can hold arguments
	command.Stdin, command.Stdout = c.in.File, c.out.File
	return tea.ExecProcess(command, func(runErr error) tea.Msg {
		text, err := readDraft(file.Name())
		_ = os.Remove(file.Name())
		return resultMsg(func() tea.Cmd {
			if err := cmp.Or(runErr, err); err != nil {
				c.note(turn.Notice{Text: fmt.Sprintf(c.say.EditorFailed, program, err)})
			} else {
				c.editor.SetText(strings.TrimRight(string(text), "\r\n"))
			}
			return tea.EnableMouseCellMotion
		})
	})
}

// readDraft reads what an editor has saved. It may be too long to send, and can then be edited again, up to a point.
func readDraft(path string) ([]byte, error) {
	const most = 16 * runner.MaxMessageBytes
	if info, err := os.Stat(path); err == nil && info.Size() > most {
		return nil, &os.PathError{Op: "read", Path: path, Err: syscall.EFBIG}
	}
	return os.ReadFile(path)
}
