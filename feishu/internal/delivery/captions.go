package delivery

import (
	"cmp"
	"context"

	"fcb/feishu/card"
	"fcb/feishu/internal/bot"
	"fcb/feishu/state"
	"fcb/runner"
)

// caption is what a session's cards name, because its chat does not show it.
type caption struct {
	project string // where the bot has several
	origin  string // of a session that is not the chat's own
	task    string // in a private chat, where several can run at once
	request string // that was not made in the chat
}

// captions finds them.
type captions struct {
	bot    *bot.Bot
	engine Engine
}

func (c captions) ofProject(name string) caption {
	if len(c.bot.Settings().Projects) > 1 {
		return caption{project: name}
	}
	return caption{}
}

// of may ask the engine, so it is not for Observe's goroutine.
func (c captions) of(ctx context.Context, session string) caption {
	key, _ := runner.ParseKey(session) // what is no session has no caption
	found := c.ofProject(key.Project)
	if key.Place == runner.Local {
		found.origin = c.bot.Draw().Away.Terminal
	}
	if key.Place != runner.Group && key.Topic != "" {
		info, _ := c.engine.Session(ctx, session) // failing that, the task's name will do
		found.task = c.bot.Mask(cmp.Or(info.Task, key.Topic))
	}
	return found
}

// draw returns the renderer of a session's cards on a route.
func (c captions) draw(ctx context.Context, session string, route state.Route) card.Renderer {
	found, draw := c.of(ctx, session), c.bot.Draw()
	if route.Away {
		key, _ := runner.ParseKey(session) // the engine has made it
		found.project, found.origin, found.request = key.Project, draw.Away.Terminal, route.About
		if key.Job != "" {
			found.origin = draw.Away.Schedule
		}
	}
	return found.on(draw)
}

func (c caption) on(r card.Renderer) card.Renderer {
	if c.request == c.task { // a task is called after its first request
		c.task = ""
	}
	return r.About(c.project, c.origin, c.task, c.request)
}
