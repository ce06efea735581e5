package session

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"fcb/runner/internal/api"
	"fcb/runner/internal/host"
	"fcb/runner/store"
)

// stage is how far an input has come on its way to the model.
type stage int

const (
	waiting stage = iota
	marked        // it is submitted on disk, and has not been sent
	sending       // a call is out
	sent          // Codex took it, and has yet to echo it
	unsure        // Codex or fcb died after it was marked; only the thread can tell
)

// Input is a message or an action in a session's queue. Its exported fields are stored.
type Input struct {
	api.Input
	Admitted time.Time   `json:"admitted,omitzero"` // by this host's clock, which Sent need not be
	Action   host.Action `json:"action,omitempty"`
	Alone    bool        `json:"alone,omitempty"` // it gets a turn of its own
	Plan     bool        `json:"plan,omitempty"`  // it was sent in plan mode, and runs so whenever its turn comes

	stage        stage
	steers       bool   // it may join the running turn
	answers      string // the prompt that it was typed under
	acknowledged bool   // its sender has had a receipt, or needs none
	startedTurn  bool   // it was sent to start a turn, not to steer one
	codexTurn    string // the turn that it was sent to
	mayArrive    error  // why Codex may yet take it, even if the thread does not have it
	notes        int    // how many of the session's went with it
	attempts     int
}

// DecodeInput reads an input that is pending in the store.
func DecodeInput(stored store.Input) (*Input, error) {
	in := &Input{acknowledged: stored.State != store.Offered}
	if stored.State == store.Submitted {
		in.stage = unsure
	}
	if err := json.Unmarshal(stored.Body, in); err != nil {
		return nil, fmt.Errorf("stored message %s: %w", stored.ID, err)
	}
	return in, nil
}

// Encode returns the body that DecodeInput reads.
func (in *Input) Encode() []byte {
	body, _ := json.Marshal(in) // strings, times and flags always encode
	return body
}

// isContinue reports an input that fcb has made up to carry a run on. It is not stored, and nobody waits for it.
func (in *Input) isContinue() bool { return in.Action == host.Continue }

// MayBeSent reports an input that only the thread can tell the fate of.
func (in *Input) MayBeSent() bool { return in.stage == unsure }

func (in *Input) unsent() bool { return in.stage == waiting || in.stage == marked }

func (in *Input) work() host.Work {
	text := cmp.Or(in.Prompt, in.Text)
	if in.Action != "" {
		text = in.Prompt
	}
	return host.Work{ID: in.ID, Text: text, Images: in.Images, Action: in.Action, Guest: in.Guest(), Admitted: in.Admitted}
}

// queue holds the inputs that the model has not heard, oldest first.
type queue []*Input

func (q queue) first(match func(*Input) bool) *Input {
	if i := slices.IndexFunc(q, match); i >= 0 {
		return q[i]
	}
	return nil
}

func (q queue) head() *Input { return q.first(func(*Input) bool { return true }) }

func (q queue) find(id string) *Input { return q.first(func(in *Input) bool { return in.ID == id }) }

func (q queue) hasUnsure() bool { return q.first((*Input).MayBeSent) != nil }

// at returns a new queue of those at any of the stages.
func (q queue) at(stages ...stage) queue {
	return slices.DeleteFunc(slices.Clone(q), func(in *Input) bool { return !slices.Contains(stages, in.stage) })
}

func (q queue) work(s stage) (all []host.Work) {
	for _, in := range q.at(s) {
		all = append(all, in.work())
	}
	return all
}
