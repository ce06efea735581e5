package codex

import "context"

// Skill is a set of instructions that "$name" in a message calls on.
type Skill struct {
	Name        string
	Description string
	Interface   struct{ ShortDescription string }
	Path        string // of its SKILL.md
	Scope       string // "system" for one that comes with Codex
	Enabled     bool
}

// Skills are those that Codex finds for a directory.
type Skills struct {
	Found  []Skill                 `json:"skills"`
	Broken []struct{ Path string } `json:"errors"`
}

// Skills reads a directory's skills afresh. Codex does so outside any sandbox.
func (c *Client) Skills(ctx context.Context, cwd string) (Skills, error) {
	result, err := call[struct{ Data []Skills }](ctx, c, "skills/list", struct {
		Cwds   []string `json:"cwds"`
		Reload bool     `json:"forceReload"`
	}{[]string{cwd}, true})
	if len(result.Data) == 0 {
		return Skills{}, err
	}
	return result.Data[0], err
}

// MCPServer is the state of one of a thread's MCP servers.
type MCPServer struct {
	Name   string
	Status string `json:"runtimeStatus"`
	Tools  map[string]struct{}
	// ToolsError can quote the server's URL and its output, so it is not for a chat.
	ToolsError string
}

// Statuses of an MCPServer. One that works may also read as not started, until it is used.
const (
	MCPStarting   = "starting"
	MCPFailed     = "failed"
	MCPCancelled  = "cancelled"
	MCPDisabled   = "disabled"
	MCPNeedsLogin = "authenticationRequired"
)

// MCPServers waits for a thread's server of that name to start or fail, or for all of them if name is empty.
func (c *Client) MCPServers(ctx context.Context, thread, name string) ([]MCPServer, error) {
	result, err := call[struct{ Data []MCPServer }](ctx, c, "mcpServerStatus/list", struct {
		threadRef
		Name   string `json:"serverName,omitempty"`
		Detail string `json:"detail"`
	}{threadRef{thread}, name, "toolsAndAuthOnly"})
	return result.Data, err
}
