package scripttest

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	ft "fcb/feishu/feishutest"
	"fcb/runner"
	"fcb/runner/repo/repotest"
	"fcb/runner/runnertest"
	"fcb/runner/turn"
)

func local(name string) string { return runnertest.Project + ":local:" + name }

// leave sends a message as a terminal that watches until an event of a kind, and then goes away.
func (s *scene) leave(session, text string, after turn.Kind) {
	s.t.Helper()
	ctx, cancel := context.WithCancel(s.t.Context())
	defer cancel()
	events, err := s.client.Watch(ctx, session)
	s.must(err)
	s.must(s.client.Submit(ctx, runner.Input{Session: session, Text: text}))
	for e := range events {
		if e.Kind == after {
			return
		}
	}
	s.t.Fatalf("no %s event has come", after)
}

// click waits until fcb has noted the message as its own, which takes less time than a person does.
func (s *scene) click(m ft.Message, user *ft.User, label string) {
	s.t.Helper()
	s.settle()
	if toast := m.Click(user, label); toast.Type != "success" {
		s.t.Fatalf("%s: %s", label, toast.Content)
	}
}

func TestALeftTurnGoesToTheOwnersOnceAcrossKills(t *testing.T) {
	s := newScene(t, "en")
	ann, anns := s.addAnn()
	s.project.Notify = s.Feishu.NewUser("No owner").OpenID(s.Bot)
	s.restart()
	s.leave(local("main"), "escalate echo $((6*7))nd", turn.Asked)
	s.restart()
	first, second := s.chat.WaitButton("Allow once"), anns.WaitButton("Allow once")
	if want := runnertest.Project + " · terminal · escalate echo"; !strings.Contains(first.Text, want) {
		t.Errorf("the card does not say %q: %s", want, first.Text)
	}
	s.restart()
	second.Click(ann, "Allow once")
	first.Wait("the card to settle", func(m ft.Message) bool { return strings.Contains(m.Text, "Allowed once") })
	s.until("the turn to end", func(ctx context.Context) bool {
		info, err := s.client.Session(ctx, local("main"))
		return err == nil && info.Running == ""
	})
	s.restart()
	for _, chat := range []*ft.Chat{s.chat, anns} {
		chat.WaitButton("Continue here")
		s.count(chat, 1, "42nd", "Run this command?")
	}

	s.click(anns.WaitButton("Continue here"), ann, "Continue here")
	anns.WaitAnswer("Resumed: escalate echo")
	anns.Say(ann, "and now")
	anns.WaitAnswer("heard: and now")
	if requests := s.Model.Requests(); !requests[len(requests)-1].Contains("42nd") {
		t.Error("the conversation has not come along")
	}
	s.Feishu.AssertNoRefusals()
}

func TestAnOwnerOutOfReachHoldsUpNobodyAndTheTerminalCanStillDecide(t *testing.T) {
	s := newScene(t, "en")
	const unreachable = "ou_0"
	s.project.Feishu.Owners = append(s.project.Feishu.Owners, unreachable)
	s.Feishu.Intercept(func(call ft.Call) (fault ft.Fault) {
		if strings.Contains(call.Body, `"`+unreachable+`"`) {
			fault.Code = 230013
		}
		return fault
	})
	s.restart()
	gate := s.newGate()
	s.leave(local("main"), "escalate"+strings.TrimPrefix(gate.request(), "run"), turn.Asked)
	card := s.chat.WaitButton("Allow once")

	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	events, err := s.client.Watch(ctx, local("main"))
	s.must(err)
	for e := range events {
		if e.Kind == turn.Asked {
			s.must(s.client.Decide(ctx, e.Session, turn.Decision{Prompt: e.Prompt.ID, Choice: turn.Allow, By: "the desk"}))
			hangUp()
		}
	}
	card.Wait("the card to settle", func(m ft.Message) bool { return strings.Contains(m.Text, "Allowed once · the desk") })
	gate.open()
	s.chat.WaitAnswer("42nd")
}

func TestATerminalThatStaysCausesNoMessage(t *testing.T) {
	s := newScene(t, "en")
	s.restart()
	s.launch(s.Command("chat", "-m", "hello")).expect(0, "heard: hello")

	gate := s.newGate()
	waiting := s.launch(s.Command("chat", "-m", gate.request()))
	gate.await()
	s.launch(s.Command("restart")).expect(0, "Restarted")
	gate.open()
	waiting.expect(0, "42nd")

	s.leave(local("stopped"), "hang", turn.TextDelta)
	s.must(s.client.Interrupt(t.Context(), local("stopped"), ""))

	gate = s.newGate()
	lost := s.launch(s.Command("chat", "-m", gate.request()))
	gate.await()
	s.must(lost.Process.Kill())
	_ = lost.Wait()
	gate.open()
	s.chat.WaitAnswer(filepath.Base(gate.name)) // what the others might cause would be due before this
	if s.settle(); len(s.chat.BotMessages()) != 1 {
		t.Errorf("the owner got:\n%s", s.chat)
	}
}

func TestTheOwnerWhomNotifyNamesGetsQuestionsAndFiles(t *testing.T) {
	s := newScene(t, "zh")
	ann, anns := s.addAnn()
	s.project.Notify = ann.OpenID(s.Bot)
	s.ConfigureCodex("features.default_mode_request_user_input = true")
	repotest.At(t, s.Project().Path).Write("report.txt", "all 9 pass")
	s.restart()
	for name, text := range map[string]string{
		"file":     `call send_file {"path":"report.txt"}`,
		"question": `call request_user_input {"questions":[{"id":"q","header":"颜色","question":"哪种颜色？","options":[{"label":"红","description":"暖"},{"label":"蓝","description":"冷"}]}]}`,
	} {
		s.must(s.client.Submit(t.Context(), runner.Input{Session: local(name), Text: text})) // nobody ever watches
	}
	anns.Wait("the file", func(m ft.Message) bool { return string(m.Data) == "all 9 pass" })
	anns.WaitButton("蓝").Click(ann, "蓝")
	anns.Wait("the answer", func(m ft.Message) bool {
		_, continues := m.Button("在这里继续")
		return continues && strings.Contains(m.Text, "终端 · call request_user_input") && strings.Contains(m.Text, `["蓝"]`)
	})

	s.must(s.client.Submit(t.Context(), runner.Input{Session: local("file"), Text: "hang"}))
	s.until("the model to be asked", func(context.Context) bool {
		requests := s.Model.Requests()
		return requests[len(requests)-1].LastUser() == "hang"
	})
	s.must(s.serve.Stop())
	anns.WaitText("终端 · hang")
	if len(s.chat.BotMessages()) > 0 {
		t.Errorf("the other owner got:\n%s", s.chat)
	}
}

func TestATerminalsTaskGoesOnInThePrivateChat(t *testing.T) {
	s := newScene(t, "en")
	repo := repotest.Init(t, s.Project().Path, map[string]string{"README.md": "shop\n"})
	s.restart()
	_, err := s.client.Execute(t.Context(), runner.Input{Session: local("main"), Text: "/task run echo $((6*7))nd >made"})
	s.must(err)
	answer := s.chat.WaitButton("Continue here")
	s.click(answer, s.Owner, "Diff")
	s.chat.WaitAnswer("made")

	s.click(answer, s.Owner, "Continue here")
	entered := s.chat.WaitButton("Back to")
	s.chat.Say(s.Owner, "run sed s/^/found/ made")
	s.chat.WaitAnswer("found42nd")
	s.click(entered, s.Owner, "Back to")
	s.chat.WaitAnswer("Now in " + runnertest.Project)
	s.chat.Say(s.Owner, "run touch home")
	s.until("the chat to work in the project again", func(context.Context) bool { return repo.Exists("home") })
	s.Feishu.AssertNoRefusals()
}

func TestATerminalsScheduleReportsToTheOwners(t *testing.T) {
	s := newScene(t, "en")
	s.restart()
	execute := func(text string) runner.Reply {
		reply, err := s.client.Execute(t.Context(), runner.Input{Session: local("main"), Text: text})
		s.must(err)
		return reply
	}
	run := execute("/every day 02:30 fail no luck").Actions[0].Text
	for n := 1; n <= 3; n++ {
		execute(run)
		s.Feishu.Wait("a run's failure", func() bool { return len(s.chat.BotMessages()) >= n })
	}
	s.count(s.chat, 3, "schedule · fail no luck")
	s.click(s.chat.WaitButton("Resume"), s.Owner, "Resume")
	s.chat.WaitAnswer("02:30")
}

func TestAFormerOwnerCannotGoOnInTheTaskOfAnotherChat(t *testing.T) {
	s := newScene(t, "en")
	ann, anns := s.addAnn()
	repotest.Init(t, s.Project().Path, map[string]string{"README.md": "shop\n"})
	s.restart()
	s.chat.Say(s.Owner, "/task say the plan")
	s.chat.WaitAnswer("test-model")
	sessions, err := s.client.Sessions(t.Context())
	s.must(err)
	s.must(s.client.Submit(t.Context(), runner.Input{Session: sessions[0].Key, Text: "from the desk"}))
	s.click(anns.WaitButton("Continue here"), ann, "Continue here")
	anns.WaitButton("Back to")

	owners := s.project.Feishu.Owners
	s.project.Feishu.Owners, s.project.Feishu.AllowFrom = owners[:1], owners[1:]
	s.launch(s.Command("reload")).expect(0, "")
	anns.Say(ann, "what was the plan?")
	anns.WaitAnswer("Send /tasks off")
	anns.Say(ann, "/tasks off")
	anns.WaitAnswer("Now in " + runnertest.Project)
	anns.Say(ann, "at home")
	anns.WaitAnswer("heard: at home")
	s.count(anns, 0, "heard: what was the plan?")
}

func TestTheEndOfATerminalsBackgroundCommandGoesToTheOwners(t *testing.T) {
	s := newScene(t, "en")
	s.restart()
	gate := s.newGate()
	command := strings.TrimPrefix(gate.request(), "run ")
	s.leave(local("main"), `call exec_command {"yield_time_ms":250,"cmd":"`+command+`"}`, turn.Ended)
	gate.open()
	s.until("the command to end", func(ctx context.Context) bool {
		info, err := s.client.Session(ctx, local("main"))
		return err == nil && info.Background == 0
	})
	s.restart()
	report := s.chat.WaitButton("Hand to Codex")
	s.count(s.chat, 1, "42nd", runnertest.Project+" · terminal · call exec_command")

	s.click(report, s.Owner, "Hand to Codex")
	s.chat.WaitAnswer("heard: ")
	if requests := s.Model.Requests(); !requests[len(requests)-1].Contains(`"exitStatus":0,"output":"42nd`) {
		t.Errorf("the output has not reached the model:\n%s", s.chat)
	}
	s.Feishu.AssertNoRefusals()
}

func TestOnlyAnOwnerContinuesAConversationAndOnlyInPrivate(t *testing.T) {
	s := newScene(t, "en")
	s.AddToBot("pay")
	bob := s.Feishu.NewUser("Bob")
	s.project.Feishu.AllowFrom = []string{bob.OpenID(s.Bot)}
	bobs, group := s.Feishu.Private(bob, s.Bot), s.Feishu.Group("team", s.Owner, s.Bot)
	s.restart()
	const terminal = "pay:local:main"
	s.leave(terminal, "the plan", turn.Ended)
	info, err := s.client.Session(t.Context(), terminal)
	s.must(err)

	resume := "/resume " + terminal + " " + info.Thread
	bobs.Say(bob, resume)
	bobs.WaitAnswer("Only an owner")
	group.Say(s.Owner, resume, ft.Mention(s.Bot))
	group.WaitAnswer("only in a private chat")
	s.chat.Say(s.Owner, resume)
	s.chat.WaitAnswer("Resumed: the plan")
	s.chat.Say(s.Owner, "/whoami")
	s.chat.WaitAnswer("pay:p2p:" + s.chat.ID)
}

func TestWhatIsStillOwedSkipsAnOwnerWhoIsRemoved(t *testing.T) {
	s := newScene(t, "en")
	ann, anns := s.addAnn()
	s.restart()
	heal := s.Feishu.Fail(ft.Fault{Status: 503}, ft.SendMessage)
	for name, text := range map[string]string{"answer": "the plan", "approval": "escalate echo the plan"} {
		s.must(s.client.Submit(t.Context(), runner.Input{Session: local(name), Text: text}))
	}
	s.Feishu.Wait("both to be tried for Ann", func() bool {
		tried := func(text string) bool {
			return slices.ContainsFunc(s.Feishu.Calls(), func(call ft.Call) bool {
				return strings.Contains(call.Body, ann.OpenID(s.Bot)) && strings.Contains(call.Body, text)
			})
		}
		return tried("heard: the plan") && tried("Allow once")
	})
	s.project.Feishu.Owners = s.project.Feishu.Owners[:1]
	s.launch(s.Command("reload")).expect(0, "")
	heal()
	s.chat.WaitAnswer("heard: the plan")
	s.chat.WaitButton("Allow once").Click(s.Owner, "Allow once")
	s.chat.WaitAnswer("ran: ")
	s.count(anns, 0, "the plan")
	s.Feishu.AssertNoRefusals()
}
