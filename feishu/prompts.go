package feishu

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"fcb/feishu/api"
	"fcb/feishu/card"
	"fcb/feishu/state"
	"fcb/runner/store"
	"fcb/runner/turn"
)

type promptKey struct{ session, id string }

// prompt is an approval or a question that waits for a person.
type prompt struct {
	card.Ask
	decided  chan struct{} // closed once decision is set
	decision turn.Decision
}

// ask puts a prompt before those who may settle it. Each of its cards has its
// own goroutine, since an owner's chat may be out of reach.
func (b *bot) ask(e turn.Event, route state.Route) {
	p := &prompt{Ask: card.Ask{Session: e.Session, Turn: e.Turn, Prompt: e.Prompt}, decided: make(chan struct{})}
	routes := []state.Route{route}
	switch approval := e.Prompt.IsApproval(); {
	case approval && route.Group:
		p.Mention = b.gate.owners()
	case route.Group && route.Asker != "":
		p.Mention = []string{route.Asker}
	case approval && b.gate.role(route.Asker, route.Chat) != state.Owner:
		p.Origin = fmt.Sprintf(b.draw.AskedBy, cmp.Or(b.names.cached(route.Asker), route.Asker, "?"), e.Session)
		routes = nil
		for _, owner := range b.gate.owners() {
			routes = append(routes, state.Route{App: b.AppID, Chat: owner})
		}
		b.Observe(b.notice(e.Session, route, turn.Notice{Text: b.draw.SentToOwners}))
	}
	b.mu.Lock()
	b.prompts[promptKey{e.Session, e.Prompt.ID}] = p
	b.mu.Unlock()
	for _, route := range routes {
		c := &liveCard{Card: state.Card{
			UUID: rand.Text(), Session: e.Session, Route: route, Turn: e.Turn, Prompt: e.Prompt, Opened: time.Now(),
		}}
		b.delivery.start(func(ctx context.Context) { b.showPrompt(ctx, p, c) })
	}
}

func (b *bot) settlePrompt(session string, d turn.Decision) {
	b.mu.Lock()
	defer b.mu.Unlock()
	key := promptKey{session, d.Prompt}
	if p := b.prompts[key]; p != nil {
		delete(b.prompts, key)
		p.decision = d
		close(p.decided)
	}
}

// showPrompt sends a prompt's card, and redraws it once the prompt is settled.
func (b *bot) showPrompt(ctx context.Context, p *prompt, c *liveCard) {
	select {
	case <-b.recovered: // or else the card could be taken for an earlier run's
	case <-b.delivery.closing:
		return
	}
	if b.write(ctx, func(tx *store.Tx) error { return state.SaveCard(tx, c.Card) }) != nil {
		return // a card that is not on disk could keep its buttons for good
	}
	if err := b.postPrompt(ctx, p.Ask, c); errors.Is(err, errLater) {
		return
	}
	select {
	case <-p.decided:
	case <-b.delivery.closing:
		b.settlePrompt(p.Session, turn.Decision{Prompt: p.Prompt.ID, Choice: turn.Withdrawn})
	}
	decision := p.decision
	if api.IsUser(decision.By) {
		decision.By = cmp.Or(b.names.find(ctx, decision.By), decision.By)
	}
	_ = b.closeCard(ctx, c, b.draw.Settled(p.Ask, decision)) // it stays open for the next run
}

// postPrompt gives up its mentions before its buttons: one mistyped owner's id fails a card.
func (b *bot) postPrompt(ctx context.Context, ask card.Ask, c *liveCard) (err error) {
	c.message, err = b.send(ctx, c.Route, c.UUID, api.CardContent(b.draw.Prompt(ask).Card()))
	if api.ClassOf(err) == api.Refused {
		ask.Mention = nil
	}
	if err != nil && !errors.Is(err, errLater) {
		c.message, err = b.post(ctx, c.Route, c.UUID, b.draw.Prompt(ask))
	}
	return err
}

// adopt takes over a card that an earlier run left open. Nobody waits for a
// prompt any more; a turn's card is closed by the end that the engine owes.
func (b *bot) adopt(saved state.Card) {
	// The writes of every earlier run were numbered lower.
	c := &liveCard{Card: saved, sequence: 1<<20 + int(time.Since(saved.Opened)/(10*time.Millisecond))}
	if c.Prompt != nil {
		withdrawn := b.draw.Settled(card.Ask{Session: c.Session, Turn: c.Turn, Prompt: c.Prompt}, turn.Decision{Choice: turn.Withdrawn})
		b.delivery.start(func(ctx context.Context) { _ = b.closeCard(ctx, c, withdrawn) })
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.orphans[c.Turn] = c
}
