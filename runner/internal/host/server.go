package host

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"fcb/runner/codex"
	"fcb/runner/config"
	"fcb/runner/environ"
)

// launch is all that must be settled before a Codex starts, and so all that keeps two threads from sharing one.
type launch struct {
	Owner     string `json:"owner"`     // a project or a session that wants a Codex to itself
	Program   string `json:"program"`   // its stamp
	Login     string `json:"login"`     // its stamp: a running Codex keeps the login that it started with
	Catalog   bool   `json:"catalog"`   // the model is on a chat provider, and needs a catalog entry
	Keep      string `json:"keep"`      // a key from bridge.json that a provider of Codex's own reads too
	Variables string `json:"variables"` // their stamp
}

// server is a Codex.
type server struct {
	launch   launch
	began    time.Time
	warnings *warnings
	audited  sync.Map // the stamps of the rules that it has been asked about

	ready chan struct{} // closed once the next two are set
	*codex.Client
	startErr error

	users  int
	linger *time.Timer
}

func newServer(how launch) *server {
	return &server{launch: how, began: time.Now(), warnings: newWarnings(), ready: make(chan struct{})}
}

func (srv *server) isReady() bool {
	select {
	case <-srv.ready:
		return true
	default:
		return false
	}
}

func (srv *server) isDead() bool { return srv.isReady() && (srv.startErr != nil || srv.Err() != nil) }

func (p *Pool) start(srv *server, inst installation) {
	defer close(srv.ready)
	defer p.starting.enter(p.ctx)()
	ctx, cancel := context.WithTimeout(p.ctx, 2*p.opts.Timing.Ping)
	defer cancel()
	srv.Client, srv.startErr = p.connect(ctx, srv, inst)
	if srv.startErr != nil {
		return
	}
	p.watch(srv)
	p.opts.Log.Info("started Codex", "pid", srv.PID(), "version", srv.Version)
	if codex.CompareVersions(srv.Version, codex.OldestVersion) < 0 {
		p.opts.Log.Warn("this Codex is older than fcb supports; upgrade it", "version", srv.Version, "oldest", codex.OldestVersion)
	}
}

// watch logs a Codex that ends by itself.
func (p *Pool) watch(srv *server) {
	p.tasks.Go(func() {
		<-srv.Done()
		if !p.wasStopped(srv) {
			p.opts.Log.Warn("Codex has exited", "pid", srv.PID(), "error", srv.Err())
		}
	})
}

func (p *Pool) clientOptions(srv *server) codex.Options {
	return codex.Options{Version: p.opts.Version, Patience: p.opts.Timing.Ping, Log: p.opts.Log, Unaddressed: srv.warnings.add}
}

func (p *Pool) connect(ctx context.Context, srv *server, inst installation) (*codex.Client, error) {
	binary, cfg := inst.binary, inst.host.Config
	start := codex.Launch{
		Binary: binary, Env: p.serverEnvironment(cfg, srv.launch), Owner: p.opts.Engine,
		// A thread that is let go has to be free at once, since another Codex may be next to load it.
		Args: slices.Concat([]string{"-c", "thread_unload_delay_secs=0"}, p.opts.Args),
	}
	if srv.launch.Catalog {
		file, err := binary.Catalog(ctx, start.Env, filepath.Join(cfg.KeeperDir(), "catalog"), namedModels(cfg))
		if err != nil {
			return nil, err
		}
		// Older versions ignore this key in a thread's config. A JSON string is a TOML string.
		start.Args = append(start.Args, "-c", "model_catalog_json="+string(codex.JSON(file)))
	}
	if err := p.tryInstallShim(ctx, binary); err != nil {
		return nil, err
	}
	conn, err := p.opts.Dial(start)
	if isDiskFull(err) { // a keeper's socket is a file, and Codex is not to blame
		return nil, err
	}
	if err != nil {
		return nil, binary.NotWorking(err)
	}
	client, err := codex.Connect(ctx, conn, p.clientOptions(srv))
	if err == nil {
		client.Note(p.ctx, serverKey, codex.JSON(serverNote{srv.launch, environmentStamp(start.Env), client.Version, p.opts.Gateway.Token}))
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		err = binary.NotWorking(err)
	}
	return client, err
}

func (p *Pool) installShim(ctx context.Context, binary codex.Binary) error {
	return onceThereIsRoom(ctx, func() error { return p.tryInstallShim(ctx, binary) })
}

func (p *Pool) tryInstallShim(ctx context.Context, binary codex.Binary) error {
	return p.shim.Install(ctx, p.private(p.opts.Config.Current()), binary.Path, binary.Dirs())
}

// namedModels lists the models that keep their own entries in the catalog, if Codex knows them.
func namedModels(cfg *config.Config) []string {
	models := []string{cfg.Hard.Model, cfg.CodexDefaults.Model}
	for _, project := range cfg.Projects {
		models = append(models, project.Codex.Model)
	}
	slices.Sort(models)
	return slices.Compact(models)
}

// environment is fcb's own, less the providers' keys but one that Codex needs.
func (p *Pool) environment(cfg *config.Config, keep string) []string {
	env := cfg.WithoutSecrets(append(cfg.Environ(), p.opts.Env...), keep)
	// Codex would send even loopback requests to a proxy, and the gateway's token with them.
	direct := cmp.Or(environ.Get(env, "NO_PROXY"), environ.Get(env, "no_proxy"))
	if direct != "*" {
		direct = strings.TrimPrefix(direct+",127.0.0.1", ",")
	}
	path := slices.Concat(p.shim.Dirs(), filepath.SplitList(environ.Get(env, "PATH")))
	return append(env, "NO_PROXY="+direct, "no_proxy="+direct, "PATH="+strings.Join(path, ":"))
}

// allocatorVariable configures jemalloc, which Codex uses on Linux.
const allocatorVariable = "_RJEM_MALLOC_CONF"

// serverEnvironment is what a Codex is started with. Unless the user has chosen otherwise, its allocator caches
// only small blocks, which saves 9 MiB with 30 busy chats at no cost in time that can be measured.
func (p *Pool) serverEnvironment(cfg *config.Config, how launch) []string {
	return append(p.environment(cfg, how.Keep), allocatorVariable+"="+cmp.Or(p.getenv(cfg, allocatorVariable), "lg_tcache_max:10"))
}
