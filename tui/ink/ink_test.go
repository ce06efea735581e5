package ink

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func texts(lines []Line) (rows []string) {
	for _, line := range lines {
		rows = append(rows, line.String())
	}
	return rows
}

func TestWrap(t *testing.T) {
	for _, c := range []struct {
		text  string
		width int
		want  []string
	}{
		{"", 5, []string{""}},
		{"one two three", 7, []string{"one two", "three"}},
		{"abcdefgh i", 3, []string{"abc", "def", "gh", "i"}},
		{"a\n\nb\n", 5, []string{"a", "", "b"}},
		{"你好世界", 5, []string{"你好", "世界"}},
		{"你好，世界", 4, []string{"你", "好，", "世界"}},
		{"用 Go 写server", 8, []string{"用 Go 写", "server"}},
		{"👨‍👩‍👧👍🏽é", 4, []string{"👨‍👩‍👧👍🏽", "é"}},
		{"\ta", 9, []string{"    a"}},
	} {
		if got := texts(Plain.Line(c.text).Wrap(c.width)); !slices.Equal(got, c.want) {
			t.Errorf("Wrap(%q, %d) = %q, want %q", c.text, c.width, got, c.want)
		}
	}
}

func TestWrappingFitsAndLosesNothing(t *testing.T) {
	word := rapid.SampledFrom([]string{"a", "word", " ", "\n", "\t", "中", "。", "🙂", "é", "\x1b[2J", "\xff"})
	rapid.Check(t, func(t *rapid.T) {
		var line Line
		for i, text := range rapid.SliceOf(word).Draw(t, "spans") {
			line = append(line, Style(i%7).Of(text))
		}
		width := rapid.IntRange(2, 20).Draw(t, "width")
		for _, rows := range [][]Line{line.Wrap(width), line.Chop(width)} {
			for _, row := range rows {
				if row.Width() > width {
					t.Fatalf("%q is wider than %d", row, width)
				}
			}
			visible := func(s string) string { return strings.Join(strings.Fields(s), "") }
			if got, want := visible(strings.Join(texts(rows), "")), visible(line.String()); got != want {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	})
}

func FuzzPaintIsInert(f *testing.F) {
	for _, seed := range []string{"\x1b]52;c;aGk=\a", "\x1b[2J", "\u009b2J", "\x9b", "a\rb\b", "\u202eevil", "\x7f"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, row := range Plain.Line(text).Wrap(20) {
			if painted := row.Paint(true); strings.ContainsFunc(painted, unicode.IsControl) || strings.Contains(painted, "\u202e") {
				t.Fatalf("%q was painted as %q", text, painted)
			}
		}
	})
}

func TestPaint(t *testing.T) {
	line := Line{(Red | Bold).Of("a"), Green.Of("b")}
	if got, want := line.Paint(true), "\x1b[0;1;31ma\x1b[0;32mb\x1b[0m"; got != want {
		t.Errorf("in colour: got %q, want %q", got, want)
	}
	if got, want := line.Paint(false), "\x1b[0;1ma\x1b[0mb"; got != want {
		t.Errorf("without: got %q, want %q", got, want)
	}
}

func TestTruncate(t *testing.T) {
	for width, want := range []string{"…", "…", "…", "中…", "中…", "中文a"} {
		if got := ansi.Strip(Plain.Line("中文a").Truncate(width).Paint(true)); got != want {
			t.Errorf("width %d: got %q, want %q", width, got, want)
		}
	}
}

func TestOutput(t *testing.T) {
	if got := Output("10%\r\x1b[32m100%\x1b[0m\r"); got != "100%" {
		t.Errorf("got %q", got)
	}
}

func TestDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		0: "0s", 420 * time.Millisecond: "0.4s", 3 * time.Second: "3s", 12500 * time.Millisecond: "12s",
		185 * time.Second: "3m 05s", 61 * time.Minute: "1h 01m",
	} {
		if got := Duration(d); got != want {
			t.Errorf("Duration(%v) = %q, want %q", d, got, want)
		}
	}
}

func TestBinaryOutputSpellsNothing(t *testing.T) {
	for line, want := range map[string]string{"\xad文\xe4\xb8": "\xad文\xe4\xb8", "a\u0600" + strings.Repeat("\xff", 7): "a" + strings.Repeat("\ufffd", 8)} {
		if got := Output(line); got != want {
			t.Errorf("Output(%q) = %q", line, got)
		}
	}
}
