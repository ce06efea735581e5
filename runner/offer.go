package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"fcb/runner/store"
	"fcb/runner/turn"
)

// offerStale offers the waiting inputs that have grown old while fcb was down. Locked.
func (s *session) offerStale() {
	for _, in := range s.inPhase(waiting) {
		if time.Since(in.Sent) > staleAfter {
			s.offer(in)
		}
	}
}

// offer sets an input aside, with a button to run it after all. Locked.
func (s *session) offer(in *input) {
	s.record([]write{s.settle(in, store.Offered)}, s.offerEvent(in))
}

func (s *session) offerEvent(in *input) turn.Event {
	return turn.Event{Kind: turn.Noticed, Session: s.id, Time: in.Sent, Route: in.Route, Notice: &turn.Notice{
		Text:    fmt.Sprintf(s.say.Offer, in.Sent.Local().Format(clockFormat), s.preview(in.Text)),
		Actions: []turn.Action{{Label: s.say.RunNow, Text: "/run " + in.ID}},
		Input:   in.ID,
	}}
}

func (s *session) offered(ctx context.Context) ([]*input, error) {
	pending, err := s.engine.store.PendingInputs(ctx, s.id)
	if err != nil {
		return nil, err
	}
	return decodeInputs(slices.DeleteFunc(pending, func(in store.Input) bool { return in.State != store.Offered }))
}

// pendingOffers repeats the offers for a terminal, which was not there to see them.
func (s *session) pendingOffers(ctx context.Context) ([]turn.Event, error) {
	offered, err := s.offered(ctx)
	var events []turn.Event
	for _, in := range offered {
		if in.Route == "" {
			events = append(events, s.offerEvent(in))
		}
	}
	return events, err
}

// runOffered is /run. Without an id it runs the latest offer.
func runOffered(ctx context.Context, c *call) (Reply, error) {
	s := c.session
	offered, err := s.offered(ctx)
	if err != nil {
		return Reply{}, err
	}
	for _, in := range slices.Backward(offered) {
		if len(c.args) == 0 || c.args[0] == in.ID {
			in.Sent, in.acknowledged = time.Now(), false
			return Reply{}, s.admit(ctx, in, func(tx *store.Tx) (bool, error) { return tx.RequeueInput(in.ID, mustJSON(in)) })
		}
	}
	return Reply{}, Refusal(s.say.NoOffer)
}
