package session_test

import (
	"fmt"
	"testing"

	"fcb/runner/internal/host"
	"fcb/runner/internal/session"
	"fcb/runner/internal/translate"
	"fcb/runner/turn"
)

// exhaust fails the turn at its provider's limit, and leaves on disk only that the run is to go on.
func (a *actor) exhaust() {
	l := a.lease()
	l.Exhaust()
	for l.Deliver() || a.commit() {
		continue
	}
}

func eachCrash(t *testing.T, test func(t *testing.T, a *actor, crash func())) {
	for name, crash := range map[string]func(*world){"with Codex": (*world).crash, "alone": (*world).crashAlone} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1, 1)
			test(t, w.actors[0], func() { crash(w) })
		})
	}
}

// noteSends lists from now on what Codex is given.
func (a *actor) noteSends() *[]string {
	var sent []string
	a.onSend = func(_ *actor, s session.Send) {
		sent = append(sent, fmt.Sprintf("%s%s, guest: %t", s.Work.Action, s.Work.Text, s.Work.Guest))
	}
	return &sent
}

func TestARequestThatTheModelNeverHadIsWhatGoesOnAfterACrash(t *testing.T) {
	eachCrash(t, func(t *testing.T, a *actor, crash func()) {
		a.send("hello", "guest")
		a.exhaust()
		sent := a.noteSends()
		crash()
		a.settle()
		a.lease().Hear()
		a.answer("done")
		equal(t, "sent", *sent, []string{"hello, guest: true"})
		equal(t, "outcomes", a.outcomes(), []string{"completed done"})
	})
}

func TestARequestThatTheModelHadIsContinuedAfterACrash(t *testing.T) {
	eachCrash(t, func(t *testing.T, a *actor, crash func()) {
		a.start("guest")
		a.exhaust()
		a.submit("next", "guest", "")
		a.admit()
		sent := a.noteSends()
		crash()
		a.settle()
		equal(t, "sent first", (*sent)[0], string(host.Continue)+", guest: true")
	})
}

func TestAGuestsRunNeverGoesOnAsAnOwners(t *testing.T) {
	a := newWorld(t, 1, 1).actors[0]
	a.send("hello", "guest")
	sent := a.noteSends()
	a.lease().Exhaust()
	a.crashAlone()
	a.settle()
	equal(t, "sent first", (*sent)[0], string(host.Continue)+", guest: true")
}

func TestAFallbackTurnThatNobodySawStartKeepsItsAnswer(t *testing.T) {
	a := newWorld(t, 1, 1).actors[0]
	a.start("ann")
	a.exhaust()
	for a.lease() == nil || a.lease().Thread.Running() == nil {
		_ = a.commit() || a.advanceCall(0)
	}
	a.lease().Say("done", translate.Answer)
	a.lease().End(turn.Completed)
	a.crash()
	a.settle()
	equal(t, "outcomes", a.outcomes(), []string{"completed done"})
}
