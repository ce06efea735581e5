package apicompat_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"fcb/apicompat"
)

func dialect(t *testing.T, name, baseURL string) apicompat.Dialect {
	t.Helper()
	d, err := apicompat.FindDialect(name, baseURL)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestFindDialect(t *testing.T) {
	hosts := map[string]string{"https://api.siliconflow.cn/v1": "qwen", "https://notdeepseek.com/v1": "generic", "https://API.Z.AI/v4": "glm"}
	for _, preset := range apicompat.Presets() {
		dialect(t, preset.Dialect, "")
		if preset.ID != "vllm" {
			hosts[preset.BaseURL] = preset.Dialect
		}
	}
	for baseURL, want := range hosts {
		if got := dialect(t, "", baseURL).Name; got != want {
			t.Errorf("%s: got %s, want %s", baseURL, got, want)
		}
	}
	if _, err := apicompat.FindDialect("klingon", ""); err == nil || !strings.Contains(err.Error(), "deepseek, glm") {
		t.Errorf("unknown dialect: %v", err)
	}
}

func TestDialectFields(t *testing.T) {
	const usual, limit = `"tool_choice":"required","temperature":1`, `"max_tokens":32768,`
	const kept = `"temperature":1,"thinking":{"type":"enabled","clear_thinking":false}`
	for _, tt := range []struct{ dialect, model, effort, want string }{
		{"generic", "m", "high", usual + `,"reasoning_effort":"high"`},
		{"deepseek", "m", "minimal", usual + `,"thinking":{"type":"enabled"},"reasoning_effort":"low"`},
		{"deepseek", "m", "xhigh", usual + `,"thinking":{"type":"enabled"},"reasoning_effort":"high"`},
		{"glm", "glm-4.7", "high", kept},
		{"glm", "glm-5.2", "none", `"temperature":1,"thinking":{"type":"disabled"}`},
		{"glm", "glm-5.2", "xhigh", kept + `,"reasoning_effort":"max"`},
		{"glm", "GLM-5.3", "medium", kept + `,"reasoning_effort":"high"`},
		{"glm", "glm-5.3", "none", `"temperature":1,"reasoning_effort":"low"`},
		{"kimi", "kimi-k2.6", "low", limit + `"thinking":{"type":"enabled"}`},
		{"kimi", "kimi-k3", "medium", limit + `"reasoning_effort":"high"`},
		{"qwen", "m", "low", `"stream":true,"stream_options":{"include_usage":true},` + limit + usual + `,"enable_thinking":true`},
		{"minimax", "MiniMax-M2.7", "none", limit + usual + `,"reasoning_split":true`},
		{"minimax", "MiniMax-M3", "none", limit + usual + `,"reasoning_split":true,"thinking":{"type":"disabled"}`},
		{"ark", "m", "none", limit + usual + `,"thinking":{"type":"disabled"}`},
		{"openrouter", "m", "max", usual + `,"reasoning":{"effort":"xhigh"}`},
		{"ollama", "m", "minimal", usual + `,"reasoning_effort":"low"`},
		{"vllm", "m", "none", usual + `,"chat_template_kwargs":{"enable_thinking":false}`},
	} {
		req := parse(t, `"input":"x","tools":["a"],"tool_choice":"required","temperature":1,"reasoning":{"effort":"`+tt.effort+`"}`)
		req.Model = tt.model
		got, _, _ := strings.Cut(string(chatBytes(req, dialect(t, tt.dialect, ""))), `,"tools"`)
		if want := `{"model":"` + tt.model + `",` + tt.want; got != want {
			t.Errorf("%s:\n got %s\nwant %s", tt.dialect, got, want)
		}
	}
}

func TestExtraBodyOverrides(t *testing.T) {
	d := dialect(t, "deepseek", "")
	d.ExtraBody = map[string]json.RawMessage{"thinking": []byte(`null`), "reasoning_effort": []byte(`"max"`), "max_tokens": []byte(`9`)}
	got := string(chatBytes(parse(t, `"input":"x","reasoning":{"effort":"low"}`), d))
	if want := `{"model":"m","max_tokens":9,"reasoning_effort":"max","messages":[{"role":"user","content":"x"}]}`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestToolsBeyondTheLimitStayCallable(t *testing.T) {
	var members []string
	for i := range 130 {
		members = append(members, fmt.Sprintf(`{"type":"function","name":"t%d"}`, i))
	}
	req := parse(t, `"input":"x","tools":[{"type":"namespace","name":"n","tools":[`+strings.Join(members, ",")+`]}]`)
	tools := strictChat(t, chatBytes(req, dialect(t, "glm", ""))).Tools
	last := tools[len(tools)-1].Function
	if len(tools) != 128 || !strings.Contains(last.Description, "n__t127") || !strings.Contains(last.Description, "n__t129") {
		t.Fatalf("%d tools, the last: %+v", len(tools), last)
	}
	got := translate(t, req, sse(piece(0, "c", last.Name, `{"name":"n__t129","arguments":{"a":1}}`), finish("tool_calls")), 1<<20)
	if diff := cmp.Diff([]string{`function_call n/t129: {"a":1}`, "completed"}, got.summary(t)); diff != "" {
		t.Error(diff)
	}
}

func TestRefusal(t *testing.T) {
	for _, tt := range []struct {
		status              int
		body, code, message string
	}{
		{400, `{"error":{"message":"This model's maximum context length is 8 tokens"}}`, apicompat.CodeOverflow, "is 8 tokens"},
		{500, `{"error":{"type":"exceed_context_size_error","message":"too big"}}`, apicompat.CodeOverflow, "too big"},
		{429, `{"error":{"message":"context length per minute"}}`, apicompat.CodeRateLimit, "per minute Please try again in 5s."},
		{429, `{"error":{"code":"1113","message":"余额不足或无可用资源包"}}`, apicompat.CodeFatal, "余额不足"},
		{402, `{"error":"pay up"}`, apicompat.CodeFatal, "HTTP 402: pay up"},
		{401, `{"base_resp":{"status_code":1004,"status_msg":"bad key"}}`, apicompat.CodeFatal, ": bad key"},
		{404, `{"detail":"no such model"}`, apicompat.CodeFatal, ": no such model"},
		{400, `[{"error":{"message":"outer","metadata":{"raw":"inner"}}}]`, apicompat.CodeFatal, "outer: inner"},
		{502, "upstream \xff down", apicompat.CodeTransient, "upstream ? down"},
		{503, ``, apicompat.CodeTransient, "Service Unavailable"},
	} {
		var got response
		if err := json.Unmarshal(apicompat.Refusal(tt.status, []byte(tt.body)).JSON(), &got); err != nil {
			t.Fatal(err)
		}
		if got.Error.Code != tt.code || !strings.Contains(got.Error.Message, tt.message) {
			t.Errorf("%d %s: got %+v", tt.status, tt.body, got.Error)
		}
	}
}
