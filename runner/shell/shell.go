// Package shell runs a command that the user has typed, apart from the terminal.
package shell

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"fcb/runner/codex/child"
	"fcb/runner/environ"
)

// grace is how long a command has to tidy up when it is stopped, and how long
// what it has left in the background may go on printing.
const grace = time.Second

// Run runs a script in the user's shell. If ctx ends first, so do the script and its children.
func Run(ctx context.Context, script, dir string, env []string, output io.Writer) (exitCode int, _ error) {
	if _, err := os.Stat(dir); err != nil { // exec would blame the shell
		return 0, err
	}
	cmd := exec.CommandContext(ctx, cmp.Or(environ.Get(env, "SHELL"), "/bin/sh"), "-c", script)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, slices.Concat(env, []string{"PWD=" + dir}), output, output
	// In a session of its own it cannot open /dev/tty, to read keys or to draw.
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, grace
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	err := cmd.Wait()
	if ctx.Err() != nil {
		child.KillSession(cmd.Process.Pid)
		return 0, ctx.Err()
	}
	exit, failed := errors.AsType[*exec.ExitError](err)
	if !failed {
		return 0, nil
	}
	if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal()), nil // as a shell reports it
	}
	return exit.ExitCode(), nil
}

// MaxOutput is how many bytes an Output keeps.
const MaxOutput = 256 << 10

// Output keeps the end of what a command prints. It is safe for concurrent use.
type Output struct {
	mu   sync.Mutex // guards data
	data []byte
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.data = append(o.data, p...)
	if len(o.data) > 4*MaxOutput { // seldom, to copy little; the one extra byte tells Last that there was more
		o.data = append(o.data[:0], o.data[len(o.data)-MaxOutput-1:]...)
	}
	return len(p), nil
}

// Last returns up to size bytes from the end, in whole lines where it can. If there was more, a line of "…" comes first.
func (o *Output) Last(size int) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.data) <= size {
		return string(o.data)
	}
	end := o.data[len(o.data)-size:]
	if _, lines, _ := bytes.Cut(end, []byte{'\n'}); len(lines) > size/2 {
		end = lines
	}
	return "…\n" + string(end)
}
