package secret

import (
	"cmp"
	"slices"
	"strings"

	"fcb/runner/secret/mark"
)

type span struct{ start, end int }

// attempt is a stretch of text that can be read as the start of a secret.
type attempt struct {
	span
	secret  int // its index
	matched int // bytes of it
}

// search returns where text can be read as a secret, in order and without
// overlaps, and the offset from which its end could become one. It follows all
// readings side by side, so the time is linear in the text.
func (s *set) search(text string) (found []span, open int) {
	// The two lists swap roles at each step, and are mostly small enough to stay on the stack.
	attempts, next := make([]attempt, 0, 8), make([]attempt, 0, 8)
	readings := make([]mark.Reading, 0, 4)
	start := s.nextStart(text, 0)
	for at := start; at < len(text); {
		if at == start {
			for i, secret := range s.secrets {
				if text[at] == secret[0] || text[at] == '&' {
					attempts = append(attempts, attempt{span: span{at, at}, secret: i})
				}
			}
			start = s.nextStart(text, at+1)
		}
		readings = mark.AppendReadings(readings[:0], text[at:])
		for _, a := range attempts {
			if a.end > at { // it has skipped a long mark
				next = append(next, a)
				continue
			}
			for _, reading := range readings {
				secret := s.secrets[a.secret]
				if further, ok := a.extend(secret, reading); ok && further.matched == len(secret) {
					found = merge(found, further.span)
				} else if ok {
					next = append(next, further)
				}
			}
		}
		attempts, next = distinct(next), attempts[:0]
		at = start
		if len(attempts) > 0 {
			at = min(at, attempts[0].end)
		}
	}
	open = len(text)
	for _, a := range attempts {
		open = min(open, a.start)
	}
	return found, open
}

// extend takes a reading of the text that follows, and reports whether that still fits the secret.
func (a attempt) extend(secret string, r mark.Reading) (attempt, bool) {
	a.end += r.Size
	switch rest := secret[a.matched:]; {
	case r.Shows == "":
		return a, a.matched > 0 || r.Open
	case strings.HasPrefix(rest, r.Shows):
		a.matched += len(r.Shows)
		return a, true
	}
	return a, r.Shows == " " && strings.HasSuffix(secret[:a.matched], " ")
}

// distinct sorts attempts by their ends. Of those that have come equally far, it keeps the longest.
func distinct(attempts []attempt) []attempt {
	if len(attempts) < 2 {
		return attempts
	}
	slices.SortFunc(attempts, func(a, b attempt) int {
		return cmp.Or(a.end-b.end, a.secret-b.secret, a.matched-b.matched, a.start-b.start)
	})
	return slices.CompactFunc(attempts, func(a, b attempt) bool {
		return a.end == b.end && a.secret == b.secret && a.matched == b.matched
	})
}

// merge adds a span, which takes in those at the end that it overlaps.
func merge(spans []span, s span) []span {
	for len(spans) > 0 && spans[len(spans)-1].end > s.start {
		last := spans[len(spans)-1]
		spans, s = spans[:len(spans)-1], span{min(s.start, last.start), max(s.end, last.end)}
	}
	return append(spans, s)
}
