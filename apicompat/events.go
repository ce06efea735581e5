package apicompat

import (
	"bytes"
	"crypto/rand"
	"slices"
	"strconv"
	"time"

	"github.com/go-faster/jx"
)

// events writes a response, and the events that build it if it is streamed.
// One item is open at a time, because Codex gives every delta to the latest.
type events struct {
	writer
	stream   bool
	id       string
	model    string
	settings []byte // the members that repeat the request
	created  int
	sequence int
	index    int    // of the open or next item
	output   writer // the finished items
	endsAt   int    // where in Buf the response ended

	itemID    string
	open      *prose
	text      []byte // of the open item
	deltaHead []byte // its delta events, up to the sequence number
}

// prose describes an item whose text is streamed.
type prose struct {
	idPrefix   string
	fields     string // of the item, up to its list of parts
	partType   string
	partEvent  string
	textEvent  string
	indexField string
	textFields string // what else its text events must have
}

var (
	messageProse = prose{
		"msg", `,"type":"message","role":"assistant","content":[`, `{"type":"output_text","annotations":[],"logprobs":[],"text":`,
		"response.content_part", "response.output_text", `,"content_index":0`, `,"logprobs":[]`,
	}
	reasoningProse = prose{
		"rs", `,"type":"reasoning","summary":[`, `{"type":"summary_text","text":`,
		"response.reasoning_summary_part", "response.reasoning_summary_text", `,"summary_index":0`, "",
	}
)

// outcome is how a response stands.
type outcome struct {
	status  string
	reason  string // why it is incomplete
	failure *Failure
	usage   *Usage
}

func (e *events) begin(model string, stream bool, settings []byte) {
	e.stream, e.model, e.settings = stream, model, settings
	e.id, e.created = rand.Text(), int(time.Now().Unix())
	if stream {
		e.Grow(4<<10 + 2*len(settings))
	}
	e.progress("response.created")
}

// event writes one event, with the fields that body adds.
func (e *events) event(kind string, body func()) {
	if e.stream {
		e.head(kind)
		body()
		e.tail()
	}
}

// head begins an event, and tail ends it.
func (w *writer) head(kind string) {
	w.lit("event: ")
	w.lit(kind)
	w.str("\ndata: {\"type\":", kind)
}

func (e *events) tail() {
	e.int(`,"sequence_number":`, e.sequence)
	e.lit("}\n\n")
	e.sequence++
}

// progress sends the response so far, the open item included: OpenAI's SDK
// replaces its own copy with it, and goes on adding deltas to that.
func (e *events) progress(kind string) {
	e.event(kind, func() {
		items := writer{Writer: jx.Writer{Buf: slices.Clip(e.output.Buf)}}
		if e.open != nil {
			e.item(&items, "in_progress", e.proseFields)
		}
		e.response(`,"response":`, outcome{status: "in_progress"}, items.Buf)
	})
}

// retractEnd undoes end, whose output must still be in Buf.
func (e *events) retractEnd() {
	e.Buf = e.Buf[:e.endsAt]
	if e.stream {
		e.sequence--
	}
}

func (e *events) end(o outcome) {
	e.endsAt = len(e.Buf)
	if !e.stream {
		e.response("", o, e.output.Buf)
		e.lit("\n")
	}
	e.event("response."+o.status, func() { e.response(`,"response":`, o, e.output.Buf) })
}

func (e *events) response(before string, o outcome, items []byte) {
	e.lit(before)
	e.str(`{"id":`, "resp_"+e.id)
	e.int(`,"object":"response","created_at":`, e.created)
	e.str(`,"model":`, e.model)
	e.str(`,"status":`, o.status)
	e.raw(`,"output":[`, items)
	e.ArrEnd()
	e.Raw(e.settings)
	if o.status == "completed" {
		e.int(`,"completed_at":`, int(time.Now().Unix()))
	} else {
		e.lit(`,"completed_at":null`)
	}
	if o.reason != "" {
		e.str(`,"incomplete_details":{"reason":`, o.reason)
		e.ObjEnd()
	} else {
		e.lit(`,"incomplete_details":null`)
	}
	e.lit(`,"error":`)
	if o.failure != nil {
		o.failure.write(&e.writer)
	} else {
		e.Null()
	}
	if u := o.usage; u != nil {
		e.int(`,"usage":{"input_tokens":`, u.Input)
		e.int(`,"input_tokens_details":{"cached_tokens":`, u.Cached)
		e.int(`},"output_tokens":`, u.Output)
		e.int(`,"output_tokens_details":{"reasoning_tokens":`, u.Reasoning)
		e.int(`},"total_tokens":`, u.Total)
		e.ObjEnd()
	} else {
		e.lit(`,"usage":null`)
	}
	e.ObjEnd()
}

// added opens an item, whose fields body writes.
func (e *events) added(idPrefix string, body func(*writer)) {
	e.itemID = idPrefix + "_" + e.id + "_" + strconv.Itoa(e.index)
	e.event("response.output_item.added", func() {
		e.int(`,"output_index":`, e.index)
		e.str(`,"item":{"status":"in_progress","id":`, e.itemID)
		body(&e.writer)
		e.ObjEnd()
	})
}

// done closes the open item, whose fields body writes.
func (e *events) done(status string, body func(*writer)) {
	item := e.item(&e.output, status, body)
	e.event("response.output_item.done", func() {
		e.int(`,"output_index":`, e.index)
		e.raw(`,"item":`, item)
	})
	e.index++
}

// item adds the open item to a list, and returns it.
func (e *events) item(list *writer, status string, body func(*writer)) []byte {
	list.next()
	start := len(list.Buf)
	list.str(`{"status":`, status)
	list.str(`,"id":`, e.itemID)
	body(list)
	list.ObjEnd()
	return list.Buf[start:]
}

// address writes the fields that tie an event to the open item.
func (e *events) address(w *writer) {
	w.str(`,"item_id":`, e.itemID)
	w.int(`,"output_index":`, e.index)
	if e.open != nil {
		w.lit(e.open.indexField)
	}
}

// valueEvent writes an event that gives the open item one string.
func (e *events) valueEvent(kind, before string, value []byte) {
	e.event(kind, func() {
		e.address(&e.writer)
		e.bytes(before, value)
	})
}

func (e *events) partEvent(phase string) {
	e.event(e.open.partEvent+phase, func() {
		e.address(&e.writer)
		e.lit(`,"part":`)
		e.bytes(e.open.partType, e.text)
		e.ObjEnd()
	})
}

// delta adds text to an item of kind p, which it opens if need be.
func (e *events) delta(p *prose, piece []byte) {
	if len(piece) == 0 {
		return
	}
	if e.open != p {
		e.openProse(p)
	}
	e.text = append(e.text, piece...)
	if e.stream {
		e.Raw(e.deltaHead)
		e.bytes(`,"delta":`, piece)
		e.tail()
	}
}

func (e *events) openProse(p *prose) {
	e.closeProse("completed")
	e.added(p.idPrefix, func(w *writer) { w.lit(p.fields + "]") })
	e.open, e.text = p, e.text[:0]
	e.partEvent(".added")

	var head writer
	head.head(p.textEvent + ".delta")
	e.address(&head)
	head.lit(p.textFields)
	e.deltaHead = head.Buf
}

func (e *events) closeProse(status string) {
	p := e.open
	if p == nil {
		return
	}
	e.valueEvent(p.textEvent+".done", p.textFields+`,"text":`, e.text)
	e.partEvent(".done")
	e.done(status, e.proseFields)
	e.open = nil
}

func (e *events) proseFields(w *writer) {
	w.bytes(e.open.fields+e.open.partType, e.text)
	w.lit("}]")
}

// carrier sends a reasoning item that only holds something for the next request.
func (e *events) carrier(content []byte) {
	empty := func(w *writer) { w.lit(reasoningProse.fields + "]") }
	e.added(reasoningProse.idPrefix, empty)
	e.done("completed", func(w *writer) {
		empty(w)
		w.bytes(`,"encrypted_content":`, bytes.ToValidUTF8(content, nil))
	})
}

// call sends a whole tool call, as the type of item that t was declared for.
func (e *events) call(t *tool, callID string, payload []byte) {
	if t.kind == kindSearch {
		body := func(w *writer) {
			w.str(`,"type":"tool_search_call","execution":"client","call_id":`, callID)
			w.raw(`,"arguments":`, payload)
		}
		e.added("tsc", body)
		e.done("completed", body)
		return
	}
	idPrefix, kind, family, payloadField := "fc", "function_call", "response.function_call_arguments", `,"arguments":`
	if t.kind == kindCustom {
		idPrefix, kind, family, payloadField = "ctc", "custom_tool_call", "response.custom_tool_call_input", `,"input":`
	}
	body := func(payload []byte) func(*writer) {
		return func(w *writer) {
			w.str(`,"type":`, kind)
			w.str(`,"call_id":`, callID)
			w.str(`,"name":`, t.name)
			if t.namespace != "" {
				w.str(`,"namespace":`, t.namespace)
			}
			w.bytes(payloadField, payload)
		}
	}
	e.added(idPrefix, body(nil))
	e.valueEvent(family+".delta", `,"delta":`, payload)
	e.valueEvent(family+".done", payloadField, payload)
	e.done("completed", body(payload))
}
