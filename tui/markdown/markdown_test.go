package markdown

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"fcb/tui/ink"
)

func plain(rows []ink.Line) string {
	var b strings.Builder
	for _, row := range rows {
		b.WriteString(strings.TrimRight(row.String(), " ") + "\n")
	}
	return strings.TrimSuffix(b.String(), "\n")
}

var samples = []struct{ name, text, want string }{
	{"prose", "# Title\nSome **bold** &amp; `a\\*b`.\n\nNext\\!", "Title\n\nSome bold & a\\*b.\n\nNext!"},
	{"list", "1. one\n   - inner item that wraps around the edge\n1. two\n\nEnd", "1. one\n   • inner item that wraps\n     around the edge\n2. two\n\nEnd"},
	{"tasks", "- [x] a\n- [ ] b", "• ✓ a\n• □ b"},
	{"quote", "> a\n>\n> b", "▎ a\n▎\n▎ b"},
	{"fence", "Code:\n```go\nif a {\n\n\tb()\n}\n```\nDone", "Code:\n\n  if a {\n\n      b()\n  }\n\nDone"},
	{"blank after fence", "```\na\n```\n\nb\nc", "  a\n\nb\nc"},
	{"fence in fence", "````md\n```\n# x\n```\n````", "  ```\n  # x\n  ```"},
	{"fence in list", "- a\n  ```sh\n  ls\n\n  pwd\n  ```", "• a\n    ls\n\n    pwd"},
	{"links", "[a](http://b) <http://c>\n\n[d]: http://e", "a (http://b) http://c\n\n[d]: http://e"},
	{"html", "Use Vec<T> here\n\n<div>\nx\n</div>", "Use Vec<T> here\n\n<div>\nx\n</div>"},
	{"table", "| 名 | n |\n|---|--:|\n| a | 10 |\n| 中文 | 2 |", "名     n\n────  ──\na     10\n中文   2"},
	{"wide table", "|a|b|c|d|\n|-|-|-|-|\n|123456789|123456789|123456789|123456789|", "a: 123456789\nb: 123456789\nc: 123456789\nd: 123456789"},
	{"escapes", "a\x1b[2Jb &#27;[1m", "a␛[2Jb ␛[1m"},
	{"CRLF", "a\r\n\r\n```\r\nb\r\n```\r\nc", "a\n\n  b\n\nc"},
}

func TestRows(t *testing.T) {
	for _, s := range samples {
		if diff := cmp.Diff(s.want, plain(new(Stream).Rows(s.text, 30))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", s.name, diff)
		}
	}
}

func FuzzStreamingDrawsTheSame(f *testing.F) {
	for _, s := range samples {
		f.Add(s.text, uint8(1))
	}
	f.Add(strings.Repeat("- an item of a long list\n", 80), uint8(7))
	f.Fuzz(func(t *testing.T, text string, step uint8) {
		var stream Stream
		for end := 0; end < len(text); end += int(step) + 1 {
			stream.Rows(text[:end], 30)
		}
		if diff := cmp.Diff(new(Stream).Rows(text, 30), stream.Rows(text, 30), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("(-whole +streamed):\n%s", diff)
		}
	})
}

func TestLongBlocksLoseNothing(t *testing.T) {
	for _, unit := range []string{"字", "字\n", "1. 字\n", "| 字 | a |\n"} {
		const n = 20_000
		if got := strings.Count(plain(new(Stream).Rows(strings.Repeat(unit, n), 80)), "字"); got != n {
			t.Errorf("%q: drew %d of %d", unit, got, n)
		}
	}
}

func TestHighlight(t *testing.T) {
	styles := map[string]ink.Style{}
	for _, row := range new(Stream).Rows("```go\nreturn f(\"a\\\"//\", 42) // note\n/* x\ny */ `r\nif`\n```", 80) {
		for _, span := range row {
			styles[span.Text] = span.Style
		}
	}
	for text, want := range map[string]ink.Style{
		"return": keywordStyle, "f": nameStyle, `"a\"//"`: stringStyle, "42": numberStyle,
		"// note": commentStyle, "y */": commentStyle, "if`": stringStyle,
	} {
		if styles[text] != want {
			t.Errorf("%q has style %d, want %d", text, styles[text], want)
		}
	}
}

func BenchmarkWhole(b *testing.B) {
	for name, unit := range map[string]string{"prose": "Some **bold** text and `code`, 中文.\n\n", "quotes": ">", "brackets": "[a](", "stars": "*a _"} {
		text := strings.Repeat(unit, 1<<20/len(unit))
		b.Run(fmt.Sprintf("1MiB of %s", name), func(b *testing.B) {
			for b.Loop() {
				new(Stream).Rows(text, 100)
			}
		})
	}
}
