//go:build linux

package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/kballard/go-shellquote"
	"golang.org/x/sys/unix"

	"fcb/cmd/fcbtest"
	"fcb/runner/runnertest"
)

// gatedCodex is a script that holds each listing of Codex's models until a folder, named after its process, is removed.
const gatedCodex = `#!/bin/sh
gate=%s/$$
if [ "$1" = debug ]; then
	mkdir "$gate"
	while [ -d "$gate" ]; do sleep 0.01; done
fi
exec %s "$@"
`

func TestATurnWaitsForRoomToStartCodex(t *testing.T) {
	host, gates := fcbtest.NewHost(t, runnertest.Obey), t.TempDir()
	script := filepath.Join(t.TempDir(), "codex")
	must(t, os.WriteFile(script, fmt.Appendf(nil, gatedCodex, shellquote.Join(gates), shellquote.Join(host.File.CodexPath)), 0o700))
	host.File.CodexPath = script
	serve := host.Serve()
	chat := host.Feishu.Private(host.Owner, host.Bot)
	chat.Say(host.Owner, "is there room")

	// fcb stores the list as soon as it has it: first on a full disk, and then on one with room.
	for _, limit := range []uint64{0, unix.RLIM_INFINITY} {
		var waiting []os.DirEntry
		if !poll(patience/6, func() bool { waiting, _ = os.ReadDir(gates); return len(waiting) > 0 }) {
			t.Fatal("fcb has given up on Codex's models")
		}
		lister, err := strconv.Atoi(waiting[0].Name())
		must(t, err)
		must(t, limitFiles(serve.PID(), limit))
		must(t, limitFiles(lister, unix.RLIM_INFINITY))
		must(t, os.Remove(filepath.Join(gates, waiting[0].Name())))
	}
	chat.WaitAnswer("heard: is there room")
}

// limitFiles stands in for a full disk: past the limit, every write of a process to a file fails.
func limitFiles(pid int, limit uint64) error {
	return unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: limit, Max: unix.RLIM_INFINITY}, nil)
}
