package feishu

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sort"
	"time"

	"fcb/feishu/state"
	"fcb/runner/store"
)

const (
	// maxWaiting bounds an inbox. Past it events are not acknowledged, so Feishu holds them.
	maxWaiting = 1000
	// burstGrace lets the stragglers of a burst take their places. A message that comes alone does not wait.
	burstGrace = 30 * time.Millisecond
)

var errInboxFull = errors.New("too many messages are waiting in this chat")

// inbox holds a session's unhandled messages in the order they were sent.
// Events reach us in any order, so a message takes its place at once and is
// handled only when stored: by then those that it overtook have taken theirs.
type inbox struct {
	waiting []*message
	changed bell
}

// accept stores a message, together with whatever also does, and reports whether it is new.
func (b *bot) accept(ctx context.Context, m *message, also func(*store.Tx) error) (fresh bool, _ error) {
	body, err := json.Marshal(m)
	if err != nil {
		return false, err
	}
	in, err := b.enqueue(m)
	if err != nil {
		return false, err
	}
	err = b.db.Write(ctx, func(tx *store.Tx) (err error) {
		if fresh, err = state.Receive(tx, b.AppID, m.ID, m.Session, body, time.Now()); !fresh || also == nil {
			return err
		}
		return also(tx)
	})
	if err != nil && ctx.Err() == nil {
		b.log.Error("cannot store a message, so Feishu will send it again", "error", err)
	}
	if b.inBurst(in, m) {
		time.Sleep(burstGrace)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if m.stored = fresh && err == nil; !m.stored {
		in.remove(m)
	} else if m.urgent() {
		b.intake.start(func(ctx context.Context) { b.overtake(ctx, in, m) })
	}
	in.changed.ring()
	return m.stored, err
}

// overtake handles a message out of turn, if a download or a slow command holds it up.
func (b *bot) overtake(ctx context.Context, in *inbox, m *message) {
	if sleep(ctx, b.timing.overtake) != nil {
		return
	}
	b.mu.Lock()
	heldUp := slices.Contains(in.waiting, m)
	in.remove(m)
	b.mu.Unlock()
	if heldUp {
		in.changed.ring()
		_ = b.handle(ctx, in, m) // what ctx cuts short is still in the store
	}
}

// inBurst reports whether other messages are coming in together with m.
func (b *bot) inBurst(in *inbox, m *message) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.ContainsFunc(in.waiting, func(other *message) bool { return other != m && !other.stored })
}

func (b *bot) resumeInbox(ctx context.Context) error {
	bodies, err := state.Waiting(ctx, b.db, b.AppID)
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, body := range bodies {
		m := &message{stored: true}
		if err := json.Unmarshal(body, m); err != nil {
			return err
		}
		b.inbox(m.Session).insert(m)
	}
	return nil
}

func (b *bot) enqueue(m *message) (*inbox, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	in := b.inbox(m.Session)
	if len(in.waiting) >= maxWaiting {
		return nil, errInboxFull
	}
	in.insert(m)
	return in, nil
}

// inbox returns a session's inbox, which is being worked on. The caller holds b.mu.
func (b *bot) inbox(session string) *inbox {
	in := b.inboxes[session]
	if in == nil {
		in = &inbox{changed: newBell()}
		b.inboxes[session] = in
		b.intake.start(func(ctx context.Context) { b.work(ctx, session, in) })
	}
	return in
}

func (in *inbox) insert(m *message) {
	i := sort.Search(len(in.waiting), func(i int) bool { return in.waiting[i].Sent.After(m.Sent) })
	in.waiting = slices.Insert(in.waiting, i, m)
}

func (in *inbox) remove(m *message) {
	in.waiting = slices.DeleteFunc(in.waiting, func(other *message) bool { return other == m })
}

// work handles messages until the inbox is empty. What ctx cuts short is still in the store.
func (b *bot) work(ctx context.Context, session string, in *inbox) {
	for {
		m := b.next(ctx, in, nil, func(*message) bool { return true })
		if m != nil && b.handle(ctx, in, m) != nil || ctx.Err() != nil {
			return
		}
		b.prune()
		b.mu.Lock()
		idle := len(in.waiting) == 0
		if idle {
			delete(b.inboxes, session)
		}
		b.mu.Unlock()
		if idle {
			return
		}
	}
}

// next takes the first message once it is stored, if wanted accepts it. An empty
// inbox is waited on until patience fires, or not at all if that is nil.
func (b *bot) next(ctx context.Context, in *inbox, patience <-chan time.Time, wanted func(*message) bool) *message {
	for {
		b.mu.Lock()
		empty := len(in.waiting) == 0
		if !empty && in.waiting[0].stored {
			defer b.mu.Unlock()
			m := in.waiting[0]
			if !wanted(m) {
				return nil
			}
			in.remove(m)
			return m
		}
		b.mu.Unlock()
		if empty && patience == nil {
			return nil
		}
		select {
		case <-in.changed:
		case <-patience:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// recalled reports whether a recall of m waits behind it.
func (b *bot) recalled(in *inbox, m *message) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.ContainsFunc(in.waiting, func(other *message) bool { return other.Recalls == m.ID })
}

// gather joins photos and files that come in a row, and the words that follow
// them, into one request. It is stored as one before it is submitted, or else a
// crash could add messages to an input that the engine already has.
func (b *bot) gather(ctx context.Context, in *inbox, m *message) (*message, error) {
	if m.Text != "" || m.Gathered || m.Route.Group {
		return m, nil
	}
	parts := []*message{m}
	for last := m; last.Text == ""; {
		next := b.next(ctx, in, time.After(b.timing.photoGap), func(next *message) bool {
			plain := next.Recalls == "" && next.Command == "" && next.Unreadable == ""
			return plain && next.Route.Asker == m.Route.Asker && next.Sent.Sub(last.Sent) < time.Minute
		})
		if next == nil {
			break
		}
		parts, last = append(parts, next), next
	}
	if err := ctx.Err(); err != nil {
		return nil, err // more may have been on their way
	}
	whole := message{ID: m.ID, Session: m.Session, Route: m.Route} // if all were recalled, so is this
	for _, part := range parts {
		if !b.recalled(in, part) {
			whole = part.after(whole)
		}
	}
	whole.Gathered = true
	body, err := json.Marshal(whole)
	if err != nil {
		return nil, err
	}
	return &whole, b.write(ctx, func(tx *store.Tx) error {
		for _, part := range parts {
			if err := state.Handled(tx, b.AppID, part.ID); err != nil {
				return err
			}
		}
		return state.Rewrite(tx, b.AppID, whole.ID, body)
	})
}
