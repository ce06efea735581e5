package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fcb/cmd"
)

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestGenerate(t *testing.T) {
	root := t.TempDir()
	if err := generate(root); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"fcb.bash", "fcb.zsh", "fcb.fish"} {
		if read(t, root, "completions", name) != read(t, "../../completions", name) {
			t.Errorf("completions/%s is out of date; run `go run ./cmd/gendoc`", name)
		}
	}
	for _, command := range cmd.NewRoot().Commands() {
		if page := read(t, root, "bin/man", "fcb-"+command.Name()+".1"); !strings.Contains(page, ".SH EXAMPLE") {
			t.Errorf("the man page of %s has no example", command.Name())
		}
	}
}
