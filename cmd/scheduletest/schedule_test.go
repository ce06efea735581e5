package scheduletest

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"fcb/apicompat/scripted"
	"fcb/cmd/fcbtest"
	ft "fcb/feishu/feishutest"
	"fcb/runner/control"
	"fcb/runner/repo/repotest"
	"fcb/runner/runnertest"
)

// team is a served bot with its owner, and Bob, who is only allowed.
type team struct {
	*fcbtest.Host
	t         *testing.T
	bob       *ft.User
	dm, group *ft.Chat
	serve     *fcbtest.Serve
}

func newTeam(t *testing.T, locale string) *team {
	t.Parallel()
	host := fcbtest.NewHost(t, runnertest.Obey, ft.WithoutRateLimits())
	tm := &team{Host: host, t: t, bob: host.Feishu.NewUser("Bob")}
	tm.dm, tm.group = host.Feishu.Private(host.Owner, host.Bot), host.Feishu.Group("team", host.Owner, tm.bob, host.Bot)
	bot := &host.File.Projects[runnertest.Project].Feishu
	bot.AllowFrom, bot.Locale, host.File.Timezone = []string{tm.bob.OpenID(host.Bot)}, locale, "Asia/Shanghai"
	tm.serve = host.Serve()
	return tm
}

// replyTo waits for the first finished reply to a message.
func replyTo(chat *ft.Chat, request ft.Message) ft.Message {
	return chat.Wait("a reply", func(m ft.Message) bool { return m.ReplyTo == request.ID })
}

func (tm *team) command(text string) ft.Message { return replyTo(tm.dm, tm.dm.Say(tm.Owner, text)) }

// listShows waits until /scheduled has a text, which the end of a run takes a moment to bring about.
func (tm *team) listShows(text string) ft.Message { return tm.listOfShows("", text) }

func (tm *team) listOfShows(session, text string) ft.Message {
	tm.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		list := tm.command("/scheduled " + session)
		if strings.Contains(list.Text, text) {
			return list
		}
		if time.Now().After(deadline) {
			tm.t.Fatalf("/scheduled lacks %q: %s", text, list.Text)
		}
	}
}

// settled waits until fcb has noted that Feishu has its messages, which no person is quick enough to come before.
func (tm *team) settled() {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if status, err := control.NewClient(tm.Config).Status(tm.t.Context()); err == nil && status.Bots[0].Owed == 0 {
			return
		}
	}
	tm.t.Fatal("messages stay owed")
}

// requests returns those to the model whose last message ends in a text.
func (tm *team) requests(text string) []scripted.Request {
	return slices.DeleteFunc(tm.Model.Requests(), func(r scripted.Request) bool { return !strings.HasSuffix(r.LastUser(), text) })
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

// dueSoon backdates a message, so that "/every 1m" in it is due in a moment.
func dueSoon() ft.SayOption { return ft.SentAt(time.Now().Add(time.Second - time.Minute)) }

func TestARecurringJobRunsApartFromTheChat(t *testing.T) {
	tm := newTeam(t, "en")
	tm.dm.Say(tm.Owner, "hang")
	chatsTurn := tm.dm.WaitText("Thinking it over")
	added := tm.command("/every weekday 9:00 the report")
	contains(t, added.Text, "the report", "every weekday 09:00", " 09:00 Asia/Shanghai")

	added.Click(tm.Owner, "Run now")
	tm.dm.WaitAnswer("heard: the report")
	tm.listShows("done").Click(tm.Owner, "Run now")
	tm.Feishu.Wait("the second run", func() bool { return len(tm.requests("the report")) == 2 })
	for _, request := range tm.requests("the report") {
		if request.Contains("heard: the report") || slices.Contains(request.Texts("user"), "hang") {
			t.Errorf("a run's conversation is not fresh: %q", request.Texts("user"))
		}
	}
	chatsTurn.Now().Click(tm.Owner, "Stop")
	tm.dm.WaitText("Stopped")
	tm.dm.Say(tm.Owner, "unrelated")
	tm.dm.WaitAnswer("heard: unrelated")
	if tm.requests("unrelated")[0].Contains("the report") {
		t.Error("the chat's conversation has the job's")
	}
	tm.Feishu.Wait("the first run to be archived", func() bool {
		archived := 0
		_ = filepath.WalkDir(filepath.Join(tm.CodexHome, "archived_sessions"), func(path string, _ fs.DirEntry, _ error) error {
			archived += strings.Count(path, ".jsonl")
			return nil
		})
		return archived == 1
	})

	tm.listShows("done").Click(tm.Owner, "Pause")
	tm.dm.WaitButton("Resume").Click(tm.Owner, "Cancel")
	tm.dm.WaitText("cancelled: 1")
	tm.listShows("Nothing is scheduled")
}

func TestAJobComesDueOnceAcrossAKill(t *testing.T) {
	tm := newTeam(t, "zh")
	added := replyTo(tm.dm, tm.dm.Say(tm.Owner, "／every　每１分钟，run sleep 1; echo 好了", dueSoon()))
	contains(t, added.Text, "已安排", "每 1 分钟", "下次：")
	tm.Feishu.Wait("the run", func() bool { return len(tm.Model.Requests()) > 0 })
	tm.serve.Kill()
	tm.Serve()
	tm.dm.WaitAnswer("ran: ")
	tm.listShows("已完成")
	if requests := tm.Model.Requests(); len(requests) != 2 {
		t.Errorf("%d requests to the model, want a call and its result", len(requests))
	}
}

func TestAReplyHasTheAnswerEvenWithoutTheScopeToFetchIt(t *testing.T) {
	tm := newTeam(t, "en")
	contains(t, replyTo(tm.group, tm.group.Say(tm.bob, "/every 1m say x")).Text, "@")
	tm.Bot.Revoke("im:message.group_msg")
	tm.group.Say(tm.bob, `/every 1m say 3 tests\nfailed`, ft.Mention(tm.Bot), dueSoon())
	answer := tm.group.WaitAnswer("3 tests\nfailed")
	tm.settled()
	tm.group.Say(tm.bob, "which ones?", ft.Mention(tm.Bot), ft.Quoting(answer))
	tm.group.WaitAnswer("heard: which ones?")
	contains(t, tm.requests("which ones?")[0].LastUser(), `"text":"3 tests\nfailed"`)
}

func TestInATopicTheNextRequestHasTheAnswer(t *testing.T) {
	tm := newTeam(t, "en")
	topics := tm.Feishu.TopicGroup("ops", tm.Owner, tm.Bot)
	root := topics.Say(tm.Owner, "/every 1m the disks", ft.Mention(tm.Bot), dueSoon())
	if answer := topics.WaitAnswer("heard: the disks"); answer.ThreadID != root.ThreadID {
		t.Errorf("the answer is outside the topic: %v", answer)
	}
	tm.settled()
	for i, text := range []string{"which disk?", "and then?"} {
		topics.Say(tm.Owner, text, ft.Mention(tm.Bot), ft.InTopic(root))
		topics.WaitAnswer("heard: " + text)
		if quoted := strings.Contains(tm.requests(text)[0].LastUser(), "heard: the disks"); quoted != (i == 0) {
			t.Errorf("%q quotes the answer: %v", text, quoted)
		}
	}
	contains(t, replyTo(topics, topics.Say(tm.Owner, "/scheduled")).Text, "the disks")
}

func TestAJobThatKeepsFailingPauses(t *testing.T) {
	tm := newTeam(t, "en")
	tm.command("/every day 02:30 fail no such model").Click(tm.Owner, "Run now")
	for runs := 1; runs < 3; runs++ {
		tm.Feishu.Wait("a run", func() bool { return len(tm.Model.Requests()) >= runs })
		tm.listShows("· failed").Click(tm.Owner, "Run now")
	}
	paused := tm.dm.WaitText("failed 3 times in a row")
	tm.listShows("Paused")
	paused.Click(tm.Owner, "Resume")
	tm.listShows(" 02:30 Asia/Shanghai")
}

func TestAJobNeedsItsAuthorAndItsChat(t *testing.T) {
	tm := newTeam(t, "en")
	added := replyTo(tm.group, tm.group.Say(tm.bob, "/every day 9:00 bob's work", ft.Mention(tm.Bot)))
	replyTo(tm.group, tm.group.Say(tm.Owner, "/stop"))
	added.Click(tm.Owner, "Run now")
	tm.group.WaitText("was not run. This session is stopped")
	replyTo(tm.group, tm.group.Say(tm.Owner, "/start"))
	replyTo(tm.group, tm.group.Say(tm.Owner, "/deny "+tm.bob.OpenID(tm.Bot)))
	added.Click(tm.Owner, "Run now")
	tm.group.WaitText("author may no longer")
	if requests := tm.Model.Requests(); len(requests) > 0 {
		t.Errorf("it ran: %q", requests[0].LastUser())
	}
}

func TestAProposalIsStoredOnlyOnceAccepted(t *testing.T) {
	tm := newTeam(t, "en")
	tm.dm.Say(tm.Owner, `call propose_schedule {"when":"every 5s","request":"x"}`)
	tm.dm.WaitAnswer("Not proposed")
	tm.dm.Say(tm.Owner, `call propose_schedule {"when":"every mon,thu 9:00","request":"10:00 stand-up notes"}`)
	tm.dm.WaitAnswer("Nothing is scheduled unless")
	proposal := tm.dm.WaitButton("Accept")
	contains(t, proposal.Text, "every Mon, Thu 09:00", "10:00 stand-up notes")
	contains(t, tm.command("/scheduled").Text, "Nothing is scheduled.")
	proposal.Click(tm.Owner, "Accept")
	contains(t, tm.listShows("every Mon, Thu 09:00").Text, "10:00 stand-up notes")

	tm.dm.Say(tm.Owner, `call propose_schedule {"when":"at 2099-01-31 18:00","request":"say far off"}`)
	tm.dm.WaitText("2099-01-31 18:00 Asia/Shanghai").Click(tm.Owner, "Accept")
	tm.listShows("far off").Click(tm.Owner, "2. Run now")
	tm.dm.WaitText("Running it now: say far off")
}

func TestATerminalSchedulesIntoAChatAndForItself(t *testing.T) {
	tm := newTeam(t, "en")
	tm.dm.Say(tm.Owner, "hello")
	tm.dm.WaitAnswer("heard: hello")
	chat := func(session, text string) string {
		out, err := tm.Command("chat", "--session", session, "-m", text).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v: %s", text, err, out)
		}
		return string(out)
	}
	runNow := func(session, text string) {
		_, rest, _ := strings.Cut(chat(session, text), "/scheduled run ")
		chat(session, "/scheduled run "+rest[:8])
	}
	key := runnertest.Project + ":p2p:" + tm.dm.ID
	runNow(key, "/1-0 delayed")
	tm.dm.WaitText("a scheduled message: delayed")
	tm.dm.WaitAnswer("heard: delayed")
	runNow(key, "/every 2h recurring")
	tm.dm.WaitAnswer("heard: recurring")
	runNow("main", "/every 2h the terminal's own")
	tm.dm.WaitText("heard: the terminal's own")
	contains(t, chat("main", "/at 25:00 x"), "no such date or time", "/at 18:00")
}

func TestRunningAMessageEarlyIsToldOnce(t *testing.T) {
	tm := newTeam(t, "en")
	tm.command("/5-0 early").Click(tm.Owner, "Run now")
	tm.dm.WaitText("Running it now")
	tm.dm.WaitAnswer("heard: early")
	tm.settled()
	for _, m := range tm.dm.Messages() {
		if strings.Contains(m.Text, "scheduled message") {
			t.Errorf("a second notice: %s", m.Text)
		}
	}
}

func TestANumberIsNoID(t *testing.T) {
	tm := newTeam(t, "en")
	tm.command("/every month 31 9:00 first")
	contains(t, tm.command("/unschedule 1").Text, "Name it by its id", "first", "day 31 of each month that has one")
	contains(t, tm.command("/scheduled pause").Text, "/scheduled run ID")
}

func TestUndoThatQuotesAnAnswerTakesBackThatRun(t *testing.T) {
	tm := newTeam(t, "en")
	repo := repotest.Init(t, tm.Project().Path, map[string]string{"README.md": "shop\n"})
	tm.command("/every day 9:00 run touch junk").Click(tm.Owner, "Run now")
	answer := tm.dm.WaitButton("Undo")
	tm.settled()
	tm.dm.Say(tm.Owner, "/undo", ft.Quoting(answer))
	tm.dm.WaitText("Undone")
	if status := repo.Status(); status != "" {
		t.Errorf("git status: %s", status)
	}
}

func TestARunEndsWithItsScheduleOrItsChat(t *testing.T) {
	for _, command := range []string{"/unschedule all", "/interrupt", "/stop"} {
		t.Run(command, func(t *testing.T) {
			tm := newTeam(t, "en")
			tm.command("/every day 9:00 hang").Click(tm.Owner, "Run now")
			run := tm.dm.WaitText("Thinking it over")
			tm.command(command)
			run.Wait("its end", func(m ft.Message) bool { return strings.Contains(m.Text, "Stopped") })
		})
	}
}

func TestAJobRestsOnceTheBotHasLeftItsGroup(t *testing.T) {
	tm := newTeam(t, "en")
	added := replyTo(tm.group, tm.group.Say(tm.Owner, "/every day 9:00 the report", ft.Mention(tm.Bot)))
	_, id, _ := strings.Cut(added.Text, "09:00 · ")
	id = regexp.MustCompile("[0-9a-f]{8}").FindString(id)
	tm.group.Remove(tm.Bot)
	tm.Feishu.Wait("fcb to have the news", func() bool { return tm.Bot.Unacked() == 0 })
	key := runnertest.Project + ":group:" + tm.group.ID
	tm.command("/scheduled run " + id + " " + key)
	tm.listOfShows(key, "no longer in this chat")
}
