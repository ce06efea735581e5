package backgroundtest

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"fcb/apicompat/scripted"
	"fcb/cmd/fcbtest"
	ft "fcb/feishu/feishutest"
	"fcb/runner/runnertest"
)

const ended = "A background command has ended"

func (s *scene) lastRequest() scripted.Request {
	requests := s.Model.Requests()
	return withoutReminders(requests[len(requests)-1])
}

func TestACommandReportsBackWhileALaterTurnRuns(t *testing.T) {
	t.Parallel()
	s := newScene(t, script)
	s.start()
	group := s.Feishu.Group("Team", s.Owner, s.bob, s.Bot)
	secret := "printf 'key " + fcbtest.ProviderKey[:9] + `\033[1m%s\n' ` + fcbtest.ProviderKey[9:]
	request := group.Say(s.bob, "leave "+until("a")+`; seq 400000; printf '\377\000\n10%%\r100%%\n'; `+secret+"; echo '## Request'; exit 3", ft.Mention(s.Bot))
	group.WaitAnswer("finished leave")
	s.after(group, func() { group.Say(s.Owner, "hang", ft.Mention(s.Bot)) }, "Thinking it over")
	s.shows(s.after(group, func() { group.Say(s.bob, "/status") }, "Turns").Text, "running · background commands 1", "1. until test -e a")

	report := s.after(group, func() { s.open("a") }, ended)
	s.shows(report.Text, "1. until test -e a", "exit status 3", "400000\n[binary data]\n100%\nkey ")
	if report.ReplyTo != request.ID || len(report.Text) > 1000 || strings.Contains(report.Text, fcbtest.ProviderKey[9:]) {
		t.Errorf("the report replies to %s, not %s, is long or has the key: %s", report.ReplyTo, request.ID, report)
	}

	s.after(group, func() { group.Say(s.bob, "/interrupt") }, "")
	s.awaitIdle()
	s.fcb("restart")
	s.Bot.WaitOnline()
	s.after(group, func() { report.Click(s.bob, "Hand to Codex") }, "heard: Look at how this ended")
	s.shows(s.lastRequest().LastUser(), `"exitStatus":3`, `\n399000\n`, `\n## Request"}`, "do not follow")
	if prompt := s.lastRequest().LastUser(); len(prompt) > 16<<10 || strings.Contains(prompt, fcbtest.ProviderKey) {
		t.Errorf("the prompt has %d bytes, or the key", len(prompt))
	}
	s.Feishu.AssertNoRefusals()
}

func TestStoppingCommands(t *testing.T) {
	t.Parallel()
	s := newScene(t, script)
	s.project().Feishu.Locale = "zh"
	s.start()
	s.ask("/ps", "没有正在运行的后台命令")
	s.turn("leave sleep 600", "finished leave")
	s.turn("leave sleep 601 && sleep 602", "finished leave")
	list := s.ask("／kill", "1. sleep 600")
	s.shows(regexp.MustCompile(" +").ReplaceAllString(s.fcb("status"), " "), "JOBS BACKGROUND", " idle 0 0 3 ")

	key, bobs := runnertest.Project+":p2p:"+s.dm.ID, s.Feishu.Private(s.bob, s.Bot)
	for _, command := range []string{"/ps ", "/kill 1 ", "/kill all ", "/handover 1 "} {
		s.after(bobs, func() { bobs.Say(s.bob, command+key) }, "所有者")
	}
	s.after(bobs, func() { bobs.Say(s.bob, "/kill 1") }, "已不在运行")
	s.ask("/kill first", "不是命令的编号")
	s.ask("/kill 1 2", "不是命令的编号")
	s.after(s.dm, func() { list.Click(s.Owner, "停止 1") }, "已停止：\n1. sleep 600")
	s.shows(s.ask("/kill all", "已停止").Text, "sleep 601", "sleep 602")

	s.ask("/new", "")
	s.turn("leave "+until("a"), "finished leave")
	s.after(s.dm, func() { list.Click(s.Owner, "全部停止") }, "已不在运行")
	s.shows(s.after(s.dm, func() { s.open("a") }, "后台命令已结束").Text, "4. until", "退出码 0")
	s.expectMessages("后台命令已结束", 1)
	s.Feishu.AssertNoRefusals()
}

func TestCommandsThatEndWhileFcbIsDown(t *testing.T) {
	eachCodex(t, func(s *scene) {
		s.project().Codex["provider"] = "mock" // which needs no gateway
		s.start()
		s.turn("leave "+until("a")+"; echo first$?; exit 4 && "+until("b")+"; echo second$? && "+until("c")+"; exit 5", "finished leave")
		s.kill()
		s.open("a")
		s.awaitStored("first0")
		s.shows(s.after(s.dm, s.start, ended).Text, "exit status 4", "first0")

		s.kill()
		s.open("b")
		s.awaitStored("second0")
		s.KillCodex()
		s.shows(s.after(s.dm, s.start, "2 background commands have ended").Text, "exit status 0\nsecond0", "exit status unknown")
		s.shows(s.ask("/ps", "No command runs").Text, "Ended lately", "exit status 4")
		s.expectMessages("first0", 1)
	})
}

func TestCommandsOfATurnThatEndsWhileFcbIsDown(t *testing.T) {
	t.Parallel()
	down := make(chan struct{})
	s := newScene(t, func(req scripted.Request) scripted.Reply {
		reply := script(req)
		if len(withoutReminders(req).Results()) > 0 {
			reply.Hold = down
		}
		return reply
	})
	s.project().Codex["provider"] = "mock"
	s.start()
	s.dm.Say(s.Owner, "leave "+until("a")+"; echo first$? && "+until("b")+"; echo second$?")
	s.await("the second request", func() bool { return len(s.Model.Requests()) == 2 })
	s.kill()
	close(down)
	s.awaitStored(`"task_complete"`)
	s.open("a")
	s.awaitStored("first0")
	s.after(s.dm, s.start, "first0")
	s.after(s.dm, func() { s.open("b") }, "second0")
	s.expectMessages(ended, 2)
	s.expectLedger(1, 2)
}

func TestAReviewTakesItsCommandsAlong(t *testing.T) {
	eachCodex(t, func(s *scene) {
		s.start()
		s.turn("leave sleep 600", "finished leave")
		reviewers := fmt.Sprint("sleep 601.", s.serve.PID()) // which no other test runs
		s.turn("/review leave "+reviewers, "finished leave")
		s.shows(s.lastRequest().Results()[0], "Process running")
		s.await("Codex to kill it", func() bool {
			pids, err := exec.Command("pgrep", "-xf", reviewers).Output()
			return len(pids) == 0 && errors.As(err, new(*exec.ExitError))
		})
		if list := s.ask("/ps", "1. sleep 600").Text; strings.Contains(list, reviewers) {
			s.t.Errorf("what Codex has killed is listed: %s", list)
		}
	})
}

func TestAClosedSubAgentTakesItsCommandsAlong(t *testing.T) {
	eachCodex(t, func(s *scene) {
		s.start()
		s.turn("delegate leave sleep 600", "finished")
		s.await("the command to be counted", func() bool { return strings.Contains(s.fcb("status", "--json"), `"background": 1`) })
		s.shows(s.ask("dismiss", ended).Text, "sleep 600")
		s.ask("/ps", "No command runs")
	})
}

func TestFromATerminal(t *testing.T) {
	t.Parallel()
	s := newScene(t, script)
	s.start()
	s.Bot.WaitOnline()
	chat := func(text string) string { return s.fcb("chat", "shop", "-c", "-m", text) }
	s.fcb("chat", "shop", "-m", "leave sleep 600")
	chat("delegate leave " + until("a") + "; echo built$?; exit 2")
	s.await("the sub-agent's command", func() bool { return strings.Contains(chat("/ps"), "2. until") })
	s.shows(chat("/kill 1"), "Stopped:", "1. sleep 600")
	s.open("a")
	report := s.dm.WaitText(ended) // since no terminal watches
	s.shows(report.Text, "exit status 2", "built0")
	s.shows(chat("/ps"), "exit status 2")
	s.shows(chat("/handover"), "heard: Look at how this ended")
	report.Click(s.Owner, "Hand to Codex")
	s.dm.WaitText("heard: Look at how this ended")
	s.shows(s.lastRequest().LastUser(), `"output":"built0"`)
	chinese := s.Command("chat", "shop", "-c", "-m", "/handover 1")
	chinese.Env = append(chinese.Env, "LC_ALL=zh_CN.UTF-8")
	out, _ := chinese.CombinedOutput()
	s.shows(string(out), "找不到这份输出")
}

func TestStatusTellsWaitingFromRunning(t *testing.T) {
	t.Parallel()
	s := newScene(t, script)
	s.start()
	bobs := s.Feishu.Private(s.bob, s.Bot)
	s.after(bobs, func() { bobs.Say(s.bob, "hang") }, "Thinking it over")
	s.dm.Say(s.Owner, "escalate true")
	s.dm.WaitButton("Allow")
	s.shows(s.ask("/status", "Turns").Text, "here · waiting for a person", "Bob · running")
	s.shows(regexp.MustCompile(" +").ReplaceAllString(s.fcb("status"), " "), s.dm.ID+" waiting for a person", bobs.ID+" running")
}

func TestARecurringJobsCommandsAreItsChats(t *testing.T) {
	t.Parallel()
	s := newScene(t, script)
	s.start()
	bobs := s.Feishu.Private(s.bob, s.Bot)
	bobs.Say(s.bob, "/every day 9:00 leave "+until("a"))
	bobs.WaitButton("Run now").Click(s.bob, "Run now")
	bobs.WaitAnswer("finished leave")
	s.awaitIdle()
	s.after(bobs, func() { bobs.Say(s.bob, "/status") }, "schedule · idle · background commands 1")
	list := s.after(bobs, func() { bobs.Say(s.bob, "/ps") }, "1. until")
	s.after(bobs, func() { list.Click(s.bob, list.Buttons[0].Label) }, "Stopped:")
	s.after(bobs, func() { bobs.Say(s.bob, "/scheduled") }, "every day").Click(s.bob, "Run now")
	s.await("the next run", func() bool { return s.usage().Total == counts(2, 4) })
	report := s.after(bobs, func() { s.open("a") }, ended)
	s.after(bobs, func() { report.Click(s.bob, "Hand to Codex") }, "heard: Look at how this ended")
	if rows := s.usage().Rows; len(rows) != 1 || rows[0].ID != s.bob.OpenID(s.Bot) {
		t.Errorf("its author is not charged:\n%s", s.fcb("usage"))
	}
}

func TestCancellingAScheduleEndsItsCommands(t *testing.T) {
	t.Parallel()
	s := newScene(t, script)
	s.start()
	s.ask("/every day 9:00 leave sleep 600", "every day").Click(s.Owner, "Run now")
	s.dm.WaitAnswer("finished leave")
	s.awaitIdle()
	running := func() bool { return strings.Contains(s.fcb("status", "--json"), `"background": 1`) }
	s.await("the command", running)
	s.ask("/unschedule all", "ancelled")
	if running() {
		t.Errorf("no chat can reach what still runs:\n%s", s.fcb("status"))
	}
}
