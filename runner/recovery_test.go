package runner_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"fcb/runner"
	"fcb/runner/config"
	"fcb/runner/runnertest"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// unique is digits that no other test, here or in another process, puts on a command line.
func unique(t *testing.T) string {
	return fmt.Sprint(crc32.ChecksumIEEE(fmt.Append(nil, os.Getpid(), t.Name())) % 100000)
}

func running(argument string) bool {
	return exec.Command("pgrep", "-f", "^sleep "+argument).Run() == nil
}

func alive(pid int) bool { return syscall.Kill(pid, 0) == nil }

func TestKilledCodexCutsItsTurnsAndLeavesNoChild(t *testing.T) {
	eachCodex(t, runnertest.Obey, func(t *testing.T, rig *runnertest.Rig) {
		rig.Project().Codex.Sandbox = "danger-full-access" // its commands outlive the process group
		stack := rig.Start()
		user, other := watch(t, stack, local), watch(t, stack, "shop:local:other")
		other.send("hang")
		other.await(turn.TextDelta)
		user.send("run sleep 7330" + unique(t) + " & wait")
		eventually(t, "the command runs", func() bool { return running("7330" + unique(t)) })
		user.send("unheard")
		user.await(turn.Received)
		before := user.info()
		must(t, syscall.Kill(before.PID, syscall.SIGKILL))

		if end := other.ends(turn.Cut, "Codex stopped", "killed"); len(end.Actions) != 1 {
			t.Errorf("no way to continue: %+v", end)
		}
		user.ends(turn.Cut, "Codex stopped")
		user.ends(turn.Completed, "heard: unheard")
		if after := user.info(); after.Thread != before.Thread || len(said(rig)) != 2 {
			t.Errorf("thread %s became %s, and holds %q", before.Thread, after.Thread, said(rig))
		}
		eventually(t, "the command is gone", func() bool { return !running("7330" + unique(t)) })
	})
}

func TestHungCodexIsReplaced(t *testing.T) {
	for name, timing := range map[string]runner.Timing{
		"after an interrupt": {Interrupt: 300 * time.Millisecond},
		"by the ping":        {Ping: 4 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			rig := newRig(t)
			rig.Timing = timing
			user := watch(t, rig.Start(), local)
			user.send("hang")
			user.await(turn.TextDelta)
			pid := user.info().PID
			must(t, syscall.Kill(pid, syscall.SIGSTOP))
			if timing.Interrupt > 0 {
				user.command("/interrupt")
				user.ends(turn.Interrupted)
			} else {
				user.ends(turn.Cut, "stopped responding")
			}
			user.ask("anyone there", "heard: anyone there")
			if alive(pid) {
				t.Error("the hung Codex is still there")
			}
		})
	}
}

func TestShutdownOwesTheChatItsNewsAndKeepsTheQueue(t *testing.T) {
	rig := newRig(t)
	first := rig.Start()
	user, _ := serve(t, first)
	user.send("hang")
	user.await(turn.TextDelta)
	user.command("/compact")
	user.send("queued")
	pid := user.info().PID
	must(t, first.Close())
	if alive(pid) {
		t.Error("Codex outlived the engine")
	}

	terminal := rig.Start()
	if _, err := terminal.Engine.Watch(t.Context(), chatKey); err == nil {
		t.Error("a terminal's engine took over a chat's unfinished work")
	}
	second := rig.Start()
	owed, err := second.Engine.Owed(t.Context())
	if err != nil || len(owed) != 1 || owed[0].End.Status != turn.Cut || owed[0].Route != "route" {
		t.Fatalf("owed = %+v, %v", owed, err)
	}
	must(t, second.Engine.Settle(t.Context(), owed[0].Owed))
	user, _ = serve(t, second)
	user.ends(turn.Completed, "compacted")
	user.ends(turn.Completed, "heard: queued")
	owed, _ = second.Engine.Owed(t.Context())
	if len(owed) != 2 {
		t.Errorf("owed = %+v", owed)
	}
}

// submitted puts back the rows that a crash leaves behind, and that Close has tidied.
func submitted(id, text string, age time.Duration) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		body, _ := json.Marshal(runner.Input{ID: id, Session: chatKey, Text: text, Route: "route", Sent: time.Now().Add(-age)})
		if err := tx.Run(`DELETE FROM inputs WHERE id = ?`, id); err != nil {
			return err
		}
		if _, err := tx.AddInput(store.Input{ID: id, Session: chatKey, State: store.Submitted, Body: body}); err != nil {
			return err
		}
		return tx.PutTurn(store.Turn{ID: "cut", Session: chatKey, Route: "route", Status: turn.Running, Started: time.Now()})
	}
}

func TestRecoveryLooksInTheThread(t *testing.T) {
	eachCodex(t, runnertest.Obey, func(t *testing.T, rig *runnertest.Rig) {
		stack := rig.Start()
		user, _ := serve(t, stack)
		crash := func(leave func(*store.Tx) error) {
			must(t, stack.Engine.Close())
			must(t, stack.Store.Write(t.Context(), leave))
			stack = rig.Start()
			user, _ = serve(t, stack)
		}
		submit := func(text string) {
			must(t, user.engine.Submit(t.Context(), runner.Input{ID: text, Session: chatKey, Text: text, Route: "route"}))
		}

		submit("finished")
		user.ends(turn.Completed)
		crash(submitted("finished", "finished", 0))
		user.ends(turn.Completed, "heard: finished")

		submit("hang")
		user.await(turn.TextDelta)
		crash(submitted("hang", "hang", 0))
		user.ends(turn.Cut, "not run again")

		crash(submitted("lost", "never arrived", 0))
		if e := user.await(turn.Ended); e.Turn != "cut" || e.End.Answer != "heard: never arrived" {
			t.Errorf("end = %+v", e.End)
		}

		crash(submitted("old", "too old", 2*time.Hour))
		offer := user.await(turn.Noticed).Notice
		user.ends(turn.Cut)
		user.command(offer.Actions[0].Text)
		user.ends(turn.Completed, "heard: too old")
		contains(t, user.command(offer.Actions[0].Text).Text, "No such request")

		if diff := cmp.Diff([]string{"finished", "hang", "never arrived", "too old"}, said(rig)); diff != "" {
			t.Error(diff)
		}
	})
}

func TestRecoveryFindsAFinishedReview(t *testing.T) {
	eachCodex(t, runnertest.Obey, func(t *testing.T, rig *runnertest.Rig) {
		stack := rig.Start()
		user, _ := serve(t, stack)
		user.command("/review run echo $((6*7))nd")
		user.ends(turn.Completed)
		must(t, stack.Engine.Close())
		review, _, err := stack.Store.LastTurn(t.Context(), chatKey)
		must(t, err)
		review.ID, review.Status = "cut", turn.Running
		must(t, stack.Store.Write(t.Context(), func(tx *store.Tx) error { return tx.PutTurn(review) }))

		user, _ = serve(t, rig.Start())
		user.ends(turn.Completed, "42nd")
	})
}

// Half of it would look like a turn that is still running.
func TestADamagedTurnIsLeftOutOfATerminalsHistory(t *testing.T) {
	rig := newRig(t)
	stack := rig.Start()
	user := watch(t, stack, local)
	user.ask("first")
	user.ask("second")
	turns := user.all(turn.Ended)

	db, err := sql.Open("sqlite", rig.Config.DatabasePath()+"?_pragma=busy_timeout(5000)")
	must(t, err)
	defer db.Close()
	_, err = db.Exec(`INSERT INTO events (turn, lines) VALUES (?, '{')`, turns[0].Turn)
	must(t, err)

	history := watch(t, stack, local).all(turn.Ended)
	if len(history) != 1 || history[0].Turn != turns[1].Turn {
		t.Errorf("the history has %+v, want only turn %s", history, turns[1].Turn)
	}
}

func TestAThreadIsNeverReplacedSilently(t *testing.T) {
	eachCodex(t, runnertest.Obey, func(t *testing.T, rig *runnertest.Rig) {
		rig.Timing.Lock = 300 * time.Millisecond
		first := rig.Start()
		user := watch(t, first, local)
		user.ask("remember this")
		thread := user.info().Thread

		second := rig.Start()
		if _, err := second.Engine.Watch(t.Context(), local); err == nil {
			t.Fatal("two engines own one session")
		}
		const twin = "shop:local:twin"
		must(t, second.Store.Write(t.Context(), func(tx *store.Tx) error {
			if err := tx.PutThread(store.Thread{Session: twin, ID: thread}); err != nil {
				return err
			}
			return tx.PutSession(store.Session{Key: twin, Thread: thread})
		}))
		other := watch(t, second, twin)
		other.send("hello")
		other.ends(turn.Failed, "open in another Codex")
		if other.info().Thread != thread {
			t.Fatal("a locked thread was replaced")
		}

		must(t, first.Close())
		must(t, second.Close())
		home, _ := filepath.Glob(filepath.Join(rig.CodexHome, "*"))
		for _, path := range home {
			if filepath.Base(path) != "config.toml" {
				must(t, os.RemoveAll(path))
			}
		}
		user = watch(t, rig.Start(), local)
		user.send("hello")
		contains(t, user.await(turn.Noticed).Notice.Text, "no longer has", thread)
		user.ends(turn.Completed, "heard: hello")
	})
}

func TestIdleThreadsAreUnloadedAndCodexExits(t *testing.T) {
	rig := newRig(t)
	rig.Timing = runner.Timing{Idle: 300 * time.Millisecond, Linger: time.Millisecond}
	user, _ := serve(t, rig.Start())
	user.send("hang")
	user.await(turn.TextDelta)
	pid := user.info().PID
	user.command("/interrupt")
	user.ends(turn.Interrupted)
	eventually(t, "Codex has exited", func() bool { return !alive(pid) })
	user.ask("second")
	if diff := cmp.Diff([]string{"hang", "second"}, said(rig)); diff != "" {
		t.Error(diff)
	}

	terminal := rig.Start()
	eventually(t, "the session is free for another engine", func() bool {
		_, err := terminal.Engine.Watch(t.Context(), chatKey)
		return err == nil
	})
}

func TestIsolation(t *testing.T) {
	for isolation, shared := range map[string]bool{config.IsolationProject: true, config.IsolationChat: false} {
		t.Run(isolation, func(t *testing.T) {
			rig := newRig(t)
			rig.Project().Isolation = isolation
			stack := rig.Start()
			a, b := watch(t, stack, local), watch(t, stack, "shop:local:b")
			a.ask("from a")
			b.ask("from b")
			if (a.info().PID == b.info().PID) != shared || lastRequest(rig).Contains("from a") {
				t.Errorf("a = %+v, b = %+v", a.info(), b.info())
			}
		})
	}
}

func TestAMissingOrBrokenCodexSaysHowToInstallIt(t *testing.T) {
	broken := filepath.Join(t.TempDir(), "codex")
	must(t, os.WriteFile(broken, []byte("#!/bin/sh\necho 'cannot find module' >&2\nexit 3\n"), 0o700))
	for path, cause := range map[string]string{"no-such-codex": "not found", broken: "cannot find module"} {
		rig := runnertest.New(t, runnertest.Obey)
		rig.Config.CodexPath = path
		user := watch(t, rig.Start(), local)
		must(t, user.engine.Submit(t.Context(), runner.Input{ID: "in", Session: local, Text: "hi"}))
		user.ends(turn.Failed, cause, "npm install -g @openai/codex")
		if state, _ := user.engine.InputState(t.Context(), "in"); state != runner.InputDropped {
			t.Errorf("state = %q", state)
		}
	}
}
