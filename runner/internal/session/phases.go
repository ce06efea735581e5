package session

import (
	"errors"
	"fmt"
	"slices"

	"fcb/runner/codex"
	"fcb/runner/internal/api"
	"fcb/runner/internal/host"
	"fcb/runner/internal/translate"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// Phase is what a session is doing. It changes only in this file.
//
//	from               on                                               to
//	Idle               an input is next                                 Loading; Starting if the thread is loaded
//	Idle, Reconciling  Codex starts a turn unasked                      Running
//	Idle               an input may or may not have reached Codex       Reconciling
//	Idle               the thread has outlived an earlier engine        Reconciling
//	Idle               /resume, /fork                                   Switching
//	Loading            the thread is loaded                             Starting
//	Starting           Codex reports the turn                           Running
//	Starting           the thread is outdated                           Loading
//	Starting           Codex dies before it has the input               Loading
//	Starting, Running  an interrupt                                     Stopping
//	Starting, Running  Codex dies, or leaves a call unanswered          Reconciling
//	Running            the turn fails, and another provider can go on   Loading
//	Stopping           Codex dies, or does not end the turn in time     Reconciling
//	Reconciling        the thread shows that the input never arrived    Starting
//	Reconciling        fcb died on the way to another provider          Loading
//	Reconciling        the turn still runs                              Running; Stopping if that was asked for
//	any                the turn or the switch is over; /reset, /stop    Idle
type Phase int

// Phases. A session has a run in all but Idle and Switching; in Reconciling it may have none.
const (
	Idle        Phase = iota
	Loading           // the run waits for its thread
	Starting          // its input is being stored as submitted, and then sent
	Running           // Codex works on it, and can be steered
	Stopping          // Codex has been, or is about to be, asked to end it
	Reconciling       // only the thread can tell what became of a run or of inputs
	Switching         // another thread is being loaded
)

func (p Phase) String() string {
	return [...]string{"idle", "loading", "starting", "running", "stopping", "reconciling", "switching"}[p]
}

// maxAttempts keeps a message that kills Codex, or that Codex swallows, from going round forever.
const maxAttempts = 4

// maxUnasked caps the turns that Codex may start in a row by itself, as it does for a goal.
const maxUnasked = 25

// advance follows every event, and does what is next. It waits for every call
// that is out, so a call never overtakes the one before it.
func (m *Machine) advance() {
	for moved := true; moved && m.calls == 0 && m.leaving == nil && !m.closed; {
		switch {
		case m.reassess && m.thread != nil:
			m.reassessThread()
		case m.tendCommands():
		case m.phase == Reconciling && m.thread != nil && m.survived:
			m.call(Rejoin{m.thread.lease, m.row.Memory.LastTurn})
		case m.phase == Reconciling && m.thread != nil:
			m.call(Recall{m.thread.lease, m.queue.work(unsure)})
		case m.phase == Reconciling, m.phase == Switching:
			m.load()
		case m.phase == Idle && m.queue.hasUnsure():
			m.phase = Reconciling
		case m.phase == Idle && m.thread != nil && m.thread.narrowed:
			m.revokeRights()
			m.unloadAndTell(Release{Halt: true})
		case m.phase == Idle && m.thread != nil && m.thread.outgrown && len(m.queue.at(sent)) == 0: // its goal and its commands would go on writing
			m.unloadAndTell(Release{Halt: true})
		default:
			moved = m.dispatch() || m.rest()
		}
	}
}

// dispatch takes the next input one step towards Codex, if there is one and it
// is time. Nothing else sends input, and every step passes the same checks, so
// the last of them comes after every wait.
func (m *Machine) dispatch() (moved bool) {
	in, question := m.nextInput()
	if in == nil {
		return false
	}
	m.confirmOwner(in)
	switch obstacle := m.obstacle(in); {
	case obstacle != "" && m.phase != Running && m.run.startsWith(in):
		m.finish(turn.End{Status: turn.Failed, Reason: obstacle})
	case obstacle != "":
		m.drop(in, obstacle)
	case question != nil:
		m.answerInWords(question, in)
	case m.run == nil:
		m.begin(in)
		m.phase = Starting
	case m.thread == nil:
		m.phase = Loading
		m.load()
	case in.stage == waiting: // Codex would run a repeat twice, so the disk has to know first
		m.move(in, marked, store.Submitted)
		m.call(Check{m.thread.lease, m.work(in), m.phase == Running})
	default:
		m.send(in)
	}
	return true
}

// obstacle says why an input must not go to Codex, if it must not.
func (m *Machine) obstacle(in *Input) string {
	switch withdrawn := m.withdrawn(in.Route); {
	case m.row.Stopped:
		return m.say.IsStopped
	case withdrawn != "":
		return withdrawn
	case in.attempts >= maxAttempts:
		return m.cutBy
	case m.run == nil && !m.takeSlot():
		return fmt.Sprintf(m.say.TooBusy, api.MaxConcurrentTurns)
	}
	return ""
}

// loaded takes the outcome of a Load that is still wanted.
func (m *Machine) loaded(lease host.Lease, err error) {
	if errors.Is(err, codex.ErrExited) && m.retry() {
		return // advance asks again
	}
	if err != nil || !lease.Info().Survived {
		m.survived = false
		m.withdrawUnrepeated()
	}
	switch {
	case m.phase == Switching:
		m.phase = Idle
		m.switched(lease, err)
	case m.phase == Reconciling && err != nil:
		m.reconciled(host.Past{}, err)
	case m.phase == Reconciling:
		// It does not listen yet, so that the turn which a goal starts on loading is not taken for the lost one.
		m.attach(lease)
	case err != nil:
		m.finish(turn.End{Status: turn.Failed, Reason: m.explain(err)})
	default:
		m.phase = Starting
		m.attach(lease)
		m.listen()
	}
}

// notStarted takes Codex's refusal of the input that was to start the run.
func (m *Machine) notStarted(in *Input, err error) {
	switch {
	case m.phase == Stopping:
		m.finish(turn.End{Status: turn.Interrupted})
	case errors.Is(err, host.ErrOutdated) && in.attempts < maxAttempts-1:
		in.attempts++
		m.unloadAndTell(Release{})
		m.phase = Loading
	default:
		m.finish(turn.End{Status: turn.Failed, Reason: m.explain(err)})
	}
}

// turnStarted joins Codex's turn to the run, which it begins if nobody asked for it.
func (m *Machine) turnStarted(codexTurn string) {
	if m.run == nil {
		m.begin(nil)
		m.unasked++
	}
	m.run.join(codexTurn)
	m.saveRun()
	if m.phase == Stopping { // Codex would have refused until now
		m.call(Halt{m.thread.lease})
		return
	}
	m.phase = Running
	switch {
	case m.run.starter != nil:
	case m.unasked > maxUnasked:
		m.notify(turn.Notice{Text: fmt.Sprintf(m.say.TooManyUnasked, maxUnasked), Actions: m.continueActions()})
		m.interrupt()
	case m.unasked > 0 && (m.row.Stopped || m.withdrawn(m.run.Route) != ""):
		m.interrupt()
	}
}

// interrupt stops the turn, or else any sub-agents, and reports whether there was something to stop.
func (m *Machine) interrupt() bool {
	r := m.run
	if r == nil {
		delegated := m.thread != nil && m.thread.agents > 0
		if delegated {
			m.call(Halt{m.thread.lease})
		}
		return delegated
	}
	r.stopAsked = true
	m.rememberRun()
	switch {
	case m.phase == Reconciling: // it may have finished, which is about to be found out
	case m.phase == Stopping:
	case !r.reachedCodex():
		m.finish(turn.End{Status: turn.Interrupted})
	default:
		m.phase, r.stopBy = Stopping, m.now.Add(m.timing.Interrupt)
		if r.CodexTurn != "" {
			m.call(Halt{m.thread.lease})
		}
	}
	return true
}

// abandon gives up waiting for a living Codex to end a turn. That turn may yet take what was sent to it.
func (m *Machine) abandon() {
	for _, in := range m.queue.at(sent) {
		in.mayArrive = errors.New(m.say.WouldNotStop)
	}
	m.lose(fmt.Sprintf(m.say.CutByCodex, m.say.WouldNotStop), Release{Halt: true})
}

// lose gives up the thread, and with it any hope of hearing about what was sent to it.
func (m *Machine) lose(why string, how Release) {
	m.cutBy = why
	m.unload(how)
	switch r := m.run; {
	case r == nil || m.phase == Reconciling:
	case r.reachedCodex(): // Codex may have finished it, and died before saying so
		m.phase = Reconciling
	default:
		m.phase = Loading
		r.starter.attempts++
	}
}

// overcome has a run whose turn has failed go on, once its thread is loaded anew.
func (m *Machine) overcome(s *translate.Setback) {
	m.carryOn(s)
	m.unloadAndTell(Release{})
	m.phase = Loading
}

// reconciled takes what the thread has stored. Messages that are not there are sent
// again; a turn that got to its end is delivered, and one that did not is reported.
func (m *Machine) reconciled(past host.Past, err error) {
	completed := m.catchUp(past, err)
	m.retries = 0
	if m.run != nil && m.run.stopAsked { // loading the thread has set any goal going again
		defer m.unload(Release{Halt: true})
	} else if !m.queue.hasUnsure() {
		defer m.listen()
	}
	switch r := m.run; {
	case r == nil:
		m.phase = Idle
	case completed:
		m.finish(turn.End{Status: turn.Completed})
	case r.neverArrived(m.queue.head()):
		m.phase = Starting
		r.restartWith(m.queue.head())
		m.rememberRun()
		if r.stopAsked {
			m.finish(turn.End{Status: turn.Interrupted})
		}
	case r.stopAsked:
		m.finish(turn.End{Status: turn.Interrupted})
	case err == nil && r.diedBetweenTurns(): // it meets its setback again if that still stands
		m.overcome(&translate.Setback{})
	case r.failure != "":
		m.finish(turn.End{Status: turn.Failed, Reason: r.failure, Actions: m.continueActions()})
	default:
		m.finish(m.cutEnd(m.cutBy))
	}
}

// rejoined takes what a surviving thread has reported while no engine listened, as if one had.
// So a turn that has ended is delivered, and one that has not goes on. An input that the reports
// do not account for stays unsure: it may wait inside the turn, and is looked for at its end.
func (m *Machine) rejoined(missed []translate.Report) {
	lease, lost := m.thread.lease, m.run
	stopAsked := lost != nil && lost.stopAsked
	started := slices.ContainsFunc(missed, startsTurn)
	if lost != nil && started {
		m.emit(turn.Event{Kind: turn.Resumed})
	}
	// An action has no echo, so only its turn shows that it has arrived. None can still be
	// on its way: the keeper lets Codex answer all calls before it hands Codex over.
	if in := m.queue.at(unsure).head(); in != nil && in.Action != "" && lost != nil && lost.action != "" {
		if started {
			m.hear(in)
		} else {
			m.move(in, waiting, store.Queued)
		}
	}
	for _, report := range missed {
		m.report(Reported{lease, report})
	}
	if lost != nil {
		lost.recorded = nil
	}
	if m.phase == Reconciling && (m.run != nil || m.queue.hasUnsure()) { // no turn has started: the thread is read as after any crash
		return
	}
	if m.phase == Reconciling {
		m.phase = Idle
	}
	m.listen()
	if stopAsked {
		m.interrupt()
	}
}

// awaitSurvivor has the thread taken over as an earlier engine left it.
func (m *Machine) awaitSurvivor() {
	m.phase, m.survived = Reconciling, true
}

// recover takes over a run that an engine died under.
func (m *Machine) recover(r *run) {
	m.phase, m.run, m.lastRun = Reconciling, r, r.ID
	m.takeSlot()
}

// beginSwitch lets go of the thread for the one that an order names.
func (m *Machine) beginSwitch(order Order) {
	m.phase, m.switching = Switching, &order
	m.unloadAndTell(Release{Halt: true})
}

// finish ends the run. The caller says how, and endRun fills in the rest.
func (m *Machine) finish(end turn.End) {
	m.endRun(end)
	m.becomeIdle()
}

// becomeIdle gives up any load or check, which nothing waits for now.
func (m *Machine) becomeIdle() {
	m.phase, m.run, m.retries = Idle, nil, 0
	m.wantsLoad, m.survived = false, false
	if m.calls > 0 {
		m.out.add(Cancel{})
	}
}
