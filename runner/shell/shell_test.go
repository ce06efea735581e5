package shell

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var env = []string{"PATH=" + os.Getenv("PATH")}

func TestRun(t *testing.T) {
	dir := t.TempDir()
	for _, c := range []struct {
		script, output string
		exitCode       int
	}{
		{"pwd; echo wrong >&2; exit 3", dir + "\nwrong\n", 3},
		{"cat; read line || echo no input", "no input\n", 0},
		{"(echo x >/dev/tty) 2>/dev/null || echo no terminal", "no terminal\n", 0},
		{"kill -9 $$", "", 137},
		{"(while sleep 0.1; do printf ''; test -d \"$PWD\" || exit; done) & echo left behind", "left behind\n", 0},
	} {
		var out Output
		if exitCode, err := Run(t.Context(), c.script, dir, env, &out); err != nil || exitCode != c.exitCode || out.Last(MaxOutput) != c.output {
			t.Errorf("%s: printed %q, and ended with %d, %v", c.script, out.Last(MaxOutput), exitCode, err)
		}
	}
	gone := filepath.Join(dir, "gone")
	if _, err := Run(t.Context(), "true", gone, env, io.Discard); err == nil || !strings.Contains(err.Error(), gone) {
		t.Errorf("in a missing directory: %v", err)
	}
}

func TestStoppingEndsChildrenThatIgnoreIt(t *testing.T) {
	// The pipe ends only when every process that holds it has.
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	ctx, stop := context.WithCancel(t.Context())
	lines := bufio.NewReader(reader)
	go func() {
		_, _ = lines.ReadString('\n')
		stop()
	}()
	_, err = Run(ctx, "trap '' TERM; sleep 9999 & echo begun; wait", t.TempDir(), env, writer)
	writer.Close()
	if !errors.Is(err, context.Canceled) {
		t.Errorf("ended with %v", err)
	}
	if _, err := io.ReadAll(reader); err != nil {
		t.Error(err)
	}
}

func TestOutputKeepsItsEnd(t *testing.T) {
	var out Output
	for range MaxOutput {
		_, _ = io.WriteString(&out, "again and again\n")
	}
	_, _ = io.WriteString(&out, "the end\n")
	if got := out.Last(30); got != "…\nagain and again\nthe end\n" || len(out.data) > 4*MaxOutput {
		t.Errorf("kept %d bytes, the last of them %q", len(out.data), got)
	}
}
