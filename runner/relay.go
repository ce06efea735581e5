package runner

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"fcb/runner/internal/session"
	"fcb/runner/store"
	"fcb/runner/turn"
	"fcb/runner/words"
)

// relayGrace is how long a terminal may be gone and still count as reconnecting.
const relayGrace = 5 * time.Second

// relay takes what a session has to say to terminals to the owners' private chats, once no
// terminal watches it. What would be owed to a chat is held on disk until it is clear that none
// comes back. Only the goroutine of the session's recorder touches it.
type relay struct {
	engine   *Engine
	place    place
	recorder *recorder

	unwatchedSince time.Time // when the last terminal left, or else when the session was opened
	timer          *time.Timer
	stopped        bool
	held           []*store.Held
	prompts        []*relayed
}

// relayed is a prompt that waits for a terminal.
type relayed struct {
	asked  turn.Event
	routes []string // that it has gone to
}

// mark is the key that is stored once a prompt has cards. The next engine then shows the prompt
// at once, since the chat front end closes the cards that nothing claims when it starts.
func (p *relayed) mark() string { return "relayed " + p.asked.Prompt.ID }

// restore takes up what an earlier engine has left. Call it before the recorder has work.
func (r *relay) restore(ctx context.Context, stored session.Stored) {
	r.unwatchedSince = time.Now()
	held, _ := r.engine.store.HeldEvents(ctx) // failing that, they stay held until the session is next opened
	for _, e := range held {
		if e.Session == r.place.id {
			r.held = append(r.held, &store.Held{Event: e})
		}
	}
	for _, p := range stored.Prompts() {
		if p.Decision != nil || p.Route != "" {
			continue
		}
		waiting := &relayed{asked: askedEvent(r.place.id, p)}
		r.prompts = append(r.prompts, waiting)
		if _, hasCards, _ := r.engine.store.Outcome(ctx, waiting.mark()); hasCards { // failing that, it gets new ones
			r.show(ctx, waiting)
		}
	}
}

// hold returns the changes that keep those of the events which only a terminal would get, if none watches.
func (r *relay) hold(events []turn.Event) (changes []store.Change) {
	if len(r.recorder.watchers) > 0 {
		return nil
	}
	for _, e := range events {
		if e.Route != "" || !lasts(e) || !r.isNews(e, events) || len(r.owners("")) == 0 {
			continue
		}
		if e.File != nil {
			e.File = &turn.File{Name: e.File.Name, Path: e.File.Copy, Size: e.File.Size}
		}
		h := &store.Held{Event: e}
		r.held, changes = append(r.held, h), append(changes, h)
	}
	return changes
}

// isNews reports whether the owners should hear of an event, given all those of its step. They do not hear of a turn
// that a person has interrupted, of a compaction, or of a dropped input if a turn's end says why.
func (r *relay) isNews(e turn.Event, step []turn.Event) bool {
	i := slices.IndexFunc(step, isEnd)
	if i < 0 {
		return true
	}
	end := step[i].End
	if e.Turn == step[i].Turn {
		return end.Status != turn.Interrupted && end.Answer != r.place.say().Compacted
	}
	return e.Notice == nil || e.Notice.Input == "" || e.Notice.Actions != nil
}

// follow takes each event once it is on disk.
func (r *relay) follow(e turn.Event) {
	if e.Route == "" && e.Kind == turn.Asked {
		r.prompts = append(r.prompts, &relayed{asked: e})
	}
	if e.Kind != turn.Decided {
		return
	}
	if i := slices.IndexFunc(r.prompts, func(p *relayed) bool { return p.asked.Prompt.ID == e.Decision.Prompt }); i >= 0 {
		r.observe(e, r.prompts[i].routes)
		r.prompts = slices.Delete(r.prompts, i, i+1)
	}
}

// joined gives up what is held, for a terminal that has come back. It returns the part that the journal lacks.
func (r *relay) joined(ctx context.Context) (unrecorded []turn.Event, _ error) {
	if len(r.held) == 0 {
		return nil, nil
	}
	err := r.engine.store.Write(ctx, func(tx *store.Tx) (err error) {
		for _, h := range r.held {
			err = errors.Join(err, tx.Settle(h.Owed))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, h := range r.held {
		if h.Turn == "" && h.Notice.Input == "" { // an offer is repeated anyway
			unrecorded = append(unrecorded, h.Event)
		}
	}
	r.held = nil
	return unrecorded, nil
}

// left notes that a terminal has gone.
func (r *relay) left() {
	r.unwatchedSince = time.Now()
	r.advance()
}

func (r *relay) stop() {
	r.stopped = true
	if r.timer != nil {
		r.timer.Stop()
	}
}

// advance sends what waits, or has itself called again when it is time to.
func (r *relay) advance() {
	unsent := slices.ContainsFunc(r.prompts, func(p *relayed) bool { return p.routes == nil })
	if len(r.held) == 0 && !unsent || r.stopped || len(r.recorder.watchers) > 0 || r.engine.serving() == nil {
		return
	}
	wait := relayGrace - time.Since(r.unwatchedSince)
	if wait <= 0 {
		err := r.send(context.Background()) // a turn that a shutdown cuts is told too
		if err == nil {
			return
		}
		r.engine.log.Warn("cannot pass a terminal's turn on to the owners yet", "session", r.place.id, "error", err)
		wait = relayGrace
	}
	if r.timer != nil {
		r.timer.Stop()
	}
	r.timer = time.AfterFunc(wait, func() { r.recorder.then(r.advance) })
}

// send swaps each held event for the owners' copies, and gives each waiting prompt its cards.
func (r *relay) send(ctx context.Context) error {
	for len(r.held) > 0 {
		h := r.held[0]
		copies := r.address(ctx, h.Event)
		err := r.engine.tell(ctx, func(tx *store.Tx) ([]turn.Event, error) {
			if ours, err := tx.Release(h.Owed); !ours { // the session may have retired, and been opened again
				return nil, err
			}
			return copies, nil
		})
		if err != nil {
			return err
		}
		r.held = r.held[1:]
	}
	for _, p := range r.prompts {
		if p.routes != nil || len(r.owners("")) == 0 {
			continue
		}
		if err := r.engine.store.Write(ctx, store.Done{Key: p.mark(), Outcome: []byte("{}")}.Apply); err != nil {
			return err
		}
		r.show(ctx, p)
	}
	return nil
}

// repeat shows the prompts that have cards to any owner who is new since.
func (r *relay) repeat() {
	for _, p := range r.prompts {
		if p.routes != nil {
			r.show(r.engine.ctx, p)
		}
	}
	r.advance()
}

func (r *relay) show(ctx context.Context, p *relayed) {
	if routes := r.owners(r.turnOf(ctx, p.asked).Preview); routes != nil {
		p.routes = routes
		r.observe(p.asked, routes)
	}
}

func (r *relay) observe(e turn.Event, routes []string) {
	for _, e.Route = range routes {
		r.engine.serving().Observe(e.MapText(r.engine.Mask))
	}
}

// address returns an event as each owner is to get it, with the files that it names.
func (r *relay) address(ctx context.Context, e turn.Event) (copies []turn.Event) {
	t := r.turnOf(ctx, e)
	routes := r.owners(t.Preview)
	if routes == nil {
		return nil
	}
	e.Route = routes[0]
	events := []turn.Event{e}
	if e.Kind == turn.Answered || e.Kind == turn.Ended {
		recorded, _ := r.engine.store.Events(ctx, t) // failing that, a file may be sent twice
		files := newFileSender(r.engine, r.place)
		files.recall(t.ID, recorded)
		events = files.attachFiles(events)
	}
	if e.Kind == turn.Ended && t.Thread != "" {
		end := events[0].End // attachFiles has copied it
		end.Actions = append(slices.Clip(end.Actions), turn.Action{
			Label: r.botSay().Away.ContinueHere, Text: strings.Join([]string{"/resume", r.place.id, t.Thread}, " "), Again: true,
		})
	}
	for _, e := range events {
		for _, e.Route = range routes {
			copies = append(copies, e.MapText(r.engine.Mask))
		}
	}
	return copies
}

// turnOf returns the turn that an event is in. Its Preview is the session's last request if it has none of its own.
// What cannot be read stays empty.
func (r *relay) turnOf(ctx context.Context, e turn.Event) (t store.Turn) {
	if e.Turn != "" {
		t, _, _ = r.engine.store.Turn(ctx, e.Turn)
	}
	if t.Preview == "" {
		row, _, _ := r.engine.store.Session(ctx, r.place.id)
		t.Preview = row.Preview
	}
	return t
}

// owners returns the routes to those who are to be told, for messages about a request.
func (r *relay) owners(request string) []string {
	if addresses, serving := r.engine.serving().(Addresses); serving {
		return addresses.OwnerRoutes(r.place.key.Project, r.engine.Mask(request))
	}
	return nil
}

// botSay is the language of the owners' chats, which need not be the terminal's.
func (r *relay) botSay() *words.Table {
	if bot := r.engine.Config().BotOf(r.place.key.Project); bot != nil {
		return words.For(bot.Feishu.Locale)
	}
	return r.place.say()
}
