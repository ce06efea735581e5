package session_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"fcb/runner/internal/host/hosttest"
	"fcb/runner/internal/session"
	"fcb/runner/internal/translate"
	"fcb/runner/store"
	"fcb/runner/turn"
	"fcb/runner/words"
)

// leave runs a turn that leaves commands running, and returns their processes.
func (a *actor) leave(route string, lines ...string) (processes []string) {
	a.start(route)
	for _, line := range lines {
		processes = append(processes, a.lease().Launch(line))
	}
	a.answer("started")
	return processes
}

// notices lets a report's time come, and lists all there have been, each after its route.
func (a *actor) notices() (all []string) {
	a.settle()
	a.wait(time.Second)
	a.settle()
	for _, e := range a.all(turn.Noticed) {
		all = append(all, e.Route+": "+e.Notice.Text)
	}
	return all
}

func TestCommandsThatEndTogetherShareAReportForEachRoute(t *testing.T) {
	a := newWorld(t, 1, 1).actors[0]
	many := a.leave("ann", strings.Fields(strings.Repeat("make ", 40))...)
	for _, process := range append(many, a.leave("bob", "lint")...) {
		a.lease().Exit(process, 1, strings.Repeat(strings.Repeat("x", 500)+"\n", 100))
	}
	notices := a.notices()
	equal(t, "reports", len(notices), 2)
	equal(t, "ann's", strings.HasPrefix(notices[0], "ann: 40 background") && strings.HasSuffix(notices[0], "and 30 more") && len(notices[0]) < 4000, true)
	equal(t, "bob's", strings.HasPrefix(notices[1], "bob: A background command has ended:\n41. lint · exit status 1\nxxx"), true)
}

func TestAnEndIsReportedOnceWhereverFcbDies(t *testing.T) {
	for _, crash := range []func(*world){(*world).crash, (*world).crashAlone} {
		for steps := range 4 {
			a := newWorld(t, 1, 1).actors[0]
			process := a.leave("ann", "make")[0]
			a.lease().Exit(process, 2, "failed\n")
			for _, step := range []func(){a.settle, func() { a.wait(time.Second) }, a.settle}[:steps] {
				step()
			}
			crash(a.world)
			equal(t, fmt.Sprint("after ", steps, " steps"), a.notices(), []string{"ann: A background command has ended:\n1. make · exit status 2\nfailed"})
		}
	}
}

func TestAKillSilencesOnlyWhatItHasStopped(t *testing.T) {
	a := newWorld(t, 1, 1).actors[0]
	processes := a.leave("ann", "serve", "make")
	outcome := a.order("", session.Kill{All: true})
	a.lease().Exit(processes[1], 0, "")
	a.advanceCall(0)
	for a.lease().Deliver() { // both ends overtake the call's result
		a.wait(time.Minute)
	}
	equal(t, "reports", a.notices(), []string{"ann: A background command has ended:\n2. make · exit status 0"})
	equal(t, "stopped", outcome.Killed, []string{"1. serve"})
}

func TestTheCommandsOfAStoppedTurnAreNotReported(t *testing.T) {
	a := newWorld(t, 1, 1).actors[0]
	a.start("ann")
	process := a.lease().Launch("make")
	a.order("", session.Interrupt{})
	a.settle()
	a.lease().Exit(process, -1, "")
	equal(t, "reports", a.notices(), nil)
}

func TestASurveyRevivesNoCommandThatEndsMeanwhile(t *testing.T) {
	a := newWorld(t, 1, 1).actors[0]
	a.start("ann")
	agents := translate.Process{Thread: "sub-agent", ID: "1"}
	a.lease().Report(translate.ToolUpdated{Turn: "its turn", Process: agents, Tool: &turn.Tool{Kind: turn.Command, Title: "serve", Status: turn.Running}})
	a.lease().Report(translate.Delegated{Ended: "its turn"})
	earlier := a.lease().Launch("make")
	a.settle()
	a.step(session.Reported{Lease: a.lease(), Report: translate.ToolUpdated{Tool: &turn.Tool{Kind: turn.Agent, Status: turn.Completed}}})
	later := a.lease().Launch("lint")
	a.advanceCall(0) // Codex lists both, and their ends overtake its answer
	a.lease().Exit(earlier, 0, "")
	a.lease().Exit(later, 0, "")
	for a.lease().Deliver() {
		a.wait(time.Millisecond)
	}
	equal(t, "reports", a.notices(), []string{"ann: A background command has ended:\n1. serve · exit status unknown"})
	equal(t, "listed", len(a.machine.Status().Commands), 0)
}

func TestAShutdownNamesTheCommandsThatItEnds(t *testing.T) {
	a := newWorld(t, 1, 1).actors[0]
	a.leave("ann", "serve")
	a.step(session.Shutdown{})
	a.settle()
	a.crash()
	notices := a.notices()
	equal(t, "named, once", len(notices) == 1 && strings.HasSuffix(notices[0], "\nserve"), true)
}

func TestARunningTurnsTokensCostNoCommit(t *testing.T) {
	a := newWorld(t, 1, 1).actors[0]
	a.start("ann")
	readings := func(report translate.Report) (n int) {
		for _, effect := range a.machine.Step(session.Reported{Lease: a.lease(), Report: report}, a.now) {
			save, _ := effect.(session.Save)
			for _, change := range save.Changes {
				if _, is := change.(store.Reading); is {
					n++
				}
			}
		}
		return n
	}
	equal(t, "saved at once", readings(translate.Spent{})+readings(translate.Spent{}), 0)
	equal(t, "saved with the end", readings(translate.TurnEnded{Turn: a.lease().Thread.Running().ID, Status: turn.Completed}), 2)
}

func TestHoweverAThreadIsLostItsCommandsAreNamedOnce(t *testing.T) {
	for name, lose := range map[string]func(*actor){
		"Codex dies": func(a *actor) { a.lease().Report(translate.Exited{Err: hosttest.ErrDied}) },
		"a turn will not stop": func(a *actor) {
			a.start("ann")
			a.order("", session.Interrupt{})
			a.calls[0].result = session.Done{} // Codex takes no notice
			a.settle()
			a.wait(timing.Interrupt)
		},
		"a survivor cannot be rejoined": func(a *actor) {
			a.awaitRejoin()
			a.calls[0].result = session.Rejoined{Lease: a.lease(), Err: hosttest.ErrDied}
		},
		"its directory goes": func(a *actor) { a.order("", session.Vacate{}) },
	} {
		t.Run(name, func(t *testing.T) {
			a := newWorld(t, 1, 1).actors[0]
			a.leave("ann", "serve")
			lose(a)
			equal(t, "notices", a.notices(), []string{"ann: " + words.For("en").BackgroundEnded + "\nserve"})
		})
	}
}

// A reading that overtook its turn's charge, or an earlier reading, would be lost or counted twice.
func TestTokensThatWereMissedAreSavedInOrder(t *testing.T) {
	a := newWorld(t, 1, 1).actors[0]
	a.leave("ann")
	a.awaitRejoin()
	missed := []translate.Report{translate.Spent{Turn: "old"}, translate.TurnStarted{Turn: "new"}, translate.Spent{Turn: "new"}}
	var saved []string
	for _, change := range a.machine.Step(session.Rejoined{Lease: a.lease(), Missed: missed}, a.now)[0].(session.Save).Changes {
		switch c := change.(type) {
		case store.Charge:
			saved = append(saved, "charge "+c.CodexTurn)
		case store.Reading:
			saved = append(saved, "reading "+c.CodexTurn)
		}
	}
	equal(t, "saved", saved, []string{"reading old", "charge new", "reading new"})
}

// awaitRejoin restarts fcb alone, and stops where the session asks its thread what it has missed.
func (a *actor) awaitRejoin() {
	a.crashAlone()
	for {
		if _, asks := a.calls[0].call.(session.Rejoin); asks {
			return
		}
		a.advanceCall(0)
	}
}
