package apicompat

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// maxDepth bounds the nesting of a free-form value such as a tool's schema.
const maxDepth = 200

// maxEntries bounds a request's items, parts and tools together, and a reply's
// items. Each takes far more memory than the few bytes that can spell it.
const maxEntries = 500_000

// valueError is a well-formed value that cannot stand where it does.
type valueError struct {
	value []byte // a slice of the input, which gives its position
	cause string
}

func (e *valueError) Error() string { return e.cause }

// decoder reads JSON without copying it. The first error sticks and ends every
// loop. Null reads as the zero value of any type.
type decoder struct {
	jx.Decoder
	lenient bool   // a value of the wrong type reads as zero too, and is no error
	key     []byte // the latest one, for errors
	entries int    // of the arrays read so far
	err     error
}

func newDecoder(data []byte) *decoder {
	d := new(decoder)
	d.ResetBytes(data)
	return d
}

// inspect reads data for what it may hold, whatever its shape.
func inspect(data []byte) *decoder {
	d := newDecoder(data)
	d.lenient = true
	return d
}

func (d *decoder) check(err error) {
	if d.err == nil {
		d.err = err
	}
}

// end checks that nothing follows the value, and returns the first error.
func (d *decoder) end() error {
	if d.err == nil && d.Skip() != io.EOF { //nolint:errorlint // a wrapped EOF is a second value, cut short
		return errors.New("more follows the value")
	}
	return d.err
}

// at reports whether the next value has the wanted type, and skips it if not.
func (d *decoder) at(want jx.Type) bool {
	got := d.Next()
	if got == want {
		return true
	}
	if value := d.raw(); got != jx.Null && !d.lenient {
		subject := "the request"
		if d.key != nil {
			subject = fmt.Sprintf("%q", d.key)
		}
		d.check(&valueError{value, fmt.Sprintf("%s: want %s, got %s", subject, want, got)})
	}
	return false
}

// object yields each key; the loop's body must read or skip its value.
func (d *decoder) object(yield func(key []byte) bool) {
	if !d.at(jx.Object) {
		return
	}
	fields, err := d.ObjIter()
	d.check(err)
	for d.err == nil && fields.Next() {
		d.key = fields.Key()
		if !yield(d.key) {
			return
		}
	}
	d.check(fields.Err())
}

// array yields once per element; the loop's body must read or skip it.
func (d *decoder) array(yield func() bool) {
	if !d.at(jx.Array) {
		return
	}
	key := d.key
	elements, err := d.ArrIter()
	d.check(err)
	for d.err == nil && elements.Next() {
		d.entries++
		if d.entries > maxEntries && !d.lenient {
			d.check(&valueError{d.raw(), fmt.Sprintf("more than %d items, parts and tools", maxEntries)})
			return
		}
		d.key = key
		if !yield() {
			return
		}
	}
	d.check(elements.Err())
}

// raw returns the next value as it is written, or nil for null.
func (d *decoder) raw() jx.Raw {
	kind := d.Next()
	value, err := d.Raw()
	d.check(err)
	if (kind == jx.Object || kind == jx.Array) && tooDeep(value) {
		d.check(&valueError{value, fmt.Sprintf("nested more than %d levels deep", maxDepth)})
	}
	if kind == jx.Null || d.err != nil {
		return nil
	}
	return value
}

func (d *decoder) skip() { d.raw() }

func (d *decoder) text() text {
	if !d.at(jx.String) {
		return nil
	}
	quoted, err := d.Raw()
	if err != nil {
		d.check(err)
		return nil
	}
	return text(quoted[1 : len(quoted)-1 : len(quoted)-1])
}

// word reads a short string that is compared but not kept.
func (d *decoder) word() []byte {
	if !d.at(jx.String) {
		return nil
	}
	word, err := d.StrBytes()
	d.check(err)
	return word
}

func (d *decoder) string() string { return string(d.word()) }

func (d *decoder) bool() bool { return d.at(jx.Bool) && string(d.raw()) == "true" }

func (d *decoder) number() jx.Raw {
	if !d.at(jx.Number) {
		return nil
	}
	return d.raw()
}

func (d *decoder) int() int {
	if !d.at(jx.Number) {
		return 0
	}
	n, err := d.Float64()
	d.check(err)
	return int(n)
}

// tooDeep reports whether a well-formed value nests beyond maxDepth.
func tooDeep(value []byte) bool {
	if len(value) < 2*maxDepth || bytes.Count(value, []byte("{"))+bytes.Count(value, []byte("[")) <= maxDepth {
		return false
	}
	var n nesting
	for _, c := range value {
		n.step(c)
		if n.depth > maxDepth {
			return true
		}
	}
	return false
}

// nesting follows the brackets and strings of JSON, a byte at a time.
type nesting struct {
	depth           int
	quoted, escaped bool
}

func (n *nesting) step(c byte) {
	switch {
	case n.escaped || c == '\\':
		n.escaped = !n.escaped
	case c == '"':
		n.quoted = !n.quoted
	case n.quoted:
	case c == '{' || c == '[':
		n.depth++
	case c == '}' || c == ']':
		n.depth--
	}
}

func isObject(data []byte) bool { return jx.Raw(data).Type() == jx.Object && jx.Valid(data) }

// member reads an object for the sake of one of its values.
func (d *decoder) member(name string) (value jx.Raw) {
	for key := range d.object {
		if found := d.raw(); string(key) == name {
			value = found
		}
	}
	return value
}

// locate gives a decoding error its line and column.
func locate(data []byte, err error) error {
	if len(bytes.TrimSpace(data)) == 0 {
		return errors.New("the request is empty")
	}
	// The standard decoder words syntax errors better.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(struct{}))); ok {
		return errorAt(data, int(syntax.Offset)-1, "invalid JSON: "+syntax.Error())
	}
	if bad, ok := errors.AsType[*valueError](err); ok {
		return errorAt(data, cap(data)-cap(bad.value), bad.cause)
	}
	return fmt.Errorf("invalid JSON: %w", err)
}

func errorAt(data []byte, offset int, cause string) error {
	before := data[:min(max(offset, 0), len(data))]
	line := before[bytes.LastIndexByte(before, '\n')+1:]
	return fmt.Errorf("line %d, column %d: %s", 1+bytes.Count(before, []byte("\n")), 1+utf8.RuneCount(line), cause)
}
