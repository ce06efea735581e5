//go:build linux

package survivaltest

import (
	"syscall"
	"testing"

	"fcb/feishu/feishutest"
	"fcb/runner/control"
)

func TestSIGTERMKeepsItsPromiseWhileAHungCodexIsAdopted(t *testing.T) {
	t.Parallel()
	s := newScene(t, patient)
	s.start()
	s.say("run " + gated)
	s.awaitStart()
	codex := s.codex()
	silence := make(chan struct{})
	defer close(silence)
	s.Feishu.Fail(feishutest.Fault{Hold: silence}, feishutest.ReplyMessage) // so that delivery takes all the time that it is given
	s.chat.Say(s.Owner, "/whoami").WaitAck()
	s.until("its reply to be owed", func() bool {
		status, err := control.NewClient(s.Config).Status(t.Context())
		return err == nil && status.Bots[0].Owed > 0
	})
	s.kill()
	s.must(syscall.Kill(codex, syscall.SIGSTOP))
	s.start()
	s.Bot.WaitOnline()
	s.must(s.serve.Stop())
	s.awaitExit(codex)
}
