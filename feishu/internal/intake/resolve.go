package intake

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"fcb/feishu/internal/bot"
	"fcb/feishu/state"
	"fcb/runner/store"
)

// openingPatience is how long a message waits for the command that opens its topic.
const openingPatience = 5 * time.Minute

var errOpening = errors.New("the topic is still being opened")

// resolver finds the session that a message goes to.
type resolver struct {
	bot    *bot.Bot
	engine Engine
}

// resolve gives a message its destination, unless it has one. It fails only when ctx ends.
func (r *resolver) resolve(ctx context.Context, m *message) error {
	if m.Session != "" {
		return nil
	}
	if err := r.awaitOpening(ctx, m); err != nil {
		return err
	}
	return r.bot.RetryLocal(ctx, func() error {
		to, err := r.engine.Resolve(ctx, r.bot.Key(m.Route))
		if err != nil {
			return err
		}
		m.destination = destination{Session: to.Key.String(), InTask: to.TaskTopic, TaskOpen: to.TaskTopic && to.Open}
		job, err := answers{r.bot, r.engine}.sessionOf(ctx, m)
		if err != nil {
			return err
		}
		m.Session = cmp.Or(job, m.Session)
		if !m.InTask {
			opened, opener, err := r.taskTopic(ctx, m)
			if err != nil {
				return err
			}
			m.TaskGone = opened && opener == nil
		}
		if m.command().Name == "" || m.urgent() {
			return nil
		}
		// A command can move its conversation, and after a crash it has to go on where it began.
		return r.bot.DB.Write(ctx, func(tx *store.Tx) error { return m.save(tx, r.bot.AppID) })
	})
}

// awaitOpening keeps a quick reply in a task's new topic from being taken for
// one in an ordinary topic, which works in the project's own tree.
func (r *resolver) awaitOpening(ctx context.Context, m *message) error {
	if m.urgent() {
		return nil
	}
	policy := r.bot.Retry(time.Second)
	policy.Budget = openingPatience
	_ = policy.Do(ctx, func() error { // after that, it goes wherever the engine says
		_, opener, err := r.taskTopic(ctx, m)
		if opener != nil && opener.Inbox != m.Inbox { // in m's own, it could only be behind m
			return errOpening
		}
		return err
	})
	return ctx.Err()
}

// taskTopic reports whether this bot has opened m's topic for a task. It
// also returns the command that does so, or may yet, while that is not handled.
func (r *resolver) taskTopic(ctx context.Context, m *message) (opened bool, opener *message, _ error) {
	if !m.Route.Group || m.Route.Thread == "" {
		return false, nil, nil
	}
	topic, err := state.TopicOf(ctx, r.bot.DB, m.Route)
	if err != nil {
		return false, nil, err
	}
	opened = topic.Route.App == r.bot.AppID
	id := m.Route.Anchor
	if opened {
		id = topic.Request
	}
	body, err := state.Unhandled(ctx, r.bot.DB, r.bot.AppID, id)
	if body == nil {
		return opened, nil, err
	}
	if err := json.Unmarshal(body, &opener); err != nil || !opener.command().TakesQuote {
		return opened, nil, err
	}
	return opened, opener, nil
}
