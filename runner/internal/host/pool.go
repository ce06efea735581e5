package host

import (
	"cmp"
	"context"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"fcb/runner/codex"
	"fcb/runner/config"
	"fcb/runner/environ"
	"fcb/runner/group"
	"fcb/runner/internal/api"
	"fcb/runner/sandbox"
	"fcb/runner/secret"
)

// Options configure a Pool.
type Options struct {
	Config   *config.Live
	Engine   string   // its id, which marks what a dead one leaves behind
	Env      []string // added to the configuration's, for Codex
	Args     []string // added to each Codex's
	Gateway  Gateway
	Version  string // fcb's
	Masker   *secret.Masker
	Log      *slog.Logger
	Timing   Timing
	Diagnose Diagnosis
	// Stopped is called after a Codex has been stopped.
	Stopped func()
	// Dial starts a Codex.
	Dial func(codex.Launch) (codex.Conn, error)
}

// Gateway is where Codex reaches chat-only providers.
type Gateway struct{ URL, Token string }

// Timing holds a pool's waits.
type Timing struct {
	Linger    time.Duration // until a Codex that nothing uses is stopped
	Interrupt time.Duration // for Codex to end a turn when asked
	Ping      time.Duration // between pings, and for Codex to answer one
	Lock      time.Duration // for another Codex to let go of a thread
}

// slowStart is how long others wait behind a Codex that is starting.
const slowStart = 2 * time.Second

// Pool is the Host of real Codexes. Threads whose processes would be launched
// alike share one, which lives while it is used and a little longer.
type Pool struct {
	opts     Options
	shim     *sandbox.Shim
	proofs   *proofs
	routes   *routes
	starting *turnstile // Codexes that start at once in an empty home fail
	loading  *turnstile // when many chats start at once, most are served sooner if they go a few at a time

	ctx    context.Context // ends at Close
	cancel context.CancelFunc
	tasks  group.Group

	mu      sync.Mutex // guards the fields below, and each server's users and linger
	current map[launch]*server
	servers map[*server]struct{}    // also those that were passed over
	leased  map[string]struct{}     // by thread
	configs map[string]codex.Layers // by the stamp of their files

	survivors map[string]*survivor // by thread
	detached  bool
}

var _ Host = (*Pool)(nil)

// NewPool returns a pool. Codex starts when it is needed.
func NewPool(opts Options) *Pool {
	p := &Pool{
		opts:     opts,
		starting: newTurnstile(1, slowStart), loading: newTurnstile(runtime.GOMAXPROCS(0), 100*time.Millisecond),
		routes:  &routes{resting: make(map[string]time.Time)},
		current: make(map[launch]*server), servers: make(map[*server]struct{}),
		leased: make(map[string]struct{}), configs: make(map[string]codex.Layers), survivors: make(map[string]*survivor),
	}
	p.shim, p.proofs = sandbox.NewShim(p.private(opts.Config.Current()), opts.Engine), newProofs(p)
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p
}

// Private says where the private things are for a Codex that has variables added to its environment.
func Private(cfg *config.Config, added []string) sandbox.Host {
	env := append(cfg.Environ(), added...)
	return sandbox.Host{Config: cfg, UserHome: environ.Get(env, "HOME"), CodexHome: codex.Home(env)}
}

func (p *Pool) private(cfg *config.Config) sandbox.Host { return Private(cfg, p.opts.Env) }

// getenv looks a variable up in Codex's environment.
func (p *Pool) getenv(cfg *config.Config, name string) string {
	return cmp.Or(environ.Get(p.opts.Env, name), cfg.Getenv(name))
}

// acquire returns a running Codex, which the caller releases.
// It waits for room here, since a start that did so would be taken for hung.
func (p *Pool) acquire(ctx context.Context, how launch, inst installation) (srv *server, err error) {
	err = onceThereIsRoom(ctx, func() (err error) {
		srv, err = p.tryAcquire(ctx, how, inst)
		return err
	})
	return srv, err
}

func (p *Pool) tryAcquire(ctx context.Context, how launch, inst installation) (*server, error) {
	var slow *server
	for {
		srv, joined, err := p.use(how, inst, slow)
		if err != nil {
			return nil, err
		}
		var impatient <-chan time.Time
		if joined && slow == nil { // someone else's start may be hung, so one of its own is worth a try
			impatient = time.After(time.Until(srv.began.Add(2 * slowStart)))
		}
		select {
		case <-srv.ready:
		case <-impatient:
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err == nil && srv.isReady() {
			if srv.startErr == nil {
				return srv, nil
			}
			err = srv.startErr
		}
		p.release(srv)
		if err != nil {
			return nil, err
		}
		slow = srv
	}
}

// use counts one more user of the server for a launch. It starts one if there is none but slow.
func (p *Pool) use(how launch, inst installation, slow *server) (srv *server, joined bool, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil || p.detached {
		return nil, false, api.ErrClosed
	}
	srv = p.current[how]
	joined = srv != nil && srv != slow && !srv.isDead()
	if !joined {
		srv = newServer(how)
		p.current[how], p.servers[srv] = srv, struct{}{}
		p.tasks.Go(func() { p.start(srv, inst) })
	}
	srv.users++
	if srv.linger != nil {
		srv.linger.Stop()
	}
	return srv, joined, nil
}

func (p *Pool) release(srv *server) {
	p.mu.Lock()
	defer p.mu.Unlock()
	srv.users--
	if srv.users > 0 || p.ctx.Err() != nil {
		return
	}
	srv.linger = time.AfterFunc(p.opts.Timing.Linger, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if srv.users == 0 {
			p.stopLocked(srv)
		}
	})
}

func (p *Pool) wasStopped(srv *server) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, running := p.servers[srv]
	return !running
}

func (p *Pool) stopLocked(srv *server) {
	if _, running := p.servers[srv]; !running {
		return
	}
	delete(p.servers, srv)
	if p.current[srv.launch] == srv {
		delete(p.current, srv.launch)
	}
	p.tasks.Go(func() {
		<-srv.ready
		if srv.startErr == nil {
			srv.Close()
			p.opts.Log.Info("stopped Codex", "pid", srv.PID())
			p.opts.Stopped()
		}
	})
}

// reserve claims a thread for one lease.
func (p *Pool) reserve(thread string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, taken := p.leased[thread]; taken {
		return ErrLeased
	}
	p.leased[thread] = struct{}{}
	return nil
}

func (p *Pool) unreserve(thread string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.leased, thread)
}

// Close stops every Codex, and waits for that. Open leases report Exited.
func (p *Pool) Close() error {
	p.mu.Lock()
	p.cancel()
	for srv := range p.servers {
		p.stopLocked(srv)
	}
	detached := p.detached
	p.mu.Unlock()
	p.tasks.Wait()
	if detached { // their commands go on needing the shim
		return nil
	}
	return p.shim.Close()
}
