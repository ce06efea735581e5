// Package translate turns what Codex says about a thread into reports that a
// session understands: events of package turn, prompts and a few facts. It does no I/O.
package translate

import (
	"time"

	"fcb/runner/codex"
	"fcb/runner/turn"
)

// Report is one of the types in this file, or a *Request. Turn is always Codex's id of a turn.
type Report interface{ isReport() }

type (
	// TurnStarted can come unasked, as for a goal.
	TurnStarted struct{ Turn string }

	// TurnEnded has the provider's or Codex's words in Reason if it failed.
	TurnEnded struct {
		Turn    string
		Status  turn.Status
		Reason  string
		Setback *Setback  // if something can be done about the failure
		At      time.Time // if it ended while no fcb ran
	}

	// Configured names the model of the turn that is about to start.
	Configured struct{ Model turn.Model }

	// Echoed says that the model has a user's message. Input is empty for one that is not fcb's.
	Echoed struct{ Turn, Input string }

	// Vetoed says that a hook has kept the oldest message that is on its way from the model.
	Vetoed struct{ Reason string }

	// Progress is an event that only has to be shown.
	Progress struct {
		Turn  string
		Event turn.Event
	}

	// Said is a whole message from the model.
	Said struct {
		Turn, Item, Text string
		Purpose          Purpose
	}

	// Continued says that a hook has sent the model back to work after its answer.
	Continued struct{}

	// ToolUpdated comes at a tool's start and at its end.
	ToolUpdated struct {
		Turn, Item string
		Tool       *turn.Tool
		Changed    []string // the files that it has changed
		Process    Process  // of a command
	}

	// Pictured is an image that the model has made, and believes the user to see. Ref is a path or a data URL.
	Pictured struct{ Item, Ref string }

	// Metered has the thread's counts, which Codex sometimes repeats.
	Metered struct{ Usage turn.Usage }

	// Spent has all that a thread has used so far: the session's, a sub-agent's or a reviewer's. Last is
	// what counts if it is the first news of that thread. Turn is the session's that it is for, if that is known.
	Spent struct {
		Thread, Turn string
		Total, Last  codex.Tokens
		SubAgent     bool
	}

	// FileRequested is a call of send_file, which waits for Reply.
	FileRequested struct {
		Item  string // the same if Codex repeats the call
		Path  string
		Reply func(refusal error)
	}

	// ScheduleProposed is a call of propose_schedule, which waits for Reply.
	ScheduleProposed struct {
		Item          string // the same if Codex repeats the call
		When, Request string
		Reply         func(refusal error)
	}

	// Resolved says that Codex no longer waits for an answer to a Request.
	Resolved struct{ Request string }

	// Warned is a fault that does not stop a turn. Warnings with one Topic are the same news.
	Warned struct{ Topic, Text string }

	// Rerouted says that the provider has put another model on a turn.
	Rerouted struct{ From, To string }

	// Delegated says how many sub-agents are at work now. Ended is the turn of one that has just ended.
	Delegated struct {
		Agents      int
		Ended       string
		Interrupted bool
	}

	// Endangered says that the thread must not go on.
	Endangered struct{ Err error }

	// Exited is the last report of a thread whose Codex is gone.
	Exited struct{ Err error }
)

// Process is a running command as Codex knows it.
type Process struct{ Thread, ID string }

// Setback is a failure that is the provider's, or the history's.
type Setback struct {
	Fault    Fault
	Provider string
	Resets   time.Time // when its limit does, if it has said so
	Next     string    // the provider in the fallback to go on with, if there is one
	Others   []string  // all that a person could choose instead
}

// Fault is the kind of a Setback.
type Fault int

// Faults.
const (
	NoFault        Fault = iota
	Limit                // credit or an allowance is used up
	Outage               // and Codex has given up retrying
	NoImages             // the history has one that the model does not take
	ForeignHistory       // the provider refuses what another has written
	Overflow             // the history is too long for the model, and Codex compacts it before the next turn
)

// Purpose says what a message is for, as far as Codex tells.
type Purpose int

// Purposes.
const (
	Unstated   Purpose = iota
	Commentary         // it goes with the work
	Answer             // it is for the user, whatever follows it
	Urgent             // it is to be read now, while the turn goes on
)

// Turn is a turn as its thread has stored it.
type Turn struct {
	ID        string
	Completed bool
	Failure   string // why it failed, if it did
	Awaited   bool   // its own reports are still to come, from its start
	Reports   []Report
}

func (TurnStarted) isReport()      {}
func (TurnEnded) isReport()        {}
func (Echoed) isReport()           {}
func (Configured) isReport()       {}
func (Vetoed) isReport()           {}
func (Progress) isReport()         {}
func (Said) isReport()             {}
func (Continued) isReport()        {}
func (ToolUpdated) isReport()      {}
func (Pictured) isReport()         {}
func (Metered) isReport()          {}
func (Spent) isReport()            {}
func (FileRequested) isReport()    {}
func (ScheduleProposed) isReport() {}
func (*Request) isReport()         {}
func (Resolved) isReport()         {}
func (Warned) isReport()           {}
func (Rerouted) isReport()         {}
func (Delegated) isReport()        {}
func (Endangered) isReport()       {}
func (Exited) isReport()           {}
