package feishu

import (
	"context"
	"slices"
	"strings"
	"time"

	"fcb/feishu/state"
	"fcb/runner"
	"fcb/runner/config"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// keeps reports whether a message would be kept as background.
func (b *bot) keeps(m *message) bool {
	switch {
	case !m.Route.Group || b.Feishu.Background == config.BackgroundOff:
		return false
	case m.FromBot && m.Unreadable != "": // all that an event shows of a card
		return false
	}
	return b.Feishu.Background == config.BackgroundAll || b.gate.role(m.Route.Asker, m.Route.Chat) != state.Denied
}

// keep adds group talk to the background, and says nothing.
func (b *bot) keep(ctx context.Context, m *message) error {
	if !b.keeps(m) {
		return b.say(ctx, m, "")
	}
	record := state.Record{
		Session: m.Session, Message: m.ID, Chat: m.Route.Chat, Sender: m.Route.Asker, FromBot: m.FromBot,
		Time: m.Sent, Text: m.Summary(), Files: m.Files,
	}
	if !m.FromBot {
		record.Name = b.names.find(ctx, record.Sender)
	}
	if m.Forward && (b.gate.role(record.Sender, record.Chat) != state.Denied || b.gate.forwards.Allow()) {
		forwarded, _ := b.fetchRecords(ctx, m.ID) // without them, the mark in Text still says what it was
		lines := []string{record.Text}
		for _, r := range forwarded {
			lines = append(lines, strings.TrimSpace(r.Name+" "+r.Sender)+": "+r.Text)
		}
		record.Text = strings.Join(lines, "\n")
	}
	return b.finish(ctx, m, turn.Notice{}, func(tx *store.Tx) error { return state.AddBackground(tx, record) })
}

// takeBackground gives a session's background to an input. Records that earlier
// inputs took are settled first: deleted if the model heard them, and taken
// again if it never will.
func (b *bot) takeBackground(ctx context.Context, session, input string) ([]state.Record, error) {
	takers, err := state.Takers(ctx, b.db, session)
	if err != nil || len(takers) == 0 {
		return nil, err
	}
	if slices.Contains(takers, input) { // taken before a crash; the engine may have just these
		return state.Taken(ctx, b.db, session, input)
	}
	settle := make(map[string]func(*store.Tx, string, string) error)
	for _, taker := range slices.DeleteFunc(takers, func(id string) bool { return id == "" }) {
		switch fate, err := b.engine.InputState(ctx, taker); {
		case err != nil:
			return nil, err
		case fate == runner.InputDropped:
			settle[taker] = state.Release
		case fate != runner.InputPending:
			settle[taker] = state.Consume
		}
	}
	err = b.db.Write(ctx, func(tx *store.Tx) error {
		for taker, apply := range settle {
			if err := apply(tx, session, taker); err != nil {
				return err
			}
		}
		return state.Take(tx, session, input)
	})
	if err != nil {
		return nil, err
	}
	return state.Taken(ctx, b.db, session, input)
}

// shareAnswer adds an answer to the background of the other bots in its group,
// to whom Feishu would show only an empty card.
func (b *bot) shareAnswer(ctx context.Context, id string, route state.Route, answer string) {
	if !route.Group || answer == "" {
		return
	}
	for _, other := range b.bots {
		m := &message{ID: "answer:" + id, Route: route, FromBot: true}
		m.Route.Asker = b.AppID
		if other == b || other.ignores(route.Chat, true) || !other.keeps(m) {
			continue
		}
		record := state.Record{
			Session: other.key(route).String(), Message: m.ID, Chat: route.Chat,
			Sender: b.AppID, Name: b.project + " (bot)", Time: time.Now(), Text: answer,
		}
		b.eventually(ctx, func(ctx context.Context) error { return other.overhear(ctx, record) })
	}
}

func (b *bot) overhear(ctx context.Context, r state.Record) error {
	if member, err := state.IsMember(ctx, b.db, b.AppID, r.Chat); !member {
		return err
	}
	return b.db.Write(ctx, func(tx *store.Tx) error {
		if fresh, err := state.Receive(tx, b.AppID, r.Message, r.Session, nil, r.Time); !fresh {
			return err
		}
		return state.AddBackground(tx, r)
	})
}
