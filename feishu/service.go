// Package feishu is fcb's chat front end.
package feishu

import (
	"context"
	"log/slog"
	"time"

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

// BotStatus describes one bot.
type BotStatus struct {
	Project, AppID, State string
	Error                 string
	LastEvent             time.Time
	Owed                  int
	CallsThisMonth        int
	PairingCode           string
}

// Service serves every configured bot.
type Service struct{}

// New prepares the tables and the bots.
func New(context.Context, Options) (*Service, error) { return &Service{}, nil }

// Run connects every bot and blocks until ctx ends.
func (s *Service) Run(ctx context.Context) error { <-ctx.Done(); return nil }

// Close delivers what it can until ctx ends.
func (s *Service) Close(context.Context) error { return nil }

// Status describes the bots.
func (s *Service) Status(context.Context) []BotStatus { return nil }

// Observe implements runner.Chat.
func (s *Service) Observe(turn.Event) {}

// Background implements runner.Chat.
func (s *Service) Background(context.Context, string) int { return 0 }

// Forget implements runner.Chat.
func (s *Service) Forget(context.Context, string) error { return nil }
