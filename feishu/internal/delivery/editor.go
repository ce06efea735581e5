package delivery

import (
	"cmp"
	"context"
	"sync"
	"time"

	"fcb/feishu/api"
	"fcb/feishu/card"
	"fcb/feishu/internal/bot"
	"fcb/feishu/state"
	"fcb/runner/store"
)

// liveCard is a card that will be written again. It has one writer at a time.
type liveCard struct {
	state.Card
	envelope envelope
	sequence int      // of the last write to its entity
	elements []string // the ids of those that its entity holds; nil if that is not known
}

func newLiveCard(saved state.Card) *liveCard {
	return &liveCard{Card: saved, envelope: envelope{route: saved.Route, uuid: saved.UUID}}
}

// adopt takes over a card that an earlier run left open.
func adopt(saved state.Card) *liveCard {
	c := newLiveCard(saved)
	c.sequence = 1<<20 + int(time.Since(saved.Opened)/(10*time.Millisecond)) // the writes of every earlier run were numbered lower
	return c
}

// write makes a write to the card's entity, under the next number.
func (c *liveCard) write(call func(sequence int) error) error {
	c.sequence++
	err := call(c.sequence)
	if api.CodeOf(err) == api.CodeStaleSequence { // the clock went back between two runs
		c.sequence += 1 << 26
		err = call(c.sequence)
	}
	return err
}

// orphans holds the turns' cards of an earlier run, until the events that the engine owes close them.
type orphans struct {
	mu     sync.Mutex // guards byTurn
	byTurn map[string][]*liveCard
}

func (o *orphans) add(c *liveCard) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byTurn == nil {
		o.byTurn = make(map[string][]*liveCard)
	}
	o.byTurn[c.Turn] = append(o.byTurn[c.Turn], c)
}

// take returns a turn's oldest card, or nil.
func (o *orphans) take(turnID string) *liveCard {
	o.mu.Lock()
	defer o.mu.Unlock()
	cards := o.byTurn[turnID]
	if len(cards) == 0 {
		return nil
	}
	o.byTurn[turnID] = cards[1:]
	return cards[0]
}

// editor changes cards, with one attempt at a time.
type editor struct {
	bot     *bot.Bot
	sender  *sender
	records *records
	clicks  *Clicks
}

// finish gives a card its last state. A CardKit card may still have to be sent.
func (e *editor) finish(ctx context.Context, c *liveCard, m card.Message) error {
	return pastAudit(func(masked bool) error {
		m := maskIf(masked, m)
		if c.Entity != "" {
			return e.endStream(ctx, c, m)
		}
		// Only sending it again can tell the id of a card whose response was lost.
		err := e.sender.send(ctx, &c.envelope, api.CardContent(m.Card()), false)
		if dropped := c.envelope.message == ""; err != nil || dropped {
			return err
		}
		return e.patch(ctx, c, m)
	})
}

// endStream replaces what a CardKit card shows. Only its settings are known to
// end its stream, and one call can change both if its elements are known.
func (e *editor) endStream(ctx context.Context, c *liveCard, m card.Message) error {
	client := e.bot.API
	if known := c.elements; known != nil {
		c.elements = nil
		replacement := api.Replacement{Remove: known, Settings: m.Settings(), Elements: m.Elements()}
		err := c.write(func(n int) error { return client.Replace(ctx, c.Entity, n, replacement) })
		if api.ClassOf(err) != api.Refused {
			return err
		}
		e.bot.Log.Warn("Feishu refused to change a card's elements; replacing the card", "error", err)
	}
	updated := c.write(func(n int) error { return client.UpdateEntity(ctx, c.Entity, n, m.Card()) })
	if mayPass(updated) || api.ClassOf(updated) == api.Audit {
		return updated
	}
	ended := c.write(func(n int) error { return client.Configure(ctx, c.Entity, n, m.Settings()) })
	if mayPass(ended) {
		return cmp.Or(updated, ended)
	}
	return updated // a stream that cannot be ended times out by itself
}

// ensureSent makes sure that the chat has a card.
func (e *editor) ensureSent(ctx context.Context, c *liveCard) error {
	err := e.sender.send(ctx, &c.envelope, api.EntityContent(c.Entity), false)
	if api.CodeOf(err) == api.CodeEntitySent {
		c.envelope.message = c.Entity // the chat has it, under an id that we never learnt
		return nil
	}
	return err
}

// patch replaces a card that was sent inline.
func (e *editor) patch(ctx context.Context, c *liveCard, m card.Message) error {
	message, content := c.envelope.message, m.Card()
	return e.clicks.guard(ctx, message, content, func() error { return e.bot.API.Patch(ctx, message, content) })
}

// closing returns the task that leaves a card showing m, if Feishu takes that.
func (e *editor) closing(c *liveCard, m card.Message) *task {
	return &task{session: c.Session, turn: c.Turn, attempt: func(ctx context.Context, _ func() bool) error {
		err := e.finish(ctx, c, m)
		if mayPass(err) {
			return err
		}
		if err != nil {
			e.bot.Log.Warn("cannot close a card", "session", c.Session, "error", err)
		}
		e.records.write(ctx, func(tx *store.Tx) error { return state.CloseCard(tx, c.UUID) })
		return nil
	}}
}
