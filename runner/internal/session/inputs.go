package session

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"fcb/runner/codex"
	"fcb/runner/internal/api"
	"fcb/runner/internal/host"
	"fcb/runner/store"
	"fcb/runner/turn"
	"fcb/runner/words"
)

// An input's way from its sender to the model.

func (m *Machine) admit(e Admit) {
	m.admitting = true
	e.Input.Plan = e.Input.Plan || m.row.Plan
	var refusal error
	if m.row.Stopped {
		refusal = api.Stopped(m.say, "")
	} else if why := m.refusal(e.Input); why != "" {
		refusal = api.Refusal(why)
	}
	m.out.add(Reply{Do: func() { e.Verdict(refusal) }})
}

// refusal says why an input cannot be taken, if it cannot.
func (m *Machine) refusal(in *Input) string {
	switch size := max(len(in.Text), len(in.Prompt)); {
	case strings.TrimSpace(in.Text) == "" && in.Prompt == "" && len(in.Images) == 0:
		return m.say.Empty
	case size > api.MaxMessageBytes:
		return fmt.Sprintf(m.say.TooLong, size, api.MaxMessageBytes)
	case len(in.Images) > api.MaxImages:
		return fmt.Sprintf(m.say.TooManyImages, api.MaxImages)
	case len(m.queue) >= api.MaxQueue:
		return fmt.Sprintf(m.say.QueueFull, api.MaxQueue)
	case m.run == nil && !m.takeSlot():
		return fmt.Sprintf(m.say.TooBusy, api.MaxConcurrentTurns)
	}
	return ""
}

func (m *Machine) admitted(e Admitted) {
	m.admitting = false
	in := e.Input
	if in == nil {
		return
	}
	overtakes := slices.ContainsFunc(m.queue, func(earlier *Input) bool { return !earlier.steers && !m.run.startsWith(earlier) })
	in.steers = !in.Alone && !overtakes && (m.run == nil || m.run.action == "" && !m.run.stopAsked && m.run.plan == in.Plan)
	if m.run != nil && m.thread != nil && m.thread.narrowed && in.Guest() { // or a guest could keep the old rights for good
		in.steers = false
	}
	in.answers = m.questionUnder(in)
	behind := m.run != nil || len(m.queue) > 0
	m.queue = append(m.queue, in)
	switch {
	case api.Stale(in.Sent, m.now):
		m.offer(in)
	case behind && !in.steers && in.answers == "":
		m.acknowledge(in, false)
	}
}

// nextInput returns the input whose turn it is to move, and the question if it answers one.
func (m *Machine) nextInput() (*Input, *prompt) {
	switch m.phase {
	case Idle:
		if in := m.queue.head(); in != nil && in.unsent() {
			return in, nil
		}
	case Loading, Starting:
		if in := m.run.starter; in != nil && in.unsent() {
			return in, nil
		}
	case Running:
		for _, in := range m.queue {
			if question := m.prompt(in.answers); question != nil && in.unsent() {
				return in, question
			}
		}
		// A steer can overtake a starter that Codex has not echoed.
		ready := m.run.action == "" && (m.run.starter == nil || m.run.starter.unsent()) && !m.queue.hasUnsure()
		if in := m.queue.first((*Input).unsent); ready && in != nil && in.steers && in.Plan == m.run.plan {
			return in, nil
		}
	}
	return nil, nil
}

func (m *Machine) work(in *Input) host.Work {
	work := in.work()
	work.Choice, work.Notes = m.choice(), m.row.Memory.Notes
	return work
}

func (m *Machine) takeChecked(e Checked) {
	if in := m.queue.find(e.Input); in != nil && in.stage == marked && e.Err != nil {
		m.refused(in, e.Err)
	}
}

func (m *Machine) send(in *Input) {
	call := Send{Lease: m.thread.lease, Work: m.work(in)}
	in.stage, in.startedTurn, in.notes = sending, m.phase == Starting, len(call.Work.Notes)
	if in.startedTurn {
		m.noteAutoApprove()
	} else {
		call.Into = m.run.CodexTurn
	}
	m.call(call)
}

func (m *Machine) takeSent(e Sent) {
	in := m.queue.find(e.Input)
	if in == nil || in.stage != sending {
		return
	}
	if in.startedTurn && !errors.Is(e.Err, host.ErrOutdated) {
		in.attempts++
	}
	switch {
	case errors.Is(e.Err, host.ErrUncertain):
		in.stage = unsure
		if !errors.Is(e.Err, codex.ErrExited) {
			in.mayArrive = e.Err
		}
		m.lose(fmt.Sprintf(m.say.CutByCodex, e.Err), Release{Halt: true})
	case e.Err != nil:
		m.refused(in, e.Err)
	case m.thread == nil:
		in.stage = unsure
	case in.Action != "": // it has no echo
		m.hear(in)
	default:
		in.stage, in.codexTurn = sent, e.Turn
		if end, over := m.thread.endOf(e.Turn); over {
			m.turnEnded(end)
		} else if !in.startedTurn {
			m.acknowledge(in, true)
		}
	}
}

// refused takes an input back that Codex does not have.
func (m *Machine) refused(in *Input, err error) {
	m.move(in, waiting, store.Queued)
	switch {
	case m.thread == nil: // it was lost meanwhile, and the input goes to the next
		in.attempts++
	case m.run.startsWith(in) && m.run.CodexTurn == "":
		m.notStarted(in, err)
	case m.run != nil:
		if m.run.startsWith(in) {
			m.run.starter = nil
		}
		for _, behind := range m.waiting() {
			behind.steers = false
			m.acknowledge(behind, false)
		}
	}
}

// hear records that the model has an input.
func (m *Machine) hear(in *Input) {
	m.settle(in, store.Heard)
	m.row.Memory = withoutNotes(m.row.Memory, in.notes)
	if in.isContinue() {
		return
	}
	m.unasked, m.row.Active = 0, m.now
	if in.Action != host.Compact {
		m.used, m.row.Preview = true, m.preview(in.Text)
		if in.Plan && m.row.Memory.Plan == "" {
			m.row.Memory.Plan = m.row.Preview
		}
		m.saveThread()
	}
	if r := m.run; r != nil {
		m.deliver(r.transcript.takeAnswer())
		r.guest = r.guest || in.Guest()
		m.acknowledge(in, true)
		if in.Route != "" {
			r.Route = in.Route
		}
		m.row.Route = r.Route
		m.saveRun()
		m.emit(turn.Event{Kind: turn.Heard, Message: &turn.Message{ID: in.ID, Sender: in.Sender, Text: in.Text, Images: in.Images}})
	}
	m.save(m.row)
}

// missed deals with an input whose turn ended without echoing it.
func (m *Machine) missed(in *Input, status turn.Status) {
	switch {
	case m.run.startsWith(in) && status != turn.Completed:
		m.dropStarter(in)
	case in.attempts >= maxAttempts:
		m.drop(in, m.say.NotSent)
	case status != turn.Completed: // the end may have come between its arrival and its echo
		in.stage = unsure
	default:
		m.move(in, waiting, store.Queued)
	}
}

// acknowledge tells a sender, once, whether a message joined the turn or has to wait.
func (m *Machine) acknowledge(in *Input, steered bool) {
	if in.acknowledged {
		return
	}
	in.acknowledged = true
	receipt := &turn.Receipt{ID: in.ID}
	switch {
	case !steered:
		receipt.Position = slices.Index(m.waiting(), in) + 1
	case m.blocked():
		receipt.Blocked = true
	default:
		receipt.Steered = true
	}
	m.publish(turn.Event{Kind: turn.Received, Route: in.Route, Receipt: receipt})
}

// waiting lists the inputs that wait for a turn.
func (m *Machine) waiting() queue {
	return slices.DeleteFunc(m.queue.at(waiting, marked), m.run.startsWith)
}

func (m *Machine) move(in *Input, to stage, state store.InputState) {
	in.stage = to
	m.saveState(in, state)
}

func (m *Machine) saveState(in *Input, state store.InputState) {
	if !in.isContinue() {
		m.save(store.Move{Input: in.ID, To: state})
	}
}

// settle takes an input out of the queue.
func (m *Machine) settle(in *Input, state store.InputState) {
	m.queue = slices.DeleteFunc(m.queue, func(other *Input) bool { return other == in })
	m.saveState(in, state)
	if m.run.startsWith(in) {
		m.run.starter = nil
	}
}

// drop gives up on an input, and tells its sender why.
func (m *Machine) drop(in *Input, why string) { m.dropTelling(in.Route, in, why) }

// dropStarter tells only terminals, since the run's own end tells the chat why.
func (m *Machine) dropStarter(in *Input) { m.dropTelling("", in, m.say.NotSent) }

func (m *Machine) dropTelling(route string, in *Input, why string) {
	m.settle(in, store.Dropped)
	if in.isContinue() {
		return
	}
	m.publish(turn.Event{Kind: turn.Noticed, Route: route, Notice: &turn.Notice{Text: why + "\n" + m.preview(in.Text), Input: in.ID}})
}

// offerStale offers the waiting inputs that have grown old while fcb was down.
func (m *Machine) offerStale() {
	for _, in := range m.queue.at(waiting) {
		if api.Stale(in.Sent, m.now) {
			m.offer(in)
		}
	}
}

// offer sets an input aside, with a button to run it after all.
func (m *Machine) offer(in *Input) {
	m.settle(in, store.Offered)
	m.publish(Offer(in, m.say, m.zone, m.world.Mask))
}

// Offer is the event that asks whether an old input is still wanted.
func Offer(in *Input, say *words.Table, zone *time.Location, mask func(string) string) turn.Event {
	return turn.Event{Kind: turn.Noticed, Session: in.Session, Time: in.Sent, Route: in.Route, Notice: &turn.Notice{
		Text:    fmt.Sprintf(say.Offer, in.Sent.In(zone).Format(api.ClockFormat), api.Preview(mask(in.Text))),
		Actions: []turn.Action{{Label: say.RunNow, Text: "/run " + in.ID}},
		Input:   in.ID,
	}}
}
