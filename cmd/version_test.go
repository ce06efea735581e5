package cmd_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The repository here holds only the Makefile and version.go, so that it builds at once.
func TestABuildNamesItsCommit(t *testing.T) {
	clone := t.TempDir()
	source, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	sh := func(script string) string {
		t.Helper()
		command := exec.CommandContext(t.Context(), "sh", "-ec", script)
		command.Dir = clone
		command.Env = append(os.Environ(), "SOURCE="+source, "ELSEWHERE="+t.TempDir(), "GOFLAGS=-buildvcs=auto", "MAKEFLAGS=",
			"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1")
		out, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	commit := sh(`mkdir -p cmd/fcb; cp "$SOURCE/Makefile" .; cp "$SOURCE/cmd/version.go" cmd
		echo 'module fcb' > go.mod; echo bin > .gitignore
		echo 'package main; import "fcb/cmd"; func main() { println(cmd.Version()) }' > cmd/fcb/main.go
		git init -q 2>/dev/null; git add .; git -c user.name=a -c user.email=a@example.com commit -qm first; git rev-parse --short=12 HEAD`)

	const byGo, byMake = "go build -o bin/fcb ./cmd/fcb; bin/fcb", "make -s build; bin/fcb"
	for _, tt := range []struct{ script, want string }{
		{byGo, commit},
		{"export GOFLAGS=-buildvcs=false;" + byMake, commit},
		{`git worktree add -q --detach "$ELSEWHERE/linked"; cd "$ELSEWHERE/linked";` + byMake, commit},
		{"echo >> go.mod;" + byGo, commit + "+dirty"},
		{byMake, commit + "-dirty"},
		{"git checkout -q .; git tag v1.2.0;" + byGo, "v1.2.0"},
	} {
		if got := sh(tt.script); !strings.HasSuffix(got, tt.want) {
			t.Errorf("%s: got %q, want it to end in %q", tt.script, got, tt.want)
		}
	}
}
