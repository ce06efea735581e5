package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"fcb/runner/codex"
	"fcb/runner/store"
)

// identity lets engines that share a database tell whether a session's owner
// is alive: each holds a file lock, which the system drops when it dies.
type identity struct {
	id   string
	dir  string
	lock *flock.Flock
}

const identitySuffix = ".engine"

func newIdentity(dir string) (*identity, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	me := &identity{id: newID(), dir: dir}
	// It is locked before it gets its name, so that no sweep takes it for dead.
	unnamed := filepath.Join(dir, me.id)
	me.lock = flock.New(unnamed)
	if err := me.lock.Lock(); err != nil {
		return nil, fmt.Errorf("lock %s: %w", unnamed, err)
	}
	return me, os.Rename(unnamed, me.path(me.id))
}

func (me *identity) path(id string) string { return filepath.Join(me.dir, id+identitySuffix) }

func (me *identity) close() error { return errors.Join(os.Remove(me.path(me.id)), me.lock.Close()) }

// alive reports whether another engine with this id runs.
func (me *identity) alive(id string) bool {
	if id == "" || id == me.id {
		return false
	}
	lock := flock.New(me.path(id), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return !free && !errors.Is(err, os.ErrNotExist)
}

// sweep removes what dead engines have left: their Codexes, and then their files.
func (me *identity) sweep(ctx context.Context) {
	entries, _ := os.ReadDir(me.dir)
	var wg sync.WaitGroup
	defer wg.Wait()
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), identitySuffix); ok && id != me.id && !me.alive(id) {
			wg.Go(func() {
				if codex.KillOrphans(ctx, id) == nil {
					_ = os.Remove(me.path(id))
				}
			})
		}
	}
}

// acquire returns a session that this engine owns, opening it if need be. It
// stays open at least until it is released.
func (e *Engine) acquire(ctx context.Context, key string) (*session, error) {
	e.mu.Lock()
	s, known := e.sessions[key]
	var err error
	if e.closed {
		err = ErrClosed
	} else if !known {
		s, err = e.newSession(key)
	}
	if err != nil {
		e.mu.Unlock()
		return nil, err
	}
	e.sessions[key] = s
	s.users++
	e.mu.Unlock()

	if !known {
		if s.openErr = s.open(context.WithoutCancel(ctx)); s.openErr != nil {
			e.mu.Lock()
			delete(e.sessions, key)
			e.mu.Unlock()
		}
		close(s.opened)
	}
	<-s.opened
	if s.openErr != nil {
		return nil, s.openErr
	}
	return s, nil
}

func (e *Engine) release(s *session) {
	e.mu.Lock()
	s.users--
	unused := s.users == 0
	e.mu.Unlock()
	if unused {
		s.idle.Reset(e.timing.Idle)
	}
}

// claim makes this engine the session's owner, unless a live one has it.
func (s *session) claim(ctx context.Context) error {
	e := s.engine
	for {
		row, _, err := e.store.Session(ctx, s.id)
		if err != nil {
			return err
		}
		if e.identity.alive(row.Owner) {
			return Refusal(s.say.OpenElsewhere)
		}
		var won bool
		err = e.store.Write(ctx, func(tx *store.Tx) (err error) {
			won, err = tx.SwapOwner(s.id, row.Owner, e.identity.id)
			return err
		})
		if won || err != nil {
			return err
		}
	}
}

func (s *session) disown(ctx context.Context) error {
	return s.engine.store.Write(ctx, func(tx *store.Tx) error {
		_, err := tx.SwapOwner(s.id, s.engine.identity.id, "")
		return err
	})
}

// retire unloads the thread of a session that has been idle, and then lets go
// of the session unless someone watches it.
func (s *session) retire() {
	e := s.engine
	s.mu.Lock()
	busy := s.busy() || len(s.prompts) > 0 || s.link != nil && len(s.link.agents) > 0
	if !busy && !s.closed {
		s.unlink()
	}
	s.mu.Unlock()
	if busy {
		s.idle.Reset(e.timing.Idle)
		return
	}
	if s.recorder.sync(e.ctx) != nil {
		return
	}

	// Holding e.mu keeps the session from being opened again before it is disowned.
	e.mu.Lock()
	defer e.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.users > 0 || s.closed:
	case s.busy() || s.link != nil || s.disown(e.ctx) != nil:
		s.idle.Reset(min(e.timing.Idle, e.timing.Interrupt))
	default:
		s.closed = true
		delete(e.sessions, s.id)
	}
}
