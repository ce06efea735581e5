// Package turn defines the events that the engine emits and the one reducer
// that folds them into the state of a turn. The JSON form of an Event is what
// the journal, exports, the control socket and `fcb chat --json` carry.
package turn

import (
	"cmp"
	"time"
)

// Kind says what an Event reports, and so which of its fields are set.
type Kind string

// Events of a turn. Each turn has one Started and, even across a crash, one Ended.
const (
	Started        Kind = "started"        // Model
	Configured     Kind = "configured"     // Model: what Codex really uses, once known
	Heard          Kind = "heard"          // Message: Codex has taken a user's message
	TextDelta      Kind = "textDelta"      // Item, Text
	TextDone       Kind = "textDone"       // Item, Text: the whole message
	ReasoningDelta Kind = "reasoningDelta" // Item, Text
	ReasoningDone  Kind = "reasoningDone"  // Item, Text: the whole reasoning
	ToolUpdated    Kind = "tool"           // Item, Tool: at its start and at its end
	OutputDelta    Kind = "outputDelta"    // Item, Text: more of a tool's output
	Planned        Kind = "plan"           // Plan
	Diffed         Kind = "diff"           // Text: the turn's whole diff so far
	Metered        Kind = "usage"          // Usage
	Retrying       Kind = "retrying"       // Text: why the model is being asked again
	Resumed        Kind = "resumed"        // another fcb has taken the turn over; text that was streaming comes again
	Answered       Kind = "answer"         // Item, Text: a finished answer in mid-turn; can be owed
	FileSent       Kind = "file"           // File, and Item unless an answer named it; can be owed
	Ended          Kind = "ended"          // End; can be owed
)

// Events of a session, which need not belong to a running turn.
const (
	Asked    Kind = "prompt"   // Prompt: Codex waits for a person
	Decided  Kind = "decision" // Decision: a prompt is settled
	Received Kind = "receipt"  // Receipt: a message came while a turn ran
	Noticed  Kind = "notice"   // Notice; can be owed
	Synced   Kind = "synced"   // a watcher has seen the history; live events follow
	Switched Kind = "switched" // the session has another thread now; watch again for its history
)

// Event is something that happened in a session. Known secrets are already
// masked. Events are shared between subscribers and must not be changed.
type Event struct {
	Kind    Kind      `json:"kind"`
	Session string    `json:"session,omitempty"`
	Turn    string    `json:"turn,omitempty"`
	Time    time.Time `json:"time,omitzero"`

	// Route is the chat front end's own note of where the event belongs, taken
	// from the message that the event answers. It is empty when only terminals
	// are concerned, as in a turn begun in one. A turn takes the route of the
	// latest routed message it heard, so it can gain or change one.
	Route string `json:"-"`
	// Owed is non-zero for a routed event that is on disk, and stays there until
	// the front end settles it. The numbers rise and are never reused.
	Owed int64 `json:"-"`
	// Past marks an event that an earlier fcb has published. The chat front end is
	// given it again to draw a turn that has survived, or a prompt that still waits.
	Past bool `json:"-"`

	Item     string    `json:"item,omitempty"`
	Text     string    `json:"text,omitempty"`
	Model    *Model    `json:"model,omitempty"`
	Message  *Message  `json:"message,omitempty"`
	Tool     *Tool     `json:"tool,omitempty"`
	Plan     []Step    `json:"plan,omitempty"`
	Usage    *Usage    `json:"usage,omitempty"`
	File     *File     `json:"file,omitempty"`
	End      *End      `json:"end,omitempty"`
	Prompt   *Prompt   `json:"prompt,omitempty"`
	Decision *Decision `json:"decision,omitempty"`
	Receipt  *Receipt  `json:"receipt,omitempty"`
	Notice   *Notice   `json:"notice,omitempty"`
}

// Model is the model that a turn runs on. Empty fields are Codex's defaults.
type Model struct {
	Name   string `json:"name,omitempty"`
	Effort string `json:"effort,omitempty"`
}

// Or fills in from another model what m leaves empty.
func (m Model) Or(other Model) Model {
	return Model{Name: cmp.Or(m.Name, other.Name), Effort: cmp.Or(m.Effort, other.Effort)}
}

// Message is what a user said, without any background that went with it.
type Message struct {
	ID     string   `json:"id,omitempty"`
	Sender string   `json:"sender,omitempty"`
	Text   string   `json:"text"`
	Images []string `json:"images,omitempty"`
}

// Status is how far a turn or a tool has come.
type Status string

// Statuses.
const (
	Running     Status = "running"
	Completed   Status = "completed"
	Failed      Status = "failed"
	Interrupted Status = "interrupted"
	Declined    Status = "declined" // tools only
	Cut         Status = "cut"      // turns only: Codex or fcb stopped under it
)

// ToolKind sorts tools by how they are best shown.
type ToolKind string

// Tool kinds, and what Tool.Title holds for each.
const (
	Command    ToolKind = "command"    // the command line
	Edit       ToolKind = "edit"       // the paths; Tool.Diff has the change
	Call       ToolKind = "call"       // an MCP or other tool's name
	Search     ToolKind = "search"     // the web query
	Image      ToolKind = "image"      // the path
	Agent      ToolKind = "agent"      // what is asked of a sub-agent
	Compaction ToolKind = "compaction" // nothing
)

// Tool is one thing that the model does besides talking.
type Tool struct {
	Kind     ToolKind `json:"kind"`
	Title    string   `json:"title,omitempty"`
	Status   Status   `json:"status"`
	Output   string   `json:"output,omitempty"` // at the end: all of it, or its start and end
	Diff     string   `json:"diff,omitempty"`
	ExitCode int      `json:"exitCode,omitempty"`
	SubAgent bool     `json:"subAgent,omitempty"` // run by a sub-agent

	ReadsOnly bool `json:"-"` // a command that, as Codex parses it, only reads, lists or searches
}

// Step is one line of the model's plan.
type Step struct {
	Text   string `json:"text"`
	Done   bool   `json:"done,omitempty"`
	Active bool   `json:"active,omitempty"`
}

// Usage counts tokens.
type Usage struct {
	Turn    int64 `json:"turn"`    // used by this turn so far
	Total   int64 `json:"total"`   // used by the thread
	Context int64 `json:"context"` // now in the context window
	Window  int64 `json:"window"`  // the size of that window; 0 if unknown
	Input   int64 `json:"input"`   // of the last model request, as are the next two
	Cached  int64 `json:"cached"`
	Output  int64 `json:"output"`
}

// File is a file that Codex sends to the user.
type File struct {
	Name string `json:"name"`
	Path string `json:"path"` // when owed, a checked copy that lasts until it is settled
	Size int64  `json:"size"`
	Copy string `json:"-"` // of a terminal's file, in case nobody watches and it goes to a chat after all
}

// End sums up a turn. It is enough to draw the result after a restart.
type End struct {
	Status       Status        `json:"status"`
	Answer       string        `json:"answer,omitempty"` // Markdown; empty if the model said nothing
	Reason       string        `json:"reason,omitempty"` // plain text in the user's language: why it failed or was cut
	Note         string        `json:"note,omitempty"`   // plain text: what fcb did to keep it going, such as change the provider
	Actions      []Action      `json:"actions,omitempty"`
	Model        string        `json:"model,omitempty"`
	Duration     time.Duration `json:"durationNs"`
	Tokens       int64         `json:"tokens,omitempty"`
	FilesChanged int           `json:"filesChanged,omitempty"`
}

// Receipt says what became of a message that did not start a turn at once.
type Receipt struct {
	ID       string `json:"id"`
	Steered  bool   `json:"steered,omitempty"`  // it joined the running turn
	Blocked  bool   `json:"blocked,omitempty"`  // otherwise it waits, as the turn does, for a prompt to be settled
	Position int    `json:"position,omitempty"` // or else its place in the queue, from 1
}

// Notice is something that fcb itself has to say, in the user's language.
type Notice struct {
	Text    string   `json:"text"`           // plain text, never markup
	Diff    string   `json:"diff,omitempty"` // a unified diff to show below it
	Actions []Action `json:"actions,omitempty"`
	Input   string   `json:"input,omitempty"` // the id of a message that will not be run, if that is the news
}

// Action is a button. Pressing it is the same as sending Text.
type Action struct {
	Label string `json:"label"`
	Text  string `json:"text"`
	Again bool   `json:"again,omitempty"` // each press counts, and not only the first
}
