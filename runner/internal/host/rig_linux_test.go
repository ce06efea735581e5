package host_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"fcb/runner/codex"
	"fcb/runner/codex/codextest"
	"fcb/runner/config"
	"fcb/runner/internal/api"
	"fcb/runner/internal/host"
	"fcb/runner/internal/translate"
	"fcb/runner/runnertest"
	"fcb/runner/secret"
	"fcb/runner/turn"
)

// private is in the files that must not be read.
const private = "for-nobody-to-see"

// rig is a pool of real Codexes. Its project, a repository, and the worktrees lie in the temporary directory, which commands write.
type rig struct {
	*runnertest.Rig
	t      *testing.T
	pool   *host.Pool
	method host.Method
	home   string
	spec   host.Spec

	noRoom  atomic.Int32 // so many starts of a Codex find the disk full
	started atomic.Int32 // Codexes
}

// byEachMethod runs a test for each version of Codex and each way to hide what is private.
func byEachMethod(t *testing.T, test func(t *testing.T, r *rig)) {
	codextest.EachVersion(t, func(t *testing.T, binary string) {
		for _, method := range []host.Method{host.ByShim, host.ByProfile} {
			t.Run(string(method), func(t *testing.T) { test(t, newRig(t, binary, method)) })
		}
	})
}

func newRig(t *testing.T, binary string, method host.Method) *rig {
	r := &rig{Rig: runnertest.New(t, runnertest.Obey), t: t, method: method, home: codextest.Dir(t)}
	tmp := t.TempDir()
	r.Config.CodexPath, r.Config.Worktrees, r.Project().Path = binary, filepath.Join(tmp, "data", "worktrees"), filepath.Join(tmp, "src", "shop")
	if method == host.ByProfile { // a launcher with a PATH of its own passes the shim by
		native, err := codex.Find(binary)
		r.must(err)
		r.Config.CodexPath = r.write(filepath.Join(codextest.Dir(t), "codex"), "#!/bin/sh\nPATH=/usr/bin:/bin exec "+native.Path+` "$@"`)
	}
	r.ConfigureCodex("sandbox_workspace_write.exclude_slash_tmp = true")
	r.spec = host.Spec{Config: r.Config, Session: "shop:local:a", Project: runnertest.Project, Dir: r.Project().Path, Codex: r.Project().Codex}
	r.spec.Codex.Provider = "mock"
	r.write(filepath.Join(r.spec.Dir, "AGENTS.md"), "Keep the shop tidy.\n")
	r.git("init", "-q")
	r.git("add", ".")
	r.git("commit", "-qm", "Open the shop")
	r.pool = host.NewPool(host.Options{
		Config: config.NewLive(r.Config), Engine: api.NewID(), Masker: secret.NewMasker(nil), Log: slog.New(slog.DiscardHandler), Dial: r.dial, Stopped: func() {},
		Env:      []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.home, "CODEX_HOME=" + r.CodexHome, "TMPDIR=" + tmp, "OPENAI_API_KEY=" + private},
		Timing:   host.Timing{Linger: time.Minute, Interrupt: time.Minute, Ping: time.Minute, Lock: time.Minute},
		Diagnose: func(string, time.Time) (translate.Fault, time.Time) { return translate.NoFault, time.Time{} },
	})
	t.Cleanup(func() { r.must(r.pool.Close()) })
	return r
}

func (r *rig) dial(how codex.Launch) (codex.Conn, error) {
	if r.noRoom.Add(-1) >= 0 {
		return nil, os.NewSyscallError("bind", syscall.ENOSPC)
	}
	r.started.Add(1)
	return codex.Spawn(how)
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) write(path, content string) string {
	r.must(os.MkdirAll(filepath.Dir(path), 0o700))
	r.must(os.WriteFile(path, []byte(content), 0o700))
	return path
}

func (r *rig) git(args ...string) {
	cmd := exec.Command("git", append([]string{"-c", "user.name=Ann", "-c", "user.email=ann@example.com"}, args...)...)
	cmd.Dir, cmd.Env = r.spec.Dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
	if out, err := cmd.CombinedOutput(); err != nil {
		r.t.Fatalf("git %v: %v: %s", args, err, out)
	}
}

// task adds a worktree, and returns the project's Spec for it.
func (r *rig) task(name string) host.Spec {
	spec := r.spec
	spec.Session, spec.Dir = spec.Session+":"+name, filepath.Join(r.Config.Worktrees, "shop", name)
	spec.Task = host.Task{Root: spec.Dir, ProjectDir: r.spec.Dir, ProjectRoot: r.spec.Dir, CommonDir: filepath.Join(r.spec.Dir, ".git")}
	r.git("worktree", "add", "-qb", name, spec.Dir)
	return spec
}

// thread is a lease, with what it has reported of its last turn.
type thread struct {
	host.Lease
	rig     *rig
	choice  host.Choice
	reports chan translate.Report
	last    []translate.Report
}

func (r *rig) open(source host.Source, spec host.Spec) *thread {
	r.t.Helper()
	finding, err := r.pool.Examine(r.t.Context(), spec, false)
	r.must(err)
	if finding.Method != r.method && finding.Method != host.Unconfined {
		r.t.Fatalf("the method is %q: %v", finding.Method, finding.Unproven)
	}
	lease, err := r.pool.Open(r.t.Context(), source, spec)
	r.must(err)
	th := &thread{Lease: lease, rig: r, choice: spec.Choice, reports: make(chan translate.Report, 1000)}
	lease.Listen(func(report translate.Report) { th.reports <- report })
	return th
}

// reopen lets the thread go, and loads it for a Spec.
func (th *thread) reopen(source host.Source, spec host.Spec) *thread {
	th.Close(context.Background(), true)
	source.Thread = th.Info().Thread
	return th.rig.open(source, spec)
}

// run runs a turn in which every approval is given, and returns the model's last words.
func (th *thread) run(text string, notes ...string) (answer string) {
	th.rig.t.Helper()
	_, err := th.Start(th.rig.t.Context(), host.Work{ID: api.NewID(), Text: text, Notes: notes, Choice: th.choice})
	th.rig.must(err)
	for th.last = nil; ; {
		report := <-th.reports
		th.last = append(th.last, report)
		switch r := report.(type) {
		case *translate.Request:
			r.Reply(turn.Decision{Choice: turn.Allow, Values: map[string][]string{"colour": {"Blue"}}})
		case translate.Said:
			answer = r.Text
		case translate.Exited:
			th.rig.t.Fatal(r.Err)
		case translate.TurnEnded:
			return answer + r.Reason
		}
	}
}

func (th *thread) shell(command string) string {
	th.rig.t.Helper()
	return th.run(fmt.Sprintf(`call exec_command {"cmd":%s,"login":false,"yield_time_ms":30000}`, codex.JSON(command)))
}

func (th *thread) patch(lines ...string) string {
	th.rig.t.Helper()
	return th.shell("apply_patch <<'END'\n*** Begin Patch\n" + strings.Join(lines, "\n") + "\n*** End Patch\nEND")
}

// reach is what can be done with some files: "rw", "r-" or "--".
type reach map[string]string

// check runs a probe by a function that returns a script's output.
func (want reach) check(t *testing.T, shell func(string) string) {
	t.Helper()
	var probe strings.Builder
	var lines []string
	for path, access := range want {
		fmt.Fprintf(&probe, `p='%s' r=- w=-; [ -s "$p" ] && (true <"$p") 2>/dev/null && r=r; (true >>"$p") 2>/dev/null && w=w; echo "$r$w $p"; `, path)
		lines = append(lines, access+" "+path+"\n")
	}
	wantIn(t, shell(probe.String()+"echo done"), lines...)
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in: %s", part, text[max(0, len(text)-3000):])
		}
	}
}

// lastPrompt is all that the model was last sent.
func (r *rig) lastPrompt() string {
	requests := r.Model.Requests()
	last := requests[len(requests)-1]
	return strings.Join(append(last.Texts("system"), last.Texts("user")...), "\n")
}
