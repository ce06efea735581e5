package feishu

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"fcb/feishu/api"
	"fcb/feishu/inbound"
	"fcb/feishu/state"
	"fcb/runner"
	"fcb/runner/store"
)

// message is an entry in an inbox: a chat message, a pressed button or a recall.
// Its JSON is what the store holds until it is handled.
type message struct {
	inbound.Body
	ID        string        `json:"id"`
	Session   string        `json:"session"`
	Route     state.Route   `json:"route"`
	Sent      time.Time     `json:"sent"`
	FromBot   bool          `json:"fromBot,omitempty"`
	Addressed bool          `json:"addressed,omitempty"` // private, or with an @ for this bot
	Mentions  []api.Mention `json:"mentions,omitempty"`  // of others
	Quotes    string        `json:"quotes,omitempty"`    // a message's id, as are the next three
	Root      string        `json:"root,omitempty"`      // of its topic
	Forwards  []string      `json:"forwards,omitempty"`
	Recalls   string        `json:"recalls,omitempty"`
	Gathered  bool          `json:"gathered,omitempty"` // no further photo may join it

	stored bool // guarded by bot.mu
}

// stale reports whether a message may no longer be what its sender wants. It is then offered, not run.
func (m *message) stale() bool { return time.Since(m.Sent) > time.Hour }

// urgent reports a command that may pass earlier messages, since it changes nothing for them.
func (m *message) urgent() bool {
	name, _, _ := runner.ParseCommand(m.Command)
	return slices.Contains([]string{"interrupt", "status", "cost", "context", "scheduled", "help", "whoami"}, name)
}

// after returns m with the attachments of an earlier message before its own.
func (m *message) after(earlier message) message {
	joined := *m
	joined.Files, joined.Forwards = slices.Concat(earlier.Files, m.Files), slices.Concat(earlier.Forwards, m.Forwards)
	joined.Quotes = cmp.Or(m.Quotes, earlier.Quotes)
	return joined
}

// input is the id by which the engine knows a message.
func (b *bot) input(message string) string { return b.AppID + ":" + message }

// receive stores a chat message, unless it is of no concern to this bot.
func (b *bot) receive(ctx context.Context, raw api.Message, group bool) error {
	self := b.selfID()
	isSelf := func(id string) bool { return id == self || id == b.AppID }
	if b.ignores(raw.Chat, group) || isSelf(raw.Sender.ID) || raw.Type == "system" {
		return nil
	}
	route := state.Route{App: b.AppID, Chat: raw.Chat, Group: group, Message: raw.ID, Thread: raw.Thread, Asker: raw.Sender.ID}
	m := &message{ID: raw.ID, Session: b.key(route).String(), Route: route, Sent: raw.Time(), FromBot: !raw.FromUser(), Addressed: !group}
	for i, mention := range raw.Mentions {
		if isSelf(mention.ID) {
			m.Addressed, raw.Mentions[i].ID = true, self
			continue
		}
		mention.Bot = mention.Bot || strings.HasPrefix(mention.ID, "cli_") // history names a bot by its app
		m.Mentions = append(m.Mentions, mention)
		b.names.learn(mention.ID, mention.Name)
	}
	m.Body = inbound.Read(raw, self)
	if m.Forward {
		m.Forwards = []string{m.ID}
	}
	if raw.Thread == "" || raw.Parent != raw.Root { // in a topic, every message has the first as its parent
		m.Quotes = raw.Parent
	} else {
		m.Root = raw.Root
	}
	if forBot := !m.FromBot && (m.Addressed || m.Command != ""); !forBot && !b.keeps(m) {
		return nil
	}
	_, err := b.accept(ctx, m, func(tx *store.Tx) error {
		if !group && b.gate.role(raw.Sender.ID, raw.Chat) == state.Denied {
			return nil // no call is spent on catching up with a stranger
		}
		return state.Touch(tx, b.AppID, raw.Chat, raw.Thread, group, m.Sent)
	})
	return err
}

// forOthers reports whether a command without an @ for this bot has one for someone else.
func (m *message) forOthers(takesMentions bool) bool {
	leading := m.Text != m.Command
	return !m.Addressed && (leading || slices.ContainsFunc(m.Mentions, func(at api.Mention) bool { return at.Bot || !takesMentions }))
}

func (b *bot) receiveRecall(ctx context.Context, id string) error {
	// Should the message itself come later, it is taken for a redelivery.
	err := b.db.Write(ctx, func(tx *store.Tx) error {
		_, err := state.Receive(tx, b.AppID, id, "", nil, time.Now())
		return err
	})
	if err != nil {
		return err
	}
	session, err := state.SessionOf(ctx, b.db, b.AppID, id)
	if session == "" {
		return err
	}
	_, err = b.accept(ctx, &message{ID: "recall:" + id, Session: session, Sent: time.Now(), Recalls: id}, nil)
	return err
}

func (b *bot) receiveMembership(ctx context.Context, chat string, member bool) error {
	return b.db.Write(ctx, func(tx *store.Tx) error {
		if member {
			return state.Touch(tx, b.AppID, chat, "", true, time.Now())
		}
		return state.Leave(tx, b.AppID, chat)
	})
}
