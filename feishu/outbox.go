package feishu

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"fcb/feishu/state"
	"fcb/runner/turn"
)

// maxReceipts is how many receipts may wait, so that a flood of them cannot hold up an answer.
const maxReceipts = 5

// outbox delivers one session's messages in order, and between them keeps the
// running turn's card current. It is that card's only writer.
type outbox struct {
	*bot
	session string
	changed bell

	mu       sync.Mutex // guards the fields below, and what liveTurn says it does
	queue    []parcel   // the first may be on its way
	receipts int        // in queue
	live     *liveTurn
	hurry    context.CancelFunc // gives up the progress write that is under way
	retired  bool
}

// parcel is an event that becomes a message.
type parcel struct {
	turn.Event
	route state.Route
	live  *liveTurn // the turn that it belongs to, if this run saw that turn
}

func (b *bot) observe(e turn.Event, route state.Route) {
	switch e.Kind {
	case turn.OutputDelta, turn.ReasoningDelta, turn.ReasoningDone, turn.Diffed, turn.Metered, turn.Synced, turn.Switched:
		return // no card shows these
	case turn.Asked:
		b.ask(e, route)
	case turn.Decided:
		b.settlePrompt(e.Session, *e.Decision)
	}
	for added := false; !added; {
		added = b.outbox(e.Session).add(e, route)
	}
}

// outbox returns a session's outbox, which is being worked on.
func (b *bot) outbox(session string) *outbox {
	b.mu.Lock()
	defer b.mu.Unlock()
	o := b.outboxes[session]
	if o == nil {
		o = &outbox{bot: b, session: session, changed: newBell()}
		b.outboxes[session] = o
		b.delivery.start(o.run)
	}
	return o
}

func (b *bot) openOutboxes() []*outbox {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Values(b.outboxes))
}

// add takes an event, unless the outbox has just retired.
func (o *outbox) add(e turn.Event, route state.Route) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.retired {
		return false
	}
	if (e.Kind == turn.Started || e.Kind == turn.Heard) && (o.live == nil || o.live.ID != e.Turn) {
		o.live = &liveTurn{State: turn.State{ID: e.Turn, Session: e.Session, Start: e.Time}, seen: time.Now()}
	}
	p := parcel{Event: e, route: route}
	if o.live != nil && o.live.ID == e.Turn {
		if p.live = o.live; o.live.apply(e, route) {
			o.changed.ring()
		}
	}
	switch e.Kind {
	case turn.Received:
		if o.receipts == maxReceipts {
			return true
		}
		o.receipts++
	case turn.Ended:
		if p.live != nil {
			o.live = nil
		}
		if o.hurry != nil {
			o.hurry()
		}
	case turn.Answered, turn.FileSent, turn.Noticed:
	default:
		return true
	}
	o.queue = append(o.queue, p)
	o.changed.ring()
	return true
}

// sort merges the debts of an earlier run with those observed since, before any is delivered.
func (o *outbox) sort() {
	o.mu.Lock()
	defer o.mu.Unlock()
	slices.SortStableFunc(o.queue, func(a, b parcel) int { return cmp.Compare(a.Owed, b.Owed) })
	o.queue = slices.CompactFunc(o.queue, func(a, b parcel) bool { return a.Owed != 0 && a.Owed == b.Owed })
}

func (o *outbox) owed() (n int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, p := range o.queue {
		if p.Owed != 0 {
			n++
		}
	}
	return n
}

func (o *outbox) run(ctx context.Context) {
	select {
	case <-o.recovered:
	case <-o.delivery.closing:
		if !isClosed(o.recovered) {
			return
		}
	}
	for ctx.Err() == nil {
		p, live, due := o.next()
		switch {
		case p != nil:
			if o.deliver(ctx, *p) != nil {
				return
			}
			o.pop()
		case live == nil || isClosed(o.delivery.closing):
			return
		case !time.Now().Before(due):
			o.showProgress(ctx, live)
		default:
			select {
			case <-time.After(time.Until(due)):
			case <-o.changed:
			case <-o.delivery.closing:
			}
		}
	}
}

// next returns the first parcel, or else the running turn and when its card is
// due. With neither, the outbox retires.
func (o *outbox) next() (*parcel, *liveTurn, time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case len(o.queue) > 0:
		first := o.queue[0]
		return &first, nil, time.Time{}
	case o.live != nil:
		return nil, o.live, o.live.due(o.timing, o.streamMode())
	}
	o.retired = true
	o.bot.mu.Lock()
	defer o.bot.mu.Unlock()
	delete(o.outboxes, o.session)
	return nil, nil, time.Time{}
}

func (o *outbox) pop() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.queue[0].Kind == turn.Received {
		o.receipts--
	}
	o.queue[0] = parcel{}
	o.queue = o.queue[1:]
}
