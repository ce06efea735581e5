package tui

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"fcb/runner"
	"fcb/runner/turn"
)

func TestMessageFollowsACommandThatHasNotReplied(t *testing.T) {
	withChat(t, func(d *driver, engine *fakeEngine) {
		d.settle()
		worktree := d.TempDir()
		if err := os.WriteFile(filepath.Join(worktree, "only-here.go"), nil, 0o600); err != nil {
			d.Fatal(err)
		}
		engine.sessions = map[string]runner.Session{task: {Dir: worktree, Task: "Fix the login", Branch: "fcb/1", Plan: true}}
		engine.onExecute = func(runner.Input) runner.Reply {
			time.Sleep(time.Second)
			return runner.Reply{Notice: turn.Notice{Text: "Now in task 1", Actions: []turn.Action{{Label: "Back", Text: "/tasks 0"}}}, Session: task}
		}
		old := ended("old", turn.End{Status: turn.Completed, Answer: "from before"})
		old.Session = task
		engine.history = []turn.Event{old}

		d.send("stays behind", tea.KeyEnter, "/project pay", tea.KeyEnter, "comes along", tea.KeyEnter)
		d.sees("running: /project pay")
		d.wait(2 * time.Second)
		if in := engine.inputs; len(in) != 2 || in[0].Session != session || in[1].Session != task || engine.watched != task || engine.interrupts > 0 {
			d.Fatalf("sent %+v, and watches %s", in, engine.watched)
		}
		d.sees("from before", "Now in task 1", "Tab: Back", "sending: comes along", "Task: Fix the login", "shop plan mode fcb/1")
		d.lacks("stays behind")
		d.send("@only")
		d.sees("only-here.go")
		d.send(tea.KeyCtrlC, tea.KeyCtrlP, "login")
		d.sees("open · shop · terminal · fcb/1")
	})
}

func TestQuittingWarnsOfATurnThatWasLeft(t *testing.T) {
	withChat(t, func(d *driver, _ *fakeEngine) {
		d.model.(*chat).Served = func(string) bool { return false }
		d.send(tea.KeyCtrlP, "phone", tea.KeyEnter, tea.KeyCtrlC)
		d.lacks("another session")
		d.send(tea.KeyCtrlP, "login", tea.KeyEnter, tea.KeyCtrlC)
		d.sees("stop a turn in another session")
	})
}

func TestButtons(t *testing.T) {
	withChat(t, func(d *driver, engine *fakeEngine) {
		var many []turn.Action
		for i := range 50 {
			many = append(many, turn.Action{Label: fmt.Sprint("Model ", i+1), Text: fmt.Sprint("/model m", i+1)})
		}
		engine.onExecute = func(in runner.Input) runner.Reply {
			if strings.HasPrefix(in.Text, "/diff") {
				return runner.Reply{Notice: turn.Notice{Diff: "--- f\n+++ f\n@@ -1 +1 @@\n-a\n+b\n"}}
			}
			return runner.Reply{Notice: turn.Notice{Text: "did " + in.Text, Actions: many}}
		}
		d.settle()
		engine.emit(began("t"), ended("t", turn.End{Status: turn.Completed, Actions: []turn.Action{{Label: "Diff", Text: "/diff k3"}, {Label: "Models", Text: "/status"}}}))
		d.send(tea.KeyTab, tea.KeyEnter, tea.KeyEsc)
		d.sees("▸ f +1 -1", "Tab: Diff · Models")
		d.send(tea.KeyTab, tea.KeyDown, tea.KeyEnter, tea.KeyTab, tea.KeyUp)
		d.sees("› Model 50", "│ › /model m50", "50 of 50")
		d.send(tea.KeyEsc)
		d.sees("Tab: Model 1 · Model 2")
		d.send("draft", tea.KeyTab)
		d.sees("│ › draft")
	})
}

func TestApprovalThatHoldsOnlyOnce(t *testing.T) {
	withChat(t, func(d *driver, engine *fakeEngine) {
		once := approval
		once.Once = true
		engine.emit(began("t"), asked(once))
		d.sees("Allow once", "Decline")
		d.lacks("this session")
		d.wait(noticeTime)
		if d.send("a"); len(engine.decisions) > 0 {
			d.Errorf("decided %+v", engine.decisions)
		}
	})
}

func TestPlainWaitsForTheTurnThatACommandStarts(t *testing.T) {
	first := runner.Input{ID: "first"}
	done := turn.End{Status: turn.Completed, Answer: "fixed", Actions: []turn.Action{{Label: "Undo", Text: "/undo k3"}}}
	whole := []turn.Event{began("t"), heard("t", first), ended("t", done)}
	const note, button = "fcb: begun\n", "→ Undo: /undo k3\n"
	for name, c := range map[string]struct {
		to                   string
		before, after        []turn.Event // the reply
		stdout, stderr, fail string
	}{
		"in this session":        {after: whole, stdout: "fixed\n", stderr: note + button},
		"still queued":           {to: task, after: whole, stdout: "fixed\n", stderr: note + button},
		"under way":              {to: task, before: whole[:2], after: whole[2:], stdout: "fixed\n", stderr: note + button},
		"over before the watch":  {to: task, before: whole, stdout: "fixed\n", stderr: note + button},
		"failed before it heard": {to: task, before: []turn.Event{began("t"), ended("t", turn.End{Status: turn.Failed})}, stderr: note, fail: "the turn failed"},
		"gone without a trace":   {to: task, stderr: note, fail: "fcb replay --last"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				engine := &fakeEngine{sessions: map[string]runner.Session{task: {Queued: len(c.after)}}}
				engine.emit(began("old"), ended("old", turn.End{Status: turn.Failed, Reason: "long ago"}))
				engine.onExecute = func(runner.Input) runner.Reply {
					time.Sleep(time.Second)
					engine.emit(c.before...)
					time.AfterFunc(time.Second, func() { engine.emit(c.after...) })
					return runner.Reply{Notice: turn.Notice{Text: "begun"}, Session: c.to, Started: first.ID}
				}
				var stdout, stderr strings.Builder
				plain := Plain{Client: engine, Session: session, Out: &stdout, Err: &stderr}
				err := plain.Send(t.Context(), "/review", nil)
				if stdout.String() != c.stdout || stderr.String() != c.stderr || (err == nil) != (c.fail == "") || !strings.Contains(fmt.Sprint(err), c.fail) {
					t.Errorf("stdout %q, stderr %q, error %v", &stdout, &stderr, err)
				}
				if (plain.Session == task) != (c.to == task) {
					t.Errorf("goes on in %s", plain.Session)
				}
			})
		})
	}
}
