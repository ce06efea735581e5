package intake

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"time"

	"fcb/feishu/api"
	"fcb/feishu/card"
	"fcb/feishu/inbound"
	"fcb/feishu/internal/access"
	"fcb/feishu/internal/bot"
	"fcb/feishu/state"
	"fcb/runner"
	"fcb/runner/store"
)

// Receiver stores events. One that it returns nil for may be acknowledged.
type Receiver struct {
	bot        *bot.Bot
	gate       *access.Gate
	background *Background
	resolver   *resolver
	inboxes    *inboxes
}

// Message stores a chat message, unless it is of no concern to this bot, whose own user id is self.
func (r *Receiver) Message(ctx context.Context, self string, raw api.Message, group bool) error {
	isSelf := func(id string) bool { return id == self || id == r.bot.AppID }
	if r.bot.Ignores(raw.Chat, group) || isSelf(raw.Sender.ID) || raw.Type == "system" {
		return nil
	}
	route := state.Route{
		App: r.bot.AppID, Chat: raw.Chat, Group: group, Message: raw.ID, Thread: raw.Thread, Asker: raw.Sender.ID, Person: raw.Sender.Union,
	}
	if raw.Thread != "" {
		route.Anchor = raw.Root
	}
	route.Head = group && (route.Anchor == "" || route.Anchor == raw.ID)
	inbox, err := r.bot.ConversationOf(ctx, route)
	if err != nil {
		return err
	}
	m := &message{ID: raw.ID, Inbox: inbox, Route: route, Sent: raw.Time(), FromBot: !raw.FromUser(), Addressed: !group}
	for i, mention := range raw.Mentions {
		if isSelf(mention.ID) {
			m.Addressed, raw.Mentions[i].ID = true, self
			continue
		}
		mention.Bot = mention.Bot || strings.HasPrefix(mention.ID, "cli_") // history names a bot by its app
		m.Mentions = append(m.Mentions, mention)
		r.bot.Names.Learn(mention.ID, mention.Name)
	}
	m.read(raw, self)
	if !m.FromBot && !m.Addressed && !strings.Contains(raw.Body.Content, "@_all") {
		r.bot.Hearing.Heard()
	}
	if !r.background.keeps(m) && !r.mayAsk(ctx, m) {
		return nil
	}
	_, err = r.inboxes.accept(ctx, m, func(tx *store.Tx) error {
		if !group && !r.gate.Admits(route) {
			return nil // no call is spent on catching up with a stranger
		}
		if !group && !m.FromBot {
			if err := state.SavePeer(tx, r.bot.AppID, raw.Chat, route.Asker); err != nil {
				return err
			}
		}
		return state.Touch(tx, r.bot.AppID, raw.Chat, raw.Thread, group, m.Sent)
	})
	return err
}

// mayAsk reports whether a message could turn out to be for the bot.
func (r *Receiver) mayAsk(ctx context.Context, m *message) bool {
	if m.FromBot || m.Addressed || m.Command != "" {
		return !m.FromBot
	}
	opened, opener, err := r.resolver.taskTopic(ctx, m)
	return (opened || opener != nil || err != nil) && r.gate.Admits(m.Route)
}

// read takes what a message says, and what it refers to.
func (m *message) read(raw api.Message, self string) {
	m.Body = inbound.Read(raw, self)
	if m.Files != nil && !m.command().TakesQuote {
		m.Command = "" // no other command could do anything with the files
	}
	if m.Forward {
		m.Forwards = []string{m.ID}
	}
	if m.Card != "" {
		m.Cards = []state.Record{{Message: m.ID, Sender: m.Route.Asker, Time: m.Sent, Text: m.Card}}
	}
	if raw.Thread == "" || raw.Parent != raw.Root { // in a topic, every message has the first as its parent
		m.Quotes = raw.Parent
	} else {
		m.Root = raw.Root
	}
}

// Press stores a button's text as if the person had sent it in the button's
// session. Only the first press counts, unless the button says otherwise.
func (r *Receiver) Press(ctx context.Context, click api.Click, key runner.Key, button card.Value) error {
	id := bot.StableID(click.Message, button.Text)
	if button.Again {
		id = bot.StableID(id, cmp.Or(click.ID, rand.Text()))
	}
	route := state.Route{App: r.bot.AppID, Chat: click.Chat, Message: click.Message, Asker: click.User}
	if key.Place == runner.Group && key.Chat == click.Chat { // or else an owner has it in private
		route.Group, route.Thread = true, key.Topic
	}
	fresh, err := r.inboxes.accept(ctx, &message{
		ID: "click:" + id, Inbox: r.bot.Key(route).String(), destination: destination{Session: key.String()},
		Body: inbound.Typed(button.Text), Route: route, Sent: time.Now(), Addressed: true,
	}, nil)
	if err == nil && !fresh {
		return runner.ErrStale
	}
	return err
}

// Recall stores that a message was recalled.
func (r *Receiver) Recall(ctx context.Context, id string) error {
	// Should the message itself come later, it is taken for a redelivery.
	err := r.bot.DB.Write(ctx, func(tx *store.Tx) error {
		_, err := state.Receive(tx, r.bot.AppID, id, "", nil, time.Now())
		return err
	})
	if err != nil {
		return err
	}
	session, err := state.SessionOf(ctx, r.bot.DB, r.bot.AppID, id)
	if session == "" {
		return err
	}
	_, err = r.inboxes.accept(ctx, &message{ID: "recall:" + id, Inbox: r.bot.Conversation(session), Sent: time.Now(), Recalls: id}, nil)
	return err
}

// Membership stores that the bot has joined or left a group.
func (r *Receiver) Membership(ctx context.Context, chat string, member bool) error {
	return r.bot.DB.Write(ctx, func(tx *store.Tx) error {
		if member {
			return state.Touch(tx, r.bot.AppID, chat, "", true, time.Now())
		}
		return state.Leave(tx, r.bot.AppID, chat)
	})
}
