// Package codex is a client for `codex app-server`, which speaks JSON-RPC.
package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Conn carries messages to and from an app-server.
type Conn interface {
	// Receive returns the next message, which is valid until the next call. When
	// there is no more it returns why, and the server has let go of its threads.
	Receive() ([]byte, error)
	// Send need not report a failure, which Receive will.
	Send(message []byte)
	// Close ends the server in good order, and Kill at once. Both wait for that.
	Close()
	Kill()
	PID() int
}

// Options configure a Client.
type Options struct {
	Version  string        // fcb's
	Patience time.Duration // how long Codex may ignore a ping before it is killed; 0 for a default
	Log      *slog.Logger
	// Unaddressed gets the events that concern no one thread.
	Unaddressed Handler
}

// Client talks to an app-server. Its methods are safe for concurrent use.
type Client struct {
	Version string // Codex's

	conn        Conn
	log         *slog.Logger
	unaddressed Handler
	outbox      chan []byte
	done        chan struct{} // closed once err is set and the server is gone
	err         error
	tasks       sync.WaitGroup
	unknown     map[string]bool // methods that have been logged; only read touches it
	repeats     int             // how many of the next messages a keeper repeats; likewise
	router

	mu     sync.Mutex // guards the fields below
	nextID int64
	calls  map[string]chan incoming
	hung   bool
}

type outgoing struct {
	ID     json.RawMessage `json:"id,omitempty"`
	Method string          `json:"method,omitempty"`
	Params any             `json:"params,omitempty"`
	Result any             `json:"result,omitempty"`
	Error  *Error          `json:"error,omitempty"`
}

type incoming struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Result json.RawMessage `json:"result"`
	Error  *Error          `json:"error"`
}

// Connect shakes hands with a server, which it kills if that fails. The context bounds only that.
func Connect(ctx context.Context, conn Conn, opts Options) (*Client, error) {
	c := newClient(conn, opts)
	c.start()
	if err := c.initialize(ctx, opts.Version); err != nil {
		conn.Kill()
		c.Close()
		return nil, err
	}
	c.tasks.Go(func() { c.watch(opts.Patience) })
	return c, nil
}

func newClient(conn Conn, opts Options) *Client {
	return &Client{
		conn: conn, log: opts.Log, unaddressed: opts.Unaddressed,
		outbox: make(chan []byte, 64), done: make(chan struct{}),
		calls: make(map[string]chan incoming), unknown: make(map[string]bool),
		router: router{routes: make(map[string]route), held: make(map[string][]Event), unrouted: make(map[string][]Event)},
	}
}

func (c *Client) start() {
	c.tasks.Go(c.read)
	c.tasks.Go(c.write)
}

func (c *Client) initialize(ctx context.Context, version string) error {
	var params struct {
		ClientInfo struct {
			Name    string `json:"name"`
			Version string `json:"version"`
		} `json:"clientInfo"`
		Capabilities struct {
			Experimental bool `json:"experimentalApi"`
		} `json:"capabilities"`
	}
	params.ClientInfo.Name, params.ClientInfo.Version = "fcb", cmp.Or(version, "dev")
	params.Capabilities.Experimental = true // for send_file, and to stop commands
	result, err := call[struct{ UserAgent string }](ctx, c, "initialize", params)
	if err != nil {
		return err
	}
	agent, _, _ := strings.Cut(result.UserAgent, " ")
	_, c.Version, _ = strings.Cut(agent, "/")
	c.post(outgoing{Method: "initialized"})
	return nil
}

// PID is the process id.
func (c *Client) PID() int { return c.conn.PID() }

// Done is closed when the server has ended.
func (c *Client) Done() <-chan struct{} { return c.done }

// Err says why the process ended, and is nil while it runs.
func (c *Client) Err() error {
	select {
	case <-c.done:
		return c.err
	default:
		return nil
	}
}

// Close stops Codex and everything it started, and waits for that.
func (c *Client) Close() {
	c.conn.Close()
	c.tasks.Wait()
}

// callTimeout is a last resort, for a Codex that answers pings but not this call.
const callTimeout = 2 * time.Minute

func call[Result any](ctx context.Context, c *Client, method string, params any) (result Result, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	reply := make(chan incoming, 1)
	c.mu.Lock()
	c.nextID++
	id := strconv.FormatInt(c.nextID, 10)
	c.calls[id] = reply
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		delete(c.calls, id)
		c.mu.Unlock()
	}()

	if err := c.send(ctx, outgoing{ID: json.RawMessage(id), Method: method, Params: params}); err != nil {
		return result, err
	}
	select {
	case m := <-reply:
		if m.Error != nil {
			return result, m.Error
		}
		return result, decode(m.Result, &result)
	case <-c.done:
		return result, c.err
	case <-ctx.Done():
		return result, fmt.Errorf("codex did not answer %s: %w", method, ctx.Err())
	}
}

// decode tolerates a field whose type has changed, as it does an unknown one.
func decode(data json.RawMessage, into any) error {
	err := json.Unmarshal(data, into)
	if _, mismatch := errors.AsType[*json.UnmarshalTypeError](err); mismatch || len(data) == 0 {
		return nil
	}
	return err
}

func (c *Client) send(ctx context.Context, m outgoing) error {
	line, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return c.sendLine(ctx, line)
}

func (c *Client) sendLine(ctx context.Context, line []byte) error {
	select {
	case c.outbox <- line:
		return nil
	case <-c.done:
		return c.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// post sends a message that needs no reply, without waiting for a stuck pipe.
func (c *Client) post(m outgoing) {
	line, err := json.Marshal(m)
	if err != nil {
		c.log.Error("cannot encode a message for Codex", "error", err)
		return
	}
	select {
	case c.outbox <- line:
	default:
		go func() {
			select {
			case c.outbox <- line:
			case <-c.done:
			}
		}()
	}
}

func (c *Client) write() {
	for {
		select {
		case line := <-c.outbox:
			c.conn.Send(line)
		case <-c.done:
			return
		}
	}
}

func (c *Client) read() {
	for {
		message, err := c.conn.Receive()
		if err != nil {
			c.end(err.Error())
			return
		}
		var m incoming
		if err := json.Unmarshal(message, &m); err != nil {
			c.log.Warn("Codex sent something that is no JSON-RPC message", "bytes", len(message))
			continue
		}
		c.receive(m)
		c.repeats = max(0, c.repeats-1)
	}
}

func (c *Client) end(cause string) {
	c.mu.Lock()
	if c.hung {
		cause = "it stopped responding"
	}
	c.mu.Unlock()
	c.err = fmt.Errorf("%w: %s", ErrExited, cause)
	close(c.done)
	c.exit()
}

func (c *Client) receive(m incoming) {
	if m.Method == "" {
		c.mu.Lock()
		if reply, ok := c.calls[string(m.ID)]; ok {
			delete(c.calls, string(m.ID))
			reply <- m
		}
		c.mu.Unlock()
		return
	}
	e := Event{Method: m.Method, Repeated: c.repeats > 0}
	if m.ID != nil {
		e.Request = &Request{ID: string(m.ID), client: c}
		if !isRequest(m.Method) || decode(m.Params, e.Request) != nil {
			e.Request.Reject("fcb does not support " + m.Method)
			return
		}
	} else if !isPassedOn(m.Method) {
		if !isKnown(m.Method) && !c.unknown[m.Method] {
			c.unknown[m.Method] = true
			c.log.Info("Codex sent a notification that this fcb does not know", "method", m.Method)
		}
		return
	}
	_ = decode(m.Params, &e) // it is valid JSON, as part of the message
	if e.ThreadID == "" && e.Request == nil {
		c.unaddressed(e)
		return
	}
	c.dispatch(e)
}

// watch pings Codex for as long as it runs, so that no turn waits on a hung one forever.
func (c *Client) watch(patience time.Duration) {
	patience = cmp.Or(patience, 30*time.Second)
	for {
		select {
		case <-time.After(patience):
			c.KillIfHung(patience)
		case <-c.done:
			return
		}
	}
}

// KillIfHung pings Codex, and kills it if it does not answer in time.
func (c *Client) KillIfHung(patience time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if _, err := call[struct{}](ctx, c, "thread/loaded/list", struct{}{}); errors.Is(err, context.DeadlineExceeded) {
		c.log.Warn("Codex does not respond; killing it", "pid", c.PID())
		c.mu.Lock()
		c.hung = true
		c.mu.Unlock()
		c.conn.Kill()
		<-c.done
	}
}
