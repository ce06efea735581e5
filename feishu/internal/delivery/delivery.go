// Package delivery turns the engine's events into messages.
//
// Each session has an outbox, whose goroutine delivers what is owed in order
// and in between keeps the running turn's card current. A sender makes single
// attempts, and the retrier alone decides when to try again or step aside.
package delivery

import (
	"context"
	"sync"

	"fcb/feishu/api"
	"fcb/feishu/internal/access"
	"fcb/feishu/internal/bot"
	"fcb/feishu/state"
	"fcb/runner"
	"fcb/runner/config"
	"fcb/runner/group"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// Engine is what delivery needs of a runner.Engine.
type Engine interface {
	Owe(ctx context.Context, change func(*store.Tx) ([]turn.Event, error)) ([]turn.Event, error)
	Settle(ctx context.Context, owed int64) error
	Decide(ctx context.Context, session string, decision turn.Decision) error
	Session(ctx context.Context, key string) (runner.Session, error)
}

// Options configure a Delivery.
type Options struct {
	Bot    *bot.Bot
	Gate   *access.Gate
	Engine Engine
	// Share is told each answer before it is sent. It may be told again, under the same id.
	Share func(ctx context.Context, from *bot.Bot, id string, route state.Route, answer string) error
}

// Delivery is one bot's way out.
type Delivery struct {
	Prompts *Prompts
	Topics  *Topics
	Clicks  *Clicks
	Budget  *Budget

	bot       *bot.Bot
	engine    Engine
	scope     *group.Scope
	retrier   *retrier
	courier   *courier
	progress  *progress
	reactions bot.OptionalScope
	resumed   chan struct{} // closed once the outboxes hold what an earlier run left

	mu       sync.Mutex // guards outboxes
	outboxes map[string]*outbox
}

// New returns a delivery, which sends nothing until Resume.
func New(ctx context.Context, o Options) (*Delivery, error) {
	b, scope := o.Bot, group.NewScope()
	captions := captions{bot: b, engine: o.Engine}
	d := &Delivery{
		Topics: &Topics{bot: b, captions: captions},
		Clicks: newClicks(b.Timing.AfterClick),
		bot:    b, engine: o.Engine, scope: scope, retrier: newRetrier(b, scope.Draining()),
		resumed: make(chan struct{}), outboxes: make(map[string]*outbox),
	}
	var err error
	d.Budget, err = loadBudget(ctx, b, o.Gate, scope, d.Tell)
	if err != nil {
		return nil, err
	}
	records := &records{bot: b, scope: scope, budget: d.Budget}
	sender := &sender{bot: b, gate: o.Gate, records: records}
	editor := &editor{bot: b, sender: sender, records: records, clicks: d.Clicks}
	orphans := new(orphans)
	d.courier = &courier{
		bot: b, engine: o.Engine, share: o.Share, scope: scope, captions: captions,
		records: records, sender: sender, editor: editor, retrier: d.retrier, orphans: orphans,
	}
	d.progress = &progress{
		bot: b, sender: sender, editor: editor, orphans: orphans, captions: captions,
		entities: &entities{bot: b, scope: scope, budget: d.Budget, spares: make(map[caption]*spare)},
	}
	d.Prompts = &Prompts{
		bot: b, gate: o.Gate, engine: o.Engine, scope: scope, sender: sender, editor: editor, retrier: d.retrier,
		captions: captions, awaitResume: d.awaitResume, waiting: make(map[promptKey]*prompt), unresumed: make(map[promptKey]*prompt),
	}
	return d, nil
}

// Resume takes over the cards that an earlier run left open, and starts
// delivering. Observe must have had that run's debts.
func (d *Delivery) Resume(cards []state.Card) {
	var prompts []*liveCard
	for _, saved := range cards {
		switch {
		case saved.Route.App != d.bot.AppID:
		case saved.Prompt != nil:
			prompts = append(prompts, adopt(saved))
		default:
			d.courier.orphans.add(adopt(saved))
		}
	}
	d.Prompts.resume(prompts)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, o := range d.outboxes {
		o.sort()
	}
	close(d.resumed)
}

// awaitResume reports false if the delivery is closed without having resumed.
func (d *Delivery) awaitResume() bool {
	select {
	case <-d.resumed:
	case <-d.scope.Draining():
	}
	return isClosed(d.resumed)
}

// Close delivers what it can until ctx ends, and leaves no goroutine. What it cannot deliver stays owed.
func (d *Delivery) Close(ctx context.Context) error {
	d.scope.Drain(ctx)
	return d.bot.DB.Write(context.WithoutCancel(ctx), d.Budget.save)
}

// Detach stops at once, and leaves every card as it is for the next run.
func (d *Delivery) Detach(ctx context.Context) error {
	d.scope.Cancel()
	return d.bot.DB.Write(ctx, d.Budget.save)
}

// Observe takes an event to the chat that its route names. It does not block.
func (d *Delivery) Observe(e turn.Event, route state.Route) {
	switch e.Kind {
	case turn.OutputDelta, turn.ReasoningDelta, turn.ReasoningDone, turn.Diffed, turn.Metered, turn.Synced, turn.Switched:
		return // no card shows these
	case turn.Asked:
		elsewhere, repeated := d.Prompts.ask(e, route)
		if repeated {
			return
		}
		if elsewhere && !e.Past {
			d.Observe(d.bot.Notice(e.Session, route, turn.Notice{Text: d.bot.Draw().SentToOwners}), route)
		}
	case turn.Decided:
		d.Prompts.settle(e.Session, *e.Decision)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	name := e.Session
	if route.Away { // an owner who is out of reach must not hold up the others
		name += " " + route.Chat
	}
	o := d.outboxes[name]
	if o == nil {
		o = &outbox{changed: bot.NewWakeup()}
		d.outboxes[name] = o
		d.scope.Go(func(ctx context.Context) { d.work(ctx, name, o) })
	}
	o.add(e, route)
}

// Follows reports whether a session has a turn on show, or something on its way.
func (d *Delivery) Follows(session string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.outboxes[session] != nil
}

// Tell commits a change, and with it owes the chats the notices that it returns. It fails only when ctx ends.
func (d *Delivery) Tell(ctx context.Context, change func(*store.Tx) ([]turn.Event, error)) error {
	return d.bot.RetryLocal(ctx, func() error {
		events, err := d.engine.Owe(ctx, change)
		for _, e := range events {
			route, _ := state.ParseRoute(e.Route) // Bot.Notice wrote it
			d.Observe(e, route)
		}
		return err
	})
}

// Acknowledge puts a reaction on a message that takes a while to get its card
// or its reply. It does not block.
func (d *Delivery) Acknowledge(message string) {
	if d.Budget.streamMode() == config.StreamOff || d.reactions.Missing() {
		return
	}
	d.scope.Go(func(ctx context.Context) {
		err := d.bot.API.React(ctx, message, "OnIt")
		d.reactions.Note(err)
		if api.CodeOf(err) != 0 {
			d.bot.Log.Warn("cannot react to a message", "error", err)
		}
	})
}

// Connected gets ready for the next turn, now that Feishu can be reached.
func (d *Delivery) Connected() {
	d.progress.entities.refill(d.progress.captions.ofProject(d.bot.Settings().Project))
	d.Nudge()
}

// Nudge has waiting messages try again, because someone is there who may have mended the cause.
func (d *Delivery) Nudge() { d.retrier.nudge() }

// Trouble returns why the message that has waited longest is not delivered, or nil.
func (d *Delivery) Trouble() error { return d.retrier.trouble() }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
