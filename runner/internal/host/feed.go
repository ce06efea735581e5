package host

import (
	"slices"
	"sync"
	"time"

	"fcb/runner/codex"
	"fcb/runner/group"
	"fcb/runner/internal/translate"
	"fcb/runner/turn"
)

// feed takes a thread's events to its session as reports. It translates on a
// goroutine of its own, so that one thread's output holds up no other's.
type feed struct {
	srv          *server
	guard        guard
	activity     *activity
	translator   *translate.Translator
	stopWarnings func()

	mu     sync.Mutex              // guards the fields below
	early  []feedEvent             // from before anyone listened
	queue  *group.Queue[feedEvent] // nil until then
	closed bool
}

// feedEvent is one of Codex's events with what was known when it came, or else a report.
type feedEvent struct {
	codex.Event
	agents int              // at work after it
	report translate.Report // of fcb's own, in place of an event
	at     time.Time        // of a turn's end that nobody was there for
}

func (n feedEvent) repeatsTurn() bool {
	return n.Repeated && !n.SubAgent && n.Method == codex.TurnStarted
}

func newFeed(srv *server, g guard, a *activity) *feed {
	f := &feed{srv: srv, guard: g, activity: a, translator: g.translator()}
	f.stopWarnings = srv.warnings.listen(g.plan.spec.Dir, g.plan.installation.host.CodexHome, func(e codex.Event) { f.add(feedEvent{Event: e}) })
	return f
}

func (f *feed) add(n feedEvent) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.closed:
		reject(n.Event)
	case f.queue == nil:
		f.early = append(f.early, n)
	default:
		f.queue.Push(n)
	}
}

func (f *feed) listen(handle func(translate.Report)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.queue = group.NewQueue(&f.guard.pool.tasks, func(batch []feedEvent) {
		for i := range batch {
			for _, report := range f.reports(&batch[i]) {
				handle(report)
			}
		}
	})
	for _, n := range f.early {
		f.queue.Push(n)
	}
	f.early = nil
}

// runningAtFirst returns the turn that ran when the thread was adopted, or "".
func (f *feed) runningAtFirst() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if i := slices.IndexFunc(f.early, feedEvent.repeatsTurn); i >= 0 {
		return f.early[i].Turn.ID
	}
	return ""
}

// holdsStart reports whether a turn's start waits for a listener.
func (f *feed) holdsStart(codexTurn string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.ContainsFunc(f.early, func(n feedEvent) bool { return n.Method == codex.TurnStarted && n.Turn.ID == codexTurn })
}

// takeEarly returns what has come so far, which a listener then does not get.
func (f *feed) takeEarly() (early []feedEvent) {
	f.mu.Lock()
	defer f.mu.Unlock()
	early, f.early = f.early, nil
	return early
}

func (f *feed) reports(n *feedEvent) []translate.Report {
	if text := translate.WarningText(&n.Event); text != "" {
		f.guard.pool.opts.Log.Warn("Codex warns", "session", f.guard.plan.spec.Session, "warning", f.guard.pool.opts.Masker.Mask(text))
	}
	switch {
	case n.report != nil:
		return []translate.Report{n.report}
	case n.Method == codex.Exited:
		return []translate.Report{translate.Exited{Err: f.srv.Err()}}
	case n.SubAgent && (n.Method == codex.TurnStarted || n.Method == codex.TurnCompleted):
		delegated := translate.Delegated{Agents: n.agents}
		if n.Method == codex.TurnCompleted {
			delegated.Ended, delegated.Interrupted = n.Turn.ID, n.Turn.Status == "interrupted"
		}
		reports := []translate.Report{delegated}
		if err := f.guard.checkInstructions(f.guard.instructions()); err != nil && n.Method == codex.TurnStarted { // a sub-agent reads them afresh
			reports = append(reports, translate.Endangered{Err: err})
		}
		return reports
	case n.Method == codex.UsageUpdated && n.Repeated: // the run may have counted it already
		return f.spent(&n.Event)
	}
	reports := append(f.spent(&n.Event), f.translator.Translate(&n.Event)...)
	for i, report := range reports {
		if end, ok := report.(translate.TurnEnded); ok {
			end.At = n.at
			if end.Status == turn.Failed {
				end.Setback = f.guard.pool.setback(f.guard.plan, n.Turn.Error)
			}
			reports[i] = end
		}
	}
	return slices.DeleteFunc(reports, f.declineInPlan)
}

// declineInPlan answers a request for approval in plan mode, so that no earlier grant can. It reports whether it has.
func (f *feed) declineInPlan(report translate.Report) bool {
	request, ok := report.(*translate.Request)
	if !ok || !f.guard.plan.spec.Choice.Plan || !request.Prompt.IsApproval() {
		return false
	}
	request.Reply(turn.Decision{Choice: turn.Decline})
	return true
}

func (f *feed) close() {
	f.stopWarnings()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	for _, n := range f.early {
		reject(n.Event)
	}
	f.early = nil
}

func reject(e codex.Event) {
	if e.Request != nil {
		e.Request.Reject("the session has moved on")
	}
}
