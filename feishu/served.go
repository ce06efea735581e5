package feishu

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"fcb/feishu/api"
	"fcb/feishu/internal/access"
	"fcb/feishu/internal/bot"
	"fcb/feishu/internal/delivery"
	"fcb/feishu/internal/intake"
	"fcb/feishu/state"
	"fcb/runner/config"
	"fcb/runner/group"
	"fcb/runner/turn"
)

// served is a bot with its parts.
type served struct {
	bot        *bot.Bot
	gate       *access.Gate
	intake     *intake.Intake
	delivery   *delivery.Delivery
	connection *connection

	listening  *group.Scope // keeps the connection up
	connecting sync.Once
	warnNotify sync.Once
	leaving    atomic.Bool // it is no longer configured, and only delivers
}

// prepare makes a project's bot, which does nothing until it is started.
func (s *Service) prepare(ctx context.Context, cfg *config.Config, project *config.Project) (*served, error) {
	f := project.Feishu
	client := api.New(api.Options{AppID: f.AppID, Endpoint: endpointOf(cfg, f), Chats: s.chats, Patience: s.timing.Calls})
	b := &bot.Bot{
		AppID: f.AppID, DB: s.db, API: client, Names: bot.NewNames(client), Hearing: bot.NewHearing(client),
		Mask: s.engine.Mask, Log: s.log.With("project", project.Name), Timing: s.timing,
	}
	b.Configure(cfg, project)
	grants, err := state.Grants(ctx, s.db, b.AppID)
	if err != nil {
		return nil, fmt.Errorf("prepare the bot of %s: %w", project.Name, err)
	}
	gate := access.NewGate(f, grants, b.Log)
	out, err := delivery.New(ctx, delivery.Options{Bot: b, Gate: gate, Engine: s.engine, Share: s.shareAnswer})
	if err != nil {
		return nil, fmt.Errorf("prepare the bot of %s: %w", project.Name, err)
	}
	b.API.OnCall = out.Budget.Count
	in := intake.New(intake.Options{Bot: b, Gate: gate, Engine: s.engine, Chats: out})
	return &served{bot: b, gate: gate, intake: in, delivery: out, listening: group.NewScope(), connection: &connection{
		bot: b, intake: in, delivery: out, state: Connecting, resumed: make(chan struct{}),
		buttons: &buttons{bot: b, gate: gate, engine: s.engine, intake: in, delivery: out},
	}}, nil
}

func endpointOf(cfg *config.Config, f *config.Feishu) api.Endpoint {
	return api.Endpoint{BaseURL: f.BaseURL, Secret: f.Secret, Network: cfg.Network()}
}

func withApp(bots []*served, appID string) *served {
	for _, b := range bots {
		if b.bot.AppID == appID {
			return b
		}
	}
	return nil
}

func (b *served) connect() { b.connecting.Do(func() { b.listening.Go(b.connection.keep) }) }

// stop ends the connection and the intake. Delivery goes on.
func (b *served) stop() {
	b.listening.Cancel()
	b.intake.Close()
}

// configure gives a running bot other settings. It connects anew only if it has to log in another way.
func (b *served) configure(cfg *config.Config, project *config.Project) {
	old, f := b.bot.Settings(), project.Feishu
	b.bot.Configure(cfg, project)
	b.gate.Configure(f)
	if f.LogsInAs(old.Feishu) && f.AppSecretPath == old.AppSecretPath && cfg.Network() == old.Config.Network() {
		return
	}
	b.listening.Cancel()
	b.bot.API.Switch(endpointOf(cfg, f))
	b.connection.setState(Connecting, nil)
	b.listening = group.NewScope()
	b.listening.Go(b.connection.keep)
}

// withholds reports whether an event is for a group that is switched off. A turn that is on show there is seen through.
func (b *served) withholds(e turn.Event, route state.Route) bool {
	return b.bot.Ignores(route.Chat, route.Group) && !b.delivery.Follows(e.Session)
}
