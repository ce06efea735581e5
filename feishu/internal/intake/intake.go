// Package intake turns Feishu's events into requests.
//
// A message is stored before it is acknowledged, and then waits in the inbox of
// its chat or topic. There one goroutine finds its session, takes it through the
// gate, fetches what belongs to it, and hands it to the engine. No inbox waits for
// another, except a topic's for the command that opens it.
package intake

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"fcb/feishu/internal/access"
	"fcb/feishu/internal/bot"
	"fcb/feishu/state"
	"fcb/runner"
	"fcb/runner/group"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// Engine is what intake needs of a runner.Engine.
type Engine interface {
	Resolve(ctx context.Context, chat runner.Key) (runner.Destination, error)
	Submit(ctx context.Context, in runner.Input) error
	Execute(ctx context.Context, in runner.Input) (runner.Reply, error)
	Withdraw(ctx context.Context, id string) (bool, error)
	AnswerOf(ctx context.Context, turnID string) (request, answer string, _ error)
	InputState(ctx context.Context, id string) (runner.InputState, error)
}

// Chats is what intake needs of a delivery.Delivery.
type Chats interface {
	Tell(ctx context.Context, change func(*store.Tx) ([]turn.Event, error)) error
	Acknowledge(message string)
	Nudge()
}

// Options configure an Intake.
type Options struct {
	Bot    *bot.Bot
	Gate   *access.Gate
	Engine Engine
	Chats  Chats
}

// Intake is one bot's way in.
type Intake struct {
	Receiver   *Receiver
	CatchUp    *CatchUp
	Background *Background

	scope   *group.Scope
	router  *router
	inboxes *inboxes
}

// New returns an intake, which handles what it is given until Close.
func New(o Options) *Intake {
	b, scope := o.Bot, group.NewScope()
	replies := &replies{bot: b, chats: o.Chats}
	fetcher := &fetcher{bot: b, answers: answers{b, o.Engine}}
	composer := &composer{bot: b, fetcher: fetcher, downloader: &downloader{bot: b}}
	background := &Background{bot: b, gate: o.Gate, engine: o.Engine, fetcher: fetcher, replies: replies}
	resolver := &resolver{bot: b, engine: o.Engine}
	router := &router{
		bot: b, resolver: resolver, gate: o.Gate, replies: replies, background: background,
		commands: &commands{bot: b, gate: o.Gate, engine: o.Engine, background: background, composer: composer, replies: replies},
		requests: &requests{bot: b, engine: o.Engine, background: background, composer: composer, replies: replies},
	}
	inboxes := &inboxes{
		bot: b, scope: scope, handle: router.handle,
		pruning: rate.Sometimes{Interval: time.Hour}, open: make(map[string]*inbox),
	}
	receiver := &Receiver{bot: b, gate: o.Gate, background: background, resolver: resolver, inboxes: inboxes}
	return &Intake{
		Receiver: receiver, Background: background,
		CatchUp: &CatchUp{bot: b, receiver: receiver, flapping: rate.NewLimiter(rate.Every(time.Minute), 5)},
		scope:   scope, router: router, inboxes: inboxes,
	}
}

// Resume goes on with the messages that an earlier run stored.
func (i *Intake) Resume(ctx context.Context) error { return i.inboxes.resume(ctx) }

// Close stops at once, and leaves no goroutine. What it cuts short is still in the store.
func (i *Intake) Close() { i.scope.Cancel() }

// BeforeFirstOwner has prepare called for the first owner who writes in private,
// before the engine hears of the message. Call it before any message arrives.
func (i *Intake) BeforeFirstOwner(prepare func(context.Context, runner.Key) error) {
	i.router.firstOwner.Store(&prepare)
}

// replies ends the handling of messages.
type replies struct {
	bot   *bot.Bot
	chats Chats
}

// finish marks a message as handled. In the same transaction it does what also
// does, and owes the chat the reply, if that says anything.
func (r *replies) finish(ctx context.Context, m *message, reply turn.Notice, also func(*store.Tx) error) error {
	return r.chats.Tell(ctx, func(tx *store.Tx) (events []turn.Event, _ error) {
		if also != nil {
			if err := also(tx); err != nil {
				return nil, err
			}
		}
		if reply.Text != "" || reply.Diff != "" || len(reply.Actions) > 0 {
			events = append(events, r.bot.Notice(m.Session, m.Route, reply))
		}
		return events, state.Handled(tx, r.bot.AppID, m.ID, m.Session)
	})
}

// say finishes a message with a line of text, or with silence.
func (r *replies) say(ctx context.Context, m *message, text string) error {
	return r.finish(ctx, m, turn.Notice{Text: text}, nil)
}

// ignore marks a message as handled, and says nothing.
func (r *replies) ignore(ctx context.Context, m *message) error { return r.say(ctx, m, "") }
