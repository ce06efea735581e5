package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"fcb/runner/codex"
	"fcb/runner/command"
	"fcb/runner/config"
	"fcb/runner/group"
	"fcb/runner/internal/api"
	"fcb/runner/internal/host"
	"fcb/runner/internal/session"
	"fcb/runner/repo/snapshot"
	"fcb/runner/schedule"
	"fcb/runner/secret"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// Options configure an Engine.
type Options struct {
	Config  *config.Live
	Store   *store.Store
	Log     *slog.Logger
	Gateway Gateway  // for the providers whose wireApi is "chat"
	Env     []string // added to Codex's environment, such as CODEX_HOME=...
	Version string   // fcb's, for Codex's records
	Timing  Timing
	// Survivors, if set, are adopted by Serve, and the engine's own Codexes can outlive it. Gateway must be theirs.
	Survivors *Survivors
	// Diagnose reads the message of a failed turn. Without it no turn falls back.
	Diagnose func(message string, now time.Time) (fault Fault, resets time.Time)
}

// Timing holds the engine's waits. A zero field has the default beside it.
type Timing struct {
	Idle      time.Duration // 10 min: until an unused thread is unloaded
	Linger    time.Duration // 5 s: until a Codex with no thread is stopped
	Prompt    time.Duration // 10 min: for a person to decide
	Interrupt time.Duration // 8 s: for Codex to end a turn when asked
	Ping      time.Duration // 30 s: between pings, and for Codex to answer one
	Lock      time.Duration // 6 s: for another Codex to let go of a thread
	Alone     time.Duration // 10 min: until a Codex that has outlived `fcb serve` ends, if no other comes
}

func (o Options) withDefaults() Options {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	if o.Diagnose == nil {
		o.Diagnose = func(string, time.Time) (Fault, time.Time) { return NoFault, time.Time{} }
	}
	o.Timing = Timing{
		Idle:      cmp.Or(o.Timing.Idle, 10*time.Minute),
		Linger:    cmp.Or(o.Timing.Linger, 5*time.Second),
		Prompt:    cmp.Or(o.Timing.Prompt, 10*time.Minute),
		Interrupt: cmp.Or(o.Timing.Interrupt, 8*time.Second),
		Ping:      cmp.Or(o.Timing.Ping, 30*time.Second),
		Lock:      cmp.Or(o.Timing.Lock, 6*time.Second),
		Alone:     cmp.Or(o.Timing.Alone, 10*time.Minute),
	}
	return o
}

func (o Options) forPool(engine string, masker *secret.Masker) host.Options {
	return host.Options{
		Config: o.Config, Engine: engine, Env: o.Env, Gateway: o.Gateway, Version: o.Version, Masker: masker, Log: o.Log, Dial: codex.Spawn, Stopped: func() {}, Diagnose: o.Diagnose,
		Timing: host.Timing{Linger: o.Timing.Linger, Interrupt: o.Timing.Interrupt, Ping: o.Timing.Ping, Lock: o.Timing.Lock},
	}
}

// Engine runs sessions. Its methods are safe for concurrent use.
type Engine struct {
	config    *config.Live
	store     *store.Store
	log       *slog.Logger
	timing    Timing
	env       []string // added to the configuration's
	masker    *secret.Masker
	pool      *host.Pool
	snapshots *snapshot.Stores
	identity  *identity
	sessions  *sessions
	survivors *Survivors // nil in a terminal's own engine

	ctx       context.Context // ends at Close
	cancel    context.CancelFunc
	tasks     group.Group
	chat      atomic.Pointer[Chat] // set by Serve
	slots     *semaphore.Weighted  // for turns at once
	executing singleflight.Group   // commands, by their input's id
	hooks     command.Hooks
	gate      command.Gate
	locales   locales
	scheduler *schedule.Scheduler
}

var _ Client = (*Engine)(nil)

// New returns an engine that is ready for terminals. Codex starts when it is needed.
func New(opts Options) (*Engine, error) {
	id, dial := api.NewID(), codex.Spawn
	if s := opts.Survivors; s != nil {
		id, dial = s.Engine, s.Dial
	}
	identity, err := newIdentity(opts.Config.Current(), id)
	if err != nil {
		return nil, err
	}
	opts = opts.withDefaults()
	masker := secret.NewMasker([]string{opts.Gateway.Token})
	e := &Engine{
		config: opts.Config, store: opts.Store, log: opts.Log, timing: opts.Timing, identity: identity, survivors: opts.Survivors,
		env: opts.Env, masker: masker, snapshots: snapshot.NewStores(opts.Config.Current().SnapshotDir()),
		slots: semaphore.NewWeighted(MaxConcurrentTurns),
	}
	e.scheduler = schedule.NewScheduler(e.store, jobSessions{e})
	e.learnSecrets(opts.Config.Current())
	pool := opts.forPool(identity.id, masker)
	pool.Dial, pool.Stopped = dial, e.releaseMemory
	e.pool = host.NewPool(pool)
	e.ctx, e.cancel = context.WithCancel(context.Background())
	e.sessions = &sessions{engine: e, seats: make(map[string]*seat)}
	e.tasks.Go(e.keepHouse)
	return e, nil
}

// Serve makes this the engine of `fcb serve`: it sends routed events to chat,
// takes over what an earlier engine has left, and starts to run scheduled jobs.
// It waits only for a hung survivor. Call it before submitting anything with a route.
func (e *Engine) Serve(ctx context.Context, chat Chat) error {
	e.chat.Store(&chat)
	waiting, due, err := e.leftApprovals(ctx)
	if err != nil {
		return err
	}
	if err := e.adopt(ctx); err != nil {
		return err
	}
	if err := e.reopen(ctx, waiting); err != nil {
		return err
	}
	if err := e.recoverSessions(ctx); err != nil {
		return err
	}
	e.tasks.Go(func() { e.scheduler.Run(e.ctx, e.log) })
	for _, approval := range due {
		e.tasks.Go(func() { e.settleApproval(approval) })
	}
	return nil
}

// recoverSessions opens those that have unfinished work.
func (e *Engine) recoverSessions(ctx context.Context) error {
	unfinished, err := e.store.Unfinished(ctx)
	if err != nil {
		return err
	}
	return e.reopen(ctx, unfinished)
}

func (e *Engine) reopen(ctx context.Context, keys []string) error {
	for _, key := range keys {
		_, release, err := e.sessions.acquire(ctx, key) // opening a session recovers it
		if api.IsRefusal(err) {
			continue // it is alive in a terminal, or its project is not configured
		}
		if err != nil {
			return fmt.Errorf("recover %s: %w", key, err)
		}
		release()
	}
	return nil
}

// isOpen reports whether this engine or a living other has a session open.
func (e *Engine) isOpen(ctx context.Context, key string) bool {
	row, _, err := e.store.Session(ctx, key)
	return err != nil || row.Owner == e.identity.id || e.identity.alive(row.Owner)
}

// permits reports whether the sender of a stored message or job may still use the bot.
func (e *Engine) permits(session, route string) bool {
	chat := e.serving()
	return route == "" || chat == nil || chat.Permits(session, route)
}

// serving returns the chat front end, or nil in a terminal's own engine.
func (e *Engine) serving() Chat {
	if chat := e.chat.Load(); chat != nil {
		return *chat
	}
	return nil
}

// Close ends running turns as Cut, which their chats are owed, and stops Codex.
func (e *Engine) Close() error {
	if e.survivors.Waiting() { // it has failed to start, and the next may do better
		return e.Detach()
	}
	open, first := e.sessions.close()
	if !first {
		return nil
	}
	shutdown := session.Shutdown{Offer: e.serving() == nil}
	windDown(open, shutdown)
	for _, box := range open {
		box.await(func() { box.step(shutdown) })
		box.recorder.then(box.recorder.closeWatchers)
	}
	e.cancel()
	return errors.Join(e.stop(), e.identity.close())
}

// windDownBudget is how long Codex has to end its turns, of the ten seconds that a shutdown may take.
const windDownBudget = 1500 * time.Millisecond

// windDown waits for Codex to end the turns, so that one which finishes at this moment is not reported as cut.
func windDown(open []*mailbox, shutdown session.Shutdown) {
	done := make(chan struct{}, len(open))
	for _, box := range open {
		box.post(session.WindDown{Shutdown: shutdown, Done: func() { done <- struct{}{} }})
	}
	timeout := time.After(windDownBudget)
	for range open {
		select {
		case <-done:
		case <-timeout:
			return
		}
	}
}

func (e *Engine) stop() error {
	defer e.tasks.Wait()
	return e.pool.Close()
}

// Owed returns the routed events that are not yet settled, oldest first. An
// event can be both observed and listed here.
func (e *Engine) Owed(ctx context.Context) ([]turn.Event, error) {
	owed, err := e.store.Owed(ctx)
	for i := range owed { // an earlier fcb may have known fewer secrets
		owed[i] = owed[i].MapText(e.Mask)
	}
	return owed, err
}

// Settle forgets an owed event, once the chat has it.
func (e *Engine) Settle(ctx context.Context, owed int64) error {
	return e.store.Write(ctx, func(tx *store.Tx) error { return tx.Settle(owed) })
}

// Mask hides known secrets in text that does not come from the engine.
func (e *Engine) Mask(text string) string { return e.masker.Mask(text) }

// Ready reports whether a project has a model to talk to. Its error is
// ErrNoModel if Codex has neither a login nor a provider.
func (e *Engine) Ready(ctx context.Context, project string) error {
	p, err := e.place(Key{Project: project, Place: Local, Chat: "main"}.String())
	if err != nil {
		return err
	}
	err = e.pool.Ready(ctx, p.spec())
	if errors.Is(err, host.ErrNoModel) {
		return ErrNoModel
	}
	return err
}
