// Package child runs an app-server as a child process, and finds what one has left
// behind. A keeper uses it too, so it imports little.
package child

import (
	"bufio"
	"errors"
	"fmt"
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
	StdinGrace = 2500 * time.Millisecond
	TermGrace  = 2500 * time.Millisecond
)

// MaxLine is the longest line that Codex may send.
const MaxLine = 64 << 20

// Command says how to start Codex.
type Command struct {
	Path string
	Args []string // after Subcommand
	Env  []string
	Name string // that marks it and its commands
}

// Process is a child, with its process group, that takes a message a line. It is a codex.Conn.
type Process struct {
	lines  *bufio.Scanner
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	stderr Tail
	exited chan struct{}
}

// Subcommand is the first argument of every Codex that fcb runs.
const Subcommand = "app-server"

// Start starts an app-server.
func Start(c Command) (*Process, error) {
	p := &Process{cmd: exec.Command(c.Path, append([]string{Subcommand}, c.Args...)...), exited: make(chan struct{})}
	p.cmd.Env = append(slices.Clip(c.Env), Marker(c.Name))
	p.cmd.Dir = "/" // it serves many projects, and must take the configuration of none
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	p.cmd.WaitDelay = 200 * time.Millisecond

	// Not StdoutPipe, which Wait closes before the last lines are read.
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childStdout.Close()
	p.stdout, p.cmd.Stdout, p.cmd.Stderr = stdout, childStdout, &p.stderr
	p.stdin, err = p.cmd.StdinPipe()
	if err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, stdout.Close())
	}
	p.lines = bufio.NewScanner(stdout)
	p.lines.Buffer(make([]byte, 0, 16<<10), MaxLine+1)
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait()
		KillSession(p.cmd.Process.Pid)
		if !p.cmd.ProcessState.Success() { // a clean exit has stopped its commands
			KillAll(c.Name)
		}
		_ = stdout.SetReadDeadline(time.Now().Add(2 * time.Second)) // in case a stray child holds it open
	}()
	return p, nil
}

// Receive returns the next line, or else how the process has ended.
func (p *Process) Receive() ([]byte, error) {
	if p.lines.Scan() {
		return p.lines.Bytes(), nil
	}
	defer p.stdout.Close()
	if errors.Is(p.lines.Err(), bufio.ErrTooLong) {
		p.Kill()
		return nil, fmt.Errorf("it sent a line of more than %d MiB", MaxLine>>20)
	}
	p.Close()
	return nil, errors.New(p.describeExit())
}

// Send writes a line.
func (p *Process) Send(message []byte) { _, _ = p.stdin.Write(append(message, '\n')) }

// PID is the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Close ends the process in steps.
func (p *Process) Close() {
	_ = p.stdin.Close()
	if p.wait(StdinGrace) {
		return
	}
	p.signal(syscall.SIGTERM)
	if !p.wait(TermGrace) {
		p.Kill()
	}
}

// Kill ends the process at once.
func (p *Process) Kill() {
	p.signal(syscall.SIGKILL)
	<-p.exited
}

func (p *Process) signal(signal syscall.Signal) {
	select {
	case <-p.exited: // the id may be someone else's by now
	default:
		_ = syscall.Kill(-p.cmd.Process.Pid, signal)
	}
}

func (p *Process) wait(limit time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

// describeExit says how the process ended, with its last words if it chose to.
func (p *Process) describeExit() string {
	state := p.cmd.ProcessState
	if last := p.stderr.String(); last != "" && state.ExitCode() > 0 {
		return state.String() + ": " + last
	}
	return state.String()
}

// Tail keeps the end of what is written to it.
type Tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	const keep = 600
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	t.data = t.data[max(0, len(t.data)-keep):]
	return len(p), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(string(t.data), ""))
}
