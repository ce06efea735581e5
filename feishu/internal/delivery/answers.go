package delivery

import (
	"context"

	"fcb/feishu/state"
	"fcb/runner"
	"fcb/runner/store"
)

// noteAnswer lets a reply to any of the messages of a recurring job's answer find the whole of it.
func (c *courier) noteAnswer(ctx context.Context, it item, messages int) {
	if key, _ := runner.ParseKey(it.Session); key.Job == "" {
		return
	}
	c.records.write(ctx, func(tx *store.Tx) error {
		for n := range messages {
			if err := state.SaveAnswer(tx, it.envelope(n).uuid, it.Event, it.route); err != nil {
				return err
			}
		}
		return nil
	})
}
