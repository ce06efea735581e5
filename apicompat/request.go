// Package apicompat translates between the Responses API, which Codex speaks,
// and Chat Completions, which most providers offer. It does no I/O.
//
// [ParseRequest] reads a Responses request, [Request.Chat] writes it for a
// provider's [Dialect], and a [Reply] turns the provider's answer back.
package apicompat

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-faster/jx"
)

// MaxBytes bounds a request, and the content of a reply.
const MaxBytes = 64 << 20

// ErrTooLarge is the error for a request of more than [MaxBytes].
var ErrTooLarge = errors.New("the request is larger than 64 MiB")

// Request is a Responses request, repaired and ready to be written as Chat.
// It refers to the bytes that it was parsed from.
type Request struct {
	Model  string
	Stream bool

	tools    *registry
	history  history
	choice   choice
	effort   string
	cacheKey string // prompt_cache_key
	format   fields // text.format
	limit    jx.Raw // max_output_tokens
	parallel jx.Raw // parallel_tool_calls
	sampling fields // options that both APIs spell alike
	notes    notes
}

// notes lists what the translation drops or changes, each remark once.
type notes []string

func (n *notes) addf(format string, args ...any) {
	const enough = 100
	if note := fmt.Sprintf(format, args...); len(*n) < enough && !slices.Contains(*n, note) {
		*n = append(*n, note)
	}
}

// ParseRequest reads a Responses request. Any error is the caller's fault, and
// names its position or the tools involved.
func ParseRequest(data []byte) (*Request, error) {
	if len(data) > MaxBytes {
		return nil, ErrTooLarge
	}
	r := &Request{tools: newRegistry()}
	r.history = newHistory(r.tools, &r.notes)
	d := newDecoder(data)
	instructions, own := r.decode(d)
	if err := d.end(); err != nil {
		return nil, locate(data, err)
	}
	if r.Model == "" {
		return nil, errors.New(`"model" is missing`)
	}
	if len(instructions) > 0 {
		r.history.system = slices.Insert(r.history.system, 0, instructions)
	}
	if len(r.history.system)+len(r.history.messages) == 0 {
		return nil, errors.New(`"input" is missing or empty: this is not a Responses request`)
	}
	if err := r.tools.fill(own, r.history.declared, &r.notes); err != nil {
		return nil, err
	}
	r.choice.narrow(r.tools, &r.notes)
	return r, nil
}

func (r *Request) decode(d *decoder) (instructions text, tools []declaration) {
	for key := range d.object {
		switch string(key) {
		case "model":
			r.Model = d.string()
		case "stream":
			r.Stream = d.bool()
		case "instructions":
			instructions = d.text()
		case "input":
			r.history.decode(d)
		case "tools":
			tools = decodeTools(d, true)
		case "tool_choice":
			r.choice = decodeChoice(d, true)
		case "parallel_tool_calls":
			if d.at(jx.Bool) {
				r.parallel = d.raw()
			}
		case "max_output_tokens":
			if limit := d.int(); limit > 0 {
				r.limit = strconv.AppendInt(nil, int64(limit), 10)
			}
		case "temperature", "top_p":
			r.sampling.set(string(key), d.number())
		case "reasoning":
			r.effort = inspect(d.member("effort")).string()
		case "text":
			options := fieldsOf(d.raw())
			r.format = fieldsOf(options.get("format"))
			if options.get("verbosity") != nil {
				r.notes.addf(`dropped the option "text.verbosity"`)
			}
		case "previous_response_id", "conversation":
			if value := d.raw(); len(value) > len(`""`) {
				d.check(&valueError{value, fmt.Sprintf("%q: %s", key, stateless)})
			}
		case "prompt_cache_key":
			r.cacheKey = d.string()
		case "store", "include", "client_metadata": // nothing that a model sees
			d.skip()
		default:
			if d.raw() != nil {
				r.notes.addf("dropped the option %q", key)
			}
		}
	}
	return instructions, tools
}

const stateless = `the gateway stores nothing, so send the whole history in "input"`
