// Package api holds the types that the parts of the engine share with its callers.
// Package runner exports them.
package api

import (
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"fcb/runner/turn"
	"fcb/runner/words"
)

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
	Locale  string    `json:"locale,omitempty"` // of a terminal, for what fcb says in its own sessions
	Sent    time.Time `json:"sent,omitzero"`    // now, if zero; an old message is offered, not run
}

// Reply is the outcome of a slash command. Its text is empty when events say it all.
type Reply struct {
	turn.Notice
	Session string `json:"session,omitempty"` // the one that the conversation has moved to, if it has
	Started string `json:"started,omitempty"` // the id of the message that the command has sent to Codex, if any
}

// Session describes a session.
type Session struct {
	Key        string     `json:"key"`
	Project    string     `json:"project"`
	Thread     string     `json:"thread,omitempty"`
	Model      turn.Model `json:"model"`
	Provider   string     `json:"provider,omitempty"`
	Usage      turn.Usage `json:"usage"`
	Turns      int        `json:"turns"`
	Stopped    bool       `json:"stopped,omitempty"`
	Running    string     `json:"running,omitempty"` // the id of the running turn
	Waiting    bool       `json:"waiting,omitempty"` // for a person to decide or answer
	Queued     int        `json:"queued,omitempty"`
	Jobs       int        `json:"jobs,omitempty"`
	Background int        `json:"background,omitempty"` // commands that its turns have left running
	PID        int        `json:"pid,omitempty"`        // of Codex, while the thread is loaded
	Preview    string     `json:"preview,omitempty"`    // the start of the last request
	Active     time.Time  `json:"active,omitzero"`
	Dir        string     `json:"dir,omitempty"`     // where it works
	Plan       bool       `json:"plan,omitempty"`    // it is in plan mode
	Task       string     `json:"task,omitempty"`    // the title of the task that it is the session of
	Branch     string     `json:"branch,omitempty"`  // that task's
	MovedTo    string     `json:"movedTo,omitempty"` // the task's session that gets what is typed in this one
}

// Busy reports whether anything runs or waits in the session.
func (s Session) Busy() bool { return s.Running != "" || s.Waiting || s.Queued+s.Jobs+s.Background > 0 }

// Thread is a conversation that a session can return to with "/resume ID".
type Thread struct {
	ID      string    `json:"id"`
	Preview string    `json:"preview,omitempty"`
	Updated time.Time `json:"updated,omitzero"`
	Current bool      `json:"current,omitempty"`
}

// ErrStale reports an interrupt or a decision that came too late.
var ErrStale = errors.New("that is already over")

// Refusal is an error that trying again will not mend, such as a stopped
// session or a full queue. Its text is for the user, in the user's language.
// Any other error from Submit, such as a full disk, may pass.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// IsRefusal reports whether an error is a Refusal.
func IsRefusal(err error) bool {
	_, refused := errors.AsType[Refusal](err)
	return refused
}

// Remedy is a Refusal with buttons that get past it.
type Remedy struct {
	Refusal
	Actions []turn.Action
}

func (r Remedy) Unwrap() error { return r.Refusal }

// Stopped is how a stopped session refuses. target names it for /start, unless it is the sender's own.
func Stopped(say *words.Table, target string) Remedy {
	return Remedy{Refusal(say.IsStopped), []turn.Action{{Label: say.StartAgain, Text: strings.TrimSpace("/start " + target)}}}
}

// NoticeOf puts a refusal as its sender is to see it.
func NoticeOf(refusal error) turn.Notice {
	remedy, _ := errors.AsType[Remedy](refusal)
	return turn.Notice{Text: refusal.Error(), Actions: remedy.Actions}
}

// ErrClosed reports a call to an engine that is shutting down.
var ErrClosed = errors.New("fcb is shutting down")

// Limits on what is submitted. Past them a message is refused.
const (
	MaxMessageBytes    = 1_000_000 // Codex itself takes no more than 2^20 characters
	MaxImages          = 64
	MaxQueue           = 200 // waiting messages in one session
	MaxConcurrentTurns = 256
)

// Stale reports whether a request is so old that it may no longer be what its sender wants.
func Stale(sent, now time.Time) bool { return now.Sub(sent) > time.Hour }

// Guest reports whether an input is from someone who is no owner. Whoever reaches a terminal is one.
func (in Input) Guest() bool { return in.Route != "" && !in.Owner }

// ClockFormat is how a time is shown.
const ClockFormat = "2006-01-02 15:04"

// NewID makes up an id.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }

// Preview is the start of a text, on one line, to remind a person of it. The text must be masked already.
func Preview(text string) string {
	const length = 80
	var start []rune
	for word := range strings.FieldsSeq(text) {
		start = append(append(start, ' '), []rune(word[:min(len(word), 8*length)])...)
		if len(start) > length+1 {
			return string(start[1:length+1]) + "…"
		}
	}
	return strings.TrimPrefix(string(start), " ")
}
