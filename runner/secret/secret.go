// Package secret hides known secrets in text.
package secret

import (
	"cmp"
	"slices"
	"strings"
)

// Mask is what stands in for a secret.
const Mask = "[secret]"

// Masker knows a fixed set of secrets. It is safe for concurrent use.
type Masker struct {
	secrets []string // longest first, so that one which contains another is hidden whole
}

// NewMasker returns a Masker for the secrets that are not empty.
func NewMasker(secrets []string) *Masker {
	secrets = slices.DeleteFunc(slices.Clone(secrets), func(s string) bool { return s == "" })
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return &Masker{secrets}
}

// Mask replaces every secret in text.
func (m *Masker) Mask(text string) string {
	for _, secret := range m.secrets {
		text = strings.ReplaceAll(text, secret, Mask)
	}
	return text
}

// In reports whether text holds a secret.
func (m *Masker) In(text string) bool {
	return slices.ContainsFunc(m.secrets, func(secret string) bool { return strings.Contains(text, secret) })
}

// Split masks a piece of a stream. It holds back an end that could be the start
// of a secret, which the caller puts before the next piece.
func (m *Masker) Split(text string) (masked, held string) {
	text = m.Mask(text)
	cut := len(text)
	for _, secret := range m.secrets {
		for i := max(0, len(text)-len(secret)+1); i < cut; i++ {
			if strings.HasPrefix(secret, text[i:]) {
				cut = i
			}
		}
	}
	return text[:cut], text[cut:]
}
