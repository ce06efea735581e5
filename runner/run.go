package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"fcb/runner/store"
	"fcb/runner/turn"
)

// maxUnasked caps the turns that Codex may start in a row by itself, as it does for a goal.
const maxUnasked = 25

// run is a turn from fcb's side: it begins before Codex hears of it, and can
// outlive a Codex that dies.
type run struct {
	store.Turn
	ctx    context.Context // ends with the run
	cancel context.CancelFunc

	starter      *input // until it is heard; nil for a turn that Codex started
	action       action
	started      bool // Codex has reported CodexTurn, so it can be steered and interrupted
	interrupting bool
	lost         string // why Codex's account of the turn has to be looked up

	model     turn.Model
	answer    message // the last message, unless a tool or a user's message has followed it
	narration string  // the last message that a tool followed
	base      int64   // the thread's tokens before this turn; negative until known
	tokens    int64
	diff      string
	changed   map[string]struct{} // files
	streams   map[string]*stream  // by item
}

type message struct{ item, text string }

type endedTurn struct {
	id     string
	status turn.Status
}

// adopt makes a run the session's current one. Locked.
func (s *session) adopt(t store.Turn) *run {
	r := &run{
		Turn: t, model: s.model(), base: -1,
		changed: make(map[string]struct{}), streams: make(map[string]*stream),
	}
	r.ctx, r.cancel = context.WithCancel(s.engine.ctx)
	s.run, s.lastRun = r, t.ID
	s.engine.running.Add(1)
	return r
}

// begin starts a run for an input, or with none for a turn that Codex has started. Locked.
func (s *session) begin(in *input) *run {
	r := s.adopt(store.Turn{ID: newID(), Session: s.id, Route: s.row.Route, Status: turn.Running, Started: time.Now()})
	if in != nil {
		r.startWith(in)
		r.Preview = s.preview(in.Text)
	}
	if s.link != nil && r.model.Name == "" {
		r.model.Name = s.link.model.Name
	}
	model := r.model
	s.record([]write{s.saveRun()}, r.stamp(turn.Event{Kind: turn.Started, Model: &model}))
	return r
}

func (r *run) startWith(in *input) {
	r.starter, r.action, r.Route = in, in.Action, in.Route
	in.startedTurn, in.acknowledged = true, true
}

func (r *run) stamp(e turn.Event) turn.Event {
	e.Turn, e.Route = r.ID, r.Route
	return e
}

// emit records an event of the running turn. Locked.
func (s *session) emit(e turn.Event) { s.record(nil, s.run.stamp(e)) }

// saveRun returns a write of the running turn as it is now. Locked.
func (s *session) saveRun() write {
	s.run.Thread = s.row.Thread
	row := s.run.Turn
	return func(tx *store.Tx) error { return tx.PutTurn(row) }
}

// turnStarted joins Codex's turn to the run, which it begins if nobody asked for it. Locked.
func (s *session) turnStarted(codexTurn string) {
	if s.run != nil && s.run.lost != "" { // a goal has gone on as soon as the thread was loaded
		s.finish(s.cutEnd(s.run.lost))
	}
	r := s.run
	if r == nil {
		r = s.begin(nil)
		s.unasked++
	}
	r.CodexTurn, r.started = codexTurn, true
	s.save(s.saveRun())
	if r.starter == nil && s.unasked > maxUnasked {
		s.emit(turn.Event{Kind: turn.Noticed, Notice: &turn.Notice{
			Text: fmt.Sprintf(s.say.TooManyUnasked, maxUnasked), Actions: s.continueActions(),
		}})
		s.interrupt()
	} else if r.interrupting {
		s.halt(s.link, codexTurn)
	}
	s.advance()
}

// hear records that the model has an input. Locked.
func (s *session) hear(in *input) {
	writes := []write{s.settle(in, store.Heard)}
	var events []turn.Event
	s.unasked, s.row.Active = 0, time.Now()
	if in.Action != compact {
		s.used, s.row.Preview = true, s.preview(in.Text)
		writes = append(writes, s.saveThread(""))
	}
	if r := s.run; r != nil {
		events = s.deliverAnswer()
		if r.starter == in {
			r.starter = nil
		} else {
			s.acknowledge(in, true)
		}
		if in.Route != "" {
			r.Route = in.Route
		}
		s.row.Route = r.Route
		heard := &turn.Message{ID: in.ID, Sender: in.Sender, Text: in.Text, Images: in.Images}
		writes, events = append(writes, s.saveRun()), append(events, r.stamp(turn.Event{Kind: turn.Heard, Message: heard}))
	}
	s.record(append(writes, s.saveRow()), events...)
	s.advance()
}

// deliverAnswer returns the events for an answer that is finished although its turn is not. Locked.
func (s *session) deliverAnswer() []turn.Event {
	r := s.run
	answer := r.answer
	r.answer, r.narration = message{}, ""
	text, files := s.prepareAnswer(answer.text)
	if text == "" {
		return files
	}
	return append([]turn.Event{r.stamp(turn.Event{Kind: turn.Answered, Item: answer.item, Text: text})}, files...)
}

// finish ends the run. The caller says how, and finish fills in the rest. Locked.
func (s *session) finish(end turn.End) {
	r := s.run
	if in := r.starter; in != nil && in.phase == waiting {
		s.missed(in, turn.Failed)
	}
	s.withdrawPrompts(func(p *prompt) bool { return !p.event.SubAgent })
	var files []turn.Event
	if end.Status == turn.Completed {
		end.Answer, files = s.prepareAnswer(s.finalText())
	}
	end.Model, end.Duration, end.Tokens, end.FilesChanged = r.model.Name, time.Since(r.Started), r.tokens, len(r.changed)
	r.Status, r.Duration = end.Status, end.Duration
	if s.row.Active = time.Now(); r.CodexTurn != "" {
		s.row.Turns++
	}
	ended := r.stamp(turn.Event{Kind: turn.Ended, End: &end})
	s.record([]write{s.saveRun(), s.saveRow()}, append([]turn.Event{ended}, files...)...)
	s.engine.log.Info("turn ended", "session", s.id, "turn", r.ID, "status", end.Status, "duration", end.Duration.Round(time.Millisecond))

	s.run = nil
	s.engine.running.Add(-1)
	r.cancel()
	s.idle.Reset(s.engine.timing.Idle)
	s.advance()
}

// finalText is the last message of a completed turn. Locked.
func (s *session) finalText() string {
	switch r := s.run; {
	case r.answer.text != "":
		return r.answer.text
	case r.action == compact:
		return s.say.Compacted
	default:
		return r.narration // the model ended on a tool, so this is all it had to say
	}
}

// cutEnd ends a turn that Codex or fcb stopped under. It is not run again,
// since its commands may have had effects. Locked.
func (s *session) cutEnd(why string) turn.End {
	if s.run.CodexTurn == "" {
		return turn.End{Status: turn.Cut, Reason: why}
	}
	return turn.End{Status: turn.Cut, Reason: why + " " + s.say.HowToContinue, Actions: s.continueActions()}
}

func (s *session) continueActions() []turn.Action {
	return []turn.Action{{Label: s.say.Continue, Text: s.say.ContinueText}}
}

// turnCompleted takes Codex's word that a turn is over. Locked.
func (s *session) turnCompleted(codexTurn string, status turn.Status, reason string) {
	const remembered = 8
	s.over = append(s.over[max(0, len(s.over)-remembered):], endedTurn{codexTurn, status})
	for _, in := range s.inPhase(sent) {
		if in.codexTurn == codexTurn {
			s.missed(in, status)
		}
	}
	// A review's end has another id than its start, so ids alone cannot decide.
	if r := s.run; r != nil && r.lost == "" && (r.CodexTurn == codexTurn || r.action == review && codexTurn != s.link.abandoned) {
		if in := r.starter; in != nil && in.Action != "" {
			s.hear(in)
		} else if in != nil && in.phase == waiting { // it is to be sent again, not dropped
			r.starter = nil
		}
		s.finish(turn.End{Status: status, Reason: reason})
	}
	s.advance()
}

// ended reports how one of Codex's recent turns ended, if it has. Locked.
func (s *session) ended(codexTurn string) (turn.Status, bool) {
	if i := slices.IndexFunc(s.over, func(t endedTurn) bool { return t.id == codexTurn }); i >= 0 {
		return s.over[i].status, true
	}
	return "", false
}

// preview is the start of a text, on one line, to remind a person of it.
func (s *session) preview(text string) string { return preview(s.engine.masker.Mask(text)) }

func preview(text string) string {
	const length = 80
	var start []rune
	for word := range strings.FieldsSeq(text) {
		if start = append(append(start, ' '), []rune(word[:min(len(word), 8*length)])...); len(start) > length+1 {
			return string(start[1:length+1]) + "…"
		}
	}
	return strings.TrimPrefix(string(start), " ")
}
