package scripted_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"fcb/apicompat/scripted"
)

func TestAScriptSeesTheRequest(t *testing.T) {
	var seen scripted.Recorder
	model := scripted.New(seen.Record(scripted.Steps(scripted.Reply{Text: "first"}, scripted.Reply{Text: "second"}, scripted.Reply{Text: "third"})))
	w := httptest.NewRecorder()
	model.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/v1/chat/completions", strings.NewReader(`{"model":"m",
		"tools":[{"function":{"name":"read"}}],"messages":[
		{"role":"tool","tool_call_id":"old","content":"stale"},
		{"role":"user","content":[{"type":"text","text":"look"},{"type":"image_url","image_url":{"url":"data:x"}}]},
		{"role":"assistant","content":null,"reasoning_content":"hm","tool_calls":[{"id":"c","function":{"name":"read","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"c","content":"fresh"}]}`)))
	if !strings.Contains(w.Body.String(), `"content":"second"`) {
		t.Errorf("after one call: %s", w.Body)
	}
	req := seen.Requests()[0]
	if diff := cmp.Diff([]scripted.Message{
		{Role: "user", Text: "look", Images: []string{"data:x"}},
		{Role: "assistant", Reasoning: "hm", Calls: []scripted.Call{{ID: "c", Name: "read", Arguments: "{}"}}},
		{Role: "tool", Text: "fresh", CallID: "c"},
	}, req.Messages[1:]); diff != "" {
		t.Error(diff)
	}
	if req.LastUser() != "look" || !cmp.Equal(req.Results(), []string{"fresh"}) || !req.Offers("read") {
		t.Errorf("last user %q, results %q, tools %q", req.LastUser(), req.Results(), req.Tools)
	}
}

func TestDemoUsesOnlyWhatIsOfferedAndToursOnce(t *testing.T) {
	for tools, want := range map[string]string{
		"view_image":                           "",
		"exec_command":                         "exec_command",
		"exec_command apply_patch update_plan": "update_plan exec_command update_plan apply_patch update_plan",
	} {
		req := scripted.Request{Tools: strings.Fields(tools), Messages: []scripted.Message{{Role: "user", Text: "hi"}}}
		var used []string
		var reply scripted.Reply
		for asks := true; asks; asks = len(reply.Calls) > 0 {
			reply = scripted.Demo(req)
			req.Messages = append(req.Messages, scripted.Message{Role: "assistant", Text: reply.Text, Calls: reply.Calls})
			for _, call := range reply.Calls {
				used = append(used, call.Name)
			}
		}
		if got := strings.Join(used, " "); got != want || !strings.Contains(reply.Text, "scripted") {
			t.Errorf("with %s: used %q, then said %q", tools, got, reply.Text)
		}
		req.Messages = append(req.Messages, scripted.Message{Role: "user", Text: "again"})
		if later := scripted.Demo(req); len(later.Calls) > 0 || !strings.Contains(later.Text, "cannot act on it") {
			t.Errorf("with %s, a later message got %+v", tools, later)
		}
	}
}
