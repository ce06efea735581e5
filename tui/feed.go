package tui

import (
	"context"
	"errors"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"fcb/runner"
	"fcb/runner/turn"
	"fcb/runner/words"
	"fcb/tui/ink"
	"fcb/tui/transcript"
)

const (
	reconnectDelay = 300 * time.Millisecond
	maxBatch       = 2048 // events between two frames, so that a flood leaves room for keys
)

// feed is one attempt to watch the session.
type feed struct {
	cancel context.CancelFunc
	events <-chan turn.Event
	lost   error // why the screen is out of date

	// The history gathers here and then replaces what is on screen, all at once.
	history *transcript.Transcript
	prompts []*turn.Prompt
}

// open switches to a session that the user has picked.
func (c *chat) open(session string) tea.Cmd {
	c.destination, c.waiting = newDestination(session), nil
	return c.show(session)
}

// show puts another session on the screen.
func (c *chat) show(session string) tea.Cmd {
	c.left = append(c.left, c.Session)
	c.Session, c.info, c.transcript = session, runner.Session{}, transcript.New()
	c.prompts, c.offer, c.completion = nil, offer{}, completion{}
	c.forgetNotes()
	return c.watch()
}

// watch starts to follow the session anew.
func (c *chat) watch() tea.Cmd {
	ctx, cancel := context.WithCancel(c.ctx)
	f, session, first := &feed{cancel: cancel, history: transcript.New()}, c.Session, c.feed == nil
	if !first {
		c.feed.cancel()
		f.lost = c.feed.lost
	}
	c.feed = f
	var projects []runner.Project
	var info runner.Session
	return async(func() (events <-chan turn.Event, err error) {
		projects, err = c.Client.Projects(ctx)
		if err != nil {
			return nil, err
		}
		info, err = c.Client.Session(ctx, session)
		if err != nil {
			return nil, err
		}
		return c.Client.Watch(ctx, session)
	}, func(events <-chan turn.Event, err error) tea.Cmd {
		switch {
		case f != c.feed:
			return nil
		case err != nil && first:
			c.fatal = err
			return tea.Quit
		case err != nil:
			return c.reconnect(err)
		}
		f.events, c.projects, c.info = events, projects, info
		f.history.Banner(c.banner()...)
		return tea.Batch(c.receive(f), c.refresh())
	})
}

func (c *chat) reconnect(why error) tea.Cmd {
	f := c.feed
	f.lost = why
	return after(reconnectDelay, resultMsg(func() tea.Cmd {
		if f != c.feed {
			return nil
		}
		return c.watch()
	}))
}

// receive waits for an event, and applies it with all that are ready behind it.
func (c *chat) receive(f *feed) tea.Cmd {
	return async(func() (batch []turn.Event, _ error) {
		for event := range f.events {
			batch = append(batch, event)
			if len(f.events) == 0 || len(batch) == maxBatch {
				return batch, nil
			}
		}
		return batch, errors.New(c.say.HungUp)
	}, func(batch []turn.Event, err error) tea.Cmd {
		if f != c.feed {
			return nil
		}
		changed := false
		for _, event := range batch {
			if event.Kind == turn.Switched && f.history == nil {
				return c.watch()
			}
			// A task gets its worktree as a turn starts, and a notice may tell of a background command's end.
			changed = changed || f.history == nil && (event.Message != nil && c.info.Task != "" || event.End != nil || event.Notice != nil)
			c.apply(f, event)
		}
		if err != nil {
			return c.reconnect(err)
		}
		if changed {
			return tea.Batch(c.receive(f), c.refresh())
		}
		return c.receive(f)
	})
}

func (c *chat) apply(f *feed, e turn.Event) {
	switch {
	case e.Kind == turn.Synced && f.history != nil:
		c.transcript, f.history, f.lost = f.history, nil, nil
		for _, notice := range c.notes {
			c.transcript.Apply(turn.Event{Kind: turn.Noticed, Notice: &notice})
			c.offer.hearReply(&notice)
		}
		if c.shell != nil {
			c.transcript.AddShell(c.shell.shown)
		}
	case f.history != nil:
		f.history.Apply(e)
	default:
		c.transcript.Apply(e)
		c.trackStatus(e)
	}
	c.trackMessages(e)
	c.offer.hear(e)
	f.trackPrompts(e)
	if f.history == nil {
		c.showPrompts(f.prompts)
	}
}

func (c *chat) trackStatus(e turn.Event) {
	switch {
	case e.Kind == turn.Started:
		c.forgetNotes()
	case e.Usage != nil:
		c.info.Usage = *e.Usage
	}
	if e.Model != nil && e.Model.Name != "" {
		c.info.Model = *e.Model
	}
}

// trackMessages follows what becomes of the messages sent from here.
func (c *chat) trackMessages(e turn.Event) {
	switch {
	case e.Message != nil:
		c.settle(e.Message.ID)
	case e.Notice != nil:
		c.settle(e.Notice.Input)
	case e.End != nil:
		if e.End.Status != turn.Completed && len(c.waiting) > 0 && c.waiting[0].receipt == nil && !c.waiting[0].command {
			c.waiting = c.waiting[1:] // it began this turn, which never got to hear it
		}
	case e.Receipt != nil:
		if i := slices.IndexFunc(c.waiting, func(w waiting) bool { return w.id == e.Receipt.ID }); i >= 0 {
			c.waiting[i].receipt = e.Receipt
		}
	}
}

func (f *feed) trackPrompts(e turn.Event) {
	switch {
	case e.Prompt != nil:
		if !slices.ContainsFunc(f.prompts, func(p *turn.Prompt) bool { return p.ID == e.Prompt.ID }) {
			f.prompts = append(f.prompts, e.Prompt)
		}
	case e.Decision != nil:
		f.prompts = slices.DeleteFunc(f.prompts, func(p *turn.Prompt) bool { return p.ID == e.Decision.Prompt })
	case e.End != nil && e.End.Status == turn.Cut: // nothing is left to hear an answer
		f.prompts = nil
	}
}

// showPrompts makes the dialogs match the open prompts, keeping what was entered in them.
func (c *chat) showPrompts(open []*turn.Prompt) {
	var dialogs []*promptDialog
	for _, prompt := range open {
		if i := slices.IndexFunc(c.prompts, func(d *promptDialog) bool { return d.ID == prompt.ID }); i >= 0 {
			dialogs = append(dialogs, c.prompts[i])
		} else {
			dialogs = append(dialogs, newPromptDialog(words.For(c.locale), prompt, c.decide))
		}
	}
	if len(dialogs) > 0 && (len(c.prompts) == 0 || c.prompts[0] != dialogs[0]) {
		c.prompted = time.Now()
	}
	c.prompts = dialogs
}

// decide settles a prompt. Its dialog stays until the engine says so, since another screen may be quicker.
func (c *chat) decide(decision turn.Decision) tea.Cmd {
	session := c.Session
	decision.By = c.say.InTerminal
	return c.attempt(func() error { return c.Client.Decide(c.ctx, session, decision) }, func(err error) tea.Cmd {
		if !errors.Is(err, runner.ErrStale) {
			return c.flash(ink.Red, ink.OneLine(err.Error()))
		}
		c.feed.trackPrompts(turn.Event{Decision: &decision})
		c.showPrompts(c.feed.prompts)
		return nil
	})
}
