package tui

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"fcb/runner"
	"fcb/runner/turn"
	"fcb/tui/editor"
	"fcb/tui/ink"
)

// Options configure the interactive chat.
type Options struct {
	Client  runner.Client
	Session string
	Demo    bool     // the model is scripted
	Version string   // fcb's
	Notes   []string // warnings to show at the start
	Images  []string // attached to the first message
	Env     []string // of shell commands
	Ways    []Way    // shown if Ready finds no model

	Served  func(session string) bool                       // whether it runs in `fcb serve`, where turns outlive the chat
	Ready   func(ctx context.Context, project string) error // optional; see runner.Engine.Ready
	History string                                          // the file that keeps what was typed; optional
	Mask    func(string) string                             // hides secrets from that file and from a shell command's output
}

// Way is a shell command that gives Codex a model, such as a login.
type Way struct{ Purpose, Command string }

// Outcome is how the user left the chat.
type Outcome struct {
	Session  string // the one that was open, unless it is empty
	Running  bool   // its turn had not ended
	WantDemo bool   // Codex has no model, and the user took the demo
}

// drainTime is how long leaving waits for messages that are still on their way to the engine, and for a shell command to stop.
const drainTime = 2 * time.Second

// Chat runs the terminal UI until the user leaves or ctx ends.
func Chat(ctx context.Context, opts Options) (Outcome, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c := newChat(ctx, newTerminal(), opts)
	err := c.run(ctx, c)
	drain(c.sent)
	if c.shell != nil {
		c.shell.stop()
		drain(c.shell.done)
	}
	outcome := Outcome{Running: c.transcript.Running() != nil, WantDemo: c.wantDemo}
	if c.transcript.Latest() != nil {
		outcome.Session = c.Session
	}
	return outcome, errors.Join(err, c.fatal)
}

func drain(done <-chan struct{}) {
	select {
	case <-done:
	case <-time.After(drainTime):
	}
}

// chat is the model of the interactive chat.
type chat struct {
	screen
	Options
	ctx context.Context

	feed      *feed
	info      runner.Session
	infoAsked *time.Time // when the latest refresh began; one that finds another pointer here is out of date
	projects  []runner.Project
	left      []string      // sessions that were on the screen before, where a turn may still run
	notes     []turn.Notice // said here since the last message, and so in no history
	offer     offer
	shell     *shellRun // the latest command; once it has ended, it is forgotten with the notes

	editor      editor.Editor
	burst       burst
	history     *editor.History
	completion  completion
	waiting     []waiting // sent, but not yet heard
	destination *destination
	sent        <-chan struct{} // closed once everything sent has reached the engine
	unsent      runner.Input    // the last that failed, whose id a second try keeps

	prompts  []*promptDialog // oldest first
	prompted time.Time       // when the first came up
	overlay  dialog          // opened by the user, and so above prompts

	quitBy   time.Time // until when Ctrl+C quits
	wantDemo bool
	fatal    error
}

// dialog takes the editor's place.
type dialog interface {
	key(tea.KeyMsg) tea.Cmd
	view(width, height int) []ink.Line
}

// resultMsg carries what to do with the result of a call, back on the UI's goroutine.
type resultMsg func() tea.Cmd

// async runs a call in the background, and then a function of its result.
func async[T any](call func() (T, error), then func(T, error) tea.Cmd) tea.Cmd {
	return func() tea.Msg {
		result, err := call()
		return resultMsg(func() tea.Cmd { return then(result, err) })
	}
}

func newChat(ctx context.Context, t *terminal, opts Options) *chat {
	sent := make(chan struct{})
	close(sent)
	c := &chat{screen: newScreen(t), Options: opts, ctx: ctx, sent: sent, history: editor.OpenHistory(opts.History)}
	c.editor = editor.New(t.say)
	c.destination = newDestination(opts.Session)
	c.clicked = c.takeButton
	for _, note := range opts.Notes {
		c.notes = append(c.notes, turn.Notice{Text: note})
	}
	return c
}

func (c *chat) Init() tea.Cmd { return tea.Batch(c.watch(), c.checkReady()) }

func (c *chat) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case resultMsg:
		cmd = msg()
	case tea.KeyMsg:
		cmd = tea.Batch(c.key(msg), c.refreshIfOld())
	case pauseMsg:
		c.burst.flush(&c.editor)
		c.burst.stage = noCommand
	case tickMsg:
		c.update(msg)
		c.burst.flush(&c.editor)
		if c.shell.running() {
			c.shell.showOutput(liveOutput)
		}
	default:
		cmd, _ = c.update(msg)
	}
	c.cover = nil
	if v, shown := c.overlay.(*diffView); shown {
		c.cover = v.body
	}
	turnRuns := c.transcript.Running() != nil && c.feed.lost == nil
	return c, tea.Batch(cmd, c.animate(turnRuns || c.shell.running() || c.burst.pasted != nil))
}

func (c *chat) checkReady() tea.Cmd {
	if c.Ready == nil {
		return nil
	}
	project := projectOf(c.Session)
	return c.attempt(func() error { return c.Ready(c.ctx, project) }, func(err error) tea.Cmd {
		if errors.Is(err, runner.ErrNoModel) {
			c.overlay = &welcome{chat: c}
			return nil
		}
		return c.report(err)
	})
}

// attempt is async for a call whose only result is an error.
func (c *chat) attempt(call func() error, failed func(error) tea.Cmd) tea.Cmd {
	return func() tea.Msg {
		if err := call(); err != nil && c.ctx.Err() == nil {
			return resultMsg(func() tea.Cmd { return failed(err) })
		}
		return nil
	}
}

func (c *chat) report(err error) tea.Cmd {
	notice, _ := runner.RefusalNotice(err)
	c.note(turn.Notice{Text: err.Error(), Actions: notice.Actions})
	return nil
}

// note adds something to the transcript that only this terminal sees.
func (c *chat) note(notice turn.Notice) {
	if notice.Text == "" && notice.Diff == "" {
		return
	}
	c.notes = append(c.notes, notice)
	c.offer.hearReply(&notice)
	c.transcript.Apply(turn.Event{Kind: turn.Noticed, Notice: &notice})
}

// forgetNotes keeps what only this terminal has shown from being shown again below a later history.
func (c *chat) forgetNotes() {
	c.notes = nil
	if !c.shell.running() {
		c.shell = nil
	}
}

// takeButton puts a button's text in the editor, for Enter to send.
func (c *chat) takeButton(button turn.Action) {
	c.stashText()
	c.editor.SetText(button.Text)
}

// stashText empties the editor into the history.
func (c *chat) stashText() {
	if !c.editor.Empty() {
		c.history.Add(c.editor.Entry(), c.Mask)
	}
	c.editor.SetText("")
	c.completion, c.offer.open = completion{}, false
}

func (c *chat) closeOverlay() { c.overlay = nil }

// dialog returns the dialog that has the keyboard, or nil. A prompt waits for a message that
// is being written, so that neither a letter in it nor the Enter after it approves anything.
func (c *chat) dialog() dialog {
	if c.overlay == nil && len(c.prompts) > 0 && c.editor.Empty() {
		return c.prompts[0]
	}
	return c.overlay
}

// dir is where the session works, once that is known.
func (c *chat) dir() string {
	if c.info.Dir != "" {
		return c.info.Dir
	}
	for _, project := range c.projects {
		if project.Name == projectOf(c.Session) {
			return project.Path
		}
	}
	return ""
}

func projectOf(session string) string {
	key, _ := runner.ParseKey(session) // the engine says what is wrong with a bad one
	return key.Project
}

// NewSession returns the key of a local session that nobody has used.
func NewSession(project string) string {
	return runner.Key{Project: project, Place: runner.Local, Chat: strings.ToLower(rand.Text()[:8])}.String()
}
