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

// fileSender turns the files that a session's model sends, makes or names into
// events, with copies for a chat. In one turn, naming a file does not send it again.
type fileSender struct {
	engine *Engine
	place  place

	turn     string
	sent     map[[sha256.Size]byte]bool
	pictures map[string]bool    // the paths of those that the model made
	earlier  map[turn.File]bool // the names and sizes of those that an earlier engine has sent
}

func newFileSender(e *Engine, p place) *fileSender { return &fileSender{engine: e, place: p} }

// recall takes the recorded events of a turn that an earlier engine began.
func (f *fileSender) recall(turnID string, events []turn.Event) {
	f.follow(turnID)
	f.earlier = make(map[turn.File]bool)
	for _, e := range events {
		if e.Kind == turn.FileSent && e.File != nil {
			f.earlier[turn.File{Name: e.File.Name, Size: e.File.Size}] = true
		}
	}
}

// attachFiles returns events as a session's Save has them, with the files that they name.
func (f *fileSender) attachFiles(events []turn.Event) []turn.Event {
	all := make([]turn.Event, 0, len(events))
	for _, e := range events {
		var files []turn.Event
		switch e.Kind {
		case turn.FileSent:
			e = f.picture(e)
		case turn.Answered:
			e.Text, files = f.extract(e, e.Text)
		case turn.Ended:
			end := *e.End
			end.Answer, files = f.extract(e, end.Answer)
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
func (f *fileSender) send(e turn.Event, ref string) (turn.Event, error) {
	file, err := f.read(ref)
	if err != nil {
		return e, err
	}
	return f.carry(e, file)
}

func (f *fileSender) picture(e turn.Event) turn.Event {
	ref := e.File.Path
	file, err := f.engine.files(f.place.config.Current()).ReadAnywhere(ref)
	if err == nil {
		e, err = f.carry(e, file)
	}
	if err != nil {
		return f.refusal(e, ref, err)
	}
	f.pictures[file.Path] = file.Path != ""
	return e
}

// extract takes the Node bridge's markers out of an answer, and returns the events for the files that it names.
func (f *fileSender) extract(e turn.Event, answer string) (string, []turn.Event) {
	answer = strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(answer), "NO_REPLY"))
	if e.Route == "" {
		return answer, nil
	}
	answer, refs := outbound.Extract(answer)
	f.follow(e.Turn)
	var events []turn.Event
	for _, ref := range refs {
		sent := turn.Event{Kind: turn.FileSent, Session: e.Session, Turn: e.Turn, Time: e.Time, Route: e.Route}
		file, err := f.read(ref.Target)
		sentBefore := f.sent[sha256.Sum256(file.Content)] || f.earlier[turn.File{Name: file.Name, Size: int64(len(file.Content))}]
		if f.pictures[file.Path] || err == nil && sentBefore {
			continue
		}
		if err == nil {
			sent, err = f.carry(sent, file)
		}
		if err == nil {
			events = append(events, sent)
		} else if ref.Explicit {
			events = append(events, f.refusal(sent, ref.Target, err))
		}
	}
	return answer, events
}

// carry puts a file in an event. A chat gets a copy, so that what was checked is what is sent, however much later.
func (f *fileSender) carry(e turn.Event, file outbound.File) (_ turn.Event, err error) {
	f.follow(e.Turn)
	e.File = &turn.File{Name: file.Name, Path: file.Path, Size: int64(len(file.Content))}
	needsCopy := e.Route != "" || file.Path == ""
	if needsCopy || f.engine.serving() != nil { // a terminal's file may yet go to the owners
		e.File.Copy, err = f.engine.files(f.place.config.Current()).Keep(file)
	}
	if needsCopy {
		e.File.Path = e.File.Copy
	}
	f.sent[sha256.Sum256(file.Content)] = err == nil
	return e, err
}

func (f *fileSender) refusal(e turn.Event, ref string, cause error) turn.Event {
	e.Kind, e.File = turn.Noticed, nil
	e.Notice = &turn.Notice{Text: fmt.Sprintf(f.place.say().FileRefused, api.Preview(f.engine.Mask(ref)), cause)}
	return e
}

func (f *fileSender) follow(turnID string) {
	if f.turn != turnID {
		f.turn, f.sent, f.pictures = turnID, make(map[[sha256.Size]byte]bool), make(map[string]bool)
		f.earlier = nil
	}
}

func (f *fileSender) read(ref string) (outbound.File, error) {
	w, err := f.engine.workspace(context.Background(), f.place)
	if err != nil {
		return outbound.File{}, err
	}
	return f.engine.files(f.place.config.Current()).Read(w.Spec.Access(), ref)
}
