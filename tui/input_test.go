package tui

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"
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

func TestOnlyALoneKeyIsByHand(t *testing.T) {
	keyboard, keys, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer keyboard.Close()
	defer keys.Close()
	in := &input{File: keyboard}
	for chunk, want := range map[string]bool{"!": true, "\x1b[A": true, "!ls\r": false, "! ls": false, "\x1b[A\r": false} {
		if got := in.standsAlone(chunk); got != want {
			t.Errorf("%q stands alone: %v", chunk, got)
		}
	}
	if (&input{File: keyboard, lastRead: time.Now().Add(time.Hour)}).standsAlone("!") {
		t.Error("a key that follows another at once stands alone")
	}
	if _, err := keys.WriteString("l"); err != nil || in.standsAlone("!") {
		t.Errorf("a key that another follows at once stands alone, or %v", err)
	}
}
