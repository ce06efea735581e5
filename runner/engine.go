package runner

import (
	"context"
	"log/slog"

	"fcb/runner/config"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// Options configure an Engine.
type Options struct {
	Config  *config.Config
	Store   *store.Store
	Log     *slog.Logger
	Gateway Gateway  // needed if a provider's wireApi is "chat"
	Env     []string // added to Codex's environment, such as CODEX_HOME=...
	Version string   // fcb's, for Codex's records
}

// Gateway is where Codex reaches chat-only providers.
type Gateway struct{ URL, Token string }

// Engine runs sessions.
type Engine struct{ Client }

// New returns an engine that is ready for terminals. Codex starts when it is needed.
func New(Options) (*Engine, error) { return &Engine{}, nil }

// Serve makes this the engine of `fcb serve`: it sends routed events to chat,
// recovers what a dead engine left unfinished, and starts to run scheduled jobs.
// It does not block. Call it before submitting anything with a route.
func (e *Engine) Serve(ctx context.Context, chat Chat) error { return nil }

// Close ends running turns as Cut, which their chats are owed, and stops Codex.
func (e *Engine) Close() error { return nil }

// Owed returns the routed events that are not yet settled, oldest first. An
// event can be both observed and listed here.
func (e *Engine) Owed(ctx context.Context) ([]turn.Event, error) { return nil, nil }

// Settle forgets an owed event, once the chat has it.
func (e *Engine) Settle(ctx context.Context, owed int64) error { return nil }

// InputState says what became of a submitted message.
func (e *Engine) InputState(ctx context.Context, id string) (InputState, error) { return "", nil }

// Withdraw drops a message that still waits, and reports whether it did.
func (e *Engine) Withdraw(ctx context.Context, session, id string) (bool, error) { return false, nil }

// Mask hides known secrets in text that does not come from the engine.
func (e *Engine) Mask(text string) string { return text }

// Ready reports whether a project has a model to talk to. Its error is
// ErrNoModel if Codex has neither a login nor a provider.
func (e *Engine) Ready(ctx context.Context, project string) error { return nil }

// ErrNoModel is Ready's answer when Codex has neither a login nor a provider.
var ErrNoModel = Refusal("Codex has no login and no provider")

// Command is an entry in the table of slash commands.
type Command struct {
	Name     string // without the slash; "H-M" for the delayed send
	Args     string // a usage hint
	Summary  string
	ChatOnly bool // /pair, /allow, /deny and /whoami, which the chat front end runs itself
}

// Commands lists the slash commands, described in a locale.
func Commands(locale string) []Command { return nil }

// ParseCommand reports whether text is one of the slash commands, and splits it.
// Anything else, an unknown /word included, is a message for Codex.
func ParseCommand(text string) (name string, args []string, ok bool) { return "", nil, false }
