package feishu

import (
	"regexp"
	"strings"
	"testing"
	"time"

	ft "fcb/feishu/feishutest"
	"fcb/runner/config"
	"fcb/runner/runnertest"
	table "fcb/runner/words"
)

var engineWords = table.For(config.LocaleEN)

// reply says something, and returns the bot's answer to it once that is no running card.
func reply(chat *ft.Chat, from *ft.User, text string, options ...ft.SayOption) ft.Message {
	m := chat.Say(from, text, options...)
	return chat.Wait("a reply to "+text, func(r ft.Message) bool {
		_, running := r.Button(words.Stop)
		return r.ReplyTo == m.ID && !running
	})
}

var technical = regexp.MustCompile(`o[uc]_|:p2p:|:group:|pid|/tmp|[0-9a-f]{8}|##`)

func wantPlain(t *testing.T, m ft.Message) {
	t.Helper()
	shown := []string{m.Text}
	for _, b := range m.Buttons {
		shown = append(shown, b.Label)
	}
	if found := technical.FindString(strings.Join(shown, "\n")); found != "" {
		t.Errorf("%q is in %q", found, shown)
	}
}

func TestCodexStatusHelpAndResumeSpeakOfNames(t *testing.T) {
	w := newCodexWorld(t, runnertest.Obey).serve()
	team, bobs := w.group(), w.feishu.Private(w.bob, w.app)
	talk(team, w.eve, "some background")
	reply(team, w.bob, "say the cart is fixed", ft.Mention(w.app))
	reply(bobs, w.bob, "/5-0 check the deploy")
	team.Say(w.bob, "hang", ft.Mention(w.app))
	team.WaitText("Thinking it")

	status := reply(w.dm, w.alice, "/status")
	wantIn(t, status.Text, "shop · here · idle", "Elsewhere", "shop · team · Bob · running · hang", "private chat · Bob", "scheduled 1 · check the deploy")
	wantPlain(t, status)
	want(t, "lines", strings.Count(status.Text, "\n") < 10, true)
	wantNotIn(t, reply(bobs, w.bob, "/status").Text, "team")

	inPublic := reply(w.feishu.Group("others", w.alice, w.eve, w.app), w.alice, "/status").Text
	wantIn(t, inPublic, "team · Bob · running")
	wantNotIn(t, inPublic, "hang", "deploy")

	help := reply(w.dm, w.alice, "/help")
	wantIn(t, help.Text, "Common:\n/interrupt", "/new", "\n\nConversation:", "\n\nManaging:", "/allow")
	wantPlain(t, help)

	threads := reply(w.dm, w.alice, "/resume")
	wantPlain(t, threads)
	threads.Click(w.alice, "say the cart is fixed")
	wantPlain(t, w.dm.WaitAnswer("Resumed: say the cart is fixed"))
}

func TestCodexStoppedSessionOffersToStartAgain(t *testing.T) {
	w := newCodexWorld(t, runnertest.Obey).serve()
	reply(w.dm, w.alice, "say hello")
	reply(w.dm, w.alice, "/0-1 say due")
	var answers []ft.Message
	for _, text := range []string{"/stop", "say no", "/review", "/hard", "/1-0 later", "/status"} {
		answer := reply(w.dm, w.alice, text)
		if _, found := answer.Button(engineWords.StartAgain); !found {
			t.Fatalf("%s is answered with %s", text, answer)
		}
		answers = append(answers, answer)
	}
	w.exec(`UPDATE jobs SET due = due - 60000, wake = wake - 60000`)
	reply(w.dm, w.alice, "/1-0 so that the jobs are looked at")
	w.dm.WaitAnswer("A scheduled message was not run").Click(w.alice, engineWords.StartAgain)
	w.dm.WaitAnswer(engineWords.StartedOne)
	wantIn(t, reply(w.dm, w.alice, "say back").Text, "back")
	answers[1].Click(w.alice, engineWords.StartAgain)
	w.dm.WaitAnswer(engineWords.NotStopped)
}

func TestCodexCommandsReachAnotherProjectFromAPrivateChat(t *testing.T) {
	w := newCodexWorld(t, runnertest.Obey)
	w.rig.AddProject("pay")
	pay, settings := w.addBot("pay")
	settings.Owners = append(settings.Owners, w.bob.OpenID(pay))
	w.serve()
	alices, bobs := w.feishu.Private(w.alice, pay), w.feishu.Private(w.bob, pay)
	wantIn(t, reply(w.dm, w.alice, "/cost pay").Text, "not been used")

	reply(bobs, w.bob, "say one")
	wantIn(t, reply(w.dm, w.alice, "/cost pay").Text, "pay · private chat · Bob", "turns: 1")
	question := reply(w.dm, w.alice, "/reset pay") // someone else's conversation is never reset on a guess
	wantPlain(t, question)
	want(t, "choices", len(question.Buttons), 1)

	alices.Say(w.alice, "hang")
	alices.WaitText("Thinking it")
	bobs.Say(w.bob, "hang")
	bobs.WaitText("Thinking it")
	wantIn(t, reply(w.dm, w.alice, "/interrupt pay").Text, "pay · private chat · Alice", engineWords.Interrupting)
	finished(alices, words.Interrupted)
	reply(w.dm, w.alice, "/interrupt pay").Click(w.alice, "Bob")
	finished(bobs, words.Interrupted)
	wantIn(t, reply(w.feishu.Private(w.bob, w.app), w.bob, "/cost pay").Text, engineWords.OwnersOnly)
}

func TestCodexScheduledMessageKeepsItsQuoteAndItsImage(t *testing.T) {
	w := newCodexWorld(t, runnertest.Obey).serve()
	team := w.group()
	alarm := team.Send(w.bob, ft.Post("the disk is full", []ft.Span{{Image: picture(8)}})).WaitAck()
	team.Send(w.alice, ft.Post("", []ft.Span{{Text: "/0-1 is it still so?"}, {Image: picture(9)}}),
		ft.Quoting(alarm), ft.SentAt(time.Now().Add(-time.Minute)))
	finished(team, "heard:")
	request := w.lastRequest()
	wantIn(t, request.LastUser(), "Quoted message", "the disk is full", "\nis it still so?")
	want(t, "images", len(request.Messages[len(request.Messages)-1].Images), 2)
}

func TestCodexScheduledMessageKeepsWhatItsTopicBeganOn(t *testing.T) {
	w := newCodexWorld(t, runnertest.Obey).serve()
	team := w.group()
	alarm := team.Say(w.bob, "the disk is full").WaitAck()
	team.Say(w.alice, "/0-1 is it still so?", ft.InTopic(alarm), ft.SentAt(time.Now().Add(-time.Minute)))
	finished(team, "heard:")
	wantIn(t, w.lastRequest().LastUser(), "Quoted message", "the disk is full", "\nis it still so?")
}

func TestResumeInAGroupListsNoPrivateChat(t *testing.T) {
	w := newCodexWorld(t, runnertest.Obey).serve()
	reply(w.feishu.Private(w.bob, w.app), w.bob, "say my salary")
	wantNotIn(t, reply(w.group(), w.alice, "/resume", ft.Mention(w.app)).Text, "salary")
}

func TestReviewKeepsItsQuote(t *testing.T) {
	w := newCodexWorld(t, runnertest.Obey).serve()
	team := w.group()
	reply(team, w.alice, "/review", ft.Quoting(team.Say(w.bob, "check the rounding").WaitAck()))
	wantIn(t, w.lastRequest().LastUser(), "rounding")
}
