package session_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"fcb/runner/internal/api"
	"fcb/runner/internal/host"
	"fcb/runner/internal/session"
	"fcb/runner/internal/translate"
	"fcb/runner/turn"
	"fcb/runner/words"
)

// Each test here is one interleaving, picked by hand.

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// send submits a message, lets all settle, and returns its id.
func (a *actor) send(text, route string) string {
	id := a.submit(text, route, "").in.ID
	a.settle()
	return id
}

// start leaves a turn running that has heard its message.
func (a *actor) start(route string) {
	a.send("hello", route)
	a.lease().Hear()
	a.settle()
}

func (a *actor) answer(text string) {
	a.lease().Say(text, translate.Unstated)
	a.lease().End(turn.Completed)
	a.settle()
}

// until moves the engine's parts, but not the disk, until the session is in a phase.
func (a *actor) until(phase session.Phase) {
	for a.machine.Status().Phase != phase {
		if !a.admit() && (len(a.calls) == 0 || !a.advanceCall(0)) {
			a.t.Fatalf("the session stays %v", a.machine.Status().Phase)
		}
	}
}

// outcomes lists how each run ended, with its answer or reason.
func (a *actor) outcomes() (all []string) {
	for _, e := range a.all(turn.Ended) {
		all = append(all, strings.TrimSpace(string(e.End.Status)+" "+e.End.Answer+e.End.Reason))
	}
	return all
}

const notPermitted = "This message was not run, because its sender may no longer use the bot here."

func TestADeniedSendersTurnDoesNotRunAfterACrash(t *testing.T) {
	a := newWorld(t, 1, 1).actors[0]
	a.submit("hello", "bob", "")
	a.until(session.Starting)
	for a.commit() {
		continue
	}
	a.denied["bob"] = true
	a.crash()
	a.settle()
	equal(t, "outcomes", a.outcomes(), []string{"failed " + notPermitted})
	equal(t, "turns in Codex", len(a.lease().Thread.Turns), 0)
}

func TestASteerPassesTheGateAfterWaitingForTheDisk(t *testing.T) {
	a := newWorld(t, 1, 1).actors[0]
	a.start("ann")
	a.submit("me too", "bob", "")
	for a.admit() {
		continue
	}
	a.denied["bob"] = true
	a.settle()
	equal(t, "heard", a.lease().Hear(), false)
	equal(t, "notice", a.all(turn.Noticed)[0].Notice.Text, notPermitted+"\nme too")
}

func TestOfTwoSessionsThatResumeAThreadOneGetsACopy(t *testing.T) {
	w := newWorld(t, 3, 3)
	w.actors[0].start("ann")
	w.actors[0].answer("done")
	thread := w.actors[0].lease().Thread.ID
	w.actors[0].order("", session.Reset{})
	w.settle()

	a, b := w.actors[1], w.actors[2]
	first, second := a.order("", session.Switch{Thread: thread}), b.order("", session.Switch{Thread: thread})
	a.until(session.Idle) // and the disk does not know yet
	b.until(session.Idle)
	w.settle()
	equal(t, "copied", []string{first.Copied, second.Copied}, []string{"", thread})
	a.start("ann")
	b.start("bob")
	a.answer("for a")
	b.answer("for b")
	equal(t, "outcomes", [][]string{a.outcomes(), b.outcomes()}, [][]string{{"completed for a"}, {"completed for b"}})
}

func TestAGoalDoesNotCostTheAnswerThatRecoveryFinds(t *testing.T) {
	a := newWorld(t, 1, 1).actors[0]
	a.start("ann")
	l := a.lease()
	l.Thread.Goal = true
	l.Say("first", translate.Unstated)
	l.End(turn.Completed)
	a.crash()
	a.settle()
	a.answer("second")
	equal(t, "outcomes", a.outcomes(), []string{"completed first", "completed second"})
}

func TestStopDuringASubmitKeepsTheTurnFromRunning(t *testing.T) {
	for name, reach := range map[string]func(*actor){
		"while it is stored":          func(*actor) {},
		"while its thread is loaded":  func(a *actor) { a.until(session.Loading) },
		"while it waits for the disk": func(a *actor) { a.until(session.Starting) },
	} {
		a := newWorld(t, 1, 1).actors[0]
		a.onSend = func(*actor, session.Send) { t.Errorf("%s: it was sent", name) }
		a.submit("hello", "ann", "")
		reach(a)
		stopped := a.order("", session.Stop{})
		a.settle()
		if stopped.Err != nil || len(a.all(turn.Noticed))+len(a.all(turn.Ended)) != 1 {
			t.Errorf("%s: %v, and the chat got %+v", name, stopped.Err, a.disk.journal)
		}
	}
}

func TestInputsThatAreStillBeingStoredCountAgainstTheLimit(t *testing.T) {
	w := newWorld(t, 3, 2)
	var refused []bool
	for _, a := range w.actors {
		_, is := errors.AsType[api.Refusal](a.submit("hello", "ann", "").refusal)
		refused = append(refused, is)
	}
	equal(t, "refused", refused, []bool{false, false, true})
}

func TestAnOrderThatACrashCutsIsWholeOrNotAtAll(t *testing.T) {
	for _, committed := range []bool{false, true} {
		a := newWorld(t, 1, 1).actors[0]
		a.start("ann")
		a.answer("done")
		original := a.lease().Thread.ID
		a.order("fork", session.Switch{})
		a.until(session.Idle)
		if committed {
			a.commit()
		}
		a.crash()
		again := a.order("fork", session.Switch{})
		a.settle()
		equal(t, "copied", again.Copied, original)
		equal(t, "switches", len(a.all(turn.Switched)), 1)
	}
}

func TestAnAnswerSurvivesACrashThatTheNextTurnOvertakes(t *testing.T) {
	a := newWorld(t, 1, 1).actors[0]
	a.start("ann")
	a.submit("next", "ann", "")
	for a.admit() || a.commit() {
		continue
	}
	l := a.lease()
	l.Say("first", translate.Unstated)
	l.End(turn.Completed)
	for l.Deliver() || a.advanceCall(0) { // all but the disk
		l.Hear()
	}
	a.crash()
	a.settle()
	a.lease().Hear()
	a.answer("second")
	equal(t, "outcomes", a.outcomes(), []string{"completed first", "completed second"})
}

const afterResume = "a return to an older thread"

// atEveryStepOfAnAction takes a review and a compaction one step further each time, after
// several pasts, and calls die there. It passes how many runs had ended before.
func atEveryStepOfAnAction(t *testing.T, die func(t *testing.T, a *actor, past string, earlier int)) {
	pasts := map[string]func(*actor){
		"a turn": func(*actor) {},
		"a fork": func(a *actor) { a.order("", session.Switch{}) },
		afterResume: func(a *actor) {
			older := a.lease().Thread.ID
			a.order("", session.Reset{})
			a.settle()
			a.start("ann")
			a.answer("elsewhere")
			a.order("", session.Switch{Thread: older})
		},
	}
	for past, prepare := range pasts {
		for _, action := range []host.Action{host.Review, host.Compact} {
			for steps, more := 1, true; more; steps++ {
				more = false
				t.Run(fmt.Sprintf("%s after %s, at step %d", action, past, steps), func(t *testing.T) {
					a := newWorld(t, 1, 1).actors[0]
					a.start("ann")
					a.answer("first")
					prepare(a)
					a.settle()
					earlier := len(a.all(turn.Ended))
					a.submit("hello", "ann", action)
					for range steps {
						more = a.admit() || a.commit() || len(a.calls) > 0 && a.advanceCall(0) || a.lease().Deliver()
					}
					die(t, a, past, earlier)
				})
			}
		}
	}
}

func TestAReviewOrACompactionRunsOnceWheneverFcbDies(t *testing.T) {
	atEveryStepOfAnAction(t, func(t *testing.T, a *actor, _ string, earlier int) {
		a.crashAlone()
		a.settle()
		equal(t, "Codex's turns", len(a.lease().Thread.Turns), 2)
		a.answer("second")
		ends := a.all(turn.Ended)[earlier:]
		equal(t, "runs", len(ends), 1)
		equal(t, "status", ends[0].End.Status, turn.Completed)
	})
}

func TestAReviewOrACompactionIsSentAgainOnlyIfADeadCodexLacksIt(t *testing.T) {
	atEveryStepOfAnAction(t, func(t *testing.T, a *actor, past string, earlier int) {
		thread := a.lease().Thread
		arrived := len(thread.Turns) == 2
		a.crash()
		a.settle()
		resent := thread.Running() != nil
		if arrived || past != afterResume { // fcb does not know a resumed thread's turns, and may take one for the action's
			equal(t, "sent again", resent, !arrived)
		}
		want := turn.Cut
		if resent {
			a.answer("second")
			want = turn.Completed
		}
		ends := a.all(turn.Ended)[earlier:]
		equal(t, "runs", len(ends), 1)
		equal(t, "status", ends[0].End.Status, want)
	})
}

func TestAGrantHoldsUntilResetOrOtherRights(t *testing.T) {
	a := newWorld(t, 1, 1).actors[0]
	asks := func() bool {
		before := len(a.all(turn.Asked))
		a.start("ann")
		a.lease().Ask(turn.ApproveCommand, "make")
		a.settle()
		asked := a.all(turn.Asked)[before:]
		for _, e := range asked {
			a.order("", session.Decide{Decision: turn.Decision{Prompt: e.Prompt.ID, Choice: turn.AllowSession}})
		}
		a.answer("done")
		equal(t, "reply", a.lease().Replies[0].Choice, turn.AllowSession)
		a.crash()
		return len(asked) > 0
	}
	equal(t, "at first, and after a restart", []bool{asks(), asks()}, []bool{true, false})
	a.rights = "read-only"
	equal(t, "under other rights", asks(), true)
	a.order("", session.Reset{})
	equal(t, "after /reset", asks(), true)
}

func TestTypedAnswers(t *testing.T) {
	colours := turn.Field{ID: "colour", Options: []turn.Option{{Value: "red"}, {Value: "blue"}}}
	workers := turn.Field{ID: "workers", Options: []turn.Option{{Value: "2 workers"}, {Value: "8 workers"}}}
	for _, c := range []struct {
		fields []turn.Field
		text   string
		want   map[string][]string
	}{
		{[]turn.Field{colours}, "green, please", map[string][]string{"colour": {"green, please"}}},
		{[]turn.Field{colours}, " ２ ", map[string][]string{"colour": {"blue"}}},
		{[]turn.Field{workers}, "2", map[string][]string{"workers": {"2"}}},
		{[]turn.Field{colours, workers}, "1\n\nmany", map[string][]string{"colour": {"red"}, "workers": {"many"}}},
		{[]turn.Field{colours, workers}, "you choose", map[string][]string{"colour": {"you choose"}, "workers": {"you choose"}}},
	} {
		a := newWorld(t, 1, 1).actors[0]
		a.start("ann")
		a.lease().Ask(turn.Question, "", c.fields...)
		a.settle()
		a.send(c.text, "ann")
		equal(t, c.text, a.lease().Replies[0].Values, c.want)
		equal(t, "receipts, and steers", []any{len(a.all(turn.Received)), a.lease().Hear()}, []any{0, false})
	}
}

func TestATypedSecretIsNotRecorded(t *testing.T) {
	a := newWorld(t, 1, 1).actors[0]
	a.start("ann")
	a.lease().Ask(turn.Question, "", turn.Field{ID: "pin", Secret: true})
	a.settle()
	a.send("4711", "ann")
	equal(t, "reply", a.lease().Replies[0].Values["pin"], []string{"4711"})
	equal(t, "recorded", []any{a.all(turn.Heard)[1].Message.Text, a.disk.rows[a.key].Preview, len(a.all(turn.Decided)[0].Decision.Values)},
		[]any{"[secret]", "[secret]", 0})
}

func TestWordsSettleNeitherAnApprovalNorAForm(t *testing.T) {
	for _, kind := range []turn.PromptKind{turn.ApproveCommand, turn.ApproveTool, turn.Form} {
		a := newWorld(t, 1, 1).actors[0]
		a.start("ann")
		a.lease().Ask(kind, "make", turn.Field{ID: "sure"})
		a.settle()
		id := a.send("yes", "ann")
		equal(t, "replies", len(a.lease().Replies), 0)
		equal(t, "receipt", *a.all(turn.Received)[0].Receipt, turn.Receipt{ID: id, Blocked: true})
	}
}

func TestAnInterruptDuringRecoveryPausesTheGoal(t *testing.T) {
	a := newWorld(t, 1, 1).actors[0]
	a.start("ann")
	l := a.lease()
	l.Thread.Goal = true
	a.codex.Kill()
	l.Deliver()
	a.order("", session.Interrupt{})
	a.settle()
	equal(t, "phase", a.machine.Status().Phase, session.Idle)
	equal(t, "the goal is active", l.Thread.Goal, false)
}

func TestACodexThatDiesAfterEachLoadEndsTheRun(t *testing.T) {
	a := newWorld(t, 1, 1).actors[0]
	a.submit("hello", "ann", "")
	for len(a.all(turn.Ended)) == 0 && len(a.codex.Leases) < 50 {
		if l := a.lease(); l != nil && l.Listening() {
			a.codex.Kill()
			l.Deliver()
		} else {
			_ = a.admit() || a.commit() || a.advanceCall(0)
		}
	}
	equal(t, "ends", len(a.all(turn.Ended)), 1)
}

func TestBackgroundCommandsThatDieWithCodexAreNamed(t *testing.T) {
	a := newWorld(t, 1, 1).actors[0]
	a.start("ann")
	a.lease().Launch("npm run dev")
	a.answer("up")
	a.wait(timing.Idle)
	a.settle()
	a.codex.Kill()
	a.settle()
	notices := a.all(turn.Noticed)
	equal(t, "named", len(notices) == 1 && strings.Contains(notices[0].Notice.Text, "npm run dev"), true)
}

func TestARunGivesUpOnProvidersThatAllStop(t *testing.T) {
	a := newWorld(t, 1, 1).actors[0]
	a.start("ann")
	for len(a.all(turn.Ended)) == 0 && len(a.codex.Leases) < 50 {
		a.lease().Exhaust()
		a.settle()
	}
	ends := a.all(turn.Ended)
	equal(t, "it failed, once", len(ends) == 1 && ends[0].End.Status == turn.Failed, true)
}

func TestAShutdownCutsOnlyATurnThatCodexHasNotFinished(t *testing.T) {
	say := words.For("en")
	for want, finished := range map[string]bool{"completed done": true, "cut " + say.CutByShutdown + "\n" + say.HowToContinue: false} {
		a := newWorld(t, 1, 1).actors[0]
		a.start("ann")
		l := a.lease()
		l.Thread.Goal = !finished
		over := false
		a.step(session.WindDown{Done: func() { over = true }})
		if finished { // before the interrupt has arrived
			l.Say("done", translate.Unstated)
			l.End(turn.Completed)
		}
		a.settle()
		equal(t, "outcomes", a.outcomes(), []string{want})
		if !over || l.Thread.Goal == finished {
			t.Errorf("%q: the session is over: %t, and its goal is active: %t", want, over, l.Thread.Goal)
		}
	}
}

func TestAFullDiskIsExplainedInTheChatsWords(t *testing.T) {
	w := newWorld(t, 1, 1)
	a := w.actors[0]
	w.codex.Trouble = fmt.Errorf("%w: bind: no space left on device", host.ErrDiskFull)
	a.submit("hello", "ann", "")
	a.settle()
	equal(t, "reason", a.all(turn.Ended)[0].End.Reason, words.For("en").DiskFull)
}
