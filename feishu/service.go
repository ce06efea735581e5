// Package feishu is fcb's chat front end.
//
// A message is stored before it is acknowledged, and then waits in its
// session's inbox, where one goroutine takes it through the gate to the engine.
// The engine's events go to the session's outbox, where one goroutine keeps the
// turn's card current and delivers what is owed. Both exist only while they
// have work, and neither waits for another session.
package feishu

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"fcb/feishu/api"
	"fcb/feishu/state"
	"fcb/runner"
	"fcb/runner/config"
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
	Submit(ctx context.Context, in runner.Input) error
	Execute(ctx context.Context, in runner.Input) (runner.Reply, error)
	Interrupt(ctx context.Context, session, turnID string) error
	Decide(ctx context.Context, session string, decision turn.Decision) error
	Withdraw(ctx context.Context, session, id string) (bool, error)
	InputState(ctx context.Context, id string) (runner.InputState, error)
	Owed(ctx context.Context) ([]turn.Event, error)
	Settle(ctx context.Context, owed int64) error
	Mask(text string) string
}

// Service serves every configured bot. It is the engine's runner.Chat.
type Service struct {
	config *config.Config
	db     *store.Store
	engine engine
	log    *slog.Logger
	timing timing
	bots   []*bot

	intake    *crew         // ends with Run
	delivery  *crew         // ends with Close
	recovered chan struct{} // closed once the outboxes hold what an earlier run left
	pruning   rate.Sometimes
}

// New prepares the tables and the bots. It does not contact Feishu.
func New(ctx context.Context, o Options) (*Service, error) {
	return newService(ctx, o, o.Engine, defaultTiming)
}

func newService(ctx context.Context, o Options, e engine, t timing) (*Service, error) {
	if err := state.Migrate(ctx, o.Store); err != nil {
		return nil, err
	}
	api.SilenceSDK()
	s := &Service{
		config: o.Config, db: o.Store, engine: e, log: o.Log, timing: t,
		intake: newCrew(), delivery: newCrew(), recovered: make(chan struct{}),
		pruning: rate.Sometimes{Interval: time.Hour},
	}
	chats := api.NewChatPacer()
	for _, project := range o.Config.SortedProjects() {
		if project.Feishu == nil {
			continue
		}
		b, err := newBot(ctx, s, project, chats)
		if err != nil {
			return nil, fmt.Errorf("prepare the bot of %s: %w", project.Name, err)
		}
		s.bots = append(s.bots, b)
	}
	return s, nil
}

// Run resumes what an earlier run left and keeps every bot connected. It returns
// once ctx has ended and intake has stopped; delivery goes on until Close.
func (s *Service) Run(ctx context.Context) error {
	defer s.intake.abort()
	if err := s.resume(ctx); err != nil && ctx.Err() == nil {
		return fmt.Errorf("resume the chats: %w", err)
	}
	for _, b := range s.bots {
		s.intake.start(b.stayConnected)
		s.intake.start(b.catchUp)
	}
	<-ctx.Done()
	return nil
}

func (s *Service) resume(ctx context.Context) error {
	cards, err := state.OpenCards(ctx, s.db)
	if err != nil {
		return err
	}
	for _, c := range cards {
		if b := s.bot(c.Route.App); b != nil {
			b.adopt(c)
		}
	}
	owed, err := s.engine.Owed(ctx)
	if err != nil {
		return err
	}
	for _, e := range owed {
		s.Observe(e)
	}
	for _, b := range s.bots {
		for _, o := range b.openOutboxes() {
			o.sort()
		}
	}
	close(s.recovered)
	for _, b := range s.bots {
		if err := b.resumeInbox(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Close delivers what it can until ctx ends, and leaves no goroutine. What it
// cannot deliver stays owed.
func (s *Service) Close(ctx context.Context) error {
	s.delivery.drain(ctx)
	var errs []error
	for _, b := range s.bots {
		b.api.Close()
		errs = append(errs, s.db.Write(context.WithoutCancel(ctx), b.calls.save))
	}
	return errors.Join(errs...)
}

// BotStatus describes one bot.
type BotStatus struct {
	Project, AppID, State string
	Error                 string // why it is offline, or cannot deliver
	LastEvent             time.Time
	Owed                  int // answers and notices that Feishu has yet to accept
	CallsThisMonth        int
	PairingCode           string // while it has no owner
}

// Values of BotStatus.State.
const (
	Connecting = "connecting"
	Online     = "online"
	Offline    = "offline" // and trying again
)

// Status describes the bots, by project name.
func (s *Service) Status(context.Context) []BotStatus {
	all := make([]BotStatus, len(s.bots))
	for i, b := range s.bots {
		all[i] = b.status()
	}
	return all
}

// Observe takes an event to the chat that its route names. It does not block.
func (s *Service) Observe(e turn.Event) {
	route, err := state.ParseRoute(e.Route)
	b := s.bot(route.App)
	switch {
	case err == nil && b != nil && !b.ignores(route.Chat, route.Group):
		b.observe(e, route)
	case e.Owed != 0:
		s.log.Warn("an answer stays owed, because its bot is no longer configured or its group is switched off",
			"app", route.App, "session", e.Session)
	}
}

// Permits reports whether work that was accepted earlier may still start: its
// bot is configured, its group is not switched off and its sender is not denied.
func (s *Service) Permits(route string) bool {
	r, err := state.ParseRoute(route)
	b := s.bot(r.App)
	if err != nil || b == nil || b.ignores(r.Chat, r.Group) {
		return false
	}
	return r.Asker == "" || b.gate.role(r.Asker, r.Chat) != state.Denied // the Node bridge's jobs name no sender
}

// Background counts the group messages kept for a session.
func (s *Service) Background(ctx context.Context, session string) int {
	n, err := state.CountBackground(ctx, s.db, session)
	if err != nil {
		s.log.Warn("cannot count the background", "session", session, "error", err)
	}
	return n
}

// Forget drops the group messages kept for a session.
func (s *Service) Forget(ctx context.Context, session string) error {
	return s.db.Write(ctx, func(tx *store.Tx) error { return state.ClearBackground(tx, session) })
}

func (s *Service) bot(app string) *bot {
	for _, b := range s.bots {
		if b.AppID == app {
			return b
		}
	}
	return nil
}

// prune drops old rows now and then. Traffic drives it, so that idling needs no timer.
func (s *Service) prune() {
	s.pruning.Do(func() {
		s.intake.start(func(ctx context.Context) {
			err := s.db.Write(ctx, func(tx *store.Tx) error { return state.Prune(tx, time.Now()) })
			if err != nil && ctx.Err() == nil {
				s.log.Warn("cannot drop old chat records", "error", err)
			}
		})
	})
}
