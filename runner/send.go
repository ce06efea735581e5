package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"fcb/runner/internal/api"
	"fcb/runner/internal/session"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// ScriptMessage is what a script sends into a chat.
type ScriptMessage struct {
	ID      string   `json:"id"` // a repeat in the same session does nothing
	Session string   `json:"session"`
	Text    string   `json:"text,omitempty"`
	Files   []string `json:"files,omitempty"`  // absolute paths
	Notify  bool     `json:"notify,omitempty"` // it is only posted, and no model hears it
}

const (
	// sentPrefix begins the id of each input that a script has sent.
	sentPrefix = "send-"
	// shownBytes is how much of a script's request its chat sees. It may be a whole log.
	shownBytes = 1500
)

// key is the id under which the engine knows it.
func (s ScriptMessage) key() string {
	return fmt.Sprintf("%s%.12x", sentPrefix, sha256.Sum256(fmt.Appendf(nil, "%q %q %t", s.Session, s.ID, s.Notify)))
}

// Send posts a script's text and files in a chat and, unless they are only to notify, gives
// them a turn of their own there. It returns once that is on disk. Its refusals are for the script.
func (e *Engine) Send(ctx context.Context, s ScriptMessage) error {
	p, err := e.place(s.Session)
	if err != nil {
		return err
	}
	if repeat, err := e.wasSent(ctx, s); repeat || err != nil {
		return err
	}
	if err := e.checkScriptMessage(ctx, p, s); err != nil {
		return err
	}
	w, err := e.workspace(ctx, p)
	if err != nil {
		return err
	}
	route, err := e.routeInto(ctx, s.Session)
	if err != nil {
		return err
	}
	posted := turn.Event{Kind: turn.Noticed, Session: s.Session, Time: time.Now(), Route: route}
	cfg := p.config.Current()
	files := scriptFiles{cfg, e.files(cfg), w.Spec.Access()}
	if s.Notify {
		return e.notify(ctx, s, files, posted)
	}
	return e.request(ctx, p, s, files, posted)
}

// wasSent comes before any check, since a repeat is no fault even if its files are gone.
func (e *Engine) wasSent(ctx context.Context, s ScriptMessage) (repeat bool, err error) {
	if s.Notify {
		_, repeat, err = e.store.Outcome(ctx, s.key())
	} else {
		_, repeat, err = e.store.Input(ctx, s.key())
	}
	return repeat, err
}

func (e *Engine) checkScriptMessage(ctx context.Context, p place, s ScriptMessage) error {
	row, _, err := e.store.Session(ctx, p.id)
	switch limit := min(p.config.Current().Media.MaxAttachments, MaxImages); {
	case err != nil:
		return err
	case p.key.Place == Local || p.key.Job != "":
		return Refusal(p.id + " is not a chat's session; /whoami in a chat shows its key, and fcb chat -m runs a turn without one")
	case row.Stopped:
		return Refusal(p.id + " is stopped; send /start in its chat")
	case strings.TrimSpace(s.Text) == "" && len(s.Files) == 0:
		return Refusal("the message is empty")
	case len(s.Text) > MaxMessageBytes:
		return Refusal(fmt.Sprintf("the message is over the limit of %d bytes", MaxMessageBytes))
	case len(s.Files) > limit:
		return Refusal(fmt.Sprintf("a message takes %d files at most", limit))
	}
	return nil
}

// notify owes the chat a message's text and files.
func (e *Engine) notify(ctx context.Context, s ScriptMessage, files scriptFiles, posted turn.Event) error {
	var events []turn.Event
	if strings.TrimSpace(s.Text) != "" {
		text := posted
		text.Notice = &turn.Notice{Text: s.Text}
		events = append(events, text.MapText(e.Mask))
	}
	for _, path := range s.Files {
		file, err := files.keep(path)
		if err != nil {
			return err
		}
		posted.Kind, posted.File = turn.FileSent, file
		events = append(events, posted.MapText(e.Mask))
	}
	return e.tell(ctx, func(tx *store.Tx) ([]turn.Event, error) {
		if first, err := tx.First(s.key()); !first {
			return nil, err
		}
		return events, nil
	})
}

// request stores a message as an input for Codex, together with the notice that shows it in the chat.
func (e *Engine) request(ctx context.Context, p place, s ScriptMessage, files scriptFiles, posted turn.Event) error {
	box, release, err := e.sessions.acquire(ctx, p.id)
	if err != nil {
		return err
	}
	defer release()
	copies, err := files.attach(p.id, s.Files)
	if err != nil {
		return err
	}
	say := &p.say().Away
	in := &session.Input{Alone: true, Admitted: posted.Time, Input: Input{
		ID: s.key(), Session: p.id, Text: s.Text, Sender: say.Script, Owner: true, Route: posted.Route, Sent: posted.Time,
	}}
	shown := e.Mask(s.Text)
	if len(shown) > shownBytes {
		start := strings.ToValidUTF8(shown[:shownBytes], "")
		shown = start + "\n" + fmt.Sprintf(say.MoreBytes, len(shown)-len(start))
	}
	if len(copies.names) > 0 {
		names := e.Mask(fmt.Sprintf(say.Attached, strings.Join(copies.names, ", ")))
		shown = strings.TrimSpace(shown + "\n" + names)
		in.Text, in.Prompt, in.Images = cmp.Or(s.Text, names), copies.prompt(s.Text), copies.images
	}
	posted.Notice = &turn.Notice{Text: say.FromScript + "\n" + shown}
	err = box.admit(ctx, in, putNew(in), posted)
	if api.IsRefusal(err) {
		return errors.Join(err, os.RemoveAll(copies.dir))
	}
	return err
}
