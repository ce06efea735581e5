// Package scripted is a chat model that follows a script. It speaks Chat
// Completions, streamed or whole, and serves the demo, the self-test and tests.
package scripted

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// Script decides the reply to a request. It may be called concurrently.
type Script func(Request) Reply

// Say always answers text.
func Say(text string) Script { return func(Request) Reply { return Reply{Text: text} } }

// Steps answers each user message with the replies in turn, moving on once the
// calls of one have their results. The last reply repeats.
func Steps(replies ...Reply) Script {
	return func(req Request) Reply {
		taken := 0
		for _, m := range req.Messages[req.lastUser()+1:] {
			if len(m.Calls) > 0 {
				taken++
			}
		}
		return replies[min(taken, len(replies)-1)]
	}
}

// Recorder keeps the requests that a script is asked. Its zero value is ready.
type Recorder struct {
	mu       sync.Mutex
	requests []Request
}

// Record returns script, with each request noted before it is answered.
func (r *Recorder) Record(script Script) Script {
	return func(req Request) Reply {
		r.mu.Lock()
		r.requests = append(r.requests, req)
		r.mu.Unlock()
		return script(req)
	}
}

// Requests returns the requests so far, oldest first.
func (r *Recorder) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// Model serves /chat/completions and /models under any prefix. It keeps no state.
type Model struct{ script Script }

// New returns a model that follows script.
func New(script Script) *Model { return &Model{script} }

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/chat/completions"):
		m.complete(w, r)
	case r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/models"):
		writeJSON(w, http.StatusOK, json.RawMessage(`{"object":"list","data":[{"id":"`+DemoModel+`","object":"model"}]}`))
	default:
		writeError(w, http.StatusNotFound, "no such route")
	}
}

func (m *Model) complete(w http.ResponseWriter, r *http.Request) {
	arrived := time.Now()
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	req, err := parseRequest(body)
	if err != nil {
		writeError(w, http.StatusBadRequest, err.Error())
		return
	}
	req.Header, req.Arrived, req.Gone = r.Header.Clone(), arrived, r.Context().Done()

	reply := m.script(req)
	maps.Copy(w.Header(), reply.Header)
	switch {
	case reply.Status != 0:
		writeError(w, reply.Status, reply.Text)
	case req.Stream:
		stream(r.Context(), w, req, reply)
	case reply.reachesEnd(r.Context()):
		message := wireMessage{Role: "assistant", Content: reply.Text, Reasoning: reply.Reasoning, Calls: reply.calls()}
		writeJSON(w, http.StatusOK, wireReply{[]wireChoice{{Message: &message, Finish: reply.finish()}}, reply.usage(req)})
	}
}

func stream(ctx context.Context, w http.ResponseWriter, req Request, reply Reply) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(chunk wireReply) {
		data, _ := json.Marshal(chunk)
		fmt.Fprintf(w, "data: %s\n\n", data)
		_ = http.NewResponseController(w).Flush() // a caller that is gone shows in ctx
	}
	send(wireReply{Choices: []wireChoice{{Delta: &wireMessage{Role: "assistant"}}}})
	for _, delta := range reply.prose() {
		select {
		case <-time.After(reply.Pace):
			send(wireReply{Choices: []wireChoice{{Delta: &delta}}})
		case <-ctx.Done():
			return
		}
	}
	if !reply.reachesEnd(ctx) {
		return
	}
	send(wireReply{Choices: []wireChoice{{Delta: &wireMessage{Calls: reply.calls()}, Finish: reply.finish()}}})
	send(wireReply{Choices: []wireChoice{}, Usage: reply.usage(req)})
	fmt.Fprint(w, "data: [DONE]\n\n")
}

// reachesEnd plays out Hold and Cut, and reports whether the caller still listens.
func (r Reply) reachesEnd(ctx context.Context) bool {
	if r.Hold != nil {
		select {
		case <-r.Hold:
		case <-ctx.Done():
			return false
		}
	}
	if r.Cut {
		panic(http.ErrAbortHandler)
	}
	return true
}

func writeError(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, map[string]map[string]string{"error": {"message": message}})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // nobody is left to tell
}
