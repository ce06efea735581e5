package session

import (
	"errors"
	"fmt"
	"slices"

	"fcb/runner/internal/host"
	"fcb/runner/internal/translate"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// thread is the session's thread while it is loaded.
type thread struct {
	host.Info
	lease     host.Lease
	listening bool
	outgrown  bool                  // it may do more than plan mode allows
	narrowed  bool                  // it may do more than the configuration now allows
	agents    int                   // sub-agents at work
	over      []translate.TurnEnded // the last few turns, whose reports can still come
}

// isListening may be asked of no thread.
func (t *thread) isListening() bool { return t != nil && t.listening }

func (t *thread) noteEnd(end translate.TurnEnded) {
	const remembered = 64
	t.over = latest(append(t.over, end), remembered)
}

func (t *thread) endOf(codexTurn string) (translate.TurnEnded, bool) {
	if i := slices.IndexFunc(t.over, func(end translate.TurnEnded) bool { return end.Turn == codexTurn }); i >= 0 {
		return t.over[i], true
	}
	return translate.TurnEnded{}, false
}

func (t *thread) isOver(codexTurn string) bool {
	_, over := t.endOf(codexTurn)
	return over
}

func (m *Machine) load() {
	source := host.Source{Thread: m.row.Thread, Provider: m.row.ThreadProvider, AsItIs: m.phase == Reconciling}
	// A new task starts out with its chat's thread.
	call := Load{Choice: m.choice(), Claim: m.phase == Loading && m.row.Thread != "" && !m.used}
	if m.phase == Loading && (m.run.repair == translate.NoImages || m.run.repair == translate.ForeignHistory) {
		source.Repair = m.run.repair
	}
	if m.phase == Switching {
		to := m.switching.Op.(Switch)
		source.Fork = to.Thread == ""
		if to.Thread != "" {
			source, call.Claim = host.Source{Thread: to.Thread}, true
		}
	}
	call.Source = source
	m.wantsLoad = true
	m.call(call)
}

func (m *Machine) takeLoaded(e Loaded) {
	switch {
	case m.wantsLoad:
		m.wantsLoad = false
		m.loaded(e.Lease, e.Err)
	case e.Err == nil: // loading it may have set a goal going
		m.call(Release{Lease: e.Lease, Halt: true})
	}
}

// retry reports whether something that Codex has died under is worth another try.
func (m *Machine) retry() bool {
	m.retries++
	return m.retries < maxAttempts
}

// attach makes a lease's thread the session's, and says so if a conversation is lost by that.
func (m *Machine) attach(lease host.Lease) {
	info := lease.Info()
	m.thread = &thread{Info: info, lease: lease, outgrown: info.Survived && m.row.Plan && !info.Plan}
	for _, in := range m.queue.at(marked) { // the check was of another thread
		in.stage = waiting
	}
	if m.run != nil {
		m.run.repair = translate.NoFault
	}
	m.renew() // the load has taken up any newer configuration
	m.noteReach(info.Reach)
	if info.Thread == m.row.Thread && info.Provider == m.row.ThreadProvider {
		return
	}
	if info.Inherited != nil {
		m.save(store.Reading{Thread: info.Thread, Total: tokens(*info.Inherited)})
	}
	if info.Empty && m.used {
		m.notify(turn.Notice{Text: fmt.Sprintf(m.say.ThreadGone, m.row.Thread)})
		m.row.Turns, m.row.Usage = 0, turn.Usage{}
	}
	m.row.Thread, m.row.ThreadProvider, m.used = info.Thread, info.Provider, !info.Empty
	if m.row.ModelFor == "" && m.row.Model.Name == info.Model.Name { // an earlier fcb stored the model alone
		m.row.ModelFor = info.Provider
	}
	if m.used {
		m.saveThread()
	}
	m.save(m.row)
}

func (m *Machine) listen() {
	if t := m.thread; t != nil && !t.listening {
		t.listening = true
		m.out.add(Listen{t.lease})
	}
}

// saveThread records the session's thread as one that holds a conversation.
func (m *Machine) saveThread() {
	thread := store.Thread{Session: m.row.Key, ID: m.row.Thread, Preview: m.row.Preview, Updated: m.now}
	if m.thread != nil {
		thread.Parent, thread.Moved = m.thread.Parent, m.thread.Moved
	}
	m.save(thread)
}

func (m *Machine) unload(how Release) {
	if m.thread == nil {
		return
	}
	m.closePrompts(turn.Withdrawn, (*prompt).isCodexs)
	m.forgetAnswered(anyPrompt)
	for _, in := range m.queue.at(sent) { // no echo can come any more
		in.stage = unsure
	}
	m.loseCommands()
	how.Lease, m.thread = m.thread.lease, nil
	m.call(how)
}

// unloadAndTell is unload for when Codex still works, so that the end of its sub-agents would come as a surprise.
func (m *Machine) unloadAndTell(how Release) {
	if m.thread != nil && m.thread.agents > 0 {
		m.notify(turn.Notice{Text: m.say.AgentsEnded})
	}
	m.unload(how)
}

// quiet reports whether nothing is going on, as far as the session can see by itself.
func (m *Machine) quiet() bool {
	return m.phase == Idle && len(m.queue) == 0 && !m.admitting && len(m.prompts) == 0 && len(m.background.ended) == 0 &&
		(m.thread == nil || m.thread.agents == 0)
}

// rest lets go of the thread, and then of the session, once it has been quiet for long enough.
func (m *Machine) rest() (moved bool) {
	switch {
	case !m.quiet() || m.now.Before(m.restAt):
		return false
	case m.thread != nil: // unloading it would end its background commands
		m.survey()
	default:
		m.restAt = m.now.Add(m.timing.Idle)
		m.out.add(Retire{})
	}
	return true
}

func (m *Machine) takeListed(e Listed) {
	m.takeSurvey(e)
	if e.Busy {
		m.restAt = m.now.Add(m.timing.Idle)
	} else if m.quiet() && !m.now.Before(m.restAt) {
		m.unload(Release{})
	}
}

// explain puts a failure of the host into words.
func (m *Machine) explain(err error) string {
	if linked, ok := errors.AsType[*host.LinkedError](err); ok {
		return fmt.Sprintf(m.say.LinkedInstructions, linked.Path)
	}
	switch {
	case errors.Is(err, host.ErrLocked):
		return fmt.Sprintf(m.say.ThreadLocked, m.row.Thread)
	case errors.Is(err, host.ErrUnprotected):
		return m.say.Unprotected
	case errors.Is(err, host.ErrDiskFull):
		return m.say.DiskFull
	case errors.Is(err, host.ErrNoModel):
		return m.say.NoLogin
	}
	return err.Error()
}
