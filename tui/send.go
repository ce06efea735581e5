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

	tea "github.com/charmbracelet/bubbletea"
	"github.com/dustin/go-humanize"

	"fcb/runner"
	"fcb/runner/config"
	"fcb/runner/turn"
	"fcb/tui/ink"
)

// decider is the name that other screens show for a decision made in a terminal.
const decider = "terminal"

// waiting is a message that the model has not heard yet.
type waiting struct {
	id, text string
	receipt  *turn.Receipt
}

func newInput(session, text string) runner.Input {
	return runner.Input{ID: "terminal-" + rand.Text(), Session: session, Text: text, Owner: true}
}

// CheckSize refuses a message that is too long for Codex.
func CheckSize(size int) error {
	if size <= runner.MaxMessageBytes {
		return nil
	}
	return fmt.Errorf("a message can be %s at most; put the text in a file and name the file instead", humanize.Bytes(runner.MaxMessageBytes))
}

// send hands the editor's text to the engine. If that fails, the editor gets it back.
func (c *chat) send() tea.Cmd {
	in := newInput(c.Session, strings.TrimRight(c.editor.Text(), " \t\n"))
	switch err := CheckSize(len(in.Text)); {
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
	c.history.Add(in.Text, c.Mask)
	c.editor.SetText("")
	c.completion, c.notes, c.unsent = completion{}, nil, runner.Input{}
	c.transcript.Follow()

	_, _, isCommand := runner.ParseCommand(in.Text)
	images := c.Images
	if !isCommand {
		in.Images, c.Images = slices.Concat(images, imagesIn(draft.Shown(), c.dir())), nil
		c.waiting = append(c.waiting, waiting{id: in.ID, text: in.Text})
	}
	return async(c.deliver(in, isCommand), func(reply runner.Reply, err error) tea.Cmd {
		if err == nil {
			c.note(reply.Notice)
			return c.refresh()
		}
		c.waiting = slices.DeleteFunc(c.waiting, func(w waiting) bool { return w.id == in.ID })
		if c.unsent = in; c.editor.Empty() { // otherwise the history has it
			c.editor, c.Images = draft, images
		}
		if c.feed.lost != nil { // the screen says why, for as long as that is so
			return c.flash(ink.Red, "Not sent; try again once reconnected")
		}
		return c.report(err)
	})
}

// deliver starts to send input behind all that was sent before, and returns a wait for the outcome.
func (c *chat) deliver(in runner.Input, isCommand bool) func() (runner.Reply, error) {
	earlier, done := c.sent, make(chan struct{})
	c.sent = done
	var reply runner.Reply
	var err error
	go func() {
		defer close(done)
		if <-earlier; isCommand {
			reply, err = c.Client.Execute(c.ctx, in)
		} else {
			err = c.Client.Submit(c.ctx, in)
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
		if path = config.ExpandHome(path); mentioned && !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && filepath.IsAbs(path) && !slices.Contains(images, path) {
			images = append(images, path)
		}
	}
	return images
}
