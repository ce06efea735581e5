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

// noteGaps hands chats to catchUp.
func (b *bot) noteGaps(chats []state.Chat) {
	select {
	case waiting := <-b.gaps:
		chats = joinGaps(waiting, chats)
	default:
	}
	b.gaps <- chats // there is room, for only the connection sends
}

// joinGaps adds chats to earlier ones. A chat that is in both keeps its earlier mark.
func joinGaps(earlier, later []state.Chat) []state.Chat {
	for _, c := range later {
		if !slices.ContainsFunc(earlier, func(other state.Chat) bool { return other.ID == c.ID && other.Thread == c.Thread }) {
			earlier = append(earlier, c)
		}
	}
	return earlier
}

// catchUp fetches, once for each connection, what was said while there was none.
// A network that has just come back may fail again, so what failed is tried later.
func (b *bot) catchUp(ctx context.Context) {
	flapping, pauses := rate.NewLimiter(rate.Every(time.Minute), 5), b.backoff(maxBlockedPause)
	var unfilled []state.Chat
	for flapping.Wait(ctx) == nil {
		var again <-chan time.Time
		if len(unfilled) > 0 {
			again = time.After(pauses.NextBackOff())
		}
		select {
		case chats := <-b.gaps:
			unfilled = joinGaps(unfilled, chats)
			pauses.Reset()
		case <-again:
		case <-ctx.Done():
			return
		}
		unfilled = b.fillGaps(ctx, unfilled)
	}
}

// fillGaps returns the chats that are worth another attempt.
func (b *bot) fillGaps(ctx context.Context, chats []state.Chat) (unfilled []state.Chat) {
	noScope := make(map[bool]bool) // by Chat.Group, since groups need one of their own
	for i := 0; i < len(chats) && i < 2*maxRecentChats; i++ {
		c := chats[i]
		if noScope[c.Group] || b.ignores(c.ID, c.Group) {
			continue
		}
		topics, err := b.fillGap(ctx, c)
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			b.log.Warn("cannot fetch what a chat said meanwhile", "chat", c.ID, "error", err)
		}
		switch class := api.ClassOf(err); {
		case isBlocked(class):
			return nil
		case class == api.Transient:
			unfilled = append(unfilled, c)
		case class == api.Scope:
			noScope[c.Group] = true
		}
		chats = joinGaps(chats, topics)
	}
	return unfilled
}

// fillGap takes in a chat's missed messages. It returns the topics that began
// meanwhile, whose replies a chat's history leaves out.
func (b *bot) fillGap(ctx context.Context, c state.Chat) (topics []state.Chat, _ error) {
	since := slices.MaxFunc([]time.Time{c.First, c.Last.Add(-overlap), time.Now().Add(-maxGap)}, time.Time.Compare)
	missed, err := b.api.History(ctx, c.ID, c.Thread, since, maxMissed)
	for _, m := range slices.Backward(missed) {
		if m.Thread != c.Thread && m.Time().After(c.Last) {
			topics = append(topics, state.Chat{ID: c.ID, Thread: m.Thread, Group: c.Group, First: m.Time()})
		}
		take := func() error { return b.receive(ctx, m, c.Group) }
		if m.Deleted {
			take = func() error { return b.receiveRecall(ctx, m.ID) }
		}
		if err := b.insist(ctx, take); err != nil {
			return nil, err
		}
	}
	return topics, err
}
