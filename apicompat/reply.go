package apicompat

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"strings"

	"github.com/go-faster/jx"
)

// Reply translates a provider's answer to one request. Feed it the body, a
// stream or a whole JSON reply, in pieces of any size, then call End. Its
// Output is events if the request asked for a stream, else one response.
//
// A Reply does not refer to the request's bytes, and is not safe for concurrent use.
type Reply struct {
	// Redact, if set, edits the message of a failure before it is written.
	Redact func(string) string

	tools   *registry
	usedIDs map[string]int
	prompt  promptSize
	out     events

	framing framing
	decoder decoder
	chunk   chunk

	answer, reasoning characters
	tags              thinkTags
	details           details
	calls             drafts
	size              int // of the content so far
	ending            ending
	finish            string // the provider's word for it
	usage             *Usage
	reasoningField    string // the provider's name for reasoning
	progress          int    // how many chunks have moved the reply on
	thought, spoke    bool

	status  string // set once the reply has ended
	failure *Failure
}

// NewReply begins the reply to r.
func (r *Request) NewReply() *Reply {
	reply := &Reply{tools: r.tools, usedIDs: r.history.ids, prompt: r.promptSize()}
	reply.out.begin(r.Model, r.Stream, r.settings())
	return reply
}

// Output returns what has become ready since the last call. The bytes are valid
// until the next call of any method.
func (r *Reply) Output() []byte {
	ready := r.out.Buf
	r.out.Reset()
	return ready
}

// Status is "completed", "incomplete" or "failed" once the reply has ended, and empty before.
func (r *Reply) Status() string { return r.status }

// Failure says why the reply failed, if it did.
func (r *Reply) Failure() *Failure { return r.failure }

// Finished reports whether the model has said that it is done. Only usage can follow.
func (r *Reply) Finished() bool { return r.ending != notEnded }

// Progress grows whenever the model gets further. Comments, pings and empty chunks leave it as it is.
func (r *Reply) Progress() int { return r.progress }

// Retract takes back a failure that came before any progress and returns it, so that
// the reply can be fed another answer. It must precede the next call of Output.
func (r *Reply) Retract() *Failure {
	failure := r.failure
	if failure == nil || r.progress > 0 {
		return nil
	}
	r.out.retractEnd()
	*r = Reply{Redact: r.Redact, tools: r.tools, usedIDs: r.usedIDs, prompt: r.prompt, out: r.out}
	return failure
}

// Usage returns the provider's token counts, which are zero if it gave none.
func (r *Reply) Usage() Usage { return *cmp.Or(r.usage, new(Usage)) }

// KeepAlive adds an event that resets Codex's idle timer, which a comment does not.
func (r *Reply) KeepAlive() {
	if r.status == "" {
		r.out.progress("response.in_progress")
	}
}

// Fail ends the reply in failure. An unfinished item stays so, which keeps it
// out of the history that Codex retries with.
func (r *Reply) Fail(f *Failure) {
	if r.status != "" {
		return
	}
	if r.Redact != nil {
		f.Message = r.Redact(f.Message)
	}
	r.status, r.failure = "failed", f
	r.out.end(outcome{status: r.status, failure: f, usage: r.usage})
}

// apply takes in the chunk that has just been decoded from data.
func (r *Reply) apply(data []byte) {
	c := &r.chunk
	if c.failed {
		r.Fail(reported(data))
		return
	}
	before := r.size
	if c.details != nil {
		if readable := r.details.add(c.details); len(c.reasoning) == 0 {
			c.reasoning = readable
		}
	}
	if len(c.reasoning) > 0 {
		r.reasoningField = cmp.Or(r.reasoningField, c.field)
		r.say(r.reasoning.decode(c.reasoning), nil)
	}
	if len(c.content) > 0 {
		r.say(r.tags.split(r.answer.decode(c.content)))
	}
	for _, f := range c.calls {
		r.calls.add(f, r.tools)
		r.size += len(f.id) + len(f.name) + len(f.arguments) + len(f.extra)
	}
	if c.usage != nil {
		if usage := decodeUsage(c.usage); usage.Total > 0 {
			r.usage = &usage
		}
	}
	r.size += len(c.content) + len(c.reasoning)
	if r.size > before || len(c.details) > len("[]") {
		r.progress++
	}
	if r.size > before && r.ending <= calledTools {
		r.ending = notEnded // the model went on, so the stream can still be cut
	}
	if len(c.finish) > 0 {
		r.noteFinish(strings.ToLower(string(c.finish)))
	}
	r.size += len(c.details)
	if r.size > MaxBytes || r.out.index+len(r.calls.list) > maxEntries {
		r.Fail(tooLong())
	}
}

// noteFinish keeps the worst reason, so that a later one cannot hide that the reply was cut short.
func (r *Reply) noteFinish(reason string) {
	if e := endingOf(reason); e > r.ending {
		r.ending, r.finish = e, reason
		r.progress++
	}
}

func tooLong() *Failure {
	return newFailure(Other, http.StatusBadGateway, "the provider's reply is larger than 64 MiB or 500,000 items")
}

func (r *Reply) say(reasoning, answer []byte) {
	r.thought, r.spoke = r.thought || len(reasoning) > 0, r.spoke || len(answer) > 0
	r.out.delta(&reasoningProse, reasoning)
	r.out.delta(&messageProse, answer)
}

// conclude ends a reply that the provider says is whole.
func (r *Reply) conclude() {
	r.say(r.tags.rest())
	if f := r.prompt.cut(r.Usage()); f != nil {
		r.Fail(f)
		return
	}
	end := outcome{status: "completed", usage: r.usage}
	switch r.ending {
	case atTokenLimit:
		end.status, end.reason = "incomplete", "max_output_tokens"
	case filtered:
		end.status, end.reason = "incomplete", "content_filter"
	default:
		if f := r.fault(); f != nil {
			r.Fail(f)
			return
		}
	}
	r.out.closeProse(end.status)
	if end.status == "completed" {
		r.sendCalls()
	}
	r.status = end.status
	r.out.end(end)
}

// fault finds the failure in a reply that looks like a success. A turn without
// a call just ends, so a lost call must not pass.
func (r *Reply) fault() *Failure {
	switch {
	case r.ending == censored:
		return newFailure(Other, http.StatusBadRequest, "the provider's content filter stopped the reply (sensitive)")
	case r.ending == overflowed:
		return newFailure(Overflow, http.StatusBadRequest, "the model's context window is full ("+r.finish+")")
	case r.ending == aborted:
		return Transient("the provider gave up on the reply (%s)", r.finish)
	case len(r.calls.list) == 0 && r.ending == calledTools:
		return Transient("the provider announced a tool call but sent none")
	case r.thought && !r.spoke && len(r.calls.list) == 0:
		return Transient("the model thought, but neither answered nor called a tool")
	case r.size == 0 && !r.Finished():
		return Transient("the provider sent an empty reply")
	}
	for _, d := range r.calls.list {
		if d.name == "" {
			return Transient("the provider sent a tool call without a name")
		}
		if !r.Finished() && d.opens() && !jx.Valid(repairArguments(d.arguments.appendPlain(nil))) {
			return Transient("the provider's reply ended in the middle of a tool call")
		}
	}
	return nil
}

func (r *Reply) sendCalls() {
	if len(r.calls.list) > 0 && len(r.details) > 0 {
		r.out.carrier(r.details.carrier())
	}
	taken := map[string]bool{}
	for _, d := range r.calls.list {
		id := d.id
		if id == "" || taken[id] || r.usedIDs[id] > 0 {
			id = "call_" + rand.Text()
		}
		taken[id] = true
		if d.extra != nil {
			r.out.carrier(append([]byte(extraPrefix), d.extra...))
		}
		t, payload := d.finished(r.tools)
		r.out.call(t, id, payload)
	}
}
