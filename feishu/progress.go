package feishu

import (
	"context"
	"crypto/rand"
	"time"

	"fcb/feishu/api"
	"fcb/feishu/card"
	"fcb/feishu/state"
	"fcb/runner/config"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// streamRenewal is well within the ten minutes after which Feishu ends a stream.
// A write of the whole card starts it anew.
const streamRenewal = 5 * time.Minute

// liveTurn is a running turn, and how far its card has followed it.
type liveTurn struct {
	// Guarded by outbox.mu.
	turn.State
	route  state.Route
	seen   time.Time // its first event
	spoke  time.Time // its first text
	behind bool      // it has changed since it was last drawn

	// Only the outbox's goroutine uses these.
	card      *liveCard
	shown     card.View
	writes    int
	written   time.Time // the last write
	rewritten time.Time // the last write of the whole card
	notBefore time.Time
	textShown bool
	masked    bool // the tenant audits content
}

// apply folds an event in, and reports whether the card may be due sooner now.
func (t *liveTurn) apply(e turn.Event, route state.Route) bool {
	t.Apply(e)
	sooner := !t.behind
	t.route, t.behind = route, true
	if t.spoke.IsZero() && (e.Kind == turn.TextDelta || e.Kind == turn.TextDone) && e.Text != "" {
		t.spoke, sooner = time.Now(), true
	}
	return sooner
}

// due returns when the card is next written. The first text never waits for the throttle.
func (t *liveTurn) due(timing timing, mode string) (due time.Time) {
	switch {
	case mode == config.StreamOff:
		return time.Now().Add(timing.heartbeat)
	case t.writes == 0 && mode == config.StreamProgress: // there is no text to wait for
		due = t.seen.Add(timing.silence / 2)
	case t.writes == 0:
		due = t.seen.Add(timing.silence)
	case t.behind:
		due = t.written.Add(timing.pause(t.writes))
	default:
		due = t.written.Add(timing.heartbeat)
	}
	first := t.spoke.Add(timing.firstText)
	if mode == config.StreamText && !t.spoke.IsZero() && !t.textShown && t.writes < maxProgressWrites && first.Before(due) {
		due = first
	}
	if due.Before(t.notBefore) {
		return t.notBefore
	}
	return due
}

// showProgress makes one attempt to bring the card up to date. A failed one is
// not repeated, for the next write says it all.
func (o *outbox) showProgress(ctx context.Context, t *liveTurn) {
	if t.card == nil {
		t.card = o.takeOrphan(t.ID) // a turn that had not reached Codex goes on after a restart
	}
	if t.card != nil && o.api.Busy() {
		t.notBefore = time.Now().Add(o.timing.write)
		return
	}
	view := o.view(t, t.card == nil && o.mayStream() || t.card != nil && t.card.Entity != "")
	var err error
	switch {
	case t.card == nil:
		view, err = o.openCard(ctx, t, view)
	case t.card.message == "" && !o.wasSent(ctx, t.card):
		t.shown = view
		err = o.sendCard(ctx, t)
		view.Frame = "" // the chat may have an earlier attempt
		o.markBehind(t)
	case view.Frame == t.shown.Frame && view.Live == t.shown.Live && time.Since(t.written) < o.timing.heartbeat:
		return
	default:
		err = o.writeCard(ctx, t, view)
	}
	t.writes, t.written = t.writes+1, time.Now()
	if t.shown = view; err != nil {
		o.log.Debug("a progress write failed", "session", o.session, "error", err)
		t.masked = t.masked || api.ClassOf(err) == api.Audit
		t.shown.Frame, t.notBefore = "", time.Now().Add(api.RetryAfter(err))
		o.markBehind(t)
	}
}

// wasSent looks up the message of a card, which an earlier run may have sent, and reports whether it has one.
func (b *bot) wasSent(ctx context.Context, c *liveCard) bool {
	known, _ := state.FindSend(ctx, b.db, c.UUID) // failing that, the uuid finds it
	c.message = known.Message
	return c.message != ""
}

func (o *outbox) markBehind(t *liveTurn) {
	o.mu.Lock()
	defer o.mu.Unlock()
	t.behind = true
}

func (o *outbox) view(t *liveTurn, streaming bool) card.View {
	o.mu.Lock()
	defer o.mu.Unlock()
	t.behind, t.textShown = false, !t.spoke.IsZero()
	view := o.draw.Progress(&t.State, card.Style{Text: o.Stream == config.StreamText, Streaming: streaming, Now: time.Now()})
	if t.masked {
		view.Message = view.Masked()
	}
	return view
}

// mayStream reports whether a new card should be a CardKit one, which types its text out.
func (b *bot) mayStream() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.Stream == config.StreamText && time.Now().After(b.noCardKit)
}

// openCard sends the turn's card, and returns what it shows.
func (o *outbox) openCard(ctx context.Context, t *liveTurn, view card.View) (card.View, error) {
	o.mu.Lock()
	c := &liveCard{Card: state.Card{UUID: rand.Text(), Session: o.session, Route: t.route, Turn: t.ID, Opened: time.Now()}}
	o.mu.Unlock()
	if o.mayStream() {
		var err error
		c.Entity, err = o.api.CreateEntity(ctx, view.Card())
		switch class := api.ClassOf(err); {
		case isBlocked(class) || class == api.Audit:
			return view, err
		case class == api.Scope:
			o.log.Warn("cards are not streamed", "error", err)
			o.bot.mu.Lock()
			o.noCardKit = time.Now().Add(scopeRecheck)
			o.bot.mu.Unlock()
		}
		if err != nil {
			view = o.view(t, false)
		}
	}
	if err := o.noteCard(ctx, c); err != nil {
		return view, err // a card that is not on disk could be left running
	}
	t.card, t.shown, t.rewritten = c, view, time.Now()
	err := o.sendCard(ctx, t)
	return t.shown, err
}

func (o *outbox) noteCard(ctx context.Context, c *liveCard) error {
	return o.db.Write(ctx, func(tx *store.Tx) error {
		if err := state.SaveCard(tx, c.Card); err != nil {
			return err
		}
		return state.BeginSend(tx, c.UUID, c.Route.Chat, c.Opened)
	})
}

// sendCard posts the turn's card. Feishu sometimes refuses a fresh CardKit
// card, which then goes inline.
func (o *outbox) sendCard(ctx context.Context, t *liveTurn) (err error) {
	c := t.card
	if c.Entity != "" {
		if c.message, err = o.sendOnce(ctx, c.Route, c.UUID, api.EntityContent(c.Entity)); api.ClassOf(err) != api.Refused {
			return err
		}
		c.Entity = ""
		if err := o.noteCard(ctx, c); err != nil {
			return err
		}
		t.shown = o.view(t, false)
	}
	c.message, err = o.sendOnce(ctx, c.Route, c.UUID, api.CardContent(t.shown.Card()))
	return err
}

// writeCard updates the card: only its text if nothing else has changed.
func (o *outbox) writeCard(ctx context.Context, t *liveTurn, view card.View) error {
	c := t.card
	if c.Entity == "" {
		return o.api.Patch(ctx, c.message, view.Card()) // not to be hurried: it could land after the answer
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	o.mu.Lock()
	if o.hurry = cancel; t.End != nil {
		cancel()
	}
	o.mu.Unlock()
	if view.Frame == t.shown.Frame && view.Live != t.shown.Live && !t.masked && time.Since(t.rewritten) < streamRenewal {
		err := o.api.StreamText(ctx, c.Entity, c.nextSequence(), card.LiveElement, view.Live)
		if api.ClassOf(err) != api.Refused {
			return err
		}
	}
	t.rewritten = time.Now()
	return o.api.UpdateEntity(ctx, c.Entity, c.nextSequence(), view.Card())
}
