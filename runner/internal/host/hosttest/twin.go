// Package hosttest is the twin of package host: a Codex in memory, which does
// nothing until a test tells it to. So a test chooses every interleaving, and never sleeps.
package hosttest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"fcb/runner/codex"
	"fcb/runner/internal/host"
	"fcb/runner/internal/translate"
	"fcb/runner/turn"
)

// Twin is a host.Host. It is not safe for concurrent use.
type Twin struct {
	Threads []*Thread
	Leases  []*Lease // all there have been
	// Trouble, if set, is what the next Open, Start, Steer or Recall fails with.
	Trouble error

	ids      int
	provider string // that turns go to now
}

// Thread is a conversation as Codex stores it.
type Thread struct {
	ID       string
	Turns    []*Turn
	Goal     bool                  // it is active, and so starts turns
	Commands []host.Command        // that run
	Exits    map[string]*turn.Tool // of those that have ended, by process
	lease    *Lease
}

// Turn is one of a thread's turns.
type Turn struct {
	ID     string
	Status turn.Status
	Items  []translate.Report
	Copied bool // it came with a fork

	inbox   []host.Work // taken, and not yet given to the model
	setback *translate.Setback
}

var _ host.Host = (*Twin)(nil)

// ErrDied is what calls fail with once Codex has died.
var ErrDied = fmt.Errorf("%w: killed", codex.ErrExited)

func (t *Twin) newID(kind string) string {
	t.ids++
	return fmt.Sprint(kind, t.ids)
}

func (t *Twin) takeTrouble() (err error) {
	err, t.Trouble = t.Trouble, nil
	return err
}

// Thread finds a thread by its id.
func (t *Twin) Thread(id string) *Thread {
	if i := slices.IndexFunc(t.Threads, func(thread *Thread) bool { return thread.ID == id }); i >= 0 {
		return t.Threads[i]
	}
	return nil
}

// Open implements host.Host.
func (t *Twin) Open(ctx context.Context, source host.Source, spec host.Spec) (host.Lease, error) {
	thread, err := t.Thread(source.Thread), errors.Join(ctx.Err(), t.takeTrouble())
	if thread != nil && thread.lease != nil && thread.lease.unclaimed && thread.lease.Session == spec.Session && !source.Fork {
		survivor := thread.lease
		survivor.unclaimed = false
		if err == nil {
			return survivor, nil
		}
		survivor.Close(ctx, true)
	}
	if err != nil {
		return nil, err
	}
	if thread != nil && thread.lease != nil && !source.Fork {
		return nil, host.ErrLeased
	}
	info := host.Info{Model: spec.Choice.Model, Provider: cmp.Or(t.provider, "first"), Rights: spec.Codex.Sandbox, Plan: spec.Choice.Plan}
	if source.AsItIs {
		info.Provider = cmp.Or(source.Provider, info.Provider)
	}
	info.Moved = thread != nil && !source.Fork && cmp.Or(source.Provider, info.Provider) != info.Provider
	if original := thread; original == nil || source.Fork || info.Moved {
		thread = &Thread{ID: t.newID("thread"), Exits: make(map[string]*turn.Tool)}
		t.Threads = append(t.Threads, thread)
		info.Empty = original == nil
		if original != nil {
			info.Parent = original.ID
			for _, past := range original.Turns {
				thread.Turns = append(thread.Turns, &Turn{ID: past.ID, Status: turn.Completed, Items: slices.Clone(past.Items), Copied: true})
			}
		}
	}
	info.Thread = thread.ID
	thread.lease = &Lease{Session: spec.Session, Thread: thread, twin: t, info: info, since: len(thread.Turns)}
	t.Leases = append(t.Leases, thread.lease)
	thread.lease.PursueGoal()
	return thread.lease, nil
}

// Kill ends Codex at once. The leases stay taken until they are closed.
func (t *Twin) Kill() {
	for _, l := range t.Leases {
		if l.Alive() {
			l.Report(translate.Exited{Err: ErrDied})
			l.cutOff()
			l.dead = true
		}
	}
}

// Survive is what the death of fcb alone does. The threads that were kept, and that
// their sessions want, go on; what they had reported is lost.
func (t *Twin) Survive(wanted func(*Lease) bool) {
	var survivors []*Lease
	for _, l := range t.Leases {
		switch {
		case l.Alive() && l.kept && wanted(l):
			l.handle, l.reports, l.Waiting = nil, nil, 0
			l.info.Survived, l.unclaimed, l.rejoined = true, true, false
			survivors = append(survivors, l)
		case !l.Closed:
			l.Close(context.Background(), l.Thread.Running() != nil)
		}
	}
	t.Leases, t.Trouble = survivors, nil
}

// Orphan is what the death of both does: no lease is left.
func (t *Twin) Orphan() {
	t.Kill()
	for _, thread := range t.Threads {
		thread.lease = nil
	}
	t.Leases, t.Trouble = nil, nil
}

// Running returns the turn that is in progress, or nil.
func (t *Thread) Running() *Turn {
	if n := len(t.Turns); n > 0 && t.Turns[n-1].Status == turn.Running {
		return t.Turns[n-1]
	}
	return nil
}
