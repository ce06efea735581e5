package apicompat

import (
	"bytes"
)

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
