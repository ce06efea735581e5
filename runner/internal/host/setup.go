package host

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"fcb/runner/codex"
	"fcb/runner/sandbox"
	"fcb/runner/sandbox/bwrap"
	"fcb/runner/secret"
)

// cacheVariables say where package managers keep their downloads, which by default is in the user's home.
var cacheVariables = []string{
	"XDG_CACHE_HOME", "npm_config_cache", "YARN_CACHE_FOLDER", "BUN_INSTALL_CACHE_DIR",
	"PIP_CACHE_DIR", "UV_CACHE_DIR", "COMPOSER_CACHE_DIR", "GOCACHE",
}

// SetUp runs a shell script in a task's directory. It sees no more than the task's commands, but has the network
// and can write the worktree and the temporary directory. Where nothing can be hidden it returns ErrUnprotected.
// output gets masked text, from one goroutine at a time and not after SetUp has returned.
func (p *Pool) SetUp(ctx context.Context, spec Spec, script string, output func(string)) (exitCode int, _ error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.ctx, cancel)()
	spec.Choice.Plan = false
	pl, err := p.planFor(ctx, spec, "")
	if err != nil {
		return 0, err
	}
	text := &textWriter{masker: p.opts.Masker, output: output}
	defer text.flush()
	job := codex.Job{Dir: spec.Dir, Env: p.environment(spec.Config, ""), Owner: p.opts.Engine, Output: text}
	// env(1) has the last word, over the user's policy for variables.
	job.Command = []string{"/usr/bin/env"}
	for _, name := range append(keyVariables(pl.own), "OPENAI_API_KEY", "CODEX_API_KEY") {
		job.Env = append(job.Env, name+"=")
		job.Command = append(job.Command, "-u", name)
	}
	if pl.rights.unconfined() {
		job.Command = append(job.Command, "/bin/sh", "-c", script)
		return job.Run(ctx)
	}

	caches, err := os.MkdirTemp(p.getenv(spec.Config, "TMPDIR"), "fcb-setup-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(caches)
	for _, name := range cacheVariables {
		job.Command = append(job.Command, name+"="+filepath.Join(caches, strings.ToLower(name)))
	}
	job.Command = append(job.Command, "/bin/sh", "-c", script)
	config, err := p.setupConfig(ctx, pl, caches)
	if err != nil {
		return 0, err
	}
	return pl.installation.binary.Sandboxed(job, hidingProfile, config).Run(ctx)
}

// setupConfig returns the settings of the sandbox for a plan's setup, once they are proven to hide what is private.
func (p *Pool) setupConfig(ctx context.Context, pl plan, caches string) (map[string]json.RawMessage, error) {
	view := p.viewOf(pl)
	if !pl.rights.network {
		view.Hidden, view.Credentials = append(view.Hidden, view.Credentials...), nil
	}
	if len(pl.rights.writable) == 0 { // the proof for reading says nothing of writing
		pl.rights.Sandbox, pl.rights.Permissions, pl.rights.writable = workspaceWrite, "", []string{pl.spec.Dir}
		pl.trust = cmp.Or(pl.trust, untrusted) // or Codex would record its trust
	}
	v := p.proofs.verdict(ctx, pl)
	if v.err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrUnprotected, v.err))
	}
	if err := p.installShim(ctx, pl.installation.binary); err != nil {
		return nil, err
	}

	profile := p.setupProfile(pl, v.method, view, caches)
	name, value := sandbox.Variable(view)
	config := map[string]json.RawMessage{"permissions." + hidingProfile: codex.JSON(profile), variablePolicy + "set." + name: codex.JSON(value)}
	for key, value := range pl.spec.Codex.Extra {
		if strings.HasPrefix(key+".", variablePolicy) {
			config[key] = value
		}
	}
	passViewThrough(pl.own, config)
	return config, nil
}

// setupProfile reads what a plan's commands do, and adds the network, the whole worktree and the temporary directory.
func (p *Pool) setupProfile(pl plan, method Method, view sandbox.View, caches string) codex.Profile {
	root, writable := sandbox.Resolve(cmp.Or(pl.spec.Task.Root, pl.spec.Dir)), []string{caches}
	// The task's Codex obeys a .codex in each of these folders, and keeps one read-only only at the top of a root.
	for dir := sandbox.Resolve(pl.spec.Dir); bwrap.Within(root, dir) && dir != "/"; dir = filepath.Dir(dir) {
		writable = append(writable, dir)
	}
	pl.spec.Dir = root
	pl.rights = rights{Rights: codex.Rights{Sandbox: workspaceWrite}, writable: writable, network: true, reads: pl.rights.reads}
	profile := pl.rights.reading(pl.own)
	profile.Network.Enabled = new(true)
	for _, dir := range p.writableFolders(pl) {
		profile.Files[dir] = mayWrite
	}
	p.keepOthersTrees(pl, profile)
	if method == ByProfile {
		p.deny(pl, profile, view)
	}
	return profile
}

// textWriter passes a command's output on in whole characters, and masked.
type textWriter struct {
	masker *secret.Masker
	output func(string)
	held   string // the start of a character, or what could be the start of a secret
}

func (w *textWriter) Write(p []byte) (int, error) {
	text, partial := splitLastRune(w.held + string(p))
	text, w.held = w.masker.Split(text)
	w.held += partial
	w.pass(text)
	return len(p), nil
}

func (w *textWriter) flush() { w.pass(w.masker.Mask(w.held)) }

func (w *textWriter) pass(text string) {
	if text != "" {
		w.output(strings.ToValidUTF8(text, "\uFFFD"))
	}
}

// splitLastRune cuts off the end of a text if that is only the start of a character.
func splitLastRune(text string) (whole, partial string) {
	for i := max(0, len(text)-utf8.UTFMax+1); i < len(text); i++ {
		if !utf8.FullRuneInString(text[i:]) {
			return text[:i], text[i:]
		}
	}
	return text, ""
}
