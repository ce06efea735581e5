// Package feishu is fcb's chat front end. It keeps each bot connected, and joins
// its three parts: access decides who may use it, intake turns events into
// requests for the engine, and delivery turns the engine's events into messages.
package feishu

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"fcb/feishu/api"
	"fcb/feishu/internal/bot"
	"fcb/feishu/internal/delivery"
	"fcb/feishu/internal/intake"
	"fcb/feishu/state"
	"fcb/runner"
	"fcb/runner/config"
	"fcb/runner/group"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// Options configure a Service.
type Options struct {
	Config *config.Config
	Store  *store.Store
	Engine *runner.Engine
	Log    *slog.Logger
}

// engine is what the service needs of a runner.Engine.
type engine interface {
	intake.Engine
	delivery.Engine
	Interrupt(ctx context.Context, session, turnID string) error
	Owed(ctx context.Context) ([]turn.Event, error)
	Recheck(ctx context.Context) error
	Mask(text string) string
}

// Service serves every configured bot. It is the engine's runner.Chat, runner.Directory and runner.Topics.
type Service struct {
	db      *store.Store
	engine  engine
	log     *slog.Logger
	timing  bot.Timing
	chats   *api.Pacer
	bots    atomic.Pointer[[]*served]
	started chan struct{} // closed once Run has started the first bots

	changing sync.Mutex // is held while bots come and go, and guards stopped
	stopped  bool
}

var (
	_ runner.Directory = (*Service)(nil)
	_ runner.Topics    = (*Service)(nil)
)

// New prepares the tables and the bots. It does not contact Feishu.
func New(ctx context.Context, o Options) (*Service, error) {
	return newService(ctx, o, o.Engine, bot.DefaultTiming)
}

func newService(ctx context.Context, o Options, e engine, timing bot.Timing) (*Service, error) {
	if err := state.Migrate(ctx, o.Store); err != nil {
		return nil, err
	}
	api.SilenceSDK()
	s := &Service{db: o.Store, engine: e, log: o.Log, timing: timing, chats: api.NewChatPacer(), started: make(chan struct{})}
	var bots []*served
	for _, project := range o.Config.Bots() {
		b, err := s.prepare(ctx, o.Config, project)
		if err != nil {
			return nil, err
		}
		bots = append(bots, b)
	}
	s.bots.Store(&bots)
	return s, nil
}

// all returns the bots by project name, in a list that does not change.
func (s *Service) all() []*served { return *s.bots.Load() }

// BeforeFirstOwner has prepare called for the first owner who writes to a
// project's bot in private, before the engine hears of it. Call it before Run.
func (s *Service) BeforeFirstOwner(project string, prepare func(context.Context, runner.Key) error) {
	for _, b := range s.all() {
		if b.bot.Settings().Project == project {
			b.intake.BeforeFirstOwner(prepare)
		}
	}
}

// Connect has the bots connect ahead of Run, which their events wait for.
func (s *Service) Connect() {
	for _, b := range s.all() {
		b.connect()
	}
}

// Run resumes what an earlier run left and keeps every bot connected. It returns
// once ctx has ended and intake has stopped; delivery goes on until Close.
func (s *Service) Run(ctx context.Context) error {
	defer s.stop()
	if err := s.start(context.WithoutCancel(ctx), s.all()); err != nil { // after a stop too, so that Close can deliver
		return fmt.Errorf("resume the chats: %w", err)
	}
	close(s.started)
	<-ctx.Done()
	return nil
}

func (s *Service) stop() {
	s.changing.Lock()
	defer s.changing.Unlock()
	s.stopped = true
	var stopping group.Group
	for _, b := range s.all() {
		stopping.Go(b.stop)
	}
	stopping.Wait()
}

// start has bots resume what was left for them, and connect.
func (s *Service) start(ctx context.Context, bots []*served) error {
	cards, err := state.OpenCards(ctx, s.db)
	if err != nil {
		return err
	}
	owed, err := s.engine.Owed(ctx)
	if err != nil {
		return err
	}
	for _, e := range owed {
		if b, _ := s.find(e.Route); b == nil || slices.Contains(bots, b) {
			s.Observe(e)
		}
	}
	for _, b := range bots {
		b.delivery.Resume(cards)
		if err := b.intake.Resume(ctx); err != nil {
			return err
		}
		close(b.connection.resumed)
		b.connect()
	}
	return nil
}

// Close delivers what it can until ctx ends, and leaves no goroutine. What it
// cannot deliver stays owed.
func (s *Service) Close(ctx context.Context) error {
	s.stop() // Run may not have followed Connect
	return closeAll(ctx, s.all())
}

// Detach is Close for a serve that another is about to replace: it stops at once, and
// leaves every card, prompt and debt as it is. Call it once Run has returned.
func (s *Service) Detach(ctx context.Context) error {
	var detaching errgroup.Group
	for _, b := range s.all() {
		detaching.Go(func() error {
			defer b.bot.API.Close()
			return b.delivery.Detach(ctx)
		})
	}
	return detaching.Wait()
}

func closeAll(ctx context.Context, bots []*served) error {
	var closing errgroup.Group
	for _, b := range bots {
		closing.Go(func() error {
			defer b.bot.API.Close()
			return b.delivery.Close(ctx)
		})
	}
	return closing.Wait()
}

// find returns the bot that a route names, or nil if it is no longer configured or the group is switched off.
func (s *Service) find(text string) (*served, state.Route) {
	b, route := s.botOf(text)
	if b == nil || b.bot.Ignores(route.Chat, route.Group) {
		return nil, route
	}
	return b, route
}

// botOf is find for any group.
func (s *Service) botOf(text string) (*served, state.Route) {
	route, _ := state.ParseRoute(text) // what is no route names no bot
	return withApp(s.all(), route.App), route
}

// shareAnswer lets the other bots in a group hear an answer.
func (s *Service) shareAnswer(ctx context.Context, from *bot.Bot, id string, route state.Route, answer string) (err error) {
	for _, b := range s.all() {
		if b.bot != from {
			err = errors.Join(err, b.intake.Background.Overhear(ctx, from, id, route, answer))
		}
	}
	return err
}
