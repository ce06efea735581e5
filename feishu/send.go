package feishu

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"time"

	"fcb/feishu/api"
	"fcb/feishu/card"
	"fcb/feishu/state"
	"fcb/runner/store"
)

const (
	// uuidLife is safely less than the hour for which Feishu remembers a uuid.
	uuidLife = 55 * time.Minute
	// unreachablePatience is how long a chat that shuts the bot out is tried.
	unreachablePatience = 24 * time.Hour
	// clockSkew is how far Feishu's clock may be behind ours.
	clockSkew = 5 * time.Second
)

func stableID(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:16])
}

// post sends a message as a card or, failing that, as plain text. Every form
// has the same uuid, so the chat gets at most one of them.
func (b *bot) post(ctx context.Context, route state.Route, uuid string, m card.Message) (id string, err error) {
	for _, form := range []func(card.Message) api.Content{
		func(m card.Message) api.Content { return api.CardContent(m.Card()) },
		func(m card.Message) api.Content { return api.Content{Type: "text", JSON: m.TextContent()} },
	} {
		err = pastAudit(m, func(m card.Message) (err error) {
			id, err = b.send(ctx, route, uuid, form(m))
			return err
		})
		if err == nil || errors.Is(err, errLater) {
			break
		}
	}
	return id, err
}

// pastAudit writes a message, and again without e-mail addresses if the tenant's audit objects.
func pastAudit(m card.Message, write func(card.Message) error) error {
	if err := write(m); api.ClassOf(err) != api.Audit {
		return err
	}
	return write(m.Masked())
}

// send posts content exactly once, however often it is called with one uuid,
// and perseveres. The attempt is noted first: if its outcome is unknown for
// longer than Feishu remembers the uuid, the chat's history has the answer.
func (b *bot) send(ctx context.Context, route state.Route, uuid string, content api.Content) (id string, _ error) {
	var known state.Send
	if b.insist(ctx, func() (err error) { known, err = state.FindSend(ctx, b.db, uuid); return err }) != nil {
		return "", errLater
	}
	if known.Message != "" {
		return known.Message, nil
	}
	unsureSince := known.Tried
	if known.Tried.IsZero() {
		known.Tried = time.Now()
		b.record(ctx, func(tx *store.Tx) error { return state.BeginSend(tx, uuid, route.Chat, known.Tried) })
	}
	blocked := func(class api.Class) bool {
		return isBlocked(class) || class == api.Scope || class == api.Unreachable && time.Since(known.Tried) < unreachablePatience
	}
	err := b.persevere(ctx, blocked, func() (err error) {
		if !unsureSince.IsZero() && time.Since(unsureSince) > uuidLife {
			if id, err = b.findSent(ctx, route, uuid, unsureSince); id != "" || err != nil {
				return err
			}
			unsureSince = time.Time{}
		}
		began := time.Now().Round(0)
		if id, err = b.sendOnce(ctx, route, uuid, content); api.ClassOf(err) == api.Transient && unsureSince.IsZero() {
			unsureSince = began
		}
		return err
	})
	return id, err
}

// sendOnce makes one attempt: as a reply or, if there is nothing to reply to, to the chat.
func (b *bot) sendOnce(ctx context.Context, route state.Route, uuid string, content api.Content) (string, error) {
	out := api.Outgoing{Chat: route.Chat, ReplyTo: route.Message, UUID: uuid, Content: content}
	id, err := b.api.Send(ctx, out)
	// Plain text is the last form, so a refusal of it that we do not know may be about the target too.
	if class := api.ClassOf(err); out.ReplyTo != "" && (class == api.Gone || class == api.Refused && content.Type == "text") {
		out.ReplyTo = ""
		id, err = b.api.Send(ctx, out)
	}
	if err == nil {
		b.noteSent(ctx, route, uuid, id)
	}
	return id, err
}

func (b *bot) noteSent(ctx context.Context, route state.Route, uuid, id string) {
	b.record(ctx, func(tx *store.Tx) error { return state.FinishSend(tx, uuid, route.Chat, id, time.Now()) })
}

// findSent looks for the message of an attempt whose response was lost: the
// bot's first since then that no other send accounts for. Where history is
// closed to it, it finds nothing, for twice is better than never.
func (b *bot) findSent(ctx context.Context, route state.Route, uuid string, since time.Time) (string, error) {
	const searched = 500
	if api.IsUser(route.Chat) {
		return "", nil
	}
	history, err := b.api.History(ctx, route.Chat, route.Thread, since.Add(-clockSkew), searched)
	if class := api.ClassOf(err); class == api.Transient || isBlocked(class) {
		return "", err
	}
	for _, m := range slices.Backward(history) {
		if m.Sender.ID != b.AppID {
			continue
		}
		if accounted, err := state.IsSent(ctx, b.db, m.ID); err != nil {
			return "", err
		} else if !accounted {
			b.noteSent(ctx, route, uuid, m.ID)
			return m.ID, nil
		}
	}
	return "", nil
}

// liveCard is a card that will be written again.
type liveCard struct {
	state.Card
	message  string // its id, once that is known
	sequence int    // of the last write to its entity
}

func (c *liveCard) nextSequence() int {
	c.sequence++
	return c.sequence
}

// rewrite makes a card show m, and makes sure that the chat has the card.
func (b *bot) rewrite(ctx context.Context, c *liveCard, m card.Message) error {
	return pastAudit(m, func(m card.Message) (err error) {
		if c.Entity == "" {
			if c.message == "" {
				if c.message, err = b.send(ctx, c.Route, c.UUID, api.CardContent(m.Card())); err != nil {
					return err
				}
			}
			return b.persevere(ctx, isBlocked, func() error { return b.api.Patch(ctx, c.message, m.Card()) })
		}
		err = b.persevere(ctx, isBlocked, func() error {
			err := b.api.UpdateEntity(ctx, c.Entity, c.nextSequence(), m.Card())
			if api.CodeOf(err) == api.CodeStaleSequence { // the clock went back between two runs
				c.sequence += 1 << 26
				err = b.api.UpdateEntity(ctx, c.Entity, c.nextSequence(), m.Card())
			}
			return err
		})
		if err == nil && c.message == "" {
			if c.message, err = b.send(ctx, c.Route, c.UUID, api.EntityContent(c.Entity)); api.CodeOf(err) == api.CodeEntitySent {
				c.message, err = c.Entity, nil // the chat has it, under an id that we never learnt
			}
		}
		return err
	})
}

// closeCard gives a card its last write, if Feishu takes one. Its only error is errLater.
func (b *bot) closeCard(ctx context.Context, c *liveCard, m card.Message) error {
	if err := b.rewrite(ctx, c, m); errors.Is(err, errLater) {
		return err
	}
	b.record(ctx, func(tx *store.Tx) error { return state.CloseCard(tx, c.UUID) })
	return nil
}
