// Package bot holds what access, intake and delivery know of the bot they work for.
package bot

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"fcb/feishu/api"
	"fcb/feishu/card"
	"fcb/feishu/state"
	"fcb/runner"
	"fcb/runner/config"
	"fcb/runner/retry"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// Bot is a Feishu app, which belongs to one project and may serve more. Only its Settings change.
type Bot struct {
	AppID   string
	DB      *store.Store
	API     *api.Client
	Names   *Names
	Hearing *Hearing
	Mask    func(text string) string // hides known secrets
	Log     *slog.Logger
	Timing  Timing

	settings atomic.Pointer[Settings]
}

// Settings are a bot's part of one snapshot of the configuration.
type Settings struct {
	*config.Feishu
	Project string
	Config  *config.Config
	Draw    card.Renderer
}

// Includes reports whether a project is one of the bot's.
func (s *Settings) Includes(project string) bool {
	return project == s.Project || slices.Contains(s.Projects, project)
}

// Configure puts the settings of a project's bot in force.
func (b *Bot) Configure(cfg *config.Config, project *config.Project) {
	b.settings.Store(&Settings{Feishu: project.Feishu, Project: project.Name, Config: cfg, Draw: card.New(project.Feishu.Locale)})
}

// Settings returns those that are in force.
func (b *Bot) Settings() *Settings { return b.settings.Load() }

// Config returns the configuration that is in force.
func (b *Bot) Config() *config.Config { return b.Settings().Config }

// Draw returns the renderer for the bot's language.
func (b *Bot) Draw() card.Renderer { return b.Settings().Draw }

// Serves reports whether a session is in one of the bot's projects.
func (b *Bot) Serves(session string) bool {
	key, _ := runner.ParseKey(session) // what is no session is in no project
	return b.Settings().Includes(key.Project)
}

// Key names the chat and the topic that a route's message is in, as a session of the bot's own project.
func (b *Bot) Key(r state.Route) runner.Key {
	if r.Group {
		return runner.Key{Project: b.Settings().Project, Place: runner.Group, Chat: r.Chat, Topic: r.Thread}
	}
	return runner.Key{Project: b.Settings().Project, Place: runner.Private, Chat: r.Chat}
}

// Conversation names the chat or topic that a session is held in, whichever its
// project or task. Each conversation has one inbox and one background.
func (b *Bot) Conversation(session string) string {
	key, err := runner.ParseKey(session)
	if err != nil {
		return session
	}
	return b.Key(state.Route{Chat: key.Chat, Group: key.Place == runner.Group, Thread: key.Topic}).String()
}

// ConversationOf names the conversation that a route's message belongs to.
func (b *Bot) ConversationOf(ctx context.Context, r state.Route) (string, error) {
	if b.Settings().TopicSessions {
		return b.Key(r).String(), nil
	}
	r.App = b.AppID
	topic, err := state.TopicOf(ctx, b.DB, r)
	if topic.Route.App != b.AppID {
		r.Thread = ""
	}
	return b.Key(r).String(), err
}

// Ignores reports whether a chat is a group that the bot is told to stay out of.
func (b *Bot) Ignores(chat string, group bool) bool {
	s := b.Settings()
	return group && (!s.AllowGroupChats || slices.Contains(s.Config.DisabledGroupChats, chat))
}

// Notice returns the event by which the bot says something of its own.
func (b *Bot) Notice(session string, route state.Route, n turn.Notice) turn.Event {
	n.Text = b.Mask(n.Text)
	return turn.Event{Kind: turn.Noticed, Session: session, Time: time.Now(), Route: route.String(), Notice: &n}
}

// Retry returns the policy whose pauses grow up to longest.
func (b *Bot) Retry(longest time.Duration) retry.Policy {
	return retry.Policy{First: b.Timing.Retry, Longest: longest}
}

// RetryBriefly tries a call a few times while its failures may pass. It is for one that a chat's later messages wait for.
func (b *Bot) RetryBriefly(ctx context.Context, mayPass func(error) bool, call func() error) error {
	policy := b.Retry(5 * time.Second)
	policy.Attempts, policy.Budget, policy.If = 4, 10*time.Second, mayPass
	return policy.Do(ctx, call)
}

// RetryLocal repeats local work, such as a write to a full disk, until it succeeds or ctx ends.
func (b *Bot) RetryLocal(ctx context.Context, work func() error) error {
	return b.Retry(30*time.Second).Do(ctx, func() error {
		err := work()
		if err != nil && ctx.Err() == nil {
			b.Log.Error("cannot go on; trying again", "error", err)
		}
		return err
	})
}

// Write commits a transaction, with RetryLocal.
func (b *Bot) Write(ctx context.Context, apply func(*store.Tx) error) error {
	return b.RetryLocal(ctx, func() error { return b.DB.Write(ctx, apply) })
}

// StableID returns an id that is the same in every run.
func StableID(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:16])
}

// Wakeup wakes one goroutine. Signals that come while it is awake count as one.
type Wakeup chan struct{}

// NewWakeup returns a Wakeup that has not been signalled.
func NewWakeup() Wakeup { return make(Wakeup, 1) }

// Signal does not block.
func (w Wakeup) Signal() {
	select {
	case w <- struct{}{}:
	default:
	}
}
