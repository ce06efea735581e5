package session

import (
	"strings"
	"testing"
	"unicode/utf8"

	"fcb/runner/secret"
)

func FuzzTail(f *testing.F) {
	const key = "hunter2hunter2"
	for _, seed := range []string{"a\r\n\n\n1%\r2%\n", "hunter2\x07hunter2", "\x1b[1m\xff\x00\n", strings.Repeat("长", maxTail), key + strings.Repeat("x", maxTail-7)} {
		f.Add(seed)
	}
	mask := secret.NewMasker([]string{key}).Mask
	f.Fuzz(func(t *testing.T, output string) {
		got := tail(output, mask, "[binary]")
		if len(got) > maxTail || !utf8.ValidString(got) || strings.ContainsAny(got, "\x00\x1b\r") || strings.Contains(got, key) {
			t.Errorf("the tail is %q", got)
		}
	})
}
