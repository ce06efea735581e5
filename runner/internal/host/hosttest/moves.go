package hosttest

import (
	"slices"

	"fcb/runner/internal/host"
	"fcb/runner/internal/translate"
	"fcb/runner/turn"
)

// What a test can make Codex do on a thread that is alive. A move that is not possible now does nothing.

// Deliver hands the oldest report to the listener, and reports whether it could.
func (l *Lease) Deliver() bool {
	if l.handle == nil || len(l.reports) == 0 {
		return false
	}
	report := l.reports[0]
	l.reports = l.reports[1:]
	l.handle(report)
	return true
}

// Report sends a report, which the thread does not store.
func (l *Lease) Report(r translate.Report) { l.reports = append(l.reports, r) }

func (l *Lease) begin() {
	t := &Turn{ID: l.twin.newID("turn"), Status: turn.Running}
	l.Thread.Turns = append(l.Thread.Turns, t)
	l.Report(translate.TurnStarted{Turn: t.ID})
}

func (l *Lease) store(t *Turn, item translate.Report) {
	t.Items = append(t.Items, item)
	l.Report(item)
}

// PursueGoal starts a turn if the thread is idle and has a goal.
func (l *Lease) PursueGoal() {
	if l.Thread.Goal && l.Thread.Running() == nil {
		l.begin()
	}
}

// Hear gives the model the oldest message that the turn has taken, and reports whether there was one.
func (l *Lease) Hear() bool {
	t := l.Thread.Running()
	if t == nil || len(t.inbox) == 0 {
		return false
	}
	l.store(t, translate.Echoed{Turn: t.ID, Input: t.inbox[0].ID})
	t.inbox = t.inbox[1:]
	return true
}

// Block has a hook refuse that message instead.
func (l *Lease) Block(reason string) {
	if t := l.Thread.Running(); t != nil && len(t.inbox) > 0 {
		t.inbox = t.inbox[1:]
		l.Report(translate.Vetoed{Reason: reason})
	}
}

// Say has the model write a message.
func (l *Lease) Say(text string, purpose translate.Purpose) {
	if t := l.Thread.Running(); t != nil {
		l.store(t, translate.Said{Turn: t.ID, Item: l.twin.newID("item"), Text: text, Purpose: purpose})
	}
}

// Work has the model run a command to its end.
func (l *Lease) Work() {
	if t := l.Thread.Running(); t != nil {
		id := l.twin.newID("item")
		l.Report(translate.ToolUpdated{Turn: t.ID, Item: id, Tool: &turn.Tool{Kind: turn.Command, Status: turn.Running}})
		l.store(t, translate.ToolUpdated{Turn: t.ID, Item: id, Tool: &turn.Tool{Kind: turn.Command, Status: turn.Completed}})
	}
}

// Launch has the model start a command that runs until Exit, and returns its process.
func (l *Lease) Launch(line string) string {
	t := l.Thread.Running()
	if t == nil {
		return ""
	}
	p := translate.Process{Thread: l.Thread.ID, ID: l.twin.newID("process")}
	l.Thread.Commands = append(l.Thread.Commands, host.Command{Process: p, Line: line})
	l.store(t, translate.ToolUpdated{Turn: t.ID, Item: p.ID, Process: p, Tool: &turn.Tool{Kind: turn.Command, Title: line, Status: turn.Running}})
	return p.ID
}

// Exit ends a command, and reports whether it ran.
func (l *Lease) Exit(process string, status int, output string) bool {
	i := slices.IndexFunc(l.Thread.Commands, func(c host.Command) bool { return c.Process.ID == process })
	if i < 0 {
		return false
	}
	end := &turn.Tool{Kind: turn.Command, Status: turn.Completed, ExitCode: status, Output: output}
	l.Report(translate.ToolUpdated{Item: process, Process: l.Thread.Commands[i].Process, Tool: end})
	l.Thread.Commands, l.Thread.Exits[process] = slices.Delete(l.Thread.Commands, i, i+1), end
	return true
}

// Ask sends a request. For an approval, subject is also what a grant for the session covers.
func (l *Lease) Ask(kind turn.PromptKind, subject string, fields ...turn.Field) {
	if l.Thread.Running() == nil {
		return
	}
	r := &request{Request: translate.Request{ID: l.twin.newID("request"), Prompt: turn.Prompt{Kind: kind, Subject: subject, Fields: fields}}, turn: l.Thread.Running()}
	r.Prompt.Reason = r.ID // so that a test can tell its prompts
	if r.Prompt.IsApproval() {
		r.Grants = []string{subject}
	}
	r.Reply = func(d turn.Decision) {
		if r.replied {
			panic("a request was answered twice")
		}
		r.replied, l.Replies = true, append(l.Replies, d)
		l.Waiting--
	}
	l.requests = append(l.requests, r)
	if !l.info.Survived || l.rejoined {
		l.Waiting++
	}
	l.Report(new(r.Request))
}

type request struct {
	translate.Request
	turn    *Turn
	replied bool
}

// End ends the turn. Messages that it has not heard are lost.
func (l *Lease) End(status turn.Status) { l.end(status, nil) }

// Exhaust fails the turn at its provider's limit, and has later ones go to another.
func (l *Lease) Exhaust() {
	if l.Thread.Running() != nil {
		l.twin.provider = l.twin.newID("provider")
		l.end(turn.Failed, &translate.Setback{Fault: translate.Limit, Provider: l.info.Provider, Next: l.twin.provider})
	}
}

func (l *Lease) end(status turn.Status, setback *translate.Setback) {
	if t := l.Thread.Running(); t != nil {
		t.Status, t.setback, l.Deaf = status, setback, false
		l.Report(translate.TurnEnded{Turn: t.ID, Status: status, Setback: setback})
	}
}
