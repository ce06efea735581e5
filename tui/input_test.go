package tui

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzInputInChunks(f *testing.F) {
	for size := range uint8(9) {
		f.Add("你好\x1b[A\r"+pasteEnd[:4], size)
	}
	f.Fuzz(func(t *testing.T, paste string, size uint8) {
		if strings.Contains(paste, pasteEnd) {
			t.Skip()
		}
		const keys = "中\x1b[<0;12;5M"
		var in input
		var got []byte
		for chunk := range slices.Chunk([]byte(keys+pasteStart+paste+pasteEnd+pasteStart+"2"+pasteEnd+keys), int(size)+1) {
			passed := in.filter(chunk, true)
			if !utf8.Valid(passed) || strings.Count(string(passed), "\x1b[<") != strings.Count(string(passed), "M") {
				t.Fatalf("passed on half a key: %q", passed)
			}
			got = append(got, passed...)
		}
		if want := keys + pasteStart + pasteEnd + pasteStart + pasteEnd + keys; string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if first, second := in.nextPaste(), in.nextPaste(); first != paste || second != "2" {
			t.Errorf("pasted %q and %q", first, second)
		}
	})
}

func TestEscIsNotHeldBack(t *testing.T) {
	if got := new(input).filter([]byte("\x1b"), false); string(got) != "\x1b" {
		t.Errorf("got %q", got)
	}
}
