package feishu

import (
	"context"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"fcb/feishu/api"
	"fcb/feishu/state"
)

// Bounds on catching up, which costs a call for each chat or topic.
const (
	recentSpan     = 3 * 24 * time.Hour
	maxRecentChats = 30
	maxMissed      = 200 // messages in one chat
	// overlap reaches back for a message that a later one overtook.
	overlap = time.Minute
	// maxGap stays within the time for which a message is recognised.
	maxGap = state.InboxAge - 24*time.Hour
)

// noteGaps hands chats to catchUp. A chat that still waits there keeps its older mark.
func (b *bot) noteGaps(chats []state.Chat) {
	select {
	case waiting := <-b.gaps:
		chats = append(waiting, slices.DeleteFunc(chats, func(c state.Chat) bool { return hasChat(waiting, c) })...)
	default:
	}
	b.gaps <- chats // there is room, for only the connection sends
}

func hasChat(chats []state.Chat, c state.Chat) bool {
	return slices.ContainsFunc(chats, func(other state.Chat) bool { return other.ID == c.ID && other.Thread == c.Thread })
}

// catchUp fetches, once for each connection, what was said while there was none.
func (b *bot) catchUp(ctx context.Context) {
	flapping := rate.NewLimiter(rate.Every(time.Minute), 5)
	for flapping.Wait(ctx) == nil {
		select {
		case chats := <-b.gaps:
			for i := 0; i < len(chats) && i < 2*maxRecentChats && ctx.Err() == nil; i++ {
				for _, topic := range b.fillGap(ctx, chats[i]) {
					if !hasChat(chats, topic) {
						chats = append(chats, topic)
					}
				}
			}
		case <-ctx.Done():
		}
	}
}

// fillGap takes in a chat's missed messages. It returns the topics that began
// meanwhile, whose replies a chat's history leaves out.
func (b *bot) fillGap(ctx context.Context, c state.Chat) (topics []state.Chat) {
	if b.ignores(c.ID, c.Group) {
		return nil
	}
	since := slices.MaxFunc([]time.Time{c.First, c.Last.Add(-overlap), time.Now().Add(-maxGap)}, time.Time.Compare)
	var missed []api.Message
	err := b.fetch(ctx, func() (err error) {
		missed, err = b.api.History(ctx, c.ID, c.Thread, since, maxMissed)
		return err
	})
	for _, m := range slices.Backward(missed) {
		if m.Thread != c.Thread && m.Time().After(c.Last) {
			topics = append(topics, state.Chat{ID: c.ID, Thread: m.Thread, Group: true, First: m.Time()})
		}
		if m.Deleted {
			err = b.insist(ctx, func() error { return b.receiveRecall(ctx, m.ID) })
		} else {
			err = b.insist(ctx, func() error { return b.receive(ctx, m, c.Group) })
		}
	}
	if err != nil && ctx.Err() == nil {
		b.log.Warn("cannot fetch what a chat said meanwhile", "chat", c.ID, "error", err)
	}
	return topics
}
