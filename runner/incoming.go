package runner

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"fcb/runner/codex"
	"fcb/runner/turn"
)

// linkEvent is something that Codex reported about a link's thread.
type linkEvent struct {
	link *link
	codex.Event
}

// stream is an item whose text arrives in pieces.
type stream struct {
	held string // could be the start of a secret
	size int
}

func (s *session) receive(batch []linkEvent) {
	for i := range batch {
		s.mu.Lock()
		s.receiveOne(batch[i].link, &batch[i].Event)
		s.mu.Unlock()
	}
}

// receiveOne folds one of Codex's events into the session. Locked.
func (s *session) receiveOne(l *link, e *codex.Event) {
	switch {
	case s.link != l || s.closed:
		l.receiveDetached(e)
	case e.Method == codex.Exited:
		s.codexExited(l.server.Err())
	case e.Method == codex.ToolCall:
		s.callTool(e)
	case e.Request != nil:
		s.ask(*e)
	case e.Method == codex.RequestResolved:
		s.withdrawPrompts(func(p *prompt) bool { return p.event.Request.ID == string(e.RequestID) })
	case e.SubAgent:
		s.receiveFromAgent(l, e)
	case e.Method == codex.TurnStarted:
		s.turnStarted(e.Turn.ID)
	case e.Method == codex.TurnCompleted:
		status, reason := outcome(e.Turn)
		s.turnCompleted(e.Turn.ID, status, reason)
	case e.Method == codex.UsageUpdated:
		s.meter(e.TokenUsage)
	case e.Item.Type == "userMessage":
		if in := s.echoed(e.Item); in != nil {
			s.hear(in)
		}
	default:
		if _, over := s.ended(e.TurnID); s.run != nil && !over {
			s.progress(e)
		}
	}
}

func (l *link) receiveDetached(e *codex.Event) {
	if e.Request != nil {
		e.Request.Reject("the session has moved on")
	}
	if e.Method == codex.TurnStarted && !e.SubAgent || e.Method == codex.Exited {
		select {
		case l.lateTurn <- e.Turn.ID:
		default:
		}
	}
}

// receiveFromAgent shows a sub-agent's tools in the running turn. What it says is for its parent. Locked.
func (s *session) receiveFromAgent(l *link, e *codex.Event) {
	switch e.Method {
	case codex.TurnStarted:
		l.agents[e.ThreadID], l.everyone[e.ThreadID] = e.Turn.ID, struct{}{}
		if s.run != nil && s.run.interrupting {
			s.halt(l, "")
		}
	case codex.TurnCompleted:
		delete(l.agents, e.ThreadID)
	case codex.ItemStarted, codex.ItemCompleted:
		s.toolUpdated(e)
	}
}

func outcome(t codex.Turn) (status turn.Status, reason string) {
	switch {
	case t.Status == "completed":
		return turn.Completed, ""
	case t.Status == "interrupted":
		return turn.Interrupted, ""
	case t.Error == nil:
		return turn.Failed, t.Status
	}
	// For an HTTP 400, Codex passes on the provider's whole body.
	var body struct{ Error struct{ Message string } }
	_ = json.Unmarshal([]byte(t.Error.Message), &body)
	return turn.Failed, cmp.Or(body.Error.Message, t.Error.Cause())
}

// echoed returns the input that an item echoes, if it is still unheard. Locked.
func (s *session) echoed(item codex.Item) *input {
	if i := slices.IndexFunc(s.inputs, func(in *input) bool { return in.ID == item.ClientID }); i >= 0 {
		return s.inputs[i]
	}
	return nil
}

// meter takes the thread's totals. Codex repeats them, so they are never added up. Locked.
func (s *session) meter(u codex.TokenUsage) {
	usage := turn.Usage{
		Total: u.Total.Total, Context: u.Last.Total, Window: u.Window,
		Input: u.Last.Input, Cached: u.Last.Cached, Output: u.Last.Output,
	}
	if r := s.run; r != nil && r.started {
		if r.base < 0 {
			r.base = max(0, u.Total.Total-u.Last.Total)
		}
		r.tokens = u.Total.Total - r.base
		usage.Turn = r.tokens
		s.emit(turn.Event{Kind: turn.Metered, Usage: &usage})
	}
	s.row.Usage = usage
}

// progress translates an event of the running turn. Locked.
func (s *session) progress(e *codex.Event) {
	r := s.run
	switch e.Method {
	case codex.MessageDelta:
		if r.action != review { // the reviewer speaks JSON, which Codex then puts into words
			s.emitDelta(turn.TextDelta, e)
		}
	case codex.ReasoningDelta, codex.SummaryDelta:
		s.emitDelta(turn.ReasoningDelta, e)
	case codex.CommandOutputDelta:
		s.emitDelta(turn.OutputDelta, e)
	case codex.ItemStarted:
		s.toolUpdated(e)
	case codex.ItemCompleted:
		delete(r.streams, e.Item.ID)
		s.itemCompleted(e)
	case codex.PlanUpdated:
		plan := make([]turn.Step, len(e.Plan))
		for i, step := range e.Plan {
			plan[i] = turn.Step{Text: step.Step, Done: step.Status == "completed", Active: step.Status == "inProgress"}
		}
		s.emit(turn.Event{Kind: turn.Planned, Plan: plan})
	case codex.DiffUpdated:
		if e.Diff != r.diff {
			r.diff = e.Diff
			s.emit(turn.Event{Kind: turn.Diffed, Text: s.clip(e.Diff)})
		}
	case codex.ErrorReported:
		if e.WillRetry { // otherwise the turn's end repeats it
			clear(r.streams)
			s.emit(turn.Event{Kind: turn.Retrying, Text: e.Error.Cause()})
		}
	}
}

func (s *session) emitDelta(kind turn.Kind, e *codex.Event) {
	st := s.run.streams[e.ItemID]
	if st == nil {
		st = new(stream)
		s.run.streams[e.ItemID] = st
	}
	if st.size += len(e.Delta); kind == turn.OutputDelta && st.size > maxOutput {
		return
	}
	var text string
	if text, st.held = s.engine.masker.Split(st.held + e.Delta); text != "" {
		s.emit(turn.Event{Kind: kind, Item: e.ItemID, Text: text})
	}
}

func (s *session) itemCompleted(e *codex.Event) {
	switch item := e.Item; item.Type {
	case "agentMessage", "plan":
		s.run.noteMessage(item)
		s.emit(turn.Event{Kind: turn.TextDone, Item: item.ID, Text: item.Text})
		if item.Delivery == "async" { // it is meant to be read now, while the turn goes on
			s.record(nil, s.deliverAnswer()...)
		}
	case "reasoning":
		parts := item.Summary
		if len(parts) == 0 {
			_ = json.Unmarshal(item.Content, &parts) // anything but strings is not for showing
		}
		if len(parts) > 0 {
			s.emit(turn.Event{Kind: turn.ReasoningDone, Item: item.ID, Text: strings.Join(parts, "\n\n")})
		}
	default:
		s.toolUpdated(e)
	}
}

func (r *run) noteMessage(item codex.Item) {
	var text strings.Builder
	text.WriteString(item.Text)
	for _, question := range item.Questions {
		if !strings.Contains(item.Text, question.Title) {
			text.WriteString("\n\n" + question.Title)
		}
		for _, option := range question.Options {
			text.WriteString("\n- " + option)
		}
	}
	if strings.TrimSpace(text.String()) != "" {
		r.answer = message{item.ID, text.String()}
	}
}

// noteTool turns the last message into narration.
func (r *run) noteTool() {
	r.answer, r.narration = message{}, cmp.Or(r.answer.text, r.narration)
}

// toolUpdated reports the start or the end of an item that is a tool. Locked.
func (s *session) toolUpdated(e *codex.Event) {
	tool := toolOf(e.Item, s.project.Path)
	if tool == nil {
		return
	}
	id, r, starting := e.Item.ID, s.run, e.Method == codex.ItemStarted
	if tool.SubAgent = e.SubAgent; e.SubAgent {
		id = e.ThreadID + "/" + id
	}
	if starting {
		tool.Status = turn.Running
	}
	tool.Output, tool.Diff = s.clip(tool.Output), s.clip(tool.Diff)
	if key := e.ThreadID + e.Item.ID; starting && tool.Kind == turn.Edit {
		s.link.edits[key] = tool
	} else {
		delete(s.link.edits, key)
	}
	if r == nil {
		return
	}
	if starting && !e.SubAgent && tool.Kind != turn.Compaction {
		r.noteTool()
	}
	if tool.Status == turn.Completed {
		for _, change := range e.Item.Changes {
			r.changed[change.Path] = struct{}{}
		}
	}
	s.emit(turn.Event{Kind: turn.ToolUpdated, Item: id, Tool: tool})
}

// maxOutput bounds a tool's output or a diff in an event. The model gets its own copy.
const maxOutput = 256 << 10

// clip keeps the start and the end of a long text. It masks first, since a cut could halve a secret.
func (s *session) clip(text string) string {
	if len(text) > maxOutput {
		text = s.engine.masker.Mask(text)
	}
	if len(text) <= maxOutput {
		return text
	}
	return strings.ToValidUTF8(text[:maxOutput/2]+"\n[…]\n"+text[len(text)-maxOutput/2:], "")
}
