// Package instance keeps a home to one `fcb serve`. A second would take half of each bot's messages, and could take its Codex.
package instance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"fcb/runner/codex"
	"fcb/runner/config"
	"fcb/runner/retry"
)

// lockVariable names the descriptor of the lock, to the program that Exec starts.
const lockVariable = "FCB_LOCK_FD"

var errTaken = errors.New("fcb serve is already running")

// Lock is the right to serve a home. It is on the folder of the keepers, so whoever can reach them has to
// have it. It cannot be on the home itself, which every fcb locks, and waits for, to open the database.
type Lock struct {
	dir   *os.File
	first *flock.Flock // the only lock that the first release knows
}

// Inherited reports whether Exec has started this program. Ask before Acquire.
func Inherited() bool { return os.Getenv(lockVariable) != "" }

// Acquire takes the lock, or takes over the one that Exec has handed on.
func Acquire(cfg *config.Config) (*Lock, error) {
	if err := errors.Join(os.MkdirAll(cfg.KeeperDir(), 0o700), os.MkdirAll(cfg.RunDir(), 0o700)); err != nil {
		return nil, err
	}
	dir, err := open(cfg.KeeperDir())
	if err != nil {
		return nil, err
	}
	l := &Lock{dir, flock.New(filepath.Join(cfg.RunDir(), "serve.lock"))}
	locked := false
	err = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil {
		locked, err = l.first.TryLock()
	}
	if locked {
		return l, nil
	}
	_ = l.Close()
	if err == nil || errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, fmt.Errorf("%w on %s; `fcb status` shows it", errTaken, cfg.Home)
	}
	return nil, fmt.Errorf("cannot lock %s: %w", cfg.Home, err)
}

// open returns the inherited descriptor if it is of this folder, and otherwise a new one.
func open(path string) (*os.File, error) {
	fd, err := strconv.Atoi(os.Getenv(lockVariable))
	_ = os.Unsetenv(lockVariable) // it means nothing to a child
	var held, wanted syscall.Stat_t
	if errors.Join(err, syscall.Fstat(fd, &held), syscall.Stat(path, &wanted)) != nil || held.Dev != wanted.Dev || held.Ino != wanted.Ino {
		return os.Open(path)
	}
	syscall.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), path), nil
}

// Close lets go of the lock.
func (l *Lock) Close() error { return errors.Join(l.first.Close(), l.dir.Close()) }

// Exec replaces this program with another, which gets its arguments, its environment and the lock. It returns only if that fails.
func (l *Lock) Exec(program string) error {
	syscall.ForkLock.Lock() // no child may inherit the copy
	defer syscall.ForkLock.Unlock()
	fd, err := syscall.Dup(int(l.dir.Fd())) // unlike the original, it stays open
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	return fmt.Errorf("cannot run %s: %w", program, syscall.Exec(program, os.Args, append(os.Environ(), fmt.Sprint(lockVariable, "=", fd))))
}

// EndCodex kills the Codexes that wait for the next serve, with their keepers and commands.
// It gives a serve that is stopping the time to, and leaves one that stays its Codex.
func EndCodex(ctx context.Context, cfg *config.Config, patience time.Duration) error {
	keepers := codex.Keepers{Dir: cfg.KeeperDir()}
	taken := func(err error) bool { return errors.Is(err, errTaken) }
	err := retry.Policy{First: 20 * time.Millisecond, Longest: 200 * time.Millisecond, Budget: patience, If: taken}.Do(ctx, func() error {
		if len(keepers.Names()) == 0 {
			return nil
		}
		lock, err := Acquire(cfg)
		if err != nil {
			return err
		}
		keepers.KillAll()
		return lock.Close()
	})
	if taken(err) {
		return nil
	}
	return err
}
