package feishu

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"time"

	ft "fcb/feishu/feishutest"
	"fcb/runner"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// standIn is an engine whose turns a test plays by hand. Its debts are in the real store.
type standIn struct {
	w      *world
	inputs chan runner.Input
	acts   chan string // interrupts and withdrawals

	onInterrupt func()
	onExecute   func(context.Context, runner.Input) (turn.Notice, error)

	mu      sync.Mutex
	fates   map[string]runner.InputState
	prompts map[string]*play
	moved   map[runner.Key]runner.Destination // by chat
	failure error                             // of Submit
}

func newStandIn(w *world) *standIn {
	return &standIn{
		w: w, inputs: make(chan runner.Input, 4096), acts: make(chan string, 64),
		fates: make(map[string]runner.InputState), prompts: make(map[string]*play),
		moved: make(map[runner.Key]runner.Destination),
	}
}

func (s *standIn) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = err
}

func (s *standIn) setFate(id string, fate runner.InputState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fates[id] = fate
}

func (s *standIn) Submit(_ context.Context, in runner.Input) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil && s.fates[in.ID] == runner.InputUnknown {
		s.fates[in.ID] = runner.InputHeard
		s.inputs <- in
	}
	return s.failure
}

func (s *standIn) move(chat runner.Key, to runner.Destination) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.moved[chat] = to
}

func (s *standIn) Resolve(_ context.Context, chat runner.Key) (runner.Destination, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if to, moved := s.moved[chat]; moved {
		return to, nil
	}
	if !s.w.config.Projects[chat.Project].Feishu.TopicSessions {
		chat.Topic = ""
	}
	return runner.Destination{Key: chat}, nil
}

func (s *standIn) Session(_ context.Context, key string) (runner.Session, error) {
	return runner.Session{Key: key, Task: "Fix the login"}, nil
}

func (s *standIn) Execute(ctx context.Context, in runner.Input) (runner.Reply, error) {
	if s.onExecute != nil {
		notice, err := s.onExecute(ctx, in)
		return runner.Reply{Notice: notice}, err
	}
	return runner.Reply{Notice: turn.Notice{Text: "ran " + in.Text + " in " + in.Session}}, nil
}

func (s *standIn) Interrupt(_ context.Context, _, turnID string) error {
	s.acts <- "interrupt " + turnID
	if s.onInterrupt != nil {
		s.onInterrupt()
	}
	return nil
}

func (s *standIn) Decide(_ context.Context, _ string, d turn.Decision) error {
	s.mu.Lock()
	p := s.prompts[d.Prompt]
	delete(s.prompts, d.Prompt)
	s.mu.Unlock()
	if p == nil {
		return runner.ErrStale
	}
	p.emit(turn.Event{Kind: turn.Decided, Decision: &d})
	p.decisions <- d
	return nil
}

func (s *standIn) Withdraw(_ context.Context, id string) (bool, error) {
	s.acts <- "withdraw " + id
	return true, nil
}

func (s *standIn) InputState(_ context.Context, id string) (runner.InputState, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fates[id], nil
}

func (s *standIn) AnswerOf(context.Context, string) (request, answer string, _ error) {
	return "", "", nil
}

func (s *standIn) Owed(ctx context.Context) ([]turn.Event, error) { return s.w.db.Owed(ctx) }

func (s *standIn) Owe(ctx context.Context, change func(*store.Tx) ([]turn.Event, error)) (events []turn.Event, _ error) {
	err := s.w.db.Write(ctx, func(tx *store.Tx) (err error) {
		events, err = change(tx)
		if err == nil && len(events) > 0 {
			events[0].Owed, err = tx.Owe(events[0]) // these tests have one owner, so there is one at most
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return events, nil
}

func (s *standIn) Settle(ctx context.Context, owed int64) error {
	return s.w.db.Write(ctx, func(tx *store.Tx) error { return tx.Settle(owed) })
}

func (s *standIn) Mask(text string) string { return strings.ReplaceAll(text, s.w.app.Secret, "***") }

func receive[T any](w *world, what string, c <-chan T) (v T) {
	w.t.Helper()
	select {
	case v = <-c:
	case <-time.After(patience):
		w.t.Fatalf("gave up waiting for %s", what)
	}
	return v
}

func (w *world) input() runner.Input {
	w.t.Helper()
	return receive(w, "an input", w.engine.inputs)
}

func (w *world) wantNoInput() {
	w.t.Helper()
	w.quiet()
	if len(w.engine.inputs) > 0 {
		w.t.Fatalf("the engine got %s", show(w.input()))
	}
}

// play is a turn that a test plays.
type play struct {
	w         *world
	id        string
	input     runner.Input
	decisions chan turn.Decision
}

// begin sends a request and starts its turn.
func (w *world) begin(chat *ft.Chat, from *ft.User, options ...ft.SayOption) *play {
	w.t.Helper()
	chat.Say(from, "do it", options...)
	return w.play(w.input())
}

func (w *world) play(in runner.Input) *play {
	p := &play{w: w, id: rand.Text(), input: in, decisions: make(chan turn.Decision, 4)}
	p.emit(turn.Event{Kind: turn.Started, Model: &turn.Model{}})
	return p
}

func (p *play) emit(e turn.Event) {
	e.Session, e.Turn, e.Route, e.Time = p.input.Session, p.id, p.input.Route, time.Now()
	if e.Kind == turn.Ended || e.Kind == turn.Answered || e.Kind == turn.FileSent || e.Kind == turn.Noticed {
		p.w.must(p.w.db.Write(context.Background(), func(tx *store.Tx) (err error) {
			e.Owed, err = tx.Owe(e)
			return err
		}))
	}
	p.w.service.Observe(e)
}

func (p *play) say(text string) { p.emit(turn.Event{Kind: turn.TextDelta, Item: "text", Text: text}) }

func (p *play) tool(title string, status turn.Status) {
	p.emit(turn.Event{Kind: turn.ToolUpdated, Item: title, Tool: &turn.Tool{Kind: turn.Command, Title: title, Status: status}})
}

func (p *play) end(answer string) { p.finish(turn.End{Status: turn.Completed, Answer: answer}) }

func (p *play) finish(end turn.End) { p.emit(turn.Event{Kind: turn.Ended, End: &end}) }

func (p *play) ask(prompt turn.Prompt) string {
	prompt.ID = rand.Text()
	p.w.engine.mu.Lock()
	p.w.engine.prompts[prompt.ID] = p
	p.w.engine.mu.Unlock()
	p.emit(turn.Event{Kind: turn.Asked, Prompt: &prompt})
	return prompt.ID
}

func (s *standIn) Recheck(context.Context) error { return nil }
