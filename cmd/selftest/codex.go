package selftest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"fcb/runner/codex"
	"fcb/runner/config"
)

const (
	codexTimeout  = time.Minute
	loginProvider = "openai"
	noSandbox     = "danger-full-access"
	installCodex  = "install the tested version: npm install -g @openai/codex@" + codex.NewestVersion
)

func (s *suite) checkVersion(ctx context.Context) (codex.Binary, bool) {
	var version string
	binary, err := codex.Find(s.cfg.CodexPath)
	if err == nil {
		version, err = binary.Version(ctx)
	}
	switch {
	case err != nil:
		s.trouble("codex", Failed, err.Error(), installCodex)
		return binary, false
	case codex.CompareVersions(version, codex.OldestVersion) < 0:
		s.report("codex", Failed, version+" is older than "+codex.OldestVersion+", the oldest supported", installCodex)
		return binary, false
	case codex.CompareVersions(version, codex.NewestVersion) > 0:
		s.report("codex", Warning, version+" is newer than "+codex.NewestVersion+", the newest tested", "if the turn below fails, "+installCodex)
	default:
		s.note("codex", OK, fmt.Sprintf("%s, within the tested %s to %s", version, codex.OldestVersion, codex.NewestVersion))
	}
	return binary, true
}

// checkCodex asks the user's own Codex about its set-up. To keep it off the
// network it gets no thread, no plugins and no sight of its login.
func (s *suite) checkCodex(ctx context.Context, binary codex.Binary) {
	ctx, cancel := context.WithTimeout(ctx, codexTimeout)
	defer cancel()
	opts := codex.Options{Binary: binary, Env: os.Environ(), Version: s.Version, Log: slog.New(slog.DiscardHandler)}
	for setting := range strings.Lines(codex.OfflineConfig + `cli_auth_credentials_store = "ephemeral"`) {
		opts.Args = append(opts.Args, "-c", strings.ReplaceAll(strings.TrimSpace(setting), " ", ""))
	}
	client, err := codex.Start(ctx, opts)
	if err == nil {
		defer s.stopping.Go(client.Close)
		s.own, err = client.ReadConfig(ctx, "/")
	}
	s.checkProviders()
	if err != nil {
		s.report("codex home", Failed, err.Error(), "check "+filepath.Join(codex.Home(opts.Env), "config.toml")+" and CODEX_HOME, until `codex` itself starts")
		return
	}
	lacking := Failed
	if len(s.cfg.Projects) == 0 {
		lacking = Warning // the demo works without a model
	}
	for name, settings := range s.settings() {
		s.checkModel(ctx, binary, strings.TrimSpace("model "+name), lacking, settings)
	}
	s.checkSandbox(ctx, client)
}

func (s *suite) providerOf(settings config.Codex) string {
	return cmp.Or(settings.Provider, s.own.Provider, loginProvider)
}

// checkModel reports whether Codex, with these settings, would have a model to ask.
func (s *suite) checkModel(ctx context.Context, binary codex.Binary, check string, lacking Status, settings config.Codex) {
	id := s.providerOf(settings)
	own, isOwn := s.own.Providers[id]
	model := cmp.Or(settings.Model, "Codex's default model")
	switch provider := s.cfg.Providers[id]; {
	case isOwn && own.EnvKey != "" && os.Getenv(own.EnvKey) == "":
		s.report(check, lacking, fmt.Sprintf("Codex's provider %s needs %s, which is not set", id, own.EnvKey), "add it to "+s.cfg.EnvFile())
	case isOwn, slices.Contains([]string{"ollama", "lmstudio", "amazon-bedrock"}, id) && provider == nil:
		s.note(check, OK, fmt.Sprintf("%s on Codex's provider %s", model, id))
	case provider != nil && provider.WireAPI == config.WireChat && settings.Model == "":
		s.report(check, lacking, "no model is named for provider "+id, `set "model" beside "provider" in `+s.cfg.File)
	case provider != nil:
		s.note(check, OK, model+" on "+id)
	case id != loginProvider:
		s.report(check, lacking, "there is no provider "+id, `correct "provider", or define it under "providers" in `+s.cfg.File)
	case exec.CommandContext(ctx, binary.Path, "login", "status").Run() != nil:
		s.report(check, lacking, "Codex is not logged in", "run `codex login` (with --device-auth on a server), or choose a provider with `fcb init`")
	default:
		s.note(check, OK, model+" on Codex's login")
	}
}

// checkSandbox wants a read-only sandbox to run a command, and to keep it from writing.
func (s *suite) checkSandbox(ctx context.Context, client *codex.Client) {
	target := filepath.Join(os.TempDir(), "fcb-selftest-"+rand.Text())
	out, err := client.Inspect(ctx, "/", "/bin/sh", "-c", `echo ran; echo > "$0"`, target)
	switch {
	case os.Remove(target) == nil:
		err = errors.New("a command in the read-only sandbox could write a file")
	case err == nil && !strings.Contains(out.Stdout, "ran"):
		err = fmt.Errorf("no command runs in it: %s", out.Stderr)
	}
	switch off, everywhere := s.unsandboxed(); {
	case err != nil && !everywhere:
		s.report("sandbox", Failed, err.Error(), "on Linux, install bubblewrap and allow user namespaces; see docs/troubleshooting.md")
	case len(off) > 0:
		s.report("sandbox", Warning, "is off for "+strings.Join(off, ", ")+", where commands can do whatever this user can",
			`unless this machine is the sandbox, set "sandbox": "workspace-write"`)
	default:
		s.note("sandbox", OK, "runs a command and keeps it from writing")
	}
}

// unsandboxed names where the user has switched the sandbox off.
func (s *suite) unsandboxed() (projects []string, everywhere bool) {
	for name, settings := range s.settings() {
		if cmp.Or(settings.Sandbox, s.own.Sandbox) == noSandbox {
			projects = append(projects, cmp.Or(name, "fcb chat"))
		}
	}
	return projects, len(projects) == max(1, len(s.cfg.Projects))
}

// settings yields each project's Codex settings, or with no project the defaults, under no name.
func (s *suite) settings() iter.Seq2[string, config.Codex] {
	return func(yield func(string, config.Codex) bool) {
		if len(s.cfg.Projects) == 0 {
			yield("", s.cfg.CodexDefaults)
		}
		for _, project := range s.cfg.SortedProjects() {
			if !yield(project.Name, project.Codex) {
				return
			}
		}
	}
}
