// Package runner is fcb's engine. It keeps a Codex thread for each session,
// runs one turn at a time on it, and loses neither a message nor an answer.
// Front ends submit input and subscribe to the events of package turn.
package runner

import (
	"context"
	"errors"
	"time"

	"fcb/runner/turn"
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
	// Projects lists the projects by name.
	Projects(ctx context.Context) ([]Project, error)
}

// Input is a message or a command from a user.
type Input struct {
	ID      string    `json:"id"` // unique for all time; generated if empty
	Session string    `json:"session"`
	Text    string    `json:"text"`             // as the user wrote it
	Prompt  string    `json:"prompt,omitempty"` // what Codex gets instead, if there is more to say than Text
	Images  []string  `json:"images,omitempty"` // absolute paths
	Sender  string    `json:"sender,omitempty"` // a name to show
	Owner   bool      `json:"owner,omitempty"`  // may see and touch other sessions
	Route   string    `json:"route,omitempty"`  // see turn.Event; empty from a terminal
	Sent    time.Time `json:"sent,omitzero"`    // now, if zero; an old message is offered, not run
}

// Reply is the outcome of a slash command. Its text is empty when events say it all.
type Reply struct {
	turn.Notice
}

// InputState says what became of a submitted message.
type InputState string

// Input states.
const (
	InputUnknown InputState = ""        // never submitted, or too long ago
	InputPending InputState = "pending" // queued, offered or on its way
	InputHeard   InputState = "heard"   // the model has it
	InputDropped InputState = "dropped" // it will never reach the model
)

// Session describes a session.
type Session struct {
	Key      string     `json:"key"`
	Project  string     `json:"project"`
	Thread   string     `json:"thread,omitempty"`
	Model    turn.Model `json:"model"`
	Provider string     `json:"provider,omitempty"`
	Usage    turn.Usage `json:"usage"`
	Turns    int        `json:"turns"`
	Stopped  bool       `json:"stopped,omitempty"`
	Running  string     `json:"running,omitempty"` // the id of the running turn
	Queued   int        `json:"queued,omitempty"`
	Jobs     int        `json:"jobs,omitempty"`
	PID      int        `json:"pid,omitempty"`     // of Codex, while the thread is loaded
	Preview  string     `json:"preview,omitempty"` // the start of the last request
	Active   time.Time  `json:"active,omitzero"`
}

// Thread is a conversation that a session can return to with "/resume ID".
type Thread struct {
	ID      string    `json:"id"`
	Preview string    `json:"preview,omitempty"`
	Updated time.Time `json:"updated,omitzero"`
	Current bool      `json:"current,omitempty"`
}

// Project names a directory that Codex works in.
type Project struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// ErrStale reports an interrupt or a decision that came too late.
var ErrStale = errors.New("that is already over")

// Refusal is an error that trying again will not mend, such as a stopped
// session or a full queue. Its text is for the user, in the user's language.
// Any other error from Submit, such as a full disk, may pass.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func isRefusal(err error) bool {
	_, refused := errors.AsType[Refusal](err)
	return refused
}

// Chat is the chat front end, as far as the engine needs to know it.
type Chat interface {
	// Observe gets every routed event, in order within a session. It must not
	// block, nor call back into the engine.
	Observe(turn.Event)
	// Permits reports whether work that was accepted earlier may still start. It
	// must not block, nor call back into the engine.
	Permits(route string) bool
	// Background counts the group messages kept for a session, for /status.
	Background(ctx context.Context, session string) int
	// Forget drops them, for /reset.
	Forget(ctx context.Context, session string) error
}

// Limits on what is submitted. Past them a message is refused.
const (
	MaxMessageBytes    = 1_000_000 // Codex itself takes no more than 2^20 characters
	MaxImages          = 64
	MaxQueue           = 200 // waiting messages in one session
	MaxConcurrentTurns = 256
)
