package runner

import (
	"context"

	"fcb/runner/codex"
	"fcb/runner/config"
	"fcb/runner/internal/host"
	"fcb/runner/internal/session"
	"fcb/runner/internal/workspace"
	"fcb/runner/outbound"
)

// Config returns the configuration that is in force.
func (e *Engine) Config() *config.Config { return e.config.Current() }

// Reconfigure puts another configuration of the same home in force. Running turns
// finish on theirs. Call Recheck once the chat front end has it too.
func (e *Engine) Reconfigure(cfg *config.Config) {
	e.learnSecrets(cfg)
	for id, provider := range e.config.Current().Providers {
		if !provider.SameAs(cfg.Providers[id]) { // what stopped it may have been mended
			e.pool.Revive(id)
		}
	}
	e.config.Swap(cfg)
}

// Recheck turns away the waiting work that is no longer allowed, and takes up the work that now is.
// When it returns, the chat has observed what the sessions had to say of that.
func (e *Engine) Recheck(ctx context.Context) error {
	for _, box := range e.sessions.all() {
		box.await(func() {
			box.step(session.Reconfigured{})
			prompts := box.machine.Status().Row.Memory.Prompts
			box.recorder.then(func() { e.repeatPrompts(box.place.id, prompts) }) // for a new owner, or a bot that is back
			box.recorder.then(box.recorder.relay.repeat)
		})
		box.recorder.sync(ctx)
	}
	e.scheduler.Wake()
	return e.recoverSessions(ctx)
}

func (e *Engine) learnSecrets(cfg *config.Config) {
	e.masker.Add(append(cfg.Secrets(), codex.Credentials(e.codexHome(cfg))...))
}

func (e *Engine) codexHome(cfg *config.Config) string { return host.Private(cfg, e.env).CodexHome }

func (e *Engine) files(cfg *config.Config) *outbound.Policy {
	return outbound.NewPolicy(host.Private(cfg, e.env), e.masker)
}

// HookMarker is in the environment of the git that fcb runs, and so of its hooks and all that they start.
const HookMarker = "FCB_HOOK=1"

func (e *Engine) workspaces(cfg *config.Config) *workspace.Workspaces {
	return &workspace.Workspaces{
		Config: cfg, Store: e.store, Snapshots: e.snapshots,
		Env: append(cfg.WithoutSecrets(append(cfg.Environ(), e.env...)), HookMarker), Hidden: e.pool.Hidden, Alive: e.isOpen,
	}
}
