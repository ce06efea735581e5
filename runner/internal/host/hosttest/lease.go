package hosttest

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"fcb/runner/internal/api"
	"fcb/runner/internal/host"
	"fcb/runner/internal/translate"
	"fcb/runner/turn"
)

// Lease is a host.Lease on the twin.
type Lease struct {
	Session string
	Thread  *Thread
	Closed  bool
	Deaf    bool // its turn does not end when it is interrupted
	// Waiting counts the requests that have had no reply, and Replies holds the others'.
	Waiting int
	Replies []turn.Decision

	twin      *Twin
	info      host.Info
	dead      bool
	reports   []translate.Report // on their way
	handle    func(translate.Report)
	kept      bool
	unclaimed bool // it has survived, and is yet to be opened
	rejoined  bool
	since     int // how many turns the thread had when it was loaded
	requests  []*request
}

// Alive reports whether the thread is loaded in a living Codex.
func (l *Lease) Alive() bool { return !l.Closed && !l.dead }

// Info implements host.Lease.
func (l *Lease) Info() host.Info { return l.info }

// Listen implements host.Lease.
func (l *Lease) Listen(handle func(translate.Report)) { l.handle = handle }

// Keep implements host.Lease.
func (l *Lease) Keep() { l.kept = true }

// Rejoin implements host.Lease.
func (l *Lease) Rejoin(_ context.Context, last string) (missed []translate.Report, _ error) {
	if l.dead {
		return nil, ErrDied
	}
	if t := l.Thread.Running(); t != nil && t.ID == last {
		return nil, errors.New("it runs a turn that was given up")
	}
	turns := l.Thread.Turns[l.since:]
	for _, t := range turns[1+slices.IndexFunc(turns, func(t *Turn) bool { return t.ID == last }):] {
		missed = append(append(missed, translate.TurnStarted{Turn: t.ID}), t.Items...)
		if t.Status != turn.Running {
			missed = append(missed, translate.TurnEnded{Turn: t.ID, Status: t.Status, Setback: t.setback})
		}
	}
	for _, r := range l.requests {
		if !r.replied && r.turn.Status == turn.Running {
			l.Waiting++
			missed = append(missed, new(r.Request))
		}
	}
	l.reports, l.rejoined = nil, true
	return missed, nil
}

// Recall implements host.Lease.
func (l *Lease) Recall(context.Context, []host.Work) (past host.Past, _ error) {
	if l.dead {
		return past, ErrDied
	}
	if err := l.twin.takeTrouble(); err != nil {
		return past, err
	}
	for _, t := range l.Thread.Turns {
		stored := translate.Turn{ID: t.ID, Completed: t.Status == turn.Completed, Reports: slices.Clone(t.Items)}
		stored.Awaited = l.handle == nil && slices.Contains(l.reports, translate.Report(translate.TurnStarted{Turn: t.ID}))
		if t.Status == turn.Failed {
			stored.Failure = "the provider has failed"
		}
		past.Turns = append(past.Turns, stored)
	}
	return past, nil
}

// Check implements host.Lease.
func (l *Lease) Check(_ context.Context, work host.Work, steer bool) error {
	changed := l.info.Provider != cmp.Or(l.twin.provider, l.info.Provider) || work.Choice.Plan != l.info.Plan
	if !l.Alive() || !steer && changed {
		return host.ErrOutdated
	}
	return nil
}

// Choose implements host.Lease.
func (l *Lease) Choose(_ context.Context, choice host.Choice) turn.Model { return choice.Model }

// Start implements host.Lease. As with Codex, on a busy thread it is a steer.
func (l *Lease) Start(_ context.Context, work host.Work) (string, error) {
	trouble := l.trouble()
	if trouble != nil && !errors.Is(trouble, host.ErrUncertain) {
		return "", trouble
	}
	if work.Action != "" && work.Action != host.Continue {
		l.End(turn.Interrupted)
		l.begin()
		return "", trouble
	}
	if l.Thread.Running() == nil {
		l.begin()
	}
	t := l.Thread.Running()
	if work.Action == "" {
		t.inbox = append(t.inbox, work)
	}
	return t.ID, trouble
}

// Steer implements host.Lease.
func (l *Lease) Steer(_ context.Context, work host.Work, codexTurn string) error {
	trouble := l.trouble()
	if trouble != nil && !errors.Is(trouble, host.ErrUncertain) {
		return trouble
	}
	t := l.Thread.Running()
	if t == nil || t.ID != codexTurn {
		return errors.New("no active turn to steer")
	}
	t.inbox = append(t.inbox, work)
	return trouble
}

func (l *Lease) trouble() error {
	if !l.Alive() {
		return host.ErrOutdated
	}
	return l.twin.takeTrouble()
}

// Halt implements host.Lease.
func (l *Lease) Halt(ctx context.Context) {
	if l.Alive() {
		l.Thread.Goal = false
	}
	l.Interrupt(ctx)
}

// Interrupt implements host.Lease.
func (l *Lease) Interrupt(context.Context) {
	if l.Alive() && !l.Deaf {
		l.End(turn.Interrupted)
	}
}

// Responds implements host.Lease.
func (l *Lease) Responds() bool { return !l.dead }

// Commands implements host.Lease.
func (l *Lease) Commands(context.Context) ([]host.Command, error) {
	return slices.Clone(l.Thread.Commands), nil
}

// Kill implements host.Lease.
func (l *Lease) Kill(_ context.Context, p translate.Process) (bool, error) {
	return l.Exit(p.ID, -1, ""), nil
}

// Close implements host.Lease.
func (l *Lease) Close(ctx context.Context, halt bool) {
	if l.Closed {
		panic("a lease was closed twice")
	}
	if halt {
		l.Halt(ctx)
	}
	l.cutOff()
	l.Closed, l.Thread.lease = true, nil
}

// cutOff is what unloading does to a thread.
func (l *Lease) cutOff() {
	if t := l.Thread.Running(); t != nil {
		t.Status = turn.Interrupted
	}
	l.Thread.Commands = nil
}

// Listening reports whether Listen has been called.
func (l *Lease) Listening() bool { return l.handle != nil }

// Narrowed implements host.Lease. The twin has no configuration.
func (l *Lease) Narrowed(context.Context, api.Reach) (narrowed, pausedGoal bool) { return false, false }
