package apicompat

import (
	"maps"
	"slices"

	"github.com/go-faster/jx"
)

// Chat returns the Chat Completions request, in pieces that share the long
// texts of the original. The same history always gives the same bytes, and
// messages come last, so a longer one extends them.
func (r *Request) Chat(d Dialect) [][]byte {
	w := writer{pieces: make([][]byte, 0, 6*len(r.history.messages)+4*len(r.tools.list)+8)}
	w.Grow(8 << 10)
	w.ObjStart()
	w.members(r.options(d, new(notes)))
	if r.offersTools(d) {
		r.tools.write(&w, d)
	}
	w.lit(`,"messages":[`)
	r.history.write(&w, d, r.formatDemand(d))
	w.lit(`]}`)
	return append(w.pieces, w.Buf)
}

// Notes says what [Request.Chat] drops, renames or repairs.
func (r *Request) Notes(d Dialect) []string {
	all := slices.Clone(r.notes)
	r.options(d, &all)
	if len(r.tools.direct(d.maxTools())) < len(r.tools.list) {
		all.addf("offered the tools beyond the provider's limit of %d through %q", d.maxTools(), overflowName)
	}
	if r.formatDemand(d) != nil {
		all.addf("asked for the output's format in the prompt")
	}
	for _, m := range r.history.messages {
		if slices.ContainsFunc(m.calls, func(c *call) bool { return !c.answered }) {
			all.addf("gave a call that has no output a stand-in result")
		}
	}
	for _, t := range r.tools.list {
		if t.flat != t.name {
			all = append(all, "renamed "+t.String()+" to "+t.flat)
		}
	}
	return all
}

// offersTools is false when withholding the tools is the only way to say "none".
func (r *Request) offersTools(d Dialect) bool {
	return len(r.tools.list) > 0 && (r.choice.mode != "none" || !d.refuses("tool_choice"))
}

// options returns every top-level field but the tools and the messages.
func (r *Request) options(d Dialect, n *notes) fields {
	f := fields{{"model", quote(r.Model)}}
	if r.Stream || d.refuses(wholeReplies) {
		f = append(f, field{"stream", jx.Raw(`true`)}, field{"stream_options", jx.Raw(`{"include_usage":true}`)})
	}
	limit := "max_tokens"
	if d.refuses(limit) {
		limit = "max_completion_tokens"
	}
	f = append(f, field{limit, orElse(r.limit, d.defaultLimit())}, field{"response_format", r.responseFormat(d)})
	if r.offersTools(d) {
		f = append(f, field{"tool_choice", r.toolChoice(d, n)}, field{"parallel_tool_calls", r.parallel})
	}
	f = slices.Concat(f, r.sampling, d.thinking(r.Model, r.effort))
	if r.cacheKey != "" {
		f = append(f, field{"prompt_cache_key", quote(r.cacheKey)})
	}
	for i, option := range f {
		if option.value != nil && d.refuses(option.key) {
			n.addf("dropped %q, which this provider refuses", option.key)
			f[i].value = nil
		}
	}
	for _, key := range slices.Sorted(maps.Keys(d.ExtraBody)) {
		if key != "messages" && key != "tools" {
			f.set(key, inspect(d.ExtraBody[key]).raw())
		}
	}
	return f
}

func (r *Request) responseFormat(d Dialect) jx.Raw {
	switch kind := string(r.format.get("type")); {
	case r.formatInPrompt(d):
		return nil
	case kind == `"json_schema"` && !d.refuses("json_schema"):
		format := fields{
			{"name", orElse(r.format.get("name"), quote("output"))}, {"description", r.format.get("description")},
			{"strict", r.format.get("strict")}, {"schema", r.format.get("schema")},
		}
		return fields{{"type", jx.Raw(kind)}, {"json_schema", format.json()}}.json()
	case kind == `"json_schema"` || kind == `"json_object"`:
		return jx.Raw(`{"type":"json_object"}`)
	default:
		return nil
	}
}

// formatInPrompt reports whether the output's format has to be asked for in words.
// Some servers apply response_format to every reply, so that no tool could be called.
func (r *Request) formatInPrompt(d Dialect) bool {
	return d.refuses("response_format") || len(r.tools.list) > 0 && r.choice.mode != "none"
}

// formatDemand asks for what response_format does not.
func (r *Request) formatDemand(d Dialect) []part {
	const demand = "Give your final answer as nothing but JSON"
	switch schema := r.format.get("schema"); {
	case schema != nil && (r.formatInPrompt(d) || d.refuses("json_schema")):
		return append(plainText(demand+" that fits this schema:"), part{text: escape(schema)})
	case string(r.format.get("type")) == `"json_object"` && r.formatInPrompt(d):
		return plainText(demand + ".")
	default:
		return nil
	}
}
