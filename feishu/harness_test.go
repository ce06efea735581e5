package feishu

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"fcb/feishu/api"
	"fcb/feishu/card"
	ft "fcb/feishu/feishutest"
	"fcb/feishu/internal/bot"
	"fcb/runner/config"
	"fcb/runner/store"
)

const patience = 30 * time.Second

var words = card.New(config.LocaleEN)

func TestMain(m *testing.M) {
	api.SilenceSDK()
	// The SDK starts one of these for each bot, and has no way to stop it.
	goleak.VerifyTestMain(m, goleak.IgnoreTopFunction("github.com/larksuite/oapi-sdk-go/v3/cache.(*cron).start"))
}

// world is a tenant with one bot, "shop", which alice owns and bob may use. Eve is a stranger.
type world struct {
	t               testing.TB
	feishu          *ft.Server
	app             *ft.App
	alice, bob, eve *ft.User
	dm              *ft.Chat // alice's
	config          *config.Config
	settings        *config.Feishu // the bot's
	db              *store.Store
	timing          bot.Timing
	log             syncBuffer
	engine          *standIn
	service         *Service
	stop            func()
}

func newWorld(t *testing.T, options ...ft.Option) *world {
	t.Parallel()
	return standInWorld(t, options...)
}

func buildWorld(t testing.TB, c *config.Config, options ...ft.Option) *world {
	w := &world{t: t, feishu: ft.New(t, append(options, ft.WithWaitTimeout(patience))...), config: c}
	w.alice, w.bob, w.eve = w.feishu.NewUser("Alice"), w.feishu.NewUser("Bob"), w.feishu.NewUser("Eve")
	w.app, w.settings = w.addBot("shop")
	w.dm = w.feishu.Private(w.alice, w.app)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(w.log.String())
		}
	})
	return w
}

func standInWorld(t testing.TB, options ...ft.Option) *world {
	w := buildWorld(t, config.Default(t.TempDir()), options...)
	w.timing = bot.Timing{
		PhotoGap: 300 * time.Millisecond, Overtake: time.Hour, Slow: time.Hour, FirstSign: time.Hour, FirstText: time.Millisecond, ShortTurn: time.Millisecond,
		Write: time.Millisecond, Heartbeat: time.Hour, LongTurn: time.Minute, AfterClick: 100 * time.Millisecond,
		Retry: 5 * time.Millisecond, Overdue: time.Hour,
	}
	var err error
	w.db, err = store.Open(t.Context(), w.config.DatabasePath())
	w.must(err)
	w.engine = newStandIn(w)
	t.Cleanup(func() {
		if w.stop != nil {
			w.stop()
		}
		w.must(w.db.Close())
	})
	return w
}

func (w *world) addBot(name string) (*ft.App, *config.Feishu) {
	app, home := w.feishu.NewApp(name), w.config.Home
	settings := &config.Feishu{
		AppID: app.ID, AppSecretPath: filepath.Join(home, name+".secret"), BaseURL: w.feishu.URL,
		Owners: []string{w.alice.OpenID(app)}, AllowFrom: []string{w.bob.OpenID(app)},
		AllowGroupChats: true, TopicSessions: true, Stream: config.StreamText, Background: config.BackgroundAll, Locale: config.LocaleEN,
		Projects: []string{name},
	}
	w.must(os.WriteFile(settings.AppSecretPath, []byte(app.Secret+"\n"), 0o600))
	if w.config.Projects == nil {
		w.config.Projects = make(map[string]*config.Project)
	}
	if w.config.Projects[name] == nil {
		w.config.Projects[name] = &config.Project{Name: name}
	}
	w.config.Projects[name].Feishu = settings
	return app, settings
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) options() Options {
	return Options{Config: w.config, Store: w.db, Log: slog.New(slog.NewTextHandler(&w.log, &slog.HandlerOptions{Level: slog.LevelDebug}))}
}

// start runs the service on the stand-in engine. w.stop then ends it at once, as a crash would.
func (w *world) start() *world {
	w.t.Helper()
	var err error
	w.service, err = newService(w.t.Context(), w.options(), w.engine, w.timing)
	w.must(err)
	w.run(func(ended context.Context) { w.must(w.service.Close(ended)) })
	w.waitState(Online)
	return w
}

// withSpare waits until the card for the next turn is made.
func (w *world) withSpare() *world {
	w.t.Helper()
	w.untilLogged("a card is ready")
	return w
}

func (w *world) run(shutDown func(ended context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- w.service.Run(ctx) }()
	w.stop = sync.OnceFunc(func() {
		cancel()
		w.must(<-done)
		shutDown(ctx)
	})
}

func (w *world) restart() {
	w.t.Helper()
	w.stop()
	w.start()
}

func (w *world) status() BotStatus {
	all := w.service.Status(w.t.Context())
	return all[slices.IndexFunc(all, func(s BotStatus) bool { return s.Project == "shop" })]
}

func (w *world) waitState(want string) {
	w.t.Helper()
	w.until("the bot to be "+want, func() bool { return w.status().State == want })
}

func (w *world) until(what string, cond func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(patience); !cond(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (w *world) count(from string) (n int) {
	w.t.Helper()
	w.must(w.db.Reader().QueryRow(`SELECT count(*) FROM ` + from).Scan(&n))
	return n
}

func (w *world) exec(query string) {
	w.t.Helper()
	w.must(w.db.Write(w.t.Context(), func(tx *store.Tx) error { return tx.Run(query) }))
}

// quiet waits until every acknowledged message is handled and nothing is owed.
func (w *world) quiet() {
	w.t.Helper()
	w.until("all to be handled and delivered", func() bool {
		return w.app.Unacked() == 0 && w.count(`(SELECT 1 FROM feishu_inbox WHERE body IS NOT NULL UNION ALL SELECT 1 FROM owed)`) == 0
	})
}

func (w *world) group(others ...ft.Member) *ft.Chat {
	return w.feishu.Group("team", append(others, w.alice, w.bob, w.eve, w.app)...)
}

// spent counts the bot's calls that cost quota.
func (w *world) spent() int { return w.app.Count() - w.app.Count(ft.Token, ft.Connect) }

func (w *world) wantMessages(chat *ft.Chat, n int) []ft.Message {
	w.t.Helper()
	w.quiet()
	got := chat.BotMessages()
	if len(got) != n {
		w.t.Fatalf("want %d messages from bots, got:\n%s", n, chat)
	}
	return got
}

func wantIn(t testing.TB, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		if !found {
			t.Fatalf("want %q, in this order, in:\n%s", parts, text)
		}
	}
}

func wantNotIn(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("did not want %q in:\n%s", part, text)
		}
	}
}

func want[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, show(got), show(want))
	}
}

func show(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		return fmt.Sprint(v)
	}
	return string(text)
}

type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func (w *world) untilLogged(text string) {
	w.t.Helper()
	w.until("the log to say "+text, func() bool { return strings.Contains(w.log.String(), text) })
}
