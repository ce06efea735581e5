package translate

import (
	"encoding/json"
	"errors"

	"fcb/runner/codex"
)

const (
	sendFile        = "send_file"
	proposeSchedule = "propose_schedule"
)

// OwnTools are those that fcb offers to a new thread.
func OwnTools() []codex.Tool {
	return []codex.Tool{{
		Type: "function", Name: sendFile,
		Description: "Send a file or an image from the project to the user, who reads your answers in a chat and cannot open paths.",
		InputSchema: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string",` +
			`"description":"Absolute, or relative to the project directory."}},"required":["path"]}`),
	}, {
		Type: "function", Name: proposeSchedule,
		Description: "When the user wants work done later or regularly, offer them a schedule. It is stored only if they accept it.",
		InputSchema: json.RawMessage(`{"type":"object","properties":{"when":{"type":"string","description":` +
			`"In the user's time zone: 'every 30m', 'every day 02:30', 'every weekday 9:00', 'every mon,thu 9:00', 'every \"0 9 1 * *\"' (cron), 'at 18:00', 'at tomorrow 9:00', 'at 2030-01-31 18:00' or 'at 90m' (from now)."},` +
			`"request":{"type":"string","description":"What to do then, in the user's language. It must make sense without this conversation."}},` +
			`"required":["when","request"]}`),
	}}
}

// ErrUnavailable is the reply to a call that nobody is there to carry out.
var ErrUnavailable = errors.New("this tool is not available now")

func ownToolCall(e *codex.Event) []Report {
	r, item := e.Request, e.TurnID+"/"+e.Request.ID
	var args struct{ Path, When, Request string }
	err := json.Unmarshal(r.Arguments, &args)
	switch {
	case err != nil:
	case r.Tool == sendFile:
		return one(FileRequested{item, args.Path, replyTo(r, "Sent.", "Not sent: ")})
	case r.Tool == proposeSchedule:
		const shown = "Proposed. Nothing is scheduled unless the user presses its button, so do not say that it is."
		return one(ScheduleProposed{item, args.When, args.Request, replyTo(r, shown, "Not proposed: ")})
	default:
		err = ErrUnavailable
	}
	replyTo(r, "", "Not done: ")(err)
	return nil
}

func replyTo(r *codex.Request, done, notDone string) func(refusal error) {
	return func(refusal error) {
		outcome := done
		if refusal != nil {
			outcome = notDone + refusal.Error()
		}
		r.Respond(codex.ToolResult{Success: refusal == nil, Content: []codex.Content{{Type: "inputText", Text: outcome}}})
	}
}
