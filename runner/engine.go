package runner

import (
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
