package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"fcb/runner/codex"
	"fcb/runner/codex/codextest"
	"fcb/runner/internal/host"
	"fcb/runner/internal/translate"
	"fcb/runner/turn"
)

func TestNotesComeFirstAndSurviveAMove(t *testing.T) {
	codextest.EachVersion(t, func(t *testing.T, binary string) {
		r := newRig(t, binary, host.ByShim)
		th := r.open(host.Source{}, r.spec)
		wantIn(t, th.run("hello", "You now work in a task.", "A turn was undone."), "heard: hello")
		if _, after, _ := strings.Cut(r.lastPrompt(), "You now work in a task.\n\nA turn was undone."); !strings.Contains(after, "hello") {
			t.Errorf("the notes do not precede the message: %s", r.lastPrompt())
		}

		late := host.Work{ID: "late", Text: "again", Notes: []string{"Another was undone."}}
		if err := th.Steer(t.Context(), late, "a turn that is over"); err == nil || errors.Is(err, host.ErrUncertain) {
			t.Fatalf("a late steer gives %v", err)
		}
		_, err := th.Start(t.Context(), late)
		r.must(err)
		for ended := false; !ended; {
			_, ended = (<-th.reports).(translate.TurnEnded)
		}
		th.reopen(host.Source{Repair: translate.NoImages}, r.spec).run("moved")
		for _, note := range []string{"A turn was undone.", "Another was undone."} {
			if n := strings.Count(r.lastPrompt(), note); n != 1 {
				t.Errorf("after a move the model has %q %d times", note, n)
			}
		}
	})
}

func TestOneCodexStartsOnceThereIsRoom(t *testing.T) {
	r := newRig(t, codextest.Binary(t, codextest.Pinned), host.ByShim)
	r.noRoom.Store(12) // which takes longer than others wait for a Codex that hangs
	var chats errgroup.Group
	for range 2 {
		chats.Go(func() error {
			_, err := r.pool.Open(t.Context(), host.Source{}, r.spec)
			return err
		})
	}
	r.must(chats.Wait())
	wantIn(t, r.open(host.Source{}, r.spec).run("hello"), "heard: hello")
	if n := r.started.Load(); n != 1 {
		t.Errorf("%d Codexes were started, want one", n)
	}
}

func TestACommandThatOnlyReadsSaysSo(t *testing.T) {
	codextest.EachVersion(t, func(t *testing.T, binary string) {
		r := newRig(t, binary, host.ByShim)
		th := r.open(host.Source{}, r.spec)
		for command, want := range map[string]bool{"cat AGENTS.md": true, "ls && grep tidy AGENTS.md": true, "cat AGENTS.md >copy": false, "ls; touch new": false} {
			th.shell(command)
			got := slices.ContainsFunc(th.last, func(report translate.Report) bool {
				update, ok := report.(translate.ToolUpdated)
				return ok && update.Tool.ReadsOnly
			})
			if got != want {
				t.Errorf("for %q, ReadsOnly is %t", command, got)
			}
		}
	})
}

func TestAPlanWritesNothing(t *testing.T) {
	byEachMethod(t, func(t *testing.T, r *rig) {
		r.write(filepath.Join(r.CodexHome, "rules", "default.rules"), `prefix_rule(pattern=["touch"], decision="allow")`)
		notes, key := r.write(filepath.Join(r.spec.Dir, "notes"), "x"), r.write(filepath.Join(r.spec.Dir, "key"), private+"\n")
		r.spec.Hide, r.spec.Codex.Sandbox, r.spec.Codex.ReasoningEffort = []string{key}, "danger-full-access", "high"
		planning := r.spec
		planning.Choice.Plan = true
		th := r.open(host.Source{}, r.spec)
		th.run("hello")
		if err := th.Check(t.Context(), host.Work{Choice: planning.Choice}, false); !errors.Is(err, host.ErrOutdated) {
			t.Fatalf("entering the plan gives %v", err)
		}

		th = th.reopen(host.Source{}, planning)
		reach{notes: "r-", key: "--", filepath.Join(r.CodexHome, "config.toml"): "--"}.check(t, th.shell)
		wantIn(t, r.lastPrompt(), "# Plan Mode", "Keep the shop tidy.")
		th.shell("touch ruled")
		th.run("escalate mkdir escalated")
		th.patch("*** Add File: patched", "+x")
		if made, _ := filepath.Glob(filepath.Join(r.spec.Dir, "*ed")); made != nil {
			t.Errorf("a plan has made %v", made)
		}
		wantIn(t, th.run(`call request_user_input {"questions":[{"id":"colour","header":"Colour","question":"Which?",`+
			`"options":[{"label":"Red","description":"Warm"},{"label":"Blue","description":"Cold"}]}]}`), "Blue")
		th.run(`say <proposed_plan>\n# Paint it\n</proposed_plan>`)
		isPlan := func(report translate.Report) bool {
			said, ok := report.(translate.Said)
			return ok && said.Purpose == translate.Answer && strings.TrimSpace(said.Text) == "# Paint it"
		}
		isStreamed := func(report translate.Report) bool {
			progress, ok := report.(translate.Progress)
			return ok && progress.Event.Kind == turn.TextDelta && strings.Contains(progress.Event.Text, "Paint")
		}
		if !slices.ContainsFunc(th.last, isPlan) || !slices.ContainsFunc(th.last, isStreamed) {
			t.Errorf("the plan is not streamed and answered in %+v", th.last)
		}

		th = th.reopen(host.Source{}, r.spec)
		reach{notes: "rw"}.check(t, th.shell)
		if prompt := r.lastPrompt(); strings.LastIndex(prompt, "# Plan Mode") > strings.LastIndex(prompt, "# Collaboration Mode: Default") {
			t.Error("the model is left in plan mode")
		}
	})
}

func TestAPlanKeepsTheModelAndTheUsersProfile(t *testing.T) {
	codextest.EachVersion(t, func(t *testing.T, binary string) {
		r := newRig(t, binary, host.ByShim)
		notes, diary := r.write(filepath.Join(r.spec.Dir, "notes"), "x"), r.write(filepath.Join(r.home, "diary"), private)
		r.ConfigureCodex(fmt.Sprintf("default_permissions = 'mine'\npermissions.mine = { extends = ':workspace', filesystem = { %q = 'deny', %q = 'write' } }", diary, notes))
		r.spec.Codex.Sandbox, r.spec.Codex.ReasoningEffort, r.spec.Choice.Plan = "", "high", true
		th := r.open(host.Source{}, r.spec)
		wantModel := func(model string) {
			t.Helper()
			reach{notes: "r-", diary: "--"}.check(t, th.shell)
			requests := r.Model.Requests()
			var sent struct {
				Model  string
				Effort string `json:"reasoning_effort"`
			}
			r.must(json.Unmarshal(requests[len(requests)-1].Body, &sent))
			if sent.Model != model || sent.Effort != "high" {
				t.Errorf("the request is for %+v", sent)
			}
		}
		wantModel("test-model")
		th.choice.Model.Name, th.choice.ModelFor = "other-model", "mock"
		wantModel("other-model")
	})
}

func TestATaskWritesOnlyItsWorktree(t *testing.T) {
	byEachMethod(t, func(t *testing.T, r *rig) {
		project, tmp := r.spec.Dir, filepath.Dir(filepath.Dir(r.spec.Dir))
		r.spec.Hide, r.spec.Reveal = []string{filepath.Join(project, "vault")}, []string{filepath.Join(project, "vault", "public")}
		r.spec.Codex.ApprovalPolicy = "never"
		r.ConfigureCodex(fmt.Sprintf("sandbox_workspace_write.writable_roots = [%q, %q, %q]", project, filepath.Join(project, ".git", "hooks"), r.Config.Worktrees))
		configured, err := os.ReadFile(filepath.Join(r.CodexHome, "config.toml"))
		r.must(err)
		mine, other, gone := r.task("mine"), r.task("other"), r.task("gone")
		file := func(dir, name string) string { return r.write(filepath.Join(dir, name), private+"\n") }
		want := reach{
			file(mine.Dir, "notes"): "rw", file(tmp, "scratch"): "rw", filepath.Join(mine.Dir, ".git"): "r-",
			file(mine.Dir, "vault/key"): "--", file(project, "vault/key"): "--", file(other.Dir, "notes"): "--",
			file(project, "notes"): "r-", file(project, ".git/hooks/notes"): "r-", filepath.Join(project, ".git/worktrees/mine/HEAD"): "r-",
			filepath.Join(r.Config.Worktrees, "new"): "--",
		}
		public := file(mine.Dir, "vault/public")
		if got := r.pool.Hidden(mine); !slices.Equal(got, []string{filepath.Join(mine.Dir, "vault")}) {
			t.Errorf("hidden are %v", got)
		}

		th := r.open(host.Source{}, r.spec)
		reach{filepath.Join(project, "notes"): "rw", filepath.Join(mine.Dir, "notes"): "--", filepath.Join(r.Config.Worktrees, "new"): "--"}.check(t, th.shell)
		wantIn(t, th.shell("git worktree list"), "[mine]")
		th.patch("*** Add File: "+filepath.Join(mine.Dir, "patched"), "+x")

		pid := th.Info().PID
		th = th.reopen(host.Source{Fork: true}, mine)
		if th.Info().PID != pid {
			t.Error("the task has another Codex")
		}
		th.shell("cd $TMPDIR; mv src moved; mv data moved")
		want.check(t, th.shell)
		wantIn(t, th.shell("pwd; wc -l "+public+"; echo More. >>AGENTS.md; git status -s; git diff; git log --oneline"),
			mine.Dir+"\n", "1 "+public, "?? notes", "+More.", "Open the shop")
		wantIn(t, th.patch("*** Update File: notes", "*** Move to: moved", "@@", "+more"), "Success")
		for _, dir := range []string{project, other.Dir, filepath.Join(project, ".git")} {
			th.patch("*** Add File: "+filepath.Join(dir, "patched"), "+x")
		}
		for _, dir := range []string{project, mine.Dir, other.Dir, filepath.Join(project, ".git")} {
			if _, err := os.Stat(filepath.Join(dir, "patched")); err == nil {
				t.Errorf("a patch from elsewhere has written %s", dir)
			}
		}
		for _, hidden := range []string{"vault/key", filepath.Join(project, "vault/key"), filepath.Join(other.Dir, "notes")} {
			th.shell("ln -sf " + hidden + " pointer")
			wantIn(t, th.patch("*** Update File: pointer", "*** Move to: copy", "@@", "+more"), "Failed to read")
		}

		r.git("worktree", "remove", "--force", gone.Dir)
		wantIn(t, th.shell("echo still $((1+1))"), "still 2")

		mine.Choice.Plan = true
		th = th.reopen(host.Source{}, mine)
		reach{filepath.Join(mine.Dir, "moved"): "r-", filepath.Join(mine.Dir, "vault/key"): "--", filepath.Join(other.Dir, "notes"): "--"}.check(t, th.shell)
		wantIn(t, r.lastPrompt(), "Keep the shop tidy.\nMore.")
		if now, _ := os.ReadFile(filepath.Join(r.CodexHome, "config.toml")); string(now) != string(configured) {
			t.Errorf("config.toml is now:\n%s", now)
		}
	})
}

func TestATaskHasItsProjectsTrustAndProof(t *testing.T) {
	codextest.EachVersion(t, func(t *testing.T, binary string) {
		r := newRig(t, binary, host.ByShim)
		root, app := r.spec.Dir, filepath.Join(r.spec.Dir, "app")
		r.write(filepath.Join(app, ".codex", "config.toml"), "shell_environment_policy.set.SHOP = 'open'")
		r.write(filepath.Join(app, "AGENTS.md"), "Keep the app small.")
		r.git("add", ".")
		r.git("commit", "-qm", "Add the app")
		r.ConfigureCodex(fmt.Sprintf("projects.%q.trust_level = 'trusted'", app))
		r.spec.Codex.Sandbox = ""
		task := r.task("mine")
		r.spec.Dir, task.Task.ProjectDir, task.Dir = app, app, filepath.Join(task.Dir, "app")
		r.open(host.Source{}, r.spec)
		th := r.open(host.Source{}, task)
		wantIn(t, th.shell("echo $SHOP; git log --oneline"), "open\n", "Add the app")
		wantIn(t, r.lastPrompt(), "Keep the shop tidy.", "Keep the app small.")
		reach{r.write(filepath.Join(task.Dir, "notes"), "x"): "rw", filepath.Join(task.Task.Root, "AGENTS.md"): "r-", filepath.Join(root, "AGENTS.md"): "r-"}.check(t, th.shell)
		code, err := r.pool.SetUp(t.Context(), task, "touch ../installed && ! touch .codex/hooks.json && ! { mkdir -p ../.codex; touch ../.codex/config.toml; }", func(string) {})
		if code != 0 || err != nil {
			t.Errorf("a setup cannot write the worktree, or can configure Codex: %d, %v", code, err)
		}
		if proofs, _ := os.ReadDir(host.ProofDir(r.Config.RunDir())); len(proofs) != 1 {
			t.Errorf("the project and its task have %d proofs", len(proofs))
		}
	})
}

func TestSetUp(t *testing.T) {
	byEachMethod(t, func(t *testing.T, r *rig) {
		r.spec.Codex.Sandbox = "read-only"
		r.spec.Hide, r.spec.Reveal = []string{filepath.Join(r.spec.Dir, "key")}, []string{filepath.Join(r.home, ".npmrc")}
		mine, other := r.task("mine"), r.task("other")
		file := func(dir, name string) string { return r.write(filepath.Join(dir, name), "x") }
		configured, err := os.ReadFile(filepath.Join(r.CodexHome, "config.toml"))
		r.must(err)
		setUp := func(script string) string {
			var output strings.Builder
			code, err := r.pool.SetUp(t.Context(), mine, script, func(text string) { output.WriteString(text) })
			r.must(err)
			return fmt.Sprint(output.String(), "exit ", code)
		}
		reach{
			file(mine.Dir, "notes"): "rw", file(mine.Dir, "key"): "--", filepath.Join(mine.Dir, ".git"): "r-", file(other.Dir, "notes"): "--",
			file(r.spec.Dir, "notes"): "r-", file(r.home, ".npmrc"): "r-", file(r.home, ".ssh/id"): "--", filepath.Join(r.CodexHome, "config.toml"): "--",
		}.check(t, setUp)
		registry := httptest.NewServer(http.NotFoundHandler())
		defer registry.Close()
		wantIn(t, setUp(fmt.Sprintf(`pwd; bash -c 'true >/dev/tcp/127.0.0.1/%d' && mkdir "$npm_config_cache" && echo "在线[$OPENAI_API_KEY]" >&2; exit 3`,
			registry.Listener.Addr().(*net.TCPAddr).Port)), mine.Dir+"\n", "在线[]\nexit 3")
		if now, _ := os.ReadFile(filepath.Join(r.CodexHome, "config.toml")); string(now) != string(configured) {
			t.Errorf("config.toml is now:\n%s", now)
		}

		for _, sandbox := range []string{"workspace-write", "danger-full-access"} {
			mine.Codex.Sandbox = sandbox
			ctx, cancel := context.WithCancel(t.Context())
			_, err = r.pool.SetUp(ctx, mine, `exec 9>lock; flock 9; setsid sleep 1000 & echo locked; wait`, func(string) { cancel() })
			if !errors.Is(err, context.Canceled) {
				t.Fatalf("a cancelled setup gives %v", err)
			}
			lock, err := os.Open(filepath.Join(mine.Dir, "lock"))
			r.must(err)
			r.must(errors.Join(syscall.Flock(int(lock.Fd()), syscall.LOCK_EX), lock.Close())) // it is free once every child has ended
		}
	})
}

func TestNoSetUpRunsWhereNothingIsHidden(t *testing.T) {
	r := newRig(t, codextest.Binary(t, codextest.Pinned), host.ByShim)
	native, err := codex.Find(r.Config.CodexPath)
	r.must(err)
	dir := codextest.Dir(t)
	r.write(filepath.Join(dir, "bwrap"), "#!/bin/sh\n[ \"$1\" = --help ] && exec echo --argv0 --perms --as-pid-1; exit 1")
	r.Config.CodexPath = r.write(filepath.Join(dir, "codex"), "#!/bin/sh\nPATH="+dir+":/usr/bin:/bin exec "+native.Path+` "$@"`)
	_, err = r.pool.SetUp(t.Context(), r.task("mine"), "echo ran", func(text string) { t.Errorf("it printed %q", text) })
	if !errors.Is(err, host.ErrUnprotected) {
		t.Errorf("it gives %v", err)
	}
}
