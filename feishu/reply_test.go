package feishu

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	ft "fcb/feishu/feishutest"
	"fcb/runner/config"
	"fcb/runner/turn"
)

func TestCardFollowsTheTurn(t *testing.T) {
	w := newWorld(t).start()
	p := w.begin(w.dm, w.alice)
	p.say("Let me look")
	want(t, "streaming", w.dm.WaitText("Let me look").Streaming, true)
	p.say(" around.")
	w.dm.WaitText("Let me look around.")
	want(t, "writes of the text alone", w.app.Count(ft.StreamContent), 1)
	p.emit(turn.Event{Kind: turn.Planned, Plan: []turn.Step{{Text: "run the tests", Active: true}}})
	p.tool("go test", turn.Running)
	wantIn(t, w.dm.WaitText("$ go test").Text, "run the tests")
	p.tool("go test", turn.Completed)
	p.finish(turn.End{Status: turn.Completed, Answer: "All green.", Model: "glm", Duration: 3 * time.Second, Tokens: 1200, FilesChanged: 2})
	final := w.wantMessages(w.dm, 1)[0]
	wantIn(t, final.Text, "All green.", "glm", "1,200")
	wantIn(t, final.Folded, "Let me look around.", "go test")
	want(t, "still running", final.Streaming || len(final.Buttons) > 0, false)
	want(t, "open cards", w.count("feishu_cards"), 0)
	w.feishu.AssertNoRefusals()
}

func TestShortTurnCostsThreeCallsAndItsEndIsNotThrottled(t *testing.T) {
	w := newWorld(t)
	w.timing.shortTurn = time.Hour
	before := w.start().spent()
	p := w.begin(w.dm, w.alice)
	p.tool("ls", turn.Completed)
	p.say("One")
	w.dm.WaitText("One")
	p.say(" two three")
	p.end("One two three")
	wantIn(t, w.wantMessages(w.dm, 1)[0].Text, "One two three")
	want(t, "calls", w.spent()-before, 3)

	w.begin(w.dm, w.alice).end("At once")
	w.wantMessages(w.dm, 2)
	want(t, "calls", w.spent()-before, 4)
	want(t, "calls counted", w.status().CallsThisMonth, w.spent())
}

func TestFirstTextIsNotThrottled(t *testing.T) {
	w := newWorld(t)
	w.timing.silence, w.timing.shortTurn = time.Millisecond, time.Hour
	p := w.start().begin(w.dm, w.alice)
	w.dm.WaitText(words.Thinking)
	p.say("Here it comes")
	w.dm.WaitText("Here it comes")
}

func TestProgressSlowsToAHeartbeat(t *testing.T) {
	timing := defaultTiming
	live := &liveTurn{seen: time.Now(), behind: true}
	var pauses []time.Duration
	for live.writes < maxProgressWrites+5 {
		due := live.due(timing, config.StreamText)
		pauses = append(pauses, due.Sub(live.written))
		live.writes, live.written = live.writes+1, due
	}
	want(t, "pauses grow", slices.IsSorted(pauses[2:]), true)
	want(t, "pauses before the heartbeat", slices.Index(pauses, 2*time.Minute), maxProgressWrites)
	want(t, "last pause", pauses[len(pauses)-1], 2*time.Minute)
}

func TestQuietTurnHasAHeartbeat(t *testing.T) {
	w := newWorld(t)
	w.timing.heartbeat = 250 * time.Millisecond
	w.start().begin(w.dm, w.alice).say("Hm")
	w.feishu.Wait("two heartbeats", func() bool { return w.app.Count(ft.UpdateCard) >= 2 })
}

func TestProgressModeShowsNoText(t *testing.T) {
	w := newWorld(t)
	w.settings.Stream, w.timing.silence = config.StreamProgress, time.Millisecond
	p := w.start().begin(w.dm, w.alice)
	p.say("half a thought")
	wantNotIn(t, w.dm.WaitText(words.Writing).Text, "half")
	p.end("a whole thought")
	wantIn(t, w.wantMessages(w.dm, 1)[0].Text, "a whole thought")
	want(t, "CardKit cards", w.app.Count(ft.CreateCard), 0)
}

func TestOffModeSendsOneMessage(t *testing.T) {
	w := newWorld(t)
	w.settings.Stream, w.timing.silence = config.StreamOff, 0
	before := w.start().spent()
	p := w.begin(w.dm, w.alice)
	p.say("half")
	w.quiet()
	p.end("whole")
	wantIn(t, w.wantMessages(w.dm, 1)[0].Text, "whole")
	want(t, "calls", w.spent()-before, 1)
}

func TestLongTurnEndsInANewMessageForTheAsker(t *testing.T) {
	w := newWorld(t).start()
	team := w.group()
	p := w.begin(team, w.bob, ft.Mention(w.app))
	p.say("working")
	team.WaitText("working")
	p.finish(turn.End{Status: turn.Completed, Answer: "at last", Duration: time.Hour})
	got := w.wantMessages(team, 2)
	want(t, "card still running", got[0].Streaming || len(got[0].Buttons) > 0, false)
	wantIn(t, got[1].Text, "at last")
	want(t, "asker mentioned", got[1].Mentioned(w.bob), true)
}

func TestReceiptsAndAnAnswerInMidTurn(t *testing.T) {
	w := newWorld(t).start()
	p := w.begin(w.dm, w.alice)
	p.say("first answer")
	w.dm.WaitText("first answer")
	p.emit(turn.Event{Kind: turn.Answered, Item: "text", Text: "first answer"})
	p.emit(turn.Event{Kind: turn.Received, Receipt: &turn.Receipt{ID: "a", Steered: true}})
	p.emit(turn.Event{Kind: turn.Received, Receipt: &turn.Receipt{ID: "b", Position: 2}})
	p.end("second answer")
	w.quiet()
	wantIn(t, shown(w.dm), "first answer", words.Steered, fmt.Sprintf(words.Queued, 2))
	wantIn(t, shown(w.dm), "first answer", "second answer")
	w.wantMessages(w.dm, 4)
}

func shown(chat *ft.Chat) string {
	var texts []string
	for _, m := range chat.BotMessages() {
		texts = append(texts, m.Text)
	}
	return strings.Join(texts, "\n")
}

// paragraphs returns a text of about n KB, and a mark from each of its paragraphs.
func paragraphs(n int) (text string, marks []string) {
	var b strings.Builder
	for i := range n {
		marks = append(marks, fmt.Sprintf("mark%dend", i))
		b.WriteString(marks[i] + strings.Repeat(" word", 200) + "\n\n")
	}
	return b.String(), marks
}

func (w *world) wantOnce(chat *ft.Chat, marks ...string) {
	w.t.Helper()
	w.quiet()
	all := shown(chat)
	wantIn(w.t, all, marks...)
	for _, mark := range marks {
		want(w.t, "copies of "+mark, strings.Count(all, mark), 1)
	}
	for _, m := range chat.BotMessages() {
		if _, stoppable := m.Button(words.Stop); m.Streaming || stoppable {
			w.t.Fatalf("a card is left running: %s", m)
		}
	}
}

func TestLongAnswersArriveWhole(t *testing.T) {
	w := newWorld(t).start()
	text, marks := paragraphs(170)
	w.begin(w.dm, w.alice).end(text + "<at id=all></at> ![x](/etc/passwd)")
	w.wantOnce(w.dm, marks...)

	text, _ = paragraphs(250)
	w.begin(w.dm, w.alice).end(text)
	file := w.dm.Wait("a file", func(m ft.Message) bool { return m.Type == "file" })
	want(t, "the file is the answer", string(file.Data) == text, true)
	for _, m := range w.dm.BotMessages() {
		want(t, "mentions", len(m.Mentions), 0)
	}
	w.feishu.AssertNoRefusals()
}

func TestBudgetWarnsOnceAndStopsStreaming(t *testing.T) {
	w := newWorld(t)
	w.settings.MonthlyCallBudget = 4
	bobs := w.start().feishu.Private(w.bob, w.app)
	for range 3 {
		w.begin(bobs, w.bob).end("cheap")
	}
	w.dm.WaitAnswer("of its 4 Feishu calls")
	w.quiet()
	w.restart()
	p := w.begin(bobs, w.bob)
	p.say("half")
	w.quiet()
	p.end("whole")
	w.wantMessages(bobs, 4)
	w.wantMessages(w.dm, 1)
	want(t, "CardKit cards", w.app.Count(ft.CreateCard), 0)
}

func TestFiftyBusyChatsKeepWithinTheRateLimits(t *testing.T) {
	w := newWorld(t)
	w.timing.shortTurn, w.timing.write = 200*time.Millisecond, 200*time.Millisecond
	w.start()
	var chats []*ft.Chat
	var plays []*play
	for range 50 {
		chat := w.group()
		chats, plays = append(chats, chat), append(plays, w.begin(chat, w.alice, ft.Mention(w.app)))
	}
	for _, p := range plays {
		p.say("start")
	}
	for i, p := range plays {
		chats[i].WaitText("start")
		p.say(" more")
	}
	for i, p := range plays {
		p.end(fmt.Sprintf("answer %d.", i))
	}
	for i, chat := range chats {
		w.wantOnce(chat, fmt.Sprintf("answer %d.", i))
	}
	w.feishu.AssertNoRefusals()
}

func TestThinkingFirstCostsNoFurtherWrite(t *testing.T) {
	for _, thinking := range []time.Duration{0, 2 * time.Second, 4800 * time.Millisecond} {
		live := &liveTurn{seen: time.Now(), behind: true}
		spoke := live.seen.Add(thinking)
		want(t, "a card before the text", live.due(defaultTiming, config.StreamText).Before(spoke), false)
		live.spoke = spoke
		first := live.due(defaultTiming, config.StreamText)
		want(t, "the first text is late", first.Sub(spoke) > 120*time.Millisecond, false)
		live.writes, live.written, live.textShown = 1, first, true
		want(t, "another write in a 3 s answer", live.due(defaultTiming, config.StreamText).Sub(spoke) < 3*time.Second, false)
	}
}
