package session

import (
	"fmt"

	"fcb/runner/internal/host"
	"fcb/runner/internal/translate"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// What a session makes of Codex's reports.

func (m *Machine) report(e Reported) {
	if r, ok := e.Report.(translate.Spent); ok { // even by a thread that was let go
		m.spent(r)
		return
	}
	if m.thread == nil || m.thread.lease != e.Lease {
		m.turnDown(e.Report)
		return
	}
	if r, ok := e.Report.(translate.ToolUpdated); ok {
		m.follow(r)
	}
	switch r := e.Report.(type) {
	case translate.TurnStarted:
		m.turnStarted(r.Turn)
	case translate.TurnEnded:
		m.thread.noteEnd(r)
		review := m.run != nil && m.run.action == host.Review
		m.leaveCommands(r.Turn, review || r.Status == turn.Interrupted || m.phase == Stopping)
		m.turnEnded(r)
	case translate.Echoed:
		m.echoed(r)
	case translate.Vetoed:
		m.vetoed(r)
	case translate.Configured:
		m.thread.Model = r.Model
		m.configure(r.Model)
	case translate.Metered:
		m.meter(r.Usage)
	case *translate.Request:
		m.ask(r)
	case translate.Resolved:
		resolved := func(p *prompt) bool { return p.isCodexs() && p.request.ID == r.Request }
		m.closePrompts(turn.Withdrawn, resolved)
		m.forgetAnswered(resolved)
	case translate.Warned:
		m.warn(r.Topic, fmt.Sprintf(m.say.CodexWarns, r.Text))
	case translate.Delegated:
		m.leaveCommands(r.Ended, r.Interrupted)
		m.delegated(r.Agents)
	case translate.Endangered:
		m.notify(turn.Notice{Text: m.explain(r.Err)})
		m.interrupt()
	case translate.Exited:
		m.lose(fmt.Sprintf(m.say.CutByCodex, r.Err), Release{})
	default:
		if m.run == nil {
			m.turnDown(r)
		} else {
			m.progress(r)
		}
	}
}

// turnDown answers a report that Codex waits on, and that nobody is there for.
func (m *Machine) turnDown(report translate.Report) {
	switch r := report.(type) {
	case *translate.Request:
		m.out.add(Reply{Do: func() { r.Reply(turn.Decision{Choice: turn.Withdrawn}) }})
	case translate.FileRequested:
		m.out.add(Reply{Do: func() { r.Reply(translate.ErrUnavailable) }})
	case translate.ScheduleProposed:
		m.out.add(Reply{Do: func() { r.Reply(translate.ErrUnavailable) }})
	}
}

// progress takes a report about the work of the run.
func (m *Machine) progress(report translate.Report) {
	switch r := report.(type) {
	case translate.Progress:
		// A reviewer speaks JSON, which Codex then puts into words.
		if !m.thread.isOver(r.Turn) && (r.Event.Kind != turn.TextDelta || m.run.action != host.Review) {
			m.show(r.Event)
		}
	case translate.Said:
		if !m.thread.isOver(r.Turn) {
			m.show(turn.Event{Kind: turn.TextDone, Item: r.Item, Text: r.Text})
			m.transcribe(r)
		}
	case translate.ToolUpdated:
		if !m.thread.isOver(r.Turn) { // a background command ends when it will
			m.transcribe(r)
			m.show(turn.Event{Kind: turn.ToolUpdated, Item: r.Item, Tool: r.Tool})
		}
	case translate.FileRequested:
		if !m.run.transcript.firstDelivery(r.Item) { // an earlier engine has stored it, and died before it could say so
			m.out.add(Reply{Do: func() { r.Reply(nil) }})
			return
		}
		e := m.addressed(turn.Event{Kind: turn.FileSent, Item: r.Item, Session: m.row.Key, Time: m.now})
		m.out.add(SendFile{Path: r.Path, Event: e, Reply: r.Reply})
	case translate.ScheduleProposed:
		m.propose(r)
	case translate.Rerouted:
		m.configure(turn.Model{Name: r.To, Effort: m.run.model.Effort})
		m.warn("rerouted "+r.From+" "+r.To, fmt.Sprintf(m.say.Rerouted, r.From, r.To))
	default:
		m.transcribe(report)
	}
}

// propose offers the model's schedule to the session's people.
func (m *Machine) propose(r translate.ScheduleProposed) {
	offer, refusal := m.world.Proposal(r.When, r.Request, m.now)
	if refusal == nil && m.run.transcript.firstDelivery(r.Item) {
		m.emit(turn.Event{Kind: turn.Noticed, Item: r.Item, Notice: &offer})
	}
	m.out.add(Reply{Do: func() { r.Reply(refusal) }, Stored: true})
}

// transcribe takes an item of the run, live or read back from the thread, and delivers what it makes an answer.
func (m *Machine) transcribe(report translate.Report) {
	t := &m.run.transcript
	switch r := report.(type) {
	case translate.Said:
		m.run.worked = true
		for _, answer := range t.add(r) {
			m.deliver(answer)
		}
	case translate.Echoed, translate.Continued:
		m.deliver(t.takeAnswer())
	case translate.ToolUpdated:
		m.run.worked = true
		for _, path := range r.Changed {
			m.run.changed[path] = struct{}{}
		}
		// A tool that merely ends may have been running since long before the message.
		if !r.Tool.SubAgent && r.Tool.Kind != turn.Compaction && (r.Tool.Status == turn.Running || m.phase == Reconciling) {
			m.deliver(t.setAside())
		}
	case translate.Pictured:
		if t.firstDelivery(r.Item) {
			m.emit(turn.Event{Kind: turn.FileSent, Item: r.Item, File: &turn.File{Path: r.Ref}})
		}
	}
}

func (m *Machine) echoed(r translate.Echoed) {
	in := m.queue.find(r.Input)
	if in == nil {
		return
	}
	// A turn that would not stop when its thread was last let go takes a start as a steer.
	if (m.run == nil || m.run.CodexTurn == "") && !m.thread.isOver(r.Turn) {
		m.turnStarted(r.Turn)
	}
	m.hear(in)
}

// vetoed drops the message that a hook has refused, which sending again would not change.
func (m *Machine) vetoed(r translate.Vetoed) {
	why := fmt.Sprintf(m.say.BlockedByHook, r.Reason)
	switch in := m.queue.at(sending, sent).head(); {
	case in == nil:
		m.warn(why, why)
	case m.run.startsWith(in):
		m.run.vetoedBy = why
		m.dropStarter(in)
	default:
		m.drop(in, why)
	}
}

// turnEnded takes Codex's word that a turn is over. It is repeated for an input whose call ends later.
func (m *Machine) turnEnded(end translate.TurnEnded) {
	r := m.run
	ours := r != nil && r.isTurn(end.Turn)
	if ours && r.windingDown && end.Status == turn.Interrupted && !r.stopAsked { // nobody has stopped it: it is cut
		m.shutDown(m.leaving.Shutdown)
		return
	}
	startedAnother := func(in *Input) bool { return in.stage == sent && in.codexTurn != end.Turn } // which will meet the same setback
	goesOn := ours && r.canOvercome(end.Setback) && m.queue.first(startedAnother) == nil
	for _, in := range m.queue.at(sent) {
		if in.codexTurn == end.Turn && goesOn && r.startsWith(in) { // it failed before the model was asked
			m.move(in, waiting, store.Queued)
		} else if in.codexTurn == end.Turn {
			m.missed(in, end.Status)
		}
	}
	if !ours {
		return
	}
	switch in := r.starter; {
	case in == nil:
	case in.Action != "":
		m.hear(in)
	case in.unsent() && !r.stopAsked && !goesOn: // it is to be sent again, not dropped
		r.starter = nil
	}
	if goesOn {
		m.overcome(end.Setback)
		return
	}
	if r.vetoedBy != "" && !r.worked {
		end.Status, end.Reason = turn.Failed, r.vetoedBy
	} else if r.vetoedBy != "" {
		m.notify(turn.Notice{Text: r.vetoedBy})
	}
	r.endedAt = end.At
	m.finish(turn.End{Status: end.Status, Reason: end.Reason, Actions: m.waysOn(end.Setback)})
}

func (m *Machine) delegated(agents int) {
	more := agents > m.thread.agents
	m.thread.agents = agents
	if more && m.phase == Stopping {
		m.call(Halt{m.thread.lease})
	}
}

// meter takes the thread's counts. Codex repeats them, as when a request fails, and a repeat is no use of tokens.
func (m *Machine) meter(usage turn.Usage) {
	known := m.row.Usage.Total
	if r := m.run; r != nil && r.CodexTurn != "" && usage.Total != known && (known > 0 || r.worked) {
		r.tokens += usage.Context
		usage.Turn = r.tokens
		m.emit(turn.Event{Kind: turn.Metered, Usage: &usage})
	}
	m.row.Usage = usage
}

// warn tells the session's people of a fault, unless they have been told lately.
func (m *Machine) warn(topic, text string) {
	if m.addressed(turn.Event{}).Route == "" { // a chat has yet to hear it
		topic += " in a terminal"
	}
	memory, news := withWarning(m.row.Memory, store.Warning{Digest: digest(topic), At: m.now})
	if news {
		m.row.Memory = memory
		m.save(m.row)
		m.notify(turn.Notice{Text: text})
	}
}
