package session

import (
	"fmt"
	"slices"

	"fcb/runner/internal/api"
	"fcb/runner/internal/host"
	"fcb/runner/internal/translate"
	"fcb/runner/turn"
)

// What a session does when its provider stops, or refuses the conversation as it is.

// maxSetbacks keeps a run from going round between providers, or at one refusal, forever.
const maxSetbacks = 8

// RetryLater is the argument of /retry that waits for a limit to reset.
const RetryLater = "later"

// canOvercome reports whether a run can go on after its turn has failed.
func (r *run) canOvercome(s *translate.Setback) bool {
	if s == nil || r.stopAsked || r.action != "" || len(r.setbacks) == maxSetbacks {
		return false
	}
	if s.Fault == translate.Limit || s.Fault == translate.Outage {
		return s.Next != ""
	}
	if s.Fault == translate.Overflow { // the provider that has taken over may have less room
		return len(r.setbacks) > 0 && r.setbacks[len(r.setbacks)-1] != translate.Overflow
	}
	// A second time can be an image that the model has just looked at. A third will be no better.
	same := slices.DeleteFunc(slices.Clone(r.setbacks), func(f translate.Fault) bool { return f != s.Fault })
	return len(same) < 2
}

// carryOn readies a run to go on from where its turn failed, in a thread that the next load makes fit.
// The history is as the model left it, so no command runs again.
func (m *Machine) carryOn(s *translate.Setback) {
	r := m.run
	r.setbacks = append(r.setbacks, s.Fault)
	m.deliver(r.transcript.setAside())
	if note := m.describeSetback(s); note != "" && !slices.Contains(r.notes, note) {
		r.notes = append(r.notes, note)
		m.emit(turn.Event{Kind: turn.Retrying, Text: note})
	}
	in := r.starter
	if in == nil || !in.unsent() {
		in = &Input{Input: api.Input{ID: m.world.NewID(), Route: r.Route, Owner: !r.guest, Sent: m.now}, Action: host.Continue}
		m.queue = slices.Insert(m.queue, 0, in)
	}
	in.attempts = 0
	m.charge()
	m.closeCodexTurn()
	r.restartWith(in)
	r.repair, r.between = s.Fault, in.isContinue()
	m.saveRun()
	m.save(m.row)
}

func (m *Machine) describeSetback(s *translate.Setback) string {
	switch s.Fault {
	case translate.Limit:
		return fmt.Sprintf(m.say.WentOnAfterLimit, s.Provider, s.Next)
	case translate.Outage:
		return fmt.Sprintf(m.say.WentOnAfterOutage, s.Provider, s.Next)
	case translate.NoImages:
		return m.say.ImagesLeftOut
	}
	return ""
}

// waysOn are the buttons of a turn that a provider has stopped. Nothing goes to another unless someone presses one.
func (m *Machine) waysOn(s *translate.Setback) (actions []turn.Action) {
	if s == nil || s.Fault != translate.Limit && s.Fault != translate.Outage {
		return nil
	}
	if m.run.action != "" {
		return m.waysToRepeat(s)
	}
	for _, provider := range s.Others {
		actions = append(actions, turn.Action{Label: fmt.Sprintf(m.say.GoOnWith, provider), Text: "/retry " + provider})
	}
	if key, _ := api.ParseKey(m.row.Key); key.Job != "" { // its schedule says when it runs again
		return actions
	}
	later := m.say.GoOnLater
	if !s.Resets.IsZero() {
		later = fmt.Sprintf(m.say.GoOnAtReset, s.Resets.In(m.zone).Format(api.ClockFormat))
	}
	return append(actions, turn.Action{Label: later, Text: "/retry " + RetryLater})
}

// waysToRepeat are the buttons of a review or a compaction. Neither can go on from
// where it stopped, and /retry would set the model to work on the conversation instead.
func (m *Machine) waysToRepeat(s *translate.Setback) (actions []turn.Action) {
	command := m.world.Mask(m.run.command)
	if s.Next != "" {
		return []turn.Action{{Label: fmt.Sprintf(m.say.GoOnWith, s.Next), Text: command}}
	}
	for _, provider := range s.Others {
		actions = append(actions, turn.Action{Label: fmt.Sprintf(m.say.SwitchTo, provider), Text: "/provider " + provider})
	}
	return append(actions, turn.Action{Label: m.say.TryAgain, Text: command})
}
