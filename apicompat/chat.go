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
		r.tools.write(&w, d.maxTools)
	}
	w.lit(`,"messages":[`)
	r.history.write(&w, d)
	if schema := r.format.get("schema"); schema != nil && (d.refuses("json_schema") || d.refuses("response_format")) {
		w.next()
		w.texts(`{"role":"user","content":`, text("Give your final answer as nothing but JSON that fits this schema:"), escape(schema))
		w.ObjEnd()
	}
	w.lit(`]}`)
	return append(w.pieces, w.Buf)
}

// Notes says what [Request.Chat] drops, renames or repairs.
func (r *Request) Notes(d Dialect) []string {
	all := slices.Clone(r.notes)
	r.options(d, &all)
	if len(r.tools.direct(d.maxTools)) < len(r.tools.list) {
		all.addf("offered the tools beyond the provider's limit of %d through %q", d.maxTools, overflowName)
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
	if r.Stream || d.streamsOnly {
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
	f = slices.Concat(f, r.sampling, d.thinking(r.effort))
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

func orElse(value, fallback jx.Raw) jx.Raw {
	if value == nil {
		return fallback
	}
	return value
}

func (r *Request) responseFormat(d Dialect) jx.Raw {
	switch kind := string(r.format.get("type")); {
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

func (h *history) write(w *writer, d Dialect) {
	if len(h.system) > 0 {
		w.texts(`{"role":"system","content":`, h.system...)
		w.ObjEnd()
	}
	thinks := d.wantsReasoning
	for _, m := range h.messages {
		if !m.assistant {
			writeUser(w, m.content, d)
			continue
		}
		thinks = thinks || len(m.thought.texts) > 0
		m.writeAssistant(w, d, thinks)
		m.writeResults(w, d)
	}
}

func writeUser(w *writer, content []part, d Dialect) {
	w.next()
	if !hasImage(content) {
		w.texts(`{"role":"user","content":`, textsOf(content)...)
		w.ObjEnd()
		return
	}
	w.lit(`{"role":"user","content":[`)
	for _, p := range content {
		w.next()
		switch {
		case len(p.image) == 0:
			w.texts(`{"type":"text","text":`, p.text)
		case d.refuses("image_url"):
			w.str(`{"type":"text","text":`, "[image left out: the provider refused it]")
		default:
			w.texts(`{"type":"image_url","image_url":{"url":`, p.image)
			if detail := string(p.detail); detail == "low" || detail == "high" {
				w.str(`,"detail":`, detail)
			}
			w.ObjEnd()
		}
		w.ObjEnd()
	}
	w.lit(`]}`)
}

// writeAssistant writes the message itself. A model that thinks wants
// reasoning beside every call, and accepts a placeholder.
func (m *message) writeAssistant(w *writer, d Dialect, thinks bool) {
	w.next()
	w.lit(`{"role":"assistant"`)
	switch texts := textsOf(m.content); {
	case len(texts) > 0:
		w.texts(`,"content":`, texts...)
	case len(m.calls) > 0:
		w.lit(`,"content":null`)
	default:
		w.lit(`,"content":"[image]"`)
	}
	switch {
	case d.refuses("reasoning_content"):
	case len(m.thought.texts) > 0:
		w.texts(`,"reasoning_content":`, m.thought.texts...)
	case thinks && len(m.calls) > 0:
		w.lit(`,"reasoning_content":"(none)"`)
	}
	if m.thought.details != nil && !d.refuses("reasoning_details") {
		w.raw(`,"reasoning_details":`, m.thought.details)
	}
	if len(m.calls) > 0 {
		w.lit(`,"tool_calls":[`)
		for _, c := range m.calls {
			w.next()
			w.str(`{"id":`, c.id)
			w.str(`,"type":"function","function":{"name":`, c.name)
			w.texts(`,"arguments":`, c.arguments)
			w.ObjEnd()
			if c.extra != nil && !d.refuses("extra_content") {
				w.raw(`,"extra_content":`, c.extra)
			}
			w.ObjEnd()
		}
		w.ArrEnd()
	}
	w.ObjEnd()
}

// writeResults answers each call once. Only a user may show images, so those follow.
func (m *message) writeResults(w *writer, d Dialect) {
	var images []part
	for _, c := range m.calls {
		texts := textsOf(c.result)
		if !c.answered {
			texts = append(texts, text("No result: the call was interrupted."))
		}
		if hasImage(c.result) {
			texts = append(texts, text("[its images follow in the next user message]"))
			images = append(images, part{text: escape("Images from the tool call " + c.id + ":")})
			for _, p := range c.result {
				if len(p.image) > 0 {
					images = append(images, p)
				}
			}
		}
		w.str(`,{"role":"tool","tool_call_id":`, c.id)
		w.texts(`,"content":`, texts...)
		w.ObjEnd()
	}
	if len(images) > 0 {
		writeUser(w, images, d)
	}
}
