package command

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"fcb/runner/internal/api"
	"fcb/runner/internal/session"
	"fcb/runner/store"
)

// The commands that change a session's state or settings.

func interruptTurn(ctx context.Context, c *call) (api.Reply, error) {
	key, err := c.target(ctx, 0)
	if err != nil {
		return api.Reply{}, err
	}
	outcome, err := c.order(ctx, key, session.Interrupt{})
	if err == nil && !outcome.Changed {
		outcome.Changed, err = c.interruptJobs(ctx, key)
	}
	if c.env.Hooks.interrupt(key) || err != nil || outcome.Changed {
		return replyf("%s", c.say.Interrupting), err
	}
	reply := replyf("%s", c.say.NothingRunning)
	if len(c.args) > 0 && c.Owner { // the project may be at work in another chat
		others, _ := c.sessionsNamed(ctx, c.args[0])
		reply.Actions = c.aimAt(ctx, 0, running(others))
	}
	if reply.Actions != nil {
		reply.Text += "\n" + c.say.RunningElsewhere
	}
	return reply, nil
}

// busyJobs describes the sessions of a chat's recurring jobs in which something runs. It opens none.
func (c *call) busyJobs(ctx context.Context, key string) (busy []api.Session, _ error) {
	keys, err := c.jobSessions(ctx, key)
	for _, job := range keys {
		info, err := c.env.Engine.Session(ctx, job)
		if err != nil && !api.IsRefusal(err) { // its project or its task may be gone
			return nil, err
		}
		if info.Running != "" || info.Background > 0 {
			busy = append(busy, info)
		}
	}
	return busy, err
}

// interruptJobs stops the runs of a chat's recurring jobs, and reports whether there were any.
func (c *call) interruptJobs(ctx context.Context, key string) (bool, error) {
	busy, err := c.busyJobs(ctx, key)
	if err != nil {
		return false, err
	}
	var keys []string
	for _, job := range running(busy) {
		keys = append(keys, job.Key)
	}
	stopped, _, err := c.orderEach(ctx, keys, session.Interrupt{})
	return stopped > 0, err
}

func resetSession(ctx context.Context, c *call) (api.Reply, error) {
	key, err := c.target(ctx, 0)
	if err != nil {
		return api.Reply{}, err
	}
	outcome, err := c.order(ctx, key, session.Reset{})
	if err == nil {
		err = c.env.Engine.Forget(ctx, key)
	}
	return replyf("%s%s", c.say.WasReset, c.droppedNote(outcome.Dropped)), err
}

func (c *call) droppedNote(dropped int) string {
	if dropped == 0 {
		return ""
	}
	return "\n" + fmt.Sprintf(c.say.Dropped, dropped)
}

func stopSessions(ctx context.Context, c *call) (api.Reply, error) {
	keys, err := c.targets(ctx, func(api.Session) bool { return true })
	if err != nil {
		return api.Reply{}, err
	}
	stopped, dropped, err := c.orderEach(ctx, keys, session.Stop{})
	if err == nil && len(keys) == 1 { // "all" has the jobs' sessions among them
		_, err = c.interruptJobs(ctx, keys[0])
	}
	text, target := c.say.StoppedOne, keys[0]
	if len(keys) > 1 {
		text, target = fmt.Sprintf(c.say.Stopped, stopped), everySession
	}
	reply := replyf("%s%s", text, c.droppedNote(dropped))
	reply.Actions = c.stopped(target).Actions
	return reply, err
}

func startSessions(ctx context.Context, c *call) (api.Reply, error) {
	keys, err := c.targets(ctx, func(s api.Session) bool { return s.Stopped })
	if err != nil {
		return api.Reply{}, err
	}
	started, _, err := c.orderEach(ctx, keys, session.Start{})
	switch {
	case started == 0:
		return replyf("%s", c.say.NotStopped), err
	case len(keys) == 1:
		return replyf("%s", c.say.StartedOne), err
	}
	return replyf(c.say.Started, started), err
}

// ordersAtOnce lets the orders to many sessions share their commits.
const ordersAtOnce = 64

// orderEach gives an order to sessions, and counts those that it changed.
func (c *call) orderEach(ctx context.Context, keys []string, op session.Op) (changed, dropped int, _ error) {
	var (
		orders errgroup.Group
		mu     sync.Mutex // guards c.acted and the counts
	)
	orders.SetLimit(ordersAtOnce)
	for i, key := range keys {
		orders.Go(func() error {
			outcome, err := c.env.Engine.Order(ctx, key, c.ID+" "+key, op)
			if i > 0 && api.IsRefusal(err) { // it belongs to a terminal's own engine
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			c.acted = c.acted || err == nil
			if outcome.Changed {
				changed++
			}
			dropped += outcome.Dropped
			return err
		})
	}
	err := orders.Wait()
	return changed, dropped, err
}

const everySession = "all"

// targets is the session that the first argument names, or for "all" this one and then the others that match.
func (c *call) targets(ctx context.Context, match func(api.Session) bool) ([]string, error) {
	if len(c.args) == 0 || !strings.EqualFold(c.args[0], everySession) {
		key, err := c.target(ctx, 0)
		return []string{key}, err
	}
	if !c.Owner {
		return nil, api.Refusal(c.say.OwnersOnly)
	}
	sessions, err := c.env.Engine.Sessions(ctx)
	keys := []string{c.Session}
	for _, other := range sessions {
		if other.Key != c.Session && match(other) {
			keys = append(keys, other.Key)
		}
	}
	return keys, err
}

// runOffered is /run. Without an id it runs the latest offer.
func runOffered(ctx context.Context, c *call) (api.Reply, error) {
	offered, err := c.env.Store.Offers(ctx, c.Session)
	if err != nil {
		return api.Reply{}, err
	}
	for _, stored := range slices.Backward(offered) {
		if len(c.args) > 0 && c.args[0] != stored.ID {
			continue
		}
		in, err := session.DecodeInput(stored)
		if err != nil {
			return api.Reply{}, err
		}
		in.Sent = time.Now()
		return api.Reply{}, c.env.Engine.Admit(ctx, in, func(tx *store.Tx) (bool, error) {
			if err := tx.Apply(store.Done{Key: c.ID, Outcome: []byte("{}")}); err != nil { // it has no reply
				return false, err
			}
			return tx.RequeueInput(in.ID, in.Encode())
		})
	}
	return api.Reply{}, api.Refusal(c.say.NoOffer)
}

func backUp(ctx context.Context, c *call) (api.Reply, error) {
	if c.env.Config.BackupDest == "" {
		return api.Reply{}, api.Refusal(c.say.BackupOff)
	}
	path, err := c.env.Engine.Backup(ctx)
	if err != nil {
		return c.failed(err)
	}
	c.acted = true
	return replyf(c.say.BackedUp, path), nil
}
