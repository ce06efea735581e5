package runner

import (
	"context"
	"errors"

	"fcb/runner/backup"
	"fcb/runner/command"
	"fcb/runner/internal/host"
	"fcb/runner/internal/session"
	"fcb/runner/internal/workspace"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// Execute implements Client. A command that is refused says so in its reply.
func (e *Engine) Execute(ctx context.Context, in Input) (Reply, error) {
	p, err := e.place(in.Session)
	if err != nil {
		return Reply{}, err
	}
	in = complete(in)
	e.locales.note(in)
	// A repeat that comes while the first still runs would not find it done.
	reply, err, _ := e.executing.Do(in.ID, func() (any, error) { return e.commands(p).Run(ctx, in, p.key, p.say()) })
	e.scheduler.Wake() // it may have changed a job
	return reply.(Reply), err
}

// HoldCommands keeps all further slash commands waiting, for a Detach. It does nothing, and says so, while one is running.
func (e *Engine) HoldCommands() (held bool) { return e.gate.Shut() }

func (e *Engine) commands(p place) command.Env {
	cfg := p.config.Current()
	return command.Env{Engine: commandEngine{e}, Config: cfg, Store: e.store, Masker: e.masker, Workspaces: e.workspaces(cfg), Hooks: &e.hooks, Gate: &e.gate}
}

// commandEngine is the engine as commands see it.
type commandEngine struct{ *Engine }

func (e commandEngine) BusySessions(ctx context.Context) ([]Session, error) {
	return e.busySessions(ctx)
}

func (e commandEngine) ThreadsFor(ctx context.Context, key string, owner bool) ([]Thread, error) {
	return e.threads(ctx, key, owner)
}

func (e commandEngine) Order(ctx context.Context, key, once string, op session.Op) (session.Outcome, error) {
	return e.order(ctx, key, once, op)
}

func (e commandEngine) Admit(ctx context.Context, in *session.Input, put func(*store.Tx) (bool, error)) error {
	return e.admit(ctx, in, put)
}

func (e commandEngine) Hold(ctx context.Context, key string) (workspace.Workspace, func(), error) {
	return e.hold(ctx, key)
}

func (e commandEngine) Readdress(in Input, to string) (Input, error) { return e.readdress(in, to) }

func (e commandEngine) Menu(ctx context.Context, key string, models bool) (host.Menu, error) {
	spec, err := e.spec(ctx, key)
	if err != nil {
		return host.Menu{}, err
	}
	return e.pool.Menu(ctx, spec, models)
}

func (e commandEngine) Route(ctx context.Context, key string) (host.Route, error) {
	spec, err := e.spec(ctx, key)
	return e.pool.Route(spec), err
}

func (e commandEngine) Revive(provider string) { e.pool.Revive(provider) }

func (e commandEngine) Backup(ctx context.Context) (string, error) {
	cfg := e.config.Current()
	return backup.Create(ctx, backup.Source{Config: cfg, Store: e.store, Masker: e.masker, CodexHome: e.codexHome(cfg)})
}

func (e commandEngine) Serving() bool { return e.serving() != nil }

func (e commandEngine) Background(ctx context.Context, key string) int {
	if chat := e.serving(); chat != nil {
		return chat.Background(ctx, key)
	}
	return 0
}

func (e commandEngine) Forget(ctx context.Context, key string) error {
	if chat := e.serving(); chat != nil {
		return chat.Forget(ctx, key)
	}
	return nil
}

func (e commandEngine) Names(ctx context.Context, route string) (group, person string) {
	if directory, ok := e.serving().(Directory); ok {
		return directory.Names(ctx, route)
	}
	return "", ""
}

func (e commandEngine) SameSender(route, other string) bool {
	directory, ok := e.serving().(Directory)
	return ok && directory.SameSender(route, other)
}

func (e commandEngine) OpenTopic(ctx context.Context, id, session, route string, first turn.Notice) (topic, topicRoute string, _ error) {
	if topics, ok := e.serving().(Topics); ok {
		return topics.OpenTopic(ctx, id, session, route, first)
	}
	return "", "", errors.New("this chat has no topics")
}
