package feishu

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"fcb/feishu/api"
	"fcb/feishu/inbound"
	"fcb/feishu/state"
	"fcb/runner"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// request takes a message to Codex, with all that belongs to it.
func (b *bot) request(ctx context.Context, in *inbox, m *message, role state.Role) error {
	m, err := b.gather(ctx, in, m)
	if err != nil {
		return err
	}
	input := b.newInput(m, role)
	d := draft{Request: inbound.Request{Text: m.Text}}
	if m.Route.Group {
		d.From = strings.TrimSpace(b.names.cached(m.Route.Asker) + " " + m.Route.Asker)
	}
	if m.Route.Group && m.Addressed {
		err := b.insist(ctx, func() (err error) {
			d.Background, err = b.takeBackground(ctx, m.Session, input.ID)
			return err
		})
		if err != nil {
			return err
		}
	}
	for i, r := range d.Background {
		d.Background[i].Name = cmp.Or(r.Name, b.names.cached(r.Sender))
	}
	newTopic := b.lacksRoot(ctx, m)
	if newTopic {
		m.Quotes = m.Root
	}
	b.addQuotes(ctx, &d, m)
	b.addFiles(ctx, &d, m)
	if input.Images, input.Prompt = d.images, d.Prompt(); input.Prompt == input.Text {
		input.Prompt = ""
	}
	release := func(tx *store.Tx) error { return state.Release(tx, m.Session, input.ID) }
	if b.recalled(in, m) {
		return b.finish(ctx, m, turn.Notice{}, release)
	}
	refusal, err := b.submit(ctx, input)
	switch {
	case err != nil:
		return err
	case refusal != "":
		return b.finish(ctx, m, turn.Notice{Text: string(refusal)}, release)
	}
	return b.finish(ctx, m, turn.Notice{Text: strings.Join(slices.Compact(d.problems), "\n")}, func(tx *store.Tx) (err error) {
		switch {
		case m.stale(): // an offer may never be run, so it must not hold on to the background
			err = release(tx)
		case newTopic:
			_, err = state.Receive(tx, b.AppID, rootMark+m.Root, m.Session, nil, m.Sent)
		}
		return err
	})
}

// rootMark, before a message's id, says that the topic which began on it has quoted it.
const rootMark = "root:"

// lacksRoot reports whether m's session has yet to see the message that its
// topic began on, as when someone opens a topic on an earlier message.
func (b *bot) lacksRoot(ctx context.Context, m *message) bool {
	return m.Root != "" && !slices.ContainsFunc([]string{m.Root, rootMark + m.Root}, func(id string) bool {
		session, _ := state.SessionOf(ctx, b.db, b.AppID, id) // in doubt, it is quoted
		return session == m.Session
	})
}

// draft is a request while it is being put together.
type draft struct {
	inbound.Request
	images   []string
	problems []string // for the chat
}

func (b *bot) newInput(m *message, role state.Role) runner.Input {
	nameless := "Feishu" // a name is not worth a call, and a private chat has one sender
	if m.Route.Group {
		nameless = m.Route.Asker
	}
	return runner.Input{
		ID: b.input(m.ID), Session: m.Session, Route: m.Route.String(), Sent: m.Sent, Owner: role == state.Owner,
		Text:   cmp.Or(m.Text, m.Summary()),
		Sender: cmp.Or(b.names.cached(m.Route.Asker), nameless),
	}
}

// submit insists until the engine takes an input or refuses it.
func (b *bot) submit(ctx context.Context, input runner.Input) (refusal runner.Refusal, _ error) {
	if err := ctx.Err(); err != nil {
		return "", err // it may have cut a download short
	}
	err := b.insist(ctx, func() error {
		if err := b.engine.Submit(ctx, input); !errors.As(err, &refusal) {
			return err
		}
		return nil
	})
	return refusal, err
}

// addQuotes fetches what a message quotes or forwards.
func (b *bot) addQuotes(ctx context.Context, d *draft, m *message) {
	fetch := func(id string) []state.Record {
		records, err := b.fetchRecords(ctx, id)
		if err != nil {
			d.problems = append(d.problems, b.draw.QuoteFailed)
			return []state.Record{{Time: m.Sent, Text: "[could not be read]"}}
		}
		return records
	}
	if m.Quotes != "" {
		d.Quoted = fetch(m.Quotes)
	}
	for _, id := range m.Forwards {
		d.Forwarded = append(d.Forwarded, fetch(id)...)
	}
}

// fetchRecords returns a message or, if it is a forward, the messages in it.
func (b *bot) fetchRecords(ctx context.Context, id string) (records []state.Record, _ error) {
	var found []api.Message
	err := b.fetch(ctx, func() (err error) {
		found, err = b.api.Get(ctx, id)
		return err
	})
	if err != nil {
		b.log.Warn("cannot read a quoted or forwarded message", "message", id, "error", err)
		return nil, err
	}
	for _, m := range found {
		body := inbound.Read(m, "")
		if body.Forward || m.Deleted {
			continue
		}
		r := state.Record{
			Message: m.ID, Sender: m.Sender.ID, Name: cmp.Or(m.Sender.Name, b.names.cached(m.Sender.ID)),
			Time: m.Time(), Text: body.Summary(),
		}
		if m.ID == id { // Feishu gives out no attachment of a forwarded message
			r.Files = body.Files
		}
		records = append(records, r)
	}
	if records == nil {
		return nil, errors.New("the message is gone")
	}
	return records, nil
}
