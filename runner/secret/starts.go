package secret

import "fcb/runner/secret/mark"

// pairs is the set of the two bytes with which a secret can begin, however it is written.
type pairs [256][256 / 8]byte

func (p *pairs) add(secret string) {
	for i := range 256 {
		c := byte(i)
		if len(secret) == 1 || c == secret[1] || !mark.Plain(string([]byte{c})) {
			p[secret[0]][c/8] |= 1 << (c % 8)
		}
		p['&'][c/8] |= 1 << (c % 8) // a character reference
	}
}

// next returns the first offset, from a given one on, of such a pair or of the last byte.
func (p *pairs) next(text string, from int) int {
	for ; from < len(text)-1; from++ {
		if c := text[from+1]; p[text[from]][c/8]&(1<<(c%8)) != 0 {
			break
		}
	}
	return from
}

// nextStart returns the first offset, from a given one on, at which a secret
// may begin, or else len(text). It spares a search nearly all of a text.
func (s *set) nextStart(text string, from int) int {
	for i := s.pairs.next(text, from); i < len(text); i = s.pairs.next(text, i+1) {
		for _, secret := range s.secrets {
			if text[i] == '&' || text[i] == secret[0] && !plainlyDiffers(text[i:], secret) {
				return i
			}
		}
	}
	return len(text)
}

// plainlyDiffers reports whether text departs from a secret before any mark comes.
func plainlyDiffers(text, secret string) bool {
	for i := 0; i < min(len(text), len(secret)) && mark.Plain(text[i:]); i++ {
		if text[i] != secret[i] {
			return i == 0 || secret[i-1] != ' ' // white space can go on
		}
	}
	return false
}
