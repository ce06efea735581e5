package delivery

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"fcb/feishu/api"
	"fcb/feishu/card"
	"fcb/feishu/internal/bot"
	"fcb/feishu/state"
	"fcb/runner"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// Topics opens topics for tasks. Unlike all else that is delivered, a command
// waits for this, so it is tried briefly and is never owed.
type Topics struct {
	bot      *bot.Bot
	captions captions
}

// Open posts a notice as the first reply in a topic for a request, and returns the route into that topic.
//
// Asked again with the same id, it posts nothing. Until the topic is stored, the
// uuids see to that: Feishu remembers them for an hour, and an older command is not run.
func (t *Topics) Open(ctx context.Context, id, session string, request state.Route, first turn.Notice) (state.Route, error) {
	if known, err := state.FindTopic(ctx, t.bot.DB, t.bot.AppID, id); err != nil || known.ID != "" {
		return known.Route, err
	}
	draw := t.captions.draw(ctx, session, request)
	first.Text = t.bot.Mask(first.Text)
	sent := make(map[string]string) // messages by uuid
	root := request.Message
	if !request.Head {
		headline, _, _ := strings.Cut(first.Text, "\n")
		out := api.Outgoing{Chat: request.Chat, UUID: bot.StableID(t.bot.AppID, id, "headline")}
		posted, err := t.post(ctx, out, draw.Say(headline, request.Asker))
		if err != nil {
			return state.Route{}, err
		}
		root, sent[out.UUID] = posted.ID, posted.ID
	}
	if !t.bot.Hearing.All(ctx) {
		first.Text += "\n" + fmt.Sprintf(draw.MentionInTopic, api.ScopeGroupMessages)
	}
	out := api.Outgoing{Chat: request.Chat, ReplyTo: root, InTopic: true, UUID: bot.StableID(t.bot.AppID, id, "topic")}
	posted, err := t.post(ctx, out, draw.Notice(session, first).Messages[0])
	if err != nil {
		return state.Route{}, err
	}
	sent[out.UUID] = posted.ID

	route := request
	route.Message, route.Thread, route.Anchor, route.Head = posted.ID, posted.Thread, root, false
	return route, t.bot.DB.Write(ctx, func(tx *store.Tx) error {
		for uuid, message := range sent {
			if err := state.FinishSend(tx, uuid, route.Chat, message, time.Now()); err != nil {
				return err
			}
		}
		return errors.Join(
			state.SaveTopic(tx, state.Topic{ID: id, Request: request.Message, Route: route}),
			state.Touch(tx, route.App, route.Chat, route.Thread, true, posted.Time()), // so that catching up looks there
		)
	})
}

// post sends a message as a card, or else as text.
func (t *Topics) post(ctx context.Context, out api.Outgoing, m card.Message) (posted api.Message, _ error) {
	send := func(f form) error {
		return pastAudit(func(masked bool) (err error) {
			out.Content = f(masked)
			posted, err = t.bot.API.Send(ctx, out)
			return err
		})
	}
	err := t.bot.RetryBriefly(ctx, api.IsTransient, func() error {
		if err := send(asCard(m)); api.ClassOf(err) != api.Refused {
			return err
		}
		return send(asText(m))
	})
	if err == nil && out.InTopic && posted.Thread == "" {
		err = errors.New("the reply is in no topic")
	}
	if err != nil && ctx.Err() == nil {
		t.bot.Log.Warn("cannot open a topic", "chat", out.Chat, "error", err)
		err = runner.Refusal(t.bot.Mask(fmt.Sprintf(t.bot.Draw().TopicFailed, err)))
	}
	return posted, err
}
