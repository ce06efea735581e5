package card

import (
	"flag"
	"fmt"
	"html"
	"os"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"fcb/runner/turn"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil { // the command line can still choose another
		panic(err)
	}
	os.Exit(m.Run())
}

func TestSanitize(t *testing.T) {
	for source, want := range map[string]string{
		"**bold** and `code`":                     "**bold** and `code`",
		"[docs](https://x.dev/a_(b)?c=d)":         "[docs](https://x.dev/a_(b)?c=d)",
		"see [app.go](/src/app.go:12).":           "see app.go (/src/app.go:12).",
		"[`f`](javascript:x)":                     "\u200b`f` (javascript:x)",
		"![chart](out/c.png)":                     "🖼 chart (out/c.png)",
		"![](https://x.dev/c.png)":                "\u200b[🖼 ](https://x.dev/c.png)",
		"![c][1]\n\n[1]: c.png":                   "&#33;[c][1]\n\n&#91;1]: c.png",
		"<at id=all></at>":                        "&#60;at id=all>&#60;/at>",
		`a \< b, Vec<T>`:                          "a &#60; b, Vec&#60;T>",
		"<https://x.dev>, <ftp://x.dev>":          "https://x.dev , &#60;ftp://x.dev>",
		"`<AT id=all>` `<atomic>` `![a](b)`":      "`<\u200bAT id=all>` `<atomic>` `![a](b)`",
		"```\n<b>![a](b)\n<person id=x>\n```":     "```\n<b>![a](b)\n<\u200bperson id=x>\n```",
		"|a|\n|-|\n|b<br>c|\n\n<br>":              "|a|\n|-|\n|b<br>c|\n\n&#60;br>",
		"- [x] done\n- [ ] open":                  "- [x] done\n- [ ] open",
		"[a](http://x`) ![i](p) `":                "a (http://x`) ![i](p) `",
		"|a|b|\n|-|-|\n|`x|![i](p)`|":             "|a|b|\n|-|-|\n|`x|🖼 i (p)`|",
		"<div>\n```\n\n<i>\n```\n![i](p)\n</div>": "&#60;div>\n```\n\n<i>\n```\n🖼 i (p)\n&#60;/div>",
	} {
		if got := sanitize(source); got != want {
			t.Errorf("sanitize(%q)\n got %q\nwant %q", source, got, want)
		}
	}
}

func TestMask(t *testing.T) {
	for source, want := range map[string]string{
		"git@host.dev:a/b":                 "git[at]host.dev:a/b",
		"!@(x)":                            "!\u200b[at]\u200b(x)",
		"a＠b.cn 13800138000 1798881304120": "a[at]b.cn 138xxxx8000 1798881304120",
		"@: x":                             "[at]\u200b: x",
	} {
		if got := Mask(source); got != want {
			t.Errorf("Mask(%q) = %q, want %q", source, got, want)
		}
	}
}

func numbered(format string, n int) string {
	var out strings.Builder
	for i := range n {
		fmt.Fprintf(&out, format, i)
	}
	return out.String()
}

func TestSplitSeams(t *testing.T) {
	for name, c := range map[string]struct{ source, start, end string }{
		"paragraphs":      {numbered("Paragraph %d\ngoes on.\n\n", 3000), "Paragraph", "goes on."},
		"list":            {numbered("- item %d\n    - below\n", 3000), "- item", "- below"},
		"fence":           {"````go\n" + numbered("f(%d)\n", 9000) + "````", "````go\nf(", ")\n````"},
		"fence in a list": {"- a\n  - ```sh\n" + numbered("    echo %d\n", 6000) + "    ```", "```sh\necho", "\n```"},
		"fence in quote":  {"> ~~~\n" + numbered("> x%d\n", 9000) + "> ~~~", "~~~\nx", "\n~~~"},
		"table":           {"Intro\n| n | v |\n|---|---|\n" + numbered("| %d | x |\n", 6000), "| n | v |\n|---|---|\n| ", "| x |"},
		"many tables":     {numbered("|t%d|\n|-|\n|x|\n\n", 10), "|t", "|x|"},
		"one line":        {strings.Repeat("一句话。", 6000), "\u200b一句话", "。"},
	} {
		t.Run(name, func(t *testing.T) {
			reply := en.Answer(c.source)
			texts := shown(t, reply)
			if len(texts) < 3 || reply.File != nil {
				t.Fatalf("%d messages and file %v, want three or more and none", len(texts), reply.File != nil)
			}
			for i, text := range each(texts, strings.TrimSpace) {
				if i > 0 && !strings.HasPrefix(text, c.start) || !strings.HasSuffix(text, c.end) {
					t.Errorf("part %d is %.50q … %q", i, text, text[max(0, len(text)-30):])
				}
			}
		})
	}
}

func TestLongAnswerIsAFile(t *testing.T) {
	fits := strings.Repeat("seven b\n", maxInlineBytes/8)
	if en.Answer(fits).File != nil {
		t.Error("an answer of just the limit became a file")
	}
	for _, answer := range []string{fits + "x", numbered("|t%d|\n|-|\n\n", 500), strings.Repeat("\n", 1<<20) + "x"} {
		reply := en.Answer(answer)
		if reply.File == nil || reply.File.Content != answer || len(reply.Messages) != 1 {
			t.Fatalf("%.20q: want one message and the whole as a file", answer)
		}
		contains(t, shown(t, reply)[0], strings.Fields(answer)[0], "answer.md")
	}
}

var syntax = []string{
	"\n", "\n", "\n", "\n\n", "\r\n", "\r", " ", "  ", "    ", "\t", "word", "字", "😀", "7", "\x00", "\x1b", "\xff", "\u2028",
	"`", "``", "```", "\n```\n", "\n```go\n", "~~~", "*", "**", "_", "# ", "> ", "- ", "1. ", "---", "===", "\\", `"`, "&", "&lt;",
	"|", "-|-", "\n|a|b|\n|-|-|\n", "|c|d|\n", "[", "]", "(", ")", "![", "](", "]:", "!", ":", "@", "＠", "a@b.cn", "<", ">", "<br>",
	"http://x.dev", "file:///etc", "[a](http://x.dev)", "![i](p.png)", "[a](b)", "\n[a]: ftp://x\n", "[a]", "[at]", "<ftp://x>",
	"<http://x.dev>", "<at id=all></at>", `<at user_id="all">`, "<person id=ou_x>", "<a href='x:y'>", "<div>", "<!--", "<", "at id=all>",
}

func snippets() *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(syntax), 1, 30), func(s []string) string { return strings.Join(s, "") })
}

// texts draws Markdown of any kind, from a few bytes to several cards long.
func texts() *rapid.Generator[string] {
	run := rapid.Custom(func(t *rapid.T) string {
		s := snippets().Draw(t, "snippet")
		return strings.Repeat(s, 1+rapid.SampledFrom([]int{0, 0, 0, 0, 300, 12_000}).Draw(t, "bytes")/len(s))
	})
	return rapid.Map(rapid.SliceOfN(run, 1, 5), func(s []string) string { return strings.Join(s, "") })
}

// checkAnswer checks that Feishu would take each message, and that cards and plain
// texts alike hold every letter and digit, in order.
func checkAnswer(t failer, answer string) {
	t.Helper()
	reply := en.Final(Outcome{End: &turn.End{Status: turn.Completed, Answer: answer}})
	cards := shown(t, reply)
	if reply.File != nil {
		if reply.File.Content != answer {
			t.Fatalf("the file is not the answer")
		}
		return
	}
	for _, got := range [][]string{cards, each(reply.Messages, Message.Text)} {
		rest := html.UnescapeString(strings.Join(got, "\n"))
		for i, r := range html.UnescapeString(answer) {
			if !unicode.IsLetter(r) && !unicode.IsDigit(r) || r == 'b' || r == 'r' { // <br> shows as a new line
				continue
			}
			var found bool
			_, rest, found = strings.Cut(rest, string(r))
			if !found {
				t.Fatalf("text is lost at or before byte %d", i)
			}
		}
	}
}

func TestAnyAnswerArrivesWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkAnswer(t, texts().Draw(t, "answer")) })
}

func TestAnySyntaxIsAccepted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, answer := range rapid.SliceOfN(snippets(), 20, 20).Draw(t, "answers") {
			checkAnswer(t, answer)
		}
	})
}

func FuzzAnswer(f *testing.F) {
	f.Add(strings.Join(syntax, ""), uint8(0))
	f.Add("|a|b|\n|-|-|\n|`x`|[a](b) ![c](http://d)|\n\n> ```\n> <at id=all>\n", uint8(200))
	f.Fuzz(func(t *testing.T, answer string, repeats uint8) {
		if strings.Contains(answer, "&") {
			shown(t, en.Answer(answer)) // a cut or a code span changes how an entity reads
			return
		}
		checkAnswer(t, strings.Repeat(answer, 1+int(repeats)))
	})
}

func BenchmarkAnswer(b *testing.B) {
	for _, c := range []struct{ name, head, unit string }{
		{"typical", "", "## Result\n\nThe fix is in [cart.go](/src/cart.go:12), where `total<T>` rounded twice. " +
			"Both callers now round once, at the end.\n\n- one\n- two\n\n```go\nreturn round(sum)\n```\n\n"},
		{"table", "|a|b|\n|-|-|\n", "|one|`two`|\n"},
		{"wide table", strings.Repeat("|a", maxColumns) + "\n" + strings.Repeat("|-", maxColumns) + "\n", "]\n"},
		{"links", "", "[a](http://x("},
		{"brackets", "", "![[\\"},
		{"backticks", "", "`` ` ``` <"},
		{"quotes", "", ">"},
		{"lists", "", "- "},
		{"deep lists", "", strings.Repeat("- ", maxNesting) + "]" + strings.Repeat("\n", 500)},
		{"escaped pipes", "|a|\n|-|\n", "`\\|`]\n"},
		{"tiny tables", "", "a|b\n-|-\n\n"},
	} {
		for _, size := range []int{2_000, 20_000, 200_000, 1_000_000} {
			answer := c.head + strings.Repeat(c.unit, size/len(c.unit))
			b.Run(fmt.Sprintf("%s/%dKB", c.name, size/1000), func(b *testing.B) {
				for b.Loop() {
					for _, m := range en.Answer(answer).Messages {
						m.Card()
					}
				}
			})
		}
	}
}
