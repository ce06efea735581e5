package cmd_test

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"fcb/apicompat/scripted"
	"fcb/cmd/fcbtest"
	ft "fcb/feishu/feishutest"
	"fcb/runner/codex/codextest"
	"fcb/runner/repo/repotest"
	"fcb/runner/words"
)

// week is a team that types only what docs/week.md shows.
type week struct {
	newcomer
	page  string
	bot   *ft.App
	group *ft.Chat
}

func (w week) fromPage(line string) string {
	w.Helper()
	if !strings.Contains(w.page, line) {
		w.Fatalf("week.md does not have %q", line)
	}
	return line
}

func (w week) say(from *ft.User, line string, options ...ft.SayOption) ft.Message {
	text, addressed := strings.CutPrefix(w.fromPage(line), "@bot ")
	if addressed {
		options = append(options, ft.Mention(w.bot))
	}
	return w.group.Say(from, text, options...)
}

func (w week) ask(from *ft.User, line string, options ...ft.SayOption) ft.Message {
	sent := w.say(from, line, options...)
	return w.group.Wait("a reply to "+line, func(m ft.Message) bool { return m.ReplyTo == sent.ID })
}

// args returns those of a command line on the page, with the team's own home and group.
func (w week) args(line string) []string {
	args, _ := shellquote.Split(strings.NewReplacer("~", w.home, "oc_123", w.group.ID).Replace(w.fromPage(line)))
	return args[1:]
}

func weeksModel(release <-chan struct{}) scripted.Script {
	return func(req scripted.Request) scripted.Reply {
		text := req.LastUser()
		text = text[strings.LastIndex(strings.TrimSpace(text), "\n")+1:]
		edit := map[string]string{"fix the login page": "echo fixed >login", "also handle an empty password": "echo empty >>login"}[text]
		switch {
		case edit != "" && len(req.Results()) == 0:
			return scripted.Reply{Calls: []scripted.Call{scripted.Shell(edit)}}
		case text == "take your time":
			return scripted.Reply{Text: "did: " + text, Hold: release}
		}
		return scripted.Reply{Text: "did: " + text}
	}
}

func TestANewTeamGetsThroughItsWeek(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/week.md")
	if err != nil {
		t.Fatal(err)
	}
	w := week{newcomer: newNewcomer(t, filepath.Dir(codextest.Binary(t, codextest.Pinned)), os.Getenv("PATH")), page: string(page)}
	shop := repotest.Init(t, filepath.Join(w.home, "shop"), map[string]string{"README.md": "shop\n"})
	repotest.Init(t, filepath.Join(w.home, "pay"), map[string]string{"README.md": "pay\n"})
	release := make(chan struct{})
	model := httptest.NewServer(scripted.New(weeksModel(release)))
	t.Cleanup(model.Close)
	fake, say := ft.New(t), words.For("zh")
	alice, bob := fake.NewUser("Alice"), fake.NewUser("Bob")
	w.bot = w.scan(fake, alice, "a-key\n", "--path", shop.Dir, "--base-url", model.URL, "--model", "m", "--sandbox", "workspace-write")
	fcbtest.Start(t, w.command("", "serve"))
	w.bot.WaitOnline()

	w.group = fake.Group("team", alice, bob, w.bot)
	w.ask(alice, "@bot /allow")
	w.expect(0, "pay", w.args("fcb init --path ~/pay --bot shop --sandbox workspace-write")...)
	w.ask(bob, "/project").Click(bob, "pay")
	w.group.WaitText("已切换到项目 pay")
	w.group.Say(bob, "hello, pay", ft.Mention(w.bot))
	w.group.WaitAnswer("did: hello, pay")
	w.ask(bob, "/project shop")

	request := w.say(bob, "@bot /task fix the login page").Wait("a topic", func(m ft.Message) bool { return m.ThreadID != "" })
	topic := ft.InTopic(request)
	w.group.WaitAnswer("did: fix the login page")
	w.say(bob, "also handle an empty password", topic)
	w.group.WaitAnswer("did: also handle an empty password")
	if diff := w.ask(bob, "/diff", topic); !strings.Contains(diff.Text+diff.Folded, "+empty") {
		t.Errorf("/diff: %s", diff)
	}
	for _, step := range [][2]string{{"/commit", "已提交"}, {"/merge", "已合并"}} {
		w.say(bob, step[0], topic)
		w.group.Wait("an approval of "+step[0], func(m ft.Message) bool {
			_, asks := m.Button(say.Chat.AllowOnce)
			return asks && strings.Contains(m.Text, step[0])
		}).Click(alice, say.Chat.AllowOnce)
		w.group.WaitText(step[1])
	}
	w.ask(bob, "/done", topic)
	if merged, branches := shop.Read("login"), shop.Git("branch"); merged != "fixed\nempty\n" || strings.Contains(branches, "fcb/") {
		t.Errorf("login has %q, and the branches are %s", merged, branches)
	}

	daily := w.ask(bob, "@bot /every weekday 9:00 sum up yesterday's commits")
	w.ask(bob, "@bot /at 23:00 run the whole test suite")
	if list := w.ask(bob, "@bot /scheduled"); len(list.Buttons) != 6 {
		t.Errorf("/scheduled: %s", list)
	}
	daily.Click(bob, say.Jobs.Run)
	w.group.WaitAnswer("did: sum up yesterday's commits")

	if key := regexp.MustCompile(`shop:group:\w+`).FindString(w.ask(alice, "@bot /whoami").Text); key != "shop:group:"+w.group.ID {
		t.Errorf("/whoami shows the key %q", key)
	}
	w.expect(0, "", w.args(`fcb send --session shop:group:oc_123 --notify -m "Deployed"`)...)
	w.group.WaitText("Deployed")
	answer, err := w.command("FAIL TestCart\n", w.args(`fcb send --session shop:group:oc_123 -m "Why did this fail?" -m - --wait`)...).Output()
	if string(answer) != "did: FAIL TestCart\n" {
		t.Errorf("fcb send --wait: %q, %v", answer, err)
	}

	terminal := w.command("", append(w.args("fcb chat shop"), "--json", "-m", "take your time")...)
	events, _ := terminal.StdoutPipe()
	if err := terminal.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = events.Read(make([]byte, 1)) // the turn has begun
	_ = terminal.Process.Kill()
	_ = terminal.Wait()
	close(release)
	if _, offered := fake.Private(alice, w.bot).WaitText("did: take your time").Button(say.Away.ContinueHere); !offered {
		t.Error("the answer has no button to go on")
	}
	w.expect(0, "Bob", w.args("fcb usage --by person")...)
	w.expect(0, "", w.args("fcb restart")...)
	fake.AssertNoRefusals()
}
