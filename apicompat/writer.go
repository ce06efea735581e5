package apicompat

import (
	"github.com/go-faster/jx"
)

// writer appends JSON. Its methods take the literal JSON that precedes a value.
type writer struct {
	jx.Writer
	pieces [][]byte // what precedes Buf, once long texts have been lent; nil if they are copied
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

// optional writes a string, or null for an empty one.
func (w *writer) optional(before, value string) {
	if value == "" {
		w.lit(before + "null")
	} else {
		w.str(before, value)
	}
}
