package codex

import "context"

// Archive takes a thread off the list of conversations. Its file is kept.
func (c *Client) Archive(ctx context.Context, thread string) error {
	return c.do(ctx, "thread/archive", threadRef{thread})
}
