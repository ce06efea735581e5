package apicompat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-faster/jx"
)

// Dialect is how one provider departs from plain Chat Completions. The zero
// value suits a provider that nothing is known about.
type Dialect struct {
	Name string
	// ExtraBody sets top-level fields of the request, last of all. Null removes one.
	ExtraBody map[string]json.RawMessage

	hosts          []string          // domains, or ":port"
	always         string            // fields of every request
	thinkingOn     string            // fields for any reasoning effort but "none"
	thinkingOff    string            // fields for "none"
	effort         string            // fields that carry the level, which stands for %s
	levels         map[string]string // the provider's words for the levels that it lacks
	refused        []string          // fields and values that it rejects
	wantsReasoning bool              // beside every tool call, from the first on
	streamsOnly    bool
	stopsEarly     bool // its own max_tokens may be so low that thinking alone uses it up
	maxTools       int
}

const (
	plainEffort = `{"reasoning_effort":%s}`
	toolLimit   = 128 // wherever there is one
	ampleLimit  = "32768"
)

func dialects() []Dialect {
	const enabled, disabled = `{"thinking":{"type":"enabled"}}`, `{"thinking":{"type":"disabled"}}`
	threeLevels := map[string]string{"minimal": "low", "xhigh": "high", "max": "high", "ultra": "high"}
	return []Dialect{
		{Name: "generic"},
		{
			Name: "deepseek", hosts: []string{"deepseek.com"},
			thinkingOn: enabled, thinkingOff: disabled, effort: plainEffort,
			levels:  map[string]string{"minimal": "high", "low": "high", "medium": "high", "xhigh": "max", "ultra": "max"},
			refused: []string{"json_schema"}, wantsReasoning: true, stopsEarly: true,
		},
		{
			Name: "glm", hosts: []string{"bigmodel.cn", "z.ai"},
			thinkingOn: enabled, thinkingOff: disabled,
			refused: []string{"tool_choice", "json_schema"}, maxTools: toolLimit,
		},
		{
			Name: "kimi", hosts: []string{"moonshot.cn", "moonshot.ai", "kimi.com"},
			thinkingOn: enabled, thinkingOff: disabled,
			refused: []string{"required", "temperature", "top_p"}, wantsReasoning: true, stopsEarly: true,
		},
		{
			Name: "qwen", hosts: []string{"aliyuncs.com", "siliconflow.cn", "siliconflow.com", "modelscope.cn"},
			thinkingOn: `{"enable_thinking":true}`, thinkingOff: `{"enable_thinking":false}`, streamsOnly: true, stopsEarly: true,
		},
		{
			Name: "minimax", hosts: []string{"minimax.io", "minimaxi.com", "minimax.chat"},
			always: `{"reasoning_split":true}`, thinkingOff: `{}`, refused: []string{"response_format"}, stopsEarly: true,
		},
		{
			Name: "openrouter", hosts: []string{"openrouter.ai"},
			thinkingOff: `{"reasoning":{"effort":"none"}}`, effort: `{"reasoning":{"effort":%s}}`,
			levels: map[string]string{"max": "xhigh", "ultra": "xhigh"},
		},
		{
			Name: "ollama", hosts: []string{"ollama.com", ":11434"},
			thinkingOff: `{"reasoning_effort":"none"}`, effort: plainEffort, levels: threeLevels,
		},
		{
			Name:       "vllm",
			thinkingOn: `{"chat_template_kwargs":{"enable_thinking":true}}`, thinkingOff: `{"chat_template_kwargs":{"enable_thinking":false}}`,
		},
		{Name: "strict", hosts: []string{"mistral.ai", "cerebras.ai"}, refused: []string{"reasoning_content", "reasoning_details", "extra_content"}},
	}
}

// DialectNames lists the values of a provider's "dialect" key.
func DialectNames() []string {
	var names []string
	for _, d := range dialects() {
		names = append(names, d.Name)
	}
	return names
}

// FindDialect returns the named dialect or, without a name, that of baseURL's host.
func FindDialect(name, baseURL string) (Dialect, error) {
	all := dialects()
	for _, d := range all {
		if strings.EqualFold(d.Name, name) || name == "" && d.serves(baseURL) {
			return d, nil
		}
	}
	if name != "" {
		return Dialect{}, fmt.Errorf("unknown dialect %q: use one of %s", name, strings.Join(DialectNames(), ", "))
	}
	return all[0], nil
}

func (d Dialect) serves(baseURL string) bool {
	u, err := url.Parse(strings.ToLower(baseURL))
	return err == nil && slices.ContainsFunc(d.hosts, func(host string) bool {
		return host == ":"+u.Port() || strings.HasSuffix("."+u.Hostname(), "."+host)
	})
}

func (d Dialect) refuses(feature string) bool { return slices.Contains(d.refused, feature) }

// defaultLimit is the output limit for a request that has none, as Codex's never do.
func (d Dialect) defaultLimit() jx.Raw {
	if !d.stopsEarly || d.ExtraBody["max_tokens"] != nil || d.ExtraBody["max_completion_tokens"] != nil {
		return nil
	}
	return jx.Raw(ampleLimit)
}

// thinking returns the fields that ask for a reasoning effort.
func (d Dialect) thinking(effort string) fields {
	f := fieldsOf([]byte(d.always))
	switch {
	case effort == "":
		return f
	case d.thinkingOff == "": // no switch of its own
		return append(f, field{"reasoning_effort", quote(effort)})
	case effort == "none":
		return append(f, fieldsOf([]byte(d.thinkingOff))...)
	}
	if level, ok := d.levels[effort]; ok {
		effort = level
	}
	level := strings.Replace(d.effort, "%s", string(quote(effort)), 1)
	return slices.Concat(f, fieldsOf([]byte(d.thinkingOn)), fieldsOf([]byte(level)))
}

// Adapt learns from a provider's refusal of the request sent. If the refusal
// names something that the request can do without, it returns a dialect to try
// again with, and what that changes. Otherwise the change is empty.
func (d Dialect) Adapt(refusal *Failure, sent [][]byte) (adapted Dialect, change string) {
	said := strings.ToLower(refusal.Message)
	wasSent := func(json string) bool {
		return slices.ContainsFunc(sent, func(piece []byte) bool { return bytes.Contains(piece, []byte(json)) })
	}
	// Our own limit may be more than the model allows, or than is left of its context.
	if d.defaultLimit() != nil && (refusal.Code == CodeOverflow || refusal.adaptable() && strings.Contains(said, "token")) && wasSent(`_tokens":`+ampleLimit) {
		d.stopsEarly = false
		return d, "left out max_tokens"
	}
	if !refusal.adaptable() {
		return d, ""
	}
	if strings.Contains(said, "reasoning_content") && containsAny(said, "missing", "must be passed", "is required") {
		if d.wantsReasoning {
			return d, ""
		}
		d.wantsReasoning = true
		return d, "added reasoning_content"
	}
	if d.maxTools == 0 && strings.Contains(said, "tools") && strings.Contains(said, "128") {
		d.maxTools = toolLimit
		return d, "offered 128 tools"
	}
	for _, optional := range []struct{ feature, sign string }{
		{"reasoning_content", ""}, {"reasoning_details", ""}, {"extra_content", ""}, {"stream_options", ""}, {"parallel_tool_calls", ""},
		{"tool_choice", ""}, {"temperature", ""}, {"top_p", ""}, {"max_tokens", "max_completion_tokens"},
		{"json_schema", ""}, {"json_schema", "response_format"}, {"response_format", ""},
		{"reasoning_effort", "effort"}, {"reasoning_effort", "support thinking"},
		{"enable_thinking", ""}, {"thinking", ""}, {"reasoning_split", ""}, {"image_url", "image"}, {"image_url", "multimodal"},
	} {
		feature := optional.feature
		if strings.Contains(said, cmp.Or(optional.sign, feature)) && !d.refuses(feature) && d.ExtraBody[feature] == nil && wasSent(`"`+feature+`":`) {
			d.refused = append(slices.Clip(d.refused), feature)
			return d, "left out " + feature
		}
	}
	return d, ""
}

func containsAny(s string, signs ...string) bool {
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(s, sign) })
}
