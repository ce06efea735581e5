package apicompat

import (
	"cmp"

	"github.com/go-faster/jx"
)

// settings returns the members that repeat the request in a response, which
// Open Responses requires. Tools go by name and long texts are null: they
// would be sent back several times, to a caller that has them.
func (r *Request) settings() []byte {
	var w writer
	w.Grow(512 + 96*len(r.tools.list))
	w.lit(`,"tools":[`)
	for _, t := range r.tools.list {
		w.next()
		w.str(`{"type":"function","description":null,"parameters":null,"name":`, t.flat)
		w.lit(`,"strict":`)
		w.Bool(t.strict)
		w.ObjEnd()
	}
	w.ArrEnd()
	if target := r.choice.target(r.tools); target != nil {
		w.str(`,"tool_choice":{"type":"function","name":`, target.flat)
		w.ObjEnd()
	} else {
		w.str(`,"tool_choice":`, cmp.Or(r.choice.mode, "auto"))
	}
	w.raw(`,"parallel_tool_calls":`, orElse(r.parallel, jx.Raw("true")))
	w.raw(`,"temperature":`, orElse(r.sampling.get("temperature"), jx.Raw("1")))
	w.raw(`,"top_p":`, orElse(r.sampling.get("top_p"), jx.Raw("1")))
	w.raw(`,"max_output_tokens":`, orElse(r.limit, jx.Raw("null")))
	w.optional(`,"prompt_cache_key":`, r.cacheKey)
	w.optional(`,"reasoning":{"summary":null,"effort":`, r.effort)
	kind := cmp.Or(inspect(r.format.get("type")).string(), "text")
	w.str(`},"text":{"format":{"type":`, kind)
	if kind == "json_schema" {
		w.str(`,"description":null,"schema":null,"name":`, inspect(r.format.get("name")).string())
		w.lit(`,"strict":`)
		w.Bool(inspect(r.format.get("strict")).bool())
	}
	w.lit(`}},"instructions":null,"previous_response_id":null,"truncation":"disabled","presence_penalty":0,"frequency_penalty":0,` +
		`"top_logprobs":0,"max_tool_calls":null,"store":false,"background":false,"service_tier":"default","metadata":{},"safety_identifier":null`)
	return w.Buf
}
