package apicompat_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"fcb/apicompat"
)

func says(role, text string) string {
	return fmt.Sprintf(`{"type":"message","role":%q,"content":[{"type":"input_text","text":%s}]}`, role, quoted(text))
}

func thinks(text string) string {
	return `{"type":"reasoning","summary":[{"type":"summary_text","text":` + quoted(text) + `}],"content":null}`
}

func calls(id, arguments string) string {
	return fmt.Sprintf(`{"type":"function_call","call_id":%q,"name":"read","arguments":%s}`, id, quoted(arguments))
}

func returns(id, output string) string {
	return fmt.Sprintf(`{"type":"function_call_output","call_id":%q,"output":%s}`, id, quoted(output))
}

func input(items ...string) string { return `"input":[` + strings.Join(items, ",") + `]` }

func TestHistory(t *testing.T) {
	const image = `{"type":"input_image","image_url":"data:image/png;base64,AA==","detail":"original"}`
	const imagePart = `{"type":"image_url","image_url":{"url":"data:image/png;base64,AA=="}}`
	for name, tt := range map[string]struct{ items, want []string }{
		"only the first message is a system's": {
			[]string{says("developer", "a"), says("system", "b"), says("user", "c"), says("developer", "d")},
			[]string{`system: "a\nb"`, `user: "c"`, `user: "<system>\nd\n</system>"`},
		},
		"parallel calls pair by id": {
			[]string{thinks("hm"), says("assistant", "ok"), calls("a", "{}"), calls("b", "{}"), returns("b", "B"), returns("a", "A")},
			[]string{`assistant: (hm) "ok" a=read{} b=read{}`, `tool a: "A"`, `tool b: "B"`},
		},
		"a message between call and output moves behind": {
			[]string{calls("a", "{}"), says("user", "wait"), returns("a", "A")},
			[]string{`assistant: a=read{}`, `tool a: "A"`, `user: "wait"`},
		},
		"an unanswered call gets a stand-in": {
			[]string{calls("a", "{}"), says("user", "stop")},
			[]string{`assistant: a=read{}`, `tool a: "No result: the call was interrupted."`, `user: "stop"`},
		},
		"an orphan output is kept": {
			[]string{returns("x", "X")},
			[]string{`user: "Output of the earlier tool call x:\nX"`},
		},
		"further outputs join until the model has spoken": {
			[]string{calls("a", "{}"), returns("a", "1"), returns("a", "2"), says("assistant", "ok"), returns("a", "3")},
			[]string{`assistant: a=read{}`, `tool a: "1\n2"`, `assistant: "ok"`, `user: "Output of the earlier tool call a:\n3"`},
		},
		"reused ids are told apart": {
			[]string{calls("a", "{}"), calls("a", "{}"), returns("a", "1"), returns("a", "2"), calls("a", "{}"), returns("a", "3")},
			[]string{`assistant: a=read{} a_2=read{}`, `tool a: "1"`, `tool a_2: "2"`, `assistant: a_3=read{}`, `tool a_3: "3"`},
		},
		"broken arguments become objects": {
			[]string{calls("a", ""), calls("b", `{"x`), returns("a", ""), returns("b", "B")},
			[]string{`assistant: a=read{} b=read{"malformed_arguments": "{\"x"}`, `tool a: ""`, `tool b: "B"`},
		},
		"leftover reasoning and empty messages go": {
			[]string{thinks("lost"), says("assistant", ""), says("user", "a"), says("assistant", "b"), thinks("lost")},
			[]string{`user: "a"`, `assistant: "b"`},
		},
		"a model that has thought gets a placeholder": {
			[]string{`{"type":"reasoning","summary":[{"text":"brief"}],"content":[{"text":"full"}]}`, calls("a", "{}"), returns("a", "A"), calls("b", "{}"), returns("b", "B")},
			[]string{`assistant: (full) a=read{}`, `tool a: "A"`, `assistant: ((none)) b=read{}`, `tool b: "B"`},
		},
		"custom, namespaced and search calls": {
			[]string{
				`{"type":"custom_tool_call","call_id":"a","namespace":"functions","name":"exec","input":"say(\"\\n\")\n"}`,
				`{"type":"function_call","call_id":"b","namespace":"mcp__x","name":"y","arguments":"{}"}`,
				`{"type":"tool_search_call","call_id":"c","arguments":{"query":"q"}}`,
				`{"type":"custom_tool_call_output","call_id":"a","output":[{"type":"input_text","text":"A"}]}`, returns("b", "B"),
				`{"type":"tool_search_output","call_id":"c","tools":[{"type":"namespace","name":"n","tools":["t"]}]}`,
			},
			[]string{
				`assistant: a=exec{"input": "say(\"\\n\")\n"} b=mcp__x__y{} c=tool_search{"query":"q"}`,
				`tool a: "A"`, `tool b: "B"`, `tool c: "Found these tools, which you can now call: n__t"`,
			},
		},
		"images of outputs follow all results": {
			[]string{calls("a", "{}"), calls("b", "{}"), `{"type":"function_call_output","call_id":"a","output":[` + image + `]}`, returns("b", "B")},
			[]string{
				`assistant: a=read{} b=read{}`, `tool a: "[its images follow in the next user message]"`, `tool b: "B"`,
				`user: [{"type":"text","text":"Images from the tool call a:"},` + imagePart + `]`,
			},
		},
		"base64 never passes as text": {
			[]string{`{"role":"user","content":["data:image/png;base64,AA==",{"type":"input_file","file_data":"AAAA"}]}`},
			[]string{`user: [` + imagePart + `,{"type":"text","text":"[input_file left out: this model cannot read it]"}]`},
		},
		"a sub-agent gets its task": {
			[]string{`{"type":"agent_message","content":[{"type":"input_text","text":"Task:"},{"type":"encrypted_content","encrypted_content":"count"}]}`, `{"type":"novel","content":7}`},
			[]string{`user: "Task:\ncount"`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := strictChat(t, chatBytes(parse(t, input(tt.items...)), apicompat.Dialect{})).transcript()
			if diff := cmp.Diff(tt.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestToolsAndChoice(t *testing.T) {
	long := strings.Repeat("n", 70)
	for _, tt := range []struct{ fields, names, choice string }{
		{`"tools":["exec",{"type":"web_search"}],"tool_choice":{"type":"web_search"}`, "exec", ""},
		{`"tools":[{"type":"web_search"}],"tool_choice":"auto"`, "", ""},
		{`"tools":["a","a"],"tool_choice":"required"`, "a", `"required"`},
		{`"tools":["a"],"tool_choice":{"type":"allowed_tools","mode":"required","tools":[{"type":"web_search"}]}`, "", ""},
		{offered + `,"tool_choice":{"type":"allowed_tools","mode":"required","tools":[{"type":"function","name":"list"},{"type":"tool_search"}]}`, "list tool_search", `"required"`},
		{offered + `,"tool_choice":{"type":"allowed_tools","mode":"auto","tools":[{"type":"namespace","name":"mcp__docs"}]}`, "mcp__docs__find mcp__docs__run", `"auto"`},
		{`"tools":[{"type":"namespace","name":"n","children":["a"]}]`, "n__a", ""},
		{`"tools":[{"type":"tool_search"}],"tool_choice":{"type":"tool_search"}`, "tool_search", "tool_search"},
		{`"tools":["tool_search"],"tool_choice":{"type":"tool_search"}`, "tool_search", ""},
		{`"tools":[{"type":"namespace","name":"n","tools":["a"]}],"tool_choice":{"type":"custom","namespace":"n","name":"a"}`, "n__a", "n__a"},
		{`"tools":["a",{"type":"namespace","name":"functions","tools":["a","b"]}]`, "a b", ""},
		{`"tools":["a.b","a_b"]`, "a_b_2e7336dc a_b", ""},
		{`"tools":[{"type":"function","function":{"name":"` + long + `"}}]`, long[:55] + "_", ""},
	} {
		chat := strictChat(t, chatBytes(parse(t, `"input":"x",`+tt.fields), apicompat.Dialect{}))
		names := strings.Join(chat.toolNames(), " ")
		if names != tt.names && (len(names) != 64 || !strings.HasPrefix(names, tt.names)) {
			t.Errorf("%s: tools are %q, want %q", tt.fields, names, tt.names)
		}
		if !strings.Contains(string(chat.Choice), tt.choice) || tt.choice == "" && chat.Choice != nil {
			t.Errorf("%s: tool_choice is %s, want %q", tt.fields, chat.Choice, tt.choice)
		}
	}
}

func TestTheLatestDefinitionWins(t *testing.T) {
	tool := func(name, description string) string {
		return fmt.Sprintf(`{"type":"function","name":%q,"description":%q}`, name, description)
	}
	chat := strictChat(t, chatBytes(parse(t, `"tools":[`+tool("a", "current")+`],`+input(
		`{"type":"additional_tools","tools":[`+tool("a", "stale")+","+tool("b", "stale")+`]}`, `"x"`,
		`{"type":"additional_tools","tools":[`+tool("b", "current")+`]}`,
	)), apicompat.Dialect{}))
	if len(chat.Tools) != 2 || chat.Tools[0].Function.Description != "current" || chat.Tools[1].Function.Description != "current" {
		t.Errorf("tools: %+v", chat.Tools)
	}
}

func TestSchemas(t *testing.T) {
	for given, want := range map[string]string{
		`null`:                           `{"type":"object","properties":{}}`,
		`{"oneOf":[{}],"required":null}`: `{"oneOf":[{}],"type":"object","properties":{}}`,
		`{"type":["object","null"],"properties":{"a":{}}}`:                                                                  `{"type":"object","properties":{"a":{}}}`,
		`{"$ref":"#/$defs/a","$defs":{"a":{"properties":{"b":true}}}}`:                                                      `{"$defs":{"a":{"properties":{"b":true}}},"properties":{"b":true},"type":"object"}`,
		`{"type":"object","properties":{"a":{"items":{"anyOf":[{"type":"string","$ref":"#/x"}]}}}}`:                         `{"properties":{"a":{"items":{"anyOf":[{"$ref":"#/x"}]}}},"type":"object"}`,
		`{"type":"object","properties":{"encrypted":{"encrypted":true,"default":null},"$ref":{},"type":{"type":"string"}}}`: `{"properties":{"encrypted":{"default":null},"$ref":{},"type":{"type":"string"}},"type":"object"}`,
	} {
		req := parse(t, `"input":"x","tools":[{"type":"function","name":"f","parameters":`+given+`}]`)
		if got := strictChat(t, chatBytes(req, apicompat.Dialect{})).Tools[0].Function.Parameters; string(got) != want {
			t.Errorf("%s\n got %s\nwant %s", given, got, want)
		}
	}
}

func TestKimiGetsPlainSchemas(t *testing.T) {
	for given, want := range map[string]string{
		`{"a":{"enum":[1]},"b":{"const":"x"},"c":true,"d":{"items":{"properties":{}}}}`: `{"a":{"enum":[1],"type":"number"},"b":{"enum":["x"],"type":"string"},` +
			`"c":{"type":"string"},"d":{"items":{"properties":{},"type":"object"},"type":"array"}}`,
		`{"a":{"type":"object","oneOf":[{"required":["x"]},{"type":"null"}]}}`:                `{"a":{"anyOf":[{"required":["x"],"type":"object"},{"type":"null"}]}}`,
		`{"a":{"type":"array"},"b":{"anyOf":[{"$ref":"#/definitions/b","description":"b"}]}}`: `{"a":{"type":"array","items":{"type":"string"}},"b":{"anyOf":[{"$ref":"#/$defs/b"}]}}`,
		`{},"required":["gone"],"anyOf":[{"properties":{"a":{"type":"string"}}}]`:             `{"a":{"type":"string"}},"required":[]`,
	} {
		req := parse(t, `"input":"x","tools":[{"type":"function","name":"f","parameters":{"type":"object","properties":`+given+`}}]`)
		got := strictChat(t, chatBytes(req, dialect(t, "kimi", ""))).Tools[0].Function.Parameters
		if !strings.Contains(string(got), `"properties":`+want) || strings.Count(string(got), "anyOf") != strings.Count(want, "anyOf") {
			t.Errorf("%s\n got %s\nwant %s", given, got, want)
		}
	}
}

func TestAnOutputSchemaLeavesToolsCallable(t *testing.T) {
	const format = `"text":{"format":{"type":"json_schema","schema":{"title":"t"}}},`
	history := input(`"go"`, calls("a", "{}"), returns("a", "A"))
	sent := chatBytes(parse(t, format+offered+","+history), apicompat.Dialect{})
	lines := strictChat(t, sent).transcript()
	if strings.Contains(string(sent), "response_format") || !strings.Contains(lines[1], `{\"title\":\"t\"}`) {
		t.Errorf("beside tools: %s", sent)
	}
	if sent := chatBytes(parse(t, format+history), apicompat.Dialect{}); !strings.Contains(string(sent), `"schema":{"title":"t"}`) {
		t.Errorf("without tools: %s", sent)
	}
}

func TestBadRequests(t *testing.T) {
	nested := func(depth int) string {
		return `{"model":"m","input":"x","metadata":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + `}`
	}
	tools := func(list string) string { return `{"model":"m","input":"x","tools":[` + list + `]}` }
	for body, want := range map[string]string{
		" ":                                 "the request is empty",
		`[]`:                                "line 1, column 1: the request: want object, got array",
		`{"input":"x"}`:                     `"model" is missing`,
		`{"model":"m","messages":[]}`:       `"input" is missing`,
		"{\"model\":\"模型\",\n \"input\":7}": `line 2, column 10: "input": want array, got number`,
		"{\"model\":\"m\",\n}":              "line 2, column 1: invalid JSON",
		`{"model":"m","input":"x"} }`:       "line 1, column 27: invalid JSON",
		`{"model":"m","input":"x"} {`:       "line 1, column 27: invalid JSON",
		`{"model":"m","input":"x`:           "unexpected end",
		`{"model":"m","input":"\q"}`:        "invalid JSON",
		`{"model":"m","input":"x","previous_response_id":"r"}`:  "stores nothing",
		`{"model":"m","input":[{"type":"compaction_trigger"}]}`: `anything but "OpenAI"`,
		nested(201): "nested more than 200 levels",
		tools(strings.Repeat(`"a",`, 500_000) + `"a"`):                "more than 500000 items",
		`{"model":"m","input":"x"} t`:                                 "invalid JSON",
		`{"model":"m","input":"x"} "`:                                 "invalid JSON",
		`{"model":"m","input":"x"} -`:                                 "invalid JSON",
		nested(1e6):                                                   "exceeded max depth",
		tools(`{"type":"function"}`):                                  `has no "name"`,
		tools(`"a",{"type":"function","name":"a"}`):                   `the top-level custom tool "a" and the top-level function tool "a"`,
		tools(`"tool_search",{"type":"tool_search"}`):                 `custom tool "tool_search" and the built-in tool_search`,
		tools(`"a__b",{"type":"namespace","name":"a","tools":["b"]}`): `tool "a__b" and the tool "b" of namespace "a"`,
	} {
		if _, err := apicompat.ParseRequest([]byte(body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", body, err, want)
		}
	}
	if _, err := apicompat.ParseRequest([]byte(nested(200))); err != nil {
		t.Errorf("at the limit: %v", err)
	}
}
