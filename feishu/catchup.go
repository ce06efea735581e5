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
		chats = slices.Concat(waiting, slices.DeleteFunc(chats, func(c state.Chat) bool { return hasChat(waiting, c) }))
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
			b.fillGaps(ctx, chats)
		case <-ctx.Done():
		}
	}
}

func (b *bot) fillGaps(ctx context.Context, chats []state.Chat) {
	noScope := make(map[bool]bool) // by Chat.Group, since groups need one of their own
	for i := 0; i < len(chats) && i < 2*maxRecentChats; i++ {
		c := chats[i]
		if noScope[c.Group] || b.ignores(c.ID, c.Group) {
			continue
		}
		topics, err := b.fillGap(ctx, c)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			b.log.Warn("cannot fetch what a chat said meanwhile", "chat", c.ID, "error", err)
		}
		if isBlocked(api.ClassOf(err)) {
			return
		}
		noScope[c.Group] = api.ClassOf(err) == api.Scope
		chats = append(chats, slices.DeleteFunc(topics, func(topic state.Chat) bool { return hasChat(chats, topic) })...)
	}
}

// fillGap takes in a chat's missed messages. It returns the topics that began
// meanwhile, whose replies a chat's history leaves out.
func (b *bot) fillGap(ctx context.Context, c state.Chat) (topics []state.Chat, _ error) {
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
	return topics, err
}
