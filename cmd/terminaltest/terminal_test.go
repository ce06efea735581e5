// Package terminaltest drives the built fcb through pipes and a pseudo-terminal,
// against the real Codex and the fake Feishu.
package terminaltest

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/hinshun/vt10x"
	"golang.org/x/term"

	_ "fcb/cmd" // so that a change to the program is a change to these tests
	"fcb/cmd/fcbtest"
	"fcb/runner/runnertest"
)

const (
	patience = time.Minute

	enter = "\r"
	esc   = "\x1b"
	ctrlC = "\x03"
	ctrlG = "\x07"
	ctrlP = "\x10"
)

func TestMain(m *testing.M) {
	_ = os.Setenv("LC_ALL", "C")
	os.Exit(m.Run())
}

func newHost(t *testing.T) *fcbtest.Host {
	t.Helper()
	t.Parallel()
	return fcbtest.NewHost(t, runnertest.Obey)
}

// terminal is a program in an emulated terminal, which answers no questions.
type terminal struct {
	t      *testing.T
	cmd    *exec.Cmd
	pty    *os.File
	before *term.State
	screen vt10x.Terminal
	closed chan struct{}

	mu  sync.Mutex
	raw bytes.Buffer
}

func open(t *testing.T, cmd *exec.Cmd, env ...string) *terminal {
	t.Helper()
	const columns, rows = 100, 40
	cmd.Env = append(append(cmd.Env, "TERM=xterm-256color", "CI=", "NO_COLOR=", "SSH_TTY=/dev/pts/0"), env...)
	master, slave, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer slave.Close()
	tt := &terminal{t: t, cmd: cmd, pty: master, screen: vt10x.New(vt10x.WithSize(columns, rows)), closed: make(chan struct{})}
	tt.before, _ = term.GetState(int(master.Fd()))
	tt.resize(columns, rows)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = slave, slave, slave
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(tt.closed)
		for in := bufio.NewReader(io.TeeReader(master, tt)); tt.screen.Parse(in) == nil; { //nolint:revive // Parse does the work
		}
		_ = cmd.Wait()
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGCONT)
		_ = cmd.Process.Signal(syscall.SIGTERM)
		tt.exit()
		master.Close()
	})
	return tt
}

func (tt *terminal) Write(p []byte) (int, error) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	return tt.raw.Write(p)
}

// output is all that the program has written.
func (tt *terminal) output() string {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	return tt.raw.String()
}

func (tt *terminal) resize(columns, rows uint16) {
	tt.screen.Resize(int(columns), int(rows))
	if err := pty.Setsize(tt.pty, &pty.Winsize{Cols: columns, Rows: rows}); err != nil {
		tt.t.Fatal(err)
	}
}

func (tt *terminal) press(keys string) {
	tt.t.Helper()
	if _, err := tt.pty.WriteString(keys); err != nil {
		tt.t.Fatal(err)
	}
}

// say sends a message, once the editor is there to take it.
func (tt *terminal) say(text string) {
	tt.t.Helper()
	tt.sees("│ › ")
	tt.press(text + enter)
}

// approve answers the approval on the screen, which takes no key sooner than a person could press one.
func (tt *terminal) approve() {
	tt.t.Helper()
	tt.sees("Allow once")
	time.Sleep(400 * time.Millisecond)
	tt.press("y")
}

func (tt *terminal) sees(texts ...string) {
	tt.t.Helper()
	for _, text := range texts {
		tt.until("the screen shows "+text, func() bool { return strings.Contains(tt.screen.String(), text) })
	}
}

func (tt *terminal) until(what string, done func() bool) {
	tt.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			tt.t.Fatalf("gave up waiting until %s:\n%s", what, tt.screen)
		}
	}
}

// exit waits for the program to end, checks that it restored the terminal and returns its status.
func (tt *terminal) exit() int {
	tt.t.Helper()
	select {
	case <-tt.closed:
	case <-time.After(patience):
		_ = tt.cmd.Process.Kill()
		tt.t.Fatalf("still running:\n%s", tt.screen)
	}
	after, _ := term.GetState(int(tt.pty.Fd()))
	if tt.screen.Mode()&(vt10x.ModeAltScreen|vt10x.ModeMouseMask) != 0 || !tt.screen.CursorVisible() || *after != *tt.before {
		tt.t.Errorf("the terminal was not restored: mode %b, %+v", tt.screen.Mode(), after)
	}
	return tt.cmd.ProcessState.ExitCode()
}

// result is what a command run through pipes did.
type result struct {
	stdout, stderr string
	status         int
}

func pipe(t *testing.T, cmd *exec.Cmd, stdin string) result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait()
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// expect checks the status, and that each stream holds some text or else is empty.
func (r result) expect(t *testing.T, status int, stdout, stderr string) result {
	t.Helper()
	holds := func(got, want string) bool { return strings.Contains(got, want) && (want != "" || got == "") }
	if r.status != status || !holds(r.stdout, stdout) || !holds(r.stderr, stderr) {
		t.Errorf("got status %d, stdout %q, stderr %q; want %d, %q, %q", r.status, r.stdout, r.stderr, status, stdout, stderr)
	}
	return r
}
