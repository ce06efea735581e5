package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"fcb/runner"
	"fcb/runner/config"
	"fcb/runner/group"
	"fcb/runner/retry"
	"fcb/runner/socket"
	"fcb/runner/turn"
)

// maxRequestBytes admits the largest message, even if JSON escapes all of it.
const maxRequestBytes = 16 * runner.MaxMessageBytes

const (
	// closePatience is how long the calls in progress may take to finish, when the server closes.
	closePatience = 200 * time.Millisecond
	// socketCheck is how often the server looks whether its socket has been deleted.
	socketCheck = time.Second
)

// Server answers terminals on the control socket.
type Server struct {
	http  *http.Server
	path  string
	ready chan struct{} // closed by Start
	stop  context.CancelFunc
	tasks group.Group
}

// Engine is that of `fcb serve`, which scripts use too.
type Engine interface {
	runner.Client
	Send(context.Context, runner.ScriptMessage) error
	Await(context.Context, runner.ScriptMessage) ([]turn.Event, error)
	LearnNames(context.Context) error
}

// Service is `fcb serve`, apart from its engine.
type Service interface {
	Bots(context.Context) []Bot
	Configuration() Configuration
	// Reload runs to its end, even if the caller hangs up.
	Reload() (Reloaded, error)
	// Restart returns once the server is bound to be replaced. After an error nothing has changed.
	Restart(context.Context) (Restarting, error)
}

// Listen opens the socket in cfg's run directory, where calls wait for Start. The caller
// holds the instance lock, so a socket that is already there is a dead server's.
func Listen(cfg *config.Config, engine Engine, service Service, version string) (*Server, error) {
	path := filepath.Join(cfg.RunDir(), socketName)
	listener, err := socket.Listen(path)
	if err != nil {
		return nil, fmt.Errorf("cannot open the control socket: %w", err)
	}
	started := time.Now()
	open, stop := context.WithCancel(context.Background())
	mux := routes(engine)
	route(mux, "watch", func(ctx context.Context, w http.ResponseWriter, r request) error {
		ctx, cancel := untilClosed(ctx, open)
		defer cancel()
		return watch(ctx, w, engine, r.Session)
	})
	handle(mux, "send", func(ctx context.Context, r request) (any, error) { return nil, engine.Send(ctx, r.Script) })
	handle(mux, "await", func(ctx context.Context, r request) ([]turn.Event, error) {
		ctx, cancel := untilClosed(ctx, open)
		defer cancel()
		return engine.Await(ctx, r.Script)
	})
	handle(mux, "names", func(ctx context.Context, _ request) (any, error) { return nil, engine.LearnNames(ctx) })
	handle(mux, "status", func(ctx context.Context, _ request) (Status, error) {
		sessions, err := engine.Sessions(ctx)
		return Status{version, os.Getpid(), started, service.Configuration(), service.Bots(ctx), sessions}, err
	})
	handle(mux, "reload", func(context.Context, request) (Reloaded, error) { return service.Reload() })
	handle(mux, "restart", func(ctx context.Context, _ request) (Restarting, error) {
		_ = os.Remove(filepath.Join(cfg.RunDir(), failureName)) // an earlier restart's, if there is one
		return service.Restart(ctx)
	})
	s := &Server{http: &http.Server{Handler: guard(mux), ConnContext: judgePeer(cfg.KeeperDir())}, path: path, ready: make(chan struct{}), stop: stop}
	s.tasks.Go(func() { s.serve(open, listener, cfg.Home) })
	return s, nil
}

// untilClosed ends a call with the server, since Close would wait for it in vain.
func untilClosed(call, open context.Context) (context.Context, context.CancelFunc) {
	call, cancel := context.WithCancel(call)
	stop := context.AfterFunc(open, cancel)
	return call, func() { stop(); cancel() }
}

// Start has the server answer.
func (s *Server) Start() { close(s.ready) }

// serve answers until ctx ends. It makes the socket anew if that is deleted, since no terminal could ask it to.
func (s *Server) serve(ctx context.Context, listener net.Listener, home string) {
	select {
	case <-s.ready:
	case <-ctx.Done():
		listener.Close()
		return
	}
	accept := func(l net.Listener) { s.tasks.Go(func() { _ = s.http.Serve(l) }) } // until l is closed
	accept(listener)
	for retry.Sleep(ctx, socketCheck) == nil {
		if exists(s.path) || !exists(home) {
			continue
		}
		if fresh, err := socket.Listen(s.path); err == nil {
			listener.Close()
			listener = fresh
			accept(listener)
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, os.ErrNotExist)
}

// Close gives calls a moment to finish, hangs up on every terminal and removes the socket. Turns go on.
func (s *Server) Close() error {
	s.stop()
	ctx, cancel := context.WithTimeout(context.Background(), closePatience)
	defer cancel()
	_ = s.http.Shutdown(ctx) // what is left is cut
	err := s.http.Close()
	s.tasks.Wait()
	_ = os.Remove(s.path) // a leftover reads as "not serving" too
	return err
}

func routes(engine runner.Client) *http.ServeMux {
	mux := http.NewServeMux()
	handle(mux, "submit", func(ctx context.Context, r request) (any, error) { return nil, engine.Submit(ctx, r.Input) })
	handle(mux, "execute", func(ctx context.Context, r request) (any, error) { return engine.Execute(ctx, r.Input) })
	handle(mux, "interrupt", func(ctx context.Context, r request) (any, error) {
		return nil, engine.Interrupt(ctx, r.Session, r.Turn)
	})
	handle(mux, "decide", func(ctx context.Context, r request) (any, error) {
		return nil, engine.Decide(ctx, r.Session, r.Decision)
	})
	handle(mux, "session", func(ctx context.Context, r request) (any, error) { return engine.Session(ctx, r.Session) })
	handle(mux, "sessions", func(ctx context.Context, _ request) (any, error) { return engine.Sessions(ctx) })
	handle(mux, "threads", func(ctx context.Context, r request) (any, error) { return engine.Threads(ctx, r.Session) })
	handle(mux, "skills", func(ctx context.Context, r request) (any, error) { return engine.Skills(ctx, r.Session) })
	handle(mux, "projects", func(ctx context.Context, _ request) (any, error) { return engine.Projects(ctx) })
	return mux
}

// handle adds a method that has a single result.
func handle[T any](mux *http.ServeMux, method string, call func(context.Context, request) (T, error)) {
	route(mux, method, func(ctx context.Context, w http.ResponseWriter, r request) error {
		result, err := call(ctx, r)
		if err == nil {
			_ = json.NewEncoder(w).Encode(result) // nobody is left to tell
		}
		return err
	})
}

// route adds a method, which may fail only before it has written anything.
func route(mux *http.ServeMux, method string, serve func(context.Context, http.ResponseWriter, request) error) {
	mux.HandleFunc("POST "+prefix+method, func(w http.ResponseWriter, r *http.Request) {
		var args request
		err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes)).Decode(&args)
		if err != nil {
			err = runner.Refusal("unusable request: " + err.Error())
		} else {
			err = serve(r.Context(), w, args)
		}
		if err != nil {
			fail(w, err)
		}
	})
}

func fail(w http.ResponseWriter, err error) {
	w.WriteHeader(http.StatusConflict)
	_ = json.NewEncoder(w).Encode(newFailure(err)) // nobody is left to tell
}

// watch streams events. A terminal that stops reading blocks only this
// handler: the engine drops a watcher that falls behind.
func watch(ctx context.Context, w http.ResponseWriter, engine runner.Client, session string) error {
	events, err := engine.Watch(ctx, session)
	if err != nil {
		return err
	}
	encoder, response := json.NewEncoder(w), http.NewResponseController(w)
	encoder.SetEscapeHTML(false)
	for {
		if len(events) == 0 {
			_ = response.Flush() // a terminal that is gone ends ctx, and so the events
		}
		if event, open := <-events; !open || encoder.Encode(event) != nil {
			return nil
		}
	}
}
