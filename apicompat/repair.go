package apicompat

import (
	"net/http"
	"regexp"
	"strings"
)

// What a provider may refuse, besides fields, which go by their own names.
const (
	defaultLimit   = "the default output limit"
	wholeReplies   = "replies that are not streamed"
	bareCalls      = "calls without reasoning"
	unsignedCalls  = "calls without a signature"
	parallelCalls  = "several calls in a message"
	unnamedResults = "results without a name"
	oddIDs         = "call ids that are long or hold signs"
	anyIDs         = "call ids of other than nine letters"
	emptyResults   = "empty results"
	repeatedRoles  = "roles out of turn"
	toolRole       = "the tool role"
	systemRole     = "the system role"
	nullContent    = "null content"
	emptyContent   = "empty content"
	looseSchemas   = "loosely typed schemas"
	richSchemas    = "schemas' rarer keywords"
	over128Tools   = "tools beyond 128"
	over64Tools    = "tools beyond 64"
	allImages      = "images"
	someImages     = "the images so far"
	signatures     = "earlier signatures"
)

// repair does without a feature that a provider has complained of.
type repair struct {
	feature string
	pattern string // of the complaint
	class   Class  // of the complaint; Other stands for any objection to the request
	// subject, if set, returns the caller's input that the complaint may be about.
	// The repair is then remembered for that input alone, unless the provider lacks the feature outright.
	subject   func(*Request) [][]byte
	onlyInput bool // the complaint is never of the feature as such
	crashes   bool // some servers complain of it with a 5xx, as when a chat template throws
}

// Patterns that are long or shared.
const (
	schemaWords = `(schema|parameters|function.?declaration|grammar)`
	untyped     = schemaWords + `.{0,200}(missing|not defined|specify|must have|(any|one|all)of|\$ref)|(missing|without).{0,20}type.*` + schemaWords
	badSchema   = schemaWords + `.{0,200}(invalid|unknown|unsupported|not (supported|permitted|allowed)|failed|at path)|(invalid|unknown|unsupported).{0,60}(schema|\.parameters)`
	badID       = `(call|tool.use).?ids?\b.{0,80}(length|alphanumeric|long|character|pattern|a-z|长度)|(calls\W+\d+\W+|tool_use\.)id\b|invalid.{0,12}call.?id`
	isEmpty     = `(content|message|text).{0,60}(empty|at least 1 char|为空)|empty (content|message|text)`
	oldThinking = `messages\W+\d.{0,120}thinking|thinking.{0,40}(block|passed back|history)` // a fault of one history, not of an effort
	outOfTurn   = `alternat(e|ing|ion)\b|(consecutive|successive).{0,30}(role|message|user|assistant|turn)|interleave|(unexpected|expected last) role|same role|(start|begin|end) with an? user|` +
		`(first|last) (non-system )?message (must|should)|(assistant|message|response|support).{0,12}prefill|交替|连续.{0,12}(消息|角色|user|assistant)`
)

// repairs are tried in order, so what loses least comes first. One that would
// not change the request is passed over.
var repairs = [...]repair{
	// Our own limit may be more than is left of this conversation's context, or than the model allows.
	{feature: defaultLimit, class: Overflow, subject: (*Request).conversation, onlyInput: true},
	{feature: "max_tokens", pattern: `(use|instead).{0,20}max_completion_tokens|max_completion_tokens.{0,20}instead`},
	{feature: defaultLimit, pattern: `max.?(completion.|output.|new.)?tokens|output tokens`},
	{feature: defaultLimit, pattern: `token`, subject: (*Request).conversation, onlyInput: true},
	{feature: "max_tokens", pattern: `max_completion_tokens`},
	{feature: wholeReplies, pattern: `only.{0,20}stream|stream\W{0,3}(must be|=|to) ?(set to )?.?true|non.stream|支持流式`},

	{feature: bareCalls, pattern: `reasoning_content.{0,60}(missing|must be passed|is required|缺)|(missing|requires?|缺少).{0,20}reasoning_content`},
	{feature: unsignedCalls, pattern: `(missing|without|lacks?|requires?|no) .{0,20}thought.?signature|thought.?signature.{0,20}(missing|required)`},
	{feature: signatures, pattern: `signature`, subject: (*Request).conversation, onlyInput: true},
	{feature: oddIDs, pattern: badID, crashes: true},
	{feature: anyIDs, pattern: badID, crashes: true},
	{feature: unnamedResults, pattern: `function_response\.name|tool (message|result).{0,30}\bname\b|\bname\b.{0,30}tool (message|result)`},
	{feature: repeatedRoles, pattern: outOfTurn, crashes: true},
	{feature: parallelCalls, pattern: `(single|only one|one|multiple|more than one|parallel) (tool|function).?calls?`, crashes: true},
	{feature: systemRole, pattern: `(system|developer)\W{1,3}(role|message|prompt|instruction)s? (is |are )?(not|un)|(not support|unsupported|不支持).{0,20}system|only contain user or assistant`, crashes: true},
	{feature: toolRole, pattern: `roles must alternate|(unknown|unsupported|invalid) role\W{1,4}tool|tool\W{1,3}role (is )?(not|un)|only contain user or assistant`, crashes: true},
	{feature: nullContent, pattern: `\bcontent.{0,60}(null|\bnone|\bnil|string|required|missing)|(null|missing).{0,30}\bcontent`, crashes: true},
	{feature: emptyResults, pattern: isEmpty},
	{feature: emptyContent, pattern: isEmpty},

	{feature: over128Tools, pattern: `(tools|functions|工具).*[^\w.\[]128\b|\b128 ?(tools|functions|个)`},
	{feature: over64Tools, pattern: `(tools|functions|工具).{0,60}[^\w.\[]64\b|\b64 ?(tools|functions|个)`},

	{feature: "reasoning_content", pattern: `reasoning_content`, subject: (*Request).conversation},
	{feature: "reasoning_details", pattern: `reasoning_details`, subject: (*Request).conversation},
	{feature: "extra_content", pattern: `extra_content`, subject: (*Request).conversation},
	{feature: "stream_options", pattern: `stream_options|include_usage`},
	{feature: "prompt_cache_key", pattern: `prompt_cache_key`, subject: (*Request).conversation},
	{feature: "parallel_tool_calls", pattern: `parallel_tool_calls`, subject: func(r *Request) [][]byte { return [][]byte{r.parallel} }},
	{feature: "tool_choice", pattern: `tool.choice`, subject: func(r *Request) [][]byte { return r.withEffort(r.toolChoice(Dialect{}, new(notes))) }},
	{feature: "temperature", pattern: `temperature`, subject: func(r *Request) [][]byte { return r.withEffort(r.sampling.get("temperature")) }},
	{feature: "top_p", pattern: `top_p`, subject: func(r *Request) [][]byte { return r.withEffort(r.sampling.get("top_p")) }},
	{feature: "json_schema", pattern: `json_schema|response.format|structured output`, subject: (*Request).outputFormat},
	{feature: "response_format", pattern: `json_object|response.format|json mode`, subject: (*Request).outputFormat},
	{feature: "reasoning_split", pattern: `reasoning_split`},
	{feature: "thinking", pattern: oldThinking, subject: (*Request).conversation, onlyInput: true},
	{feature: "reasoning_effort", pattern: oldThinking, subject: (*Request).conversation, onlyInput: true},
	{feature: "reasoning", pattern: oldThinking, subject: (*Request).conversation, onlyInput: true},
	{feature: "enable_thinking", pattern: `enable_thinking`, subject: (*Request).effortLevel},
	{feature: "chat_template_kwargs", pattern: `chat_template_kwargs`},
	{feature: "reasoning_effort", pattern: `(reasoning.?)?effort`, subject: (*Request).effortLevel},
	{feature: "thinking", pattern: `thinking|思考`, subject: (*Request).effortLevel},
	{feature: "reasoning_effort", pattern: `thinking|think value|思考`, subject: (*Request).effortLevel},
	{feature: "reasoning", pattern: `\breasoning\b`, subject: (*Request).effortLevel},
	{feature: "reasoning_content", pattern: `\breasoning\b`, subject: (*Request).conversation},

	{feature: "strict", pattern: `\bstrict\b`, subject: (*Request).toolSchemas},
	{feature: looseSchemas, pattern: `moonshot flavored`},
	{feature: looseSchemas, pattern: untyped, subject: (*Request).toolSchemas, onlyInput: true, crashes: true},
	{feature: richSchemas, pattern: badSchema, subject: (*Request).toolSchemas, onlyInput: true, crashes: true},

	{feature: "detail", pattern: `\bdetail\b`, subject: (*Request).images},
	{feature: allImages, class: NoImages},
	{feature: someImages, class: NoImages, subject: (*Request).images, onlyInput: true},
	{feature: someImages, pattern: picture + `|base64`, subject: (*Request).images, onlyInput: true, crashes: true},
}

// answers reports whether the failure is a complaint that the repair is for.
func (p *repair) answers(f *Failure) bool {
	switch {
	case p.class != Other:
		return f.Class == p.class
	case f.said == "" || f.Class.isLimit() || f.Class == Overflow || !matches(p.pattern, f.said) || matches(badGeneration, f.said):
		return false
	case f.Status > http.StatusBadGateway || f.Class == Outage && matches(busy+`|(un|not )available|time(d )?out|超时`, f.said):
		return false // the next try may work by luck, and the repair would then be remembered
	case f.Status >= http.StatusInternalServerError: // mostly an outage, whose words mean nothing
		return p.crashes || p.lackedOutright(f, nil)
	default:
		return f.Class != Outage && f.Status != http.StatusUnauthorized && f.Status != http.StatusForbidden
	}
}

// lackedOutright tells "there is no such field" from "that value is wrong".
func (p *repair) lackedOutright(f *Failure, subject [][]byte) bool {
	const (
		lacks   = `(unknown|unrecogni[sz]ed|unsupported|unexpected|no such|(not|n't|cannot) (support|accept|allow|take)|不支持|未知)`
		isAlien = `(unsupported|unavailable|unknown|unrecogni[sz]ed|not (a )?(supported|permitted|allowed|accepted|recogni[sz]ed|known|valid field)|extra (inputs|fields)|不支持)`
		ofValue = `value|between|range|one of|must be|should be|invalid schema|\bwhen\b|\bwhile\b|\bmode\b|together|disabl|取值`
		short   = 64
	)
	if p.onlyInput || matches(ofValue, f.said) {
		return false
	}
	if len(subject) > 0 && len(subject[0]) > 0 && len(subject[0]) < short {
		value := strings.ToValidUTF8(strings.ToLower(strings.Trim(string(subject[0]), `"`)), "")
		if quotesIt, _ := regexp.MatchString(`(^|[^\w.])`+regexp.QuoteMeta(value)+`\W`, f.said); quotesIt {
			return false
		}
	}
	name := `(` + p.pattern + `)`
	return matches(lacks+`[^.]{0,32}`+name+`|`+name+`\W*(\w+ ){0,2}`+isAlien, f.said)
}

func (r *Request) withEffort(value []byte) [][]byte { return [][]byte{value, []byte(r.effort)} }

func (r *Request) effortLevel() [][]byte { return [][]byte{[]byte(r.effort)} }

func (r *Request) outputFormat() [][]byte { return [][]byte{r.format.json()} }

// conversation returns what stays the same from one turn to the next.
func (r *Request) conversation() [][]byte {
	values := [][]byte{[]byte(r.cacheKey)}
	if len(r.history.messages) > 0 {
		for _, t := range textsOf(r.history.messages[0].content) {
			values = append(values, t)
		}
	}
	return values
}

func (r *Request) toolSchemas() (schemas [][]byte) {
	for _, t := range r.tools.list {
		schemas = append(schemas, t.parameters)
	}
	return schemas
}

// images returns the URLs of the images, in the order in which they are sent.
func (r *Request) images() (urls [][]byte) {
	add := func(parts []part) {
		for _, p := range parts {
			if len(p.image) > 0 {
				urls = append(urls, p.image)
			}
		}
	}
	for _, m := range r.history.messages {
		if !m.assistant {
			add(m.content)
		}
		for _, c := range m.calls {
			add(c.result)
		}
	}
	return urls
}
