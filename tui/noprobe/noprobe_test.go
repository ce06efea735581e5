package noprobe_test

import (
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"

	"fcb/cmd/fcbtest"
)

func TestStartingAsksTheTerminalNothing(t *testing.T) {
	command := exec.CommandContext(t.Context(), fcbtest.Binary(t), "--version")
	command.Env = []string{"TERM=xterm-256color"} // under tmux's TERM, or with CI set, nothing would be asked anyway
	terminal, err := pty.Start(command)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	shown, _ := io.ReadAll(terminal) // Linux ends it with an error
	if err := command.Wait(); err != nil || !strings.Contains(string(shown), "fcb version") {
		t.Fatalf("%v: %q", err, shown)
	}
	if strings.Contains(string(shown), "\x1b") {
		t.Errorf("fcb wrote %q; does this package's import path still sort before Bubble Tea's?", shown)
	}
}
