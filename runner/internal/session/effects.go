package session

import (
	"fcb/runner/internal/host"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// Effect is something that a session wants done: a type in this file, or a Call.
type Effect interface{ isEffect() }

type (
	// Save commits changes and events together, after all earlier ones, and then
	// publishes the events. Their texts are not yet masked, an answer still names
	// its files, and a FileSent event has only the path.
	Save struct {
		Changes []store.Change
		Events  []turn.Event
	}

	// Reply runs a function that does not block: at once, or when all that was saved is on disk.
	Reply struct {
		Do     func()
		Stored bool
	}

	// SendFile checks a file, saves Event with it, and replies once that is on disk.
	SendFile struct {
		Path  string
		Event turn.Event
		Reply func(refusal error)
	}

	// Listen has a lease's reports sent to the session, as Reported, and has it kept once all that was saved is on disk.
	Listen struct{ Lease host.Lease }

	// Approved has a command run, once all that was saved is on disk.
	Approved struct{ Approval store.Approval }
	// Cancel ends the context of the Load or the Check that is out. Its result still has to come.
	Cancel struct{}

	// Retire says that the session has been quiet for long, and holds nothing that is not on disk.
	Retire struct{}
)

func (Save) isEffect()     {}
func (Reply) isEffect()    {}
func (SendFile) isEffect() {}
func (Listen) isEffect()   {}
func (Approved) isEffect() {}
func (Cancel) isEffect()   {}
func (Retire) isEffect()   {}

// effects gathers those of one step.
type effects struct {
	save   Save
	others []Effect
	// deferred are changes that wait for a step which has others, and so cost no commit.
	deferred []store.Change
}

func (e *effects) add(effect Effect) { e.others = append(e.others, effect) }

// saveLater keeps a change for the next commit, in its order among the others.
func (e *effects) saveLater(change store.Change) {
	if len(e.save.Changes) > 0 {
		e.save.Changes = append(e.save.Changes, change)
	} else {
		e.deferred = append(e.deferred, change)
	}
}

func (e *effects) take() []Effect {
	all := e.others
	if len(e.save.Changes) > 0 {
		e.save.Changes, e.deferred = append(e.deferred, e.save.Changes...), nil
	}
	if len(e.save.Changes)+len(e.save.Events) > 0 {
		all = append([]Effect{e.save}, all...)
	}
	*e = effects{deferred: e.deferred}
	return all
}
