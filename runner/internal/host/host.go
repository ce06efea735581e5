// Package host runs Codex for sessions. It keeps the processes, works out what
// a thread is loaded with, and lends each thread to one session at a time.
package host

import (
	"context"
	"errors"
	"time"

	"fcb/runner/codex"
	"fcb/runner/config"
	"fcb/runner/internal/api"
	"fcb/runner/internal/translate"
	"fcb/runner/sandbox"
	"fcb/runner/turn"
)

// Spec says where and how a thread works. It is a value, taken from the
// configuration at each load, and nothing in it is changed afterwards.
type Spec struct {
	Config      *config.Config // the snapshot that it is taken from
	Session     string
	Project     string
	Dir         string
	Isolation   string
	AutoApprove bool
	Codex       config.Codex // the project's
	Fallback    []string     // providers, in order
	Choice      Choice
	Hide        []string
	Reveal      []string
	Task        Task // zero outside one
}

// Task is the worktree that a Spec's Dir lies in. Its commands write nothing else of the repository.
type Task = sandbox.Task

// Source names the thread to open. With none, or one that Codex no longer has, a new one is started.
type Source struct {
	Thread   string
	Provider string          // that it has run on, if known. For another, its history is moved to a new thread
	Fork     bool            // open a copy of it
	AsItIs   bool            // stay with it and with that provider, to see what it has stored
	Repair   translate.Fault // move its history in any case, without what has caused this
}

// Host lends threads. Pool is the real one, and package hosttest has its twin in memory.
type Host interface {
	// Open loads a thread. Until the lease is closed, another Open of it fails with ErrLeased.
	Open(ctx context.Context, source Source, spec Spec) (Lease, error)
}

// Lease is the sole use of a loaded thread. Its methods are safe for concurrent use.
type Lease interface {
	Info() Info
	// Listen sends all reports since Open to one function, in order. It does not block.
	Listen(func(translate.Report))
	// Keep lets the thread outlive this fcb, if its Codex can. The disk must have all that
	// the session knew when it began to listen. It does not block.
	Keep()
	// Rejoin comes before Listen if the thread has survived. It returns the reports of each
	// turn since last, from that turn's start until now, with the requests that still wait.
	Rejoin(ctx context.Context, last string) ([]translate.Report, error)
	// Recall looks up what the thread has stored, and which of the given messages
	// it holds without having echoed them.
	Recall(ctx context.Context, unheard []Work) (Past, error)

	// Check says whether the thread is fit for work, which may take a while.
	// Whether it is for a new turn or for the running one matters.
	Check(ctx context.Context, work Work, steer bool) error
	// Narrowed reports whether the configuration that is in force allows less than before.
	// If so it pauses the thread's goal, whose further turns would have the old rights.
	Narrowed(ctx context.Context, before api.Reach) (narrowed, pausedGoal bool)
	// Choose changes the model for the turns that Codex starts by itself, and returns it.
	Choose(ctx context.Context, choice Choice) turn.Model
	// Start begins a turn and returns its id, if Codex gives one. Steer adds a
	// message to a turn. After any error but ErrUncertain, Codex does not have the work.
	Start(ctx context.Context, work Work) (turn string, err error)
	Steer(ctx context.Context, work Work, turn string) error
	// Halt stops the thread's turn, goal and sub-agents, with their commands. Those that earlier turns left go on.
	Halt(ctx context.Context)
	// Interrupt ends the turn alone. A goal stays active.
	Interrupt(ctx context.Context)
	// Responds reports whether Codex answers. One that does not is ended, and reports Exited.
	Responds() bool
	// Commands lists those that run.
	Commands(ctx context.Context) ([]Command, error)
	// Kill stops one of them, and reports whether it still ran.
	Kill(ctx context.Context, p translate.Process) (killed bool, err error)
	// Close unloads the thread. Nothing is left running, but unless halt is set an idle thread's goal stays active.
	Close(ctx context.Context, halt bool)
}

// Info describes a lease.
type Info struct {
	Thread   string
	Parent   string // the thread that it was forked from just now
	Moved    bool   // it takes the place of Parent
	Empty    bool   // it was started just now
	Model    turn.Model
	Provider string
	Rights   string     // differs when what the thread may do differs
	Reach    *api.Reach // what the configuration allows it; nil if that is not known
	PID      int
	Plan     bool // it is in plan mode

	Inherited *codex.Tokens // the counts that a new thread starts with; nil for an old one, or if unknown

	Survived bool // an earlier fcb loaded it, and it has gone on since
}

// Action is work for Codex that is not a message.
type Action string

// Actions.
const (
	Compact  Action = "compact"
	Review   Action = "review"   // Work.Text holds the instructions
	Continue Action = "continue" // the model goes on from its history
)

// Work is a message or an action.
type Work struct {
	ID       string
	Text     string
	Images   []string
	Notes    []string // what fcb has to tell the model first, such as that a turn was undone
	Action   Action
	Choice   Choice
	Guest    bool // not an owner's, so it runs only where private files are proven hidden
	Admitted time.Time
}

// Past is what a thread has stored.
type Past struct {
	Turns    []translate.Turn // the last few, oldest first
	Unechoed []string         // the ids of messages that the model would see twice if they were sent again
}

// Errors that a session tells apart.
var (
	ErrLeased      = errors.New("another session has the thread")
	ErrLocked      = errors.New("another Codex has the thread")
	ErrOutdated    = errors.New("the thread has to be loaded again")
	ErrUncertain   = errors.New("Codex may have acted") //nolint:staticcheck // a name
	ErrDiskFull    = errors.New("the disk is full; free some space, and try again")
	ErrUnprotected = errors.New("commands can read private files")
	ErrNoModel     = errors.New("Codex has no login and no provider; run `codex login`, or `fcb init` to add a provider") //nolint:staticcheck // a name
)

// LinkedError reports a project's file of instructions that is a link to something private.
type LinkedError struct{ Path string }

func (e *LinkedError) Error() string { return e.Path + " is a link to a private file; remove it" }

// uncertain marks a failure as one that Codex may have acted in spite of. It reads as its cause does.
type uncertain struct{ error }

func (u uncertain) Unwrap() []error { return []error{ErrUncertain, u.error} }
