package terminaltest

import (
	"os"
	"path/filepath"
	"testing"

	"fcb/runner/repo/repotest"
)

func TestAProposalCanBeAcceptedAfterItsTurn(t *testing.T) {
	host, _, _ := servedChat(t)
	tt := open(t, host.Command("chat"))
	tt.say(`call propose_schedule {"when":"at 2099-01-31 18:00","request":"say far off"}`)
	tt.sees("Codex proposes a schedule", "Done ·", "Tab: ")
	tt.press("\t" + enter)
	tt.sees("Scheduled")
}

func TestSkillsOnThePhoneAndInATask(t *testing.T) {
	host := newHost(t)
	repotest.Init(t, host.Project().Path, map[string]string{".agents/skills/deploy/SKILL.md": "---\nname: deploy\ndescription: Ships it\n---\n"})
	host.Serve()
	phone := host.Feishu.Private(host.Owner, host.Bot)
	phone.Say(host.Owner, "/skills")
	phone.WaitText("deploy · Ships it")
	phone.Say(host.Owner, "/mcp")
	phone.WaitText("There are no MCP servers")

	tt := open(t, host.Command("chat"))
	tt.say("/task say begun")
	tt.sees("● begun", "Done ·")
	if err := os.RemoveAll(filepath.Join(host.Project().Path, ".agents")); err != nil { // so only the worktree has it
		t.Fatal(err)
	}
	tt.press("$dep")
	tt.sees("› $deploy  Ships it")
}

func TestABackgroundCommandIsCountedAndHandedOver(t *testing.T) {
	host := newHost(t)
	tt := open(t, host.Command("chat"))
	tt.say(`call exec_command {"cmd":"until [ -e go ]; do sleep 0.1; done; exit 4","yield_time_ms":250}`)
	tt.sees("Done ·", "shop · 1 in background")
	tt.shell("touch go" + enter)
	tt.sees("Tab: Hand to Codex", "shop · test-model")
	tt.press("\t" + enter)
	tt.sees("› Look at how this ended")
}
