package terminaltest

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"fcb/cmd/fcbtest"
)

// shell runs a command whose keys arrive all at once, as tmux sends them.
func (tt *terminal) shell(script string) {
	tt.t.Helper()
	tt.say("!" + script)
	tt.sees("│ $ !", "press enter again")
	tt.until("Enter has run the command", func() bool {
		time.Sleep(100 * time.Millisecond) // a pause, which a busy machine may miss
		tt.press(enter)
		return !strings.Contains(tt.screen.String(), "│ $ !")
	})
}

func TestShellCommands(t *testing.T) {
	onEachEngine(t, func(t *testing.T, host *fcbtest.Host) {
		host.Write(".env", []byte("SOME_API_KEY=from-the-file\n"))
		tt := open(t, host.Command("chat"), "SHELL=/bin/sh")
		tt.sees("  shop main · ")
		tt.shell(`git switch -qc topic; echo "key:[$SOME_API_KEY]"; printf '\033]0;hijacked\007'; read line`)
		tt.sees("key:[]", "· exit 1", "  shop topic · ")
		if title := tt.screen.Title(); title != "" || len(host.Model.Requests()) > 0 {
			t.Errorf("the title is %q, and the model was asked %d times", title, len(host.Model.Requests()))
		}

		tt.shell("sleep 9999 & echo $! >pid; yes endless")
		tt.sees("more lines", "Running your command")
		tt.press(esc)
		tt.sees("· interrupted")
		text, _ := os.ReadFile(filepath.Join(host.Project().Path, "pid"))
		pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
		tt.until("the child has ended", func() bool { return err == nil && syscall.Kill(pid, 0) != nil })

		tt.say("/task say begun")
		tt.sees("● begun", "Done ·")
		tt.shell("pwd")
		tt.sees("└ " + host.Config.Worktrees)
	})
}

func TestNothingButAKeyRunsACommand(t *testing.T) {
	host := newHost(t)
	pipe(t, host.Command("chat", "-m", "!touch ran 1"), "").expect(t, 0, "heard: !touch ran 1", "")
	pipe(t, host.Command("chat"), "!touch ran 2").expect(t, 0, "heard: !touch ran 2", "")
	tt := open(t, host.Command("chat"), "VISUAL=echo '!touch ran 4' >")
	tt.say("\x1b[200~!touch ran 3\x1b[201~")
	tt.sees("heard: !touch ran 3", "Ask Codex")
	tt.press("!")
	tt.sees("│ $ !")
	tt.press(ctrlG)
	tt.sees("│ › !touch ran 4", "goes to Codex")
	tt.press(enter)
	tt.sees("heard: !touch ran 4", "Ask Codex")
	tt.say("!touch ran 5\rtouch ran")
	tt.sees("│ › !touch ran 5", "goes to Codex")
	if _, err := os.Stat(filepath.Join(host.Project().Path, "ran")); err == nil {
		t.Error("a command ran")
	}
}

func TestBranchWithoutACommit(t *testing.T) {
	tt := open(t, newHost(t).Command("chat"))
	tt.shell("git init -qb unborn")
	tt.sees("  shop unborn · ")
}

func TestALoneProjectSaysHowToAddOne(t *testing.T) {
	pipe(t, newHost(t).Command("chat", "-m", "/project"), "").expect(t, 0, "run fcb init", "")
}

func TestPlanModeAndEffortByKey(t *testing.T) {
	tt := open(t, newHost(t).Command("chat"))
	tt.sees("Ask Codex")
	tt.press("\x1b[Z")
	tt.sees("shop plan mode")
	tt.say("/effort")
	tt.sees("› default  current")
	tt.press("high" + enter)
	tt.sees("shop plan mode · test-model high")
}

func TestJSONIsEnglishUnderAChineseLocale(t *testing.T) {
	host := newHost(t)
	cmd := host.Command("chat", "--json", "-m", "/status")
	cmd.Env = append(cmd.Env, "LC_ALL=zh_CN.UTF-8")
	pipe(t, cmd, "").expect(t, 0, "Model ", "")
	open(t, host.Command("chat"), "LC_ALL=zh_CN.UTF-8").sees("Codex 提问")
}
