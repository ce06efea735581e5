package runner

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"fcb/runner/codex"
	"fcb/runner/turn"
)

// describeRequest says what Codex asks for. edit is the patch that it concerns, if any.
func describeRequest(e codex.Event, edit *turn.Tool) turn.Prompt {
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

func formField(id string, p codex.Property, required bool) turn.Field {
	field := turn.Field{ID: id, Label: cmp.Or(p.Title, p.Description, id), Required: required, Multiple: p.Type == "array"}
	if p.Items != nil {
		p = *p.Items
	}
	if p.Type == "boolean" {
		p.Enum = []string{"true", "false"}
	}
	for _, value := range p.Enum {
		field.Options = append(field.Options, turn.Option{Value: value})
	}
	for _, choice := range slices.Concat(p.OneOf, p.AnyOf) {
		field.Options = append(field.Options, turn.Option{Value: choice.Const, Description: choice.Title})
	}
	return field
}

// result is what Codex gets for a decision, or else the field whose value is not acceptable.
func (p *prompt) result(d turn.Decision) (result any, invalid *turn.Field) {
	allowed, forSession := d.Choice == turn.Allow || d.Choice == turn.AllowSession, d.Choice == turn.AllowSession
	switch p.Kind {
	case turn.ApproveCommand, turn.ApproveEdit:
		decisions := map[turn.Choice]string{turn.Allow: "accept", turn.AllowSession: "acceptForSession"}
		return codex.ApprovalResult{Decision: cmp.Or(decisions[d.Choice], "decline")}, nil
	case turn.ApprovePermissions:
		grant := codex.PermissionsResult{Permissions: json.RawMessage("{}"), Scope: "turn"}
		if allowed {
			grant.Permissions = p.event.Request.Permissions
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
		value, ok := formValue(field, p.event.Request.Schema.Properties[field.ID].Type, d.Values[field.ID])
		if !ok {
			return nil, &field
		}
		if value != nil {
			accepted.Content[field.ID] = value
		}
	}
	return accepted, nil
}

// formValue encodes what a person entered as the type that the form's schema wants.
func formValue(field turn.Field, schemaType string, values []string) (_ json.RawMessage, ok bool) {
	if len(values) == 0 || values[0] == "" {
		return nil, !field.Required
	}
	for _, value := range values {
		if len(field.Options) > 0 && !slices.ContainsFunc(field.Options, func(o turn.Option) bool { return o.Value == value }) {
			return nil, false
		}
	}
	switch first := strings.TrimSpace(values[0]); schemaType {
	case "array":
		return mustJSON(values), true
	case "boolean":
		return json.RawMessage(first), true
	case "integer":
		n, err := strconv.ParseInt(first, 10, 64)
		return mustJSON(n), err == nil
	case "number":
		var n float64
		err := json.Unmarshal([]byte(first), &n)
		return mustJSON(n), err == nil
	}
	return mustJSON(values[0]), true
}
