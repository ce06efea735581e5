package codex

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// How long each step of a stop may take. Codex needs about two seconds to leave by itself.
const (
	stdinGrace = 2500 * time.Millisecond
	termGrace  = 2500 * time.Millisecond
)

// process is Codex with its process group.
type process struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	stderr tail
	exited chan struct{}
}

func spawn(binary Binary, args, env []string) (*process, error) {
	// Commands leave the process group, so they are known by a variable they inherit.
	marker := "FCB_CODEX=" + rand.Text()
	p := &process{cmd: exec.Command(binary.Path, args...), exited: make(chan struct{})}
	p.cmd.Env = slices.Concat(env, binary.Env, []string{marker})
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	p.cmd.WaitDelay = 200 * time.Millisecond

	// Not StdoutPipe, which Wait closes before the last lines are read.
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childStdout.Close()
	p.stdout, p.cmd.Stdout, p.cmd.Stderr = stdout, childStdout, &p.stderr
	if p.stdin, err = p.cmd.StdinPipe(); err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, stdout.Close())
	}
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait()
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL)
		if !p.cmd.ProcessState.Success() { // a clean exit has stopped its commands
			for _, pid := range marked(marker) {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
		_ = stdout.SetReadDeadline(time.Now().Add(2 * time.Second)) // in case a stray child holds it open
	}()
	return p, nil
}

// stop ends the process in steps, and waits for it.
func (p *process) stop() {
	_ = p.stdin.Close()
	if p.wait(stdinGrace) {
		return
	}
	p.signal(syscall.SIGTERM)
	if !p.wait(termGrace) {
		p.kill()
	}
	<-p.exited
}

func (p *process) kill() { p.signal(syscall.SIGKILL) }

func (p *process) signal(signal syscall.Signal) {
	select {
	case <-p.exited: // the id may be someone else's by now
	default:
		_ = syscall.Kill(-p.cmd.Process.Pid, signal)
	}
}

func (p *process) wait(limit time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

// describeExit says how the process ended, with its last words if it chose to.
func (p *process) describeExit() string {
	state := p.cmd.ProcessState
	if last := p.stderr.String(); last != "" && state.ExitCode() > 0 {
		return state.String() + ": " + last
	}
	return state.String()
}

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const keep = 600
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	t.data = t.data[max(0, len(t.data)-keep):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(string(t.data), ""))
}
