package apicompat

import (
	"bytes"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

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

// characters decodes streamed text. A provider that cuts between tokens may cut
// a character in two: between its bytes, or the halves of a surrogate pair.
type characters struct {
	held  text
	plain []byte
}

// decode returns the whole characters so far, which are valid until the next call.
func (c *characters) decode(t text) []byte {
	if len(c.held) > 0 {
		t = append(c.held, t...)
	}
	whole := len(t) - unfinished(t)
	c.plain = t[:whole].appendPlain(c.plain[:0])
	c.held = append(c.held[:0], t[whole:]...)
	return c.plain
}

// unfinished returns the length of the partial character that t ends in.
func unfinished(t text) int {
	const escapeLength = len(`\ud83d`)
	if at := len(t) - escapeLength; at >= 0 && t[at] == '\\' && t[at+1] == 'u' && t[at+2]|0x20 == 'd' &&
		bytes.IndexByte([]byte("89abAB"), t[at+3]) >= 0 && (at-len(bytes.TrimRight(t[:at], `\`)))%2 == 0 {
		return escapeLength
	}
	for n := 1; n < utf8.UTFMax && n <= len(t); n++ {
		if tail := t[len(t)-n:]; utf8.RuneStart(tail[0]) {
			if utf8.FullRune(tail) {
				break
			}
			return n
		}
	}
	return 0
}
