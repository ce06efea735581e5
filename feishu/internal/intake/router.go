package intake

import (
	"context"
	"fmt"
	"sync/atomic"

	"fcb/feishu/inbound"
	"fcb/feishu/internal/access"
	"fcb/feishu/internal/bot"
	"fcb/feishu/state"
	"fcb/runner"
)

// router takes a message through the gate, and decides what it is.
type router struct {
	bot        *bot.Bot
	gate       *access.Gate
	resolver   *resolver
	replies    *replies
	background *Background
	commands   *commands
	requests   *requests
	firstOwner atomic.Pointer[func(context.Context, runner.Key) error] // see Intake.BeforeFirstOwner
}

// handle sees a message through. It fails only when ctx ends.
func (r *router) handle(ctx context.Context, in *inbox, m *message) error {
	if m.Recalls != "" {
		return r.requests.withdraw(ctx, m)
	}
	if err := r.resolver.resolve(ctx, m); err != nil {
		return err
	}
	name, args, isCommand := runner.ParseCommand(m.Command)
	role := r.gate.Role(m.Route.Asker, m.Route.Chat)
	switch {
	case r.bot.Ignores(m.Route.Chat, m.Route.Group): // stored before the group was switched off
		return r.replies.ignore(ctx, m)
	case !m.forBot():
		return r.background.keep(ctx, m)
	case name == "pair":
		return r.commands.pair(ctx, m, args)
	case role == state.Denied && !m.Addressed:
		return r.background.keep(ctx, m)
	case role == state.Denied:
		return r.commands.refuse(ctx, m)
	}
	r.replies.chats.Nudge()
	if prepare := r.firstOwner.Load(); prepare != nil && role == state.Owner && !m.Route.Group {
		if err := r.bot.RetryLocal(ctx, func() error { return (*prepare)(ctx, r.bot.Key(m.Route)) }); err != nil {
			return err
		}
		r.firstOwner.Store(nil)
	}
	switch {
	case !r.bot.Serves(m.Session): // a button, or what was stored before the configuration changed
		return r.replies.say(ctx, m, r.bot.Draw().ProjectGone)
	case m.TaskGone:
		return r.replies.say(ctx, m, r.bot.Draw().TaskGone)
	case isCommand:
		return r.commands.run(ctx, in, m, role)
	case m.Unreadable != "" && m.LeftOut != nil:
		return r.replies.say(ctx, m, fmt.Sprintf(r.bot.Draw().Unreadable, kindName(r.bot, m.LeftOut[0])))
	case m.Unreadable != "" && m.Unreadable != "text" && m.Unreadable != "post":
		return r.replies.say(ctx, m, fmt.Sprintf(r.bot.Draw().Unreadable, kindName(r.bot, m.Unreadable)))
	}
	return r.requests.submit(ctx, in, m, role)
}

// kindName says what a type of content is called.
func kindName(b *bot.Bot, kind string) string {
	switch kind {
	case inbound.Sticker:
		return b.Draw().ASticker
	case inbound.Folder:
		return b.Draw().AFolder
	case inbound.Card:
		return b.Draw().ACard
	case inbound.CardImage:
		return b.Draw().ACardImage
	}
	return b.Draw().OtherKind
}
