package translate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fcb/runner/codex"
	"fcb/runner/turn"
)

// Request is something that Codex waits for a person to decide.
type Request struct {
	ID       string
	Prompt   turn.Prompt // without its id and deadline
	SubAgent bool
	// Grants name what "allow for this session" covers. A later request is
	// covered if all of its own have been granted.
	Grants []string
	// Reply gives Codex a decision that Invalid has passed. It does not block.
	Reply func(turn.Decision)

	source *codex.Request
}

func newRequest(e *codex.Event, edit edit) *Request {
	r := &Request{ID: e.Request.ID, Prompt: describeRequest(e, edit.tool), SubAgent: e.SubAgent, source: e.Request}
	r.Reply = func(d turn.Decision) {
		result, _ := r.result(d)
		r.source.Respond(result)
	}
	grant := func(parts ...string) { r.Grants = append(r.Grants, fmt.Sprintf("%s %q", r.Prompt.Kind, parts)) }
	switch source := e.Request; r.Prompt.Kind {
	case turn.ApproveCommand:
		grant(source.Command, source.Cwd, r.Prompt.Subject, compactJSON(source.Additional))
	case turn.ApproveEdit:
		for _, path := range edit.paths {
			grant(path)
		}
	case turn.ApprovePermissions:
		grant(source.Cwd, r.Prompt.Subject)
	case turn.ApproveTool:
		grant(source.Server, source.Message) // the message names the tool
	}
	return r
}

// Invalid returns the field whose value in a decision is not acceptable, if there is one.
func (r *Request) Invalid(d turn.Decision) *turn.Field {
	if r.Prompt.Kind != turn.Form {
		return nil
	}
	_, field := r.result(d)
	return field
}

// describeRequest says what Codex asks for. edit is the patch that it concerns, if any.
func describeRequest(e *codex.Event, edit *turn.Tool) turn.Prompt {
	r := e.Request
	p := turn.Prompt{Reason: r.Reason, Dir: r.Cwd}
	switch {
	case e.Method == codex.CommandApproval:
		p.Kind, p.Subject = turn.ApproveCommand, script(r.Command)
		if r.Network != nil {
			p.Subject = joinLines(p.Subject, "network: "+r.Network.Host)
		}
		p.Reason = joinLines(p.Reason, compactJSON(r.Additional))
	case e.Method == codex.FileChangeApproval:
		p.Kind, p.Dir = turn.ApproveEdit, r.GrantRoot
		if edit != nil {
			p.Subject, p.Diff = edit.Title, edit.Diff
		}
	case e.Method == codex.PermissionsApproval:
		p.Kind, p.Subject = turn.ApprovePermissions, compactJSON(r.Permissions)
	case e.Method == codex.UserInputRequest:
		p.Kind = turn.Question
		for _, q := range r.Questions {
			field := turn.Field{ID: q.ID, Label: q.Question, Other: q.IsOther, Secret: q.IsSecret}
			for _, option := range q.Options {
				field.Options = append(field.Options, turn.Option{Value: option.Label, Description: option.Description})
			}
			p.Fields = append(p.Fields, field)
		}
	case r.Meta.ApprovalKind != "":
		p.Kind, p.Subject = turn.ApproveTool, joinLines(r.Message, compactJSON(r.Meta.ToolParams))
	default:
		p.Kind, p.Subject = turn.Form, joinLines(r.Server+": "+r.Message, r.URL)
		for _, id := range slices.Sorted(maps.Keys(r.Schema.Properties)) {
			p.Fields = append(p.Fields, formField(id, r.Schema.Properties[id], slices.Contains(r.Schema.Required, id)))
		}
	}
	return p
}

func joinLines(lines ...string) string {
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

func compactJSON(raw json.RawMessage) string {
	if string(raw) == "null" {
		return ""
	}
	return string(raw) // Codex writes no white space
}

// result is what Codex gets for a decision, or else the field whose value is not acceptable.
func (r *Request) result(d turn.Decision) (result any, invalid *turn.Field) {
	p := &r.Prompt
	allowed, forSession := d.Choice == turn.Allow || d.Choice == turn.AllowSession, d.Choice == turn.AllowSession
	switch p.Kind {
	case turn.ApproveCommand, turn.ApproveEdit:
		decisions := map[turn.Choice]string{turn.Allow: "accept", turn.AllowSession: "acceptForSession"}
		return codex.ApprovalResult{Decision: cmp.Or(decisions[d.Choice], "decline")}, nil
	case turn.ApprovePermissions:
		grant := codex.PermissionsResult{Permissions: json.RawMessage("{}"), Scope: "turn"}
		if allowed {
			grant.Permissions = r.source.Permissions
		}
		if forSession {
			grant.Scope = "session"
		}
		return grant, nil
	case turn.Question:
		answers := make(map[string]codex.Answer)
		for _, field := range p.Fields {
			if values := d.Values[field.ID]; allowed && len(values) > 0 {
				answers[field.ID] = codex.Answer{Answers: values}
			}
		}
		return codex.UserInputResult{Answers: answers}, nil
	}
	if !allowed {
		return codex.ElicitationResult{Action: "decline"}, nil
	}
	accepted := codex.ElicitationResult{Action: "accept", Content: make(map[string]json.RawMessage)}
	if forSession && p.Kind == turn.ApproveTool {
		accepted.Meta.Persist = "session"
	}
	for _, field := range p.Fields {
		value, ok := formValue(field, r.source.Schema.Properties[field.ID], d.Values[field.ID])
		if !ok {
			return nil, &field
		}
		if value != nil {
			accepted.Content[field.ID] = value
		}
	}
	return accepted, nil
}
