package child_test

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"fcb/runner/codex/child"
)

// A sandbox that Codex abandons while it starts has a process group of its own, and no marker.
func TestWhatACodexHasAbandonedEndsWithIt(t *testing.T) {
	program := filepath.Join(t.TempDir(), "codex")
	if err := os.WriteFile(program, []byte("#!/bin/bash\nset -m\nenv -i sleep 600 >/dev/null 2>&1 &\necho $!\nread -r\nexit 0\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	p, err := child.Start(child.Command{Path: program, Env: os.Environ(), Name: t.Name()})
	if err != nil {
		t.Fatal(err)
	}
	pid, err := p.Receive()
	if err != nil {
		t.Fatal(err)
	}
	p.Close()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		stat, err := os.ReadFile("/proc/" + string(pid) + "/stat")
		if err != nil || strings.Contains(string(stat), ") Z ") {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("still there: %s", stat)
		}
	}
}

func TestKillAllLeavesNothingOfACodexThatIsStartingCommands(t *testing.T) {
	for name, start := range map[string]string{
		"commands, in sessions of their own": "setsid",
		"sandboxes, with no marker":          "set -m; env -i",
	} {
		t.Run(name, func(t *testing.T) {
			// They all hold the pipe, so it ends when the last of them does.
			output, held, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			defer output.Close()
			marker := rand.Text()
			codex := exec.Command("bash", "-c", "for i in {1..500}; do "+start+" sleep 60 & ((i == 50)) && echo; done; wait")
			codex.Env, codex.Stdout = append(os.Environ(), child.Marker(marker)), held
			codex.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
			if err := errors.Join(codex.Start(), held.Close(), output.SetReadDeadline(time.Now().Add(30*time.Second))); err != nil {
				t.Fatal(err)
			}
			if _, err := output.Read(make([]byte, 1)); err != nil {
				t.Fatal(err)
			}
			child.KillAll(marker)
			_ = codex.Wait() // it was killed
			if _, err := io.ReadAll(output); err != nil {
				t.Errorf("some still run: %v", err)
			}
		})
	}
}

func TestKillAllEndsCodexBeforeItsCommands(t *testing.T) {
	// A pipe's end tells this Codex that its command has died. The commands before it make it late in any list.
	const (
		command = `setsid bash -c 'sleep 60; :' /srv/` + child.Subcommand // names a folder, and is no Codex
		codex   = `bash -c 'echo; read -r; echo went on' ` + child.Subcommand
	)
	marker := rand.Text()
	start := exec.Command("bash", "-c", command+` | { for i in {1..20}; do setsid sleep 60 >/dev/null & done; `+codex+`; }`)
	start.Env = append(os.Environ(), child.Marker(marker))
	output, err := start.StdoutPipe()
	if err := errors.Join(err, start.Start()); err != nil {
		t.Fatal(err)
	}
	if _, err := output.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	child.KillAll(marker)
	if said, err := io.ReadAll(output); len(said) > 0 || err != nil {
		t.Errorf("Codex outlived its command: %q, %v", said, err)
	}
	_ = start.Wait() // it was killed
}
