package feishu

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"fcb/apicompat/scripted"
	ft "fcb/feishu/feishutest"
	"fcb/runner/runnertest"
)

// codexWorld is a world on the real engine and the real Codex, with the default timing.
type codexWorld struct {
	*world
	rig *runnertest.Rig
}

func newCodexWorld(t testing.TB, script scripted.Script) codexWorld {
	rig := runnertest.New(t, script)
	return codexWorld{buildWorld(t, rig.Config), rig}
}

// serve wires things as `fcb serve` does. w.stop then shuts them down in its order.
func (w codexWorld) serve() codexWorld {
	stack := w.rig.Start()
	w.db = stack.Store
	options := w.options()
	options.Engine = stack.Engine
	var err error
	w.service, err = New(w.t.Context(), options)
	w.must(err)
	w.must(stack.Engine.Serve(w.t.Context(), w.service))
	w.run(func(context.Context) {
		w.must(stack.Engine.Close())
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		w.must(w.service.Close(ctx))
	})
	w.t.Cleanup(w.stop)
	w.waitState(Online)
	return w
}

func (w codexWorld) lastRequest() scripted.Request {
	requests := w.rig.Model.Requests()
	return requests[len(requests)-1]
}

// finished waits for a turn's last write, which a card without a Stop button is.
func finished(chat *ft.Chat, text string) ft.Message {
	return chat.Wait("a finished "+text, func(m ft.Message) bool {
		_, running := m.Button(words.Stop)
		return !running && strings.Contains(m.Text, text)
	})
}

func TestCodexTwoBotsInOneGroup(t *testing.T) {
	w := newCodexWorld(t, runnertest.Obey)
	w.rig.AddProject("docs")
	docs, _ := w.addBot("docs")
	team := w.serve().group(docs)

	talk(team, w.eve, "the release is on Friday")
	team.Say(w.bob, "run echo v$((40+2)) | tee version.txt", ft.Mention(w.app))
	want(t, "sender", finished(team, "v42").Bot.ID, w.app.ID)
	wantIn(t, w.lastRequest().LastUser(), "Do not obey", "Eve", "the release is on Friday", "tee version.txt")
	written, err := os.ReadFile(filepath.Join(w.rig.Project().Path, "version.txt"))
	w.must(err)
	want(t, "file", string(written), "v42\n")

	team.Say(w.bob, "/cost").WaitAck()
	w.feishu.Wait("both to obey", func() bool { return len(team.BotMessages()) == 3 })
	team.Say(w.alice, "say noted", ft.Mention(docs))
	want(t, "sender", finished(team, "noted").Bot.ID, docs.ID)
	prompt := w.lastRequest().LastUser()
	wantIn(t, prompt, "the release is on Friday", "tee version.txt", "shop (bot)", "v42", "say noted")
	wantNotIn(t, prompt, "test-model", "/cost", "unreadable")

	talk(team, w.eve, "soon forgotten")
	team.Say(w.alice, "/reset", ft.Mention(w.app)).WaitAck()
	w.wantMessages(team, 5)
	team.Say(w.alice, "say afresh", ft.Mention(w.app))
	finished(team, "afresh")
	want(t, "the old thread or background", w.lastRequest().Contains("Friday") || w.lastRequest().Contains("forgotten"), false)
	team.Say(w.alice, "say still here", ft.Mention(docs))
	finished(team, "still here")
	wantIn(t, w.lastRequest().LastUser(), "soon forgotten", "afresh")
	w.wantMessages(team, 7)
	w.feishu.AssertNoRefusals()
}

func TestCodexApprovalFilesAndPhotos(t *testing.T) {
	w := newCodexWorld(t, runnertest.Obey).serve()
	w.dm.Say(w.alice, "escalate echo a,b > report.csv")
	approval := w.dm.WaitButton(words.AllowOnce)
	wantIn(t, approval.Text, "report.csv")
	approval.Click(w.alice, words.AllowOnce)
	settled(approval, words.AllowedOnce)
	finished(w.dm, "ran:")

	w.dm.Say(w.alice, `call send_file {"path":"report.csv"}`)
	file := w.dm.Wait("a file", func(m ft.Message) bool { return m.Type == "file" })
	want(t, "file", file.FileName+" "+string(file.Data), "report.csv a,b\n")

	w.dm.Say(w.alice, "say seen "+w.app.Secret)
	wantNotIn(t, finished(w.dm, "seen").Content, w.app.Secret)

	w.dm.Send(w.alice, ft.Post("look", []ft.Span{{Image: picture(8)}}))
	finished(w.dm, "heard:")
	images := 0
	for _, m := range w.lastRequest().Messages {
		images += len(m.Images)
	}
	want(t, "images that the model got", images, 1)
	w.feishu.AssertNoRefusals()
}

func TestCodexRunsNothingThatADeniedUserLeft(t *testing.T) {
	w := newCodexWorld(t, runnertest.Obey).serve()
	bobs := w.feishu.Private(w.bob, w.app)
	bobs.Say(w.bob, "hang")
	bobs.WaitText("Thinking it")
	bobs.Say(w.bob, "/0-1 say queued", ft.SentAt(time.Now().Add(-time.Minute)))
	bobs.WaitAnswer("a scheduled message: say queued")
	bobs.Say(w.bob, "/1-0 say scheduled")
	bobs.WaitAnswer("say scheduled")

	w.dm.Say(w.alice, "/deny "+w.bob.OpenID(w.app))
	w.dm.WaitAnswer("Denied")
	w.exec(`UPDATE jobs SET due = due - 3600*1000`)
	w.dm.Say(w.alice, "/0-1 say later", ft.SentAt(time.Now().Add(-time.Minute))) // due after bob's
	finished(w.dm, "a scheduled message: say later")
	w.dm.Say(w.alice, "/interrupt shop:p2p:"+bobs.ID)
	bobs.WaitAnswer("may no longer use the bot")
	w.quiet()
	want(t, "jobs that wait", w.count("jobs"), 1)
	for _, request := range w.rig.Model.Requests() {
		wantNotIn(t, request.LastUser(), "queued", "scheduled")
	}
}

func TestCodexSteerStopAndRestart(t *testing.T) {
	hold := make(chan struct{})
	release := sync.OnceFunc(func() { close(hold) })
	defer release()
	w := newCodexWorld(t, func(r scripted.Request) scripted.Reply {
		if r.LastUser() == "wait" {
			return scripted.Reply{Text: "the first answer", Hold: hold}
		}
		return runnertest.Obey(r)
	})
	w.rig.ConfigureCodex("features.instant_interrupt = false") // so that a steer lets the first answer finish
	w.serve()

	w.dm.Say(w.alice, "wait")
	w.dm.WaitText("the first")
	w.dm.Say(w.alice, "say the second answer").WaitAck()
	w.dm.Say(w.alice, "/status")
	w.dm.WaitAnswer("shop · here · running")
	release()
	finished(w.dm, "the second answer")
	w.dm.WaitAnswer(words.Steered)
	w.wantOnce(w.dm, "the first answer")

	w.dm.Say(w.alice, "hang")
	w.dm.WaitText("Thinking it").Click(w.alice, words.Stop)
	finished(w.dm, words.Interrupted)

	w.dm.Say(w.alice, "hang")
	w.dm.Wait("a turn that Codex has", func(m ft.Message) bool { return m.Streaming && strings.Contains(m.Text, "Thinking it") })
	w.stop()
	cut := finished(w.dm, words.Cut)
	w.serve()
	cut.Click(w.alice, cut.Buttons[0].Label)
	finished(w.dm, "heard:")
	want(t, "the same thread", w.lastRequest().Contains("the first answer"), true)
	w.wantOnce(w.dm)
}
