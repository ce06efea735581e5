package runner

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"fcb/runner/internal/api"
	"fcb/runner/outbound"
	"fcb/runner/turn"
)

// courier turns the files that a session's model sends, makes or names into
// events, with copies for a chat. In one turn, naming a file does not send it again.
type courier struct {
	engine *Engine
	place  place

	turn     string
	sent     map[[sha256.Size]byte]bool
	pictures map[string]bool    // the paths of those that the model made
	earlier  map[turn.File]bool // the names and sizes of those that an earlier engine has sent
}

func newCourier(e *Engine, p place) *courier { return &courier{engine: e, place: p} }

// recall takes the recorded events of a turn that an earlier engine began.
func (c *courier) recall(turnID string, events []turn.Event) {
	c.follow(turnID)
	c.earlier = make(map[turn.File]bool)
	for _, e := range events {
		if e.Kind == turn.FileSent && e.File != nil {
			c.earlier[turn.File{Name: e.File.Name, Size: e.File.Size}] = true
		}
	}
}

// attachFiles returns events as a session's Save has them, with the files that they name.
func (c *courier) attachFiles(events []turn.Event) []turn.Event {
	all := make([]turn.Event, 0, len(events))
	for _, e := range events {
		var files []turn.Event
		switch e.Kind {
		case turn.FileSent:
			e = c.picture(e)
		case turn.Answered:
			e.Text, files = c.extract(e, e.Text)
		case turn.Ended:
			end := *e.End
			end.Answer, files = c.extract(e, end.Answer)
			e.End = &end
		}
		if e.Kind != turn.Answered || e.Text != "" {
			all = append(all, e)
		}
		all = append(all, files...)
	}
	return all
}

// send returns the event for a file that the model asks to send.
func (c *courier) send(e turn.Event, ref string) (turn.Event, error) {
	file, err := c.read(ref)
	if err != nil {
		return e, err
	}
	return c.carry(e, file)
}

func (c *courier) picture(e turn.Event) turn.Event {
	ref := e.File.Path
	file, err := c.engine.files(c.place.config.Current()).ReadAnywhere(ref)
	if err == nil {
		e, err = c.carry(e, file)
	}
	if err != nil {
		return c.refusal(e, ref, err)
	}
	c.pictures[file.Path] = file.Path != ""
	return e
}

// extract takes the Node bridge's markers out of an answer, and returns the events for the files that it names.
func (c *courier) extract(e turn.Event, answer string) (string, []turn.Event) {
	answer = strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(answer), "NO_REPLY"))
	if e.Route == "" {
		return answer, nil
	}
	answer, refs := outbound.Extract(answer)
	c.follow(e.Turn)
	var events []turn.Event
	for _, ref := range refs {
		sent := turn.Event{Kind: turn.FileSent, Session: e.Session, Turn: e.Turn, Time: e.Time, Route: e.Route}
		file, err := c.read(ref.Target)
		sentBefore := c.sent[sha256.Sum256(file.Content)] || c.earlier[turn.File{Name: file.Name, Size: int64(len(file.Content))}]
		if c.pictures[file.Path] || err == nil && sentBefore {
			continue
		}
		if err == nil {
			sent, err = c.carry(sent, file)
		}
		if err == nil {
			events = append(events, sent)
		} else if ref.Explicit {
			events = append(events, c.refusal(sent, ref.Target, err))
		}
	}
	return answer, events
}

// carry puts a file in an event. A chat gets a copy, so that what was checked is what is sent, however much later.
func (c *courier) carry(e turn.Event, file outbound.File) (_ turn.Event, err error) {
	c.follow(e.Turn)
	e.File = &turn.File{Name: file.Name, Path: file.Path, Size: int64(len(file.Content))}
	needsCopy := e.Route != "" || file.Path == ""
	if needsCopy || c.engine.serving() != nil {
		e.File.Copy, err = c.engine.files(c.place.config.Current()).Keep(file)
	}
	if needsCopy {
		e.File.Path = e.File.Copy
	}
	c.sent[sha256.Sum256(file.Content)] = err == nil
	return e, err
}

func (c *courier) refusal(e turn.Event, ref string, cause error) turn.Event {
	e.Kind, e.File = turn.Noticed, nil
	e.Notice = &turn.Notice{Text: fmt.Sprintf(c.place.say().FileRefused, api.Preview(c.engine.Mask(ref)), cause)}
	return e
}

func (c *courier) follow(turnID string) {
	if c.turn != turnID {
		c.turn, c.sent, c.pictures = turnID, make(map[[sha256.Size]byte]bool), make(map[string]bool)
		c.earlier = nil
	}
}

func (c *courier) read(ref string) (outbound.File, error) {
	w, err := c.engine.workspace(context.Background(), c.place)
	if err != nil {
		return outbound.File{}, err
	}
	return c.engine.files(c.place.config.Current()).Read(w.Spec.Access(), ref)
}
