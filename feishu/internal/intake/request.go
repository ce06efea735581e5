package intake

import (
	"context"
	"strings"
	"time"

	"fcb/feishu/internal/bot"
	"fcb/feishu/state"
	"fcb/runner"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// requests takes messages to Codex, and back again if they are recalled.
type requests struct {
	bot        *bot.Bot
	engine     Engine
	background *Background
	composer   *composer
	replies    *replies
}

// submit hands the engine a message, with all that belongs to it.
func (r *requests) submit(ctx context.Context, in *inbox, m *message, role state.Role) error {
	if m.hasEnclosures() && !runner.Stale(m.Sent) {
		r.replies.chats.Acknowledge(m.ID)
	}
	m, err := r.gather(ctx, in, m)
	if err != nil {
		return err
	}
	input := m.input(r.bot, role)
	background, err := r.background.take(ctx, m)
	if err != nil {
		return err
	}
	newTopic := m.lacksRoot(ctx, r.bot)
	if newTopic {
		m.Quotes = m.Root
	}
	var followed string
	if m.Quotes == "" {
		followed = answers{r.bot, r.engine}.followed(ctx, m)
		m.Quotes = followed
	}
	d := r.composer.compose(ctx, m, background)
	if err := ctx.Err(); err != nil {
		return err // it may have cut a download short
	}
	d.fill(&input)
	remarks := turn.Notice{Text: strings.Join(d.remarks, "\n")}
	release := r.background.release(m)
	switch {
	case in.recalled(m):
		return r.replies.finish(ctx, m, turn.Notice{}, release)
	case d.unheard:
		return r.replies.finish(ctx, m, remarks, release)
	}
	var refusal turn.Notice
	var refused bool
	err = r.bot.RetryLocal(ctx, func() error {
		err := r.engine.Submit(ctx, input)
		refusal, refused = runner.RefusalNotice(err)
		if refused {
			return nil
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case refused:
		return r.replies.finish(ctx, m, refusal, release)
	}
	return r.replies.finish(ctx, m, remarks, func(tx *store.Tx) (err error) {
		switch {
		case runner.Stale(m.Sent): // an offer may never be run, so it must not hold on to the background
			err = release(tx)
		case newTopic:
			_, err = state.Receive(tx, r.bot.AppID, m.rootMark(r.bot), m.Session, nil, m.Sent)
		case followed != "":
			err = state.HearAnswers(tx, m.Route, m.Sent)
		}
		return err
	})
}

// gather joins photos, files and forwards that come in a row, and the words that
// follow them, into one request. It is stored as one before it is submitted, or
// else a crash could add messages to an input that the engine already has.
func (r *requests) gather(ctx context.Context, in *inbox, m *message) (*message, error) {
	if m.hasWords() || m.Gathered || m.Route.Group && !m.TaskOpen {
		return m, nil
	}
	parts := []*message{m}
	for last := m; !last.hasWords(); {
		next := in.next(ctx, time.After(r.bot.Timing.PhotoGap), func(next *message) bool {
			plain := next.Recalls == "" && next.Command == "" && next.Unreadable == "" && next.Session == ""
			forBot := next.Addressed || len(next.Mentions) == 0
			return plain && forBot && r.bot.Key(next.Route) == r.bot.Key(m.Route) && next.Route.Asker == m.Route.Asker && next.Sent.Sub(last.Sent) < time.Minute
		})
		if next == nil {
			break
		}
		parts, last = append(parts, next), next
	}
	if err := ctx.Err(); err != nil {
		return nil, err // more may have been on their way
	}
	whole := message{ID: m.ID, Inbox: m.Inbox, Route: m.Route} // if all were recalled, so is this
	for _, part := range parts {
		if !in.recalled(part) {
			whole = part.after(whole)
		}
	}
	whole.Gathered, whole.destination = true, m.destination
	return &whole, r.bot.Write(ctx, func(tx *store.Tx) error {
		for _, part := range parts {
			if err := state.Handled(tx, r.bot.AppID, part.ID, m.Session); err != nil {
				return err
			}
		}
		return whole.save(tx, r.bot.AppID)
	})
}

// withdraw takes a recalled message out of the queue and the background.
func (r *requests) withdraw(ctx context.Context, recall *message) error {
	err := r.bot.RetryLocal(ctx, func() error {
		_, err := r.engine.Withdraw(ctx, inputID(r.bot, recall.Recalls))
		return err
	})
	if err != nil {
		return err
	}
	return r.replies.finish(ctx, recall, turn.Notice{}, func(tx *store.Tx) error { return state.DropBackground(tx, recall.Recalls) })
}
