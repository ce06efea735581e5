// Package runner is fcb's engine. It keeps a Codex thread for each session,
// runs one turn at a time on it, and loses neither a message nor an answer.
// Front ends submit input and subscribe to the events of package turn.
package runner

import (
	"context"
	"time"

	"fcb/runner/command"
	"fcb/runner/internal/api"
	"fcb/runner/internal/host"
	"fcb/runner/internal/translate"
	"fcb/runner/turn"
	"fcb/runner/words"
)

// Client is the engine as a terminal sees it, in this process or over the control socket.
type Client interface {
	// Submit stores a message for Codex and returns; what becomes of it arrives
	// as events. An ID that was submitted before is ignored.
	Submit(ctx context.Context, in Input) error
	// Execute runs the slash command in in.Text. See ParseCommand.
	Execute(ctx context.Context, in Input) (Reply, error)
	// Interrupt stops a session's turn. With a turn id it stops only that turn.
	// It returns ErrStale if there is nothing to stop.
	Interrupt(ctx context.Context, session, turnID string) error
	// Decide settles a prompt. The first decision wins; later ones get ErrStale.
	Decide(ctx context.Context, session string, decision turn.Decision) error
	// Watch streams the recent turns of a session's thread, then a Synced event,
	// then what happens. The channel closes when ctx ends, the engine goes away or
	// the reader falls far behind; a reader that still cares watches again.
	Watch(ctx context.Context, session string) (<-chan turn.Event, error)
	// Session describes one session, which need not have been used yet.
	Session(ctx context.Context, key string) (Session, error)
	// Sessions lists the sessions, the most recently active first.
	Sessions(ctx context.Context) ([]Session, error)
	// Threads lists the threads that /resume offers an owner, newest first.
	Threads(ctx context.Context, session string) ([]Thread, error)
	// Skills lists the skills that Codex finds in a session's directory.
	Skills(ctx context.Context, session string) ([]Skill, error)
	// Projects lists the projects by name.
	Projects(ctx context.Context) ([]Project, error)
}

// The types that front ends share with the parts of the engine.
type (
	// Input is a message or a command from a user.
	Input = api.Input
	// Reply is the outcome of a slash command.
	Reply = api.Reply
	// Session describes a session.
	Session = api.Session
	// Thread is a conversation that a session can return to.
	Thread = api.Thread
	// Refusal is an error that trying again will not mend, in the user's language.
	Refusal = api.Refusal
	// Key identifies a session.
	Key = api.Key
	// Place is the kind of conversation that a session belongs to.
	Place = api.Place
	// Command is an entry in the table of slash commands.
	Command = command.Command
	// Gateway is where Codex reaches chat-only providers.
	Gateway = host.Gateway
)

// Fault is the kind of a provider's failure that the engine can do something about.
type Fault = translate.Fault

// Faults.
const (
	NoFault        = translate.NoFault
	Limit          = translate.Limit
	Outage         = translate.Outage
	NoImages       = translate.NoImages
	ForeignHistory = translate.ForeignHistory
)

// Places.
const (
	Group   = api.Group
	Private = api.Private
	Local   = api.Local
)

// Limits on what is submitted. Past them a message is refused.
const (
	MaxMessageBytes    = api.MaxMessageBytes
	MaxImages          = api.MaxImages
	MaxQueue           = api.MaxQueue
	MaxConcurrentTurns = api.MaxConcurrentTurns
)

var (
	// ErrStale reports an interrupt or a decision that came too late.
	ErrStale = api.ErrStale
	// ErrClosed reports a call to an engine that is shutting down.
	ErrClosed = api.ErrClosed
	// ErrNoModel is Ready's answer when Codex has neither a login nor a provider.
	ErrNoModel = Refusal(host.ErrNoModel.Error())
)

// ParseKey reads a key as its String method writes it.
func ParseKey(s string) (Key, error) { return api.ParseKey(s) }

// Commands lists the slash commands, described in a locale.
func Commands(locale string) []Command { return command.List(words.For(locale)) }

// ParseCommand reports whether text is one of the slash commands, and splits it.
// Anything else, an unknown /word included, is a message for Codex.
func ParseCommand(text string) (name string, args []string, ok bool) { return command.Parse(text) }

// FindCommand looks a command up by the name that ParseCommand gives.
func FindCommand(name string) (Command, bool) { return command.Find(name) }

// NeedsMention reports whether a command changes a repository or starts work, and so must name its bot in a group.
func NeedsMention(text string) bool { return command.NeedsMention(text) }

// IsRequest reports whether a command sends its text to Codex at once, as a message would.
func IsRequest(text string) bool { return command.IsRequest(text) }

// RefusalNotice returns what the sender is to see of an error, buttons included, if it is a Refusal.
func RefusalNotice(err error) (turn.Notice, bool) {
	if !api.IsRefusal(err) {
		return turn.Notice{}, false
	}
	return api.NoticeOf(err), true
}

// Stale reports whether a request is so old that it is offered, not run.
func Stale(sent time.Time) bool { return api.Stale(sent, time.Now()) }

// InputState says what became of a submitted message.
type InputState string

// Input states.
const (
	InputUnknown InputState = ""        // never submitted, or too long ago
	InputPending InputState = "pending" // queued, offered or on its way
	InputHeard   InputState = "heard"   // the model has it
	InputDropped InputState = "dropped" // it will never reach the model
)

// Project names a directory that Codex works in.
type Project struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// Chat is the chat front end, as far as the engine needs to know it.
type Chat interface {
	// Observe gets every routed event, in order within a session. It must not
	// block, nor call back into the engine.
	Observe(turn.Event)
	// Permits reports whether work that was accepted earlier may still start. It
	// must not block, nor call back into the engine.
	Permits(session, route string) bool
	// Owns reports whether the sender of such work is still an owner. The same holds for it.
	Owns(route string) bool
	// Background counts the group messages kept for a session, for /status.
	Background(ctx context.Context, session string) int
	// Forget drops them, for /reset.
	Forget(ctx context.Context, session string) error
}

// Topics is what a Chat may also be, so that /task works in a group.
type Topics = command.Topics

// Directory is what a Chat may also be, so that commands can speak of people and groups rather than of keys.
type Directory = command.Directory
