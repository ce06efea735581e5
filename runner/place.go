package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"fcb/runner/config"
	"fcb/runner/internal/api"
	"fcb/runner/internal/host"
	"fcb/runner/internal/session"
	"fcb/runner/internal/workspace"
	"fcb/runner/turn"
	"fcb/runner/words"
)

// place is what a session's key says about it, under a snapshot of the configuration
// that has its project. An open session renews that between turns, and at each load.
type place struct {
	id      string
	key     Key
	config  *config.Live
	locales *locales
}

func (e *Engine) place(id string) (place, error) {
	key, err := ParseKey(id)
	if err != nil {
		return place{}, Refusal(err.Error())
	}
	cfg := e.config.Current()
	if cfg.Projects[key.Project] == nil {
		return place{}, noProject(cfg, key.Project)
	}
	return place{id, key, config.NewLive(cfg), &e.locales}, nil
}

func noProject(cfg *config.Config, name string) error {
	return Refusal(fmt.Sprintf("there is no project %q in %s", name, cfg.File))
}

// renew moves a place to the configuration that is in force, unless its project is gone from that.
func (e *Engine) renew(p place) {
	if cfg := e.config.Current(); cfg.Projects[p.key.Project] != nil {
		p.config.Swap(cfg)
	}
}

// say is in a terminal's language, and otherwise in that of the bot, through which it reaches people.
func (p place) say() *words.Table {
	locale, known := p.locales.of(p.key)
	if bot := p.config.Current().BotOf(p.key.Project); !known && bot != nil {
		locale = bot.Feishu.Locale
	}
	return words.For(locale)
}

func (p place) zone() *time.Location { return p.config.Current().Zone() }

// spec is that of the place's project.
func (p place) spec() host.Spec {
	cfg := p.config.Current()
	return host.SpecOf(cfg, cfg.Projects[p.key.Project])
}

func (e *Engine) workspace(ctx context.Context, p place) (workspace.Workspace, error) {
	w, err := e.workspaces(p.config.Current()).Of(ctx, p.key)
	if errors.Is(err, workspace.ErrNoTask) {
		return w, Refusal(fmt.Sprintf(p.say().Repo.NoSuchTask, p.key.Topic))
	}
	return w, err
}

// route is where a session's next turn would go, which a task has in common with its project.
func (e *Engine) route(p place, choice host.Choice) host.Route {
	spec := p.spec()
	spec.Choice = choice
	return e.pool.Route(spec)
}

// spec is what a session's thread would be loaded with now.
func (e *Engine) spec(ctx context.Context, key string) (host.Spec, error) {
	p, err := e.place(key)
	if err != nil {
		return host.Spec{}, err
	}
	w, workspaceErr := e.workspace(ctx, p)
	row, _, err := e.store.Session(ctx, key)
	w.Spec.Choice = session.ChoiceOf(row)
	return w.Spec, cmp.Or(workspaceErr, err)
}

func (e *Engine) setup(p place) session.Setup {
	return session.Setup{
		World:  world{e, p},
		Timing: session.Timing{Idle: e.timing.Idle, Prompt: e.timing.Prompt, Interrupt: e.timing.Interrupt},
	}
}

// world is the engine as a session sees it.
type world struct {
	engine *Engine
	place  place
}

func (w world) Permits(route string) bool { return w.engine.permits(w.place.id, route) }
func (w world) TakeSlot() bool            { return w.engine.slots.TryAcquire(1) }
func (w world) ReturnSlot()               { w.engine.slots.Release(1) }
func (w world) NewID() string             { return api.NewID() }
func (w world) Mask(text string) string   { return w.engine.Mask(text) }

func (w world) Owns(route string) bool {
	chat := w.engine.serving()
	return route == "" || chat == nil || chat.Owns(route)
}

func (w world) Configured() bool {
	return w.engine.config.Current().Projects[w.place.key.Project] != nil
}

func (w world) Renew() session.Settings {
	w.engine.renew(w.place)
	return session.Settings{Say: w.place.say(), Zone: w.place.zone(), AutoApprove: w.place.spec().AutoApprove}
}

func (w world) Model(choice host.Choice) turn.Model {
	return w.engine.route(w.place, choice).Model
}
