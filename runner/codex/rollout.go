package codex

import (
	"bytes"
	"context"
	"io"
	"os"
	"slices"
	"time"
)

// KeptUnechoed reports whether a thread's history ends in a user's text
// that no turn lists, and that was added since a time. Codex adds a message to
// the history before it echoes it, so one that is stopped in between has it unsaid.
// Only the thread's file shows that; if it cannot be read, the answer is no.
func (c *Client) KeptUnechoed(ctx context.Context, thread, text string, since time.Time) bool {
	t, err := c.ReadThread(ctx, thread)
	if err != nil {
		return false
	}
	// Nothing but the end of its turn can have followed, and escapes make a text six times as long at most.
	return endsUnechoed(readTail(t.Path, 1<<20+12*int64(len(text))), text, since)
}

func readTail(path string, size int64) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	_, _ = file.Seek(-size, io.SeekEnd) // a shorter file is read from its start
	tail, _ := io.ReadAll(file)
	return tail
}

func endsUnechoed(rollout []byte, text string, since time.Time) bool {
	for _, line := range slices.Backward(bytes.Split(rollout, []byte{'\n'})) {
		var entry struct {
			Timestamp time.Time
			Payload   struct {
				Type, Role string
				Content    []Content
				Item       struct{ Type string }
			}
		}
		if decode(line, &entry) != nil || entry.Timestamp.IsZero() {
			continue // cut short by a kill, or by readTail
		}
		switch p := entry.Payload; {
		case entry.Timestamp.Before(since.Truncate(time.Millisecond)), p.Type == "user_message", p.Item.Type == "UserMessage":
			return false
		case p.Role == "user" && slices.ContainsFunc(p.Content, func(part Content) bool { return part.Text == text }):
			return true
		}
	}
	return false
}
