package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"syscall"
	"time"

	"fcb/runner"
	"fcb/runner/config"
	"fcb/runner/socket"
	"fcb/runner/turn"
)

// ErrNotServing reports that nothing listens on the control socket.
var ErrNotServing = errors.New("fcb serve is not running")

// ErrOtherVersion reports a server that does not know a method.
var ErrOtherVersion = errors.New("fcb serve is another version of fcb; restart it")

// watchBuffer lets a reader take events in batches while the next are decoded.
const watchBuffer = 256

// Client is the engine of `fcb serve`, seen from another process. Each call
// connects anew, so a client outlives a restart of the server.
type Client struct {
	http http.Client
	dir  string // of the socket
}

var _ runner.Client = (*Client)(nil)

// NewClient returns a client for the server of cfg's home. It does not connect yet.
func NewClient(cfg *config.Config) *Client {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return socket.Dial(ctx, filepath.Join(cfg.RunDir(), socketName))
	}
	return &Client{http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}, cfg.RunDir()}
}

// Status describes the server.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, "status", request{})
}

// Reload has the server read its configuration again.
func (c *Client) Reload(ctx context.Context) (Reloaded, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	return call[Reloaded](ctx, c, "reload", request{})
}

// LearnNames has the server ask Feishu for some of the names that the ledger of usage lacks.
func (c *Client) LearnNames(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_, err := call[any](ctx, c, "names", request{})
	return err
}

// Submit implements runner.Client.
func (c *Client) Submit(ctx context.Context, in runner.Input) error {
	_, err := call[any](ctx, c, "submit", request{Input: in})
	return err
}

// Execute implements runner.Client.
func (c *Client) Execute(ctx context.Context, in runner.Input) (runner.Reply, error) {
	return call[runner.Reply](ctx, c, "execute", request{Input: in})
}

// Interrupt implements runner.Client.
func (c *Client) Interrupt(ctx context.Context, session, turnID string) error {
	_, err := call[any](ctx, c, "interrupt", request{Session: session, Turn: turnID})
	return err
}

// Decide implements runner.Client.
func (c *Client) Decide(ctx context.Context, session string, decision turn.Decision) error {
	_, err := call[any](ctx, c, "decide", request{Session: session, Decision: decision})
	return err
}

// Session implements runner.Client.
func (c *Client) Session(ctx context.Context, key string) (runner.Session, error) {
	return call[runner.Session](ctx, c, "session", request{Session: key})
}

// Sessions implements runner.Client.
func (c *Client) Sessions(ctx context.Context) ([]runner.Session, error) {
	return call[[]runner.Session](ctx, c, "sessions", request{})
}

// Threads implements runner.Client.
func (c *Client) Threads(ctx context.Context, session string) ([]runner.Thread, error) {
	return call[[]runner.Thread](ctx, c, "threads", request{Session: session})
}

// Skills implements runner.Client.
func (c *Client) Skills(ctx context.Context, session string) ([]runner.Skill, error) {
	return call[[]runner.Skill](ctx, c, "skills", request{Session: session})
}

// Projects implements runner.Client.
func (c *Client) Projects(ctx context.Context) ([]runner.Project, error) {
	return call[[]runner.Project](ctx, c, "projects", request{})
}

// Watch implements runner.Client.
func (c *Client) Watch(ctx context.Context, session string) (<-chan turn.Event, error) {
	body, err := c.post(ctx, "watch", request{Session: session})
	if err != nil {
		return nil, err
	}
	events := make(chan turn.Event, watchBuffer)
	go func() {
		defer close(events)
		defer body.Close()
		for decoder := json.NewDecoder(body); ; {
			var event turn.Event
			if decoder.Decode(&event) != nil {
				return
			}
			select {
			case events <- event:
			case <-ctx.Done():
				return
			}
		}
	}()
	return events, nil
}

func call[T any](ctx context.Context, c *Client, method string, args request) (result T, err error) {
	body, err := c.post(ctx, method, args)
	if err != nil {
		return result, err
	}
	defer body.Close()
	if err := json.NewDecoder(body).Decode(&result); err != nil {
		return result, fmt.Errorf("lost the connection to fcb serve: %w", err)
	}
	return result, nil
}

func (c *Client) post(ctx context.Context, method string, args request) (io.ReadCloser, error) {
	data, err := json.Marshal(args)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://fcb"+prefix+method, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(req)
	switch {
	case errors.Is(err, syscall.ENOENT), errors.Is(err, syscall.ECONNREFUSED):
		return nil, ErrNotServing
	case err != nil:
		return nil, fmt.Errorf("cannot reach fcb serve: %w", errors.Unwrap(err)) // without the made-up URL
	case response.StatusCode == http.StatusOK:
		return response.Body, nil
	}
	defer response.Body.Close()
	var f failure
	if json.NewDecoder(response.Body).Decode(&f) != nil {
		return nil, ErrOtherVersion
	}
	return nil, f.err()
}
