package apicompat_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"fcb/apicompat"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line, parsed later, still wins
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func TestAnyHistoryIsAcceptedAndLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		items, marks := []string{`"go"`}, []string(nil)
		for i := range rapid.IntRange(0, 25).Draw(t, "items") {
			id := rapid.SampledFrom([]string{"", "a", "b", "a_2"}).Draw(t, "id")
			mark := fmt.Sprintf("mark%d.", i)
			text := mark + rapid.String().Draw(t, "text") + strings.Repeat(" ", rapid.SampledFrom([]int{0, 9000}).Draw(t, "padding"))
			item := rapid.SampledFrom([]string{
				says("user", text), says("assistant", text), says("developer", text), thinks(text),
				calls(id, text), calls(id, `{"x":`+quoted(text)+`}`), returns(id, text),
			}).Draw(t, "item")
			items = append(items, item)
			if item != thinks(text) {
				marks = append(marks, mark)
			}
		}
		sent := chatBytes(parse(t, input(items...)), apicompat.Dialect{})
		repaired := afterRefusals(parse(t, input(items...)), "roles must alternate", "only supports single tool-calls", "call ids have length 9")
		strictChat(t, sent)
		strictChat(t, repaired).mustAlternate(t)
		for _, mark := range marks {
			if n, m := bytes.Count(sent, []byte(mark)), bytes.Count(repaired, []byte(mark)); n != 1 || m != 1 {
				t.Fatalf("%s is sent %d times, and %d after repairs", mark, n, m)
			}
		}
	})
}

func TestALongerHistoryExtendsTheBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		items := []string{says("developer", "rules"), says("user", "go")}
		var previous []byte
		for range rapid.IntRange(2, 8).Draw(t, "requests") {
			sent := chatBytes(parse(t, offered+","+input(items...)), apicompat.Dialect{})
			if !bytes.HasPrefix(sent, bytes.TrimSuffix(previous, []byte("]}"))) {
				t.Fatalf("%s\ndoes not extend\n%s", sent, previous)
			}
			previous = sent

			some := func(choices ...string) {
				items = append(items, rapid.SliceOfN(rapid.SampledFrom(choices), 0, 3).Draw(t, "items")...)
			}
			some(thinks("hm"), says("assistant", "so"))
			ids := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b"}), 0, 3).Draw(t, "calls")
			for _, id := range ids {
				items = append(items, calls(id, "{}"))
			}
			for _, id := range rapid.Permutation(ids).Draw(t, "order") {
				some(says("developer", "approved"))
				items = append(items, returns(id, rapid.SampledFrom([]string{"done", "data:image/png;base64,AA=="}).Draw(t, "output")))
			}
			if len(ids) == 0 {
				items = append(items, says("user", "more"))
			}
			some(says("user", "steer"), returns("a", "late"))
		}
	})
}

// cutUp splits s between characters.
func cutUp(t *rapid.T, s string) (pieces []string) {
	for rest := []rune(s); len(rest) > 0; {
		n := rapid.IntRange(1, len(rest)).Draw(t, "cut")
		pieces, rest = append(pieces, string(rest[:n])), rest[n:]
	}
	return pieces
}

func TestHowAReplyIsCutDoesNotMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		namespace, name := "n"+rapid.String().Draw(t, "namespace"), "t"+rapid.StringN(0, 80, -1).Draw(t, "name")+"t"
		req := parse(t, fmt.Sprintf(`"stream":true,"input":"x","tools":[{"type":"namespace","name":%s,"tools":[%s]}]`, quoted(namespace), quoted(name)))
		flat := strictChat(t, chatBytes(req, apicompat.Dialect{})).toolNames()[0]

		thought, answer := "r"+rapid.String().Draw(t, "thought"), "a"+rapid.String().Draw(t, "answer")
		var chunks []string
		for _, text := range cutUp(t, "<think>"+thought+"</think>\n"+answer) {
			chunks = append(chunks, content(text))
		}
		want := []string{"reasoning: " + thought, "message: " + answer}
		step := rapid.IntRange(0, 1).Draw(t, "index step")
		for i, text := range rapid.SliceOfN(rapid.String(), 0, 3).Draw(t, "inputs") {
			chunks = append(chunks, piece(i*step, fmt.Sprint("c", i), flat, ""))
			for _, arguments := range cutUp(t, `{"input":`+quoted(text)+`}`) {
				chunks = append(chunks, piece(i*step, "", "", arguments))
			}
			want = append(want, "custom_tool_call "+namespace+"/"+name+": "+text)
		}
		size := rapid.IntRange(1, 300).Draw(t, "read size")
		if diff := cmp.Diff(append(want, "completed"), translate(t, req, called(chunks...), size).summary(t)); diff != "" {
			t.Fatal(diff)
		}

		body := sse(chunks...)
		cut := translate(t, req, body[:rapid.IntRange(0, len(body)).Draw(t, "cut at")], size)
		if cut.Status != "failed" || slices.ContainsFunc(cut.Output, func(raw json.RawMessage) bool { return readItem(t, raw).CallID != "" }) {
			t.Fatalf("a cut stream gave %q", cut.summary(t))
		}
	})
}

func FuzzRequest(f *testing.F) {
	f.Add(`{"model":"m","stream":true,"instructions":"i","tool_choice":"auto",` + offered + "," +
		input(says("developer", "d"), `"u"`, thinks("t"), calls("a", `{"a":"\u00e9"}`), returns("a", "o"), `{"type":"custom_tool_call","name":"exec","input":"\n"}`) + `}`)
	f.Add(`{"model":"m","input":"x","text":{"format":{"type":"json_schema","schema":{}}},"tools":[{"type":"function","name":"f",` +
		`"parameters":{"$ref":"#/$defs/a","$defs":{"a":{"properties":{"b":{"$ref":"#","type":"x"}}}}}}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		req, err := apicompat.ParseRequest([]byte(body))
		if err != nil {
			return
		}
		if !json.Valid([]byte(body)) {
			t.Fatal("accepted invalid JSON")
		}
		strictChat(t, chatBytes(req, apicompat.Dialect{}))
		strictChat(t, chatBytes(req, dialect(t, "kimi", "")))
		strictChat(t, afterRefusals(req, "invalid schema", "system role not supported", "unknown role: tool")).mustAlternate(t)
		if reply := req.NewReply(); req.Stream {
			reply.End(nil)
			readEvents(t, strings.ToValidUTF8(string(reply.Output()), "?"))
		}
	})
}

func FuzzReply(f *testing.F) {
	for _, tt := range replyCases() {
		f.Add(tt.body, uint8(9))
	}
	f.Fuzz(func(t *testing.T, body string, size uint8) {
		streamed := translate(t, parse(t, `"stream":true,"input":"x",`+offered), body, int(size)+1)
		whole := translate(t, parse(t, `"input":"x",`+offered), body, len(body)+1)
		if diff := cmp.Diff(whole.summary(t), streamed.summary(t)); diff != "" {
			t.Fatal(diff)
		}
	})
}
