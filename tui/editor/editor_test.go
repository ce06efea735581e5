package editor

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fcb/runner/words"

	tea "github.com/charmbracelet/bubbletea"
)

func press(e *Editor, keys ...any) {
	for _, key := range keys {
		e.View(11, 5)
		switch key := key.(type) {
		case string:
			e.Key(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(key)})
		case tea.KeyType:
			e.Key(tea.KeyMsg{Type: key})
		}
	}
}

func TestEditing(t *testing.T) {
	for want, keys := range map[string][]any{
		"a|":             {"a👨‍👩‍👧", tea.KeyBackspace},
		"中|文":            {"中文", tea.KeyLeft},
		"one |":          {"one two ", tea.KeyCtrlW},
		"a|b":            {"a", tea.KeyCtrlJ, "b", tea.KeyHome, tea.KeyBackspace},
		"ab|cd\n中":       {"abcd", tea.KeyCtrlJ, "中", tea.KeyUp},
		"hello| wrapped": {"hello wrapped", tea.KeyUp},
		"x|":             {"xyz", tea.KeyCtrlA, tea.KeyRight, tea.KeyCtrlK},
		"left|":          {"left"},
	} {
		e := New(&words.For("en").Terminal)
		if press(&e, append(keys, "|")...); e.Text() != want {
			t.Errorf("%v: got %q, want %q", keys, e.Text(), want)
		}
	}
}

func TestViewKeepsTheCursorInSight(t *testing.T) {
	e := New(&words.For("en").Terminal)
	e.Paste("1\n2\n3\n中文")
	if rows, x, y := e.View(20, 2); len(rows) != 2 || rows[0].String() != "3" || x != 4 || y != 1 {
		t.Errorf("got %v with the cursor at %d,%d", rows, x, y)
	}
}

func TestLongPasteIsOneUnit(t *testing.T) {
	e := New(&words.For("en").Terminal)
	e.Paste(strings.Repeat("all:\r\tmake\r", 100))
	press(&e, "!", tea.KeyLeft, tea.KeyLeft, "?")
	if want := "?" + strings.Repeat("all:\n\tmake\n", 100) + "!"; e.Text() != want || e.Shown() != "?[paste 1: 200 lines, 1.1 kB]!" {
		t.Fatalf("shows %q for %d bytes", e.Shown(), len(e.Text()))
	}
	if press(&e, tea.KeyDelete); e.Text() != "?!" {
		t.Errorf("after a delete: %q", e.Text())
	}
}

func TestHistory(t *testing.T) {
	path := filepath.Join(t.TempDir(), "home", "history.jsonl")
	first := OpenHistory(path)
	for _, text := range []string{"two\nlines", "key hunter2", "key hunter2"} {
		first.Add(Entry{Text: text}, strings.NewReplacer("hunter2", "[secret]").Replace)
	}
	e := New(&words.For("en").Terminal)
	e.SetText("draft")
	h := OpenHistory(path)
	for _, step := range []struct {
		by   int
		want string
	}{{-1, "key [secret]"}, {-1, "two\nlines"}, {-1, "two\nlines"}, {1, "key [secret]"}, {1, "draft"}} {
		if h.Move(&e, step.by); e.Text() != step.want {
			t.Fatalf("got %q, want %q", e.Text(), step.want)
		}
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file: %v, %v", info, err)
	}
}

func TestHistoryKnowsACommandFromAMessage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history.jsonl")
	if err := os.WriteFile(path, bytes.Repeat([]byte("\"!old\"\n"), maxHistoryBytes), 0o600); err != nil {
		t.Fatal(err)
	}
	first := OpenHistory(path)
	first.Add(Entry{"!ls", true}, strings.Clone)
	first.Add(Entry{"!ls", false}, strings.Clone)
	if got, want := OpenHistory(path).Distinct(), []Entry{{"!ls", false}, {"!ls", true}, {"!old", false}}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	if info, err := os.Stat(path); err != nil || info.Size() > 2*maxHistoryBytes {
		t.Errorf("the file was not trimmed: %v", err)
	}
}
