package runner

import (
	"context"

	"fcb/runner/store"
	"fcb/runner/turn"
)

func (e commandEngine) Processes(key string) []store.Command {
	if box := e.sessions.peek(key); box != nil {
		return box.status().Commands
	}
	return nil
}

func (b backend) Ends(ctx context.Context, commands []store.Command) map[int]*turn.Tool {
	return b.box.engine.pool.Ends(ctx, b.box.place.spec(), commands)
}
