package session

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"fcb/runner/internal/api"
	"fcb/runner/internal/translate"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// How a session follows the commands that its turns leave running. Each stays in the
// row until its end is reported, so that the next engine finds out what this one has not told.

const (
	// gatherEnds is how long a report waits for further ends, since a chat's messages are scarce.
	gatherEnds = time.Second
	// maxReported is how many commands a report names, and maxLinesShown how many lines of output they share.
	maxReported   = 10
	maxLinesShown = 15
	// maxLine is how much of a command line is kept, in characters.
	maxLine = 1000
)

// background is what only memory knows of those commands.
type background struct {
	begun     []store.Command      // whose turns are not over
	ended     []store.EndedCommand // that wait to be reported
	reportAt  time.Time
	uncertain bool // some may have begun or ended unheard
	// followed has all that has been in begun since a survey was sent, and is nil if none is out.
	// Its answer may list one of those that has ended meanwhile.
	followed map[translate.Process]bool
}

func processOf(c store.Command) translate.Process {
	return translate.Process{Thread: c.Thread, ID: c.Process}
}

func runsAs(p translate.Process) func(store.Command) bool {
	return func(c store.Command) bool { return processOf(c) == p }
}

// running lists the commands in the background.
func (m *Machine) running() []store.Command {
	return slices.DeleteFunc(slices.Clone(m.row.Memory.Commands), func(c store.Command) bool {
		return slices.ContainsFunc(m.background.ended, func(e store.EndedCommand) bool { return e.Number == c.Number })
	})
}

// follow takes the start or the end of a tool.
func (m *Machine) follow(r translate.ToolUpdated) {
	b := &m.background
	if r.Tool.Kind == turn.Agent && r.Tool.Status != turn.Running {
		// The tool may have closed a sub-agent, whose commands newer Codexes kill without an event.
		b.uncertain = b.uncertain || slices.ContainsFunc(m.running(), func(c store.Command) bool { return c.Thread != m.row.Thread })
	}
	if r.Process.ID == "" {
		return
	}
	b.begun = slices.DeleteFunc(b.begun, runsAs(r.Process))
	running := m.running()
	if r.Tool.Status == turn.Running {
		m.dropCommands(func(c store.Command) bool { return processOf(c) == r.Process && c.CodexTurn == "" }) // a List has overtaken this
		b.begun = append(b.begun, m.command(r.Process, r.Turn, r.Tool.Title))
		if b.followed != nil {
			b.followed[r.Process] = true
		}
	} else if i := slices.IndexFunc(running, runsAs(r.Process)); i >= 0 {
		m.noteExit(running[i], r.Tool)
	}
}

func (m *Machine) command(p translate.Process, codexTurn, line string) store.Command {
	return store.Command{
		Line: fmt.Sprintf("%.*s", maxLine, m.world.Mask(line)), Route: m.addressed(turn.Event{}).Route, Started: m.now,
		Thread: p.Thread, CodexTurn: codexTurn, Process: p.ID,
	}
}

// leaveCommands takes the end of a turn, the thread's own or a sub-agent's.
// killed says that its commands have died with it, as those of a review or a stopped turn do.
func (m *Machine) leaveCommands(codexTurn string, killed bool) {
	m.background.begun = slices.DeleteFunc(m.background.begun, func(c store.Command) bool {
		if c.CodexTurn == codexTurn && !killed {
			c.Route = cmp.Or(c.Route, m.addressed(turn.Event{}).Route) // a terminal's turn can gain one
			m.addCommand(c)
		}
		return c.CodexTurn == codexTurn
	})
}

func (m *Machine) addCommand(c store.Command) {
	memory := &m.row.Memory
	if slices.ContainsFunc(m.running(), runsAs(processOf(c))) { // a sub-agent's turn can be reported again
		return
	}
	memory.Numbered++
	c.Number = memory.Numbered
	memory.Commands = append(slices.Clone(memory.Commands), c)
	m.save(m.row)
}

// dropCommands forgets commands, and what was to be reported of them.
func (m *Machine) dropCommands(match func(store.Command) bool) {
	m.background.ended = slices.DeleteFunc(m.background.ended, func(e store.EndedCommand) bool { return match(e.Command) })
	if slices.ContainsFunc(m.row.Memory.Commands, match) {
		m.row.Memory.Commands = slices.DeleteFunc(slices.Clone(m.row.Memory.Commands), match)
		m.save(m.row)
	}
}

// loseCommands follows the loss of the thread, which ends them all, and tells which still ran.
func (m *Machine) loseCommands() {
	lines := []string{m.say.BackgroundEnded}
	for _, c := range m.running() {
		lines = append(lines, api.Preview(c.Line))
	}
	m.forgetCommands()
	if len(lines) > 1 {
		m.notify(turn.Notice{Text: strings.Join(lines, "\n")})
	}
}

// forgetCommands reports those that have ended by themselves, and drops the others without a word.
func (m *Machine) forgetCommands() {
	m.reportEnds()
	m.dropCommands(func(store.Command) bool { return true })
	m.background = background{}
}

// noteExit has a command's end reported soon. end is nil if Codex does not know it.
func (m *Machine) noteExit(c store.Command, end *turn.Tool) {
	ended := store.EndedCommand{Command: c, Session: m.row.Key, Ended: m.now}
	if end != nil {
		ended.Exit, ended.Output = &end.ExitCode, tail(end.Output, m.world.Mask, m.say.Background.Binary)
	}
	b := &m.background
	if len(b.ended) == 0 {
		b.reportAt = m.now.Add(gatherEnds)
	}
	b.ended = append(b.ended, ended)
}

// tendCommands does what is due for them. It comes when no call is out, so after any Kill.
func (m *Machine) tendCommands() (moved bool) {
	switch b := &m.background; {
	case b.uncertain && !m.survived:
		b.uncertain = false
		m.survey()
	case len(b.ended) > 0 && !m.now.Before(b.reportAt):
		m.reportEnds()
	default:
		return false
	}
	return true
}

// survey asks Codex which commands run, and how the others have ended.
func (m *Machine) survey() {
	call := List{Known: m.running()}
	if m.thread != nil {
		call.Lease = m.thread.lease
	}
	if call.Lease == nil && len(call.Known) == 0 {
		return
	}
	m.background.followed = make(map[translate.Process]bool)
	for _, c := range m.background.begun {
		m.background.followed[processOf(c)] = true
	}
	m.call(call)
}

// takeSurvey makes up for the starts and the ends that were missed.
func (m *Machine) takeSurvey(e Listed) {
	followed := m.background.followed
	m.background.followed = nil
	for _, c := range m.running() {
		if end, over := e.Ended[c.Number]; over {
			m.noteExit(c, end)
		}
	}
	if m.thread == nil || m.thread.lease != e.Lease {
		return
	}
	for _, c := range e.Unknown {
		if !followed[c.Process] && m.phase != Stopping {
			m.addCommand(m.command(c.Process, "", c.Line))
		}
	}
}

// reportEnds sends one notice to each route that has any.
func (m *Machine) reportEnds() {
	for len(m.background.ended) > 0 {
		route := m.background.ended[0].Route
		ended := slices.DeleteFunc(slices.Clone(m.background.ended), func(e store.EndedCommand) bool { return e.Route != route })
		slices.SortFunc(ended, func(a, b store.EndedCommand) int { return cmp.Compare(a.Number, b.Number) })
		for _, e := range ended {
			m.save(e)
		}
		m.dropCommands(func(c store.Command) bool {
			return slices.ContainsFunc(ended, func(e store.EndedCommand) bool { return e.Number == c.Number })
		})
		m.publish(turn.Event{Kind: turn.Noticed, Route: route, Notice: m.describeEnds(ended)})
	}
}

func (m *Machine) describeEnds(ended []store.EndedCommand) *turn.Notice {
	say := &m.say.Background
	parts, shown := []string{say.EndedOne}, ended[:min(len(ended), maxReported)]
	if len(ended) > 1 {
		parts[0] = fmt.Sprintf(say.EndedMany, len(ended))
	}
	for _, e := range shown {
		heading := fmt.Sprintf("%d. %s · %s", e.Number, api.Preview(e.Line), say.Exit(e.Exit))
		parts = append(parts, strings.TrimSpace(heading+"\n"+lastLines(e.Output, maxLinesShown/len(shown))))
	}
	if more := len(ended) - len(shown); more > 0 {
		parts = append(parts, fmt.Sprintf(say.More, more))
	}
	var numbers []string
	for _, e := range ended {
		numbers = append(numbers, strconv.Itoa(e.Number))
	}
	return &turn.Notice{
		Text:    parts[0] + "\n" + strings.Join(parts[1:], "\n\n"),
		Actions: []turn.Action{{Label: say.HandOver, Text: "/handover " + strings.Join(numbers, ",") + " " + m.row.Key}},
	}
}

// kill concludes the order, or has a Killed do that.
func (m *Machine) kill(order Order, op Kill) {
	chosen := slices.DeleteFunc(m.running(), func(c store.Command) bool { return !op.All && !slices.Contains(op.Numbers, c.Number) })
	switch {
	case len(chosen) == 0:
		m.conclude(order, Outcome{})
	case m.thread == nil:
		m.conclude(order, Outcome{Err: api.Refusal(m.say.Background.Reconnecting)})
	default:
		m.call(Terminate{m.thread.lease, chosen, order})
	}
}

// takeKilled drops the commands without a report, since the order's reply names them.
func (m *Machine) takeKilled(e Killed) {
	outcome := Outcome{Err: e.Err}
	for _, c := range e.Commands {
		outcome.Killed = append(outcome.Killed, fmt.Sprintf("%d. %s", c.Number, api.Preview(c.Line)))
	}
	m.dropCommands(func(c store.Command) bool { return slices.Contains(e.Commands, c) })
	m.conclude(e.Order, outcome)
}
