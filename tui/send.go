package tui

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/dustin/go-humanize"

	"fcb/runner"
	"fcb/runner/config"
	"fcb/runner/turn"
	"fcb/runner/words"
	"fcb/tui/editor"
	"fcb/tui/ink"
)

// waiting is a message that the model has not heard yet, or a command that has not replied.
type waiting struct {
	id, text string
	command  bool
	receipt  *turn.Receipt
}

func newInput(session, text, locale string) runner.Input {
	return runner.Input{ID: "terminal-" + rand.Text(), Session: session, Text: text, Owner: true, Locale: locale}
}

func (c *chat) newInput(text string) runner.Input { return newInput(c.Session, text, c.locale) }

// CheckSize refuses a message that is too long for Codex.
func CheckSize(size int) error { return checkSize(&words.For(config.LocaleEN).Terminal, size) }

func checkSize(say *words.Terminal, size int) error {
	if size <= runner.MaxMessageBytes {
		return nil
	}
	return fmt.Errorf(say.TooLong, humanize.Bytes(runner.MaxMessageBytes))
}

// send hands the editor's text to the engine. If that fails, the editor gets it back.
func (c *chat) send() tea.Cmd {
	in := c.newInput(strings.TrimRight(c.editor.Text(), " \t\n"))
	switch err := checkSize(c.say, len(in.Text)); {
	case in.Text == "":
		return nil
	case in.Text == "/quit", in.Text == "/exit":
		return tea.Quit
	case err != nil:
		return c.report(err)
	case in.Text == c.unsent.Text && in.Session == c.unsent.Session: // it may have arrived after all
		in.ID = c.unsent.ID
	}
	draft := c.editor
	c.history.Add(editor.Entry{Text: in.Text}, c.Mask)
	c.editor.SetText("")
	c.completion, c.unsent = completion{}, runner.Input{}
	if c.feed.history == nil { // or else they have yet to be drawn below it
		c.forgetNotes()
	}
	c.transcript.Follow()
	c.offer.sent(in.Text)

	name, args, isCommand := runner.ParseCommand(in.Text)
	if s, isSetting := c.settings()[name]; isSetting && len(args) == 0 {
		return c.pickSetting("/"+name, s)
	}
	images, earlier := c.Images, slices.Clone(c.waiting)
	in.Images = slices.Concat(images, imagesIn(draft.Shown(), c.dir()))
	c.waiting = append(c.waiting, waiting{id: in.ID, text: in.Text, command: isCommand})
	if !isCommand {
		c.Images = nil
	}
	return async(c.deliver(in, isCommand), func(reply runner.Reply, err error) tea.Cmd {
		if isCommand || err != nil {
			c.settle(in.ID)
		}
		if err == nil {
			return c.take(reply, earlier)
		}
		c.unsent = in
		if c.editor.Empty() { // otherwise the history has it
			c.editor, c.Images = draft, images
		}
		if c.feed.lost != nil { // the screen says why, for as long as that is so
			return c.flash(ink.Red, c.say.NotSent)
		}
		return c.report(err)
	})
}

// execute runs a slash command that was chosen, not typed.
func (c *chat) execute(text string) tea.Cmd {
	c.forgetNotes()
	c.transcript.Follow()
	earlier := slices.Clone(c.waiting)
	return async(c.deliver(c.newInput(text), true), func(reply runner.Reply, err error) tea.Cmd {
		if err != nil {
			return c.report(err)
		}
		return c.take(reply, earlier)
	})
}

// togglePlan enters or leaves plan mode. The status line shows that at once, so the
// reply is shown only if it is a refusal, or if a turn has yet to end in the other mode.
func (c *chat) togglePlan() tea.Cmd {
	text, want := "/plan", !c.info.Plan
	if !want {
		text = "/plan off"
	}
	c.info.Plan, c.infoAsked = want, nil
	var after runner.Session
	return async(c.executeAndDescribe(text, &after), func(reply runner.Reply, err error) tea.Cmd {
		if err != nil {
			c.report(err)
		} else if after.Plan != want || after.Running != "" {
			c.note(reply.Notice)
		}
		return c.refresh()
	})
}

// executeAndDescribe starts a command. The function that it returns waits for the reply, and then describes the session in after.
func (c *chat) executeAndDescribe(text string, after *runner.Session) func() (runner.Reply, error) {
	await, to := c.deliver(c.newInput(text), true), c.destination
	return func() (runner.Reply, error) {
		reply, err := await()
		if err == nil {
			*after, err = c.Client.Session(c.ctx, to.session())
		}
		return reply, err
	}
}

// take shows a reply, in the session that the conversation is in now. What was sent earlier stays behind.
func (c *chat) take(reply runner.Reply, earlier []waiting) tea.Cmd {
	cmd := c.refresh()
	if session := c.destination.session(); reply.Session != "" && session != c.Session {
		for _, w := range earlier {
			c.settle(w.id)
		}
		cmd = c.show(session)
	}
	if reply.Started != "" {
		c.Images = nil
	}
	c.note(reply.Notice)
	if reply.Diff != "" && c.dialog() == nil && c.editor.Empty() { // it takes no keyboard that is in use
		c.overlay = newDiffView(&c.screen, reply.Notice, c.closeOverlay)
	}
	return cmd
}

// settle stops showing an input as waiting.
func (c *chat) settle(id string) {
	c.waiting = slices.DeleteFunc(c.waiting, func(w waiting) bool { return w.id == id })
}

// destination is the session that input goes to. A command's reply changes it
// before the next input leaves, which can be before the screen has followed.
type destination struct{ key atomic.Pointer[string] }

func newDestination(session string) *destination {
	d := new(destination)
	d.key.Store(&session)
	return d
}

func (d *destination) session() string { return *d.key.Load() }

// deliver starts to send input behind all that was sent before, and returns a wait for the outcome.
func (c *chat) deliver(in runner.Input, isCommand bool) func() (runner.Reply, error) {
	to, earlier, done := c.destination, c.sent, make(chan struct{})
	c.sent = done
	var reply runner.Reply
	var err error
	go func() {
		defer close(done)
		<-earlier
		in.Session = to.session()
		if isCommand {
			reply, err = c.Client.Execute(c.ctx, in)
		} else {
			err = c.Client.Submit(c.ctx, in)
		}
		if reply.Session != "" {
			to.key.Store(&reply.Session)
		}
	}()
	return func() (runner.Reply, error) {
		<-done
		return reply, err
	}
}

// imagePath matches an image's path as a terminal writes that of a dropped
// file, quoted or with its spaces escaped, or as an @mention.
var imagePath = sync.OnceValue(func() *regexp.Regexp {
	const extension = `\.(?:png|jpe?g|gif|webp)`
	return regexp.MustCompile(`(?i)@?'[^'\n]+` + extension + `'|@?"[^"\n]+` + extension + `"|[@/~](?:\\.|[^\s\\])*?` + extension + `\b`)
})

// imagesIn finds the images that a message names by @mention or absolute path.
// A bare name is only talk about a file.
func imagesIn(text, dir string) (images []string) {
	for _, match := range imagePath().FindAllString(text, -1) {
		path, mentioned := strings.CutPrefix(match, "@")
		if path[0] == '\'' || path[0] == '"' {
			path = path[1 : len(path)-1]
		} else {
			path = strings.NewReplacer(`\\`, `\`, `\`, "").Replace(path)
		}
		path = config.ExpandHome(path)
		if mentioned && !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && filepath.IsAbs(path) && !slices.Contains(images, path) {
			images = append(images, path)
		}
	}
	return images
}
