package api

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// limit allows so many calls in any span of that length.
type limit struct {
	calls int
	span  time.Duration
}

// slack covers the way to Feishu of calls that have not ended yet.
const slack = 50 * time.Millisecond

// Pacer delays calls just enough to keep within limits, for each key by itself.
// Unlike a token bucket, it gives both the full burst and the full rate.
type Pacer struct {
	limits []limit // the longest last

	mu      sync.Mutex // guards the fields below
	starts  map[string][]time.Time
	sweepAt int // the number of keys at which idle ones are next forgotten
}

// NewChatPacer returns a pacer for the five messages a second that a chat takes.
func NewChatPacer() *Pacer { return newPacer(limit{5, time.Second}) }

func newPacer(limits ...limit) *Pacer {
	return &Pacer{limits: limits, starts: make(map[string][]time.Time)}
}

// do makes a call as soon as the limits allow.
func (p *Pacer) do(ctx context.Context, key string, call func() error) error {
	start := p.reserve(key, time.Now())
	if delay := time.Until(start); delay > 0 {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	defer func() { p.rebook(key, start, time.Now()) }()
	return call()
}

// rebook moves a call to its end, the latest time at which Feishu can have counted it.
func (p *Pacer) rebook(key string, start, end time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	starts := p.starts[key]
	if i, found := slices.BinarySearchFunc(starts, start, time.Time.Compare); found {
		for ; i+1 < len(starts) && starts[i+1].Before(end); i++ {
			starts[i] = starts[i+1]
		}
		starts[i] = end
	}
}

// reserve books the earliest start that the limits allow.
func (p *Pacer) reserve(key string, now time.Time) time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	longest := p.limits[len(p.limits)-1]
	if len(p.starts) > p.sweepAt {
		maps.DeleteFunc(p.starts, func(_ string, s []time.Time) bool { return now.Sub(s[len(s)-1]) > longest.span+slack })
		p.sweepAt = 2*len(p.starts) + 64
	}
	starts, start := p.starts[key], now
	for _, l := range p.limits {
		if len(starts) >= l.calls {
			if free := starts[len(starts)-l.calls].Add(l.span + slack); free.After(start) {
				start = free
			}
		}
	}
	p.starts[key] = append(starts[max(0, len(starts)-longest.calls):], start)
	return start
}

// roomy reports whether a third of every limit is unused.
func (p *Pacer) roomy(key string, now time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	starts := p.starts[key]
	return !slices.ContainsFunc(p.limits, func(l limit) bool {
		i := len(starts) - l.calls*2/3
		return i >= 0 && now.Sub(starts[i]) < l.span
	})
}
