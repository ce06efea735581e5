package session

import (
	"fcb/runner/internal/host"
	"fcb/runner/internal/translate"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// Event is something that happens to a session: a type in this file, or an Order.
type Event interface{ isEvent() }

type (
	// Admit asks whether an input can be taken, and holds a place for it. The
	// caller stores it, and always follows with Admitted. One is admitted at a time.
	Admit struct {
		Input   *Input
		Verdict func(refusal error)
	}

	// Admitted has the input if it was stored as a new one, and otherwise nil.
	Admitted struct{ Input *Input }

	// Reported is what Codex says about a lease's thread.
	Reported struct {
		Lease  host.Lease
		Report translate.Report
	}

	// Shown is work that fcb does for the run, such as setting up its worktree, as an event of its turn.
	Shown struct{ turn.Event }
	// Tick says that the session's Deadline may have come.
	Tick struct{}
	// Reconfigured says that another configuration is in force.
	Reconfigured struct{}

	// WindDown is a Shutdown that first has Codex end its turn, which may just have finished. Done follows that Shutdown.
	WindDown struct {
		Shutdown
		Done func()
	}
	// Shutdown is the last event that changes anything. Offer sets waiting messages aside.
	Shutdown struct{ Offer bool }
	// Detach is the last event too, but leaves all as it is for the next engine.
	Detach struct{}
)

// result is the event that a Call ends with.
type result interface {
	Event
	isResult()
}

type (
	// Loaded ends a Load.
	Loaded struct {
		Lease host.Lease
		Err   error
	}

	// Recalled ends a Recall.
	Recalled struct {
		Lease host.Lease
		Past  host.Past
		Err   error
	}

	// Rejoined ends a Rejoin.
	Rejoined struct {
		Lease  host.Lease
		Missed []translate.Report
		Err    error
	}

	// Checked ends a Check.
	Checked struct {
		Input string
		Err   error
	}

	// Reassessed ends a Reassess.
	Reassessed struct {
		Lease      host.Lease
		Narrowed   bool
		PausedGoal bool
	}

	// Retuned ends a Retune.
	Retuned struct {
		Lease host.Lease
		Model turn.Model
	}

	// Sent ends a Send. Codex's reports of the turn may have overtaken it.
	Sent struct {
		Input string
		Turn  string
		Err   error
	}

	// Probed ends a Probe.
	Probed struct {
		Run      string
		Responds bool
	}

	// Listed ends a List.
	Listed struct {
		Lease   host.Lease
		Busy    bool               // some command runs, or may
		Unknown []host.Command     // those that run, and that the session did not know of
		Ended   map[int]*turn.Tool // those that it knew, by number; nil where Codex has not stored the end
	}

	// Killed ends a Terminate, with the commands that it has stopped.
	Killed struct {
		Order    Order
		Commands []store.Command
		Err      error
	}

	// Released ends a Release.
	Released struct{}

	// Done ends a call that has nothing to say.
	Done struct{}
)

func (Admit) isEvent()        {}
func (Admitted) isEvent()     {}
func (Order) isEvent()        {}
func (Reported) isEvent()     {}
func (Shown) isEvent()        {}
func (Reconfigured) isEvent() {}
func (Tick) isEvent()         {}
func (WindDown) isEvent()     {}
func (Shutdown) isEvent()     {}
func (Loaded) isEvent()       {}
func (Recalled) isEvent()     {}
func (Rejoined) isEvent()     {}
func (Detach) isEvent()       {}
func (Sent) isEvent()         {}
func (Probed) isEvent()       {}
func (Listed) isEvent()       {}
func (Killed) isEvent()       {}
func (Released) isEvent()     {}
func (Checked) isEvent()      {}
func (Retuned) isEvent()      {}
func (Reassessed) isEvent()   {}
func (Done) isEvent()         {}

func (Loaded) isResult()     {}
func (Recalled) isResult()   {}
func (Rejoined) isResult()   {}
func (Sent) isResult()       {}
func (Probed) isResult()     {}
func (Listed) isResult()     {}
func (Killed) isResult()     {}
func (Released) isResult()   {}
func (Reassessed) isResult() {}
func (Done) isResult()       {}
func (Checked) isResult()    {}
func (Retuned) isResult()    {}
