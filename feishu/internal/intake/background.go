package intake

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"fcb/feishu/internal/access"
	"fcb/feishu/internal/bot"
	"fcb/feishu/state"
	"fcb/runner"
	"fcb/runner/config"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// Background keeps a group's talk for its next request, whichever project that is for.
type Background struct {
	bot     *bot.Bot
	gate    *access.Gate
	engine  Engine
	fetcher *fetcher
	replies *replies
}

// keeps reports whether a message would be kept.
func (b *Background) keeps(m *message) bool {
	switch {
	case !m.Route.Group || b.bot.Settings().Background == config.BackgroundOff:
		return false
	case m.FromBot && (m.Unreadable != "" || m.Forward && m.Card == ""): // the stub of a card, which no call is spent on
		return false
	}
	return b.bot.Settings().Background == config.BackgroundAll || b.gate.Admits(m.Route)
}

// keep adds group talk to the background, and says nothing.
func (b *Background) keep(ctx context.Context, m *message) error {
	if !b.keeps(m) {
		return b.replies.ignore(ctx, m)
	}
	record := state.Record{
		Session: b.bot.Conversation(m.Session), Message: m.ID, Chat: m.Route.Chat, Sender: m.Route.Asker, FromBot: m.FromBot,
		Time: m.Sent, Text: m.Summary(), Files: m.Files,
	}
	if !m.FromBot {
		record.Name = b.bot.Names.Find(ctx, record.Sender)
	}
	if m.Forward && !m.FromBot && b.gate.MayFetch(m.Route) {
		b.unfold(ctx, &record)
	}
	return b.replies.finish(ctx, m, turn.Notice{}, func(tx *store.Tx) error { return state.AddBackground(tx, record) })
}

// unfold fetches what a forward or a card holds. Failing that, the record still says what it was.
func (b *Background) unfold(ctx context.Context, record *state.Record) {
	inside, _, _ := b.fetcher.records(ctx, record.Message)
	lines := []string{record.Text}
	for _, r := range inside {
		if r.Message == record.Message {
			lines = []string{r.Text}
		} else {
			lines = append(lines, strings.TrimSpace(r.Name+" "+r.Sender)+": "+r.Text)
		}
	}
	record.Text, record.Files = strings.Join(lines, "\n"), filesOf(inside)
}

// take gives a conversation's background to a request, if that is addressed to the bot in a group. It fails only when ctx ends.
func (b *Background) take(ctx context.Context, m *message) (records []state.Record, _ error) {
	if !m.Route.Group || !m.Addressed && !m.TaskOpen {
		return nil, nil
	}
	session, input := b.bot.Conversation(m.Session), inputID(b.bot, m.ID)
	err := b.bot.RetryLocal(ctx, func() (err error) {
		if err := b.assign(ctx, session, input); err != nil {
			return err
		}
		records, err = state.Taken(ctx, b.bot.DB, session, input)
		return err
	})
	for i, r := range records {
		records[i].Name = cmp.Or(r.Name, b.bot.Names.Cached(r.Sender))
	}
	return records, err
}

// release returns the change that frees what a request has taken, since the model will not hear it.
func (b *Background) release(m *message) func(*store.Tx) error {
	session, input := b.bot.Conversation(m.Session), inputID(b.bot, m.ID)
	return func(tx *store.Tx) error { return state.Release(tx, session, input) }
}

// assign marks the free records as an input's. Those that earlier inputs took are
// settled first: deleted if the model heard them, and freed if it never will.
func (b *Background) assign(ctx context.Context, session, input string) error {
	takers, err := state.Takers(ctx, b.bot.DB, session)
	if err != nil || len(takers) == 0 || slices.Contains(takers, input) { // after a crash, the engine may have just those
		return err
	}
	settle := make(map[string]func(*store.Tx, string, string) error)
	for _, taker := range slices.DeleteFunc(takers, func(id string) bool { return id == "" }) {
		switch fate, err := b.engine.InputState(ctx, taker); {
		case err != nil:
			return err
		case fate == runner.InputDropped:
			settle[taker] = state.Release
		case fate != runner.InputPending:
			settle[taker] = state.Consume
		}
	}
	return b.bot.DB.Write(ctx, func(tx *store.Tx) error {
		for taker, apply := range settle {
			if err := apply(tx, session, taker); err != nil {
				return err
			}
		}
		return state.Take(tx, session, input)
	})
}

// Overhear keeps the answer of another bot in the same group, of which Feishu
// would show only an empty card. An id that it has had before is ignored.
func (b *Background) Overhear(ctx context.Context, from *bot.Bot, id string, route state.Route, answer string) error {
	route.Asker = from.AppID
	if b.bot.Ignores(route.Chat, route.Group) || !b.keeps(&message{Route: route, FromBot: true}) {
		return nil
	}
	if member, err := state.IsMember(ctx, b.bot.DB, b.bot.AppID, route.Chat); !member {
		return err
	}
	conversation, err := b.bot.ConversationOf(ctx, route)
	if err != nil {
		return err
	}
	r := state.Record{
		Session: conversation, Message: "answer:" + id, Chat: route.Chat,
		Sender: from.AppID, Name: from.Settings().Project + " (bot)", Time: time.Now(), Text: answer,
	}
	return b.bot.DB.Write(ctx, func(tx *store.Tx) error {
		if fresh, err := state.Receive(tx, b.bot.AppID, r.Message, r.Session, nil, r.Time); !fresh {
			return err
		}
		return state.AddBackground(tx, r)
	})
}
