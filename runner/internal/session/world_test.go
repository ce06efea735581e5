package session_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"fcb/runner/internal/api"
	"fcb/runner/internal/host"
	"fcb/runner/internal/host/hosttest"
	"fcb/runner/internal/session"
	"fcb/runner/internal/translate"
	"fcb/runner/store"
	"fcb/runner/turn"
	"fcb/runner/words"
)

var timing = session.Timing{Idle: 10 * time.Minute, Prompt: 5 * time.Minute, Interrupt: 8 * time.Second}

// failer is what a test and rapid have in common.
type failer interface {
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// world stands in for the engine around some sessions: their mailboxes, the disk
// and the clock. Whatever waits, waits until the test lets it happen.
type world struct {
	t      failer
	now    time.Time
	codex  hosttest.Twin
	disk   disk
	actors []*actor
	denied map[string]bool // by route
	free   int             // slots
	slots  int
	rights string
	ids    int

	// onSend sees each input at the moment that a session sends it.
	onSend func(*actor, session.Send)
}

// disk is what survives a crash.
type disk struct {
	rows    map[string]store.Session
	used    map[string]bool // threads
	inputs  []*store.Input
	turns   map[string]store.Turn
	last    map[string]string // Codex's id of each thread's last finished turn
	done    map[string][]byte
	journal []turn.Event
}

// actor is one session's mailbox.
type actor struct {
	*world
	key     string
	machine *session.Machine // nil while the session is not open

	unsaved   []func() // saves, and what waits for them
	calls     []*pendingCall
	admitting *admission
}

type pendingCall struct {
	call    session.Call
	ctx     context.Context
	cancel  context.CancelFunc
	blocked bool          // a Check or a Rejoin, until the disk has caught up
	result  session.Event // once it has been made
}

type admission struct {
	in      *session.Input
	refusal error
	stored  bool
}

func newWorld(t failer, sessions, slots int) *world {
	w := &world{
		t: t, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), denied: map[string]bool{}, free: slots, slots: slots,
		disk: disk{rows: map[string]store.Session{}, used: map[string]bool{}, turns: map[string]store.Turn{}, last: map[string]string{}, done: map[string][]byte{}},
	}
	for i := range sessions {
		key := fmt.Sprint("shop:p2p:", i)
		w.actors, w.disk.rows[key] = append(w.actors, &actor{world: w, key: key}), store.Session{Key: key}
	}
	return w
}

func (w *world) Permits(route string) bool { return !w.denied[route] }
func (w *world) Owns(string) bool          { return true }
func (w *world) Configured() bool          { return true }
func (w *world) Renew() session.Settings {
	return session.Settings{Say: words.For("en"), Zone: time.UTC}
}
func (w *world) Mask(text string) string { return text }
func (w *world) ReturnSlot()             { w.free++ }

func (w *world) Model(choice host.Choice) turn.Model { return choice.Model }

func (w *world) Proposal(when, _ string, _ time.Time) (turn.Notice, error) {
	return turn.Notice{Text: when}, nil
}

func (w *world) Payer(in api.Input) store.Payer { return store.Payer{ID: in.Route} }

func (w *world) TakeSlot() bool {
	if w.free == 0 {
		return false
	}
	w.free--
	return true
}

func (w *world) NewID() string {
	w.ids++
	return fmt.Sprint("id", w.ids)
}

// crash is kill -9 of fcb and Codex, and then a new engine.
func (w *world) crash() {
	w.t.Logf("fcb and Codex are restarted")
	w.codex.Orphan()
	w.restart()
}

// crashAlone spares Codex.
func (w *world) crashAlone() {
	w.t.Logf("fcb is restarted")
	w.codex.Survive(func(l *hosttest.Lease) bool {
		row := w.disk.rows[l.Session]
		return row.Thread == l.Thread.ID && !row.Stopped
	})
	w.restart()
}

func (w *world) restart() {
	w.free = w.slots
	for _, a := range w.actors {
		a.machine, a.unsaved, a.calls, a.admitting = nil, nil, nil, nil
	}
	for _, a := range w.actors {
		a.open()
	}
}

// wait lets time pass.
func (w *world) wait(d time.Duration) {
	w.now = w.now.Add(d)
	for _, a := range w.actors {
		if a.machine == nil {
			continue
		}
		if deadline := a.machine.Deadline(); !deadline.IsZero() && !deadline.After(w.now) {
			a.step(session.Tick{})
		}
	}
}

// settle lets all happen that is under way, with no new move of Codex's.
func (w *world) settle() {
	for moved, rounds := true, 0; moved; rounds++ {
		if rounds > 10_000 {
			w.t.Fatalf("the sessions never come to rest")
		}
		moved = false
		for _, a := range w.actors {
			moved = a.admit() || a.commit() || moved
			for i := range slices.Backward(a.calls) {
				moved = a.advanceCall(i) || moved
			}
		}
		for _, l := range w.codex.Leases {
			moved = l.Deliver() || moved
		}
	}
}

func (a *actor) open() {
	if a.machine != nil {
		return
	}
	stored := session.Stored{Row: a.disk.rows[a.key]}
	stored.Used, stored.LastCodexTurn = a.disk.used[stored.Row.Thread], a.disk.last[stored.Row.Thread]
	stored.Survived = a.lease() != nil && a.lease().Info().Survived
	for _, row := range a.disk.inputs {
		if row.Session == a.key && (row.State == store.Queued || row.State == store.Submitted) {
			in, err := session.DecodeInput(*row)
			if err != nil {
				a.t.Fatalf("%v", err)
			}
			stored.Inputs = append(stored.Inputs, in)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(a.disk.turns)) {
		if t := a.disk.turns[id]; t.Session == a.key && t.Status == turn.Running {
			stored.Running, stored.Events = &t, a.events(func(e turn.Event) bool { return e.Turn == id })
		}
	}
	var effects []session.Effect
	a.machine, effects = session.New(session.Setup{World: a.world, Timing: timing}, stored, a.now)
	a.carryOut(effects)
}

func (a *actor) step(event session.Event) {
	a.open()
	a.t.Logf("%s, %v: %v", a.key, a.machine.Status().Phase, description{event})
	a.carryOut(a.machine.Step(event, a.now))
}

// description is an event in a failure's log. It is put into words only there.
type description struct{ event any }

func (d description) String() string {
	switch e := d.event.(type) {
	case session.Reported:
		d.event = e.Report
	case session.Order:
		d.event = e.Op
	case session.Admit:
		return "Admit " + e.Input.ID
	}
	return fmt.Sprintf("%T %.100s", d.event, fmt.Sprint(d.event))
}

func (a *actor) carryOut(effects []session.Effect) {
	for _, effect := range effects {
		switch e := effect.(type) {
		case session.Save:
			a.unsaved = append(a.unsaved, func() { a.disk.apply(e) })
		case session.Reply:
			if e.Stored {
				a.unsaved = append(a.unsaved, e.Do)
			} else {
				e.Do()
			}
		case session.Listen:
			e.Lease.Listen(func(r translate.Report) { a.step(session.Reported{Lease: e.Lease, Report: r}) })
			a.unsaved = append(a.unsaved, e.Lease.Keep)
		case session.Cancel:
			for _, c := range a.calls {
				switch c.call.(type) {
				case session.Load, session.Check:
					c.cancel()
				}
			}
		case session.Retire:
			if len(a.unsaved) == 0 {
				a.machine = nil
			}
		case session.Call:
			a.begin(e)
		}
	}
}

func (a *actor) begin(call session.Call) {
	c := &pendingCall{call: call}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	a.calls = append(a.calls, c)
	switch call := call.(type) {
	case session.Check, session.Rejoin:
		c.blocked = true
		a.unsaved = append(a.unsaved, func() { c.blocked = false })
	case session.Send:
		if a.onSend != nil {
			a.onSend(a, call)
		}
	}
}

// commit lets the disk take the oldest save.
func (a *actor) commit() bool {
	if len(a.unsaved) == 0 {
		return false
	}
	next := a.unsaved[0]
	a.unsaved = a.unsaved[1:]
	next()
	return true
}

// advanceCall makes a call, or else gives the session its result.
func (a *actor) advanceCall(i int) bool {
	switch c := a.calls[i]; {
	case c.blocked:
		return false
	case c.result == nil:
		c.result = c.call.Do(c.ctx, a)
	default:
		c.cancel()
		a.calls = slices.Delete(a.calls, i, i+1)
		a.step(c.result)
	}
	return true
}

func (a *actor) Open(ctx context.Context, source host.Source, choice host.Choice) (host.Lease, error) {
	spec := host.Spec{Session: a.key, Choice: choice}
	spec.Codex.Sandbox = a.rights
	return a.codex.Open(ctx, source, spec)
}

func (a *actor) Shared(_ context.Context, thread string) (bool, error) {
	return slices.ContainsFunc(a.actors, func(other *actor) bool { return other != a && a.disk.rows[other.key].Thread == thread }), nil
}

func (a *actor) Flush(context.Context) {}

func (a *actor) Ends(_ context.Context, commands []store.Command) map[int]*turn.Tool {
	ends := map[int]*turn.Tool{}
	for _, c := range commands {
		ends[c.Number] = nil
		if thread := a.codex.Thread(c.Thread); thread != nil {
			ends[c.Number] = thread.Exits[c.Process]
		}
	}
	return ends
}

// submit begins to admit a message, unless another is being admitted.
func (a *actor) submit(text, route string, action host.Action) *admission {
	if a.admitting != nil {
		return nil
	}
	id := a.NewID()
	ad := &admission{in: &session.Input{
		Input: api.Input{ID: id, Session: a.key, Text: text, Route: route, Sent: a.now}, Action: action, Alone: action != "",
	}}
	a.admitting = ad
	a.step(session.Admit{Input: ad.in, Verdict: func(err error) { ad.refusal = err }})
	return ad
}

// admit takes the next step of an admission: storing it, or telling the session.
func (a *actor) admit() bool {
	switch ad := a.admitting; {
	case ad == nil:
		return false
	case ad.refusal != nil:
		a.admitting = nil
		a.step(session.Admitted{})
	case !ad.stored:
		ad.stored = true
		a.disk.inputs = append(a.disk.inputs, &store.Input{ID: ad.in.ID, Session: a.key, State: store.Queued, Body: ad.in.Encode()})
	default:
		a.admitting = nil
		a.step(session.Admitted{Input: ad.in})
	}
	return true
}

// order gives an order as the engine does, and returns where its outcome will be.
func (a *actor) order(once string, op session.Op) *session.Outcome {
	outcome := &session.Outcome{Err: errNoReply}
	if stored, done := a.disk.done[once]; done {
		outcome.Err = json.Unmarshal(stored, outcome)
		return outcome
	}
	a.step(session.Order{Op: op, Once: once, Reply: func(o session.Outcome) { *outcome = o }})
	return outcome
}

const errNoReply = api.Refusal("no reply yet")

// lease is the session's living one, or nil.
func (a *actor) lease() *hosttest.Lease {
	for _, l := range slices.Backward(a.codex.Leases) {
		if l.Session == a.key && l.Alive() {
			return l
		}
	}
	return nil
}

// events lists the session's published events that match.
func (a *actor) events(match func(turn.Event) bool) []turn.Event {
	return slices.DeleteFunc(slices.Clone(a.disk.journal), func(e turn.Event) bool { return e.Session != a.key || !match(e) })
}

func (a *actor) all(kind turn.Kind) []turn.Event {
	return a.events(func(e turn.Event) bool { return e.Kind == kind })
}

func (d *disk) input(id string) *store.Input {
	if i := slices.IndexFunc(d.inputs, func(in *store.Input) bool { return in.ID == id }); i >= 0 {
		return d.inputs[i]
	}
	return nil
}

func (d *disk) apply(save session.Save) {
	for _, change := range save.Changes {
		switch c := change.(type) {
		case store.Session:
			d.rows[c.Key] = c
		case store.Thread:
			d.used[c.ID] = true
		case store.Turn:
			d.turns[c.ID] = c
			if c.Status != turn.Running && c.CodexTurn != "" {
				d.last[c.Thread] = c.CodexTurn
			}
		case store.Move:
			if in := d.input(c.Input); in != nil {
				in.State = c.To
			}
		case store.Done:
			d.done[c.Key] = c.Outcome
		}
	}
	d.journal = append(d.journal, save.Events...)
}

// heard counts how often the model has been given each message.
func (w *world) heard() map[string]int {
	counts := map[string]int{}
	for _, thread := range w.codex.Threads {
		for _, t := range thread.Turns {
			for _, item := range t.Items {
				if echo, ok := item.(translate.Echoed); ok && !t.Copied {
					counts[echo.Input]++
				}
			}
		}
	}
	return counts
}
