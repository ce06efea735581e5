package control

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"fcb/runner"
	"fcb/runner/config"
	"fcb/runner/socket"
	"fcb/runner/turn"
)

// echo answers each call with something made of its arguments.
type echo struct{ Engine }

func (echo) Submit(_ context.Context, in runner.Input) error {
	return fmt.Errorf("submit: %w", runner.Refusal(in.Text))
}

func (echo) Execute(_ context.Context, in runner.Input) (runner.Reply, error) {
	return runner.Reply{Notice: turn.Notice{Text: in.Text}}, nil
}

func (echo) Interrupt(_ context.Context, session, id string) error { return errors.New(session + id) }

func (echo) Decide(_ context.Context, _ string, d turn.Decision) error {
	if d.Prompt == "old" {
		return runner.ErrStale
	}
	return nil
}

func (echo) Sessions(context.Context) ([]runner.Session, error) {
	return []runner.Session{{Key: "a", Queued: 2}}, nil
}

func (echo) Watch(ctx context.Context, session string) (<-chan turn.Event, error) {
	events := make(chan turn.Event, 1)
	events <- turn.Event{Kind: turn.Synced, Session: session}
	context.AfterFunc(ctx, func() { close(events) })
	return events, nil
}

type oneBot struct{ Service }

func (oneBot) Bots(context.Context) []Bot   { return []Bot{{Project: "shop"}} }
func (oneBot) Configuration() Configuration { return Configuration{} }

func serve(t *testing.T, cfg *config.Config) *Server {
	t.Helper()
	server, err := Listen(cfg, echo{}, oneBot{}, "v1")
	if err != nil {
		t.Fatal(err)
	}
	server.Start()
	t.Cleanup(func() { _ = server.Close() })
	return server
}

func TestCallsKeepTheirResultsAndErrors(t *testing.T) {
	ctx, cfg := t.Context(), config.Default(t.TempDir())
	serve(t, cfg)
	c := NewClient(cfg)

	var refusal runner.Refusal
	if err := c.Submit(ctx, runner.Input{Text: "满了"}); !errors.As(err, &refusal) || refusal != "submit: 满了" {
		t.Errorf("Submit: %#v", err)
	}
	if err := c.Interrupt(ctx, "s", "t"); err == nil || err.Error() != "st" || errors.As(err, &refusal) {
		t.Errorf("Interrupt: %#v", err)
	}
	if late, first := c.Decide(ctx, "s", turn.Decision{Prompt: "old"}), c.Decide(ctx, "s", turn.Decision{}); !errors.Is(late, runner.ErrStale) || first != nil {
		t.Errorf("Decide: %v and %v", late, first)
	}
	largest := strings.Repeat("<", runner.MaxMessageBytes)
	if reply, err := c.Execute(ctx, runner.Input{Text: largest}); err != nil || reply.Text != largest {
		t.Errorf("Execute: %d bytes, %v", len(reply.Text), err)
	}
	got, err := c.Status(ctx)
	want := Status{"v1", os.Getpid(), got.Started, Configuration{}, []Bot{{Project: "shop"}}, []runner.Session{{Key: "a", Queued: 2}}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("Status: %v\n%s", err, diff)
	}
}

func TestClientOutlivesServers(t *testing.T) {
	// The home is too long for a socket's address, and holds a dead server's socket.
	cfg := config.Default(filepath.Join(t.TempDir(), strings.Repeat("long", 30)))
	dead, err := socket.Listen(filepath.Join(cfg.RunDir(), socketName))
	if err != nil {
		t.Fatal(err)
	}
	dead.Close()

	c := NewClient(cfg)
	for range 2 {
		if _, err := c.Status(t.Context()); !errors.Is(err, ErrNotServing) {
			t.Fatalf("with no server: %v", err)
		}
		server := serve(t, cfg)
		events, err := c.Watch(t.Context(), "s")
		if err != nil {
			t.Fatal(err)
		}
		if event := <-events; event.Session != "s" {
			t.Errorf("got %+v", event)
		}
		server.Close()
		if event, open := <-events; open {
			t.Errorf("after the server closed: %+v", event)
		}
	}
}

func TestSocketIsPrivate(t *testing.T) {
	cfg := config.Default(t.TempDir())
	if err := os.Mkdir(cfg.RunDir(), 0o755); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]os.FileMode{serve(t, cfg).path: 0o600, cfg.RunDir(): 0o700} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
}
