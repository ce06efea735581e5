package delivery

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"fcb/feishu/card"
	"fcb/feishu/internal/bot"
	"fcb/feishu/state"
	"fcb/runner/turn"
)

// maxReceipts is how many receipts may wait, so that a flood of them cannot hold up an answer.
const maxReceipts = 5

// outbox holds what one session has yet to show.
type outbox struct {
	changed bot.Wakeup

	mu       sync.Mutex // guards the fields below
	queue    []item     // the first may be on its way
	receipts int        // in queue
	live     *liveTurn
}

// item is an event that becomes one or more messages.
type item struct {
	turn.Event
	route state.Route
	live  *liveTurn     // the turn that it belongs to, if this run saw that turn
	draw  card.Renderer // set when it is planned
}

// work delivers an outbox's items until it is empty and its turn is over. It is the only writer of that turn's card.
func (d *Delivery) work(ctx context.Context, name string, o *outbox) {
	if !d.awaitResume() {
		return
	}
	for ctx.Err() == nil {
		first, live := o.peek()
		switch {
		case first != nil:
			if d.courier.deliver(ctx, *first) != nil {
				return
			}
			o.pop()
		case live == nil:
			if d.retire(name, o) {
				return
			}
		case isClosed(d.scope.Draining()):
			return
		default:
			select {
			case <-time.After(time.Until(live.due(d.bot.Timing, d.Budget.streamMode()))):
				if first, _ := o.peek(); first == nil {
					d.progress.show(ctx, live)
				}
			case <-o.changed:
			case <-d.scope.Draining():
			}
		}
	}
}

// retire forgets an outbox, unless it has just been given more to do.
func (d *Delivery) retire(name string, o *outbox) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if first, live := o.peek(); first != nil || live != nil {
		return false
	}
	delete(d.outboxes, name)
	return true
}

func (o *outbox) add(e turn.Event, route state.Route) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if (e.Kind == turn.Started || e.Kind == turn.Heard) && (o.live == nil || o.live.id != e.Turn) {
		o.live = newLiveTurn(e)
	}
	it := item{Event: e, route: route}
	if o.live != nil && o.live.id == e.Turn {
		it.live = o.live
		if sooner := o.live.apply(e, route); sooner {
			o.changed.Signal()
		}
	}
	if e.Past { // what is still owed of it comes again
		return
	}
	switch e.Kind {
	case turn.Received:
		if o.receipts == maxReceipts {
			return
		}
		o.receipts++
	case turn.Ended:
		if it.live != nil {
			o.live = nil
		}
	case turn.Answered, turn.FileSent, turn.Noticed:
	default:
		return
	}
	o.queue = append(o.queue, it)
	o.changed.Signal()
}

// sort merges the debts of an earlier run with those observed since, before any is delivered.
func (o *outbox) sort() {
	o.mu.Lock()
	defer o.mu.Unlock()
	slices.SortStableFunc(o.queue, func(a, b item) int { return cmp.Compare(a.Owed, b.Owed) })
	o.queue = slices.CompactFunc(o.queue, func(a, b item) bool { return a.Owed != 0 && a.Owed == b.Owed })
}

// peek returns the first item and the running turn. Either may be nil.
func (o *outbox) peek() (*item, *liveTurn) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.queue) == 0 {
		return nil, o.live
	}
	return new(o.queue[0]), o.live
}

func (o *outbox) pop() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.queue[0].Kind == turn.Received {
		o.receipts--
	}
	o.queue[0] = item{}
	o.queue = o.queue[1:]
}
