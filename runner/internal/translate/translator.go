package translate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"fcb/runner/codex"
	"fcb/runner/secret"
	"fcb/runner/turn"
)

// Translator follows one loaded thread. It is not safe for concurrent use.
type Translator struct {
	dir    string
	masker *secret.Masker
	hidden func(path string) bool

	streams map[string]*stream // by item
	edits   map[string]edit    // patches in progress: their approval comes without them
	said    map[string]int     // how many of the turn's messages have had an id
	diff    string             // the turn's latest
	failure string             // an error that the turn's end should repeat
}

// New returns a translator for a thread that works in dir. hidden says which
// files its commands cannot read.
func New(dir string, masker *secret.Masker, hidden func(path string) bool) *Translator {
	return &Translator{dir: dir, masker: masker, hidden: hidden, streams: make(map[string]*stream), edits: make(map[string]edit), said: make(map[string]int)}
}

// Translate returns what an event means, which may be nothing.
func (t *Translator) Translate(e *codex.Event) []Report {
	switch {
	case e.Method == codex.ToolCall:
		return ownToolCall(e)
	case e.Request != nil:
		return one(newRequest(e, t.edits[e.ThreadID+e.ItemID]))
	}
	switch e.Method {
	case codex.RequestResolved:
		return one(Resolved{string(e.RequestID)})
	case codex.Warning, codex.GuardianWarning, codex.ConfigWarning, codex.DeprecationNotice, codex.ServerStatus:
		return warning(e)
	case codex.HookCompleted:
		return hook(e)
	case codex.ItemStarted, codex.ItemCompleted:
		return t.item(e)
	}
	if e.SubAgent { // its tools are shown, but what it says is for its parent
		return nil
	}
	switch e.Method {
	case codex.TurnStarted:
		return one(TurnStarted{e.Turn.ID})
	case codex.TurnCompleted:
		return t.turnEnded(e.Turn)
	case codex.UsageUpdated:
		u := e.TokenUsage
		return one(Metered{turn.Usage{
			Total: u.Total.Total, Context: u.Last.Total, Window: u.Window, Input: u.Last.Input, Cached: u.Last.Cached, Output: u.Last.Output,
		}})
	case codex.ModelRerouted:
		return one(Rerouted{e.FromModel, e.ToModel})
	}
	if event := t.progress(e); event.Kind != "" {
		return one(Progress{e.TurnID, event})
	}
	return nil
}

func one(r Report) []Report { return []Report{r} }

// progress returns an event without a kind if there is nothing to show.
func (t *Translator) progress(e *codex.Event) turn.Event {
	switch e.Method {
	case codex.MessageDelta, codex.PlanDelta:
		return t.delta(turn.TextDelta, t.messageID(e.ItemID), e.Delta)
	case codex.ReasoningDelta, codex.SummaryDelta:
		return t.delta(turn.ReasoningDelta, e.ItemID, e.Delta)
	case codex.CommandOutputDelta:
		return t.delta(turn.OutputDelta, e.ItemID, e.Delta)
	case codex.ToolProgress:
		return t.delta(turn.OutputDelta, e.ItemID, e.Message+"\n")
	case codex.PlanUpdated:
		plan := make([]turn.Step, len(e.Plan))
		for i, step := range e.Plan {
			plan[i] = turn.Step{Text: step.Step, Done: step.Status == "completed", Active: step.Status == "inProgress"}
		}
		return turn.Event{Kind: turn.Planned, Plan: plan}
	case codex.DiffUpdated:
		if e.Diff != t.diff {
			t.diff = e.Diff
			return turn.Event{Kind: turn.Diffed, Text: Clip(e.Diff, t.masker)}
		}
	case codex.LoginRenewing:
		return turn.Event{Kind: turn.Retrying, Text: e.Message}
	case codex.ErrorReported:
		if e.WillRetry {
			clear(t.streams)
			return turn.Event{Kind: turn.Retrying, Text: e.Error.Cause()}
		}
		t.failure = e.Error.Cause()
	}
	return turn.Event{}
}

func (t *Translator) turnEnded(ended codex.Turn) (reports []Report) {
	end := TurnEnded{Turn: ended.ID, Status: turn.Failed, Reason: cmp.Or(t.failure, ended.Status)}
	switch {
	case ended.Status == "completed":
		end.Status, end.Reason = turn.Completed, ""
	case ended.Status == "interrupted":
		end.Status, end.Reason = turn.Interrupted, ""
	case ended.Error != nil:
		end.Reason = reasonOf(ended.Error)
	}
	if t.failure != "" && end.Status != turn.Failed {
		reports = one(Warned{t.failure, t.failure})
	}
	clear(t.streams)
	clear(t.said)
	t.diff, t.failure = "", ""
	return append(reports, end)
}

func reasonOf(failure *codex.TurnError) string {
	// For an HTTP 400, Codex passes on the provider's whole body.
	var body struct{ Error struct{ Message string } }
	_ = json.Unmarshal([]byte(failure.Message), &body)
	return cmp.Or(body.Error.Message, failure.Cause())
}

// Item types that are no tool. Any other is one, even if it is newer than fcb.
const (
	userMessage  = "userMessage"
	agentMessage = "agentMessage"
	proposedPlan = "plan"
	reasoning    = "reasoning"
	hookPrompt   = "hookPrompt"
	// A review's findings also come as an agentMessage.
	reviewEntered = "enteredReviewMode"
	reviewExited  = "exitedReviewMode"
)

// EndsReview reports whether an event says that the thread's reviewer is done.
func EndsReview(e *codex.Event) bool {
	return e.Method == codex.ItemCompleted && e.Item.Type == reviewExited && !e.SubAgent
}

func (t *Translator) item(e *codex.Event) []Report {
	item, done := e.Item, e.Method == codex.ItemCompleted
	if done {
		delete(t.streams, t.messageID(item.ID))
	} else if e.Repeated {
		t.streams[t.messageID(item.ID)] = &stream{torn: true}
	} else if s := t.streams[t.messageID(item.ID)]; s != nil && s.torn { // it starts over
		*s = stream{}
	}
	var report Report
	switch item.Type {
	case userMessage:
		report, done = Echoed{e.TurnID, item.ClientID}, true // the first word of it counts
	case agentMessage, proposedPlan:
		report = Said{e.TurnID, t.messageID(item.ID), messageText(item), purpose(item)}
		if done && !e.SubAgent {
			t.said[item.ID]++
		}
	case reasoning:
		if text := reasoningText(item); text != "" {
			report = Progress{e.TurnID, turn.Event{Kind: turn.ReasoningDone, Item: item.ID, Text: text}}
		}
	case hookPrompt:
		report = Continued{}
	case reviewEntered, reviewExited:
	default:
		return t.tool(e)
	}
	if report == nil || !done || e.SubAgent {
		return nil
	}
	return one(report)
}

// messageID tells apart the messages of a provider that gives them all one id.
func (t *Translator) messageID(item string) string {
	if n := t.said[item]; n > 0 {
		return fmt.Sprint(item, "#", n+1)
	}
	return item
}

func purpose(item codex.Item) Purpose {
	switch {
	case item.Delivery == "async":
		return Urgent
	case item.Type == proposedPlan, item.Phase == "final_answer", item.Phase == "partial_answer":
		return Answer
	case item.Phase == "commentary":
		return Commentary
	}
	return Unstated
}

func messageText(item codex.Item) string {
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
	return withoutCitations(text.String())
}

func reasoningText(item codex.Item) string {
	parts := item.Summary
	if len(parts) == 0 {
		_ = json.Unmarshal(item.Content, &parts) // anything but strings is not for showing
	}
	return withoutCitations(strings.Join(parts, "\n\n"))
}
