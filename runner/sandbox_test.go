package runner_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"fcb/runner/runnertest"
	"fcb/runner/turn"
)

// The profile in docs/security.md does what the page says, and has the price
// that keeps it from being the default. Should Codex drop that price, this fails.
func TestDocumentedProfileHidesSecretsButConfinesApprovedCommands(t *testing.T) {
	page, err := os.ReadFile("../docs/security.md")
	must(t, err)
	profile := regexp.MustCompile("(?s)```toml\n(.*?)```").FindSubmatch(page)[1]
	eachCodex(t, runnertest.Obey, func(t *testing.T, rig *runnertest.Rig) {
		secret := filepath.Join(rig.Config.Home, "secrets", "bot")
		must(t, os.MkdirAll(filepath.Dir(secret), 0o700))
		must(t, os.WriteFile(secret, []byte("in plain sight"), 0o600))
		stack := rig.Start()
		watch(t, stack, local).ask("run cat "+secret, "in plain sight")
		must(t, stack.Close())

		rig.Project().Codex.Sandbox = ""
		rig.ConfigureCodex(strings.ReplaceAll(string(profile), "~/.codes", rig.Config.Home))
		user := watch(t, rig.Start(), local)
		user.ask("run cat "+secret+" || touch writable && ls", "writable")
		user.send("escalate cat " + secret + " || echo confined")
		must(t, user.decide(user.await(turn.Asked).Prompt, turn.Allow, nil))
		user.ends(turn.Completed, "confined")
	})
}
