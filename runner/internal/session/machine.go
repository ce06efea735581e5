// Package session is the state of one conversation, and every rule for how it
// changes. It has no lock, goroutine, clock or I/O: events go into Step, and
// effects come out for a mailbox to carry out. phases.go is the place to start.
package session

import (
	"slices"
	"time"

	"fcb/runner/internal/api"
	"fcb/runner/internal/host"
	"fcb/runner/store"
	"fcb/runner/turn"
	"fcb/runner/words"
)

// World answers the few questions that reach beyond a session. None of its methods may wait.
type World interface {
	// Permits reports whether the sender behind a route may still use the bot.
	Permits(route string) bool
	// Owns reports whether that sender is still an owner.
	Owns(route string) bool
	// Configured reports whether the session's project is still in the configuration.
	Configured() bool
	// Renew takes up the configuration that is in force, which a run then keeps.
	Renew() Settings
	// TakeSlot claims one of the places for turns that run at once, if one is free.
	TakeSlot() bool
	ReturnSlot()
	// Model is what a turn would run on now, as far as that is known without Codex.
	Model(host.Choice) turn.Model
	// Proposal is the notice that offers a schedule, or else why that cannot be had.
	Proposal(when, request string, now time.Time) (turn.Notice, error)
	// Payer says who is charged for an input.
	Payer(api.Input) store.Payer
	NewID() string
	Mask(text string) string
}

// Settings are what a session takes from the configuration.
type Settings struct {
	Say         *words.Table
	Zone        *time.Location
	AutoApprove bool
}

// Setup is what a session is given once.
type Setup struct {
	World  World
	Timing Timing
}

// Timing holds a session's waits.
type Timing struct {
	Idle      time.Duration // until an unused thread is unloaded
	Prompt    time.Duration // for a person to decide
	Interrupt time.Duration // for Codex to end a turn when asked
}

// Stored is a session as its last engine left it.
type Stored struct {
	Row           store.Session
	Used          bool     // its thread holds a conversation
	Inputs        []*Input // see DecodeInput
	Running       *store.Turn
	Events        []turn.Event     // of that turn
	LastCodexTurn string           // of the last turn that has ended
	Approvals     []store.Approval // of commands, if this engine can see them through
	Survived      bool             // its thread is still loaded, in a Codex that has outlived that engine
}

// Machine is a session. It is not safe for concurrent use.
type Machine struct {
	world       World
	say         *words.Table
	zone        *time.Location
	timing      Timing
	autoApprove bool

	phase      Phase
	row        store.Session
	used       bool
	queue      queue
	run        *run
	thread     *thread // nil while it is not loaded
	prompts    []*prompt
	answered   []*prompt // Codex's, until it confirms that it has their decisions
	switching  *Order
	background background

	calls          int  // that are out
	wantsLoad      bool // the Load among them is still wanted
	retries        int  // of a load or a recall that Codex died under
	hasSlot        bool
	admitting      bool // an input is being stored
	unasked        int  // turns in a row that Codex started by itself
	lastRun        string
	lastCodexTurn  string    // of the last run that had one
	cutBy          string    // what to say of a turn that the thread does not show as finished
	restAt         time.Time // when it has been quiet for long enough
	survived       bool      // the thread has, and is yet to be rejoined
	reassess       bool      // the configuration may have changed under the thread
	promptsChanged bool
	leaving        *WindDown // while it waits for Codex to end the turn
	closed         bool

	now time.Time // of the step
	out effects
}

// New returns a session in the state that was stored, and what follows from that state.
func New(setup Setup, stored Stored, now time.Time) (*Machine, []Effect) {
	m := &Machine{
		world: setup.World, timing: setup.Timing,
		row: stored.Row, used: stored.Used, queue: stored.Inputs, now: now, restAt: now.Add(setup.Timing.Idle),
		lastCodexTurn: stored.LastCodexTurn,
	}
	m.renew()
	m.cutBy = m.say.CutByRestart
	if stored.Running != nil {
		m.recover(restoredRun(*stored.Running, m.world.Model(ChoiceOf(m.row)), stored.Events, m.row.Memory.Run))
	}
	if stored.Survived {
		m.awaitSurvivor()
	}
	m.background.uncertain = stored.Survived || len(m.row.Memory.Commands) > 0
	m.restorePrompts(stored)
	if stored.Survived {
		m.reconfigured() // it may have been, while no engine ran
	}
	m.offerStale()
	return m, m.Step(Tick{}, now)
}

// Step takes one event, and returns what has to be done about it, in order.
// All that it changes on disk is in one Save, which comes first.
func (m *Machine) Step(event Event, now time.Time) []Effect {
	m.now = now
	if m.run == nil {
		m.renew()
	}
	if _, isResult := event.(result); isResult {
		m.calls--
	}
	switch event.(type) {
	case Tick, Listed, Released, Reconfigured, Reassessed: // they are part of coming to rest
	default:
		m.restAt = now.Add(m.timing.Idle)
	}
	if m.closed {
		m.turnAway(event)
	} else {
		m.take(event)
		m.windDown()
		m.advance()
		m.rememberPrompts()
	}
	if m.hasSlot && m.run == nil && len(m.queue) == 0 && !m.admitting {
		m.hasSlot = false
		m.world.ReturnSlot()
	}
	return m.out.take()
}

func (m *Machine) take(event Event) {
	switch e := event.(type) {
	case Admit:
		m.admit(e)
	case Admitted:
		m.admitted(e)
	case Order:
		m.obey(e)
	case Reported:
		m.report(e)
	case Loaded:
		m.takeLoaded(e)
	case Recalled:
		m.takeRecalled(e)
	case Rejoined:
		m.takeRejoined(e)
	case Checked:
		m.takeChecked(e)
	case Reassessed:
		m.takeReassessed(e)
	case Retuned:
		if m.thread != nil && m.thread.lease == e.Lease {
			m.thread.Model = e.Model
		}
	case Sent:
		m.takeSent(e)
	case Probed:
		if m.phase == Stopping && m.run.ID == e.Run && e.Responds { // one that does not is about to report its exit
			m.abandon()
		}
	case Listed:
		m.takeListed(e)
	case Killed:
		m.takeKilled(e)
	case Shown:
		if m.run != nil {
			m.emit(e.Event)
		}
	case Tick:
		m.tick()
	case Reconfigured:
		m.reconfigured()
	case WindDown:
		m.leaving = &e
	case Shutdown:
		m.shutDown(e)
	case Detach:
		m.closed = true
	}
}

// turnAway answers what comes after Shutdown.
func (m *Machine) turnAway(event Event) {
	switch e := event.(type) {
	case Admit:
		m.out.add(Reply{Do: func() { e.Verdict(api.ErrClosed) }})
	case Order:
		m.conclude(e, Outcome{Err: api.ErrClosed})
	case Killed:
		m.conclude(e.Order, Outcome{Err: api.ErrClosed})
	case WindDown:
		m.out.add(Reply{Do: e.Done})
	}
}

// Deadline is when the session wants a Tick, or zero.
func (m *Machine) Deadline() time.Time {
	var deadlines []time.Time
	for _, p := range m.prompts {
		deadlines = append(deadlines, p.Deadline)
	}
	if m.phase == Stopping && !m.run.stopBy.IsZero() {
		deadlines = append(deadlines, m.run.stopBy)
	}
	if m.quiet() && m.calls == 0 {
		deadlines = append(deadlines, m.restAt)
	}
	if len(m.background.ended) > 0 && m.calls == 0 && m.leaving == nil {
		deadlines = append(deadlines, m.background.reportAt)
	}
	if len(deadlines) == 0 || m.closed {
		return time.Time{}
	}
	return slices.MinFunc(deadlines, time.Time.Compare)
}

func (m *Machine) tick() {
	m.closePrompts(turn.Expired, func(p *prompt) bool { return !m.now.Before(p.Deadline) })
	if r := m.run; m.phase == Stopping && !r.stopBy.IsZero() && !m.now.Before(r.stopBy) {
		r.stopBy = time.Time{}
		m.call(Probe{m.thread.lease, r.ID})
	}
}

// windDown follows every event after a WindDown, until no turn is left to wait for.
func (m *Machine) windDown() {
	switch r := m.run; {
	case m.leaving == nil:
	case r == nil || m.thread == nil || m.phase == Reconciling || !r.reachedCodex():
		m.shutDown(m.leaving.Shutdown)
	case r.CodexTurn != "" && !r.windingDown:
		r.windingDown = true
		m.call(EndTurn{m.thread.lease})
	}
}

// shutDown ends what is in progress. Waiting messages stay on disk: serve runs
// them when it is back, whereas someone who left a terminal is asked first.
func (m *Machine) shutDown(e Shutdown) {
	m.closePrompts(turn.Withdrawn, anyPrompt)
	m.endSwitch(Outcome{Err: api.ErrClosed})
	if m.run != nil && m.phase != Reconciling {
		if in := m.run.starter; in != nil && !in.isContinue() {
			m.run.starter = nil
		}
		m.finish(m.cutEnd(m.say.CutByShutdown))
	}
	if m.thread != nil { // otherwise the next engine finds out what has become of them
		m.loseCommands()
	}
	if e.Offer {
		for _, in := range m.queue.at(waiting, marked) {
			m.offer(in)
		}
	}
	if m.leaving != nil {
		m.out.add(Reply{Do: m.leaving.Done})
	}
	m.leaving, m.closed = nil, true
}

// Status is a session at one moment.
type Status struct {
	Phase    Phase
	Row      store.Session
	Running  string // the run's id
	Waiting  bool   // for a person to decide or answer
	Queued   int
	Thread   host.Info       // zero while it is not loaded
	Commands []store.Command // in the background
}

// Status describes the session.
func (m *Machine) Status() Status {
	s := Status{Phase: m.phase, Row: m.row, Waiting: len(m.prompts) > 0, Queued: len(m.waiting()), Commands: m.running()}
	if m.run != nil {
		s.Running = m.run.ID
	}
	if m.thread != nil {
		s.Thread = m.thread.Info
	}
	return s
}

// ChoiceOf is what a session's people have chosen.
func ChoiceOf(row store.Session) host.Choice {
	return host.Choice{Provider: row.Provider, Model: row.Model, ModelFor: row.ModelFor, Plan: row.Plan}
}

// choice is what the thread is loaded with. A run keeps the mode that it began in.
func (m *Machine) choice() host.Choice {
	choice := ChoiceOf(m.row)
	if m.run != nil {
		choice.Plan = m.run.plan
	}
	return choice
}

// takeSlot reports whether the session has a place among the turns that run at
// once. It keeps one for as long as it has work.
func (m *Machine) takeSlot() bool {
	m.hasSlot = m.hasSlot || m.world.TakeSlot()
	return m.hasSlot
}

func (m *Machine) call(c Call) {
	m.calls++
	m.out.add(c)
}

func (m *Machine) save(changes ...store.Change) {
	m.out.save.Changes = append(m.out.save.Changes, changes...)
}

func (m *Machine) publish(e turn.Event) {
	e.Session, e.Time = m.row.Key, m.now
	m.out.save.Events = append(m.out.save.Events, e)
}

// addressed puts an event in the run, or between runs where the last one was.
func (m *Machine) addressed(e turn.Event) turn.Event {
	e.Route = m.row.Route
	if m.run != nil {
		e.Turn, e.Route = m.run.ID, m.run.Route
	}
	return e
}

func (m *Machine) emit(e turn.Event) { m.publish(m.addressed(e)) }

func (m *Machine) notify(n turn.Notice) { m.emit(turn.Event{Kind: turn.Noticed, Notice: &n}) }

func (m *Machine) preview(text string) string { return api.Preview(m.world.Mask(text)) }
