package cmd_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// Each command waits for a named pipe that stays open and silent.
func TestASignalEndsAWaitForInput(t *testing.T) {
	for _, line := range []string{
		"replay ./pipe",
		"replay ./pipe --export out.jsonl",
		"replay --config pipe",
		"init --no-bot --provider glm --key-file pipe",
		"init --no-bot --config pipe",
		"selftest --config pipe",
		"convert --provider glm --config pipe",
		"proxy --provider glm --config pipe",
	} {
		t.Run(line, func(t *testing.T) {
			n := newNewcomer(t)
			path := filepath.Join(n.home, "pipe")
			if err := syscall.Mkfifo(path, 0o600); err != nil {
				t.Fatal(err)
			}
			var stderr bytes.Buffer
			command := n.command("", strings.Fields(line)...)
			command.Stderr = &stderr
			if err := command.Start(); err != nil {
				t.Fatal(err)
			}
			pipe, err := os.OpenFile(path, os.O_WRONLY, 0) // returns once fcb has opened the other end
			if err != nil {
				t.Fatal(err)
			}
			defer pipe.Close()
			_ = command.Process.Signal(syscall.SIGTERM)
			_ = command.Wait()
			left, _ := os.ReadDir(n.home)
			if command.ProcessState.ExitCode() != 1 || !strings.Contains(stderr.String(), "interrupted") || len(left) != 1 {
				t.Errorf("%v, leaving %v: %s", command.ProcessState, left, &stderr)
			}
		})
	}
}
