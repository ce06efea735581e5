package runner

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"fcb/runner/store"
	"fcb/runner/turn"
)

// sendResult is what has become of a script's request. It is stored, so that a repeat can learn it too.
type sendResult struct {
	Turn    string `json:"turn,omitempty"`    // that heard it, or ended before it could
	Dropped string `json:"dropped,omitempty"` // or else why it has none
}

// sendResultsIn returns the changes that store what one step of a session has done with scripts' requests.
func sendResultsIn(events []turn.Event) (changes []store.Change) {
	for i, e := range events {
		var input string
		var result sendResult
		switch {
		case e.Kind == turn.Heard:
			input, result.Turn = e.Message.ID, e.Turn
		case e.Kind == turn.Noticed && e.Notice.Actions == nil: // with buttons it is on offer, and may yet run
			input, result.Dropped = e.Notice.Input, e.Notice.Text
			// A notice without a route leaves it to the turn's end to say why.
			if end := slices.IndexFunc(events[i:], isEnd); end >= 0 && e.Route == "" {
				result = sendResult{Turn: events[i+end].Turn}
			}
		}
		if strings.HasPrefix(input, sentPrefix) {
			outcome, _ := json.Marshal(result) // strings always encode
			changes = append(changes, store.Done{Key: input, Outcome: outcome})
		}
	}
	return changes
}

// Await waits until the request that Send has stored is over, and returns its turn's answers,
// files, notices and end. If it gets no turn, that is a Refusal. The caller does not count as a terminal that watches.
func (e *Engine) Await(ctx context.Context, s ScriptMessage) ([]turn.Event, error) {
	box, release, err := e.sessions.acquire(ctx, s.Session)
	if err != nil {
		return nil, err
	}
	defer release()
	for {
		committed := box.recorder.nextCommit()
		if events, err := e.outcome(ctx, s.key()); events != nil || err != nil {
			return events, err
		}
		select {
		case <-committed:
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-e.ctx.Done():
			return nil, ErrClosed
		}
	}
}

// outcome returns nothing while a request waits or runs.
func (e *Engine) outcome(ctx context.Context, id string) ([]turn.Event, error) {
	in, _, err := e.store.Input(ctx, id) // first, since its result is stored no later than its state
	if err != nil || in.State == store.Queued || in.State == store.Submitted {
		return nil, err
	}
	if in.State == store.Offered {
		return nil, Refusal("the request has waited for over an hour, so it was not run; its chat has a button that runs it")
	}
	result := sendResult{Dropped: "the request was dropped before it ran, as by /stop or /new in its chat"}
	if in.State == store.Heard {
		result.Dropped = "Codex has had the request, but fcb died before it saw a turn for it"
	}
	stored, found, err := e.store.Outcome(ctx, id)
	if found {
		err = json.Unmarshal(stored, &result)
	}
	if err != nil {
		return nil, err
	}
	if result.Turn == "" {
		return nil, Refusal(result.Dropped)
	}
	t, found, err := e.store.Turn(ctx, result.Turn)
	switch {
	case err != nil:
		return nil, err
	case !found:
		return nil, Refusal("the request has run, but its turn is no longer in the journal")
	case t.Status == turn.Running:
		return nil, nil
	}
	events, err := e.store.Events(ctx, t)
	events = slices.DeleteFunc(events, func(event turn.Event) bool { return !lasts(event) })
	for i := range events { // an earlier fcb may have known fewer secrets
		events[i] = events[i].MapText(e.Mask)
	}
	return events, err
}
