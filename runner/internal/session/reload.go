package session

import (
	"reflect"

	"fcb/runner/internal/api"
	"fcb/runner/turn"
)

// How a session follows the configuration.

func (m *Machine) renew() {
	settings := m.world.Renew()
	m.say, m.zone, m.autoApprove = settings.Say, settings.Zone, settings.AutoApprove
}

// withdrawn says why work that was accepted on a route may no longer start, if it may not.
func (m *Machine) withdrawn(route string) string {
	switch {
	case !m.world.Configured():
		return m.say.ProjectRemoved
	case !m.world.Permits(route):
		return m.say.NotPermitted
	}
	return ""
}

// reconfigured turns away what waits for those who have lost their access. A running turn goes on.
func (m *Machine) reconfigured() {
	m.reassess = true
	m.closePrompts(turn.Decline, func(p *prompt) bool {
		if p.isCodexs() { // a removed project's turn can still be seen through
			return m.world.Configured() && !m.world.Permits(p.route)
		}
		return m.withdrawn(p.route) != ""
	})
	for _, in := range m.queue.at(waiting) {
		if why := m.withdrawn(in.Route); why != "" && !m.run.startsWith(in) {
			m.drop(in, why)
		}
	}
}

// reassessThread finds out whether the thread's rights have narrowed. If so it is
// unloaded once it is idle, since its commands and sub-agents would keep the old ones.
func (m *Machine) reassessThread() {
	m.reassess = false
	if reach := m.row.Memory.Reach; reach != nil {
		m.call(Reassess{m.thread.lease, *reach})
	}
}

func (m *Machine) takeReassessed(e Reassessed) {
	if m.thread != nil && m.thread.lease == e.Lease {
		m.thread.narrowed = m.thread.narrowed || e.Narrowed
	}
	if e.PausedGoal {
		m.notify(turn.Notice{Text: m.say.GoalPaused})
	}
}

// revokeRights drops what was allowed for the session, and says so.
func (m *Machine) revokeRights() {
	m.row.Memory.Grants, m.row.Memory.Reach = nil, nil
	m.save(m.row)
	if m.world.Configured() {
		m.notify(turn.Notice{Text: m.say.RightsNarrowed})
	}
}

// confirmOwner makes an input a guest's if its sender is no longer an owner.
func (m *Machine) confirmOwner(in *Input) {
	if !in.Owner || m.world.Owns(in.Route) {
		return
	}
	in.Owner = false
	if in.stage == marked { // a guest's check is stricter
		in.stage = waiting
	}
}

// noteReach remembers what a thread may do. If that is less than before, what was allowed for the session is dropped.
func (m *Machine) noteReach(reach *api.Reach) {
	before := m.row.Memory.Reach
	if reach == nil || reflect.DeepEqual(reach, before) {
		return
	}
	if before != nil && reach.Narrows(*before) {
		m.revokeRights()
	}
	m.row.Memory.Reach = reach
	m.save(m.row)
}

// noteAutoApprove remembers the one way in which a thread's reach widens without a load.
func (m *Machine) noteAutoApprove() {
	if before := m.row.Memory.Reach; m.autoApprove && before != nil && !before.AutoApprove {
		wider := *before
		wider.AutoApprove = true
		m.noteReach(&wider)
	}
}
