package cmd

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"fcb/cmd/instance"
	"fcb/cmd/logging"
	"fcb/cmd/wire"
	"fcb/feishu"
	"fcb/feishu/nodeimport"
	"fcb/runner"
	"fcb/runner/codex"
	"fcb/runner/config"
	"fcb/runner/control"
	"fcb/runner/store"
)

type serveOptions struct {
	check    bool
	endCodex bool
}

func newServeCommand(g *globals) *cobra.Command {
	var o serveOptions
	c := &cobra.Command{
		Use:   "serve",
		Short: "Serve every configured bot",
		Long: `Serve every configured bot, run scheduled messages, and let fcb chat attach.

One instance runs per home. On SIGHUP it reloads its configuration, as it does
for fcb reload. On SIGTERM it tells the chats whose turns it has to
cut and exits within ten seconds; what was waiting runs when it is back.
If it crashes, Codex goes on for ten minutes, and the next serve adopts it.`,
		Example: `  fcb serve
  FCB_HOME=/srv/fcb fcb serve`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(c *cobra.Command, _ []string) error { return o.run(c, g) },
	}
	c.Flags().BoolVar(&o.check, "check", false, "only check that it could start, and change nothing")
	c.Flags().BoolVar(&o.endCodex, "end-codex", false, "only end the Codex that a crashed serve has left")
	c.MarkFlagsMutuallyExclusive("check", "end-codex")
	return c
}

func (o *serveOptions) run(c *cobra.Command, g *globals) error {
	home, err := bareHome()
	if err != nil {
		return err
	}
	if o.endCodex {
		return instance.EndCodex(c.Context(), home, shutdownBudget)
	}
	restarted := instance.Inherited()
	err = o.start(c, g)
	if c.Context().Err() != nil && !o.check { // it may have been stopped during its start, while Codex was nobody's
		if onlyCancelled(err) {
			err = nil
		}
		return errors.Join(err, instance.EndCodex(context.WithoutCancel(c.Context()), home, time.Millisecond))
	}
	if err != nil && restarted {
		control.ReportFailedRestart(home, fmt.Errorf("the new fcb serve has exited: %w\nCodex goes on for ten minutes, for the next one to adopt", err))
	}
	return err
}

func (o *serveOptions) start(c *cobra.Command, g *globals) error {
	p := process{hangups: make(chan os.Signal, 1)} // one that comes during the start is taken after it
	signal.Notify(p.hangups, syscall.SIGHUP)
	defer signal.Stop(p.hangups)
	cfg, err := config.Load(g.configFile)
	if err != nil {
		return err
	}
	if err := checkProjects(cfg); err != nil {
		return err
	}
	if o.check {
		if err := checkStart(c.Context(), cfg); err != nil {
			return err
		}
		fmt.Fprintln(c.OutOrStdout(), "fcb", Version(), canStart+".")
		return nil
	}
	useZone(cfg)
	defaultGCPercent(50) // the heap is small, so collecting it twice as often costs little and saves a quarter of it
	p.program, err = ownPath()
	if err != nil {
		return err
	}
	p.lock, err = instance.Acquire(cfg)
	if err != nil {
		return err
	}
	defer p.lock.Close()
	p.log, p.output = logging.New(cfg, c.ErrOrStderr())
	defer p.output.Close()
	for _, warning := range cfg.Warnings {
		p.log.Warn(warning)
	}
	return p.run(c.Context(), cfg)
}

func checkProjects(cfg *config.Config) error {
	if len(cfg.Projects) == 0 {
		return fmt.Errorf("no project is configured in %s; run `fcb init` to add one", cfg.File)
	}
	return nil
}

func checkCodex(ctx context.Context, cfg *config.Config) (version string, _ error) {
	binary, err := codex.Find(cfg.CodexProgram())
	if err != nil {
		return "", err
	}
	return binary.Version(ctx)
}

// useZone follows a TZ in the env files, which Go does not see. It cannot be done safely once fcb is at work.
func useZone(cfg *config.Config) {
	if name := cfg.Getenv("TZ"); name != os.Getenv("TZ") {
		if zone, err := time.LoadLocation(strings.TrimPrefix(name, ":")); err == nil {
			time.Local = zone
		}
	}
}

// process is what `fcb serve` has from its start until it exits or is replaced.
type process struct {
	program string // what a restart runs
	lock    *instance.Lock
	log     *slog.Logger
	output  *logging.Output
	hangups chan os.Signal
}

// run serves until ctx ends. After a restart it does not return, since the process is then another program's.
func (p *process) run(ctx context.Context, cfg *config.Config) error {
	for {
		next, err := p.serve(ctx, cfg)
		if next == nil || ctx.Err() != nil {
			return err
		}
		if err != nil {
			p.log.Warn("not all has been put away for the restart", "error", err)
		}
		signal.Ignore(syscall.SIGHUP) // or it would kill the new program, until that is ready for it
		err = p.lock.Exec(p.program)
		signal.Notify(p.hangups, syscall.SIGHUP)
		p.log.Error("cannot restart, and goes on as it was", "error", err)
		control.ReportFailedRestart(cfg, fmt.Errorf("%w; the old fcb serve goes on", err))
		cfg = next
	}
}

// serve serves until ctx ends or a restart is due. For a restart it leaves Codex running, and returns the latest configuration.
func (p *process) serve(ctx context.Context, cfg *config.Config) (next *config.Config, err error) {
	lasting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer afterStop(ctx, shutdownBudget, giveUp)()
	adopted := afterStop(ctx, adoptionBudget, codex.Keepers{Dir: cfg.KeeperDir()}.KillAll) // which ends any wait for one
	defer adopted()
	codexVersion, err := checkCodex(ctx, cfg)
	if err != nil {
		return nil, err
	}
	stack, err := wire.Open(ctx, cfg, wire.Options{Log: p.log, Version: Version(), Serve: true})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, stack.Close()) }()
	bots, err := feishu.New(ctx, feishu.Options{Config: cfg, Store: stack.Store, Engine: stack.Engine, Log: p.log})
	if err != nil {
		return nil, err
	}
	defer func() {
		// The engine goes first, so that the chats hear of the turns that it cuts.
		ending, cancel := context.WithTimeout(lasting, shutdownBudget) // also where no signal has come
		defer cancel()
		if next != nil {
			err = errors.Join(err, stack.Engine.Detach(), bots.Detach(ending))
			return
		}
		err = errors.Join(err, stack.Engine.Close(), bots.Close(ending))
		p.log.Info("stopped")
	}()
	if err := inherit(ctx, cfg, stack.Store, bots, p.log); err != nil {
		return nil, err
	}
	running := newServer(ctx, p, stack, bots)
	defer running.close()
	socket, err := control.Listen(cfg, stack.Engine, running, Version())
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, socket.Close()) }()
	bots.Connect() // while the sessions are taken over, however many they are
	// A stop waits for this, so that the chats of adopted turns hear of it.
	if err := stack.Engine.Serve(context.WithoutCancel(ctx), bots); err != nil {
		return nil, err
	}
	adopted()
	running.reloadOn(p.hangups)
	socket.Start()
	p.log.Info("serving", "version", Version(), "codex", codexVersion, "home", cfg.Home, "projects", len(cfg.Projects))
	err = bots.Run(running.ctx)
	if errors.Is(context.Cause(running.ctx), errRestart) && ctx.Err() == nil {
		return stack.Engine.Config(), err
	}
	return nil, err
}

// inherit takes over what the Node bridge left. A conversation whose chat it did not record goes to the first owner who writes.
func inherit(ctx context.Context, cfg *config.Config, db *store.Store, bots *feishu.Service, log *slog.Logger) error {
	if err := nodeimport.Run(ctx, cfg, db, log); err != nil {
		return err
	}
	projects, err := nodeimport.Unclaimed(ctx, db)
	for _, project := range projects {
		bots.BeforeFirstOwner(project, func(ctx context.Context, key runner.Key) error { return nodeimport.Claim(ctx, db, key) })
	}
	return err
}
