package apicompat

import (
	"bytes"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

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

// thinkTags takes a leading <think> block out of a reply's text, however its
// tags are split. It holds back leading white space too, which is no message.
type thinkTags struct {
	state tagState
	held  []byte
	blank int // how much of held is known to be white space
}

type tagState int

const (
	beforeText tagState = iota
	inThought
	afterThought
	inText
)

const (
	openTag    = "<think>"
	closeTag   = "</think>"
	whiteSpace = " \t\r\n"
)

// split returns what of the text so far is certainly reasoning, and certainly answer.
func (s *thinkTags) split(piece []byte) (reasoning, answer []byte) {
	if s.state == inText {
		return nil, piece
	}
	s.held = append(s.held, piece...)
	if s.state == beforeText {
		rest := bytes.TrimLeft(s.held[s.blank:], whiteSpace)
		s.blank = len(s.held) - len(rest)
		switch {
		case bytes.HasPrefix(rest, []byte(openTag)):
			s.state, s.held = inThought, rest[len(openTag):]
		case bytes.HasPrefix([]byte(openTag), rest):
			return nil, nil
		default:
			s.state = inText
			return nil, s.held
		}
	}
	if s.state == inThought {
		var closed bool
		reasoning, s.held, closed = bytes.Cut(s.held, []byte(closeTag))
		if !closed {
			if at := bytes.LastIndexByte(reasoning, '<'); at >= 0 && bytes.HasPrefix([]byte(closeTag), reasoning[at:]) {
				reasoning, s.held = reasoning[:at], reasoning[at:]
			}
			return reasoning, nil
		}
		s.state = afterThought
	}
	s.held = bytes.TrimLeft(s.held, whiteSpace)
	if len(s.held) > 0 {
		s.state = inText
	}
	return reasoning, s.held
}

// rest returns what is still held when the reply ends.
func (s *thinkTags) rest() (reasoning, answer []byte) {
	switch {
	case s.state == inThought:
		return s.held, nil
	case s.state == beforeText && s.blank < len(s.held):
		return nil, s.held
	default:
		return nil, nil
	}
}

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
