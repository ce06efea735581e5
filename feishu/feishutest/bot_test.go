package feishutest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	lark "github.com/larksuite/oapi-sdk-go/v3"
	larkcore "github.com/larksuite/oapi-sdk-go/v3/core"
	"github.com/larksuite/oapi-sdk-go/v3/event/dispatcher"
	larkim "github.com/larksuite/oapi-sdk-go/v3/service/im/v1"
	larkws "github.com/larksuite/oapi-sdk-go/v3/ws"
	"go.uber.org/goleak"

	ft "fcb/feishu/feishutest"
)

func TestMain(m *testing.M) {
	// Each of the SDK's caches runs a sweeper that only the garbage collector stops.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/larksuite/oapi-sdk-go/v3/cache.(*cron).start"))
}

// bot is an app driven through the real SDK.
type bot struct {
	*ft.App
	t   testing.TB
	s   *ft.Server
	api *lark.Client
}

type quiet struct{}

func (quiet) Debug(context.Context, ...any) {}
func (quiet) Info(context.Context, ...any)  {}
func (quiet) Warn(context.Context, ...any)  {}
func (quiet) Error(context.Context, ...any) {}

func newBot(t testing.TB, s *ft.Server, name string) *bot {
	app := s.NewApp(name)
	return &bot{app, t, s, lark.NewClient(app.ID, app.Secret, lark.WithOpenBaseUrl(s.URL), lark.WithLogger(quiet{}))}
}

// setup returns a bot, a person and their private chat.
func setup(t testing.TB, opts ...ft.Option) (*bot, *ft.User, *ft.Chat) {
	s := ft.New(t, opts...)
	b, alice := newBot(t, s, "shop"), s.NewUser("Alice")
	return b, alice, s.Private(alice, b.App)
}

func (b *bot) socket(secret string, d *dispatcher.EventDispatcher) *larkws.Client {
	return larkws.NewClient(b.ID, secret, larkws.WithDomain(b.s.URL), larkws.WithEventHandler(d),
		larkws.WithAutoReconnect(false), larkws.WithLogger(quiet{}))
}

// connect opens a long connection, and returns a channel that closes when it ends.
func (b *bot) connect(d *dispatcher.EventDispatcher) <-chan struct{} {
	client, ended, before := b.socket(b.Secret, d), make(chan struct{}), b.Sockets()
	go func() {
		defer close(ended)
		_ = client.Start(b.t.Context())
	}()
	b.t.Cleanup(func() { <-ended })
	b.s.Wait("a socket", func() bool { return b.Sockets() > before })
	return ended
}

func events() *dispatcher.EventDispatcher { return dispatcher.NewEventDispatcher("", "") }

// inbox collects the messages that a bot receives.
type inbox chan *larkim.P2MessageReceiveV1Data

func (in inbox) dispatcher() *dispatcher.EventDispatcher {
	return events().OnP2MessageReceiveV1(func(_ context.Context, e *larkim.P2MessageReceiveV1) error {
		in <- e.Event
		return nil
	})
}

func (b *bot) listen() inbox {
	in := make(inbox, 4096)
	b.connect(in.dispatcher())
	return in
}

func receive[T any](t testing.TB, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(time.Minute):
		t.Fatal("nothing arrived")
		panic("unreachable")
	}
}

func (b *bot) trySend(c *ft.Chat, kind, content, uuid string) (*larkim.CreateMessageResp, error) {
	return b.api.Im.Message.Create(b.t.Context(), larkim.NewCreateMessageReqBuilder().ReceiveIdType("chat_id").
		Body(&larkim.CreateMessageReqBody{ReceiveId: &c.ID, MsgType: &kind, Content: &content, Uuid: &uuid}).Build())
}

func (b *bot) send(c *ft.Chat, kind, content string) *larkim.CreateMessageResp {
	return must(b.trySend(c, kind, content, ""))
}

func (b *bot) say(c *ft.Chat, s string) *larkim.CreateMessageResp { return b.send(c, "text", text(s)) }

func (b *bot) reply(to, s string, inThread bool) *larkim.ReplyMessageResp {
	return must(b.api.Im.Message.Reply(b.t.Context(), larkim.NewReplyMessageReqBuilder().MessageId(to).
		Body(larkim.NewReplyMessageReqBodyBuilder().MsgType("text").Content(text(s)).ReplyInThread(inThread).Build()).Build()))
}

// raw calls an endpoint for which the SDK has no method.
func (b *bot) raw(method, path string, body, out any) *larkcore.ApiResp {
	resp := must(b.api.Do(b.t.Context(), &larkcore.ApiReq{
		HttpMethod: method, ApiPath: path, Body: body,
		SupportedAccessTokenTypes: []larkcore.AccessTokenType{larkcore.AccessTokenTypeTenant},
	}))
	if resp.StatusCode != http.StatusNotFound {
		equal(b.t, json.Unmarshal(resp.RawBody, out), nil)
	}
	return resp
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// response is what the SDK returns. It doubles as the error of a refusal.
type response interface {
	error
	Success() bool
}

func accepted(t testing.TB, resp response) {
	t.Helper()
	if !resp.Success() {
		t.Fatal(resp)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func contains(t testing.TB, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Fatalf("%q lacks %q", got, want)
	}
}

func quote(s string) string { return string(must(json.Marshal(s))) }

func text(s string) string { return `{"text":` + quote(s) + `}` }

func card(elements ...string) string {
	return `{"schema":"2.0","body":{"elements":[` + strings.Join(elements, ",") + `]}}`
}

func streaming(elements ...string) string {
	return `{"config":{"streaming_mode":true},` + card(elements...)[1:]
}

func md(content string) string { return `{"tag":"markdown","content":` + quote(content) + `}` }

func named(id, content string) string { return `{"element_id":"` + id + `",` + md(content)[1:] }

func button(label, extra string) string {
	return `{"tag":"button","text":{"tag":"plain_text","content":` + quote(label) + `},` + extra + `}`
}

// recorder is a test whose failures are kept instead of reported.
type recorder struct {
	testing.TB
	mu       sync.Mutex
	failures []string
}

func (r *recorder) Errorf(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

func (r *recorder) Fatalf(format string, args ...any) { r.Errorf(format, args...) }

func (r *recorder) take() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := strings.Join(r.failures, "\n")
	r.failures = nil
	return all
}
