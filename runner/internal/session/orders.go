package session

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"fcb/runner/internal/api"
	"fcb/runner/internal/host"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// Order is an event by which someone changes a session, and waits until that is on disk.
type Order struct {
	Op Op
	// Once, if set, is the key under which the outcome is stored with the change. See store.Done.
	Once  string
	Reply func(Outcome)
}

// Op is what an order asks for: a type in this file.
type Op interface{ isOp() }

type (
	// Interrupt stops the turn, but if Turn is set only that one.
	Interrupt struct{ Turn string }
	// Decide settles a prompt.
	Decide struct{ turn.Decision }
	// Withdraw drops a message that still waits, or is on offer.
	Withdraw struct {
		Input   string
		Offered bool
	}
	// Reset starts a new conversation.
	Reset struct{}
	// Stop ends all work, and refuses more until Start.
	Stop struct{}
	// Start undoes Stop, and the choice of a provider and a model.
	Start struct{}
	// Choose sets those of its parts that are not nil. Empty is the project's.
	Choose struct {
		Provider, Name, Effort *string
		NameFor                string // the provider that Name is meant for
	}
	// Switch goes over to a thread, or with none to a copy of the current one. Route is its sender's.
	Switch struct{ Thread, Preview, Route string }
	// Plan enters or leaves plan mode, for the messages that follow.
	Plan struct{ On bool }
	// Ask puts a command from someone who is no owner before the owners.
	Ask struct {
		Approval store.Approval
		Prompt   turn.Prompt
		Route    string
	}
	// Inform stores a note that the model gets with the next message, together with what it tells of.
	Inform struct {
		Changes store.Changes
		Note    string
	}
	// Kill stops those of the numbered background commands that still run, or all.
	Kill struct {
		Numbers []int
		All     bool
	}
	// Vacate lets go of the thread and ends its commands, since its directory is about to go.
	Vacate struct{}
	// Tell stores a change together with a notice, if that has a text.
	Tell struct {
		Change  store.Change
		Route   string
		Text    string
		Actions []turn.Action
	}
)

func (Interrupt) isOp() {}
func (Decide) isOp()    {}
func (Withdraw) isOp()  {}
func (Reset) isOp()     {}
func (Stop) isOp()      {}
func (Start) isOp()     {}
func (Choose) isOp()    {}
func (Switch) isOp()    {}
func (Plan) isOp()      {}
func (Ask) isOp()       {}
func (Inform) isOp()    {}
func (Kill) isOp()      {}
func (Vacate) isOp()    {}
func (Tell) isOp()      {}

// Outcome is what came of an order.
type Outcome struct {
	Changed bool     `json:"changed,omitempty"`
	Dropped int      `json:"dropped,omitempty"` // waiting messages
	Copied  string   `json:"copied,omitempty"`  // the thread that a Switch went to a copy of
	Killed  []string `json:"killed,omitempty"`  // the commands that a Kill has stopped, each with its number
	Err     error    `json:"-"`
}

func (m *Machine) obey(order Order) {
	var outcome Outcome
	switch op := order.Op.(type) {
	case Interrupt:
		outcome.Changed = (op.Turn == "" || m.run != nil && m.run.ID == op.Turn) && m.interrupt()
	case Decide:
		outcome.Err = m.decide(op.Decision)
	case Withdraw:
		outcome.Changed = m.withdraw(op)
	case Reset:
		outcome.Dropped = m.clear()
		kept := store.Memory{Told: m.row.Memory.Told, Numbered: m.row.Memory.Numbered}
		m.row, m.used = store.Session{Key: m.row.Key, Owner: m.row.Owner, Active: m.now, Memory: kept}, false
		m.save(m.row, store.DropOffers{Session: m.row.Key})
		m.publish(turn.Event{Kind: turn.Switched})
	case Stop:
		outcome.Changed, outcome.Dropped = true, m.clear()
		m.row.Stopped = true
		m.save(m.row)
	case Start:
		outcome.Changed = m.row.Stopped
		if outcome.Changed {
			m.row.Stopped, m.row.Provider, m.row.Model = false, "", turn.Model{}
			m.save(m.row)
		}
	case Choose:
		m.choose(op)
	case Switch:
		outcome.Err = m.checkSwitch(op)
		if outcome.Err == nil {
			m.row.Route = cmp.Or(op.Route, m.row.Route) // what the thread says before its first turn goes there
			m.beginSwitch(order)
			return
		}
	case Plan:
		outcome.Changed = m.plan(op.On)
	case Ask:
		m.askOwners(op)
	case Inform:
		m.row.Memory = withNote(m.row.Memory, op.Note)
		m.save(op.Changes...)
		m.save(m.row)
	case Kill:
		m.kill(order, op)
		return
	case Vacate:
		m.unloadAndTell(Release{Halt: true})
	case Tell:
		m.save(op.Change)
		if op.Text != "" {
			m.publish(turn.Event{Kind: turn.Noticed, Route: op.Route, Notice: &turn.Notice{Text: op.Text, Actions: op.Actions}})
		}
	}
	m.conclude(order, outcome)
}

func (m *Machine) conclude(order Order, outcome Outcome) {
	if order.Once != "" && outcome.Err == nil {
		encoded, _ := json.Marshal(outcome) // it has only plain fields
		m.save(store.Done{Key: order.Once, Outcome: encoded})
	}
	m.out.add(Reply{Do: func() { order.Reply(outcome) }, Stored: outcome.Err == nil})
}

func (m *Machine) withdraw(op Withdraw) bool {
	if in := m.waiting().find(op.Input); in != nil {
		m.settle(in, store.Dropped)
		return true
	}
	if in := m.queue.find(op.Input); in != nil && m.run.startsWith(in) && in.unsent() { // as during a worktree's setup
		return m.interrupt()
	}
	offered := op.Offered && m.queue.find(op.Input) == nil
	if offered {
		m.save(store.Move{Input: op.Input, To: store.Dropped})
	}
	return offered
}

// clear stops everything at once, drops the waiting messages and unloads the thread.
func (m *Machine) clear() (dropped int) {
	for in := m.queue.head(); in != nil; in = m.queue.head() {
		if !m.run.startsWith(in) && !in.isContinue() {
			dropped++
		}
		if in.Route == "" { // a terminal may be waiting for its answer; a chat gets the count
			m.drop(in, m.say.NotSent)
		} else {
			m.settle(in, store.Dropped)
		}
	}
	m.endSwitch(Outcome{Err: api.Refusal(m.say.Overtaken)})
	m.closePrompts(turn.Withdrawn, anyPrompt)
	m.forgetAnswered(anyPrompt)
	if m.run != nil {
		m.endRun(turn.End{Status: turn.Interrupted})
	}
	m.becomeIdle()
	m.forgetCommands() // whoever asks for this expects their end
	m.unload(Release{Halt: true})
	return dropped
}

func (m *Machine) choose(op Choose) {
	if op.Provider != nil {
		m.row.Provider = *op.Provider
	}
	if op.Name != nil {
		m.row.Model.Name, m.row.ModelFor = *op.Name, op.NameFor
	}
	if op.Effort != nil {
		m.row.Model.Effort = *op.Effort
	}
	m.save(m.row)
	if m.thread != nil { // a goal starts its next turn without asking
		m.call(Retune{m.thread.lease, m.choice()})
	}
}

func (m *Machine) plan(on bool) (changed bool) {
	changed, m.row.Plan = m.row.Plan != on, on
	if changed && on {
		m.row.Memory.Plan = ""
	}
	m.save(m.row)
	if changed && m.thread != nil {
		m.thread.outgrown = on
	}
	return changed
}

// checkSwitch says why the session cannot go over to another thread now.
func (m *Machine) checkSwitch(op Switch) error {
	switch {
	case op.Thread == "" && !m.used:
		return api.Refusal(m.say.NoThread)
	case m.phase != Idle || len(m.queue) > 0:
		return api.Refusal(m.say.Busy)
	}
	return nil
}

// switched takes the thread that a Switch has loaded. If that failed, the session keeps the one it had.
func (m *Machine) switched(lease host.Lease, err error) {
	m.retries = 0
	op := m.switching.Op.(Switch)
	switch {
	case err != nil:
		m.endSwitch(Outcome{Err: errors.New(m.explain(err))})
	case lease.Info().Empty:
		m.call(Release{Lease: lease})
		m.endSwitch(Outcome{Err: api.Refusal(fmt.Sprintf(m.say.NoSuchThread, 0, op.Thread))})
	default:
		if op.Thread != "" {
			m.row.Preview, m.row.Active, m.row.Turns, m.row.Usage = op.Preview, m.now, 0, turn.Usage{}
		}
		m.attach(lease)
		m.listen()
		m.publish(turn.Event{Kind: turn.Switched})
		outcome := Outcome{Changed: true}
		if !m.thread.Moved {
			outcome.Copied = m.thread.Parent
		}
		m.endSwitch(outcome)
	}
}

func (m *Machine) endSwitch(outcome Outcome) {
	if m.switching != nil {
		m.conclude(*m.switching, outcome)
		m.switching = nil
	}
}
