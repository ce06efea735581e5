package feishu

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"fcb/feishu/api"
	"fcb/feishu/card"
	"fcb/feishu/state"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// receiptPatience is how long a receipt is still worth sending.
const receiptPatience = 10 * time.Second

// id names a parcel's nth message, the same in every run.
func (p parcel) id(n int) string {
	id := stableID(p.Session, string(p.Kind), strconv.FormatInt(p.Owed, 10), strconv.FormatInt(p.Time.UnixMilli(), 10), strconv.Itoa(n))
	if p.Kind == turn.Received {
		return stableID(id, p.Receipt.ID, strconv.FormatBool(p.Receipt.Steered))
	}
	return id
}

// deliver sends a parcel and settles it. Its only error is errLater. Doing it
// again, in this run or another, sends only what is still missing.
func (o *outbox) deliver(ctx context.Context, p parcel) (err error) {
	switch p.Kind {
	case turn.Received:
		ctx, cancel := context.WithTimeout(ctx, receiptPatience)
		defer cancel()
		_, _ = o.post(ctx, p.route, p.id(0), o.draw.Receipt(*p.Receipt)) // the answer tells the rest
	case turn.Noticed:
		err = o.sendReply(ctx, p, o.draw.Notice(p.Session, *p.Notice))
	case turn.FileSent:
		err = o.sendFile(ctx, p, p.id(0), p.File.Name, func() ([]byte, error) { return os.ReadFile(p.File.Path) })
	case turn.Answered:
		o.shareAnswer(ctx, p.id(0), p.route, p.Text)
		err = o.conclude(ctx, p, o.draw.Answer(p.Text), o.draw.Say(o.draw.Done), p.live != nil && time.Since(p.live.seen) >= o.timing.longTurn)
	case turn.Ended:
		o.shareAnswer(ctx, p.id(0), p.route, p.End.Answer)
		err = o.end(ctx, p)
	}
	if err == nil && p.Owed != 0 {
		o.eventually(ctx, func(ctx context.Context) error { return o.engine.Settle(ctx, p.Owed) })
	}
	return err
}

func (o *outbox) end(ctx context.Context, p parcel) error {
	outcome := card.Outcome{Session: p.Session, Turn: p.Turn, End: p.End}
	if p.live != nil {
		outcome.State = &p.live.State
	}
	// An edit notifies nobody, so a result that nobody may be watching for is a new message.
	long := p.End.Duration >= o.timing.longTurn
	if long {
		outcome.Mention = p.route.Asker
	}
	return o.conclude(ctx, p, o.draw.Final(outcome), o.draw.Closing(p.End, ""), long)
}

// conclude closes the turn's card and sends a reply. The reply starts in the
// card if it may and can; otherwise the card is left showing stub.
func (o *outbox) conclude(ctx context.Context, p parcel, reply card.Reply, stub card.Message, apart bool) error {
	c := o.takeCard(p)
	if c != nil && !apart && c.Route.Thread == p.route.Thread {
		err := o.rewrite(ctx, c, reply.Messages[0])
		if errors.Is(err, errLater) {
			return err
		}
		if err == nil {
			closed := func(tx *store.Tx) error {
				return errors.Join(state.FinishSend(tx, p.id(0), c.Route.Chat, c.message, time.Now()), state.CloseCard(tx, c.UUID))
			}
			if p.Kind == turn.Ended {
				o.record(ctx, closed)
			} else if o.write(ctx, closed) != nil { // left open, the card would take the turn's end in place of this answer
				return errLater
			}
			return o.sendRest(ctx, p, reply, 1)
		}
	}
	if err := o.sendReply(ctx, p, reply); err != nil || c == nil {
		return err
	}
	return o.closeCard(ctx, c, stub)
}

// takeCard returns the open card of a parcel's turn, if it has one. Should the turn go on, it gets another.
func (o *outbox) takeCard(p parcel) (c *liveCard) {
	if t := p.live; t != nil && t.card != nil {
		c, t.card = t.card, nil
		return c
	}
	return o.takeOrphan(p.Turn)
}

// takeOrphan returns the card that an earlier run left open for a turn, or nil.
func (b *bot) takeOrphan(turnID string) *liveCard {
	b.mu.Lock()
	defer b.mu.Unlock()
	c := b.orphans[turnID]
	delete(b.orphans, turnID)
	return c
}

func (o *outbox) sendReply(ctx context.Context, p parcel, reply card.Reply) error {
	return o.sendRest(ctx, p, reply, 0)
}

// sendRest sends a reply's messages from the given one on, and then its file.
func (o *outbox) sendRest(ctx context.Context, p parcel, reply card.Reply, from int) error {
	for i := from; i < len(reply.Messages); i++ {
		_, err := o.post(ctx, p.route, p.id(i), reply.Messages[i])
		if err != nil {
			if err := o.apologise(ctx, p, p.id(i), err, fmt.Sprintf(o.draw.Undeliverable, api.CodeOf(err))); err != nil {
				return err
			}
		}
	}
	if f := reply.File; f != nil {
		return o.sendFile(ctx, p, p.id(len(reply.Messages)), f.Name, func() ([]byte, error) { return []byte(f.Content), nil })
	}
	return nil
}

func (o *outbox) sendFile(ctx context.Context, p parcel, uuid, name string, read func() ([]byte, error)) error {
	if known, _ := state.FindSend(ctx, o.db, uuid); known.Message != "" { // if that fails, send finds out
		return nil
	}
	var content api.Content
	data, err := read()
	if err == nil {
		err = o.persevere(ctx, isBlocked, func() (err error) {
			content, err = o.api.Upload(ctx, name, data)
			return err
		})
	}
	if err == nil {
		_, err = o.send(ctx, p.route, uuid, content)
	}
	if err != nil {
		return o.apologise(ctx, p, uuid, err, o.engine.Mask(fmt.Sprintf(o.draw.FileUndeliverable, name, err)))
	}
	return nil
}

// apologise sends text in place of a message that Feishu takes in no form.
func (o *outbox) apologise(ctx context.Context, p parcel, uuid string, cause error, text string) error {
	if errors.Is(cause, errLater) {
		return cause
	}
	if p.Turn != "" {
		o.log.Error("gave up on a message; `fcb replay "+p.Turn+"` shows its turn", "session", o.session, "error", cause)
	} else {
		o.log.Error("gave up on a notice", "session", o.session, "error", cause)
	}
	if _, err := o.post(ctx, p.route, uuid, o.draw.Say(text)); errors.Is(err, errLater) {
		return err
	}
	return nil
}
