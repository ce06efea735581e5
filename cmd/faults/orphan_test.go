package faults

import (
	"encoding/json"
	"syscall"
	"testing"

	"fcb/cmd/fcbtest"
	"fcb/runner/control"
	"fcb/runner/runnertest"
)

func status(t *testing.T, host *fcbtest.Host) (status control.Status) {
	t.Helper()
	out, err := host.Command("status", "--json").Output()
	must(t, err)
	must(t, json.Unmarshal(out, &status))
	return status
}

func TestAHungCodexDoesNotKeepItsThreadsAfterFcbIsKilled(t *testing.T) {
	host := fcbtest.NewHost(t, runnertest.Obey)
	serve := host.Serve()
	chat := host.Feishu.Private(host.Owner, host.Bot)
	chat.Say(host.Owner, "remember this")
	chat.WaitAnswer("heard: remember this")
	codex := status(t, host).Sessions[0].PID
	if codex == 0 {
		t.Fatal("no Codex holds the thread")
	}
	must(t, syscall.Kill(codex, syscall.SIGSTOP))
	t.Cleanup(func() {
		if t.Failed() {
			_ = syscall.Kill(codex, syscall.SIGCONT) // it then sees that fcb is gone
		}
	})
	serve.Kill()

	host.Serve()
	chat.Say(host.Owner, "are you back")
	chat.WaitAnswer("heard: are you back")
	if requests := host.Model.Requests(); !requests[len(requests)-1].Contains("remember this") {
		t.Error("the conversation was lost")
	}
}
