package feishu

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"fcb/feishu/api"
	"fcb/feishu/card"
	"fcb/feishu/state"
	"fcb/runner"
	"fcb/runner/config"
	"fcb/runner/store"
)

// bot is one project's Feishu app.
type bot struct {
	*Service
	*config.Feishu
	project string
	log     *slog.Logger
	api     *api.Client
	draw    card.Renderer
	gate    *gate
	calls   *callCount
	names   *names
	gaps    chan []state.Chat // what to catch up on after a connection is made
	nudging rate.Sometimes

	mu        sync.Mutex // guards the fields below, and the inboxes' contents
	self      string     // its own user id
	state     string
	offline   string // why
	trouble   string // what blocks delivery
	lastEvent time.Time
	noCardKit time.Time // until when not to ask for a CardKit card
	nudges    chan struct{}
	inboxes   map[string]*inbox
	outboxes  map[string]*outbox
	prompts   map[promptKey]*prompt
	orphans   map[string]*liveCard // cards of an earlier run, by turn
}

func newBot(ctx context.Context, s *Service, project *config.Project, chats *api.Pacer) (*bot, error) {
	b := &bot{
		Service: s, Feishu: project.Feishu, project: project.Name,
		log:     s.log.With("project", project.Name),
		draw:    card.New(project.Feishu.Locale),
		gaps:    make(chan []state.Chat, 1),
		nudging: rate.Sometimes{Interval: 5 * time.Second},
		state:   Connecting, nudges: make(chan struct{}),
		inboxes: make(map[string]*inbox), outboxes: make(map[string]*outbox),
		prompts: make(map[promptKey]*prompt), orphans: make(map[string]*liveCard),
	}
	b.api = api.New(api.Options{AppID: b.AppID, BaseURL: b.BaseURL, Secret: b.ReadSecret, Chats: chats, OnCall: b.countCall})
	b.names = newNames(b.api.UserName)
	grants, err := state.Grants(ctx, s.db, b.AppID)
	if err != nil {
		return nil, err
	}
	b.gate = newGate(b.Feishu, grants, b.log)
	if b.self, err = state.Self(ctx, s.db, b.AppID); err != nil {
		return nil, err
	}
	b.calls, err = loadCallCount(ctx, s.db, b.AppID)
	return b, err
}

// stayConnected connects again whenever the connection ends, whatever the cause.
func (b *bot) stayConnected(ctx context.Context) {
	pauses := b.backoff(time.Minute)
	flapping := rate.NewLimiter(rate.Every(5*time.Second), 20)
	for flapping.Wait(ctx) == nil {
		err := b.connect(ctx)
		if ctx.Err() != nil {
			break
		}
		if b.setState(Offline, cmp.Or(err, errors.New("the connection ended"))) == Online {
			pauses.Reset()
		}
		_ = sleep(ctx, pauses.NextBackOff()) // the loop's condition sees ctx end
	}
	b.setState(Offline, nil)
}

func (b *bot) connect(ctx context.Context) error {
	if err := b.identify(ctx); err != nil {
		return err
	}
	// Read before connecting: new events would move these marks past the gap.
	recent, err := state.RecentChats(ctx, b.db, b.AppID, recentSpan, maxRecentChats)
	if err != nil {
		return err
	}
	return b.api.Listen(ctx, api.Handlers{
		Connected: func() {
			b.setState(Online, nil)
			b.noteGaps(recent)
			b.nudge()
		},
		Message: func(ctx context.Context, m api.Message, group bool) error {
			b.noteEvent()
			return b.receive(ctx, m, group)
		},
		Recalled:   b.receiveRecall,
		Membership: b.receiveMembership,
		Click:      b.click,
	})
}

// identify logs in and learns the bot's own id, by which it knows an @.
func (b *bot) identify(ctx context.Context) error {
	if b.selfID() != "" {
		if err := b.api.Login(ctx); api.ClassOf(err) != api.Quota {
			return err
		}
		return nil // listen all the same, and owe the answers
	}
	self, err := b.api.Self(ctx)
	if err != nil {
		return err
	}
	b.mu.Lock()
	b.self = self
	b.mu.Unlock()
	return b.db.Write(ctx, func(tx *store.Tx) error { return state.SaveSelf(tx, b.AppID, self) })
}

func (b *bot) selfID() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.self
}

// setState logs what is news, and returns the previous state.
func (b *bot) setState(to string, cause error) string {
	why := b.describe(cause)
	b.mu.Lock()
	from, known := b.state, b.offline
	b.state, b.offline = to, why
	b.mu.Unlock()
	if to == Online {
		b.log.Info("connected to Feishu")
	} else if why != known && cause != nil {
		b.log.Warn("not connected to Feishu; trying again", "error", why)
	}
	return from
}

// setTrouble notes what blocks delivery, or that nothing does.
func (b *bot) setTrouble(cause error) {
	why := b.describe(cause)
	b.mu.Lock()
	known := b.trouble
	b.trouble = why
	b.mu.Unlock()
	if why != known && cause != nil {
		b.log.Error("cannot deliver; the answers stay owed", "error", why)
	}
}

func (b *bot) describe(err error) string {
	if err == nil {
		return ""
	}
	return b.engine.Mask(err.Error())
}

func (b *bot) noteEvent() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lastEvent = time.Now()
}

func (b *bot) status() BotStatus {
	status := BotStatus{Project: b.project, AppID: b.AppID, CallsThisMonth: b.calls.add(0), PairingCode: b.gate.pairingCode()}
	for _, o := range b.openOutboxes() {
		status.Owed += o.owed()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	status.State, status.Error, status.LastEvent = b.state, cmp.Or(b.offline, b.trouble), b.lastEvent
	return status
}

// key names the session that a route's message belongs to.
func (b *bot) key(r state.Route) runner.Key {
	key := runner.Key{Project: b.project, Place: runner.Private, Chat: r.Chat}
	if r.Group {
		key.Place = runner.Group
		if b.TopicSessions {
			key.Topic = r.Thread
		}
	}
	return key
}

// ignores reports whether a chat is a group that the bot is told to stay out of.
func (b *bot) ignores(chat string, group bool) bool {
	return group && (!b.AllowGroupChats || slices.Contains(b.config.DisabledGroupChats, chat))
}
