package record

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"fcb/runner/turn"
)

func read(r io.Reader) (events []turn.Event, cut bool, err error) {
	tape, cut, err := Read(r)
	if err != nil {
		return nil, cut, err
	}
	return slices.Collect(tape.All), cut, nil
}

func fixture(tb testing.TB) (string, []turn.Event) {
	tb.Helper()
	data, err := os.ReadFile("testdata/v1.jsonl") // every later release must read it
	if err != nil {
		tb.Fatal(err)
	}
	events, cut, err := read(bytes.NewReader(data))
	if err != nil || cut || len(events) != 4 || events[3].End.Answer != "你好" {
		tb.Fatalf("read %+v, cut %v, %v", events, cut, err)
	}
	return string(data), events
}

func TestWriteMatchesTheFixture(t *testing.T) {
	want, events := fixture(t)
	var got strings.Builder
	if err := Write(t.Context(), &got, tapeOf(events...), "v1.0.0"); err != nil || got.String() != want {
		t.Errorf("wrote %s, %v", got.String(), err)
	}
}

func TestWriteStopsWhenCancelled(t *testing.T) {
	_, events := fixture(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Write(ctx, io.Discard, tapeOf(events...), ""); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestReadAsSaved(t *testing.T) {
	text, want := fixture(t)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	_, bare, _ := strings.Cut(text, "\n")
	for name, variant := range map[string]string{
		"CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "BOM": "\ufeff" + text, "UTF-16": utf16,
		"blank lines": "\n" + strings.ReplaceAll(text, "\n", "\n\n"), "no last line end": strings.TrimSpace(text), "no header": bare,
	} {
		got, cut, err := read(strings.NewReader(variant))
		if diff := cmp.Diff(want, got); diff != "" || cut || err != nil {
			t.Errorf("%s: cut %v, %v\n%s", name, cut, err, diff)
		}
	}
}

func TestReadUpToAnyCut(t *testing.T) {
	text, _ := fixture(t)
	for end := strings.Index(text, "\n"); end < len(text)-1; end++ {
		events, cut, err := read(strings.NewReader(text[:end]))
		if want := strings.Count(text[:end+1], "\n") - 1; len(events) != want || !cut || err != nil {
			t.Fatalf("cut at %d: %d events, want %d; cut %v, %v", end, len(events), want, cut, err)
		}
	}
}

func TestReadRefuses(t *testing.T) {
	text, _ := fixture(t)
	for input, want := range map[string]string{
		"": "not a recorded turn", "hello": "not a recorded turn", `{"a":1}`: "not a recorded turn",
		strings.Replace(text, `"version":1`, `"version":2`, 1): "upgrade fcb",
		strings.Replace(text, `{"kind":"heard"`, `{oops`, 1):   "line 3",
		strings.Replace(text, `000}}`, `000},}`, 1):            "line 5 is not an event: invalid character",
	} {
		if _, _, err := Read(strings.NewReader(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", input, err, want)
		}
	}
}

func TestMaskReachesEveryText(t *testing.T) {
	const key = `sk-"123"`
	tape := tapeOf([]turn.Event{
		{Kind: turn.TextDelta, Item: "a", Text: "is " + key[:4]},
		{Kind: turn.ToolUpdated, Tool: &turn.Tool{Title: key, Diff: key}},
		{Kind: turn.TextDelta, Item: "a", Text: key[4:]},
		{Kind: turn.Planned, Plan: []turn.Step{{Text: key}}},
		{Kind: turn.Decided, Decision: &turn.Decision{Values: map[string][]string{"q": {key}}}},
	}...)
	tape.Mask(strings.NewReplacer(key, "[secret]").Replace)
	var out bytes.Buffer
	err := Write(t.Context(), &out, tape, "")
	if err != nil || strings.Contains(out.String(), "sk-") || strings.Count(out.String(), "[secret]") != 5 {
		t.Errorf("wrote %s, %v", &out, err)
	}
	if events, cut, err := read(&out); len(events) != 4 || cut || err != nil {
		t.Errorf("read %d events, cut %v, %v", len(events), cut, err)
	}
}

func FuzzWhatIsReadCanBeWritten(f *testing.F) {
	text, _ := fixture(f)
	f.Add(text)
	f.Fuzz(func(t *testing.T, text string) {
		if tape, _, err := Read(strings.NewReader(text)); err == nil {
			if err := Write(t.Context(), io.Discard, tape, ""); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func BenchmarkRead100kEvents(b *testing.B) {
	events := make([]turn.Event, 100_000)
	for i := range events {
		events[i] = turn.Event{Kind: turn.TextDelta, Session: "shop:local:a", Turn: "t", Time: time.Now(), Item: "a", Text: "word "}
	}
	var file bytes.Buffer
	if err := Write(b.Context(), &file, tapeOf(events...), ""); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if _, _, err := Read(bytes.NewReader(file.Bytes())); err != nil {
			b.Fatal(err)
		}
	}
}
