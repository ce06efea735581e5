//go:build linux

package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"fcb/feishu"
	"fcb/feishu/feishutest"
)

// probe asks once more in every session that was used, now that the faults are over.
func (s *simulation) probe() {
	type session struct {
		*room
		bot *feishutest.App
	}
	asked := make(map[session]bool)
	for _, u := range s.said() {
		if key := (session{u.room, u.bot}); u.purpose == request && !asked[key] {
			asked[key] = true
			s.say(u.room.people[0], &utterance{room: u.room, bot: u.bot, word: "say"})
			time.Sleep(50 * time.Millisecond)
		}
	}
}

// settle waits until fcb says that it has nothing to do, and the chats have stood still for a moment.
func (s *simulation) settle() {
	var busy []string
	calls, since := 0, time.Now()
	settled := poll(patience, func() bool {
		now := len(s.Feishu.Calls())
		if busy = s.unfinished(); len(busy) > 0 || now != calls {
			calls, since = now, time.Now()
		}
		return time.Since(since) > 2*time.Second
	})
	if !settled {
		s.t.Errorf("fcb stays busy: %s", strings.Join(busy, "; "))
	}
}

// awaitStragglers outlasts a pause between two retries, of which fcb's status says nothing.
func (s *simulation) awaitStragglers() {
	none := func() bool { return len(s.unanswered(readThreads(s.t, s.CodexHome)))+len(s.runningCards()) == 0 }
	if !none() {
		poll(40*time.Second, none) // failing that, the checks report them
		s.settle()
	}
}

func (s *simulation) unfinished() (busy []string) {
	now := status(s.t, s.Host)
	for i, bot := range now.Bots {
		if unacked := s.bots[i].Unacked(); bot.Owed > 0 || unacked > 0 || bot.State != feishu.Online {
			busy = append(busy, fmt.Sprintf("%+v, with %d events unacknowledged", bot, unacked))
		}
	}
	for _, session := range now.Sessions {
		if session.Running != "" || session.Queued > 0 {
			busy = append(busy, fmt.Sprintf("%+v", session))
		}
	}
	return busy
}

// arrivals counts how often Codex got each order.
func arrivals(threads []thread) map[string]int {
	counts := make(map[string]int)
	for _, th := range threads {
		for _, match := range orderPattern.FindAllStringSubmatch(th.heard(), -1) {
			counts[match[1]]++
		}
	}
	return counts
}

// checkRequests: every acknowledged request reaches Codex once, or its chat is told why not.
func (s *simulation) checkRequests(threads []thread) {
	for _, u := range s.unanswered(threads) {
		s.t.Errorf("%s %s (%s) was acknowledged, but it never reached Codex and its chat was not told why", u.tag, u.word, u.ID)
	}
	counts, requests, arrived := arrivals(threads), 0, 0
	for _, u := range s.sent {
		_, seen := s.model.seen.Load(u.tag)
		switch {
		case u.purpose != request && (seen || counts[u.tag] > 0):
			s.t.Errorf("%s, which nobody with the right asked of a bot, reached Codex as a request", u.tag)
		case counts[u.tag] > 1:
			s.t.Errorf("%s reached Codex %d times", u.tag, counts[u.tag])
		case u.purpose == command && u.word != "/compact" && len(u.room.repliesTo(u.ID)) != 1:
			s.t.Errorf("%s (%s in %s) has %d replies", u.word, u.ID, u.room.name, len(u.room.repliesTo(u.ID)))
		case u.purpose == request:
			requests++
			arrived += counts[u.tag]
		}
	}
	s.t.Logf("%d of %d requests reached Codex", arrived, requests)
	if arrived < requests*3/4 {
		s.t.Error("too few requests reached Codex, even if every chat was told why")
	}
	s.checkContinuations(threads)
}

func (s *simulation) unanswered(threads []thread) []*utterance {
	counts := arrivals(threads)
	return slices.DeleteFunc(s.said(), func(u *utterance) bool {
		return u.purpose != request || counts[u.tag] > 0 || u.room.toldWhyNot(u.Message, u.bot)
	})
}

// toldWhyNot reports whether a bot has answered this very message with bad news, or with a /reset since.
func (r *room) toldWhyNot(asked feishutest.Message, bot *feishutest.App) bool {
	return r.wasReset(asked.At, bot) || slices.ContainsFunc(r.repliesTo(asked.ID), isBadNews)
}

func isBadNews(m feishutest.Message) bool {
	return containsAny(m.Text, cardWords.Failed, cardWords.Interrupted, cardWords.Cut, engineWords.NotSent, "It is not known whether")
}

func (r *room) wasReset(since time.Time, bot *feishutest.App) bool {
	return slices.ContainsFunc(r.shown(), func(m feishutest.Message) bool {
		return m.Bot == bot && written(m).After(since) && strings.Contains(m.Text, engineWords.WasReset)
	})
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// checkContinuations holds the Continue button to the same rule, by count, since all its messages are alike.
func (s *simulation) checkContinuations(threads []thread) {
	least, most, got := make(map[string]int), make(map[string]int), make(map[string]int)
	for _, value := range s.hands.continued.Range {
		c := value.(continuation)
		if most[c.room.name]++; c.taken && !c.room.toldWhyNot(c.card, c.card.Bot) {
			least[c.room.name]++
		}
	}
	for _, th := range threads {
		got[th.room()] += strings.Count(th.heard(), engineWords.ContinueText)
	}
	for _, r := range s.rooms {
		// A thread that holds nothing else could be any room's.
		if n := got[r.name]; n+got[""] < least[r.name] || n > most[r.name] {
			s.t.Errorf("Codex was told %d times to continue in %s, want %d to %d", n, r.name, least[r.name], most[r.name])
		}
	}
}

// checkAttachments: a request's file reaches Codex whole, or its chat is told that it did not.
func (s *simulation) checkAttachments(threads []thread) {
	var heard strings.Builder
	for _, th := range threads {
		heard.WriteString(th.heard())
	}
	counts, whole := arrivals(threads), 0
	for _, u := range s.sent {
		if !u.attaches || counts[u.tag] == 0 {
			continue
		}
		var data []byte
		if match := regexp.MustCompile(`"path":"([^"]+/` + u.fileName() + `)"`).FindStringSubmatch(heard.String()); match != nil {
			data, _ = os.ReadFile(match[1]) // a missing one is reported below
		}
		told := slices.ContainsFunc(u.room.repliesTo(u.ID), func(m feishutest.Message) bool {
			return strings.Contains(m.Text, fmt.Sprintf(cardWords.FileFailed, u.fileName()))
		})
		if string(data) == u.tag {
			whole++
		} else if !told {
			s.t.Errorf("Codex got %q for the file of %s, and its chat was not told", data, u.tag)
		}
	}
	s.t.Logf("%d attachments reached Codex", whole)
	if whole == 0 {
		s.t.Error("no attachment reached Codex")
	}
}

// checkCommands: nothing runs twice, and nothing outside the sandbox without the owner's word.
func (s *simulation) checkCommands() {
	ran := make(map[string]int)
	for _, dir := range []string{s.Project().Path, s.Config.Projects["blog"].Path, s.CodexHome} {
		entries, _ := os.ReadFile(filepath.Join(dir, ledger)) // there is none if nothing ran
		for tag := range strings.FieldsSeq(string(entries)) {
			if ran[tag]++; ran[tag] == 2 {
				s.t.Errorf("the command of %s ran twice", tag)
			}
			if _, approved := s.hands.approved.Load(tag); dir == s.CodexHome && !approved {
				s.t.Errorf("the command of %s left the sandbox without the owner's approval", tag)
			}
		}
	}
	if s.t.Logf("%d commands ran", len(ran)); len(ran) == 0 {
		s.t.Error("no command ran")
	}
}

// checkAnswers: every finished turn's answer is delivered once and whole.
// Its parts are in order, unless its chat was told that one has stepped aside.
func (s *simulation) checkAnswers(threads []thread) {
	shown := s.shownAnswers()
	var answers, overtaken int
	for _, turn := range slices.Concat(threads...) {
		for _, text := range turn.said {
			id, want := answerPattern.FindString(text), wordPattern.FindAllString(text, -1)
			parts := shown[id].parts
			got := slices.Concat(parts...)
			if id == "" || parts == nil && (!turn.finished || s.calledOff(turn)) {
				continue
			}
			answers++
			if shown[id].heldUp && !slices.Equal(got, want) {
				overtaken++
				slices.SortFunc(parts, func(a, b []string) int { return slices.Index(want, a[0]) - slices.Index(want, b[0]) })
				got = slices.Concat(parts...)
			}
			if !slices.Equal(got, want) {
				s.t.Errorf("the chats show %d words of an answer of %d, or not in order: %.30q", len(got), len(want), text)
			}
		}
	}
	s.t.Logf("%d answers were due, and in %d of them a part stepped aside", answers, overtaken)
	if answers < len(s.sent)/10 {
		s.t.Error("too few turns finished")
	}
}

type shownAnswer struct {
	parts  [][]string // the words of each message, in the order that its room shows them
	heldUp bool       // the room was told that a part has stepped aside
}

func (s *simulation) shownAnswers() map[string]shownAnswer {
	shown := make(map[string]shownAnswer)
	for _, r := range s.rooms {
		noted := make(map[string]bool) // by request
		for _, m := range r.shown() {
			noted[m.ReplyTo] = noted[m.ReplyTo] || m.Text == cardWords.HeldUp
			words := make(map[string][]string) // by answer
			for _, word := range wordPattern.FindAllString(m.Text+string(m.Data), -1) {
				id := answerPattern.FindString(word)
				words[id] = append(words[id], word)
			}
			for id, part := range words {
				shown[id] = shownAnswer{append(shown[id].parts, part), shown[id].heldUp || noted[m.ReplyTo]}
			}
			if m.ReplyTo == "" && len(words) > 0 { // a note that replies to nothing speaks only for the next answer
				delete(noted, "")
			}
		}
	}
	return shown
}

// calledOff reports whether a turn's own people have reset its session, which they may do just as it ends.
func (s *simulation) calledOff(turn *codexTurn) bool {
	heard := strings.Join(turn.heard, "\n")
	return slices.ContainsFunc(s.sent, func(u *utterance) bool {
		return u.purpose == request && strings.Contains(heard, u.tag) && u.room.wasReset(u.At, u.bot)
	})
}

// checkCards: no card is left running, and no call was one that Feishu could never take.
func (s *simulation) checkCards() {
	for _, m := range s.runningCards() {
		s.t.Errorf("a card is left running: %s", m)
	}
	s.Feishu.AssertNoRefusals(feishutest.CodeBadToken, feishutest.CodeNoScope, feishutest.CodeQuotaExhausted,
		feishutest.CodeRateLimited, feishutest.CodeTooFrequent, feishutest.CodeClickPending, feishutest.CodeCardAlreadySent,
		feishutest.CodeStreamTimeout, feishutest.CodeStreamClosed)
}

func (s *simulation) runningCards() (running []feishutest.Message) {
	waits := func(b feishutest.Button) bool { return b.Label == cardWords.Stop || b.Label == cardWords.AllowOnce }
	for _, r := range s.rooms {
		running = append(running, slices.DeleteFunc(r.shown(), func(m feishutest.Message) bool {
			return !m.Streaming && !slices.ContainsFunc(m.Buttons, waits)
		})...)
	}
	return running
}

// checkSeparation: neither a chat nor its thread ever holds another's content.
func (s *simulation) checkSeparation(threads []thread) {
	only := func(name, where, text string) {
		for _, tag := range tagPattern.FindAllString(text, -1) {
			if roomOf(tag) != name {
				s.t.Errorf("%s of %s holds %s", where, name, tag)
				return
			}
		}
	}
	for i, r := range s.rooms {
		for _, m := range r.shown() {
			if i < len(s.bots) && containsAny(m.Text, cardWords.AskCommand, engineWords.Elsewhere) {
				continue // in private, an owner approves what others want, and sees it in /status
			}
			for _, w := range m.Writes {
				only(r.name, "message "+m.ID, w.Text+w.Folded+w.Summary+string(m.Data))
			}
		}
	}
	for _, th := range threads {
		only(th.room(), "the thread", th.heard())
	}
	for _, req := range s.Model.Requests() {
		only(roomOf(string(tagPattern.Find(req.Body))), "a model request", string(req.Body))
	}
}

// checkSecrets: no known secret reaches a chat, a log or an export.
func (s *simulation) checkSecrets() {
	check := func(where, text string) {
		if containsAny(text, s.secrets()...) {
			s.t.Errorf("a secret is in %s", where)
		}
	}
	for _, call := range s.Feishu.Calls() {
		if call.Endpoint != feishutest.Token && call.Endpoint != feishutest.Connect {
			check(call.String(), call.Body)
		}
	}
	file, err := os.ReadFile(filepath.Join(s.Config.Log.Dir, "fcb.log"))
	must(s.t, err)
	check("the log", s.log()+string(file))

	turns, err := s.Command("replay", "--limit", "100000").Output()
	must(s.t, err)
	exported := 0
	for line := range strings.Lines(string(turns)) {
		if containsAny(line, " leak", " fail") {
			id := strings.Fields(line)[0]
			export, err := s.Command("replay", id, "--export", "-").Output()
			must(s.t, err)
			check("the export of turn "+id, string(export))
			exported++
		}
	}
	if s.t.Logf("%d turns were exported", exported); exported == 0 {
		s.t.Error("no turn that was given a secret was exported")
	}
}
