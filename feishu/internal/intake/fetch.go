package intake

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"

	"fcb/feishu/api"
	"fcb/feishu/inbound"
	"fcb/feishu/internal/bot"
	"fcb/feishu/state"
)

// fetcher reads messages by their ids.
type fetcher struct {
	bot     *bot.Bot
	answers answers
}

// fetched is the result of records.
type fetched struct {
	records []state.Record
	leftOut []string
	err     error
}

// all reads messages at once, so that those which stall do so together.
func (f *fetcher) all(ctx context.Context, ids []string) []fetched {
	results := make([]fetched, len(ids))
	var fetches sync.WaitGroup
	for i, id := range ids {
		got := &results[i]
		fetches.Go(func() { got.records, got.leftOut, got.err = f.records(ctx, id) })
	}
	fetches.Wait()
	return results
}

// records returns a message or, if it is a forward, the messages in it, and the types of what it could not read in them.
func (f *fetcher) records(ctx context.Context, id string) (records []state.Record, leftOut []string, _ error) {
	if own := f.answers.records(ctx, id); own != nil {
		return own, nil, nil
	}
	found, digest, err := f.get(ctx, id)
	if err != nil {
		f.bot.Log.Warn("cannot read a quoted or forwarded message", "message", id, "error", err)
		return nil, nil, err
	}
	for _, m := range found {
		if m.Type == "merge_forward" || m.Deleted {
			continue
		}
		body := inbound.ReadFetched(m)
		leftOut = append(leftOut, body.LeftOut...)
		switch {
		case digest && m.Type == inbound.Card: // there is no telling what it lacks
			leftOut = append(leftOut, inbound.Card)
		case body.Unreadable != "" && body.LeftOut == nil && m.Type != "system":
			leftOut = append(leftOut, body.Unreadable)
		}
		for i := 0; i < len(body.Files) && m.ID != id; i++ {
			body.Files[i].Forward = id
		}
		records = append(records, state.Record{
			Message: m.ID, Sender: m.Sender.ID, Name: cmp.Or(m.Sender.Name, f.bot.Names.Cached(m.Sender.ID)),
			Time: m.Time(), Text: body.Summary(), Files: body.Files,
		})
	}
	if records == nil {
		return nil, nil, errors.New("the message is gone")
	}
	return records, leftOut, nil
}

// get does without the sources of cards if it must: Feishu is reported to answer 500 when asked for those of a forward.
func (f *fetcher) get(ctx context.Context, id string) (found []api.Message, digest bool, _ error) {
	err := f.bot.RetryBriefly(ctx, api.IsTransient, func() (err error) {
		found, err = f.bot.API.Get(ctx, id)
		return err
	})
	if refusal, refused := errors.AsType[*api.Error](err); refused && refusal.Status >= http.StatusInternalServerError {
		found, err = f.bot.API.GetDigest(ctx, id)
		digest = true
	}
	return found, digest, err
}
