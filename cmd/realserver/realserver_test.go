package realserver

import (
	"bytes"
	"encoding/json"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"fcb/apicompat/gateway"
	"fcb/apicompat/gateway/gatewaytest"
	"fcb/apicompat/scripted"
	"fcb/cmd/fcbtest"
	"fcb/runner/codex/codextest"
)

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/v1"
}

func run(t *testing.T, cmd *exec.Cmd, wants ...string) {
	t.Helper()
	out, err := cmd.CombinedOutput()
	for _, want := range wants {
		if err != nil || !bytes.Contains(out, []byte(want)) {
			t.Fatalf("%v; want %q in:\n%s", err, want, out)
		}
	}
}

// codexExec prepares `codex exec` in a home whose provider is at url.
func codexExec(t *testing.T, home string, args ...string) *exec.Cmd {
	usual := []string{"exec", "--skip-git-repo-check", "--sandbox", "workspace-write", "--model", "tiny"}
	cmd := exec.CommandContext(t.Context(), codextest.Binary(t, codextest.Pinned), append(usual, args...)...)
	cmd.Dir, cmd.Env = home, append(os.Environ(), "CODEX_HOME="+home, "NO_PROXY=127.0.0.1")
	return cmd
}

func writeFile(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func photo(t *testing.T) string {
	var data bytes.Buffer
	if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, 8, 8))); err != nil {
		t.Fatal(err)
	}
	return writeFile(t, "photo.png", data.Bytes())
}

func TestCodexCompletesAToolTurn(t *testing.T) {
	url := startLlama(t, tinyModel(t), "Qwen-Qwen3-0.6B") + "/v1"
	t.Run("in fcb chat", func(t *testing.T) {
		host := fcbtest.NewHost(t, nil)
		host.File.Providers["scripted"].BaseURL = url
		run(t, host.Command("chat", "-m", "Go."), "It printed 42.")
	})
	t.Run("with a photo that the server refuses, and an output schema", func(t *testing.T) {
		home := codextest.Home(t, serve(t, gatewaytest.Handler(t, url)), "")
		schema := writeFile(t, "schema.json", []byte(`{"type":"object"}`))
		run(t, codexExec(t, home, "Go.", "--output-schema", schema, "--image", photo(t)), "PONG42", "It printed 42.")
	})
}

// codexRequests returns what Codex sends in two turns: one with parallel calls and a
// picture from a tool, which fails after the results, and one that goes on from there.
func codexRequests(t *testing.T) [][]byte {
	calls := []scripted.Call{scripted.Shell("echo one"), scripted.Tool("view_image", map[string]string{"path": photo(t)})}
	model := gatewaytest.Handler(t, serve(t, scripted.New(func(req scripted.Request) scripted.Reply {
		switch results := len(req.Texts("tool")); {
		case results == 0:
			return scripted.Reply{Reasoning: "Two things.", Text: "Looking.", Calls: calls}
		case !req.Contains("Go on."):
			return scripted.Reply{Status: http.StatusPaymentRequired}
		case results == len(calls):
			return scripted.Reply{Calls: calls[:1]}
		default:
			return scripted.Reply{Text: "All done."}
		}
	})))
	var mu sync.Mutex
	var requests [][]byte
	home := codextest.Home(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		requests = append(requests, peek(r))
		model.ServeHTTP(w, r)
	})), "")
	if out, err := codexExec(t, home, "Go.").CombinedOutput(); err == nil {
		t.Fatalf("the first turn did not fail:\n%s", out)
	}
	run(t, codexExec(t, home, "resume", "--last", "Go on."), "All done.")
	mu.Lock()
	defer mu.Unlock()
	return requests
}

// peek returns a request's body, and leaves it to be read again.
func peek(r *http.Request) []byte {
	body, _ := io.ReadAll(r.Body) // a part of it fails the test later
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

// vetted is a provider that refuses what the template of the server at url does. It
// generates nothing, since the tiny model speaks only Qwen's template.
func vetted(url string, refusals *atomic.Int32) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		verdict, err := http.Post(url+"/apply-template", "application/json", bytes.NewReader(peek(r)))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer verdict.Body.Close()
		if verdict.StatusCode == http.StatusOK {
			scripted.New(scripted.Say("Accepted.")).ServeHTTP(w, r)
			return
		}
		refusals.Add(1)
		w.WriteHeader(verdict.StatusCode)
		_, _ = io.Copy(w, verdict.Body)
	}
}

// templates has every one of Mistral's, and one or two of each other well-known family.
const templates = `Mistral-Small-3.2-24B-Instruct-2506 mistralai-Ministral-3-14B-Reasoning-2512 mistralai-Mistral-Nemo-Instruct-2407
	unsloth-mistral-Devstral-Small-2507 google-gemma-2-2b-it google-gemma-4-31B-it meta-llama-Llama-3.3-70B-Instruct
	Qwen3-Coder Qwen3.5-4B GLM-4.7-Flash deepseek-ai-DeepSeek-V4 Kimi-K2-Thinking Kimi-K3 MiniMax-M3 openai-gpt-oss-120b
	ByteDance-Seed-OSS NVIDIA-Nemotron-3-Nano-30B-A3B-BF16 ibm-granite-granite-4.1 microsoft-Phi-3.5-mini-instruct`

func TestTemplatesAcceptWhatCodexSends(t *testing.T) {
	model, requests := tinyModel(t), codexRequests(t)
	for template := range strings.FieldsSeq(templates) {
		t.Run(template, func(t *testing.T) {
			var refusals atomic.Int32
			proxy := gatewaytest.Handler(t, serve(t, vetted(startLlama(t, model, template), &refusals)))
			sendAll := func() {
				for i, body := range requests {
					w := httptest.NewRecorder()
					proxy.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/v1/responses", bytes.NewReader(body)))
					if _, failure, failed := strings.Cut(w.Body.String(), `"error":{`); failed || w.Code != http.StatusOK {
						t.Fatalf("request %d: HTTP %d: %s", i, w.Code, failure)
					}
				}
			}
			sendAll()
			refusals.Store(0)
			sendAll()
			if n := refusals.Load(); n > 0 {
				t.Errorf("%d refusals were paid for twice", n)
			}
		})
	}
}

func TestOpenAIsSDKSitsThroughPauses(t *testing.T) {
	modules := tool(t, "openai/node_modules")
	reply := scripted.Reply{Reasoning: "Let me think.", Text: "One two three.", Pace: 100 * time.Millisecond}
	model := scripted.New(func(scripted.Request) scripted.Reply { return reply })
	proxy, err := gateway.New(gateway.Upstream{BaseURL: serve(t, model)}, gateway.Options{KeepAlive: 5 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	defer proxy.Close()

	client := exec.CommandContext(t.Context(), "node", "testdata/stream.cjs", serve(t, proxy))
	client.Env, client.Stderr = append(os.Environ(), "NODE_PATH="+modules), t.Output()
	out, err := client.Output()
	var got struct {
		Text   string
		Pauses int
	}
	if err != nil || json.Unmarshal(out, &got) != nil || got.Text != reply.Text || got.Pauses == 0 {
		t.Errorf("%v: %s", err, out)
	}
}
