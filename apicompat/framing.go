package apicompat

import (
	"bytes"
	"cmp"

	"github.com/go-faster/jx"
)

// framing is the state of cutting a provider's body into chunks.
type framing struct {
	pending []byte // an unfinished line, or all of a body that is not a stream
	begun   bool   // a line has shown that this is a stream
	whole   bool   // the first line has shown that it is not
	event   []byte // data that did not parse, as the first of several lines would not
	isError bool   // this event is named "error"
}

// Feed takes the next bytes of the provider's body.
func (r *Reply) Feed(data []byte) {
	f := &r.framing
	for len(data) > 0 && r.status == "" {
		line, rest, complete := bytes.Cut(data, []byte("\n"))
		if !complete || f.whole {
			f.pending = append(f.pending, data...)
			break
		}
		if len(f.pending) > 0 {
			line = append(f.pending, line...)
			f.pending = line[:0]
		}
		r.line(line)
		data = rest
	}
	if len(f.pending)+len(f.event) > MaxBytes {
		r.Fail(tooLong())
	}
}

// End takes the end of the body, with the error that cut it, if any.
func (r *Reply) End(cut error) {
	f := &r.framing
	if r.status == "" && !f.whole {
		last := f.pending
		f.pending = nil
		r.line(last)
		if f.isError || jx.Valid(f.event) {
			r.endEvent()
		}
	}
	switch {
	case r.status != "":
	case cut != nil && !r.Finished():
		r.Fail(Transient("the provider's reply was cut off: %v", cut))
	case f.whole:
		r.wholeBody(f.pending)
	case r.Finished():
		r.conclude()
	case !f.begun:
		r.Fail(Transient("the provider sent an empty reply"))
	default:
		r.Fail(Transient("the provider's stream ended before the reply did"))
	}
}

func (r *Reply) wholeBody(body []byte) {
	if err := r.chunk.decode(&r.decoder, body); err != nil || !r.chunk.chosen && !r.chunk.failed {
		r.Fail(Transient("the provider's reply is not a chat completion (is the base URL right?): %s", validText(body)))
		return
	}
	r.apply(body)
	if r.status == "" {
		r.conclude()
	}
}

func (r *Reply) line(line []byte) {
	f := &r.framing
	if !f.begun {
		line = bytes.TrimPrefix(line, []byte("\uFEFF"))
	}
	line = bytes.TrimSpace(line)
	if len(line) == 0 {
		r.endEvent()
		return
	}
	name, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimSpace(value)
	switch string(name) {
	case "data":
		r.data(value)
	case "event":
		f.isError = string(value) == "error"
	case "error":
		r.Fail(reported(value))
	case "", "id", "retry":
	default:
		if !f.begun {
			f.whole, f.pending = true, append(bytes.Clone(line), '\n')
			return
		}
		// A provider that fails in mid-stream may append its plain error body.
		if line[0] == '{' || len(f.event) > 0 {
			r.data(line)
		}
	}
	f.begun = true
}

// data does not wait for the blank line, which some providers leave out.
func (r *Reply) data(value []byte) {
	f := &r.framing
	switch {
	case string(value) == "[DONE]":
		r.endEvent()
		if r.status == "" {
			r.conclude()
		}
	case len(f.event) > 0 || f.isError || r.chunk.decode(&r.decoder, value) != nil:
		if len(f.event)+len(value) > 0 {
			f.event = append(append(f.event, value...), '\n')
		}
	default:
		r.apply(value)
	}
}

func (r *Reply) endEvent() {
	f := &r.framing
	event, isError := f.event, f.isError
	f.event, f.isError = nil, false
	switch {
	case len(event) == 0:
	case isError:
		r.Fail(reported(event))
	case r.chunk.decode(&r.decoder, event) == nil:
		r.apply(event)
	case bytes.IndexByte(event, '{') >= 0: // anything else is a ping
		r.Fail(Transient("the provider sent a malformed event: %s", validText(event)))
	}
}

func validText(data []byte) string {
	return cmp.Or(string(bytes.ToValidUTF8(bytes.TrimSpace(data), []byte("?"))), "(nothing)")
}
