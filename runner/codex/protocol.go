package codex

import (
	"encoding/json"
	"strings"
)

// Request methods that are passed on. All others are answered with an error.
const (
	CommandApproval     = "item/commandExecution/requestApproval"
	FileChangeApproval  = "item/fileChange/requestApproval"
	PermissionsApproval = "item/permissions/requestApproval"
	UserInputRequest    = "item/tool/requestUserInput"
	Elicitation         = "mcpServer/elicitation/request"
	ToolCall            = "item/tool/call"
)

// Exited is the method of the last event that a thread's handler gets when the process ends.
const Exited = "exited"

func isRequest(method string) bool {
	switch method {
	case CommandApproval, FileChangeApproval, PermissionsApproval, UserInputRequest, Elicitation, ToolCall:
		return true
	}
	return false
}

// Event is a notification or a request about a thread or one of its sub-agents.
// Its method says which fields are set.
type Event struct {
	Method   string   `json:"-"`
	SubAgent bool     `json:"-"`
	Repeated bool     `json:"-"` // it began something before this client came
	Request  *Request `json:"-"` // set if Codex waits for an answer

	ThreadID   string          `json:"threadId"`
	TurnID     string          `json:"turnId"`
	ItemID     string          `json:"itemId"`
	Turn       Turn            `json:"turn"`
	Item       Item            `json:"item"`
	Delta      string          `json:"delta"`
	Diff       string          `json:"diff"`
	Plan       []PlanStep      `json:"plan"`
	TokenUsage TokenUsage      `json:"tokenUsage"`
	Error      TurnError       `json:"error"`
	WillRetry  bool            `json:"willRetry"`
	RequestID  json.RawMessage `json:"requestId"`
	Hook       HookRun         `json:"run"`

	Message string `json:"message"` // warnings and progress
	Summary string `json:"summary"`
	Details string `json:"details"`
	Path    string `json:"path"`

	Name   string `json:"name"` // of an MCP server
	Status string `json:"status"`

	FromModel string `json:"fromModel"`
	ToModel   string `json:"toModel"`
}

// HookRun is the outcome of one of the user's hooks.
type HookRun struct {
	Event   string `json:"eventName"`
	Status  string `json:"status"` // completed, failed, blocked or stopped
	Source  string `json:"sourcePath"`
	Entries []struct {
		Kind string `json:"kind"`
		Text string `json:"text"`
	} `json:"entries"`
}

// Turn is a turn as Codex reports it.
type Turn struct {
	ID     string     `json:"id"`
	Status string     `json:"status"` // inProgress, completed, failed or interrupted
	Error  *TurnError `json:"error"`
	Items  []Item     `json:"items"`
}

// TurnError is why a model request failed.
type TurnError struct {
	Message string          `json:"message"`
	Details string          `json:"additionalDetails"`
	Info    json.RawMessage `json:"codexErrorInfo"` // a name, or an object
}

// IsLimit reports whether Codex knows the failure for a spent allowance.
func (e TurnError) IsLimit() bool {
	return string(e.Info) == `"usageLimitExceeded"` || strings.HasSuffix(string(e.Info), `SpendLimitExceeded"`)
}

// UnmarshalJSON also takes a bare message, which is how an MCP server's failure comes.
func (e *TurnError) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &e.Message) == nil {
		return nil
	}
	type fields TurnError
	return decode(data, (*fields)(e))
}

// Cause joins the message with its details, which often hold the real reason.
func (e TurnError) Cause() string {
	if e.Details == "" || e.Details == e.Message {
		return e.Message
	}
	return e.Message + ": " + e.Details
}

// Item is one step of a turn. Its type says which fields are set.
type Item struct {
	Type   string `json:"type"`
	ID     string `json:"id"`
	Status string `json:"status"`

	ClientID string          `json:"clientId"` // userMessage
	Content  json.RawMessage `json:"content"`  // reasoning: strings; userMessage: inputs
	Summary  []string        `json:"summary"`  // reasoning

	Text      string `json:"text"`  // agentMessage, plan
	Phase     string `json:"phase"` // commentary, partial_answer or final_answer, if the model says
	Delivery  string `json:"delivery"`
	Questions []struct {
		Title   string   `json:"title"`
		Options []string `json:"options"`
	} `json:"questions"`

	Command  string       `json:"command"` // commandExecution
	Process  string       `json:"processId"`
	Output   string       `json:"aggregatedOutput"`
	ExitCode int          `json:"exitCode"`
	Actions  []Action     `json:"commandActions"`
	Changes  []FileChange `json:"changes"` // fileChange

	Server       string          `json:"server"` // mcpToolCall, dynamicToolCall
	Tool         string          `json:"tool"`
	Arguments    json.RawMessage `json:"arguments"`
	Result       json.RawMessage `json:"result"`
	Error        *TurnError      `json:"error"`
	ContentItems []Content       `json:"contentItems"`

	Prompt      string   `json:"prompt"` // collabAgentToolCall
	Receivers   []string `json:"receiverThreadIds"`
	AgentThread string   `json:"agentThreadId"` // subAgentActivity
	AgentPath   string   `json:"agentPath"`

	Query     string `json:"query"`     // webSearch
	Path      string `json:"path"`      // imageView
	SavedPath string `json:"savedPath"` // imageGeneration, whose Result is the image in base64
	Failure   *struct {
		Type string `json:"type"`
	} `json:"failure"`

	Name       string `json:"name"`       // functionCallOutput
	DurationMS int64  `json:"durationMs"` // sleep
}

// Action is what Codex takes a part of a command line to do.
type Action struct {
	Type string `json:"type"` // read, listFiles, search or unknown
}

// FileChange is one file's part of a patch.
type FileChange struct {
	Path string `json:"path"`
	Kind struct {
		Type     string `json:"type"` // add, delete or update
		MovePath string `json:"move_path"`
	} `json:"kind"`
	Diff string `json:"diff"` // hunks for an update, otherwise the file's content
}

// Content is a part of a message or of a tool's result.
type Content struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
	Path string `json:"path,omitempty"`
}

// PlanStep is one line of the plan.
type PlanStep struct {
	Step   string `json:"step"`
	Status string `json:"status"` // pending, inProgress or completed
}

// TokenUsage counts a thread's tokens, and those of its last model request.
type TokenUsage struct {
	Total  Tokens `json:"total"`
	Last   Tokens `json:"last"`
	Window int64  `json:"modelContextWindow"`
}

// Tokens is one set of counts.
type Tokens struct {
	Total  int64 `json:"totalTokens"`
	Input  int64 `json:"inputTokens"`
	Cached int64 `json:"cachedInputTokens"`
	Output int64 `json:"outputTokens"`
}

// Thread is a stored conversation.
type Thread struct {
	ID        string `json:"id"`
	Parent    string `json:"parentThreadId"` // of a sub-agent
	Name      string `json:"name"`           // if someone gave it one
	Preview   string `json:"preview"`
	Provider  string `json:"modelProvider"`
	Path      string `json:"path"`      // of its rollout file
	UpdatedAt int64  `json:"updatedAt"` // Unix seconds
}

// JSON encodes a value of a type that always encodes.
func JSON(v any) json.RawMessage {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}
