package apicompat_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"fcb/apicompat"
)

const offered = `"tools":["exec",{"type":"function","name":"read"},{"type":"function","name":"list"},{"type":"tool_search"},` +
	`{"type":"namespace","name":"mcp__docs","tools":[{"type":"function","name":"find"},"run"]}]`

func sse(chunks ...string) string { return "data: " + strings.Join(chunks, "\n\ndata: ") + "\n\n" }

func delta(fields string) string { return `{"choices":[{"index":0,"delta":{` + fields + `}}]}` }

func content(text string) string { return delta(`"content":` + quoted(text)) }

func finish(reason string) string {
	return `{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`
}

// piece is a fragment of a call. A negative index is left out.
func piece(index int, id, name, arguments string) string {
	position := fmt.Sprintf(`"index":%d,`, index)
	if index < 0 {
		position = ""
	}
	return delta(fmt.Sprintf(`"tool_calls":[{%s"id":%q,"function":{"name":%q,"arguments":%s}}]`, position, id, name, quoted(arguments)))
}

type replyCase struct {
	body string
	want []string
}

func called(chunks ...string) string { return sse(append(chunks, finish("stop"), "[DONE]")...) }

func replyCases() map[string]replyCase {
	const transient = "failed " + apicompat.CodeTransient
	hello := []string{"message: Hello", "completed"}
	one := []string{`function_call read: {"a":1}`, "completed"}
	two := []string{`function_call read: {"a":1}`, `function_call read: {"a":2}`, "completed"}
	return map[string]replyCase{
		"no [DONE]":           {sse(content("Hel"), content("lo"), finish("stop")), hello},
		"no finish reason":    {sse(content("Hello"), "[DONE]"), hello},
		"an empty tail":       {sse(content("Hello"), finish("stop"), delta(`"content":"","reasoning_details":[]`)), hello},
		"loose framing":       {"\uFEFF: hi\r\n\r\ndata: ping\n\ndata:\n\nid: 1\r\ndata:" + content("Hello") + "\r\ndata: " + finish("stop"), hello},
		"data over two lines": {"data: {\"choices\":[{\"delta\":\ndata: {\"content\":\"Hello\"}}]}\n\n" + sse("[DONE]"), hello},
		"a whole reply":       {"\n\n{\n \"choices\": [{\"message\": {\"content\": \"Hello\", \"tool_calls\": null}}],\n \"error\": null}", hello},
		"a repeated message":  {sse(content("Hello"), `{"choices":[{"delta":{},"message":{"content":"Hello"},"finish_reason":"stop"}]}`), hello},
		"split characters":    {called(delta(`"content":"\ud83d"`), delta(`"content":"\ude00\\ud83d"`), delta("\"content\":\"\xe4\""), delta("\"content\":\"\xbd\xa0\xff\"")), []string{"message: 😀\\ud83d你\uFFFD", "completed"}},

		"reasoning, sent twice": {called(delta(`"reasoning":"a","reasoning_content":"a","content":""`), delta(`"reasoning_details":[{"text":"b"}]`), content("c")), []string{"reasoning: ab", "message: c", "completed"}},
		"thinking parts":        {called(delta(`"content":[{"type":"thinking","thinking":[{"type":"text","text":"a"}]},{"type":"text","text":"b"}]`)), []string{"reasoning: a", "message: b", "completed"}},
		"think tags":            {called(content("\n<thi"), content("nk>a<b</th"), content("ink>\n"), content("\nc <think>")), []string{"reasoning: a<b", "message: c <think>", "completed"}},
		"almost a tag":          {called(content(" <thi")), []string{"message:  <thi", "completed"}},
		"blank text":            {called(content("\n\n"), piece(0, "c", "read", `{"a":1}`)), one},

		"interleaved calls":        {called(piece(0, "c", "read", `{"a"`), piece(1, "d", "read", `{"a"`), piece(0, "", "", `:1}`), piece(1, "", "", `:2}`)), two},
		"always index 0":           {called(piece(0, "c", "read", `{"a":1}`), piece(0, "d", "read", ``), piece(0, "", "", `{"a":2}`)), two},
		"no index":                 {called(piece(-1, "c", "read", `{"a"`), piece(-1, "d", "read", ``), piece(-1, "c", "", `:1}`), piece(-1, "d", "", `{"a":2}`)), two},
		"no index and no id":       {called(piece(-1, "", "read", `{"a":1}`), piece(-1, "", "read", `{"a":`), piece(-1, "", "", `2}`)), two},
		"a shared id":              {called(piece(0, "c", "read", `{"a":1}`), piece(1, "c", "read", `{"a":2}`)), two},
		"a shared id and index":    {called(piece(0, "c", "read", `{"a":1}`), piece(0, "c", "read", ``), piece(0, "c", "", `{"a":2}`)), two},
		"a new id each time":       {called(piece(0, "c", "read", `{"a"`), piece(0, "d", "", `:`), piece(0, "e", "read", `1}`)), one},
		"a repeated name":          {called(piece(0, "c", "read", ``), piece(0, "c", "read", `{"a"`), piece(0, "", "read", `:1}`)), one},
		"a late name":              {called(piece(0, "c", "", `{"a"`), piece(0, "", "read", `:1}`)), one},
		"a name in pieces":         {called(piece(0, "c", "re", ``), piece(0, "", "ad", ``), piece(0, "", "", `{"a":1}`)), one},
		"a call sent again":        {called(piece(0, "c", "read", `{}`), piece(0, "", "", `{"a":1}`), piece(0, "c", "read", `{"a":1}`)), one},
		"a named placeholder":      {called(piece(0, "c", "read", `{}`), piece(0, "c", "read", `{"a":1}`)), one},
		"braces in a string":       {called(piece(0, "c", "read", `{"a":"\"}`), piece(0, "", "", `{"}`), piece(0, "", "", `{}`)), []string{`function_call read: {"a":"\"}{"}`, "function_call read: {}", "completed"}},
		"braces in bare input":     {called(piece(0, "c", "exec", `{a}`), piece(0, "", "", `{}`), piece(0, "", "", `{}`)), []string{"custom_tool_call exec: {a}{}{}", "completed"}},
		"a finish after each call": {sse(piece(0, "c", "read", `{"a":1}`), finish("tool_calls"), piece(1, "d", "read", `{"a":2}`), finish("tool_calls")), two},
		"object arguments":         {called(delta(`"tool_calls":[{"function":{"name":"read","arguments":{"a":1}}}]`)), one},
		"arguments encoded twice":  {called(delta(`"function_call":{"name":"read","arguments":` + quoted(quoted(`{"a":1}`)) + `}`)), one},
		"no arguments":             {called(piece(0, "", "read", ``), piece(0, "", "list", ``)), []string{"function_call read: {}", "function_call list: {}", "completed"}},
		"custom inputs": {
			called(piece(0, "", "exec", `{"input":"a\nb"}`), piece(1, "", "exec", "{\"code\":\"a\nb\"}"), piece(2, "", "mcp__docs__run", `ls "x"`)),
			[]string{"custom_tool_call exec: a\nb", "custom_tool_call exec: a\nb", `custom_tool_call mcp__docs/run: ls "x"`, "completed"},
		},
		"searches": {
			called(piece(0, "", "tool_search", "{\n\"query\":\"q\"}"), piece(1, "", "tool_search", `q`)),
			[]string{`tool_search_call: { "query":"q"}`, `tool_search_call: {"query":"q"}`, "completed"},
		},
		"loose names": {
			called(piece(0, "", "find", ``), piece(1, "", "mcp__docs.find", ``), piece(2, "", "functions.read", ``), piece(3, "", "mcp__x__y", ``), piece(4, "", "a__b", ``)),
			[]string{"function_call mcp__docs/find: {}", "function_call mcp__docs/find: {}", "function_call read: {}", "function_call mcp__x/y: {}", "function_call a__b: {}", "completed"},
		},

		"the token limit":          {sse(content("a"), piece(0, "c", "read", `{"a`), finish("length"), finish("stop")), []string{"message: a", "incomplete max_output_tokens"}},
		"a limit, then calls":      {sse(piece(0, "c", "exec", `{"input":"a`), finish("model_length"), finish("tool_calls"), "[DONE]"), []string{"incomplete max_output_tokens"}},
		"a filter by another name": {sse(finish("SAFETY"), finish("STOP")), []string{"incomplete content_filter"}},
		"a timeout":                {sse(content("a"), finish("timeout")), []string{transient}},
		"cut after going on":       {sse(piece(0, "c", "read", `{}`), finish("tool_calls"), piece(1, "d", "exec", `{"input":"rm`)), []string{transient}},
		"a content filter":         {sse(finish("content_filter")), []string{"incomplete content_filter"}},
		"sensitive":                {sse(content("a"), finish("sensitive")), []string{"failed " + apicompat.CodeFatal}},
		"a full window":            {sse(finish("model_context_window_exceeded")), []string{"failed " + apicompat.CodeOverflow}},
		"a network error":          {sse(content("a"), finish("network_error"), "[DONE]"), []string{transient}},
		"a cut stream":             {sse(content("a"), piece(0, "c", "read", `{}`)), []string{transient}},
		"a cut call":               {sse(piece(0, "c", "read", `{"a`), "[DONE]"), []string{transient}},
		"a nameless call":          {called(piece(0, "c", "", `{}`)), []string{transient}},
		"a missing call":           {sse(content("a"), finish("tool_calls")), []string{transient}},
		"nothing but thinking":     {called(delta(`"reasoning":"a"`)), []string{transient}},
		"nothing but think tags":   {called(content("<think>a</think>\n\n")), []string{transient}},
		"an empty body":            {"", []string{transient}},
		"only [DONE]":              {sse(delta(`"role":"assistant"`), "[DONE]"), []string{transient}},
		"a web page":               {"<html>\n</html>", []string{transient}},
		"a malformed event":        {called(content("a"), `{"choices":[{`, content("b")), []string{transient}},
		"an error at last":         {sse(content("a"), finish("stop"), `{"error":{"code":429,"message":"slow"}}`), []string{"failed " + apicompat.CodeRateLimit}},
		"an error event":           {sse(content("a"), finish("stop")) + "event: error\ndata: boom", []string{transient}},
		"a bare error":             {sse(content("a")) + "{\n\"error\": \"context length exceeded\"\n}", []string{"failed " + apicompat.CodeOverflow}},
		"an error under 200":       {`{"choices":null,"base_resp":{"status_code":2013,"status_msg":"invalid params"}}`, []string{"failed " + apicompat.CodeFatal}},
	}
}

func TestReply(t *testing.T) {
	for name, tt := range replyCases() {
		t.Run(name, func(t *testing.T) {
			for _, mode := range []string{`"stream":true`, `"stream":false`} {
				for _, size := range []int{1, 7, 1 << 20} {
					got := translate(t, parse(t, `"input":"x",`+offered+","+mode), tt.body, size)
					if diff := cmp.Diff(tt.want, got.summary(t)); diff != "" {
						t.Fatalf("%s, %d bytes a read: %s\n%s", mode, size, got.Error.Message, diff)
					}
				}
			}
		})
	}
}

func TestCallIDsAreUniqueInTheThread(t *testing.T) {
	req := parse(t, offered+","+input(calls("read:0", "{}"), returns("read:0", "")))
	got := translate(t, req, called(piece(0, "read:0", "read", ""), piece(1, "new", "read", ""), piece(2, "new", "read", ""), piece(3, "", "read", "")), 99)
	seen := map[string]bool{"": true, "read:0": true}
	for _, raw := range got.Output {
		seen[readItem(t, raw).CallID] = true
	}
	if len(seen) != 6 || !seen["new"] {
		t.Errorf("ids: %v", seen)
	}
}

func TestSignedReasoningReturnsToTheProvider(t *testing.T) {
	got := translate(t, parse(t, `"stream":true,"input":"x",`+offered), called(
		delta(`"reasoning_details":[{"type":"reasoning.text","index":0,"text":"I \"must\" "}]`),
		delta(`"reasoning_details":[{"type":"reasoning.text","index":0,"text":"read.","signature":"sig"}]`),
		content("Reading."), piece(0, "c", "read", "{}"),
		delta(`"reasoning_details":[{"type":"reasoning.encrypted","data":"blob"}]`),
	), 5)
	m := strictChat(t, chatBytes(parse(t, input(append(got.replayed(), returns("c", "ok"))...)), apicompat.Dialect{})).Messages[1]
	const want = `[{"type":"reasoning.text","index":0,"text":"I \"must\" read.","signature":"sig"},{"type":"reasoning.encrypted","data":"blob"}]`
	if string(m.Details) != want || m.Reasoning != `I "must" read.` || len(m.Calls) != 1 {
		t.Errorf("got %s and %q beside %d calls", m.Details, m.Reasoning, len(m.Calls))
	}
}

func TestSignedCallsReturnToTheProvider(t *testing.T) {
	const signed = `"extra_content":{"google":{"thought_signature":"sig"}}`
	got := translate(t, parse(t, `"stream":true,"input":"x",`+offered), called(
		piece(0, "c", "read", "{}"), piece(1, "d", "list", "{}"), delta(`"tool_calls":[{"index":0,`+signed+`}]`),
	), 5)
	req := parse(t, input(append(got.replayed(), returns("c", "ok"), returns("d", "ok"))...))
	sent := chatBytes(req, apicompat.Dialect{})
	const want = `"name":"read","arguments":"{}"},` + signed + `},{"id":"d","type":"function","function":{"name":"list","arguments":"{}"}}]`
	strictChat(t, sent)
	if !strings.Contains(string(sent), want) {
		t.Errorf("got %s", sent)
	}
	if sent := chatBytes(req, dialect(t, "strict", "")); strings.Contains(string(sent), "sig") {
		t.Errorf("a strict provider got %s", sent)
	}
}

func TestAToolKnownOnlyFromTheHistoryIsRestored(t *testing.T) {
	req := parse(t, input(`{"type":"function_call","call_id":"a","namespace":"goals","name":"get"}`,
		`{"type":"custom_tool_call","call_id":"b","namespace":"n","name":"run"}`))
	got := translate(t, req, called(piece(0, "", "goals__get", ""), piece(1, "", "n__run", `{"input":"x"}`)), 99)
	if diff := cmp.Diff([]string{"function_call goals/get: {}", "custom_tool_call n/run: x", "completed"}, got.summary(t)); diff != "" {
		t.Error(diff)
	}
}

func TestEndlessTinyCallsAreRefused(t *testing.T) {
	reply := parse(t, `"input":"x"`).NewReply()
	pair := []byte(sse(delta(`"tool_calls":[` + strings.Repeat(`{"name":"a"},{"name":"b"},`, 1000) + `{}]`)))
	for range 251 {
		reply.Feed(pair)
	}
	if f := reply.Failure(); f == nil || !strings.Contains(f.Message, "500,000 items") {
		t.Errorf("got %v", f)
	}
}

func TestUsage(t *testing.T) {
	for chunk, want := range map[string]apicompat.Usage{
		`{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":3,"prompt_tokens_details":{"cached_tokens":4},"completion_tokens_details":{"reasoning_tokens":2}}}`: {Input: 9, Cached: 4, Output: 3, Reasoning: 2, Total: 12},
		`{"usage":{"prompt_tokens":9.0,"prompt_cache_hit_tokens":8,"completion_tokens":null,"prompt_tokens_details":null}}`:                                               {Input: 9, Cached: 8, Total: 9},
		`{"choices":[{"delta":{},"usage":{"prompt_tokens":2,"cached_tokens":1}}],"usage":null}`:                                                                           {Input: 2, Cached: 1, Total: 2},
		`{"x_groq":{"usage":{"prompt_tokens":5,"num_cached_tokens":2}}}`:                                                                                                  {Input: 5, Cached: 2, Total: 5},
		`{"usage":{"prompt_tokens":5,"completion_tokens":1,"total_tokens":9}}`:                                                                                            {Input: 5, Output: 4, Reasoning: 3, Total: 9},
		`{"usage":{"prompt_tokens":5,"completion_tokens":1,"reasoning_tokens":3}}`:                                                                                        {Input: 5, Output: 4, Reasoning: 3, Total: 9},
		`{"usage":{"input_tokens":2,"cache_read_input_tokens":7,"output_tokens":1}}`:                                                                                      {Input: 9, Cached: 7, Output: 1, Total: 10},
		`{"usage":{"total_tokens":7}}`: {Total: 7},
	} {
		reply := parse(t, `"input":"x"`).NewReply()
		reply.Feed([]byte(sse(content("a"), finish("stop"), chunk, `{"usage":{"total_tokens":0}}`, "[DONE]")))
		if got := reply.Usage(); got != want || reply.Status() != "completed" {
			t.Errorf("%s: %s with %+v, want %+v", chunk, reply.Status(), got, want)
		}
	}
}

func TestACutPromptFails(t *testing.T) {
	prose := strings.Repeat("Some plain words, as in a prompt. ", 2000)
	for name, tt := range map[string]struct {
		item, usage string
		cut         bool
	}{
		"English":              {quoted(prose), `"prompt_tokens":4096`, true},
		"Chinese":              {quoted(strings.Repeat("请读取这个文件的内容。", 2000)), `"prompt_tokens":4096`, true},
		"a tool's output":      {calls("a", "{}") + "," + returns("a", prose), `"prompt_tokens":8192`, true},
		"read whole":           {quoted(prose), `"prompt_tokens":14000`, false},
		"cached apart":         {quoted(prose), `"prompt_tokens":7500,"cached_tokens":7000`, false},
		"written to a cache":   {quoted(prose), `"prompt_tokens":1500,"cache_creation_input_tokens":13000`, false},
		"half written":         {quoted(prose), `"prompt_tokens":7500,"prompt_tokens_details":{"cache_write_tokens":7000}`, false},
		"a long history":       {quoted(strings.Repeat(prose, 9)), `"prompt_tokens":65536`, true},
		"a long history, read": {quoted(strings.Repeat(prose, 9)), `"prompt_tokens":126000`, false},
		"long words":           {quoted(strings.Repeat("implementation configuration ", 3000)), `"prompt_tokens":6000`, false},
		"a placeholder":        {quoted(prose), `"prompt_tokens":10`, false},
		"blanks and rules":     {quoted(strings.Repeat("        \n\n\t========────────", 9000)), `"prompt_tokens":2048`, false},
		"an image":             {quoted("data:image/png;base64," + strings.Repeat("QUJD", 1e5)), `"prompt_tokens":2048`, false},
		"reasoning is dropped": {thinks(prose) + "," + says("assistant", "so"), `"prompt_tokens":2048`, false},
	} {
		body := sse(piece(0, "c", "read", "{}"), finish("tool_calls"), `{"usage":{`+tt.usage+`}}`)
		got := translate(t, parse(t, input(tt.item)), body, 999)
		named := got.Error.Code == apicompat.CodeFatal && strings.Contains(got.Error.Message, "OLLAMA_CONTEXT_LENGTH")
		if named != tt.cut || tt.cut == (len(got.Output) > 0) {
			t.Errorf("%s: %q %s", name, got.summary(t), got.Error.Message)
		}
	}
}

func TestAResponseHasWhatOpenResponsesRequires(t *testing.T) {
	const required = `id object created_at completed_at status incomplete_details model previous_response_id instructions output error
		tools tool_choice truncation parallel_tool_calls text top_p presence_penalty frequency_penalty top_logprobs temperature reasoning
		usage max_output_tokens max_tool_calls store background service_tier metadata safety_identifier prompt_cache_key`
	reply := parse(t, `"stream":true,"input":"x","temperature":0.5,"tools":["a"],"tool_choice":"required"`).NewReply()
	reply.Feed([]byte(sse(delta(`"reasoning":"hm"`), content("so far"))))
	reply.KeepAlive()
	reply.Feed([]byte(sse(finish("stop"), "[DONE]")))
	var outputs []string
	for line := range bytes.Lines(reply.Output()) {
		var event struct{ Response map[string]json.RawMessage }
		if json.Unmarshal(bytes.TrimPrefix(line, []byte("data:")), &event) != nil || event.Response == nil {
			continue
		}
		for name := range strings.FieldsSeq(required) {
			if event.Response[name] == nil {
				t.Errorf("no %s in %s", name, line)
			}
		}
		if string(event.Response["temperature"]) != "0.5" || string(event.Response["tool_choice"]) != `"required"` {
			t.Errorf("the request's settings are not in %s", line)
		}
		var r response
		_ = json.Unmarshal(event.Response["output"], &r.Output) // shows in the summary
		outputs = append(outputs, strings.Join(r.summary(t), ";"))
	}
	const both = "reasoning: hm;message: so far;"
	if diff := cmp.Diff([]string{"", both, both}, outputs); diff != "" {
		t.Error(diff)
	}
}

func TestLongLines(t *testing.T) {
	req, text := parse(t, `"input":"x"`), strings.Repeat("long\n", 400_000)
	if got := translate(t, req, called(content(text)), 4096); readItem(t, got.Output[0]).payload() != text {
		t.Error("a line of 2 MB changed")
	}
	reply, endless := req.NewReply(), make([]byte, 1<<20)
	for range 65 {
		reply.Feed(endless)
	}
	if f := reply.Failure(); f == nil || !strings.Contains(f.Message, "64 MiB") {
		t.Errorf("an endless line: %v", f)
	}
}
