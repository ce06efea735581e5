package runner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"fcb/runner/codex"
	"fcb/runner/config"
	"fcb/runner/turn"
)

const (
	defaultProvider = "openai"
	// gatewayProvider is the one id under which Codex knows every chat provider,
	// so that a thread resumes whichever of them the project uses.
	gatewayProvider = "fcb"
	providerHeader  = "X-Fcb-Provider"
)

func (srv *server) providerID() string {
	return cmp.Or(srv.project.Codex.Provider, srv.own.Provider, defaultProvider)
}

// provider returns the project's provider from bridge.json, or nil if it is one of Codex's own.
func (srv *server) provider() *config.Provider {
	id := srv.providerID()
	if _, own := srv.own.Providers[id]; own {
		return nil
	}
	return srv.pool.opts.Config.Providers[id]
}

// settings are what a thread of the project is loaded with.
func (srv *server) settings(model turn.Model) (codex.Settings, error) {
	wanted := srv.project.Codex
	s := codex.Settings{
		Cwd: srv.project.Path, Model: model.Name, Provider: srv.providerID(),
		Sandbox: wanted.Sandbox, ApprovalPolicy: wanted.ApprovalPolicy,
		Config: map[string]json.RawMessage{"tools.update_plan.enabled": mustJSON(true)},
	}
	if wanted.ContextWindow > 0 {
		s.Config["model_context_window"] = mustJSON(wanted.ContextWindow)
	}
	maps.Copy(s.Config, wanted.Extra)
	if model.Effort != "" {
		s.Config["model_reasoning_effort"] = mustJSON(model.Effort)
	}
	if key := srv.launchPlan().keep; key != "" {
		// Blanking it adds to the user's own policy, where an exclude list would replace theirs.
		s.Config["shell_environment_policy.set."+key] = mustJSON("")
	}
	if srv.wouldRecordTrust() {
		s.Config["projects"] = mustJSON(map[string]codex.Trust{s.Cwd: {Level: "trusted"}})
	}
	return s, srv.defineProvider(&s)
}

func (srv *server) defineProvider(s *codex.Settings) error {
	provider := srv.provider()
	if provider == nil {
		return nil
	}
	if _, err := provider.Key(); err != nil {
		return err
	}
	// Codex compacts remotely, which others cannot, for a provider named OpenAI or Azure.
	definition := codex.Provider{Name: "fcb " + provider.ID, BaseURL: provider.BaseURL, EnvKey: provider.EnvKey, Headers: provider.Headers}
	if provider.WireAPI == config.WireChat {
		if s.Model == "" {
			return fmt.Errorf(`project %s names no model for provider %s; set "codex": {"model": ...} in bridge.json`,
				srv.project.Name, provider.ID)
		}
		gateway := srv.pool.opts.Gateway
		s.Provider = gatewayProvider
		definition = codex.Provider{
			Name: gatewayProvider, BaseURL: gateway.URL, Token: gateway.Token,
			Headers: map[string]string{providerHeader: provider.ID},
		}
	}
	s.Config["model_providers"] = mustJSON(map[string]codex.Provider{s.Provider: definition})
	return nil
}

// wouldRecordTrust reports whether Codex would write the project into its
// config.toml as trusted, as it does for a writable thread in a git repository
// that it has no opinion on. Telling it so for the thread has the same effect
// without the edit; in any other case that would widen the sandbox.
func (srv *server) wouldRecordTrust() bool {
	mode := cmp.Or(srv.project.Codex.Sandbox, srv.own.Sandbox, srv.own.Permissions)
	if mode == "" || strings.HasSuffix(mode, "read-only") {
		return false
	}
	dir, err := filepath.EvalSymlinks(srv.project.Path)
	if err != nil {
		return false
	}
	root := repositoryRoot(dir)
	for _, known := range []string{srv.project.Path, dir, root} {
		if srv.own.Projects[known].Level != "" {
			return false
		}
	}
	return root != ""
}

// repositoryRoot finds the main work tree of the git repository that holds dir.
func repositoryRoot(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		marker := filepath.Join(dir, ".git")
		if _, err := os.Stat(marker); err == nil {
			pointer, _ := os.ReadFile(marker) // a file only in a linked work tree or a submodule
			if main, _, linked := strings.Cut(strings.TrimPrefix(string(pointer), "gitdir: "), "/.git/worktrees/"); linked {
				return main
			}
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// mustJSON encodes a value of a type that always encodes.
func mustJSON(v any) json.RawMessage {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}
