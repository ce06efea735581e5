package apicompat

import (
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

	hosts          []string        // domains, or ":port"
	always         string          // fields of every request
	styles         []thinkingStyle // the first that fits the model holds
	refused        []string        // the fields, values and other features that it rejects
	refusedImages  int             // how many of a history's first images it has rejected
	reasoningField string          // what it calls earlier reasoning, if not reasoning_content
	stopsEarly     bool            // its own max_tokens may be so low that thinking alone uses it up
}

// thinkingStyle is how some of a provider's models are told how hard to think.
type thinkingStyle struct {
	models []string          // parts of their names; none for all models
	on     string            // fields for any reasoning effort but "none"
	off    string            // fields for "none"
	effort string            // fields that carry the level, which stands for %s
	levels map[string]string // the provider's words for the levels that it lacks
}

func dialects() []Dialect {
	const (
		enabled, disabled = `{"thinking":{"type":"enabled"}}`, `{"thinking":{"type":"disabled"}}`
		kept              = `{"thinking":{"type":"enabled","clear_thinking":false}}`
		plainEffort       = `{"reasoning_effort":%s}`
		leastEffort       = `{"reasoning_effort":"low"}` // for a model that cannot stop thinking
	)
	lowToHigh := map[string]string{"minimal": "low", "xhigh": "high", "max": "high", "ultra": "high"}
	lowHighMax := map[string]string{"minimal": "low", "medium": "high", "xhigh": "max", "ultra": "max"}
	return []Dialect{
		{Name: "generic"},
		{
			Name: "deepseek", hosts: []string{"deepseek.com"},
			styles: []thinkingStyle{{
				on: enabled, off: disabled, effort: plainEffort,
				levels: map[string]string{"minimal": "low", "medium": "high", "xhigh": "high", "ultra": "max"},
			}},
			refused: []string{"json_schema", bareCalls},
		},
		{
			Name: "glm", hosts: []string{"bigmodel.cn", "z.ai"},
			styles: []thinkingStyle{
				{models: []string{"glm-4", "glm-5.1"}, on: kept, off: disabled},
				{models: []string{"glm-5.3", "glm-5.4"}, on: kept, off: leastEffort, effort: plainEffort, levels: lowHighMax},
				{on: kept, off: disabled, effort: plainEffort, levels: lowHighMax},
			},
			refused: []string{"tool_choice", "json_schema", over128Tools},
		},
		{
			Name: "kimi", hosts: []string{"moonshot.cn", "moonshot.ai", "kimi.com"},
			styles: []thinkingStyle{
				{models: []string{"k3"}, off: leastEffort, effort: plainEffort, levels: lowHighMax},
				{on: enabled, off: disabled},
			},
			refused: []string{"required", "temperature", "top_p", bareCalls, looseSchemas}, stopsEarly: true,
		},
		{
			Name: "qwen", hosts: []string{"aliyuncs.com", "siliconflow.cn", "siliconflow.com", "modelscope.cn"},
			styles:  []thinkingStyle{{on: `{"enable_thinking":true}`, off: `{"enable_thinking":false}`}},
			refused: []string{wholeReplies}, stopsEarly: true,
		},
		{
			Name: "minimax", hosts: []string{"minimax.io", "minimaxi.com", "minimax.chat"}, always: `{"reasoning_split":true}`,
			styles:  []thinkingStyle{{models: []string{"m3"}, off: disabled}, {}},
			refused: []string{"response_format"}, stopsEarly: true,
		},
		{
			Name: "ark", hosts: []string{"volces.com", "bytepluses.com"},
			styles: []thinkingStyle{{on: enabled, off: disabled}}, stopsEarly: true,
		},
		{
			Name: "openrouter", hosts: []string{"openrouter.ai"}, reasoningField: "reasoning",
			styles: []thinkingStyle{{
				off: `{"reasoning":{"effort":"none"}}`, effort: `{"reasoning":{"effort":%s}}`,
				levels: map[string]string{"max": "xhigh", "ultra": "xhigh"},
			}},
		},
		{
			Name: "ollama", hosts: []string{"ollama.com", ":11434"}, reasoningField: "reasoning",
			styles: []thinkingStyle{{off: `{"reasoning_effort":"none"}`, effort: plainEffort, levels: lowToHigh}},
		},
		{
			Name: "vllm", reasoningField: "reasoning",
			styles: []thinkingStyle{{on: `{"chat_template_kwargs":{"enable_thinking":true}}`, off: `{"chat_template_kwargs":{"enable_thinking":false}}`}},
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

// maxTools is how many functions a request may offer, or zero for any number.
func (d Dialect) maxTools() int {
	switch {
	case d.refuses(over64Tools):
		return 64
	case d.refuses(over128Tools):
		return 128
	default:
		return 0
	}
}

// defaultLimit is the output limit for a request that has none, as Codex's never do.
func (d Dialect) defaultLimit() jx.Raw {
	if !d.stopsEarly || d.refuses(defaultLimit) || d.ExtraBody["max_tokens"] != nil || d.ExtraBody["max_completion_tokens"] != nil {
		return nil
	}
	return jx.Raw("32768")
}

// thinking returns the fields that ask a model for a reasoning effort.
func (d Dialect) thinking(model, effort string) fields {
	f := fieldsOf([]byte(d.always))
	if effort == "" {
		return f
	}
	for _, style := range d.styles {
		if len(style.models) == 0 || containsAny(strings.ToLower(model), style.models...) {
			return append(f, style.fields(effort)...)
		}
	}
	return append(f, field{"reasoning_effort", quote(effort)})
}

func (s thinkingStyle) fields(effort string) fields {
	if effort == "none" {
		return fieldsOf([]byte(s.off))
	}
	level := strings.Replace(s.effort, "%s", string(quote(cmp.Or(s.levels[effort], effort))), 1)
	return append(fieldsOf([]byte(s.on)), fieldsOf([]byte(level))...)
}
