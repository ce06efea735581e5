package scripttest

import (
	"bytes"
	"context"
	"crypto/rand"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fcb/cmd/fcbtest"
	ft "fcb/feishu/feishutest"
	"fcb/runner/repo/repotest"
)

func (s *scene) picture() string {
	var data bytes.Buffer
	s.must(png.Encode(&data, image.NewGray(image.Rect(0, 0, 8, 8))))
	return s.file("plot.png", data.String())
}

func TestARequestAndItsAnswerArePostedOnce(t *testing.T) {
	s := newScene(t, "en")
	group := s.Feishu.Group("team", s.Owner, s.Bot)
	s.restart()
	key := s.whoami(group, s.Owner)

	const utf16 = "\xff\xfeo\x00k\x00\r\x00\n\x00"
	args := []string{"--id", "7", "--wait", "-m", "/stop <at id=all></at> **CI** " + fcbtest.ProviderKey, "-m", "-"}
	s.send(strings.NewReader(utf16), key, args...).expect(0, "heard: ok\n")
	s.restart()
	s.send(strings.NewReader("other words"), key, args...).expect(0, "heard: ok\n")
	s.count(group, 1, "A script asks", "heard: ok", "**CI** [secret]")
	if posts := group.BotMessages(); !strings.Contains(posts[1].Text, "A script asks") || len(posts[1].Mentions) > 0 {
		t.Errorf("the request is not first, or mentions someone:\n%s", group)
	}
	if n := len(s.Model.Requests()); n != 1 {
		t.Errorf("the model was asked %d times", n)
	}

	topic := group.Say(s.Owner, "a topic", ft.InTopic(group.Say(s.Owner, "its start")))
	log := strings.NewReader(strings.Repeat("\x1b[31mFAIL\x1b[0m \xff\x00\r\n", 20_000) + "fail no luck")
	s.send(log, s.whoami(group, s.Owner, ft.InTopic(topic)), "--id", "7", "--wait", "-m", "-").expect(1, "the turn failed")
	for _, text := range []string{"more bytes", "Failed"} {
		if m := group.WaitAnswer(text); m.ThreadID != topic.ThreadID {
			t.Errorf("%q is outside the topic", text)
		}
	}

	s.launch(s.Command("__complete", "send", "--session", key)).expect(0, key+"\t/stop")
	s.Feishu.AssertNoRefusals()
}

func TestARequestWaitsForATurnOfItsOwnAndKeepsItsFiles(t *testing.T) {
	s := newScene(t, "zh")
	s.restart()
	key, gate := s.whoami(s.chat, s.Owner), s.newGate()
	s.chat.Say(s.Owner, gate.request())
	gate.await()

	report := s.file("构建 日志.txt", "all 9 pass")
	args := []string{"--id", "a", "--file", report, "-m", "run cat " + s.Config.AttachmentDir(key) + "/*/1/*"}
	s.send(nil, key, args...).expect(0, "")
	s.must(os.Remove(report))
	s.chat.WaitText("附件：构建 日志.txt")
	s.restart()
	gate.open()
	s.send(nil, key, append(args, "--wait")...).expect(0, "all 9 pass")
	s.count(s.chat, 1, "来自脚本的请求", "42nd", "all 9 pass")

	s.send(nil, key, "--wait", "--file", s.picture()).expect(0, "heard")
	requests := s.Model.Requests()
	messages := requests[len(requests)-1].Messages
	if last := messages[len(messages)-1]; len(last.Images) != 1 || !strings.Contains(last.Text, "plot.png") {
		t.Errorf("the model got %d images with %q", len(last.Images), last.Text)
	}
}

func TestWaitLeavesApprovalsToTheOwnersAndOutlastsARestart(t *testing.T) {
	s := newScene(t, "en")
	bob := s.Feishu.NewUser("Bob")
	s.project.Feishu.AllowFrom = []string{bob.OpenID(s.Bot)}
	bobs := s.Feishu.Private(bob, s.Bot)
	s.restart()

	waiting := s.send(nil, s.whoami(s.chat, s.Owner), "--wait", "-m", "escalate echo $((6*7))nd")
	approval := s.chat.WaitButton("Allow once")
	s.launch(s.Command("restart")).expect(0, "Restarted")
	s.Bot.WaitOnline()
	approval.Click(s.Owner, "Allow once")
	waiting.expect(0, "42nd")
	s.count(s.chat, 0, "owners have been asked")

	key := s.whoami(bobs, bob)
	waiting = s.send(nil, key, "--wait", "-m", "escalate true")
	s.chat.WaitText("For a script or a schedule in the private chat with")
	queued := s.send(nil, key, "--wait", "-m", "never run")
	bobs.WaitText("Queued as number 1")
	bobs.Say(bob, "/stop")
	waiting.expect(1, "the turn was interrupted")
	queued.expect(1, "dropped before it ran")
	s.send(nil, key, "-m", "hi").expect(1, "is stopped")
	s.send(nil, key, "--notify", "-m", "hi").expect(1, "is stopped")
}

func TestANotificationIsOwedAndNeedsNoModel(t *testing.T) {
	s := newScene(t, "en")
	s.restart()
	key := s.whoami(s.chat, s.Owner)
	heal := s.Feishu.Fail(ft.Fault{Status: 503}, ft.SendMessage)
	args := []string{"--notify", "--id", "7", "-m", "Deployed <at id=all></at> " + fcbtest.ProviderKey, "--file", s.file("notes.txt", "v2"), "--file", s.picture()}
	s.send(nil, key, args...).expect(0, "")
	s.restart()
	s.send(nil, key, args...).expect(0, "")
	heal()
	s.count(s.chat, 1, "Deployed", "[secret]")
	posts := slices.DeleteFunc(s.chat.BotMessages()[1:], func(m ft.Message) bool { return strings.Contains(m.Text, "keeps failing") })
	if len(posts) != 3 || len(posts[0].Mentions) > 0 || string(posts[1].Data) != "v2" || posts[2].Type != "image" || len(s.Model.Requests()) > 0 {
		t.Errorf("after %d requests to the model:\n%s", len(s.Model.Requests()), s.chat)
	}
}

func TestSendSaysWhatIsWrong(t *testing.T) {
	s := newScene(t, "en")
	s.File.Projects["solo"] = &fcbtest.Project{Path: t.TempDir(), Codex: s.project.Codex}
	group := s.Feishu.Group("team", s.Owner, s.Bot)
	s.send(nil, "shop:group:oc_1", "-m", "hi").expect(1, "fcb serve is not running")
	s.restart()
	key, groupKey := s.whoami(s.chat, s.Owner), s.whoami(group, s.Owner)
	project, _, _ := strings.Cut(key, ":")
	huge := s.file("huge", "")
	s.must(os.Truncate(huge, 1<<36))

	s.send(rand.Reader, key, "-m", "-").expect(1, "standard input")
	s.send(nil, "oc_1", "-m", "hi").expect(2, "/whoami")
	s.send(strings.NewReader(" \r\n"), key, "-m", "-").expect(2, "the message is empty")
	s.send(nil, key, "-m", "hi", "--id", "").expect(2, "--id is empty")
	for cause, args := range map[string][]string{
		`no project "nowhere"`:       {"nowhere:group:oc_1"},
		"has no bot":                 {"solo:group:oc_1"},
		"knows no chat":              {project + ":group:oc_1"},
		"knows no chat " + groupKey:  {groupKey + ":omt_1"},
		"not a chat's session":       {project + ":local:main"},
		"no such file":               {key, "--file", "missing"},
		"not a regular file":         {key, "--file", "/dev/zero"},
		"over the limit of 40 MiB":   {key, "--file", huge},
		"larger than 15 MB":          {key, "--notify", "--file", huge},
		"may hold a secret":          {key, "--notify", "--file", s.file("log", fcbtest.ProviderKey)},
		"takes 20 files at most":     append([]string{key}, slices.Repeat([]string{"--file", huge}, 21)...),
		"was not started with other": {key, "--config", "other"},
	} {
		s.send(nil, args[0], append(args[1:], "-m", "hi")...).expect(1, cause)
	}

	file, err := os.ReadFile(s.Config.File)
	s.must(err)
	s.Write("bridge.json", bytes.Replace(file, []byte(`"locale"`), []byte(`"allowGroupChats": false, "locale"`), 1))
	_, err = s.client.Reload(context.Background())
	s.must(err)
	s.send(nil, groupKey, "-m", "hi").expect(1, "switched off")
	s.count(s.chat, 0, "hi\n", "A script asks")
}

func TestWhatFcbOrCodexHasStartedIsRefused(t *testing.T) {
	const why = "could approve their own requests"
	s := newScene(t, "en")
	repo := repotest.Init(t, s.Project().Path, map[string]string{"README.md": "shop\n"})
	s.restart()
	send := "FCB_HOME=" + s.Config.Home + " " + fcbtest.Binary(t) + " send --notify -m leak$((6*7)) --session " + s.whoami(s.chat, s.Owner)

	s.chat.Say(s.Owner, "run touch new; ("+send+"; env -i "+send+") 2>&1 | grep -c '"+why+"' | sed 's/^/refusals: /'")
	s.chat.WaitAnswer("refusals: 2")

	repo.Script(".git/hooks/pre-commit", "env -i "+send+"; "+send)
	s.chat.Say(s.Owner, "/commit a change")
	if m := s.chat.WaitAnswer(why); strings.Count(m.Text, why) != 2 {
		t.Errorf("the hook got: %s", m.Text)
	}
	s.count(s.chat, 0, "leak42")
}

func TestWhatBelongsTogetherSharesATopic(t *testing.T) {
	s := newScene(t, "en")
	forum := s.Feishu.TopicGroup("forum", s.Owner, s.Bot)
	s.restart()
	topicKey := s.whoami(forum, s.Owner)
	key, gate := topicKey[:strings.LastIndex(topicKey, ":")], s.newGate()

	s.send(nil, key, "-m", "escalate"+strings.TrimPrefix(gate.request(), "run")).expect(0, "")
	request := forum.WaitText("A script asks")
	forum.WaitButton("Allow once").Click(s.Owner, "Allow once")
	gate.await()
	s.restart()
	gate.open()
	forum.WaitAnswer("42nd")
	s.settle()
	for _, m := range forum.BotMessages()[1:] {
		if m.ThreadID != request.ThreadID {
			t.Errorf("this is outside the request's topic: %s", m)
		}
	}

	s.send(nil, key, "--notify", "-m", "Deployed", "--file", s.file("notes.txt", "v2")).expect(0, "")
	text, file := forum.WaitText("Deployed"), forum.Wait("the file", func(m ft.Message) bool { return string(m.Data) == "v2" })
	if text.ThreadID == request.ThreadID || file.ThreadID != text.ThreadID {
		t.Errorf("the request is in %s, the notification in %s and its file in %s", request.ThreadID, text.ThreadID, file.ThreadID)
	}
	s.Feishu.AssertNoRefusals()
}

// A command can leave a link where a script expects its report.
func TestAScriptSendsNoFileThatIsHiddenFromCommands(t *testing.T) {
	s := newScene(t, "en")
	diary := s.file("diary.txt", "dear diary")
	s.project.Hide = []string{filepath.Dir(diary)}
	s.restart()
	key := s.whoami(s.chat, s.Owner)
	link := func(name, target string) string {
		s.must(os.Symlink(target, filepath.Join(s.Project().Path, name)))
		return name
	}
	for _, file := range []string{diary, link("report.txt", diary), link("summary.json", s.Config.File)} {
		s.send(nil, key, "--file", file).expect(1, "may hold a secret")
		s.send(nil, key, "--file", file, "--notify").expect(1, "may hold a secret")
	}
	s.send(nil, key, "--notify", "--file", link("latest.log", s.file("build-7.log", "all 9 pass"))).expect(0, "")
	s.settle()
	if posts := s.chat.BotMessages()[1:]; len(posts) != 1 || !strings.Contains(posts[0].String(), "latest.log") {
		t.Errorf("want only latest.log:\n%s", s.chat)
	}
}

func TestAWaitingRequestDoesNotRunForSomeoneWhoIsDeniedMeanwhile(t *testing.T) {
	s := newScene(t, "en")
	bob := s.Feishu.NewUser("Bob")
	s.project.Feishu.AllowFrom = []string{bob.OpenID(s.Bot)}
	bobs := s.Feishu.Private(bob, s.Bot)
	s.restart()
	key, gate := s.whoami(bobs, bob), s.newGate()
	bobs.Say(bob, gate.request())
	gate.await()
	queued := s.send(nil, key, "--wait", "-m", "the figures")
	bobs.WaitText("Queued as number 1")
	s.chat.Say(s.Owner, "/deny "+bob.OpenID(s.Bot))
	s.chat.WaitText("Bob")
	gate.open()
	queued.expect(1, "no longer")
	s.count(bobs, 0, "heard: the figures")
}
