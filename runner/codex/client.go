// Package codex is a client for `codex app-server`, which speaks JSON-RPC as
// one JSON object per line.
package codex

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"
)

// MaxLine is the longest line that Codex may send.
const MaxLine = 64 << 20

// ErrExited is wrapped by the error of every call that the process did not live
// to answer. Codex may have acted on such a call.
var ErrExited = errors.New("codex exited")

// Error is Codex's refusal of a call. Nearly all share one code, so the message tells them apart.
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Options say how to start Codex.
type Options struct {
	Binary   Binary
	Args     []string // after "app-server"
	Env      []string
	Owner    string        // for KillOrphans
	Version  string        // fcb's
	Patience time.Duration // how long Codex may ignore a ping before it is killed; 0 for a default
	Log      *slog.Logger
}

// Client is a running app-server. Its methods are safe for concurrent use.
type Client struct {
	Version string // Codex's

	process *process
	log     *slog.Logger
	outbox  chan []byte
	done    chan struct{} // closed once err is set and the process is gone
	err     error
	tasks   sync.WaitGroup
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

// Start runs Codex and shakes hands. The context bounds only that.
func Start(ctx context.Context, opts Options) (*Client, error) {
	p, err := spawn(opts)
	if err != nil {
		return nil, notWorking(opts.Binary.Path, err)
	}
	c := &Client{
		process: p, log: opts.Log,
		outbox: make(chan []byte, 64), done: make(chan struct{}),
		calls:  make(map[string]chan incoming),
		router: router{routes: make(map[string]route), held: make(map[string][]Event)},
	}
	c.tasks.Go(c.read)
	c.tasks.Go(c.write)
	if err := c.initialize(ctx, opts.Version); err != nil {
		p.kill()
		c.Close()
		if errors.Is(err, context.Canceled) {
			return nil, err
		}
		return nil, notWorking(opts.Binary.Path, err)
	}
	c.tasks.Go(func() { c.watch(cmp.Or(opts.Patience, 30*time.Second)) })
	return c, nil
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
func (c *Client) PID() int { return c.process.cmd.Process.Pid }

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
	c.process.stop()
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
	select {
	case c.outbox <- append(line, '\n'):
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
	line = append(line, '\n')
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
			_, _ = c.process.stdin.Write(line) // the reader reports the exit behind a broken pipe
		case <-c.done:
			return
		}
	}
}

func (c *Client) read() {
	readErr := c.scan(c.process.stdout)
	if readErr != nil {
		c.process.kill()
	}
	c.process.stop()
	_ = c.process.stdout.Close()
	cause := c.process.describeExit()
	c.mu.Lock()
	if c.hung {
		cause = "it stopped responding"
	} else if readErr != nil {
		cause = readErr.Error()
	}
	c.mu.Unlock()
	c.err = fmt.Errorf("%w: %s", ErrExited, cause)
	close(c.done)
	c.exit()
}

func (c *Client) scan(stdout io.Reader) error {
	lines := bufio.NewScanner(stdout)
	lines.Buffer(make([]byte, 0, 16<<10), MaxLine+1)
	for lines.Scan() {
		var m incoming
		if err := json.Unmarshal(lines.Bytes(), &m); err != nil {
			c.log.Warn("Codex sent a line that is no JSON-RPC message", "bytes", len(lines.Bytes()))
			continue
		}
		c.receive(m)
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("it sent a line of more than %d MiB", MaxLine>>20)
	}
	return nil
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
	e := Event{Method: m.Method}
	if m.ID != nil {
		e.Request = &Request{ID: string(m.ID), client: c}
		if !isRequest(m.Method) || decode(m.Params, e.Request) != nil {
			e.Request.Reject("fcb does not support " + m.Method)
			return
		}
	} else if !isNotification(m.Method) {
		return
	}
	_ = decode(m.Params, &e) // it is valid JSON, as part of the line
	c.dispatch(e)
}

// watch pings Codex for as long as it runs, so that no turn waits on a hung one forever.
func (c *Client) watch(patience time.Duration) {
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
		c.process.kill()
		<-c.done
	}
}
