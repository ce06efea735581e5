package codex

import (
	"context"
	"encoding/json"
	"iter"
	"slices"
)

// Settings are a thread's settings. Codex forgets most of them, so they go with
// every start, resume and fork.
type Settings struct {
	Cwd      string   `json:"cwd"`
	Roots    []string `json:"runtimeWorkspaceRoots,omitempty"`
	Model    string   `json:"model,omitempty"`
	Provider string   `json:"modelProvider,omitempty"`
	Rights
	Config    map[string]json.RawMessage `json:"config,omitempty"` // keys of config.toml, which may be dotted
	Ephemeral bool                       `json:"ephemeral,omitempty"`
}

// Rights say what a thread may do. Any that is not sent on a resume or a fork
// stays as the thread once had it, whatever the configuration says.
type Rights struct {
	Sandbox        string          `json:"sandbox,omitempty"`
	Permissions    string          `json:"permissions,omitempty"` // a profile, in place of Sandbox
	ApprovalPolicy json.RawMessage `json:"approvalPolicy,omitempty"`
	Reviewer       string          `json:"approvalsReviewer,omitempty"`
}

// Provider is the value of a model_providers key.
type Provider struct {
	Name    string            `json:"name"`
	BaseURL string            `json:"base_url"`
	EnvKey  string            `json:"env_key,omitempty"`
	Token   string            `json:"experimental_bearer_token,omitempty"`
	Headers map[string]string `json:"http_headers,omitempty"`
	// EnvHeaders name the variables that hold further headers.
	EnvHeaders map[string]string `json:"env_http_headers,omitempty"`
}

// Tool is a function that the client offers the model.
type Tool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
}

// Loaded is a thread that is ready for turns.
type Loaded struct {
	Thread Thread `json:"thread"`
	Model  string `json:"model"`
	Effort string `json:"reasoningEffort"`
	// Collaboration is the mode that a resumed thread was left in. A fork starts in the default.
	Collaboration struct{ Mode string } `json:"collaborationMode"`
}

type threadRef struct {
	ThreadID string `json:"threadId"`
}

type reopenParams struct {
	threadRef
	Settings
	ExcludeTurns bool `json:"excludeTurns"`
}

// StartThread begins a conversation. Its tools stay with it through resumes and forks.
func (c *Client) StartThread(ctx context.Context, s Settings, tools ...Tool) (Loaded, error) {
	return call[Loaded](ctx, c, "thread/start", struct {
		Settings
		Tools []Tool `json:"dynamicTools,omitempty"`
	}{s, tools})
}

// ResumeThread loads a stored conversation.
func (c *Client) ResumeThread(ctx context.Context, thread string, s Settings) (Loaded, error) {
	return call[Loaded](ctx, c, "thread/resume", reopenParams{threadRef{thread}, s, true})
}

// ForkThread loads a copy of a conversation.
func (c *Client) ForkThread(ctx context.Context, thread string, s Settings) (Loaded, error) {
	return call[Loaded](ctx, c, "thread/fork", reopenParams{threadRef{thread}, s, true})
}

// Inject adds items of the Responses API to a thread's history.
func (c *Client) Inject(ctx context.Context, thread string, items []json.RawMessage) error {
	return c.do(ctx, "thread/inject_items", struct {
		threadRef
		Items []json.RawMessage `json:"items"`
	}{threadRef{thread}, items})
}

// Models lists those in Codex's catalog, its default first.
func (c *Client) Models(ctx context.Context) (names []string, _ error) {
	result, err := call[struct {
		Data []struct {
			Model     string
			IsDefault bool
		}
	}](ctx, c, "model/list", struct{}{})
	for _, entry := range result.Data {
		if entry.IsDefault {
			names = slices.Insert(names, 0, entry.Model)
		} else {
			names = append(names, entry.Model)
		}
	}
	return names, err
}

// Unsubscribe lets Codex unload a thread.
func (c *Client) Unsubscribe(ctx context.Context, thread string) error {
	return c.do(ctx, "thread/unsubscribe", threadRef{thread})
}

// Unarchive makes an archived thread resumable again.
func (c *Client) Unarchive(ctx context.Context, thread string) error {
	return c.do(ctx, "thread/unarchive", threadRef{thread})
}

// ReadThread describes a thread without loading it.
func (c *Client) ReadThread(ctx context.Context, thread string) (Thread, error) {
	result, err := call[struct{ Thread Thread }](ctx, c, "thread/read", threadRef{thread})
	return result.Thread, err
}

// ListThreads lists a directory's threads on any provider, the last used first.
func (c *Client) ListThreads(ctx context.Context, cwd string, limit int) ([]Thread, error) {
	return c.listThreads(ctx, cwd, limit, "cli", "vscode", "exec", "appServer")
}

func (c *Client) listThreads(ctx context.Context, cwd string, limit int, sources ...string) ([]Thread, error) {
	result, err := call[struct{ Data []Thread }](ctx, c, "thread/list", struct {
		Cwd       string   `json:"cwd"`
		Limit     int      `json:"limit"`
		SortKey   string   `json:"sortKey"`
		Providers []string `json:"modelProviders"`
		Sources   []string `json:"sourceKinds"`
	}{cwd, limit, "updated_at", []string{}, sources})
	return result.Data, err
}

// LastTurns returns a thread's latest turns with all their items, newest first.
func (c *Client) LastTurns(ctx context.Context, thread string, limit int) ([]Turn, error) {
	result, err := call[struct{ Data []Turn }](ctx, c, "thread/turns/list", struct {
		threadRef
		Limit int    `json:"limit"`
		View  string `json:"itemsView"`
	}{threadRef{thread}, limit, "full"})
	if says(err, "not materialized yet") { // it is loaded, and has stored no message so far
		return nil, nil
	}
	return result.Data, err
}

// Items yields a turn's stored items, or with no turn a thread's, newest first. It ends early if a call fails.
func (c *Client) Items(ctx context.Context, thread, turn string) iter.Seq[Item] {
	params := struct {
		threadRef
		Turn   string `json:"turnId,omitempty"`
		Order  string `json:"sortDirection"`
		Cursor string `json:"cursor,omitempty"`
	}{threadRef: threadRef{thread}, Turn: turn, Order: "desc"}
	return func(yield func(Item) bool) {
		for more := true; more; more = params.Cursor != "" {
			page, _ := call[struct {
				Data       []struct{ Item Item }
				NextCursor string
			}](ctx, c, "thread/items/list", params)
			for _, entry := range page.Data {
				if !yield(entry.Item) {
					return
				}
			}
			params.Cursor = page.NextCursor
		}
	}
}

// Message is a user's message. Codex echoes its id, but runs a repeated one again.
type Message struct {
	ThreadID string    `json:"threadId"`
	ID       string    `json:"clientUserMessageId,omitempty"`
	Input    []Content `json:"input"`
}

// StartTurn starts a turn and returns its id. With an empty list as input, the
// model goes on from its history. On a busy thread it steers the running turn instead.
func (c *Client) StartTurn(ctx context.Context, m Message) (string, error) {
	result, err := call[struct{ Turn Turn }](ctx, c, "turn/start", m)
	return result.Turn.ID, err
}

// SetModel changes the model and the effort, where given, from the next turn on.
func (c *Client) SetModel(ctx context.Context, thread, model, effort string) error {
	return c.do(ctx, "thread/settings/update", struct {
		threadRef
		Model  string `json:"model,omitempty"`
		Effort string `json:"effort,omitempty"`
	}{threadRef{thread}, model, effort})
}

// Collaboration modes. They only instruct the model, and take no right away.
const (
	DefaultMode = "default"
	PlanMode    = "plan"
)

// SetMode changes a loaded thread's collaboration mode. That replaces its model and its effort, so they are sent again.
func (c *Client) SetMode(ctx context.Context, loaded Loaded, mode string) error {
	var params struct {
		threadRef
		Collaboration struct {
			Mode     string `json:"mode"`
			Settings struct {
				Model  string `json:"model"`
				Effort string `json:"reasoning_effort,omitempty"`
			} `json:"settings"`
		} `json:"collaborationMode"`
	}
	params.ThreadID, params.Collaboration.Mode = loaded.Thread.ID, mode
	params.Collaboration.Settings.Model, params.Collaboration.Settings.Effort = loaded.Model, loaded.Effort
	return c.do(ctx, "thread/settings/update", params)
}

// Steer adds a message to a running turn. It has arrived only once it is echoed.
func (c *Client) Steer(ctx context.Context, m Message, turn string) error {
	return c.do(ctx, "turn/steer", struct {
		Message
		Turn string `json:"expectedTurnId"`
	}{m, turn})
}

// Interrupt ends a turn that has reported its start. Commands and sub-agents go on.
func (c *Client) Interrupt(ctx context.Context, thread, turn string) error {
	return c.do(ctx, "turn/interrupt", struct {
		threadRef
		Turn string `json:"turnId"`
	}{threadRef{thread}, turn})
}

// Command is one that still runs.
type Command struct {
	Item    string `json:"itemId"`
	Process string `json:"processId"`
	Line    string `json:"command"`
}

// AsItem returns the item that the command has started with.
func (c Command) AsItem() Item {
	return Item{Type: "commandExecution", ID: c.Item, Process: c.Process, Command: c.Line}
}

// Commands lists the commands that a thread has running.
func (c *Client) Commands(ctx context.Context, thread string) ([]Command, error) {
	result, err := call[struct{ Data []Command }](ctx, c, "thread/backgroundTerminals/list", threadRef{thread})
	return result.Data, err
}

// KillCommand stops one of them, and reports whether it still ran.
func (c *Client) KillCommand(ctx context.Context, thread, process string) (killed bool, _ error) {
	result, err := call[struct{ Terminated bool }](ctx, c, "thread/backgroundTerminals/terminate", struct {
		threadRef
		Process string `json:"processId"`
	}{threadRef{thread}, process})
	return result.Terminated, err
}

// KillCommands stops the commands that a thread has running.
func (c *Client) KillCommands(ctx context.Context, thread string) error {
	return c.do(ctx, "thread/backgroundTerminals/clean", threadRef{thread})
}

// AwaitServers returns once a thread's MCP servers have started or failed.
func (c *Client) AwaitServers(ctx context.Context, thread string) error {
	return c.do(ctx, "mcpServerStatus/list", struct {
		threadRef
		Detail string `json:"detail"`
	}{threadRef{thread}, "toolsAndAuthOnly"})
}

// Compact starts a turn that summarises the thread.
func (c *Client) Compact(ctx context.Context, thread string) error {
	return c.do(ctx, "thread/compact/start", threadRef{thread})
}

// Review starts a turn that reviews the uncommitted changes, or follows instructions.
func (c *Client) Review(ctx context.Context, thread, instructions string) error {
	var params struct {
		threadRef
		Target struct {
			Type         string `json:"type"`
			Instructions string `json:"instructions,omitempty"`
		} `json:"target"`
	}
	params.ThreadID, params.Target.Type = thread, "uncommittedChanges"
	if instructions != "" {
		params.Target.Type, params.Target.Instructions = "custom", instructions
	}
	return c.do(ctx, "review/start", params)
}

// NeedsLogin reports whether the default provider wants a login that Codex lacks.
func (c *Client) NeedsLogin(ctx context.Context) (bool, error) {
	result, err := call[struct {
		Account  *struct{}
		Required bool `json:"requiresOpenaiAuth"`
	}](ctx, c, "account/read", struct{}{})
	return result.Required && result.Account == nil, err
}

func (c *Client) do(ctx context.Context, method string, params any) error {
	_, err := call[struct{}](ctx, c, method, params)
	return err
}
