package host

import (
	"context"
	"maps"
	"sync"
	"time"

	"fcb/runner/codex"
	"fcb/runner/internal/translate"
)

// activity follows which turns run on a thread and on those of its sub-agents, so that all can be stopped.
type activity struct {
	mu       sync.Mutex        // guards the fields below
	own      string            // the thread's running turn
	latest   string            // its last one to have started
	agents   map[string]string // each sub-agent's running turn, or ""; it stays listed, since its commands outlive its turns
	parents  map[string]string // the thread's turn that last set each sub-agent to work
	commands map[string]bool   // the items of the running turn's commands
	left     map[string]bool   // and of those that earlier turns have left running
	expected chan struct{}     // closed when a turn that was asked for has started; nil if none is awaited
}

func newActivity() *activity {
	return &activity{
		agents: make(map[string]string), parents: make(map[string]string), commands: make(map[string]bool), left: make(map[string]bool),
	}
}

// inherit takes the sub-agents and the commands of an adopted thread, after the events that are still open.
func (a *activity) inherit(agents []string, commands []codex.Command) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, thread := range agents {
		if _, known := a.agents[thread]; !known {
			a.agents[thread] = ""
		}
	}
	for _, command := range commands {
		if !a.commands[command.Item] {
			a.left[command.Item] = true
		}
	}
}

// note takes an event, and returns how many sub-agents are at work after it.
func (a *activity) note(e *codex.Event) (agents int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case e.SubAgent && e.Method == codex.TurnStarted:
		a.agents[e.ThreadID], a.parents[e.ThreadID] = e.Turn.ID, a.latest
	case e.SubAgent && e.Method == codex.TurnCompleted:
		a.agents[e.ThreadID] = ""
	case e.SubAgent:
	case e.Method == codex.TurnStarted:
		a.own, a.latest = e.Turn.ID, e.Turn.ID
		a.expectNoneLocked()
	case e.Method == codex.TurnCompleted, e.Method == codex.Exited:
		a.own = ""
		if e.Method == codex.TurnCompleted && e.Turn.Status != "interrupted" {
			maps.Copy(a.left, a.commands)
		}
		clear(a.commands)
		a.expectNoneLocked()
	case translate.EndsReview(e): // Codex kills the reviewer's commands
		clear(a.commands)
	case e.Method == codex.ItemStarted && e.Item.Command != "":
		a.commands[e.Item.ID] = true
	case e.Method == codex.ItemCompleted && e.Item.Command != "":
		delete(a.commands, e.Item.ID)
		delete(a.left, e.Item.ID)
	case a.own == "" && e.Item.ClientID != "": // the turn began before the thread was loaded here
		a.own, a.latest = e.TurnID, e.TurnID
		a.expectNoneLocked()
	}
	return a.agentsLocked()
}

func (a *activity) agentsLocked() (atWork int) {
	for _, codexTurn := range a.agents {
		if codexTurn != "" {
			atWork++
		}
	}
	return atWork
}

func (a *activity) busy() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.own != "" || a.agentsLocked() > 0
}

// background returns the commands that finished turns have left running, by item.
func (a *activity) background() map[string]bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.left)
}

// turns returns the running turn, or "", of the thread and of each sub-agent.
func (a *activity) turns(thread string) map[string]string {
	a.mu.Lock()
	defer a.mu.Unlock()
	turns := maps.Clone(a.agents)
	turns[thread] = a.own
	return turns
}

// parentTurn returns the turn that a sub-agent works for, or "".
func (a *activity) parentTurn(agent string) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.parents[agent]
}

func (a *activity) latestTurn() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.latest
}

// expect notes that Codex has agreed to a turn, unless that has started already.
// One without an id is whichever follows the turn before.
func (a *activity) expect(codexTurn, before string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	started := codexTurn != "" && a.latest == codexTurn || codexTurn == "" && a.latest != before
	if !started && a.expected == nil {
		a.expected = make(chan struct{})
	}
}

func (a *activity) expectNoneLocked() {
	if a.expected != nil {
		close(a.expected)
		a.expected = nil
	}
}

// awaitTurn waits until a turn that is expected has started.
func (a *activity) awaitTurn(ctx context.Context, patience time.Duration) {
	a.mu.Lock()
	expected := a.expected
	a.mu.Unlock()
	if expected == nil {
		return
	}
	select {
	case <-expected:
	case <-time.After(patience):
	case <-ctx.Done():
	}
}
