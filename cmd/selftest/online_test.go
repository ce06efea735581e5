package selftest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"fcb/apicompat/gateway"
	"fcb/apicompat/scripted"
	"fcb/runner/codex/codextest"
)

func TestAFallbackIsProbedWithItsFirstModel(t *testing.T) {
	h := newHost(t)
	model := httptest.NewServer(scripted.New(func(scripted.Request) scripted.Reply {
		return scripted.Reply{Calls: []scripted.Call{{Name: "ping", Arguments: "{}"}}}
	}))
	defer model.Close()
	h.write(".codes/bridge.json", `{"codexPath": %q, "projects": {"p": {"path": "~", "codex": {"provider": "own", "model": "m"}}}, "providers": {
		"own": {"baseUrl": %[2]q, "wireApi": "chat"}, "spare": {"baseUrl": %[2]q, "wireApi": "chat", "models": ["first", "second"]}}}`,
		codextest.Binary(t, codextest.Pinned), model.URL)
	h.expect(true, true, "ok request own: m called", "ok request spare: first called")
}

func TestAResponsesProviderIsProbedWithASessionAndItsSecretsAreMasked(t *testing.T) {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Session-Id") == "" {
			t.Error("no session, which Codex would send")
		}
		http.Error(w, "wrong key "+strings.TrimPrefix(r.Header.Get("X-Key"), "Token "), http.StatusUnauthorized)
	}))
	defer provider.Close()
	err := (&suite{say: &english.Selftest}).probeResponses(t.Context(), gateway.Upstream{BaseURL: provider.URL, Headers: map[string]string{"X-Key": "Token 0123456789"}}, "m")
	if err == nil || strings.Contains(err.Error(), "0123456789") {
		t.Errorf("got %v", err)
	}
}

func TestAResponsesProviderThatCutsThePromptIsFound(t *testing.T) {
	for tokens, cut := range map[int]bool{4096: true, 14_000: false} {
		provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, "event: response.completed\n"+`data: {"response":{"output":[{"type":"function_call"}],"usage":{"input_tokens":%d}}}`+"\n\n", tokens)
		}))
		err := (&suite{say: &english.Selftest}).probeResponses(t.Context(), gateway.Upstream{BaseURL: provider.URL}, "m")
		provider.Close()
		if cut != (err != nil) || cut && !strings.Contains(err.Error(), "OLLAMA_CONTEXT_LENGTH") {
			t.Errorf("%d tokens: %v", tokens, err)
		}
	}
}
