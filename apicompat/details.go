package apicompat

import (
	"bytes"

	"github.com/go-faster/jx"
)

// These prefixes mark an encrypted_content that carries something of the
// provider's. Codex sends it back verbatim, so the gateway needs no memory.
const (
	detailsPrefix = "fcb.reasoning_details:"
	extraPrefix   = "fcb.extra_content:" // of the call that follows
)

// carried returns the JSON behind prefix in an encrypted_content, or nil.
func carried(encrypted text, prefix string, want jx.Type) jx.Raw {
	if rest, ok := bytes.CutPrefix(encrypted, []byte(prefix)); ok {
		if value := jx.Raw(text(rest).appendPlain(nil)); value.Type() == want && jx.Valid(value) {
			return value
		}
	}
	return nil
}

// details gathers a reply's reasoning_details, which may hold signatures that
// the provider wants back beside the tool calls.
type details []detail

type detail struct {
	fields fields
	key    string // of its text, if it has any
	text   text
}

// add merges a chunk's list into those before, and returns its text.
func (ds *details) add(list jx.Raw) (readable text) {
	d := inspect(list)
	for range d.array {
		piece := detail{fields: fieldsOf(bytes.Clone(d.raw()))}
		for _, key := range [...]string{"summary", "text"} {
			if value := piece.fields.get(key); value.Type() == jx.String {
				piece.key, piece.text = key, inspect(value).text()
			}
		}
		readable = append(readable, piece.text...)
		if n := len(*ds); n > 0 && (*ds)[n-1].continuedBy(piece) {
			(*ds)[n-1].merge(piece)
		} else if len(piece.fields) > 0 {
			*ds = append(*ds, piece)
		}
	}
	return readable
}

func (d *detail) continuedBy(piece detail) bool {
	same := func(key string) bool { return bytes.Equal(d.fields.get(key), piece.fields.get(key)) }
	return d.key != "" && same("type") && same("index") && len(d.fields)+len(piece.fields) < 32
}

func (d *detail) merge(piece detail) {
	d.text = append(d.text, piece.text...)
	for _, member := range piece.fields {
		if member.value != nil && string(member.value) != `""` {
			d.fields.set(member.key, member.value)
		}
	}
}

// carrier returns the encrypted_content that holds the details.
func (ds details) carrier() []byte {
	var w writer
	w.lit(detailsPrefix + "[")
	for _, d := range ds {
		if d.key != "" {
			d.fields.set(d.key, quote(d.text.String()))
		}
		w.next()
		w.Raw(d.fields.json())
	}
	w.ArrEnd()
	return w.Buf
}
