package scripted

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Request is a Chat Completions request, as a script sees it.
type Request struct {
	Model    string
	Messages []Message
	Tools    []string // the names of the functions on offer
	Stream   bool
	Header   http.Header
	Body     []byte
	Arrived  time.Time
	Gone     <-chan struct{} // closed when the caller hangs up or the reply ends
}

// Message is one entry of the history.
type Message struct {
	Role      string
	Text      string   // its text parts, a line break between them
	Images    []string // their URLs
	Reasoning string
	Calls     []Call
	CallID    string // of the call that a "tool" message answers
}

// Offers reports whether the model may call the named function.
func (r Request) Offers(tool string) bool { return slices.Contains(r.Tools, tool) }

// Qualified returns a tool's name with the namespace that it is offered in, or as it is if it is not offered.
func (r Request) Qualified(tool string) string {
	if i := slices.IndexFunc(r.Tools, func(name string) bool { return strings.HasSuffix(name, tool) }); i >= 0 {
		return r.Tools[i]
	}
	return tool
}

// Texts returns the text of every message of a role, oldest first.
func (r Request) Texts(role string) []string { return textsOf(r.Messages, role) }

// LastUser returns the text of the last user message.
func (r Request) LastUser() string {
	if i := r.lastUser(); i >= 0 {
		return r.Messages[i].Text
	}
	return ""
}

// Results returns the tool results that follow the last user message.
func (r Request) Results() []string { return textsOf(r.Messages[r.lastUser()+1:], "tool") }

// Contains reports whether the text of any message contains s.
func (r Request) Contains(s string) bool {
	return slices.ContainsFunc(r.Messages, func(m Message) bool { return strings.Contains(m.Text, s) })
}

func (r Request) lastUser() int {
	for i, m := range slices.Backward(r.Messages) {
		if m.Role == "user" {
			return i
		}
	}
	return -1
}

func textsOf(messages []Message, role string) []string {
	var texts []string
	for _, m := range messages {
		if m.Role == role {
			texts = append(texts, m.Text)
		}
	}
	return texts
}

func parseRequest(body []byte) (Request, error) {
	var wire struct {
		Model    string
		Stream   bool
		Tools    []wireCall
		Messages []struct {
			Role      string
			Content   content
			Reasoning string     `json:"reasoning_content"`
			Calls     []wireCall `json:"tool_calls"`
			CallID    string     `json:"tool_call_id"`
		}
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	req := Request{Model: wire.Model, Stream: wire.Stream, Body: body}
	for _, tool := range wire.Tools {
		req.Tools = append(req.Tools, tool.Function.Name)
	}
	for _, m := range wire.Messages {
		message := Message{
			Role: m.Role, Text: strings.Join(m.Content.texts, "\n"), Images: m.Content.images,
			Reasoning: m.Reasoning, CallID: m.CallID,
		}
		for _, c := range m.Calls {
			message.Calls = append(message.Calls, Call{ID: c.ID, Name: c.Function.Name, Arguments: c.Function.Arguments})
		}
		req.Messages = append(req.Messages, message)
	}
	return req, nil
}

// content is a string or a list of parts.
type content struct{ texts, images []string }

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		c.texts = make([]string, 1)
		return json.Unmarshal(data, &c.texts[0])
	}
	var parts []struct {
		Type, Text string
		Image      struct{ URL string } `json:"image_url"`
	}
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		if part.Type == "image_url" {
			c.images = append(c.images, part.Image.URL)
		} else {
			c.texts = append(c.texts, part.Text)
		}
	}
	return err
}
