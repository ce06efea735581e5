package runner_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"fcb/apicompat/scripted"
	"fcb/runner"
	"fcb/runner/runnertest"
	"fcb/runner/turn"
)

func TestTurnRunsACommandAndAnswers(t *testing.T) {
	eachCodex(t, runnertest.Obey, func(t *testing.T, rig *runnertest.Rig) {
		stack := rig.Start()
		user := watch(t, stack, local)
		end := user.ask("run echo 'it works' | tee proof", "it works")
		if strings.Contains(end.Answer, "Working on it") || end.Tokens == 0 || end.Model != "test-model" {
			t.Errorf("end = %+v", end)
		}
		proof, err := os.ReadFile(filepath.Join(rig.Project().Path, "proof"))
		must(t, err)
		contains(t, string(proof), "it works")
		if tool := user.all(turn.ToolUpdated)[0].Tool; tool.Title != "echo 'it works' | tee proof" || tool.Status != turn.Running {
			t.Errorf("tool = %+v", tool)
		}

		var replayed turn.State
		for _, e := range watch(t, stack, local).seen {
			replayed.Apply(e)
		}
		if replayed.End == nil || replayed.Live().Text() != end.Answer {
			t.Errorf("the journal gives %+v", replayed)
		}
	})
}

func TestFailedTurnShowsItsCauseAndTheThreadGoesOn(t *testing.T) {
	eachCodex(t, runnertest.Obey, func(t *testing.T, rig *runnertest.Rig) {
		user := watch(t, rig.Start(), local)
		user.send("fail no credit left")
		user.ends(turn.Failed, "no credit left")
		user.ask("again", "heard: again")
	})
}

func TestMessagesInMidTurnArriveOnceAndInOrder(t *testing.T) {
	eachCodex(t, runnertest.Obey, func(t *testing.T, rig *runnertest.Rig) {
		user := watch(t, rig.Start(), local)
		var want []string
		for i := range 12 {
			want = append(want, fmt.Sprint("message ", i))
			user.send(want[i])
			time.Sleep(time.Duration(i*i) * time.Millisecond) // so that they meet every stage of a turn
		}
		for !strings.Contains(user.await(turn.Ended).End.Answer, "message 11") {
			continue
		}
		if diff := cmp.Diff(strings.Join(want, "\n"), strings.ReplaceAll(strings.Join(said(rig), "\n"), "\n\n", "\n")); diff != "" {
			t.Error(diff)
		}
	})
}

func TestAnswerThatASteerFollowsIsDelivered(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	rig := runnertest.New(t, func(req scripted.Request) scripted.Reply {
		if req.LastUser() == "first" {
			return scripted.Reply{Text: "first answer", Hold: release}
		}
		return runnertest.Obey(req)
	})
	rig.ConfigureCodex("features.instant_interrupt = false")
	user, _ := serve(t, rig.Start())
	user.send("first")
	user.await(turn.TextDelta)
	user.route = "second route"
	user.send("second")
	if receipt := user.await(turn.Received).Receipt; !receipt.Steered {
		t.Errorf("receipt = %+v", receipt)
	}
	close(release)
	if e := user.await(turn.Answered); e.Text != "first answer" || e.Owed == 0 || e.Route != "route" {
		t.Errorf("answer = %+v", e)
	}
	if e := user.await(turn.Ended); e.End.Answer != "heard: second" || e.Route != "second route" {
		t.Errorf("end = %+v", e)
	}
}

func TestInterruptStopsCommandsAndResendsAnUnheardSteer(t *testing.T) {
	eachCodex(t, runnertest.Obey, func(t *testing.T, rig *runnertest.Rig) {
		user := watch(t, rig.Start(), local)
		user.send("run exec sleep 7310" + unique(t))
		started := user.await(turn.ToolUpdated)
		eventually(t, "the command runs", func() bool { return running("7310" + unique(t)) })
		user.send("afterwards")
		user.await(turn.Received)
		if err := user.engine.Interrupt(t.Context(), local, "another turn"); !errors.Is(err, runner.ErrStale) {
			t.Fatalf("a stale interrupt gave %v", err)
		}
		must(t, user.engine.Interrupt(t.Context(), local, started.Turn))
		user.ends(turn.Interrupted)
		user.ends(turn.Completed, "heard: afterwards")
		if n := strings.Count(string(lastRequest(rig).Body), "afterwards"); n != 1 {
			t.Errorf("the model got the steer %d times", n)
		}
		eventually(t, "the command is gone", func() bool { return !running("7310" + unique(t)) })
	})
}

func TestInterruptAtAnyMomentEndsTheTurn(t *testing.T) {
	eachCodex(t, runnertest.Obey, func(t *testing.T, rig *runnertest.Rig) {
		user := watch(t, rig.Start(), local)
		for _, wait := range []time.Duration{0, 300, 0, 1, 3, 10, 30} {
			user.send("hang")
			user.await(turn.Started)
			time.Sleep(wait * time.Millisecond)
			must(t, user.engine.Interrupt(t.Context(), local, ""))
			user.ends(turn.Interrupted)
		}
		user.ask("still there", "heard: still there")
	})
}

// pursueGoal sets a goal and then never completes it.
func pursueGoal(req scripted.Request) scripted.Reply {
	if req.LastUser() == "goal" && len(req.Results()) == 0 {
		return scripted.Reply{Calls: []scripted.Call{scripted.Tool(req.Qualified("create_goal"), map[string]string{"objective": "go on"})}}
	}
	if len(req.Results()) == 0 { // a turn without a tool would end the goal's run
		return scripted.Reply{Calls: []scripted.Call{scripted.Plan(0, "again")}}
	}
	return scripted.Reply{Text: "not done yet"}
}

func TestUnaskedTurnsAreShownAndCapped(t *testing.T) {
	eachCodex(t, pursueGoal, func(t *testing.T, rig *runnertest.Rig) {
		user, _ := serve(t, rig.Start())
		user.ask("goal", "not done yet")
		user.ends(turn.Completed, "not done yet")
		contains(t, user.await(turn.Noticed).Notice.Text, "25 turns")
		user.await(turn.Ended)
		contains(t, user.command("/compact").Text, "")
		for user.await(turn.Ended).End.Answer != "The conversation was compacted." {
			continue
		}
		if n := len(user.all(turn.Started)); n > 30 || user.info().Running != "" {
			t.Errorf("the goal went on, for %d turns", n)
		}
	})
}

// delegate has a sub-agent run a command that needs approval.
func delegate(req scripted.Request) scripted.Reply {
	if req.LastUser() == "delegate" && len(req.Results()) == 0 && req.Offers(req.Qualified("spawn_agent")) {
		task := map[string]string{"message": "escalate exec sleep 7320" + fmt.Sprint(os.Getpid())}
		return scripted.Reply{Calls: []scripted.Call{scripted.Tool(req.Qualified("spawn_agent"), task)}}
	}
	return runnertest.Obey(req)
}

func TestSubAgentAsksInItsParentsSessionAndCanBeStopped(t *testing.T) {
	eachCodex(t, delegate, func(t *testing.T, rig *runnertest.Rig) {
		user, _ := serve(t, rig.Start())
		marker := "7320" + fmt.Sprint(os.Getpid())
		user.send("delegate")
		prompt := user.await(turn.Asked).Prompt
		contains(t, prompt.Subject, marker)
		must(t, user.engine.Decide(t.Context(), chatKey, turn.Decision{Prompt: prompt.ID, Choice: turn.Allow}))
		eventually(t, "the sub-agent's command runs", func() bool { return running(marker) })
		must(t, user.engine.Interrupt(t.Context(), chatKey, ""))
		eventually(t, "the sub-agent's command is gone", func() bool { return !running(marker) })
	})
}

func TestARepeatedIDRunsOnce(t *testing.T) {
	rig := newRig(t)
	user := watch(t, rig.Start(), local)
	in := runner.Input{ID: "once", Session: local, Text: "only once"}
	for range 2 {
		must(t, user.engine.Submit(t.Context(), in))
	}
	user.ends(turn.Completed)
	user.command("/stop")
	must(t, user.engine.Submit(t.Context(), in))
	user.command("/start")
	user.ask("next")
	if diff := cmp.Diff([]string{"only once", "next"}, said(rig)); diff != "" {
		t.Error(diff)
	}
	if state, _ := user.engine.InputState(t.Context(), "once"); state != runner.InputHeard {
		t.Errorf("state = %q", state)
	}
}

func TestLimitsAreRefusedWithTheirCause(t *testing.T) {
	rig := newRig(t)
	user := watch(t, rig.Start(), local)
	refused := func(in runner.Input, cause string) {
		t.Helper()
		refusal, ok := errors.AsType[runner.Refusal](user.engine.Submit(t.Context(), in))
		if !ok {
			t.Fatalf("no refusal for %s", cause)
		}
		contains(t, refusal.Error(), cause)
	}
	refused(user.input(" \n"), "empty")
	refused(user.input(strings.Repeat("x", runner.MaxMessageBytes+1)), "limit is 1000000")
	refused(runner.Input{Session: local, Images: make([]string, runner.MaxImages+1)}, "at most 64 images")
	refused(runner.Input{Session: "nowhere:local:x", Text: "hi"}, `no project "nowhere"`)
	refused(runner.Input{Session: "shop", Text: "hi"}, "not a session key")
	user.ask(strings.Repeat("x", runner.MaxMessageBytes-3) + "\nok")

	user.command("/reset")
	user.send("hang")
	user.await(turn.TextDelta)
	user.command("/compact") // nothing may overtake it, so the rest queue
	for range runner.MaxQueue - 1 {
		user.send("wait")
	}
	refused(user.input("one too many"), "200 messages are already waiting")
	contains(t, user.command("/stop").Text, "dropped: 200")
	refused(user.input("hello"), "stopped")
}

func TestQueuedMessagesGetTheirPlaceAndCanBeWithdrawn(t *testing.T) {
	rig := newRig(t)
	user, _ := serve(t, rig.Start())
	user.send("hang")
	user.await(turn.TextDelta)
	user.command("/review")
	for i, id := range []string{"recalled", "kept"} {
		in := user.input(id)
		in.ID = id
		must(t, user.engine.Submit(t.Context(), in))
		for user.await(turn.Received).Receipt.ID != id {
			continue
		}
		if got := *user.seen[len(user.seen)-1].Receipt; got != (turn.Receipt{ID: id, Position: i + 2}) {
			t.Errorf("receipt = %+v", got)
		}
	}
	if ok, err := user.engine.Withdraw(t.Context(), "recalled"); !ok || err != nil {
		t.Fatalf("Withdraw = %v, %v", ok, err)
	}
	user.command("/interrupt")
	user.ends(turn.Interrupted)
	user.ends(turn.Completed, "heard:") // the review
	user.ends(turn.Completed, "heard: kept")
	if lastRequest(rig).Contains("recalled") {
		t.Error("the withdrawn message reached the model")
	}
}

func TestTerminalTurnsStayOutOfTheChatUntilItJoins(t *testing.T) {
	rig := newRig(t)
	stack := rig.Start()
	member, _ := serve(t, stack)
	operator := watch(t, stack, chatKey)
	operator.ask("private")
	operator.send("hang")
	operator.await(turn.TextDelta)
	member.send("from the chat")
	member.ends(turn.Completed, "heard: from the chat")
	if n := len(member.all(turn.Started)); n != 0 {
		t.Errorf("the chat saw %d turns start", n)
	}
}
