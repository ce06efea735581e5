package runner_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"fcb/runner"
	"fcb/runner/runnertest"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// failAtTurnEnd has Codex, in place of reporting a turn's end, send its own
// process group a signal. It returns a file that appears just before.
func failAtTurnEnd(t *testing.T, rig *runnertest.Rig, signal string) string {
	t.Helper()
	const script = `#!/bin/bash
[ "$1" = app-server ] || exec %[1]q "$@"
%[1]q "$@" | while IFS= read -r line; do
	case "$line" in *'"turn/completed"'*) sleep 2; touch "$0.failed"; kill -s %[2]s -- -$$; sleep 600;; esac
	printf '%%s\n' "$line"
done
`
	wrapper := filepath.Join(t.TempDir(), "codex")
	must(t, os.WriteFile(wrapper, fmt.Appendf(nil, script, rig.Config.CodexPath, signal), 0o700))
	rig.Config.CodexPath = wrapper
	return wrapper + ".failed"
}

func TestATurnThatCodexFinishedBeforeDyingIsDelivered(t *testing.T) {
	eachCodex(t, runnertest.Obey, func(t *testing.T, rig *runnertest.Rig) {
		failAtTurnEnd(t, rig, "KILL")
		watch(t, rig.Start(), local).ask("last words", "heard: last words")
		if requests := rig.Model.Requests(); len(requests) != 1 {
			t.Errorf("the model got %d requests", len(requests))
		}
	})
}

func TestStopDoesNotCostTheAnswerOfACodexThatHungAfterIt(t *testing.T) {
	rig := newRig(t)
	rig.Timing.Interrupt = 300 * time.Millisecond
	failed := failAtTurnEnd(t, rig, "STOP")
	user := watch(t, rig.Start(), local)
	user.send("last words")
	eventually(t, "Codex hangs", func() bool { return exists(failed) })
	user.command("/interrupt")
	user.ends(turn.Completed, "heard: last words")
}

func TestResetAccountsForEveryUnheardMessage(t *testing.T) {
	rig := newRig(t)
	rig.ConfigureCodex("features.instant_interrupt = false") // or the steer would be heard at once
	user := watch(t, rig.Start(), local)
	user.send("hang")
	user.await(turn.TextDelta)
	must(t, user.engine.Submit(t.Context(), runner.Input{ID: "steer", Session: local, Text: "never heard"}))
	user.await(turn.Received)
	contains(t, user.command("/reset").Text, "dropped: 1")
	if notice := user.await(turn.Noticed).Notice; notice.Input != "steer" {
		t.Errorf("notice = %+v", notice)
	}
}

func TestAMessageThatCodexKeptWithoutAnEchoIsNotSentAgain(t *testing.T) {
	eachCodex(t, runnertest.Obey, func(t *testing.T, rig *runnertest.Rig) {
		stack := rig.Start()
		user, _ := serve(t, stack)
		user.send("hang")
		user.await(turn.TextDelta)
		must(t, stack.Engine.Close())
		must(t, stack.Store.Write(t.Context(), submitted("unechoed", "hang", 0)))
		files, _ := filepath.Glob(filepath.Join(rig.CodexHome, "sessions", "*", "*", "*", "*.jsonl"))
		rollout, err := os.ReadFile(files[0])
		must(t, err)
		withoutEcho := strings.NewReplacer(`"UserMessage"`, `"LostMessage"`, `"user_message"`, `"lost_message"`).Replace(string(rollout))
		must(t, os.WriteFile(files[0], []byte(withoutEcho), 0o600))

		user, _ = serve(t, rig.Start())
		user.ask(user.ends(turn.Cut).Actions[0].Text)
		if diff := cmp.Diff([]string{"hang", "Continue where you left off."}, said(rig)); diff != "" {
			t.Error(diff)
		}
	})
}

func TestStopDuringRecoveryDoesNotCostAFinishedAnswer(t *testing.T) {
	rig := newRig(t)
	stack := rig.Start()
	user, _ := serve(t, stack)
	must(t, user.engine.Submit(t.Context(), runner.Input{ID: "done", Session: chatKey, Text: "done", Route: "route"}))
	user.ends(turn.Completed)
	must(t, stack.Engine.Close())
	must(t, stack.Store.Write(t.Context(), submitted("done", "done", 0)))

	user, _ = serve(t, rig.Start())
	user.command("/interrupt")
	user.ends(turn.Completed, "heard: done")
}

func TestATerminalIsToldOnceWhileNothingCanBeSaved(t *testing.T) {
	stack := newRig(t).Start()
	run := func(statement string) {
		must(t, stack.Store.Write(t.Context(), func(tx *store.Tx) error { return tx.Run(statement) }))
	}
	user := watch(t, stack, local)
	run(`CREATE TRIGGER full BEFORE INSERT ON turns BEGIN SELECT RAISE(ABORT, 'no room'); END`)
	user.send("say hello")
	contains(t, user.await(turn.Noticed).Notice.Text, "cannot save", "no room", "keeps trying")
	run(`DROP TRIGGER full`)
	user.ends(turn.Completed, "hello")
	same(t, "notices", len(user.all(turn.Noticed)), 1)
}
