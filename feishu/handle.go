package feishu

import (
	"context"
	"fmt"
	"time"

	"fcb/feishu/inbound"
	"fcb/feishu/nodeimport"
	"fcb/feishu/state"
	"fcb/runner"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// handle decides what a message is, and sees it through. It fails only when ctx ends.
func (b *bot) handle(ctx context.Context, in *inbox, m *message) error {
	name, args, isCommand := runner.ParseCommand(m.Command)
	forBot := m.Addressed
	if isCommand || inbound.IsSlashWord(m.Command) {
		forBot = !m.forOthers(name == "allow" || name == "deny" || !isCommand || name == "H-M")
	}
	role := b.gate.role(m.Route.Asker, m.Route.Chat)
	switch {
	case m.Recalls != "":
		return b.withdraw(ctx, m)
	case b.ignores(m.Route.Chat, m.Route.Group): // stored before the group was switched off
		return b.say(ctx, m, "")
	case m.FromBot || !forBot:
		return b.keep(ctx, m)
	case name == "pair":
		return b.pair(ctx, m, args)
	case role == state.Denied && !m.Addressed:
		return b.keep(ctx, m)
	case role == state.Denied:
		return b.refuse(ctx, m)
	}
	b.nudge()
	if !m.Route.Group && role == state.Owner {
		if err := b.insist(ctx, func() error { return nodeimport.Claim(ctx, b.db, b.key(m.Route)) }); err != nil {
			return err
		}
	}
	switch {
	case isCommand:
		return b.command(ctx, m, role, name)
	case m.Unreadable != "" && m.Unreadable != "text" && m.Unreadable != "post":
		return b.say(ctx, m, fmt.Sprintf(b.draw.Unreadable, m.Unreadable))
	}
	return b.request(ctx, in, m, role)
}

// finish marks a message as handled. In the same transaction it does what also
// does, and owes the chat the reply, if that says anything.
func (b *bot) finish(ctx context.Context, m *message, reply turn.Notice, also func(*store.Tx) error) error {
	return b.owe(ctx, func(tx *store.Tx) (events []turn.Event, _ error) {
		if also != nil {
			if err := also(tx); err != nil {
				return nil, err
			}
		}
		if reply.Text != "" || reply.Diff != "" || len(reply.Actions) > 0 {
			events = append(events, b.notice(m.Session, m.Route, reply))
		}
		return events, state.Handled(tx, b.AppID, m.ID)
	})
}

// say finishes a message with a line of text, or with silence.
func (b *bot) say(ctx context.Context, m *message, text string) error {
	return b.finish(ctx, m, turn.Notice{Text: text}, nil)
}

func (b *bot) notice(session string, route state.Route, n turn.Notice) turn.Event {
	n.Text = b.engine.Mask(n.Text)
	return turn.Event{Kind: turn.Noticed, Session: session, Time: time.Now(), Route: route.String(), Notice: &n}
}

// owe commits a change, and with it the events that it returns. They join the
// engine's own debts, so that one mechanism delivers both.
func (b *bot) owe(ctx context.Context, change func(*store.Tx) ([]turn.Event, error)) error {
	var events []turn.Event
	err := b.write(ctx, func(tx *store.Tx) (err error) {
		events, err = change(tx)
		for i := 0; i < len(events) && err == nil; i++ {
			events[i].Owed, err = tx.Owe(events[i])
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, e := range events {
		b.Observe(e)
	}
	return nil
}

func (b *bot) refuse(ctx context.Context, m *message) error {
	if !b.gate.mayRefuse(m.Route.Asker) {
		return b.say(ctx, m, "")
	}
	b.log.Info("refused a stranger", "user", m.Route.Asker, "chat", m.Route.Chat)
	return b.say(ctx, m, b.refusal(m.Route.Asker))
}

func (b *bot) refusal(user string) string {
	if b.gate.pairingCode() != "" {
		return fmt.Sprintf(b.draw.Unpaired, user)
	}
	return fmt.Sprintf(b.draw.Stranger, user)
}

// withdraw takes a recalled message out of the queue and the background.
func (b *bot) withdraw(ctx context.Context, recall *message) error {
	err := b.insist(ctx, func() error {
		_, err := b.engine.Withdraw(ctx, recall.Session, b.input(recall.Recalls))
		return err
	})
	if err != nil {
		return err
	}
	return b.finish(ctx, recall, turn.Notice{}, func(tx *store.Tx) error { return state.DropBackground(tx, recall.Recalls) })
}
