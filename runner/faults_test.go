package runner_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"fcb/runner"
	"fcb/runner/runnertest"
	"fcb/runner/turn"
)

// dyingCodex runs Codex, and kills its own process group in place of reporting a turn's end.
const dyingCodex = `#!/bin/sh
[ "$1" = app-server ] || exec %[1]q "$@"
%[1]q "$@" | while IFS= read -r line; do
	case "$line" in *'"turn/completed"'*) sleep 2; kill -9 -$$;; esac
	printf '%%s\n' "$line"
done
`

func TestATurnThatCodexFinishedBeforeDyingIsDelivered(t *testing.T) {
	eachCodex(t, runnertest.Obey, func(t *testing.T, rig *runnertest.Rig) {
		wrapper := filepath.Join(t.TempDir(), "codex")
		must(t, os.WriteFile(wrapper, fmt.Appendf(nil, dyingCodex, rig.Config.CodexPath), 0o700))
		rig.Config.CodexPath = wrapper
		watch(t, rig.Start(), local).ask("last words", "heard: last words")
		if requests := rig.Model.Requests(); len(requests) != 1 {
			t.Errorf("the model got %d requests", len(requests))
		}
	})
}

func TestResetAccountsForEveryUnheardMessage(t *testing.T) {
	user := watch(t, newRig(t).Start(), local)
	user.send("hang")
	user.await(turn.TextDelta)
	must(t, user.engine.Submit(t.Context(), runner.Input{ID: "steer", Session: local, Text: "never heard"}))
	user.await(turn.Received)
	contains(t, user.command("/reset").Text, "dropped: 1")
	if notice := user.await(turn.Noticed).Notice; notice.Input != "steer" {
		t.Errorf("notice = %+v", notice)
	}
}
