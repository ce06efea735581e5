package cmd

import (
	"context"
	"errors"
	"slices"
	"time"

	"fcb/runner/retry"
)

// Both count from the signal, whatever serve is doing then.
const (
	// shutdownBudget keeps the whole of a shutdown under the ten seconds that are promised.
	shutdownBudget = 8 * time.Second
	// adoptionBudget is the part of that in which a surviving Codex has to answer.
	adoptionBudget = 3 * time.Second
)

// afterStop calls f a while after ctx has ended, unless cancel is called first.
func afterStop(ctx context.Context, wait time.Duration, f func()) (cancel func()) {
	wanted, cancel := context.WithCancel(context.Background())
	go func() {
		select {
		case <-ctx.Done():
		case <-wanted.Done():
			return
		}
		if retry.Sleep(wanted, wait) == nil {
			f()
		}
	}()
	return cancel
}

// onlyCancelled reports whether an error has no other cause than a context's end. errors.Is is content with one of several.
func onlyCancelled(err error) bool {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return !slices.ContainsFunc(joined.Unwrap(), func(part error) bool { return !onlyCancelled(part) })
	}
	if cause := errors.Unwrap(err); cause != nil {
		return onlyCancelled(cause)
	}
	return errors.Is(err, context.Canceled)
}
