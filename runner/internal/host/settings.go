package host

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"fcb/runner/codex"
	"fcb/runner/config"
	"fcb/runner/repo"
	"fcb/runner/sandbox"
	"fcb/runner/sandbox/bwrap"
)

const (
	loginProvider = "openai"
	// gatewayProvider is the one id under which Codex knows every chat provider,
	// so that a thread resumes whichever of them the project uses.
	gatewayProvider = "fcb"
	providerHeader  = "X-Fcb-Provider"
	hidingProfile   = "fcb-private"
	variablePolicy  = "shell_environment_policy."
)

// settings are what a thread is loaded with, but for the definition of its provider.
func (p *Pool) settings(pl plan, method Method) (codex.Settings, sandbox.View) {
	wanted := pl.spec.Codex
	s := codex.Settings{
		Cwd: pl.spec.Dir, Roots: []string{pl.spec.Dir}, Model: wanted.Model, Provider: pl.providerID(), Rights: pl.rights.Rights,
		Config: map[string]json.RawMessage{"tools.update_plan.enabled": codex.JSON(true), "features.unbounded_connection_retries": codex.JSON(false)},
	}
	if wanted.ContextWindow > 0 {
		s.Config["model_context_window"] = codex.JSON(wanted.ContextWindow)
	}
	maps.Copy(s.Config, wanted.Extra)
	for _, key := range []string{"sandbox_mode", "default_permissions", "approval_policy", "approvals_reviewer"} {
		delete(s.Config, key) // Rights has them
	}
	if wanted.ReasoningEffort != "" {
		s.Config["model_reasoning_effort"] = codex.JSON(wanted.ReasoningEffort)
	}
	if pl.trust != "" {
		s.Config["projects"] = codex.JSON(map[string]codex.Trust{s.Cwd: {Level: pl.trust}})
	}
	view := p.viewOf(pl)
	for name, value := range p.commandVariables(pl, view) {
		s.Config[variablePolicy+"set."+name] = codex.JSON(value)
	}
	passViewThrough(pl.own, s.Config)
	if profile, needed := p.profileOf(pl, method, view); needed {
		s.Sandbox, s.Permissions = "", hidingProfile
		s.Config["permissions."+hidingProfile] = codex.JSON(profile)
		markRoot(pl, s.Config)
	}
	return s, view
}

// markRoot has Codex find the top of the repository, and the AGENTS.md there, from a writable folder below it.
// Under a profile it looks from inside its sandbox, where it has itself put an empty .git in that folder.
func markRoot(pl plan, settings map[string]json.RawMessage) {
	if pl.own.RootMarkers != nil && !slices.Equal(pl.own.RootMarkers, []string{".git"}) {
		return
	}
	root := pl.spec.Task.Root
	if root == "" {
		tree, _ := repo.Find(pl.spec.Dir) // outside a repository there is nothing to find
		root = tree.Root
	}
	if root != "" && root != sandbox.Resolve(pl.spec.Dir) {
		settings["project_root_markers"] = codex.JSON([]string{filepath.Join("..", filepath.Base(root), ".git")})
	}
}

// commandVariables give the shim its view, and blank what is for Codex alone: its allocator's setting and the keys
// that its own providers read. That adds to the user's policy, where a list to exclude would replace theirs.
func (p *Pool) commandVariables(pl plan, view sandbox.View) map[string]string {
	variables := make(map[string]string)
	if pl.own.Variables.Set[allocatorVariable] == "" && p.getenv(pl.spec.Config, allocatorVariable) == "" { // the user's value stays
		variables[allocatorVariable] = ""
	}
	for _, name := range keyVariables(pl.own) {
		variables[name] = ""
	}
	name, value := sandbox.Variable(view)
	variables[name] = value
	return variables
}

// keyVariables lists the variables that Codex's own providers read.
func keyVariables(own codex.Config) (names []string) {
	for _, provider := range own.Providers {
		names = slices.AppendSeq(append(names, provider.EnvKey), maps.Values(provider.EnvHeaders))
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// passViewThrough adds the shim's variable to the user's list of those that commands get, if there is one.
func passViewThrough(own codex.Config, settings map[string]json.RawMessage) {
	if only := own.Variables.Only; len(only) > 0 {
		settings[variablePolicy+"include_only"] = codex.JSON(append(slices.Clip(only), bwrap.ViewVariable))
	}
	if slices.Contains(slices.Collect(maps.Values(own.Variables.Filters)), "include") {
		settings[variablePolicy+"filters."+bwrap.ViewVariable] = codex.JSON("include")
	}
}

// defineProvider adds a provider from bridge.json. Its key goes with the thread,
// so that it is in no environment and one Codex can serve every project.
func (p *Pool) defineProvider(pl plan, s *codex.Settings) error {
	provider := pl.provider
	if provider == nil {
		return nil
	}
	key, err := provider.Key()
	if err != nil {
		return err
	}
	// Codex compacts remotely, which others cannot, for a provider named OpenAI or Azure.
	definition := codex.Provider{Name: "fcb " + provider.ID, BaseURL: provider.BaseURL, Token: key, Headers: provider.Headers}
	if provider.WireAPI == config.WireChat {
		if s.Model == "" {
			return fmt.Errorf(`project %s names no model for provider %s; set "codex": {"model": ...} in bridge.json`, pl.spec.Project, provider.ID)
		}
		s.Provider = gatewayProvider
		definition = codex.Provider{
			Name: gatewayProvider, BaseURL: p.opts.Gateway.URL, Token: p.opts.Gateway.Token,
			Headers: map[string]string{providerHeader: provider.ID},
		}
	}
	s.Config["model_providers."+s.Provider] = codex.JSON(definition)
	return nil
}
