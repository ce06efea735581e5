package session_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"fcb/runner/internal/host"
	"fcb/runner/internal/host/hosttest"
	"fcb/runner/internal/session"
	"fcb/runner/internal/translate"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// TestPromisesHoldUnderAnyInterleaving checks the promises of docs/reliability.md.
// For a longer search: go test ./runner/internal/session -run Promises -rapid.seed 0 -rapid.checks 100000
func TestPromisesHoldUnderAnyInterleaving(t *testing.T) {
	given := map[string]bool{}
	flag.Visit(func(f *flag.Flag) { given[f.Name] = true })
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "2000", "rapid.steps": "150", "rapid.nofailfile": "true"} {
		if !given[name] {
			if err := flag.Set(name, value); err != nil {
				t.Fatal(err)
			}
		}
	}
	phases := map[session.Phase]bool{}
	rapid.Check(t, func(t *rapid.T) {
		s := newStory(t)
		moves := s.moves()
		moves[""] = func(*rapid.T) {
			s.checkAlways()
			for _, a := range s.actors {
				if a.machine != nil {
					phases[a.machine.Status().Phase] = true
				}
			}
		}
		t.Repeat(moves)
		s.finish()
		s.checkAtRest()
	})
	if len(phases) != int(session.Switching)+1 {
		t.Errorf("the search reached only %v", phases)
	}
}

// story is a world, and what has been done to it that excuses something.
type story struct {
	*world
	faultKinds, orderKinds, moveKinds []string

	orders   []*session.Outcome
	wiped    map[string]bool // inputs and runs that a /reset, /stop or recall has counted or been told of
	stopped  map[string]bool // runs that someone has interrupted
	troubled bool            // a thread could not be read, or a shutdown or a deaf Codex has cut a turn
	cuts     bool            // Codex has died, so a turn may have been cut
	messages int
}

func newStory(t *rapid.T) *story {
	s := &story{world: newWorld(t, rapid.IntRange(1, 3).Draw(t, "sessions"), 2), wiped: map[string]bool{}, stopped: map[string]bool{}}
	// Each story has only a few kinds of each. With all at once, each would get in the way of the others.
	few := func(label string, kinds ...string) []string {
		return rapid.SliceOfN(rapid.SampledFrom(kinds), 1, 4).Draw(t, label)
	}
	s.faultKinds = few("faults", "kill fcb", "kill fcb", "kill both", "kill Codex", "shut down", "outdated", "dies in a call", "refusal", "timeout", "deaf")
	s.orderKinds = few("orders", "interrupt", "resume", "decide", "reset", "stop", "fork", "withdraw", "plan", "ask")
	s.moveKinds = few("moves", "goal", "say", "report", "work", "question", "approval", "fail", "block", "limit")
	s.onSend = func(a *actor, send session.Send) {
		if send.Work.Action == host.Continue { // that is nobody's message
			return
		}
		in := a.disk.input(send.Work.ID)
		switch decoded, _ := session.DecodeInput(*in); {
		case in.State != store.Submitted:
			t.Fatalf("%s is sent while the disk has it as %s", in.ID, in.State)
		case a.denied[decoded.Route]:
			t.Fatalf("%s is sent although its sender is denied", in.ID)
		case a.machine.Status().Row.Stopped:
			t.Fatalf("%s is sent although the session is stopped", in.ID)
		}
	}
	return s
}

func pick[T any](t *rapid.T, label string, choices ...T) T {
	if len(choices) == 0 {
		t.Skip("nothing to choose from")
	}
	return choices[rapid.IntRange(0, len(choices)-1).Draw(t, label)]
}

func (s *story) moves() map[string]func(*rapid.T) {
	anyone := func(t *rapid.T) *actor { return pick(t, "session", s.actors...) }
	route := func(t *rapid.T, a *actor) string { return a.key + pick(t, "sender", " ann", " bob") }
	moves := map[string]func(*rapid.T){
		"order":  func(t *rapid.T) { s.giveOrder(t, anyone(t)) },
		"gate":   func(t *rapid.T) { s.denied[route(t, anyone(t))] = pick(t, "denied", false, false, true) },
		"time":   func(t *rapid.T) { s.wait(pick(t, "wait", time.Second, timing.Interrupt, timing.Prompt, timing.Idle)) },
		"fault":  s.fault,
		"settle": func(*rapid.T) { s.settle() },
	}
	for i := range 3 { // these have to be likelier than the rest, or no turn would get far
		moves[fmt.Sprint("message ", i%2)] = func(t *rapid.T) {
			a := anyone(t)
			a.submit("hello", route(t, a), pick(t, "action", "", "", "", "", "", host.Compact))
		}
		moves[fmt.Sprint("codex ", i)] = s.moveCodex
		moves[fmt.Sprint("engine ", i)] = func(t *rapid.T) { s.moveEngine(t, anyone(t)) }
	}
	return moves
}

func (s *story) moveEngine(t *rapid.T, a *actor) {
	for range rapid.IntRange(2, 12).Draw(t, "steps") {
		switch rapid.IntRange(0, 3).Draw(t, "part") {
		case 0:
			a.admit()
		case 1:
			a.commit()
		case 2:
			if len(a.calls) > 0 {
				a.advanceCall(rapid.IntRange(0, len(a.calls)-1).Draw(t, "call"))
			}
		case 3:
			for _, l := range s.codex.Leases {
				if l.Session == a.key {
					l.Deliver()
				}
			}
		}
	}
}

func (s *story) moveCodex(t *rapid.T) {
	l := pick(t, "lease", slices.DeleteFunc(slices.Clone(s.codex.Leases), func(l *hosttest.Lease) bool { return !l.Alive() })...)
	unusual := pick(t, "move", s.moveKinds...)
	switch pick(t, "move", "hear", unusual, unusual, "complete") {
	case "hear":
		l.Hear()
	case "say":
		l.Say(s.newText("note"), pick(t, "purpose", translate.Unstated, translate.Commentary))
	case "report":
		l.Say(s.newText("ANSWER"), pick(t, "purpose", translate.Answer, translate.Urgent))
	case "work":
		l.Work()
	case "complete":
		s.complete(l)
	case "fail":
		l.End(turn.Failed)
	case "limit":
		l.Exhaust()
	case "approval":
		l.Ask(turn.ApproveCommand, "make")
	case "question":
		l.Ask(turn.Question, "", turn.Field{ID: "q"})
	case "goal":
		l.Thread.Goal = true
		l.PursueGoal()
	case "block":
		l.Block("no")
	}
}

func (s *story) newText(kind string) string {
	s.messages++
	return fmt.Sprintf("%s %d.", kind, s.messages)
}

// complete ends a turn as Codex does: its first message is always heard.
func (s *story) complete(l *hosttest.Lease) {
	l.Hear()
	l.Say(s.newText("ANSWER"), translate.Answer)
	l.End(turn.Completed)
}

func (s *story) fault(t *rapid.T) {
	switch pick(t, "fault", s.faultKinds...) {
	case "kill Codex":
		s.cuts = true
		s.codex.Kill()
	case "kill fcb":
		s.orders = nil
		s.crashAlone()
	case "kill both":
		s.cuts, s.orders = true, nil
		s.crash()
	case "shut down":
		s.troubled, s.orders = true, nil
		for _, a := range s.actors {
			a.step(session.WindDown{Done: func() {}})
			for range rapid.IntRange(0, 4).Draw(t, "steps before its time is up") {
				a.commit()
				if len(a.calls) > 0 {
					a.advanceCall(0)
				}
			}
			a.step(session.Shutdown{})
			for a.commit() {
				continue
			}
		}
		s.crash()
	case "outdated":
		s.troubled, s.codex.Trouble = true, host.ErrOutdated
	case "dies in a call":
		s.troubled, s.codex.Trouble = true, errors.Join(host.ErrUncertain, hosttest.ErrDied)
	case "refusal":
		s.troubled, s.codex.Trouble = true, errors.New("refused")
	case "timeout":
		s.troubled, s.codex.Trouble = true, host.ErrUncertain
	case "deaf":
		s.troubled, pick(t, "lease", s.codex.Leases...).Deaf = true, true
	}
}

func (s *story) giveOrder(t *rapid.T, a *actor) {
	var op session.Op
	switch kind := pick(t, "order", s.orderKinds...); kind {
	case "interrupt":
		op = session.Interrupt{}
		if a.machine != nil {
			s.stopped[a.machine.Status().Running] = true
		}
	case "decide":
		choice := pick(t, "choice", turn.Allow, turn.AllowSession, turn.Decline)
		op = session.Decide{Decision: turn.Decision{Prompt: pick(t, "prompt", a.all(turn.Asked)...).Prompt.ID, Choice: choice}}
	case "reset", "stop":
		op = map[string]session.Op{"reset": session.Reset{}, "stop": session.Stop{}}[kind]
		if a.disk.rows[a.key].Stopped {
			op = session.Start{}
		} else {
			s.wipe(a)
		}
	case "plan":
		op = session.Plan{On: pick(t, "plan", true, false)}
	case "ask":
		op = session.Ask{Approval: store.Approval{ID: s.NewID()}, Prompt: turn.Prompt{Kind: turn.ApproveCommand}, Route: a.key + " bob"}
	case "fork":
		op = session.Switch{}
	case "resume":
		thread := pick(t, "thread", s.codex.Threads...)
		if !s.disk.used[thread.ID] {
			t.Skip("/resume offers no empty thread")
		}
		op = session.Switch{Thread: thread.ID}
	case "withdraw":
		id := pick(t, "input", s.disk.inputs...).ID
		op, s.wiped[id] = session.Withdraw{Input: id}, true
	}
	s.orders = append(s.orders, a.order(s.NewID(), op))
}

// wipe notes all that a session has now as given up by its people.
func (s *story) wipe(a *actor) {
	for _, in := range s.disk.inputs {
		s.wiped[in.ID] = s.wiped[in.ID] || in.Session == a.key
	}
	for _, l := range s.codex.Leases {
		if l.Session == a.key {
			for _, t := range l.Thread.Turns {
				s.wiped[t.ID] = true
			}
		}
	}
	if a.machine != nil {
		s.wiped[a.machine.Status().Running] = true
	}
}

// finish lets every turn complete, and then all fall idle.
func (s *story) finish() {
	s.codex.Trouble = nil
	for range 100 {
		s.settle()
		busy := false
		for _, l := range s.codex.Leases {
			l.Thread.Goal = false
			if l.Alive() && l.Thread.Running() != nil {
				busy = true
				s.complete(l)
			}
		}
		if !busy {
			break
		}
	}
	for range 3 {
		s.wait(timing.Idle)
		s.settle()
	}
}

func (s *story) checkAlways() {
	for id, n := range s.heard() {
		if n > 1 {
			s.t.Fatalf("the model got %s %d times", id, n)
		}
	}
	holders := map[string]string{}
	for _, a := range s.actors {
		if a.machine == nil {
			continue
		}
		status := a.machine.Status()
		if hasRun := status.Running != ""; status.Phase != session.Reconciling && hasRun == (status.Phase == session.Idle || status.Phase == session.Switching) {
			s.t.Fatalf("%s is %v with run %q", a.key, status.Phase, status.Running)
		}
		if thread := status.Thread.Thread; thread != "" && holders[thread] != "" {
			s.t.Fatalf("%s and %s have loaded one thread", holders[thread], a.key)
		}
		holders[status.Thread.Thread] = a.key
	}
	if s.free < 0 || s.free > s.slots {
		s.t.Fatalf("%d slots are free", s.free)
	}
}

func (s *story) checkAtRest() {
	s.checkAlways()
	s.checkNothingIsLeft()
	s.checkRequests()
	s.checkTurns()
	s.checkSurvival()
}

// checkSurvival: the death of fcb alone cuts no turn, and nobody is asked the same thing twice.
func (s *story) checkSurvival() {
	asked := map[string]int{}
	for _, e := range s.disk.journal {
		if e.Kind == turn.Ended && e.End.Status == turn.Cut && !s.cuts && !s.troubled && s.disk.turns[e.Turn].CodexTurn != "" && !s.wiped[e.Turn] && !s.stopped[e.Turn] {
			s.t.Fatalf("run %s was cut although Codex lived", e.Turn)
		}
		if e.Kind == turn.Asked && e.Prompt.Reason != "" {
			if asked[e.Prompt.Reason]++; asked[e.Prompt.Reason] > 1 {
				s.t.Fatalf("%s was asked twice", e.Prompt.Reason)
			}
		}
	}
}

// checkNothingIsLeft: no session stays busy, and no lease, slot or wait is left behind.
func (s *story) checkNothingIsLeft() {
	for _, a := range s.actors {
		if a.machine != nil {
			s.t.Fatalf("%s has not retired: %+v", a.key, a.machine.Status())
		}
	}
	for _, l := range s.codex.Leases {
		if !l.Closed || l.Waiting > 0 && l.Listening() {
			s.t.Fatalf("a lease of %s is open (%t), or has %d requests without a reply", l.Session, !l.Closed, l.Waiting)
		}
	}
	if s.free != s.slots {
		s.t.Fatalf("only %d slots came back", s.free)
	}
	for _, outcome := range s.orders {
		if errors.Is(outcome.Err, errNoReply) {
			s.t.Fatalf("an order got no reply")
		}
	}
}

// checkRequests: each reaches the model once, or its chat is told why not.
func (s *story) checkRequests() {
	heard := s.heard()
	answeredInWords := func(id string) bool {
		i := slices.IndexFunc(s.disk.journal, func(e turn.Event) bool { return e.Kind == turn.Heard && e.Message.ID == id })
		return i > 0 && slices.ContainsFunc(s.disk.journal[max(0, i-2):i], func(e turn.Event) bool { return e.Kind == turn.Decided })
	}
	for _, row := range s.disk.inputs {
		in, _ := session.DecodeInput(*row)
		i := slices.IndexFunc(s.disk.journal, func(e turn.Event) bool { return e.Notice != nil && e.Notice.Input == in.ID })
		switch {
		case row.State == store.Queued || row.State == store.Submitted:
			s.t.Fatalf("%s is still %s", in.ID, row.State)
		case in.Action != "" || s.wiped[in.ID]:
		case row.State == store.Heard && heard[in.ID] == 0 && !answeredInWords(in.ID):
			s.t.Fatalf("%s counts as heard, but the model never got it", in.ID)
		case row.State != store.Heard && i < 0:
			s.t.Fatalf("%s is %s without a word", in.ID, row.State)
		case row.State != store.Heard && s.disk.journal[i].Route == "":
			ends := slices.IndexFunc(s.disk.journal[i:], func(e turn.Event) bool { return e.Session == in.Session && e.Kind == turn.Ended })
			if ends < 0 || s.disk.journal[i+ends].Route == "" {
				s.t.Fatalf("only terminals were told that %s was not sent", in.ID)
			}
		}
	}
}

// checkTurns: each run ends once, in its own chat, and each answer of a finished turn is delivered once.
func (s *story) checkTurns() {
	ends, delivered := map[string]int{}, map[string]int{}
	for _, e := range s.disk.journal {
		if e.Route != "" && !strings.HasPrefix(e.Route, e.Session) {
			s.t.Fatalf("%s has an event for %s", e.Session, e.Route)
		}
		switch e.Kind {
		case turn.Answered:
			delivered[e.Text]++
		case turn.Ended:
			ends[e.Turn]++
			delivered[e.End.Answer]++
		}
	}
	runs := map[string]store.Turn{}
	for id, run := range s.disk.turns {
		if run.Status == turn.Running || ends[id] != 1 {
			s.t.Fatalf("run %s is %s, and ended %d times", id, run.Status, ends[id])
		}
		runs[run.CodexTurn] = run
	}
	for _, thread := range s.codex.Threads {
		for _, t := range thread.Turns {
			asked := slices.ContainsFunc(t.Items, func(item translate.Report) bool {
				echo, is := item.(translate.Echoed)
				return is && !s.wiped[echo.Input]
			})
			excused := s.troubled || s.wiped[t.ID] || s.wiped[cmp.Or(runs[t.ID].ID, "none")]
			due := t.Status == turn.Completed && !t.Copied && asked && !excused
			for _, item := range t.Items {
				said, _ := item.(translate.Said)
				if n := delivered[said.Text]; said.Text != "" && (n > 1 || n == 0 && due && strings.HasPrefix(said.Text, "ANSWER")) {
					s.t.Fatalf("%q of %s was delivered %d times", said.Text, t.ID, n)
				}
			}
		}
	}
}
