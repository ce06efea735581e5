package feishu

import (
	"context"
	"fmt"
	"sync"
	"time"

	"fcb/feishu/state"
	"fcb/runner/config"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// callCount counts a bot's calls in the current month.
type callCount struct {
	app string

	mu     sync.Mutex // guards the fields below
	month  string
	calls  int
	warned bool
}

func thisMonth() string { return time.Now().Format("2006-01") }

func loadCallCount(ctx context.Context, db *store.Store, app string) (c *callCount, err error) {
	c = &callCount{app: app, month: thisMonth()}
	c.calls, err = state.Calls(ctx, db, app, c.month)
	return c, err
}

// add counts n more calls and returns the total.
func (c *callCount) add(n int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if month := thisMonth(); month != c.month {
		c.month, c.calls, c.warned = month, 0, false
	}
	c.calls += n
	return c.calls
}

// firstWarning is true once a month.
func (c *callCount) firstWarning() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	first := !c.warned
	c.warned = true
	return first
}

func (c *callCount) save(tx *store.Tx) error {
	c.mu.Lock()
	month, calls := c.month, c.calls
	c.mu.Unlock()
	return state.SaveCalls(tx, c.app, month, calls)
}

func (b *bot) countCall() {
	if calls := b.calls.add(1); b.nearBudget(calls) && b.calls.firstWarning() {
		b.delivery.start(func(ctx context.Context) { b.warnOwners(ctx, calls) })
	}
}

// nearBudget keeps the last tenth of the budget for answers.
func (b *bot) nearBudget(calls int) bool {
	return b.MonthlyCallBudget > 0 && calls*10 >= b.MonthlyCallBudget*9
}

// streamMode is the configured mode, while the budget lasts.
func (b *bot) streamMode() string {
	if b.nearBudget(b.calls.add(0)) {
		return config.StreamOff
	}
	return b.Stream
}

func (b *bot) warnOwners(ctx context.Context, calls int) {
	b.log.Warn("near monthlyCallBudget; live cards are off until next month", "calls", calls)
	notice := turn.Notice{Text: fmt.Sprintf(b.draw.BudgetNear, calls, b.MonthlyCallBudget)}
	var warnings []turn.Event
	for _, owner := range b.gate.owners() {
		route := state.Route{App: b.AppID, Chat: owner}
		warnings = append(warnings, b.notice(b.key(route).String(), route, notice))
	}
	_ = b.owe(ctx, func(tx *store.Tx) ([]turn.Event, error) { // if ctx ends, the next run warns
		if news, err := state.MarkWarned(tx, b.AppID, thisMonth()); !news {
			return nil, err
		}
		return warnings, nil
	})
}
