package runner

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"fcb/runner/codex"
	"fcb/runner/config"
)

// launchPlan is what must be settled before a Codex process starts.
type launchPlan struct {
	catalog bool   // the model is on a chat provider, and needs a catalog entry
	keep    string // a chat provider's key that a provider of Codex's own reads too
}

func (srv *server) launchPlan() launchPlan {
	_, ownCatalog := srv.project.Codex.Extra["model_catalog_json"]
	var plan launchPlan
	key := srv.own.Providers[srv.providerID()].EnvKey
	if provider := srv.provider(); provider != nil {
		plan.catalog = provider.WireAPI == config.WireChat && !ownCatalog && !srv.own.OwnCatalog
		if provider.WireAPI == config.WireResponses {
			key = provider.EnvKey
		}
	}
	if slices.Contains(srv.pool.opts.Config.SecretVariables(), key) {
		plan.keep = key
	}
	return plan
}

func (srv *server) launch(plan launchPlan) error {
	opts, ctx := srv.pool.opts, srv.pool.ctx
	if err := srv.project.CheckPath(); err != nil {
		return err
	}
	binary, err := codex.Find(opts.Config.CodexPath)
	if err != nil {
		return err
	}
	start := codex.Options{
		Binary: binary, Env: environment(opts, plan.keep), Owner: srv.pool.owner,
		Version: opts.Version, Patience: opts.Timing.Ping, Log: opts.Log,
	}
	if plan.catalog {
		settings := srv.project.Codex
		file, err := binary.Catalog(ctx, start.Env, filepath.Join(opts.Config.RunDir(), "catalog"),
			settings.ContextWindow, settings.Model, opts.Config.Hard.Model)
		if err != nil {
			return err
		}
		// Older versions ignore this key in a thread's config. A JSON string is a TOML string.
		start.Args = []string{"-c", "model_catalog_json=" + string(mustJSON(file))}
	}
	ctx, cancel := context.WithTimeout(ctx, 2*opts.Timing.Ping)
	defer cancel()
	if srv.Client, err = codex.Start(ctx, start); err != nil {
		return err
	}
	if srv.own, err = srv.ReadConfig(ctx, srv.project.Path); err != nil {
		srv.Close()
		return fmt.Errorf("read Codex's configuration: %w", err)
	}
	return nil
}

// environment is fcb's own, less the providers' keys but one that Codex needs.
func environment(opts Options, keep string) []string {
	hidden := opts.Config.SecretVariables()
	env := slices.DeleteFunc(slices.Clone(opts.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name != keep && slices.Contains(hidden, name)
	})
	// Codex would send even loopback requests to a proxy, and the gateway's token with them.
	direct := cmp.Or(codex.Getenv(env, "NO_PROXY"), codex.Getenv(env, "no_proxy"))
	if direct != "*" {
		direct = strings.TrimPrefix(direct+",127.0.0.1", ",")
	}
	return append(env, "NO_PROXY="+direct, "no_proxy="+direct)
}

// checkLogin returns ErrNoModel if the project would use a login that Codex lacks.
// Codex itself would retry for a long time before it said so.
func (srv *server) checkLogin(ctx context.Context) error {
	if srv.providerID() != defaultProvider {
		return nil
	}
	missing, err := srv.NeedsLogin(ctx)
	if missing {
		return ErrNoModel
	}
	return err
}
