package apicompat_test

import (
	"encoding/json"
	"fmt"
	"net/http"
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
		if dialect(t, preset.ID, ""); preset.ID != "vllm" {
			hosts[preset.BaseURL] = preset.ID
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
	for _, tt := range []struct{ dialect, effort, want string }{
		{"generic", "high", `"tool_choice":"required","temperature":1,"reasoning_effort":"high"`},
		{"deepseek", "xhigh", `"max_tokens":32768,"tool_choice":"required","temperature":1,"thinking":{"type":"enabled"},"reasoning_effort":"max"`},
		{"glm", "none", `"temperature":1,"thinking":{"type":"disabled"}`},
		{"kimi", "low", `"max_tokens":32768,"thinking":{"type":"enabled"}`},
		{"qwen", "low", `"stream":true,"stream_options":{"include_usage":true},"max_tokens":32768,"tool_choice":"required","temperature":1,"enable_thinking":true`},
		{"minimax", "high", `"max_tokens":32768,"tool_choice":"required","temperature":1,"reasoning_split":true`},
		{"openrouter", "max", `"tool_choice":"required","temperature":1,"reasoning":{"effort":"xhigh"}`},
		{"ollama", "minimal", `"tool_choice":"required","temperature":1,"reasoning_effort":"low"`},
		{"vllm", "none", `"tool_choice":"required","temperature":1,"chat_template_kwargs":{"enable_thinking":false}`},
	} {
		req := parse(t, `"input":"x","tools":["a"],"tool_choice":"required","temperature":1,"reasoning":{"effort":"`+tt.effort+`"}`)
		got, _, _ := strings.Cut(string(chatBytes(req, dialect(t, tt.dialect, ""))), `,"tools"`)
		if want := `{"model":"m",` + tt.want; got != want {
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

func TestAdapt(t *testing.T) {
	req := parse(t, `"stream":true,"max_output_tokens":5.0,"reasoning":{"effort":"low"},"tools":["a"],"tool_choice":"required",`+
		`"text":{"format":{"type":"json_schema","schema":{"title":"answer"}}},`+
		input(calls("a", "{}"), returns("a", "data:image/png;base64,AA=="), thinks("hm"), says("assistant", "ok"), `"x"`))
	for _, tt := range []struct{ complaint, lacks, has string }{
		{`reasoning_content is missing in assistant tool call message`, "", `"reasoning_content":"(none)"`},
		{`{"detail":[{"loc":["body","messages",1,"reasoning_content"],"msg":"Extra inputs are not permitted"}]}`, "reasoning_content", ""},
		{`Unknown parameter: stream_options`, "stream_options", ""},
		{`Use max_completion_tokens instead of max_tokens`, `"max_tokens"`, `"max_completion_tokens":5,`},
		{`This response_format type is unavailable`, "json_schema", `fits this schema:\n{\"title\":\"answer\"}`},
		{`"llama" does not support thinking`, "reasoning_effort", ""},
		{`tool_choice 'required' is incompatible with thinking`, "tool_choice", ""},
		{"unknown variant `image_url`, expected `text`", "base64", "[image left out"},
	} {
		refusal := apicompat.Refusal(http.StatusBadRequest, []byte(tt.complaint))
		adapted, change := apicompat.Dialect{}.Adapt(refusal, req.Chat(apicompat.Dialect{}))
		sent := chatBytes(req, adapted)
		strictChat(t, sent)
		if change == "" || !strings.Contains(string(sent), tt.has) || tt.lacks != "" && strings.Contains(string(sent), tt.lacks) {
			t.Errorf("%s: %q gave %s", tt.complaint, change, sent)
		}
	}
	for _, complaint := range []string{"unknown model", "temperature is too high", "maximum context length exceeded by an image"} {
		refusal := apicompat.Refusal(http.StatusBadRequest, []byte(complaint))
		if _, change := (apicompat.Dialect{}).Adapt(refusal, req.Chat(apicompat.Dialect{})); change != "" {
			t.Errorf("%s: %s", complaint, change)
		}
	}
}

func TestTheDefaultOutputLimitGivesWay(t *testing.T) {
	d, unlimited, limited := dialect(t, "deepseek", ""), parse(t, `"input":"x"`), parse(t, `"input":"x","max_output_tokens":9`)
	for complaint, givesWay := range map[string]bool{
		"max_tokens must be at most 8192":    true,
		"over the maximum context length":    true,
		"there is no such model as this one": false,
	} {
		refusal := apicompat.Refusal(http.StatusBadRequest, []byte(complaint))
		adapted, _ := d.Adapt(refusal, unlimited.Chat(d))
		if sent := string(chatBytes(unlimited, adapted)); strings.Contains(sent, "_tokens") == givesWay {
			t.Errorf("%s: then sent %s", complaint, sent)
		}
		if _, change := d.Adapt(refusal, limited.Chat(d)); change != "" {
			t.Errorf("%s: %s, though the limit was the caller's", complaint, change)
		}
	}
	d.ExtraBody = map[string]json.RawMessage{"max_completion_tokens": []byte(`9`)}
	if sent := string(chatBytes(unlimited, d)); strings.Contains(sent, "max_tokens") {
		t.Errorf("two limits: %s", sent)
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
