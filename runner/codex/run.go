package codex

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"fcb/runner/codex/child"
)

// Job is a command that runs outside any thread.
type Job struct {
	Command []string
	Dir     string
	Env     []string
	Owner   string    // as in a Launch
	Output  io.Writer // of both kinds
}

// Sandboxed returns a job that runs another in Codex's sandbox, by a permission
// profile. config holds keys of config.toml, which may be dotted.
func (b Binary) Sandboxed(job Job, profile string, config map[string]json.RawMessage) Job {
	command := []string{b.Path, "sandbox", "--permission-profile", profile, "--cd", job.Dir}
	for _, key := range slices.Sorted(maps.Keys(config)) {
		command = append(command, "-c", key+"="+inlineTOML(config[key]))
	}
	job.Command, job.Dir, job.Env = slices.Concat(command, []string{"--"}, job.Command), "/", slices.Concat(job.Env, b.Env)
	return job
}

// inlineTOML rewrites the tables in a JSON value. Its strings, numbers and lists of them are TOML as they are.
func inlineTOML(value json.RawMessage) string {
	var values table
	if json.Unmarshal(value, &values) != nil {
		return string(value)
	}
	var entries []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		entries = append(entries, string(JSON(key))+"="+inlineTOML(values[key]))
	}
	return "{" + strings.Join(entries, ",") + "}"
}

// tether runs its arguments, and kills their process group once file 3 closes, as it does even if fcb is killed.
const tether = `(read -r _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" 3<&-`

// Run runs a job until it exits or the context ends, and leaves none of its processes.
func (j Job) Run(ctx context.Context) (exitCode int, _ error) {
	childsEnd, ourEnd, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer childsEnd.Close()
	defer ourEnd.Close()
	name := newName(j.Owner)
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", tether, "sh"}, j.Command...)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = j.Dir, append(slices.Clip(j.Env), child.Marker(name)), j.Output, j.Output
	cmd.ExtraFiles, cmd.SysProcAttr, cmd.WaitDelay = []*os.File{childsEnd}, &syscall.SysProcAttr{Setsid: true}, time.Second
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	err = cmd.Wait()
	child.KillSession(cmd.Process.Pid)
	child.KillAll(name)
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exit.ExitCode(), nil
	}
	if errors.Is(err, exec.ErrWaitDelay) { // it succeeded, and a child held its output open
		return 0, nil
	}
	return 0, err
}
