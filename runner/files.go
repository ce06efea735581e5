package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"fcb/runner/codex"
	"fcb/runner/outbound"
	"fcb/runner/turn"
)

const sendFileName = "send_file"

func sendFileTool() codex.Tool {
	return codex.Tool{
		Type: "function", Name: sendFileName,
		Description: "Send a file or an image from the project to the user, who reads your answers in a chat and cannot open paths.",
		InputSchema: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string",` +
			`"description":"Absolute, or relative to the project directory."}},"required":["path"]}`),
	}
}

// callTool runs send_file, the only tool that fcb offers. Locked.
func (s *session) callTool(e *codex.Event) {
	var args struct{ Path string }
	err := json.Unmarshal(e.Request.Arguments, &args)
	var event turn.Event
	if e.Request.Tool != sendFileName || s.run == nil {
		err = errors.New("this tool is not available now")
	} else if err == nil {
		event, err = s.fileEvent(args.Path)
	}
	outcome := "Sent."
	if err != nil {
		outcome = "Not sent: " + err.Error()
	} else {
		s.record(nil, event)
	}
	e.Request.Respond(codex.ToolResult{Success: err == nil, Content: []codex.Content{{Type: "inputText", Text: outcome}}})
}

// fileEvent checks a file and, for a chat, keeps a copy until it is delivered. Locked.
func (s *session) fileEvent(ref string) (turn.Event, error) {
	file, err := s.engine.files.Take(s.project.Path, ref, s.run.Route != "")
	return s.run.stamp(turn.Event{Kind: turn.FileSent, File: &file}), err
}

// prepareAnswer takes the Node bridge's markers out of an answer, and returns
// the events for the files that they name. Locked.
func (s *session) prepareAnswer(answer string) (string, []turn.Event) {
	answer = strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(answer), "NO_REPLY"))
	if s.run.Route == "" {
		return answer, nil
	}
	answer, refs := outbound.Extract(answer)
	var events []turn.Event
	for _, ref := range refs {
		event, err := s.fileEvent(ref.Target)
		if err != nil && !ref.Explicit {
			continue
		}
		if err != nil {
			notice := &turn.Notice{Text: fmt.Sprintf(s.say.FileRefused, s.preview(ref.Target), err)}
			event = s.run.stamp(turn.Event{Kind: turn.Noticed, Notice: notice})
		}
		events = append(events, event)
	}
	return answer, events
}
