package runner_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"fcb/apicompat/scripted"
	"fcb/cmd/wire"
	"fcb/runner"
	"fcb/runner/codex/codextest"
	"fcb/runner/runnertest"
	"fcb/runner/turn"
)

const (
	local    = "shop:local:main"
	chatKey  = "shop:p2p:oc_1"
	patience = time.Minute
)

func TestMain(m *testing.M) {
	serveMCPIfAsked()
	// Idle connections of the shared HTTP transports are nobody's leak.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"), goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"))
}

// eachCodex runs a test on every supported Codex.
func eachCodex(t *testing.T, script scripted.Script, test func(*testing.T, *runnertest.Rig)) {
	t.Helper()
	t.Parallel()
	codextest.EachVersion(t, func(t *testing.T, binary string) {
		rig := runnertest.New(t, script)
		rig.Config.CodexPath = binary
		test(t, rig)
	})
}

func newRig(t *testing.T) *runnertest.Rig {
	t.Helper()
	t.Parallel()
	return runnertest.New(t, runnertest.Obey)
}

// screen is a user in front of a session.
type screen struct {
	t      *testing.T
	engine *runner.Engine
	key    string
	route  string
	owner  bool
	events <-chan turn.Event
	seen   []turn.Event
}

// watch opens a session as a terminal does, and reads its history.
func watch(t *testing.T, stack *wire.Stack, key string) *screen {
	t.Helper()
	events, err := stack.Engine.Watch(t.Context(), key)
	if err != nil {
		t.Fatal(err)
	}
	s := &screen{t: t, engine: stack.Engine, key: key, owner: true, events: events}
	s.await(turn.Synced)
	return s
}

func (s *screen) input(text string) runner.Input {
	return runner.Input{Session: s.key, Text: text, Route: s.route, Owner: s.owner}
}

func (s *screen) send(text string) {
	s.t.Helper()
	if err := s.engine.Submit(s.t.Context(), s.input(text)); err != nil {
		s.t.Fatal(err)
	}
}

func (s *screen) command(text string) runner.Reply {
	s.t.Helper()
	reply, err := s.engine.Execute(s.t.Context(), s.input(text))
	if err != nil {
		s.t.Fatalf("%s: %v", text, err)
	}
	return reply
}

// await reads events up to the next one of a kind.
func (s *screen) await(kind turn.Kind) turn.Event {
	s.t.Helper()
	for timeout := time.After(patience); ; {
		select {
		case e, open := <-s.events:
			if !open {
				s.t.Fatalf("the events ended before %s", kind)
			}
			s.seen = append(s.seen, e)
			if e.Kind == kind {
				return e
			}
		case <-timeout:
			var kinds []turn.Kind
			for _, e := range s.seen {
				kinds = append(kinds, e.Kind)
			}
			s.t.Fatalf("no %s after %v", kind, kinds)
		}
	}
}

// ends waits for the turn's end, and checks how it ended and what it said.
func (s *screen) ends(status turn.Status, texts ...string) *turn.End {
	s.t.Helper()
	end := s.await(turn.Ended).End
	if end.Status != status {
		s.t.Fatalf("the turn ended as %+v, want %s", end, status)
	}
	contains(s.t, end.Answer+end.Reason, texts...)
	return end
}

// ask runs a whole turn.
func (s *screen) ask(text string, answer ...string) *turn.End {
	s.t.Helper()
	s.send(text)
	return s.ends(turn.Completed, answer...)
}

func (s *screen) info() runner.Session {
	s.t.Helper()
	info, err := s.engine.Session(s.t.Context(), s.key)
	if err != nil {
		s.t.Fatal(err)
	}
	return info
}

func (s *screen) all(kind turn.Kind) []turn.Event {
	return slices.DeleteFunc(slices.Clone(s.seen), func(e turn.Event) bool { return e.Kind != kind })
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q lacks %q", text, part)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func lastRequest(rig *runnertest.Rig) scripted.Request {
	requests := rig.Model.Requests()
	return requests[len(requests)-1]
}

// said lists what the users have said in the model's latest request.
func said(rig *runnertest.Rig) []string {
	return slices.DeleteFunc(lastRequest(rig).Texts("user"), func(text string) bool { return strings.Contains(text, "</") })
}

// chat stands in for the chat front end.
type chat struct {
	events chan turn.Event

	mu        sync.Mutex
	forgotten []string
}

func (c *chat) Observe(e turn.Event)                   { c.events <- e }
func (c *chat) Owns(string) bool                       { return true }
func (c *chat) Permits(_, _ string) bool               { return true }
func (c *chat) Background(context.Context, string) int { return 7 }

func (c *chat) Forget(_ context.Context, session string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forgotten = append(c.forgotten, session)
	return nil
}

// serve makes the engine serve's, and returns a chat user who sees only routed events.
func serve(t *testing.T, stack *wire.Stack) (*screen, *chat) {
	t.Helper()
	c := &chat{events: make(chan turn.Event, 1<<14)}
	must(t, stack.Engine.Serve(t.Context(), c))
	return &screen{t: t, engine: stack.Engine, key: chatKey, route: "route", events: c.events}, c
}
