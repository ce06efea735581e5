package terminaltest

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"fcb/runner/codex"
)

func TestTurnSteerInterruptApprovalAndContinue(t *testing.T) {
	host := newHost(t)
	tt := open(t, host.Command("chat"))
	tt.say(`run printf 'one\033]0;hijacked\007two'; sleep 0.5`)
	tt.sees("└ onetwo", "Done ·", "shop · test-model", "% context")
	if title := tt.screen.Title(); title != "" {
		t.Errorf("a command set the title to %q", title)
	}

	tt.say("run echo begun; until [ -e go ]; do sleep 0.1; done")
	tt.sees("○ Run echo begun")
	tt.say("and another thing")
	tt.sees("steering: and another thing")
	if err := os.WriteFile(filepath.Join(host.Project().Path, "go"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	tt.sees("● heard: and another thing", "Ask Codex")

	tt.say("hang")
	tt.sees("Thinking it over")
	tt.press(esc)
	tt.sees("Interrupted")

	outside := filepath.Join(host.Config.Home, "approved")
	tt.say("escalate touch " + outside)
	tt.sees("Run this command?", "The test asks for it.")
	tt.approve()
	tt.sees("Allowed by terminal")
	tt.until("the command has run", func() bool { _, err := os.Stat(outside); return err == nil })
	tt.sees("Ask Codex")

	tt.press(ctrlC + ctrlC)
	if tt.sees("To continue: ", "fcb chat --session shop:local:"); tt.exit() != 0 {
		t.Error("quitting failed")
	}
	again := open(t, host.Command("chat", "--continue"))
	again.sees("Interrupted", "Allowed by terminal")
	fresh := open(t, host.Command("chat"))
	fresh.say("say second terminal")
	again.say("say first terminal")
	fresh.sees("● second terminal")
	again.sees("● first terminal")
	if strings.Contains(fresh.screen.String(), "Allowed") {
		t.Errorf("a plain chat is not a new conversation:\n%s", fresh.screen)
	}
}

func TestEditorPasteAndMouse(t *testing.T) {
	host := newHost(t)
	tt := open(t, host.Command("chat"), "NO_COLOR=1", "VISUAL=", `EDITOR=printf 'say **from** the editor\n' >`)
	tt.sees("Ask Codex")
	tt.press("\x1b[200~" + strings.Repeat("123456789\r", 1_000_000) + "\x1b[201~!" + enter)
	tt.sees("[paste 1: 1000000 lines, 10 MB]!", "1.0 MB at most")
	tt.press(ctrlG)
	tt.sees("│ › say **from** the editor")
	tt.resize(60, 20)
	tt.sees("╭" + strings.Repeat("─", 58) + "╮")
	tt.press(enter)
	tt.sees("● from the editor", "Done ·")
	tt.until("the real cursor is in the editor", func() bool {
		tt.screen.Lock()
		defer tt.screen.Unlock()
		return tt.screen.Cursor().X == 4 && tt.screen.Cursor().Y == 17
	})

	before, _, _ := strings.Cut(tt.screen.String(), "● from")
	row := strings.Count(before, "\n") + 1
	tt.press(fmt.Sprintf("\x1b[<0;8;%[1]dM\x1b[<32;10;%[1]dM\x1b[<0;10;%[1]dm", row))
	tt.until("the selection is copied", func() bool {
		return strings.Contains(tt.output(), "\x1b]52;c;"+base64.StdEncoding.EncodeToString([]byte("the")))
	})
	if colour := regexp.MustCompile(`\x1b\[([0-9]+;)*3[0-9]m`).FindString(tt.output()); colour != "" {
		t.Errorf("%q under NO_COLOR", colour)
	}
	_ = tt.cmd.Process.Signal(syscall.SIGTERM)
	tt.exit()
}

func TestFirstScreenOffersTheDemo(t *testing.T) {
	host := newHost(t)
	if err := os.WriteFile(filepath.Join(host.CodexHome, "config.toml"), []byte(codex.OfflineConfig), 0o600); err != nil {
		t.Fatal(err)
	}
	bare := func(args ...string) *exec.Cmd { // with no configuration of fcb's, and no key
		cmd := host.Command(args...)
		cmd.Env = append(cmd.Env, "FCB_HOME="+t.TempDir(), "OPENAI_API_KEY=", "CODEX_API_KEY=", "XDG_CACHE_HOME=",
			"PATH="+filepath.Dir(host.Config.CodexPath)+":"+os.Getenv("PATH"))
		return cmd
	}
	pipe(t, bare("chat", "-m", "hi"), "").expect(t, 1, "", "node_modules/.bin/codex login")
	elsewhere := host.Command("chat", "-m", "hi")
	elsewhere.Dir, elsewhere.Env = t.TempDir(), append(elsewhere.Env, "OPENAI_API_KEY=", "CODEX_API_KEY=")
	pipe(t, elsewhere, "").expect(t, 1, "", "fcb chat shop")
	tt := open(t, bare("chat"))
	tt.sees("Welcome to fcb")
	tt.press(enter)
	tt.sees("This is the demo")
	tt.say("hello")
	tt.sees("This model is scripted", "1 file changed")
}

func TestNoCommandQuestionsTheTerminal(t *testing.T) {
	tt := open(t, newHost(t).Command("--version"))
	if tt.exit(); strings.Contains(tt.output(), esc) {
		t.Errorf("fcb --version wrote %q", tt.output())
	}
}
