package terminaltest

import (
	"encoding/json"
	"strings"
	"syscall"
	"testing"

	"fcb/cmd/fcbtest"
	"fcb/feishu/feishutest"
	"fcb/runner/control"
)

func servedChat(t *testing.T) (*fcbtest.Host, *fcbtest.Serve, *feishutest.Chat) {
	t.Helper()
	host := newHost(t)
	return host, host.Serve(), host.Feishu.Private(host.Owner, host.Bot)
}

func TestAttachToAFeishuTurn(t *testing.T) {
	host, _, phone := servedChat(t)
	phone.Say(host.Owner, "escalate expr 6000 + 7")
	phone.WaitButton("Allow once")

	var status control.Status
	if err := json.Unmarshal([]byte(pipe(t, host.Command("status", "--json"), "").stdout), &status); err != nil {
		t.Fatal(err)
	}
	if len(status.Bots) != 1 || status.Bots[0].LastEvent.IsZero() || len(status.Sessions) != 1 || status.Sessions[0].Running == "" {
		t.Errorf("status: %+v", status)
	}
	pipe(t, host.Command("status"), "").expect(t, 0, "shop:p2p:"+phone.ID+"  waiting for a person", "")
	pipe(t, host.Command("replay", "--last"), "").expect(t, 0, "the turn had not ended", "")

	elsewhere := host.Command("chat") // outside any project, and so with an engine of its own
	elsewhere.Dir = t.TempDir()
	tt := open(t, elsewhere)
	tt.sees(":local:")
	tt.press(ctrlP)
	tt.sees("running · shop · Feishu chat")
	tt.press(enter)
	tt.sees("attached to fcb serve", "Run this command?")
	tt.approve()
	phone.WaitAnswer("6007")
	phone.WaitText("terminal")

	phone.Say(host.Owner, "escalate true")
	tt.sees("$ true")
	phone.WaitButton("Decline").Click(host.Owner, "Decline")
	tt.sees("Declined by", "Ask Codex")

	tt.say("say for my eyes only")
	tt.sees("● for my eyes only", "Ask Codex")
	phone.Say(host.Owner, "hang")
	tt.sees("Thinking it over")
	tt.say("say steered from afar")
	phone.WaitAnswer("steered from afar")
	if strings.Contains(phone.String(), "for my eyes only") {
		t.Errorf("the terminal's turn reached the chat:\n%s", phone)
	}
}

func TestServedTurnsOutliveTerminals(t *testing.T) {
	host, serve, phone := servedChat(t)
	host.Bot.WaitOnline()
	join := func() *terminal { return open(t, host.Command("chat", "--session", "shop:p2p:"+phone.ID)) }

	frozen := join()
	frozen.sees("attached to fcb serve")
	_ = frozen.cmd.Process.Signal(syscall.SIGSTOP)
	phone.Say(host.Owner, "say "+strings.Repeat("word ", 5000)+"finis") // more events than a socket holds
	phone.WaitAnswer("finis")
	_ = frozen.cmd.Process.Signal(syscall.SIGCONT)
	frozen.sees("finis", "Done ·")

	frozen.say("hang")
	frozen.sees("Thinking it over")
	frozen.press(ctrlC + ctrlC)
	frozen.sees("The turn goes on")

	tt := join()
	tt.sees("Thinking it over", "esc to interrupt")
	serve.Kill()
	tt.sees("Reconnecting")
	host.Serve()
	tt.sees("Thinking it over", "esc to interrupt")
	tt.say("say back again")
	tt.sees("● back again")

	pipe(t, host.Command("restart"), "").expect(t, 0, "Restarted", "")
	phone.Say(host.Owner, "say after the restart")
	tt.sees("● after the restart")
}
