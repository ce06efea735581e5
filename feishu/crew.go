package feishu

import (
	"context"
	"sync"
)

// crew is a set of goroutines that end together.
type crew struct {
	ctx     context.Context
	cancel  context.CancelFunc
	closing chan struct{} // closed when they should finish their work and wait for no more

	mu      sync.Mutex // orders start and drain
	running sync.WaitGroup
}

func newCrew() *crew {
	ctx, cancel := context.WithCancel(context.Background())
	return &crew{ctx: ctx, cancel: cancel, closing: make(chan struct{})}
}

// start runs work, unless the crew is closing.
func (c *crew) start(work func(context.Context)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !isClosed(c.closing) {
		c.running.Go(func() { work(c.ctx) })
	}
}

// drain waits for the goroutines, and cancels them if ctx ends first.
func (c *crew) drain(ctx context.Context) {
	c.mu.Lock()
	if !isClosed(c.closing) {
		close(c.closing)
	}
	c.mu.Unlock()
	defer context.AfterFunc(ctx, c.cancel)()
	c.running.Wait()
	c.cancel()
}

// abort cancels the goroutines and waits for them.
func (c *crew) abort() {
	c.cancel()
	c.drain(c.ctx)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// bell wakes one goroutine. Rings that come while it is awake count as one.
type bell chan struct{}

func newBell() bell { return make(bell, 1) }

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}
