package cmd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"fcb/cmd/wire"
	"fcb/feishu"
	"fcb/runner"
	"fcb/runner/config"
	"fcb/runner/control"
	"fcb/runner/group"
)

// unchanged follows the fault that has kept a reload or a restart from happening.
const unchanged = "\nNothing has changed: fcb serve goes on as it was."

// server is a running `fcb serve`, whose parts it gives each new configuration.
type server struct {
	*process
	stack *wire.Stack
	bots  *feishu.Service

	ctx    context.Context // ends at close, or with errRestart
	cancel context.CancelCauseFunc
	tasks  group.Group

	reloading sync.Mutex             // one reload or restart at a time
	fault     atomic.Pointer[string] // of the last reload
}

func newServer(ctx context.Context, p *process, stack *wire.Stack, bots *feishu.Service) *server {
	s := &server{process: p, stack: stack, bots: bots}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	s.fault.Store(new(""))
	return s
}

// close cuts a reload short and waits for it. No other begins.
func (s *server) close() {
	s.cancel(nil)
	s.tasks.Wait()
	s.reloading.Lock()
	s.reloading.Unlock() //nolint:staticcheck // it only waits
}

func (s *server) reloadOn(signals <-chan os.Signal) {
	s.tasks.Go(func() {
		for {
			select {
			case <-signals:
				_, _ = s.Reload() // the log has the outcome
			case <-s.ctx.Done():
				return
			}
		}
	})
}

// Bots implements control.Service.
func (s *server) Bots(ctx context.Context) (all []control.Bot) {
	for _, bot := range s.bots.Status(ctx) {
		all = append(all, control.Bot(bot))
	}
	return all
}

// Configuration implements control.Service.
func (s *server) Configuration() control.Configuration {
	cfg := s.stack.Engine.Config()
	return control.Configuration{File: cfg.File, Newer: cfg.NewerFiles(), Fault: *s.fault.Load()}
}

// Reload implements control.Service.
func (s *server) Reload() (control.Reloaded, error) {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	if s.ctx.Err() != nil {
		return control.Reloaded{}, runner.ErrClosed
	}
	old := s.stack.Engine.Config()
	cfg, err := s.replace(old)
	if err != nil {
		fault := s.stack.Engine.Mask(err.Error())
		s.fault.Store(&fault)
		s.log.Error("cannot reload the configuration, so nothing has changed", "error", fault)
		return control.Reloaded{}, errors.New(fault + unchanged)
	}
	s.fault.Store(new(""))
	s.output.Configure(cfg)
	done := control.Reloaded{File: cfg.File, Changes: cfg.ChangesFrom(old), Warnings: s.warnings(cfg)}
	if err := s.bots.Reconfigure(s.ctx, cfg); err != nil {
		done.Warnings = append(done.Warnings, fmt.Sprintf("not every bot has been brought up to date: %v; reload again", err))
	}
	done.Bots = s.Bots(s.ctx)
	s.log.Info("reloaded the configuration", "changes", done.Changes)
	for i, warning := range done.Warnings {
		done.Warnings[i] = s.stack.Engine.Mask(warning)
		s.log.Warn(warning)
	}
	return done, nil
}

// replace reads the files and, unless something in them is wrong, gives the result to the engine.
func (s *server) replace(old *config.Config) (*config.Config, error) {
	cfg, err := old.Reload()
	if err != nil {
		return nil, err
	}
	if err := checkProjects(cfg); err != nil {
		return nil, err
	}
	if cfg.CodexProgram() != old.CodexProgram() {
		if _, err := checkCodex(s.ctx, cfg); err != nil {
			return nil, err
		}
	}
	return cfg, s.stack.Reconfigure(cfg)
}

func (s *server) warnings(cfg *config.Config) []string {
	warnings := slices.Clone(cfg.Warnings)
	for _, id := range slices.Sorted(maps.Keys(cfg.Providers)) {
		if _, err := cfg.Providers[id].Key(); err != nil {
			warnings = append(warnings, err.Error())
		}
	}
	for _, name := range cfg.Shadowed() {
		warnings = append(warnings, name+" in the env files has no effect, since fcb serve was started with another value in its environment")
	}
	if cfg.Getenv("TZ") != s.stack.Config.Getenv("TZ") {
		warnings = append(warnings, "Codex gets the new TZ, but fcb's own times follow it only after a restart")
	}
	return warnings
}
