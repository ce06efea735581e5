// Package wire puts the store, the gateway and the engine together.
package wire

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"fcb/apicompat"
	"fcb/apicompat/gateway"
	"fcb/apicompat/scripted"
	"fcb/runner"
	"fcb/runner/config"
	"fcb/runner/store"
)

// Options are what a Stack needs besides the configuration.
type Options struct {
	Log     *slog.Logger // nil for none
	Version string
	Env     []string // added to Codex's environment
	Timing  runner.Timing
	Serve   bool            // adopt the Codexes that an earlier `fcb serve` has left, and let ours outlive this one
	Script  scripted.Script // for Demo, in place of the tour
}

// Stack is a running engine with what it stands on.
type Stack struct {
	Config *config.Config // that it was opened with
	Store  *store.Store
	Engine *runner.Engine

	gateway *gateway.Loopback
	closers []func() error
}

// Open starts an engine on a configuration's home.
func Open(ctx context.Context, cfg *config.Config, opts Options) (*Stack, error) {
	s := new(Stack)
	if err := s.open(ctx, cfg, opts); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Stack) open(ctx context.Context, cfg *config.Config, opts Options) (err error) {
	s.Config = cfg
	s.Store, err = store.Open(ctx, cfg.DatabasePath())
	if err != nil {
		return err
	}
	s.closers = append(s.closers, s.Store.Close)

	engine := runner.Options{
		Config: config.NewLive(cfg), Store: s.Store, Log: opts.Log, Env: opts.Env, Version: opts.Version, Timing: opts.Timing, Diagnose: diagnose,
	}
	upstreams, err := upstreamsOf(cfg) // first, since a surviving Codex's request may already wait at the port
	if err != nil {
		return err
	}
	listener, token, err := s.gatewayPort(&engine, opts.Serve)
	if err != nil {
		return err
	}
	s.gateway, err = gateway.StartLoopback(listener, token, upstreams, opts.Log)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, s.gateway.Close)

	engine.Gateway = runner.Gateway{URL: s.gateway.URL, Token: token}
	s.Engine, err = runner.New(engine)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, s.Engine.Close)
	return nil
}

// gatewayPort returns where the gateway listens. For serve, that is where any surviving Codex expects it.
func (s *Stack) gatewayPort(engine *runner.Options, serve bool) (_ net.Listener, token string, err error) {
	if !serve {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		return listener, rand.Text(), err
	}
	engine.Survivors, err = runner.FindSurvivors(*engine)
	if err != nil {
		return nil, "", err
	}
	s.closers = append(s.closers, engine.Survivors.Close)
	return engine.Survivors.Listener, engine.Survivors.Token, nil
}

// Reconfigure puts another configuration in force in the gateway and the engine. After an error nothing has changed.
func (s *Stack) Reconfigure(cfg *config.Config) error {
	upstreams, err := upstreamsOf(cfg)
	if err != nil {
		return err
	}
	if err := s.gateway.SetUpstreams(upstreams); err != nil {
		return err
	}
	s.Engine.Reconfigure(cfg)
	return nil
}

// Check finds the faults in a configuration for which Open would refuse it.
func Check(cfg *config.Config) error {
	upstreams, err := upstreamsOf(cfg)
	for id, upstream := range upstreams {
		if _, err := gateway.New(upstream, gateway.Options{}); err != nil {
			return fmt.Errorf("provider %q: %w", id, err)
		}
	}
	return err
}

func upstreamsOf(cfg *config.Config) (map[string]gateway.Upstream, error) {
	upstreams := make(map[string]gateway.Upstream)
	for id, provider := range cfg.Providers {
		if provider.WireAPI != config.WireChat {
			continue
		}
		upstream, noKey := Upstream(provider)
		if _, err := upstream.FindDialect(); err != nil {
			return nil, provider.DialectFault(err)
		}
		if noKey == nil { // a missing key fails only the turns that need it, which the engine reports
			upstream.Network = cfg.Network()
			upstreams[id] = upstream
		}
	}
	return upstreams, nil
}

// diagnose reads a failed turn with the gateway's knowledge of providers' words.
// A throttle that has outlasted Codex's retries counts as a limit.
func diagnose(message string, now time.Time) (runner.Fault, time.Time) {
	diagnosis := apicompat.Diagnose(message, now)
	return map[apicompat.Class]runner.Fault{
		apicompat.Spent: runner.Limit, apicompat.Throttled: runner.Limit, apicompat.Outage: runner.Outage,
		apicompat.NoImages: runner.NoImages, apicompat.BadImage: runner.NoImages, apicompat.ForeignReasoning: runner.ForeignHistory,
	}[diagnosis.Class], diagnosis.Resets
}

// Close stops everything, the engine first.
func (s *Stack) Close() error {
	var errs []error
	for _, closer := range slices.Backward(s.closers) {
		errs = append(errs, closer())
	}
	s.closers = nil
	return errors.Join(errs...)
}

// Detach is Close, but leaves Codex and its turns for the next serve. See runner.Engine.Detach.
func (s *Stack) Detach() error { return errors.Join(s.Engine.Detach(), s.Close()) }

// Upstream describes a configured provider to the gateway.
func Upstream(p *config.Provider) (gateway.Upstream, error) {
	key, err := p.Key()
	return gateway.Upstream{BaseURL: p.BaseURL, Key: key, Dialect: p.Dialect, ExtraBody: p.ExtraBody, Headers: p.Headers}, err
}

// AddDirectory returns the name of the project at dir. If there is none it adds
// one to cfg, under a name that is the same each time and unique to the directory.
func AddDirectory(cfg *config.Config, dir string) string {
	here, _ := os.Stat(dir)
	for _, project := range cfg.SortedProjects() {
		if there, err := os.Stat(project.Path); err == nil && os.SameFile(here, there) {
			return project.Name
		}
	}
	base := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' {
			return r
		}
		return '_'
	}, filepath.Base(dir))
	name := fmt.Sprintf("%s-%.3x", base, sha256.Sum256([]byte(dir)))
	addProject(cfg, name, dir, cfg.CodexDefaults)
	return name
}

func addProject(cfg *config.Config, name, dir string, settings config.Codex) {
	if cfg.Projects == nil {
		cfg.Projects = make(map[string]*config.Project)
	}
	cfg.Projects[name] = &config.Project{
		Name: name, Path: dir, Codex: settings, Transient: true,
		Approvals: config.ApprovalsAsk, Isolation: config.IsolationShared,
	}
}
