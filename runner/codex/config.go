package codex

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Config is the part of Codex's own configuration that fcb has to respect.
type Config struct {
	Provider    string              `json:"model_provider"`
	Providers   map[string]Provider `json:"model_providers"`
	Model       string              `json:"model"`
	ReviewModel string              `json:"review_model"`
	Catalog     string              `json:"model_catalog_json"` // if the user has set one

	Sandbox        string             `json:"sandbox_mode"` // empty if Permissions decides
	Permissions    string             `json:"default_permissions"`
	Profiles       map[string]Profile `json:"permissions"`
	ApprovalPolicy json.RawMessage    `json:"approval_policy"`
	Reviewer       string             `json:"approvals_reviewer"`
	Projects       map[string]Trust   `json:"projects"`
	Workspace      struct {
		Roots       []string `json:"writable_roots"`
		Network     bool     `json:"network_access"`
		NoTmp       bool     `json:"exclude_slash_tmp"`
		NoTmpdirVar bool     `json:"exclude_tmpdir_env_var"`
	} `json:"sandbox_workspace_write"`
	Variables struct {
		Set     map[string]string `json:"set"`
		Only    []string          `json:"include_only"`
		Filters map[string]string `json:"filters"` // "include" or "exclude" by pattern, in place of the list
	} `json:"shell_environment_policy"`

	Instructions []string                        `json:"project_doc_fallback_filenames"` // besides AGENTS.md
	RootMarkers  []string                        `json:"project_root_markers"`
	StateDir     string                          `json:"sqlite_home"`
	LogDir       string                          `json:"log_dir"`
	MCPServers   map[string]struct{ URL string } `json:"mcp_servers"`
}

// Trust is an entry under projects.
type Trust struct {
	Level string `json:"trust_level"`
}

// Profile is an entry under permissions.
type Profile struct {
	Extends string                     `json:"extends,omitempty"`
	Files   map[string]json.RawMessage `json:"filesystem,omitempty"` // "read", "write" or "deny" by path, or a table of them
	Network struct {
		Enabled *bool `json:"enabled"`
	} `json:"network,omitzero"`
}

// Layers are the sources of the configuration that holds in a directory, the strongest first.
type Layers []struct {
	Name     struct{ Type string }
	Config   json.RawMessage
	Disabled string `json:"disabledReason"` // as a project's is until it is trusted
}

// ReadConfig returns the configuration that holds in a directory.
func (c *Client) ReadConfig(ctx context.Context, cwd string) (Layers, error) {
	result, err := call[struct{ Layers Layers }](ctx, c, "config/read", struct {
		Cwd    string `json:"cwd"`
		Layers bool   `json:"includeLayers"`
	}{cwd, true})
	return result.Layers, err
}

// Merge lays a thread's settings, whose keys may be dotted, over the user's
// layers. trusted says that the thread will trust its project.
func (l Layers) Merge(settings map[string]json.RawMessage, trusted bool) Config {
	merged := make(table)
	for _, layer := range slices.Backward(l) {
		var values table
		isOurs := layer.Name.Type == "sessionFlags"
		if !isOurs && (layer.Disabled == "" || trusted) && json.Unmarshal(layer.Config, &values) == nil {
			merged.overlay(values)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		value, names := settings[key], strings.Split(key, ".")
		for _, name := range slices.Backward(names[1:]) {
			value = JSON(table{name: value})
		}
		merged.overlay(table{names[0]: value})
	}
	var config Config
	_ = decode(JSON(merged), &config) // Codex itself refuses a value of the wrong type
	return config
}

// table is a table of config.toml.
type table map[string]json.RawMessage

// overlay puts a stronger layer's values over those of t.
func (t table) overlay(stronger table) {
	if stronger["sandbox_mode"] != nil { // the last layer to name either of the two decides
		delete(t, "default_permissions")
	}
	if stronger["default_permissions"] != nil {
		delete(t, "sandbox_mode")
		delete(stronger, "sandbox_mode")
	}
	for key, value := range stronger {
		var below, above table
		if json.Unmarshal(t[key], &below) == nil && json.Unmarshal(value, &above) == nil && below != nil {
			below.overlay(above)
			value = JSON(below)
		}
		t[key] = value
	}
}
