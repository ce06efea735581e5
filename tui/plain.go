package tui

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"fcb/runner"
	"fcb/runner/turn"
	"fcb/runner/words"
	"fcb/tui/ink"
	"fcb/tui/transcript"
)

const (
	reconnectTime = 30 * time.Second // how long a plain turn waits for the engine to come back
	interruptTime = 10 * time.Second
)

// Plain runs turns without a screen. Answers go to Out and all else to Err.
type Plain struct {
	Client   runner.Client
	Session  string // follows the conversation when a command moves it
	Locale   string
	Out, Err io.Writer
	JSON     bool // print the events instead of the answers
	Progress bool // name each tool as it starts

	// Confirm asks a person a yes-or-no question. If it is nil, approvals are declined.
	Confirm func(ctx context.Context, question string) bool
	// Spell says how to send a button's text to a session. If it is nil, the text is all that it takes.
	Spell func(session, text string) string
}

func (p *Plain) say() *words.Terminal { return &words.For(p.Locale).Terminal }

// exchange is one message or command, and the wait for what becomes of it.
type exchange struct {
	*Plain
	input   runner.Input
	command string // its name, if the input is one
	moved   bool   // the command has sent a message in another session, which nobody was watching

	current *started    // the latest turn to begin after the input was sent
	dropped *turn.Event // the news that the input will not be run
	turn    string      // that has the input
	shared  bool        // it was running already, so its prompts are someone else's
	seen    time.Time
	idle    bool // that session had nothing left to do before the latest watch began
	over    bool
}

type started struct {
	events []turn.Event // held back until it is clear whose turn this is
	heard  bool
}

// Send runs a message or a slash command to its end. Its error says why a turn did not complete.
func (p *Plain) Send(ctx context.Context, text string, images []string) error {
	x := &exchange{Plain: p, input: newInput(p.Session, text, p.Locale)}
	x.input.Images = images
	x.command, _, _ = runner.ParseCommand(text)

	watching, stop := context.WithCancel(ctx)
	defer stop()
	events, err := p.Client.Watch(watching, p.Session)
	if err != nil {
		return err
	}
	for event := range events {
		if event.Kind == turn.Synced {
			break
		}
	}
	if err := x.submit(ctx); err != nil {
		return err
	}
	err = x.follow(watching, events)
	if ctx.Err() != nil {
		return x.interrupt(ctx)
	}
	return err
}

func (x *exchange) submit(ctx context.Context) error {
	x.seen = time.Now()
	if x.command == "" {
		return x.Client.Submit(ctx, x.input)
	}
	reply, err := x.Client.Execute(ctx, x.input)
	if err != nil {
		return err
	}
	said, moved := reply.Text != "" || reply.Diff != "", reply.Session != "" && reply.Session != x.Session
	x.Session = cmp.Or(reply.Session, x.Session)
	if reply.Started != "" { // from here on it is a message like any other
		x.input.ID, x.command, x.moved = reply.Started, "", moved
	} else {
		x.over = said || reply.Session != ""
	}
	if !said {
		return nil
	}
	return x.print(turn.Event{Kind: turn.Noticed, Session: x.Session, Time: time.Now(), Notice: &reply.Notice})
}

// follow handles events until the exchange is over, and watches again when the engine hangs up.
func (x *exchange) follow(ctx context.Context, events <-chan turn.Event) (err error) {
	for again := x.moved; !x.over; again = true {
		if again {
			events, err = x.rewatch(ctx)
			if err != nil {
				return err
			}
		}
		handled := x.seen
		for event := range events {
			if event.Kind == turn.Synced && x.moved {
				if x.idle && x.turn == "" {
					return errors.New(x.say().TurnMissed)
				}
				x.idle = x.turn == "" && x.isIdle(ctx)
				if x.idle { // it may have run just now, so read the history once more
					break
				}
				x.moved = false
			}
			ourEnd := event.End != nil && event.Turn == x.turn // after a crash, it is dated back
			if event.Kind == turn.Synced || again && !event.Time.After(handled) && !ourEnd {
				continue
			}
			x.seen = event.Time
			if err := x.handle(ctx, event); err != nil || x.over {
				return err
			}
		}
	}
	return nil
}

func (x *exchange) isIdle(ctx context.Context) bool {
	info, err := x.Client.Session(ctx, x.Session)
	return err == nil && info.Running == "" && info.Queued == 0
}

func (x *exchange) rewatch(ctx context.Context) (<-chan turn.Event, error) {
	if x.moved { // nothing has hung up, so there is no need to pause
		return x.Client.Watch(ctx, x.Session)
	}
	for deadline := time.Now().Add(reconnectTime); ; {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(reconnectDelay):
		}
		if events, err := x.Client.Watch(ctx, x.Session); err == nil || time.Now().After(deadline) {
			return events, err
		}
	}
}

func (x *exchange) handle(ctx context.Context, e turn.Event) error {
	switch {
	case e.Notice != nil && e.Notice.Input == x.input.ID:
		x.dropped = &e
		if x.turn == "" && x.current != nil { // if that turn was the input's, its end comes next and says why
			return nil
		}
		return x.giveUp()
	case x.dropped != nil && (e.Message != nil || e.End != nil && e.End.Status == turn.Completed):
		return x.giveUp()
	case x.turn != "":
		return x.act(ctx, e)
	case e.Kind == turn.Started:
		x.current = new(started)
	case e.Turn == "":
		x.over = x.command != "" && (e.Kind == turn.Noticed || e.Kind == turn.Switched)
		return x.print(e)
	}
	held := cmp.Or(x.current, &started{heard: true})
	held.events = append(held.events, e)
	switch {
	case e.Message != nil && e.Message.ID == x.input.ID,
		x.command == "run" && x.current != nil,                        // which submits an earlier message, under its id
		e.End != nil && e.End.Status != turn.Completed && !held.heard: // it ended before it could hear
		x.turn, x.shared = e.Turn, held.heard
		for _, e := range held.events {
			if err := x.act(ctx, e); err != nil {
				return err
			}
		}
	case e.Message != nil:
		held.heard, x.current = true, nil
	}
	return nil
}

// giveUp reports that the input will not be run.
func (x *exchange) giveUp() (err error) {
	x.over = true
	if x.JSON {
		err = x.print(*x.dropped)
	}
	return cmp.Or(err, errors.New(ink.Clean(x.dropped.Notice.Text)))
}

// act reports an event that concerns the input, and answers it if it asks.
func (x *exchange) act(ctx context.Context, e turn.Event) error {
	if e.Turn != x.turn && e.Turn != "" {
		return nil
	}
	if err := x.print(e); err != nil {
		return err
	}
	switch {
	case e.Prompt != nil:
		return x.decide(ctx, e.Prompt)
	case e.End == nil:
		return nil
	}
	x.over = true
	outcome := x.say().TurnFailed
	switch e.End.Status {
	case turn.Completed:
		return nil
	case turn.Interrupted:
		outcome = x.say().TurnInterrupted
	case turn.Cut:
		outcome = x.say().TurnCut
	}
	return errors.New(strings.TrimSuffix(outcome+": "+ink.Clean(e.End.Reason), ": "))
}

func (x *exchange) print(e turn.Event) error {
	if x.JSON {
		encoder := json.NewEncoder(x.Out)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(e)
	}
	switch {
	case e.Kind == turn.Answered:
		return writeText(x.Out, e.Text+"\n\n")
	case e.End != nil:
		defer x.offer(e.End.Actions)
		return writeText(x.Out, e.End.Answer)
	case e.Notice != nil && x.command != "":
		defer x.offer(e.Notice.Actions)
		return cmp.Or(writeText(x.Out, e.Notice.Text), writeText(x.Out, e.Notice.Diff))
	case e.Notice != nil:
		x.remark(e.Notice.Text)
		x.offer(e.Notice.Actions)
	case e.File != nil:
		x.remark(fmt.Sprintf(x.say().CodexSent, e.File.Path))
	case e.Kind == turn.Retrying:
		x.remark(fmt.Sprintf(x.say().Retrying, e.Text))
	case e.Tool != nil && e.Tool.Status == turn.Running && x.Progress:
		_ = writeText(x.Err, "· "+ink.OneLine(transcript.Title(x.say(), e.Tool).String()))
	}
	return nil
}

// offer names buttons, as there are none to press.
func (x *exchange) offer(actions []turn.Action) {
	for _, action := range actions {
		if x.Spell != nil {
			action.Text = x.Spell(x.Session, action.Text)
		}
		_ = writeText(x.Err, fmt.Sprintf(x.say().Button, ink.OneLine(action.Label))+action.Text)
	}
}

func (x *exchange) remark(text string) { _ = writeText(x.Err, "fcb: "+text) }

// writeText writes inert text that ends in a line end, unless it is empty.
func writeText(w io.Writer, text string) (err error) {
	if text != "" {
		_, err = io.WriteString(w, strings.TrimSuffix(ink.Clean(text), "\n")+"\n")
	}
	return err
}

func (x *exchange) decide(ctx context.Context, p *turn.Prompt) error {
	subject := p.Subject
	if len(p.Fields) > 0 {
		subject = strings.TrimSpace(subject + " " + p.Fields[0].Label)
	}
	decision := turn.Decision{Prompt: p.ID, Choice: turn.Decline, By: x.say().InTerminal}
	switch {
	case x.shared:
		x.remark(fmt.Sprintf(x.say().OthersDecide, subject))
		return nil
	case x.Confirm == nil || !p.IsApproval():
		x.remark(fmt.Sprintf(x.say().NobodyToAsk, subject))
	case x.Confirm(ctx, ink.Clean(fmt.Sprintf("%s%s\n%s", p.Diff, subject, promptTitle(x.say(), p)))):
		decision.Choice = turn.Allow
	}
	if err := x.Client.Decide(ctx, x.Session, decision); !errors.Is(err, runner.ErrStale) {
		return err
	}
	return nil
}

// interrupt stops the turn that the input began, once the user has given up on it.
func (x *exchange) interrupt(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), interruptTime)
	defer cancel()
	if x.turn == "" && x.current != nil {
		x.turn = x.current.events[0].Turn
	}
	if x.turn != "" && !x.shared {
		if err := x.Client.Interrupt(ctx, x.Session, x.turn); !errors.Is(err, runner.ErrStale) && err != nil {
			return err
		}
	}
	return errors.New(x.say().ToolStopped)
}
