// Package secret hides known secrets in text. It sees a secret through the
// marks that a display may strip or decode, so that none can put it together again.
package secret

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Mask is what stands in for a secret.
const Mask = "[secret]"

// maxHeldMarks bounds what a stream holds back beyond a secret's length, since
// that is read again with every piece.
const maxHeldMarks = 4096

// Masker knows some secrets. It is safe for concurrent use.
type Masker struct {
	known  atomic.Pointer[set]
	adding sync.Mutex // lets one Add at a time replace known
}

// set is a fixed set of secrets.
type set struct {
	secrets []string // with any white space as one " "
	pairs   pairs
	maxHeld int
}

// NewMasker returns a Masker for the secrets that are not blank.
func NewMasker(secrets []string) *Masker {
	m := new(Masker)
	m.known.Store(new(set))
	m.Add(secrets)
	return m
}

// Add makes further secrets known.
func (m *Masker) Add(secrets []string) {
	m.adding.Lock()
	defer m.adding.Unlock()
	known := m.known.Load()
	for _, secret := range secrets {
		secret = strings.Join(strings.Fields(secret), " ")
		if secret != "" && !slices.Contains(known.secrets, secret) {
			known = &set{append(slices.Clip(known.secrets), secret), known.pairs, max(known.maxHeld, len(secret)+maxHeldMarks)}
			known.pairs.add(secret)
		}
	}
	m.known.Store(known)
}

// Mask replaces every secret in text, together with the marks within it.
func (m *Masker) Mask(text string) string {
	found, _ := m.known.Load().search(text)
	return hide(text, found)
}

// In reports whether text holds a secret.
func (m *Masker) In(text string) bool {
	found, _ := m.known.Load().search(text)
	return len(found) > 0
}

// Split masks a piece of a stream. It holds back an end that could be the start
// of a secret, which the caller puts before the next piece. An end that has
// gathered too many marks is given up, and shown as "…".
func (m *Masker) Split(text string) (masked, held string) {
	known := m.known.Load()
	found, open := known.search(text)
	if len(found) > 0 {
		text = hide(text, found)
		_, open = known.search(text)
	}
	if len(text)-open > known.maxHeld {
		return text[:open] + "…", ""
	}
	return text[:open], text[open:]
}

func hide(text string, found []span) string {
	if len(found) == 0 {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	done := 0
	for _, s := range found {
		out.WriteString(text[done:s.start])
		out.WriteString(Mask)
		done = s.end
	}
	out.WriteString(text[done:])
	return out.String()
}
