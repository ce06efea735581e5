package session

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"fcb/runner/internal/api"
	"fcb/runner/internal/host"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// Call is an effect that waits. The mailbox runs it on a goroutine of its own,
// and gives the session the event that it returns. The machine never runs one.
type Call interface {
	Effect
	Do(ctx context.Context, b Backend) Event
}

// Backend is what a session's calls go to.
type Backend interface {
	// Open loads a thread with the session's Spec as it is now.
	Open(ctx context.Context, source host.Source, choice host.Choice) (host.Lease, error)
	// Shared reports whether a thread is another session's current one.
	Shared(ctx context.Context, thread string) (bool, error)
	// Flush waits until all that the session has saved is on disk, and the turn has its first snapshot.
	Flush(ctx context.Context)
	// Ends returns how each command has ended, by number: nil where its thread has not stored that.
	Ends(ctx context.Context, commands []store.Command) map[int]*turn.Tool
}

// Load opens a thread, or a copy if another session has it: two on one thread would see each other's turns.
type Load struct {
	Source host.Source
	Choice host.Choice
	Claim  bool // the thread is not the session's yet
}

// Do implements Call.
func (c Load) Do(ctx context.Context, b Backend) Event {
	lease, err := c.open(ctx, b)
	if errors.Is(err, host.ErrLeased) || c.Claim && errors.Is(err, host.ErrLocked) {
		lease, err = b.Open(ctx, host.Source{Thread: c.Source.Thread, Fork: true}, c.Choice)
	}
	return Loaded{lease, err}
}

func (c Load) open(ctx context.Context, b Backend) (host.Lease, error) {
	unclaimed := func() error {
		if !c.Claim {
			return nil
		}
		shared, err := b.Shared(ctx, c.Source.Thread)
		if shared {
			return host.ErrLeased
		}
		return err
	}
	if err := unclaimed(); err != nil {
		return nil, err
	}
	lease, err := b.Open(ctx, c.Source, c.Choice)
	if err != nil {
		return nil, err
	}
	if err := unclaimed(); err != nil { // only with the lease in hand is the answer final
		lease.Close(context.WithoutCancel(ctx), false)
		return nil, err
	}
	return lease, nil
}

// Release closes a lease.
type Release struct {
	Lease host.Lease
	Halt  bool
}

// Do implements Call.
func (c Release) Do(ctx context.Context, _ Backend) Event {
	c.Lease.Close(ctx, c.Halt)
	return Released{}
}

// Send gives Codex work: for the turn Into, or else for a new one.
type Send struct {
	Lease host.Lease
	Work  host.Work
	Into  string
}

// Do implements Call.
func (c Send) Do(ctx context.Context, _ Backend) Event {
	if c.Into != "" {
		return Sent{c.Work.ID, c.Into, c.Lease.Steer(ctx, c.Work, c.Into)}
	}
	codexTurn, err := c.Lease.Start(ctx, c.Work)
	return Sent{c.Work.ID, codexTurn, err}
}

// Recall looks in a thread for what happened while nobody was listening.
type Recall struct {
	Lease   host.Lease
	Unheard []host.Work
}

// Do implements Call.
func (c Recall) Do(ctx context.Context, _ Backend) Event {
	past, err := c.Lease.Recall(ctx, c.Unheard)
	return Recalled{c.Lease, past, err}
}

// Rejoin asks a thread that has survived for what it has reported since the turn Last.
type Rejoin struct {
	Lease host.Lease
	Last  string
}

// Do implements Call.
func (c Rejoin) Do(ctx context.Context, b Backend) Event {
	b.Flush(ctx) // the turn's snapshot has to be found again before its tools are reported
	missed, err := c.Lease.Rejoin(ctx, c.Last)
	return Rejoined{c.Lease, missed, err}
}

// Halt stops a thread's turn, goal and sub-agents.
type Halt struct{ Lease host.Lease }

// Do implements Call.
func (c Halt) Do(ctx context.Context, _ Backend) Event {
	c.Lease.Halt(ctx)
	return Done{}
}

// EndTurn stops a thread's turn, and nothing else.
type EndTurn struct{ Lease host.Lease }

// Do implements Call.
func (c EndTurn) Do(ctx context.Context, _ Backend) Event {
	c.Lease.Interrupt(ctx)
	return Done{}
}

// Probe asks whether a Codex that has not ended a run still responds.
type Probe struct {
	Lease host.Lease
	Run   string
}

// Do implements Call.
func (c Probe) Do(context.Context, Backend) Event { return Probed{c.Run, c.Lease.Responds()} }

// List compares the background commands that are Known with those that run, which without a Lease are none.
type List struct {
	Lease host.Lease
	Known []store.Command
}

// Do implements Call.
func (c List) Do(ctx context.Context, b Backend) Event {
	var running []host.Command
	if c.Lease != nil {
		var err error
		running, err = c.Lease.Commands(ctx)
		if err != nil {
			return Listed{Busy: len(c.Known) > 0}
		}
	}
	listed, gone := Listed{Lease: c.Lease, Busy: len(running) > 0}, slices.Clone(c.Known)
	for _, command := range running {
		gone = slices.DeleteFunc(gone, runsAs(command.Process))
		if !slices.ContainsFunc(c.Known, runsAs(command.Process)) {
			listed.Unknown = append(listed.Unknown, command)
		}
	}
	if len(gone) > 0 {
		listed.Ended = b.Ends(ctx, gone)
	}
	return listed
}

// Terminate stops background commands for an order.
type Terminate struct {
	Lease    host.Lease
	Commands []store.Command
	Order    Order
}

// Do implements Call.
func (c Terminate) Do(ctx context.Context, _ Backend) Event {
	result := Killed{Order: c.Order}
	for _, command := range c.Commands {
		killed, err := c.Lease.Kill(ctx, processOf(command))
		if err != nil {
			result.Err = err
			break
		}
		if killed {
			result.Commands = append(result.Commands, command)
		}
	}
	return result
}

// Check waits until work could be sent: the thread is fit for it, and all that was saved is on disk.
type Check struct {
	Lease host.Lease
	Work  host.Work
	Steer bool
}

// Do implements Call.
func (c Check) Do(ctx context.Context, b Backend) Event {
	err := c.Lease.Check(ctx, c.Work, c.Steer)
	b.Flush(ctx)
	return Checked{c.Work.ID, cmp.Or(err, ctx.Err())}
}

// Reassess asks whether a thread may do more than the configuration now allows.
type Reassess struct {
	Lease host.Lease
	Reach api.Reach // that it has
}

// Do implements Call.
func (c Reassess) Do(ctx context.Context, _ Backend) Event {
	narrowed, pausedGoal := c.Lease.Narrowed(ctx, c.Reach)
	return Reassessed{c.Lease, narrowed, pausedGoal}
}

// Retune gives a loaded thread a new choice of model.
type Retune struct {
	Lease  host.Lease
	Choice host.Choice
}

// Do implements Call.
func (c Retune) Do(ctx context.Context, _ Backend) Event {
	return Retuned{c.Lease, c.Lease.Choose(ctx, c.Choice)}
}

func (Load) isEffect()      {}
func (Release) isEffect()   {}
func (Send) isEffect()      {}
func (Recall) isEffect()    {}
func (Rejoin) isEffect()    {}
func (Halt) isEffect()      {}
func (EndTurn) isEffect()   {}
func (Probe) isEffect()     {}
func (List) isEffect()      {}
func (Terminate) isEffect() {}
func (Retune) isEffect()    {}
func (Reassess) isEffect()  {}
func (Check) isEffect()     {}
