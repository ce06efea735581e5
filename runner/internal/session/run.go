package session

import (
	"cmp"
	"strings"
	"time"

	"fcb/runner/internal/host"
	"fcb/runner/internal/translate"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// run is a turn from fcb's side: it begins before Codex hears of it, and can
// outlive a Codex that dies.
type run struct {
	store.Turn
	starter *Input // until it is heard; nil for a turn that Codex started
	action  host.Action
	command string // that asks for the action
	model   turn.Model
	plan    bool // it runs in plan mode
	payer   store.Payer

	windingDown bool // Codex has been asked to end it for a shutdown

	stopAsked bool
	stopBy    time.Time // when to ask whether Codex is hung
	failure   string    // why its turn failed, as read back from the thread
	vetoedBy  string    // a hook's reason for keeping its starter from the model

	guest    bool              // it works for someone who is no owner
	setbacks []translate.Fault // that it has gone on after
	repair   translate.Fault   // the last of them, until the thread is loaded anew
	notes    []string          // that tell of them
	between  bool              // its turn has failed, and the Continue that goes on from there has yet to start one

	recorded map[string]int // how often an earlier engine has recorded the end of each item
	endedAt  time.Time      // if that was while no engine listened

	transcript transcript
	worked     bool // the model has answered at least once
	tokens     int64
	changed    map[string]struct{} // files
}

func newRun(t store.Turn, model turn.Model) *run {
	return &run{Turn: t, model: model, changed: make(map[string]struct{})}
}

func restoredRun(t store.Turn, model turn.Model, events []turn.Event, stored store.Run) *run {
	r := newRun(t, model)
	r.action, r.command, r.plan, r.guest, r.stopAsked = host.Action(stored.Action), stored.Command, stored.Plan, stored.Guest, stored.Stop
	r.between, r.payer, r.recorded = stored.Between, stored.Payer, make(map[string]int)
	for _, e := range events {
		if endsItem(e) {
			r.recorded[e.Item]++
		}
		if e.Model != nil {
			r.model = *e.Model
		}
		if e.Kind == turn.Answered || e.Kind == turn.FileSent || e.Kind == turn.Noticed && e.Item != "" {
			r.transcript.firstDelivery(e.Item)
		}
		if e.Kind == turn.Metered && e.Usage != nil {
			r.tokens = e.Usage.Turn
		}
	}
	return r
}

// startsWith may be asked of no run.
func (r *run) startsWith(in *Input) bool { return r != nil && r.starter == in }

func (r *run) restartWith(in *Input) {
	r.starter, r.Route, r.CodexTurn, r.failure = in, in.Route, "", ""
	if !in.isContinue() {
		r.action, r.plan, r.guest = in.Action, in.Plan, r.guest || in.Guest()
	}
	if in.Action != "" && !in.isContinue() {
		r.command = strings.TrimSpace("/" + string(in.Action) + " " + in.Prompt)
	}
	in.acknowledged, in.stage = true, waiting // it is marked anew, so that the disk has the run before Codex has the input
}

// join notes the turn that Codex has started. If the starter is not even sent,
// that turn is a goal's: a message then steers it, and an action waits for its end.
func (r *run) join(codexTurn string) {
	r.CodexTurn, r.between = codexTurn, false
	switch in := r.starter; {
	case in == nil || !in.unsent():
	case in.Action == "":
		in.steers = true
	case !in.isContinue():
		r.starter, r.action = nil, ""
	}
}

func (r *run) reachedCodex() bool {
	return r.CodexTurn != "" || r.starter == nil || !r.starter.unsent()
}

// neverArrived reports whether a lost run can begin again with next, the first input that the model lacks.
func (r *run) neverArrived(next *Input) bool {
	alike := next != nil && next.unsent() && next.Route == r.Route && (r.action == "" || r.action == next.Action)
	return alike && (r.isFresh() || r.starter == next)
}

// isFresh reports whether the run has had no turn of Codex's, as far as is known.
func (r *run) isFresh() bool { return r.CodexTurn == "" && r.setbacks == nil && !r.between }

// diedBetweenTurns reports whether an engine died under the run while that was on its way to another provider.
func (r *run) diedBetweenTurns() bool {
	return r.between && r.setbacks == nil && (r.CodexTurn == "" || r.failure != "")
}

// isTurn reports whether one of Codex's turns is this run's. A review ends under another id than it starts.
func (r *run) isTurn(codexTurn string) bool {
	if r.CodexTurn == "" {
		return r.starter != nil && r.starter.stage == sent && r.starter.codexTurn == codexTurn
	}
	return r.CodexTurn == codexTurn || r.action == host.Review
}

// ImplementPlan is the argument of /plan that leaves plan mode and starts the work.
const ImplementPlan = "go"

// begin starts a run for an input, or with none for a turn that Codex has started.
func (m *Machine) begin(in *Input) {
	m.renew()
	r := newRun(store.Turn{ID: m.world.NewID(), Session: m.row.Key, Route: m.row.Route, Status: turn.Running, Started: m.now}, m.world.Model(ChoiceOf(m.row)))
	r.plan, r.payer = m.row.Plan, m.row.Memory.Run.Payer // a goal works for whoever asked last
	if in != nil {
		r.restartWith(in)
		r.Preview, r.payer = m.preview(in.Text), m.world.Payer(in.Input)
	}
	if m.thread != nil && (in == nil || r.model.Name == "") {
		r.model = m.thread.Model
	}
	m.run, m.lastRun = r, r.ID
	m.takeSlot()
	m.saveRun()
	model := r.model
	m.emit(turn.Event{Kind: turn.Started, Model: &model})
}

// configure reports the model that the run really has, if that is news.
func (m *Machine) configure(model turn.Model) {
	if m.run != nil && model != m.run.model {
		m.run.model = model
		m.emit(turn.Event{Kind: turn.Configured, Model: &model})
	}
}

func (m *Machine) saveRun() {
	m.run.Thread = m.row.Thread
	m.save(m.run.Turn)
	m.charge()
	m.rememberRun()
}

// deliver publishes a message as an answer although its turn goes on.
func (m *Machine) deliver(answer message) {
	if answer.text != "" && m.run.transcript.firstDelivery(answer.item) {
		m.emit(turn.Event{Kind: turn.Answered, Item: answer.item, Text: answer.text})
	}
}

// endRun records the run's end.
func (m *Machine) endRun(end turn.End) {
	r := m.run
	if in := r.starter; in != nil && (in.unsent() || in.isContinue()) {
		m.dropStarter(in)
	}
	m.closePrompts(turn.Withdrawn, (*prompt).holdsTurn)
	m.forgetAnswered((*prompt).holdsTurn)
	switch {
	case end.Status != turn.Completed:
		m.deliver(r.transcript.setAside())
	case r.action == host.Compact:
		end.Answer = m.say.Compacted
	default:
		end.Answer = r.transcript.lastWords()
		if r.plan && r.action == "" {
			end.Actions = []turn.Action{{Label: m.say.Repo.Implement, Text: "/plan " + ImplementPlan}}
		}
	}
	end.Model, end.Duration, end.Tokens, end.FilesChanged = r.model.Name, max(0, cmp.Or(r.endedAt, m.now).Sub(r.Started)), r.tokens, len(r.changed)
	end.Note = strings.Join(r.notes, "\n")
	r.Status, r.Duration, m.row.Active = end.Status, end.Duration, m.now
	if r.CodexTurn != "" {
		m.row.Turns++
	}
	m.closeCodexTurn()
	m.saveRun()
	m.save(m.row)
	m.emit(turn.Event{Kind: turn.Ended, End: &end})
}

// closeCodexTurn notes that the run's turn is dealt with, if it has one, so that no later engine takes it up.
func (m *Machine) closeCodexTurn() {
	if id := m.run.CodexTurn; id != "" {
		m.lastCodexTurn, m.row.Memory.LastTurn = id, id
	}
}

// cutEnd ends a turn that Codex or fcb stopped under. It is not run again, since its commands may have had effects.
func (m *Machine) cutEnd(why string) turn.End {
	if m.run.isFresh() {
		return turn.End{Status: turn.Cut, Reason: why}
	}
	return turn.End{Status: turn.Cut, Reason: why + "\n" + m.say.HowToContinue, Actions: m.continueActions()}
}

func (m *Machine) continueActions() []turn.Action {
	return []turn.Action{{Label: m.say.Continue, Text: m.say.ContinueText}}
}
