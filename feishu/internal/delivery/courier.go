package delivery

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"fcb/feishu/api"
	"fcb/feishu/card"
	"fcb/feishu/internal/bot"
	"fcb/feishu/state"
	"fcb/runner/group"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// courier breaks an item into tasks, and settles it once they are done.
type courier struct {
	bot      *bot.Bot
	engine   Engine
	share    func(ctx context.Context, from *bot.Bot, id string, route state.Route, answer string) error
	scope    *group.Scope
	records  *records
	sender   *sender
	editor   *editor
	retrier  *retrier
	orphans  *orphans
	captions captions
}

// envelope returns that of an item's nth message, whose uuid is the same in every run.
func (it item) envelope(n int) *envelope {
	uuid := bot.StableID(it.Session, string(it.Kind), strconv.FormatInt(it.Owed, 10), strconv.FormatInt(it.Time.UnixMilli(), 10), strconv.Itoa(n))
	if it.Kind == turn.Received {
		uuid = bot.StableID(uuid, it.Receipt.ID, strconv.FormatBool(it.Receipt.Steered))
	}
	return &envelope{route: it.route, uuid: uuid}
}

// deliver returns once each of an item's tasks is done or has stepped aside. Its
// only error is errLater. Doing it again in another run sends only what is missing.
func (c *courier) deliver(ctx context.Context, it item) error {
	var aside []*task
	var late bool // so that a reply of many parts waits once, not once for each
	for _, t := range c.plan(ctx, it) {
		t.late = late
		err := c.retrier.inOrder(ctx, t)
		late = t.late
		switch {
		case errors.Is(err, errAside):
			aside = append(aside, t)
		case err != nil:
			return err
		}
	}
	if aside == nil {
		c.settle(ctx, it)
		return nil
	}
	c.scope.Go(func(ctx context.Context) {
		var all errgroup.Group
		for _, t := range aside {
			all.Go(func() error { return c.retrier.onTheSide(ctx, t) })
		}
		if all.Wait() == nil {
			c.settle(ctx, it)
		}
	})
	return nil
}

func (c *courier) settle(ctx context.Context, it item) {
	if it.Owed != 0 {
		c.records.do(ctx, func(ctx context.Context) error { return c.engine.Settle(ctx, it.Owed) })
	}
}

func (c *courier) plan(ctx context.Context, it item) []*task {
	it.draw = c.captions.draw(ctx, it.Session, it.route)
	draw := it.draw
	switch it.Kind {
	case turn.Received:
		return []*task{c.receipt(it)}
	case turn.Noticed:
		return c.reply(it, draw.Notice(it.Session, *it.Notice))
	case turn.FileSent:
		return []*task{c.file(it, it.envelope(0), it.File.Name, func() ([]byte, error) { return os.ReadFile(it.File.Path) })}
	case turn.Answered:
		c.shareAnswer(ctx, it, it.Text)
		long := it.live != nil && time.Since(it.live.seen) >= c.bot.Timing.LongTurn
		return c.conclude(ctx, it, draw.Answer(it.Text), draw.Say(draw.Done), long)
	}
	c.shareAnswer(ctx, it, it.End.Answer)
	outcome := card.Outcome{Session: it.Session, Turn: it.Turn, End: it.End}
	if it.live != nil {
		outcome.State = &it.live.state // which has had its last event
	}
	// An edit notifies nobody, so a result that nobody may be watching for is a new message.
	long := it.End.Duration >= c.bot.Timing.LongTurn
	if long {
		outcome.Mention = it.route.Asker
	}
	stub := draw.Closing(it.End, "")
	tasks := c.conclude(ctx, it, draw.Final(outcome), stub, long)
	for left := c.orphans.take(it.Turn); left != nil; left = c.orphans.take(it.Turn) {
		tasks = append(tasks, c.editor.closing(left, stub))
	}
	return tasks
}

func (c *courier) shareAnswer(ctx context.Context, it item, answer string) {
	if it.route.Group && answer != "" {
		c.records.do(ctx, func(ctx context.Context) error { return c.share(ctx, c.bot, it.envelope(0).uuid, it.route, answer) })
	}
}

// conclude sends a reply and closes the turn's card. The reply starts in the
// card if it may and can; otherwise the card is left showing stub.
func (c *courier) conclude(ctx context.Context, it item, reply card.Reply, stub card.Message, apart bool) []*task {
	c.noteAnswer(ctx, it, len(reply.Messages))
	open := it.live.takeCard()
	if open == nil {
		open = c.orphans.take(it.Turn)
	}
	if open == nil {
		return c.reply(it, reply)
	}
	samePlace := open.Route.Thread == it.route.Thread
	if samePlace && it.route.Thread != "" && open.envelope.message != "" {
		it.route.Anchor = open.envelope.message
	}
	tasks, closing := c.reply(it, reply), c.editor.closing(open, stub)
	first := it.envelope(0)
	_ = c.sender.load(ctx, first) // if that fails, so does the task, until it can be read
	if apart || !samePlace || !first.tried.IsZero() {
		return append(tasks, closing)
	}

	// Once the reply was tried as a message it may be in the chat, so it never goes back to the card.
	asMessage, inCard := tasks[0].attempt, true
	tasks[0].attempt = func(ctx context.Context, overdue func() bool) error {
		if inCard {
			err := c.answerInCard(ctx, it, open, reply.Messages[0])
			if !needsAnotherWay(err, overdue) {
				return err
			}
			c.bot.Log.Warn("a card did not take its answer; sending it as a message", "session", it.Session, "error", err)
			inCard = false
		}
		return asMessage(ctx, overdue)
	}
	closeUnused := closing.attempt
	closing.attempt = func(ctx context.Context, overdue func() bool) error {
		if inCard {
			return nil
		}
		return closeUnused(ctx, overdue)
	}
	return append(tasks, closing)
}

// answerInCard makes a turn's card the first message of an item.
func (c *courier) answerInCard(ctx context.Context, it item, open *liveCard, m card.Message) error {
	if err := c.editor.finish(ctx, open, m); err != nil {
		return err
	}
	if err := c.editor.ensureSent(ctx, open); err != nil {
		return err
	}
	closed := func(tx *store.Tx) error {
		sent := state.FinishSend(tx, it.envelope(0).uuid, open.Route.Chat, open.envelope.message, time.Now())
		return errors.Join(sent, state.CloseCard(tx, open.UUID))
	}
	if it.Kind == turn.Answered { // left open, the card would take the turn's end in place of this answer
		return c.bot.Write(ctx, closed)
	}
	c.records.write(ctx, closed)
	return nil
}

// reply returns a task for each of a reply's messages, and one for its file.
func (c *courier) reply(it item, reply card.Reply) (tasks []*task) {
	for i, m := range reply.Messages {
		e := it.envelope(i)
		post := func(ctx context.Context, overdue func() bool) error {
			return c.sender.post(ctx, e, overdue, asCard(m), asText(m))
		}
		tasks = append(tasks, c.orApologise(it, e, post, func(cause error) string {
			return fmt.Sprintf(c.bot.Draw().Undeliverable, api.CodeOf(cause))
		}))
	}
	if f := reply.File; f != nil {
		tasks = append(tasks, c.file(it, it.envelope(len(tasks)), f.Name, func() ([]byte, error) { return []byte(f.Content), nil }))
	}
	return tasks
}

// fileGoneError is a file that cannot be read any more.
type fileGoneError struct{ error }

func (c *courier) file(it item, e *envelope, name string, read func() ([]byte, error)) *task {
	var uploaded api.Content
	post := func(ctx context.Context, overdue func() bool) error {
		if err := c.sender.load(ctx, e); err != nil || e.message != "" {
			return err
		}
		if uploaded.JSON == "" {
			data, err := read()
			if err != nil {
				return fileGoneError{err}
			}
			content, err := c.bot.API.Upload(ctx, name, data)
			if err != nil {
				return err
			}
			uploaded = content
		}
		return c.sender.post(ctx, e, overdue, asIs(uploaded))
	}
	return c.orApologise(it, e, post, func(cause error) string {
		if _, gone := errors.AsType[fileGoneError](cause); gone {
			return fmt.Sprintf(c.bot.Draw().FileGone, name)
		}
		return fmt.Sprintf(c.bot.Draw().FileUndeliverable, name, api.CodeOf(cause))
	})
}

// orApologise returns the task that posts a message or, if Feishu takes it in no way, an apology in its place.
func (c *courier) orApologise(it item, e *envelope, post func(context.Context, func() bool) error, apology func(cause error) string) *task {
	t := &task{session: it.Session, turn: it.Turn, note: c.sender.noteFor(e)}
	var refusal error
	t.attempt = func(ctx context.Context, overdue func() bool) error {
		if refusal == nil {
			err := post(ctx, overdue)
			if _, gone := errors.AsType[fileGoneError](err); err == nil || mayPass(err) && !gone {
				return err
			}
			refusal = err
			logGivenUp(c.bot, t, refusal)
		}
		m := it.draw.Say(c.bot.Mask(apology(refusal)))
		if err := c.sender.post(ctx, e, overdue, asCard(m), asText(m)); mayPass(err) {
			return err
		}
		return nil
	}
	return t
}

// receipt returns a task that gives up once it is overdue, for the answer tells the rest.
func (c *courier) receipt(it item) *task {
	e, m := it.envelope(0), it.draw.Receipt(*it.Receipt)
	return &task{session: it.Session, note: c.sender.noteFor(e), attempt: func(ctx context.Context, overdue func() bool) error {
		if err := c.sender.post(ctx, e, overdue, asCard(m), asText(m)); api.IsTransient(err) && !overdue() {
			return err
		}
		return nil
	}}
}
