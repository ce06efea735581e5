package apicompat

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// MaxDepth bounds the nesting of a free-form value such as a tool's schema.
const MaxDepth = 200

// maxEntries bounds a request's items, parts and tools together, and a reply's
// items. Each takes far more memory than the few bytes that can spell it.
const maxEntries = 500_000

// text is the inside of a JSON string, escapes and all. Nearly all of a
// request is text that moves to the output unchanged, so it is never decoded.
type text []byte

// escape turns plain bytes into text.
func escape[T ~string | ~[]byte](plain T) text {
	var w jx.Writer
	w.ByteStr([]byte(plain))
	return w.Buf[1 : len(w.Buf)-1]
}

// appendPlain appends the valid UTF-8 that t stands for.
func (t text) appendPlain(dst []byte) []byte {
	if !utf8.Valid(t) {
		t = bytes.ToValidUTF8(t, []byte(string(utf8.RuneError)))
	}
	if bytes.IndexByte(t, '\\') < 0 {
		return append(dst, t...)
	}
	// Quote t behind dst, then decode it in place: plain bytes are never longer.
	quoted := append(append(append(dst, '"'), t...), '"')
	var d jx.Decoder
	d.ResetBytes(quoted[len(dst):])
	plain, _ := d.StrAppend(quoted[:len(dst)]) // t was validated when it was read
	return plain
}

func (t text) String() string { return string(t.appendPlain(make([]byte, 0, len(t)+2))) }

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
	lenient bool   // so does a value of the wrong type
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
		d.check(&valueError{value, fmt.Sprintf("nested more than %d levels deep", MaxDepth)})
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

// tooDeep reports whether a well-formed value nests beyond MaxDepth.
func tooDeep(value []byte) bool {
	if len(value) < 2*MaxDepth || bytes.Count(value, []byte("{"))+bytes.Count(value, []byte("[")) <= MaxDepth {
		return false
	}
	var n nesting
	for _, c := range value {
		n.step(c)
		if n.depth > MaxDepth {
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

// field is a member of an object whose keys are not known in advance.
type field struct {
	key   string
	value jx.Raw // nil for null
}

// fields is an object that keeps its order, so that output is reproducible.
type fields []field

func fieldsOf(object []byte) fields {
	if len(object) == 0 {
		return nil
	}
	all := make(fields, 0, 4)
	d := inspect(object)
	for key := range d.object {
		all = append(all, field{string(key), d.raw()})
	}
	return all
}

func (f fields) get(key string) jx.Raw {
	for _, member := range f {
		if member.key == key {
			return member.value
		}
	}
	return nil
}

func (f *fields) set(key string, value jx.Raw) {
	for i, member := range *f {
		if member.key == key {
			(*f)[i].value = value
			return
		}
	}
	*f = append(*f, field{key, value})
}

// json encodes the members that are not null.
func (f fields) json() jx.Raw {
	var w writer
	w.ObjStart()
	w.members(f)
	w.ObjEnd()
	return w.Buf
}

func quote(s string) jx.Raw {
	var w jx.Writer
	w.Str(s)
	return w.Buf
}

// writer appends JSON. Its methods take the literal JSON that precedes a value.
type writer struct {
	jx.Writer
	pieces [][]byte // what precedes Buf, once long texts have been lent; nil if they are copied
}

// lend adds a long text by reference, if the writer collects pieces.
func (w *writer) lend(t text) {
	const worthIt, block = 128, 8 << 10
	if w.pieces == nil || len(t) < worthIt {
		w.Raw(t)
		return
	}
	w.pieces = append(w.pieces, w.Buf, t)
	w.Buf = w.Buf[len(w.Buf):]
	if cap(w.Buf) < block/16 {
		w.Buf = make([]byte, 0, block)
	}
}

func (w *writer) lit(json string) { w.Buf = append(w.Buf, json...) }

func (w *writer) str(before, value string) {
	w.lit(before)
	w.Str(value)
}

func (w *writer) bytes(before string, value []byte) {
	w.lit(before)
	w.ByteStr(value)
}

func (w *writer) int(before string, value int) {
	w.lit(before)
	w.Int(value)
}

func (w *writer) raw(before string, value []byte) {
	w.lit(before)
	w.Raw(value)
}

// texts writes one string: the pieces, with a line break between them.
func (w *writer) texts(before string, pieces ...text) {
	w.lit(before)
	w.lit(`"`)
	for i, piece := range pieces {
		if i > 0 {
			w.lit(`\n`)
		}
		w.lend(piece)
	}
	w.lit(`"`)
}

// next writes a comma unless an array or object has just been opened.
func (w *writer) next() {
	if n := len(w.Buf); n > 0 && w.Buf[n-1] != '[' && w.Buf[n-1] != '{' {
		w.Comma()
	}
}

func (w *writer) members(f fields) {
	for _, member := range f {
		if member.value != nil {
			w.next()
			w.FieldStart(member.key)
			w.Raw(member.value)
		}
	}
}
