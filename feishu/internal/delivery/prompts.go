package delivery

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"fcb/feishu/api"
	"fcb/feishu/card"
	"fcb/feishu/internal/access"
	"fcb/feishu/internal/bot"
	"fcb/feishu/state"
	"fcb/runner"
	"fcb/runner/group"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// ErrOwnersOnly reports a click that only an owner may make.
var ErrOwnersOnly = errors.New("only an owner may")

// Prompts shows approvals and questions on cards, and takes their answers.
type Prompts struct {
	bot         *bot.Bot
	gate        *access.Gate
	engine      Engine
	scope       *group.Scope
	sender      *sender
	editor      *editor
	retrier     *retrier
	captions    captions
	awaitResume func() bool

	mu      sync.Mutex // guards the fields below, and each prompt's routes and earlier
	waiting map[promptKey]*prompt
	// unresumed are those that are settled before the earlier run's cards are known. It is nil after that.
	unresumed map[promptKey]*prompt
}

type promptKey struct{ session, id string }

// prompt is an approval or a question that waits for a person.
type prompt struct {
	ask      card.Ask
	from     state.Route   // of the work that needs it
	routes   []state.Route // of its cards
	decided  chan struct{} // closed once decision is set
	decision turn.Decision
	earlier  []*liveCard // that an earlier run has opened for it
}

// ask puts a prompt before those who may settle it, and reports whether they are in other chats.
// It is repeated after a reload, for any who have no card yet. Each card has its
// own goroutine, since one of those chats may be out of reach.
func (ps *Prompts) ask(e turn.Event, route state.Route) (elsewhere, repeated bool) {
	ask := card.Ask{Session: e.Session, Turn: e.Turn, Prompt: e.Prompt}
	routes := []state.Route{route}
	switch approval := e.Prompt.IsApproval(); {
	case route.Away:
	case approval && route.Group:
		ask.Mention = ps.gate.Owners()
	case route.Group && route.Asker != "":
		ask.Mention = []string{route.Asker}
	case approval && ps.gate.Role(cmp.Or(route.Asker, route.Peer), route.Chat) != state.Owner:
		routes, elsewhere = ownersChats(ps.bot, ps.gate), true
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	key := promptKey{e.Session, e.Prompt.ID}
	p, repeated := ps.waiting[key]
	if !repeated {
		p = &prompt{ask: ask, from: route, decided: make(chan struct{})}
		ps.waiting[key] = p
	}
	for _, route := range routes {
		if slices.Contains(p.routes, route) {
			continue
		}
		p.routes = append(p.routes, route)
		c := newLiveCard(state.Card{UUID: rand.Text(), Session: e.Session, Route: route, Turn: e.Turn, Prompt: e.Prompt, Opened: time.Now()})
		ps.scope.Go(func(ctx context.Context) { ps.show(ctx, p, c) })
	}
	return elsewhere, repeated
}

func (ps *Prompts) settle(session string, d turn.Decision) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	key := promptKey{session, d.Prompt}
	if p := ps.waiting[key]; p != nil {
		delete(ps.waiting, key)
		if ps.unresumed != nil {
			ps.unresumed[key] = p
		}
		p.decision = d
		close(p.decided)
	}
}

// Decide hands the engine a click on a prompt's card, whose response then shows the card as settled.
func (ps *Prompts) Decide(ctx context.Context, by api.Click, role state.Role, click card.Click) error {
	ps.mu.Lock()
	p := ps.waiting[promptKey{click.Session, click.Prompt}]
	ps.mu.Unlock()
	if p == nil {
		return runner.ErrStale
	}
	if p.ask.Prompt.IsApproval() && role != state.Owner {
		return ErrOwnersOnly
	}
	decision, err := click.Decision(p.ask.Prompt)
	if err != nil {
		return err
	}
	decision.By = cmp.Or(ps.bot.Names.Cached(by.User), by.User)
	if err := ps.engine.Decide(ctx, click.Session, decision); err != nil {
		return err
	}
	select {
	case <-p.decided: // as the engine tells it, with secrets masked
		decision = p.decision
		decision.By = ps.bot.Names.Cached(by.User) // a look-up has to wait for the update that follows
		ps.editor.clicks.show(by.Message, ps.captions.draw(ctx, click.Session, p.from).Settled(ps.describe(p, by.Chat), decision).Card())
	case <-time.After(time.Second):
	}
	return nil
}

// askerFor returns who asks, or "" if a chat shows that by itself.
func (p *prompt) askerFor(chat string) string {
	if chat == p.from.Chat || p.from.Away {
		return ""
	}
	return cmp.Or(p.from.Asker, p.from.Peer, p.from.Chat)
}

// describe returns a prompt's request as a chat sees it.
func (ps *Prompts) describe(p *prompt, chat string) card.Ask {
	ask := p.ask
	if asker := p.askerFor(chat); asker != "" {
		origin := ps.bot.Draw().AskedBy
		if p.from.Peer != "" {
			origin = ps.bot.Draw().Away.InChatWith
		}
		ask.Origin = fmt.Sprintf(origin, cmp.Or(ps.bot.Names.Cached(asker), asker))
	}
	return ask
}

// show sends a prompt's card, and redraws it once the prompt is settled.
func (ps *Prompts) show(ctx context.Context, p *prompt, c *liveCard) {
	if !ps.awaitResume() { // or else the card could be taken for an earlier run's
		return
	}
	if earlier := ps.earlierCard(p, c.Route); earlier != nil {
		c = earlier
	} else if ps.bot.Write(ctx, func(tx *store.Tx) error { return state.SaveCard(tx, c.Card) }) != nil {
		return // a card that is not on disk could keep its buttons for good
	}
	ps.bot.Names.Await(ctx, p.askerFor(c.Route.Chat))
	draw := ps.captions.draw(ctx, c.Session, c.Route)
	if ps.retrier.finish(ctx, ps.posting(draw, p, c)) != nil {
		return
	}
	select {
	case <-p.decided:
	case <-ps.scope.Draining():
		ps.settle(c.Session, turn.Decision{Prompt: c.Prompt.ID, Choice: turn.Withdrawn})
	}
	ps.close(ctx, c, ps.describe(p, c.Route.Chat), p.decision)
}

// posting returns the task that sends a prompt's card, for as long as it needs an
// answer. It gives up its mentions before its buttons: one mistyped owner's id fails a card.
func (ps *Prompts) posting(draw card.Renderer, p *prompt, c *liveCard) *task {
	ask := ps.describe(p, c.Route.Chat)
	forms := []form{asCard(draw.Prompt(ask))}
	if ask.Mention != nil {
		ask.Mention = nil
		forms = append(forms, asCard(draw.Prompt(ask)))
	}
	forms = append(forms, asText(draw.Prompt(ask)))
	t := &task{session: c.Session, turn: c.Turn, note: ps.sender.noteFor(&c.envelope)}
	t.attempt = func(ctx context.Context, overdue func() bool) error {
		if isClosed(p.decided) {
			return nil
		}
		err := ps.sender.post(ctx, &c.envelope, overdue, forms...)
		if err != nil && !mayPass(err) {
			logGivenUp(ps.bot, t, err)
			return nil
		}
		return err
	}
	return t
}

// resume takes the prompts' cards of an earlier run. One whose prompt has survived goes on, and the others are closed.
func (ps *Prompts) resume(cards []*liveCard) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, c := range cards {
		key := promptKey{c.Session, c.Prompt.ID}
		if p := cmp.Or(ps.waiting[key], ps.unresumed[key]); p != nil && slices.Contains(p.routes, c.Route) {
			p.earlier = append(p.earlier, c)
		} else {
			ps.closeLeftover(c)
		}
	}
	ps.unresumed = nil
}

// earlierCard returns the card that a prompt already has on a route, or nil.
func (ps *Prompts) earlierCard(p *prompt, route state.Route) *liveCard {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if i := slices.IndexFunc(p.earlier, func(c *liveCard) bool { return c.Route == route }); i >= 0 {
		return p.earlier[i]
	}
	return nil
}

// closeLeftover settles the card of a prompt that no longer waits. It may have been decided just before a crash.
func (ps *Prompts) closeLeftover(c *liveCard) {
	ps.scope.Go(func(ctx context.Context) {
		decision := turn.Decision{Choice: turn.Withdrawn}
		events, _ := ps.bot.DB.Events(ctx, store.Turn{ID: c.Turn}) // failing that, it still loses its buttons
		for _, e := range events {
			if e.Kind == turn.Decided && e.Decision.Prompt == c.Prompt.ID {
				decision = *e.Decision
			}
		}
		ps.close(ctx, c, card.Ask{Session: c.Session, Turn: c.Turn, Prompt: c.Prompt}, decision)
	})
}

func (ps *Prompts) close(ctx context.Context, c *liveCard, ask card.Ask, decision turn.Decision) {
	if api.IsUser(decision.By) {
		decision.By = cmp.Or(ps.bot.Names.Await(ctx, decision.By), decision.By)
	}
	settled := ps.captions.draw(ctx, c.Session, c.Route).Settled(ask, decision)
	_ = ps.retrier.finish(ctx, ps.editor.closing(c, settled)) // it stays open for the next run
}
