package tui

import (
	"cmp"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"fcb/runner"
)

// infoLife is how long the status line is taken to be true. No event tells of a
// branch that was switched in another terminal, nor of every background command's end.
const infoLife = 3 * time.Second

// refresh asks for what the status line shows. Only the latest asking counts.
func (c *chat) refresh() tea.Cmd {
	session, asked := c.Session, new(time.Now())
	c.infoAsked = asked
	return async(func() (runner.Session, error) {
		info, err := c.Client.Session(c.ctx, session)
		info.Branch = cmp.Or(checkedOut(c.ctx, info.Dir), info.Branch)
		return info, err
	}, func(info runner.Session, err error) tea.Cmd {
		if err != nil || asked != c.infoAsked || session != c.Session {
			return nil
		}
		c.info = info
		cmp.Or(c.feed.history, c.transcript).Retitle(c.banner()...)
		if info.Background == 0 {
			return nil
		}
		return after(infoLife, resultMsg(func() tea.Cmd {
			if asked != c.infoAsked {
				return nil
			}
			return c.refresh()
		}))
	})
}

// refreshIfOld is for when the user is at the keyboard. An idle screen asks for nothing.
func (c *chat) refreshIfOld() tea.Cmd {
	if c.infoAsked == nil || time.Since(*c.infoAsked) < infoLife {
		return nil
	}
	return c.refresh()
}
