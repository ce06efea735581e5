package command

import (
	"context"
	"fmt"
	"sync"

	"fcb/runner/internal/api"
)

// Hooks knows the commands that may be running a repository's hooks, so that /interrupt can
// end one that holds its chat up. A session has one at most. The zero value is ready.
type Hooks struct {
	cancels sync.Map // context.CancelFunc by session
}

func (h *Hooks) begin(ctx context.Context, session string) (_ context.Context, end func()) {
	ctx, cancel := context.WithCancel(ctx)
	h.cancels.Store(session, cancel)
	return ctx, func() {
		h.cancels.Delete(session)
		cancel()
	}
}

func (h *Hooks) interrupt(session string) (running bool) {
	cancel, running := h.cancels.Load(session)
	if running {
		cancel.(context.CancelFunc)()
	}
	return running
}

// withHooks is for a command that runs hooks. It is to be wrapped in inTree or inTask.
func withHooks[Place any](run treeHandler[Place]) treeHandler[Place] {
	return func(ctx context.Context, c *call, w Place) (api.Reply, error) {
		hooked, end := c.env.Hooks.begin(ctx, c.Session)
		defer end()
		reply, err := run(hooked, c, w)
		if err != nil && hooked.Err() != nil && ctx.Err() == nil {
			return refuse(fmt.Sprintf(c.say.Repo.Interrupted, "/"+c.name))
		}
		return reply, err
	}
}
