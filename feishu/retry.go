package feishu

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"

	"fcb/feishu/api"
	"fcb/runner/store"
)

const (
	maxPause = 30 * time.Second
	// quickAttempts last some minutes. A fault that outlives them counts as blocking.
	quickAttempts = 20
	// maxBlockedPause spares the quota while only a person can mend the cause.
	maxBlockedPause = 30 * time.Minute
)

// errLater ends a delivery that has to wait for the next run.
var errLater = errors.New("left for the next run")

func (b *bot) backoff(limit time.Duration) *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: b.timing.retry, RandomizationFactor: 0.25, Multiplier: 2, MaxInterval: limit}
}

// insist repeats local work, such as a write to a full disk, until it succeeds or ctx ends.
func (b *bot) insist(ctx context.Context, work func() error) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, work() },
		backoff.WithBackOff(b.backoff(maxPause)), backoff.WithMaxElapsedTime(0),
		backoff.WithNotify(func(err error, _ time.Duration) { b.log.Error("cannot go on; trying again", "error", err) }))
	return err
}

// write insists on a transaction.
func (b *bot) write(ctx context.Context, apply func(*store.Tx) error) error {
	return b.insist(ctx, func() error { return b.db.Write(ctx, apply) })
}

// eventually does local work now or, if that fails, in the background, so that
// a full disk holds up no delivery.
func (b *bot) eventually(ctx context.Context, work func(context.Context) error) {
	if work(context.WithoutCancel(ctx)) != nil {
		b.delivery.start(func(ctx context.Context) {
			_ = b.insist(ctx, func() error { return work(ctx) }) // the next run finds it undone
		})
	}
}

// record eventually commits what a delivery achieved, and with it the count of calls.
func (b *bot) record(ctx context.Context, apply func(*store.Tx) error) {
	b.eventually(ctx, func(ctx context.Context) error {
		return b.db.Write(ctx, func(tx *store.Tx) error { return errors.Join(apply(tx), b.calls.save(tx)) })
	})
}

// fetch tries a call that a prompt is waiting for a few times.
func (b *bot) fetch(ctx context.Context, call func() error) error {
	pauses := b.backoff(maxPause)
	for attempt := 1; ; attempt++ {
		err := call()
		if api.ClassOf(err) != api.Transient || errors.Is(err, api.ErrTooLarge) || attempt == 4 {
			return err
		}
		if err := sleep(ctx, max(pauses.NextBackOff(), api.RetryAfter(err))); err != nil {
			return err
		}
	}
}

// isBlocked reports a failure that affects all of a bot's calls until someone acts.
func isBlocked(class api.Class) bool { return class == api.Quota || class == api.Blocked }

// persevere repeats a call while its failure is transient, or is one that
// blocked says is worth waiting out. It ends in success, a refusal or errLater.
func (b *bot) persevere(ctx context.Context, blocked func(api.Class) bool, call func() error) error {
	quick, slow := b.backoff(maxPause), b.backoff(maxBlockedPause)
	for attempt := 1; ; attempt++ {
		nudged := b.nudged()
		err := call()
		switch class := api.ClassOf(err); {
		case class == api.OK:
			b.setTrouble(nil)
			return nil
		case ctx.Err() != nil:
			return errLater
		case class == api.Transient && attempt <= quickAttempts:
			b.log.Warn("a call to Feishu failed; trying again", "error", err)
			if sleep(ctx, max(quick.NextBackOff(), api.RetryAfter(err))) != nil {
				return errLater
			}
		case class == api.Transient || blocked(class):
			b.setTrouble(err)
			select {
			case <-time.After(slow.NextBackOff()):
			case <-nudged:
			case <-b.delivery.closing:
				return errLater
			case <-ctx.Done():
				return errLater
			}
		default:
			b.log.Warn("Feishu refused a message; trying another form if there is one", "error", err)
			return err
		}
	}
}

// nudged returns a channel that the next nudge closes.
func (b *bot) nudged() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.nudges
}

// nudge has blocked deliveries try again, because someone is there who may have mended the cause.
func (b *bot) nudge() {
	b.nudging.Do(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		close(b.nudges)
		b.nudges = make(chan struct{})
	})
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
