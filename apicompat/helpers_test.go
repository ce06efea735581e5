package apicompat_test

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"fcb/apicompat"
)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func quoted(s string) string {
	data, _ := json.Marshal(s)
	return string(data)
}

func parse(t tester, fields string) *apicompat.Request {
	t.Helper()
	req, err := apicompat.ParseRequest([]byte(`{"model":"m",` + fields + `}`))
	if err != nil {
		t.Fatalf("%s: %v", fields, err)
	}
	return req
}

func chatBytes(req *apicompat.Request, d apicompat.Dialect) []byte {
	return bytes.Join(req.Chat(d), nil)
}

type chatFunction struct {
	Name, Description, Arguments string
	Parameters                   json.RawMessage
}

type chatRequest struct {
	Tools    []struct{ Function chatFunction }
	Choice   json.RawMessage `json:"tool_choice"`
	Messages []struct {
		Role      string
		Content   json.RawMessage
		Reasoning string          `json:"reasoning_content"`
		Details   json.RawMessage `json:"reasoning_details"`
		CallID    string          `json:"tool_call_id"`
		Calls     []struct {
			ID       string
			Function chatFunction
		} `json:"tool_calls"`
	}
}

var functionName = regexp.MustCompile(`^[\w-]{1,64}$`)

// strictChat reads a Chat request, and fails where a strict provider would.
func strictChat(t tester, data []byte) chatRequest {
	t.Helper()
	var chat chatRequest
	need := func(ok bool, rule string) {
		t.Helper()
		if !ok {
			t.Fatalf("a strict provider wants %s:\n%s", rule, data)
		}
	}
	need(json.Unmarshal(data, &chat) == nil, "JSON")
	need(len(chat.Tools) > 0 || chat.Choice == nil, "no tool_choice without tools")
	names := map[string]bool{}
	for _, tool := range chat.Tools {
		var schema map[string]json.RawMessage
		need(json.Unmarshal(tool.Function.Parameters, &schema) == nil && string(schema["type"]) == `"object"`, "object schemas")
		need(functionName.MatchString(tool.Function.Name) && !names[tool.Function.Name], "plain, distinct names")
		names[tool.Function.Name] = true
	}
	var open []string
	ids := map[string]bool{}
	for i, m := range chat.Messages {
		if m.Role == "tool" {
			need(len(open) > 0 && open[0] == m.CallID, "a call for each result")
			open = open[1:]
			continue
		}
		need(len(open) == 0, "results right behind their calls")
		need(m.Role == "user" || m.Role == "assistant" || m.Role == "system" && i == 0, "known roles")
		need(len(m.Calls) > 0 || len(m.Content) > 2 && string(m.Content) != "null", "no empty message")
		for _, c := range m.Calls {
			arguments := strings.TrimSpace(c.Function.Arguments)
			need(json.Valid([]byte(arguments)) && arguments[0] == '{', "object arguments")
			need(c.ID != "" && !ids[c.ID] && functionName.MatchString(c.Function.Name), "named calls with distinct ids")
			ids[c.ID], open = true, append(open, c.ID)
		}
	}
	need(len(open) == 0, "a result for each call")
	return chat
}

// mustAlternate fails where Mistral's templates would. They pass over calls and results.
func (c chatRequest) mustAlternate(t tester) {
	t.Helper()
	usersTurn := true
	for _, m := range c.Messages {
		if m.Role == "system" || m.Role == "tool" || len(m.Calls) > 0 {
			continue
		}
		if usersTurn != (m.Role == "user") {
			t.Fatalf("roles do not alternate: %q", c.transcript())
		}
		usersTurn = !usersTurn
	}
}

// transcript gives each message one line.
func (c chatRequest) transcript() []string {
	var lines []string
	for _, m := range c.Messages {
		words := []string{strings.TrimSpace(m.Role+" "+m.CallID) + ":"}
		if m.Reasoning != "" {
			words = append(words, "("+m.Reasoning+")")
		}
		if string(m.Content) != "null" {
			words = append(words, string(m.Content))
		}
		for _, call := range m.Calls {
			words = append(words, call.ID+"="+call.Function.Name+call.Function.Arguments)
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

func (c chatRequest) toolNames() []string {
	var names []string
	for _, tool := range c.Tools {
		names = append(names, tool.Function.Name)
	}
	return names
}

type outputItem struct {
	ID, Type, Name, Namespace, Input string
	CallID                           string `json:"call_id"`
	Arguments                        json.RawMessage
	Content, Summary                 []struct{ Text string }
}

// payload is what the item's deltas add up to.
func (it outputItem) payload() string {
	text := it.Input
	if json.Unmarshal(it.Arguments, &text) != nil {
		text += string(it.Arguments)
	}
	if parts := slices.Concat(it.Content, it.Summary); len(parts) > 0 {
		return parts[0].Text
	}
	return text
}

type response struct {
	Status     string
	Output     []json.RawMessage
	Error      struct{ Code, Message string }
	Incomplete struct{ Reason string } `json:"incomplete_details"`
}

func readItem(t tester, raw json.RawMessage) (it outputItem) {
	t.Helper()
	if err := json.Unmarshal(raw, &it); err != nil {
		t.Fatalf("item %s: %v", raw, err)
	}
	return it
}

// replayed is the input of the next request: a question, then the output.
func (r response) replayed() []string {
	items := []string{`"x"`}
	for _, raw := range r.Output {
		items = append(items, string(raw))
	}
	return items
}

// summary gives each item one line, and ends with the outcome.
func (r response) summary(t tester) []string {
	t.Helper()
	var lines []string
	for _, raw := range r.Output {
		it := readItem(t, raw)
		name := strings.TrimPrefix(it.Namespace+"/"+it.Name, "/")
		lines = append(lines, strings.TrimSpace(it.Type+" "+name)+": "+it.payload())
	}
	return append(lines, strings.TrimSpace(r.Status+" "+r.Error.Code+r.Incomplete.Reason))
}

// translate feeds body to a reply in pieces of the given size, and reads the result as Codex would.
func translate(t tester, req *apicompat.Request, body string, size int) (r response) {
	t.Helper()
	reply := req.NewReply()
	var out []byte
	for ; len(body) > 0; body = body[min(size, len(body)):] {
		piece := []byte(body[:min(size, len(body))])
		reply.Feed(piece)
		clear(piece) // the caller reuses its buffer
		out = append(out, reply.Output()...)
	}
	reply.End(nil)
	out = append(out, reply.Output()...)
	if !utf8.Valid(out) {
		t.Fatalf("not UTF-8: %q", out)
	}
	if req.Stream {
		return readEvents(t, string(out))
	}
	if err := json.Unmarshal(out, &r); err != nil {
		t.Fatalf("%s: %v", out, err)
	}
	return r
}

// readEvents checks what Codex relies on in a stream, and returns its last response.
func readEvents(t tester, stream string) response {
	t.Helper()
	var final response
	var open, deltas string
	var done int
	for i, block := range strings.Split(strings.TrimSuffix(stream, "\n\n"), "\n\n") {
		var event struct {
			Type, Delta string
			ItemID      string `json:"item_id"`
			Sequence    int    `json:"sequence_number"`
			Item        json.RawMessage
			Response    response
		}
		name, data, _ := strings.Cut(block, "\ndata: ")
		ok := json.Unmarshal([]byte(data), &event) == nil && !strings.ContainsAny(data, "\r\n") &&
			name == "event: "+event.Type && event.Sequence == i && final.Status == ""
		switch event.Type {
		case "response.created", "response.in_progress":
		case "response.output_item.added":
			ok, open, deltas = ok && open == "", readItem(t, event.Item).ID, ""
		case "response.output_item.done":
			it := readItem(t, event.Item)
			ok, open = ok && it.ID == open && (it.Type == "tool_search_call" || deltas == it.payload()), ""
			done++
		case "response.completed", "response.incomplete", "response.failed":
			final = event.Response
			ok = ok && len(final.Output) == done && (open == "" || final.Status == "failed")
		default:
			ok, deltas = ok && event.ItemID == open, deltas+event.Delta
		}
		if !ok {
			t.Fatalf("event %d is out of place or malformed:\n%s", i, stream)
		}
	}
	if final.Status == "" {
		t.Fatalf("the stream has no end:\n%s", stream)
	}
	return final
}
