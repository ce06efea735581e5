package tui

import (
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	tea "github.com/charmbracelet/bubbletea"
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

func TestAPauseIsToldOnlyAfterSilence(t *testing.T) {
	keyboard, keys, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer keyboard.Close()
	defer keys.Close()
	pauses := 0
	in := &input{File: keyboard, tell: func(tea.Msg) { pauses++ }}
	arrive := func(text string) {
		if _, err := keys.WriteString(text); err != nil {
			t.Fatal(err)
		}
		for read := 0; read < len(text); {
			n, err := in.Read(make([]byte, 256))
			if err != nil {
				t.Fatal(err)
			}
			read += n
			in.quiet <- <-in.quiet // as if the keys took longer to handle than any pause
		}
	}
	arrive("!" + strings.Repeat("long ", 200) + "\r")
	if pauses != 0 {
		t.Errorf("%d pauses within one burst", pauses)
	}
	arrive("\r")
	if pauses != 1 {
		t.Errorf("%d pauses between two bursts", pauses)
	}
}
