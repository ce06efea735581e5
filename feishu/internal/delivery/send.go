package delivery

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"fcb/feishu/api"
	"fcb/feishu/card"
	"fcb/feishu/internal/access"
	"fcb/feishu/internal/bot"
	"fcb/feishu/state"
	"fcb/runner/store"
)

const (
	// uuidLife is safely less than the hour for which Feishu remembers a uuid.
	uuidLife = 55 * time.Minute
	// clockSkew is how far Feishu's clock may be behind ours.
	clockSkew = 5 * time.Second
)

// envelope is where one message goes, and what is known of the attempts to send
// it. All have the same uuid, so the chat gets at most one, whatever its form.
type envelope struct {
	route state.Route
	uuid  string

	message     string    // its id, once Feishu is known to have it
	tried       time.Time // the first attempt, in any run
	unsureSince time.Time // the first attempt that may have arrived without our knowing
}

// mayBeginSeries reports a message of a series that has no first yet, as far as it knows.
// The first is stored under the series' name too, as if that were its uuid.
func (e *envelope) mayBeginSeries() bool { return e.route.Series != "" && e.route.Message == "" }

// form is a message in one of its shapes, as it is or masked for the tenant's audit.
type form func(masked bool) api.Content

func asCard(m card.Message) form {
	return func(masked bool) api.Content { return api.CardContent(maskIf(masked, m).Card()) }
}

func asText(m card.Message) form {
	return func(masked bool) api.Content { return api.Content{Type: "text", JSON: maskIf(masked, m).TextContent()} }
}

func asIs(content api.Content) form { return func(bool) api.Content { return content } }

func maskIf(masked bool, m card.Message) card.Message {
	if masked {
		return m.Masked()
	}
	return m
}

// pastAudit writes something, and again masked if the tenant's audit objects.
func pastAudit(write func(masked bool) error) error {
	if err := write(false); api.ClassOf(err) != api.Audit {
		return err
	}
	return write(true)
}

// shutOutError is a refusal to send anything to a chat, which someone may yet lift.
type shutOutError struct{ error }

func (e shutOutError) Unwrap() error { return e.error }

// detourError is a failure on the way around a message that is gone. Feishu has
// just said so, so it is no outage, and the chat's other messages need no detour.
type detourError struct{ error }

func (e detourError) Unwrap() error { return e.error }

func isShutOut(err error) bool {
	_, is := errors.AsType[shutOutError](err)
	return is
}

func isDetour(err error) bool {
	_, is := errors.AsType[detourError](err)
	return is
}

// mayPass reports a failure that is worth waiting out.
func mayPass(err error) bool {
	return isShutOut(err) || api.IsTransient(err) || api.BlocksBot(err)
}

// needsAnotherWay reports a failure that waiting will not mend, or not soon enough.
func needsAnotherWay(err error, overdue func() bool) bool {
	return err != nil && (!mayPass(err) || api.IsTransient(err) && overdue())
}

// sender posts messages, each exactly once however often it is asked to.
type sender struct {
	bot     *bot.Bot
	gate    *access.Gate
	records *records
}

// post tries each form as a reply, and then the best that is left somewhere
// else, for the fault may lie with the message that is replied to.
func (s *sender) post(ctx context.Context, e *envelope, overdue func() bool, forms ...form) error {
	var err, passing error
	best := forms[len(forms)-1]
	for _, f := range forms {
		err = pastAudit(func(masked bool) error { return s.send(ctx, e, f(masked), false) })
		if !needsAnotherWay(err, overdue) {
			return err
		}
		s.bot.Log.Warn("Feishu did not take a message; trying another way", "error", err)
		if passing == nil && mayPass(err) {
			passing, best = err, f
		}
	}
	if e.route.Message != "" {
		err = pastAudit(func(masked bool) error { return s.send(ctx, e, best(masked), true) })
	}
	if err == nil {
		return nil
	}
	return cmp.Or(passing, err)
}

// send makes one attempt, which is noted first: if its outcome is unknown for
// longer than Feishu remembers the uuid, the chat's history has the answer.
// A terminal's work is dropped, with no error, if its reader is no longer an owner.
func (s *sender) send(ctx context.Context, e *envelope, content api.Content, elsewhere bool) error {
	if err := s.load(ctx, e); err != nil || e.message != "" {
		return err
	}
	if e.route.Away && s.gate.Role(e.route.Chat, "") != state.Owner {
		return nil
	}
	began := time.Now().Round(0) // by the wall clock, which keeps running while a laptop sleeps
	if e.tried.IsZero() {
		e.tried = began
		s.records.write(ctx, func(tx *store.Tx) error { return state.BeginSend(tx, e.uuid, e.route.Chat, began) })
	}
	var err error
	if !e.unsureSince.IsZero() && time.Since(e.unsureSince) > uuidLife {
		err = s.findInHistory(ctx, e)
	}
	if err == nil && e.message == "" {
		err = s.call(ctx, e, content, elsewhere)
	}
	switch class := api.ClassOf(err); {
	case class == api.Transient && e.unsureSince.IsZero():
		e.unsureSince = began
	case class == api.Scope, class == api.Unreachable && time.Since(e.tried) < giveUpAfter:
		return shutOutError{err}
	}
	return err
}

// load fills in what the store knows of an envelope that this run has yet to try.
func (s *sender) load(ctx context.Context, e *envelope) error {
	if !e.tried.IsZero() || e.message != "" {
		return nil
	}
	known, err := state.FindSend(ctx, s.bot.DB, e.uuid)
	e.message, e.tried, e.unsureSince = known.Message, known.Tried, known.Tried
	return err
}

// wasSent reports whether an envelope has a message, which an earlier run may have sent.
func (s *sender) wasSent(ctx context.Context, e *envelope) bool {
	_ = s.load(ctx, e) // failing that, the uuid finds it
	return e.message != ""
}

// call sends content to the first of a route's places that is not gone.
func (s *sender) call(ctx context.Context, e *envelope, content api.Content, elsewhere bool) (err error) {
	if e.mayBeginSeries() {
		first, _ := state.FindSend(ctx, s.bot.DB, e.route.Series) // failing that, it stands alone
		e.route.Message = first.Message
	}
	var detour bool
	for out, failure := range s.places(ctx, e.route, elsewhere) {
		err = failure
		if err != nil {
			break
		}
		out.UUID, out.Content = e.uuid, content
		var sent api.Message
		sent, err = s.bot.API.Send(ctx, out)
		if err == nil {
			s.noteSent(ctx, e, sent.ID)
		}
		if api.ClassOf(err) != api.Gone {
			break
		}
		detour = true
	}
	if err != nil && detour {
		return detourError{err}
	}
	return err
}

// places lists where a message can go, the best first. Only a reply stays in a
// topic, so any message there will do. If none is left, the asker gets it in
// private: it was never meant for the whole group.
func (s *sender) places(ctx context.Context, r state.Route, elsewhere bool) iter.Seq2[api.Outgoing, error] {
	const searched = 5
	return func(yield func(api.Outgoing, error) bool) {
		passed := []string{""}
		if elsewhere {
			passed = append(passed, r.Message)
		}
		replyTo := func(id string) bool {
			if slices.Contains(passed, id) {
				return true
			}
			passed = append(passed, id)
			return yield(api.Outgoing{Chat: r.Chat, ReplyTo: id}, nil)
		}
		if !replyTo(r.Message) || !replyTo(r.Anchor) {
			return
		}
		last := api.Outgoing{Chat: r.Chat}
		if r.Thread != "" {
			topic, err := s.bot.API.History(ctx, r.Chat, r.Thread, time.Time{}, searched)
			if mayPass(err) {
				yield(last, err)
				return
			}
			for _, m := range topic {
				if !m.Deleted && !replyTo(m.ID) {
					return
				}
			}
			if r.Group {
				last.Chat = cmp.Or(r.Asker, r.Chat)
			}
		}
		yield(last, nil)
	}
}

func (s *sender) noteSent(ctx context.Context, e *envelope, id string) {
	e.message = id
	uuids, chat := []string{e.uuid}, e.route.Chat
	if e.mayBeginSeries() {
		uuids = append(uuids, e.route.Series)
	}
	s.records.write(ctx, func(tx *store.Tx) (err error) {
		for _, uuid := range uuids {
			err = errors.Join(err, state.FinishSend(tx, uuid, chat, id, time.Now()))
		}
		return err
	})
}

// findInHistory looks for the message of an attempt whose response was lost: the
// bot's first since then that no other send accounts for. Where history is
// closed to it, it finds nothing, for twice is better than never.
func (s *sender) findInHistory(ctx context.Context, e *envelope) error {
	const searched = 500
	if api.IsUser(e.route.Chat) {
		return nil
	}
	history, err := s.bot.API.History(ctx, e.route.Chat, e.route.Thread, e.unsureSince.Add(-clockSkew), searched)
	if mayPass(err) {
		return err
	}
	for _, m := range slices.Backward(history) {
		if m.Sender.ID != s.bot.AppID {
			continue
		}
		accounted, err := state.IsSent(ctx, s.bot.DB, m.ID)
		if err != nil {
			return err
		}
		if !accounted {
			s.noteSent(ctx, e, m.ID)
			return nil
		}
	}
	e.unsureSince = time.Time{}
	return nil
}

// note tells a chat, once, that one of its messages is held up.
type note struct {
	sender   *sender
	envelope envelope
}

func (s *sender) noteFor(held *envelope) *note {
	return &note{s, envelope{route: held.route, uuid: bot.StableID(held.uuid, "held up")}}
}

func (n *note) wasSent(ctx context.Context) bool { return n.sender.wasSent(ctx, &n.envelope) }

// send goes around sender.send, which may ask for the history, and that may be what is failing.
func (n *note) send(ctx context.Context) error {
	draw := n.sender.bot.Draw()
	text := asText(draw.Say(draw.HeldUp))(false)
	err := n.sender.call(ctx, &n.envelope, text, false)
	if err != nil && api.ClassOf(err) != api.Unreachable && n.envelope.route.Message != "" {
		err = n.sender.call(ctx, &n.envelope, text, true)
	}
	return err
}
