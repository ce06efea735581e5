package terminaltest

import (
	"strings"
	"syscall"
	"testing"

	"fcb/runner/runnertest"
)

func TestAnApprovalGoesToThePhoneHoweverTheTerminalLeaves(t *testing.T) {
	for name, leave := range map[string]func(*terminal){
		"terminated": func(tt *terminal) { _ = tt.cmd.Process.Signal(syscall.SIGTERM) },
		"switched": func(tt *terminal) {
			tt.press(ctrlP)
			tt.sees("enter chooses")
			tt.press("elsewhere")
			tt.sees("› say elsewhere")
			tt.press(enter)
			tt.sees("local:other")
		},
	} {
		t.Run(name, func(t *testing.T) {
			host := newHost(t)
			t.Cleanup(host.KillCodex)
			phone := host.Feishu.Private(host.Owner, host.Bot)
			host.Serve()
			host.Bot.WaitOnline()
			pipe(t, host.Command("chat", "--session", runnertest.Project+":local:other", "-m", "say elsewhere"), "").expect(t, 0, "elsewhere", "")

			tt := open(t, host.Command("chat", "--session", runnertest.Project+":local:desk"))
			tt.say("escalate echo $((6*7))nd")
			tt.sees("Allow once")
			leave(tt)
			phone.WaitButton("Allow once").Click(host.Owner, "Allow once")
			if answer := phone.WaitButton("Continue here"); !strings.Contains(answer.Text, "42nd") || len(phone.BotMessages()) != 2 {
				t.Errorf("the owner got:\n%s", phone)
			}
		})
	}
}
