package cmd

import (
	"context"
	"errors"
	"os"
	"runtime/debug"
)

var errInterrupted = errors.New("interrupted")

// interruptible waits for work that cannot be cancelled, such as a read from a pipe, for as long as ctx lasts.
// The work then goes on until fcb exits, so it must leave nothing to clean up.
func interruptible(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return errInterrupted
	}
}

// defaultGCPercent paces the garbage collector, unless the user has with GOGC.
func defaultGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
