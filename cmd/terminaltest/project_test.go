package terminaltest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fcb/cmd/fcbtest"
	"fcb/runner/repo/repotest"
)

// onEachEngine runs a test with the terminal's own engine, and attached to serve.
func onEachEngine(t *testing.T, test func(*testing.T, *fcbtest.Host)) {
	t.Parallel()
	for name, served := range map[string]bool{"own": false, "served": true} {
		t.Run(name, func(t *testing.T) {
			host := newHost(t)
			host.AddToBot("pay")
			repo := repotest.Init(t, host.Project().Path, map[string]string{"a.txt": "one\n"})
			repo.Git("config", "user.name", "Tester")
			repo.Git("config", "user.email", "tester@example.com")
			if served {
				host.Serve()
				host.Bot.WaitOnline()
			}
			test(t, host)
		})
	}
}

func TestSwitchProject(t *testing.T) {
	onEachEngine(t, func(t *testing.T, host *fcbtest.Host) {
		pipe(t, host.Command("chat", "--session", "x", "-m", "/project"), "").expect(t, 0, "shop", "chat --session shop:local:x -m '/project pay'\n")
		pipe(t, host.Command("chat", "--session", "x", "-m", "/project pay"), "").expect(t, 0, "pay", "chat --session pay:local:x\n")

		tt := open(t, host.Command("chat"))
		tt.say("hang")
		tt.sees("Thinking it over")
		tt.say("/project pay")
		tt.say("run touch here")
		tt.sees("Done ·", "  pay · ")
		if _, err := os.Stat(filepath.Join(host.File.Projects["pay"].Path, "here")); err != nil {
			t.Error(err)
		}
		tt.say("/project")
		tt.sees("› pay   current")
		tt.press("sh" + enter)
		tt.sees("Thinking it over", "esc to interrupt")
	})
}

func TestPlanInAScript(t *testing.T) {
	onEachEngine(t, func(t *testing.T, host *fcbtest.Host) {
		chat := func(text string) result { return pipe(t, host.Command("chat", "--session", "x", "-m", text), "") }
		if got := chat("/plan say first this").expect(t, 0, "first this", "-m '/plan "); strings.Contains(got.stdout, "/plan") {
			t.Errorf("a button is in the answer: %q", got.stdout)
		}
		chat("/plan fail out of luck").expect(t, 1, "", "out of luck")
	})
}

func TestTaskInAScript(t *testing.T) {
	onEachEngine(t, func(t *testing.T, host *fcbtest.Host) {
		chat := func(text string) result { return pipe(t, host.Command("chat", "--session", "x", "-m", text), "") }
		project := repotest.At(t, host.Project().Path)
		chat("/task run seq 400000 > 报表.csv").expect(t, 0, "ran:", "chat --session shop:local:x:run-seq")
		chat("run echo two >> a.txt").expect(t, 0, "ran:", "→ Undo: ")
		if status := project.Status(); status != "" {
			t.Fatalf("the task wrote the project:\n%s", status)
		}

		patch := filepath.Join(t.TempDir(), "patch")
		if err := os.WriteFile(patch, []byte(chat("/diff").stdout), 0o600); err != nil {
			t.Fatal(err)
		}
		project.Git("apply", patch)
		if !strings.HasSuffix(project.Read("报表.csv"), "\n400000\n") || project.Read("a.txt") != "one\ntwo\n" {
			t.Errorf("the patch gave:\n%s", project.Status())
		}

		chat("/tasks off").expect(t, 0, "shop", "chat --session shop:local:x\n")
		pipe(t, host.Command("chat", "--continue", "-m", "run pwd"), "").expect(t, 0, project.Dir+"\n", "")
		chat("/task fail out of luck").expect(t, 1, "", "the turn failed")
	})
}

func TestTaskOnTheScreen(t *testing.T) {
	onEachEngine(t, func(t *testing.T, host *fcbtest.Host) {
		tt := open(t, host.Command("chat"))
		tt.say("/task run echo two > b.txt")
		tt.sees("Tab: Diff · Undo · Commit", "shop fcb/run-echo-two", "worktrees")
		tt.press("\t" + enter)
		tt.sees("› b.txt (new) +1 -0", "1 +two")
		tt.press("q")
		tt.sees("Tab: Diff")
		tt.press("\t\t\t" + enter)
		tt.sees("Tab: Merge")
		tt.press("\t" + enter)
		tt.sees("Tab: Finish")
		tt.press("\t" + enter)
		tt.sees("The task is done", "  shop main · ")
		if got := repotest.At(t, host.Project().Path).Read("b.txt"); got != "two\n" {
			t.Errorf("merged %q", got)
		}
	})
}

func TestLineByLineFollowsATask(t *testing.T) {
	host := newHost(t)
	repotest.Init(t, host.Project().Path, map[string]string{"a.txt": ""})
	tt := open(t, host.Command("chat"), "TERM=dumb")
	tt.press("/task say begun" + enter + "run pwd" + enter)
	tt.sees(host.Config.Worktrees)
}
