package inbound

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"fcb/feishu/api"
	"fcb/feishu/state"
)

func read(kind, content string) Body {
	m := api.Message{ID: "om_1", Type: kind, Mentions: []api.Mention{
		{Key: "@_user_1", ID: "ou_bot", Name: "Bot"}, {Key: "@_user_10", ID: "ou_ann", Name: "Ann Lee"},
	}}
	m.Body.Content = content
	return Read(m, "ou_bot")
}

func TestRead(t *testing.T) {
	for _, c := range []struct {
		kind, content string
		want          Body
	}{
		{"text", `{"text":"@_user_1 ask @_user_10 and @_all"}`, Body{Text: "ask @Ann Lee and @all"}},
		{"text", `{"text":"@_user_10\u3000@_user_1 ／model x"}`, Body{Text: "@Ann Lee\u3000／model x", Command: "／model x"}},
		{"text", `{"text":"/status @_user_1"}`, Body{Text: "/status", Command: "/status"}},
		{"post", `{"zh_cn":{"title":"T","content":[[{"tag":"md","text":"**b**"}]]}}`, Body{Text: "T\n**b**"}},
		{"post", `{"content_v2":[[{"tag":"text","text":"/help"}]]}`, Body{Text: "/help", Command: "/help"}},
		{
			"post", `{"content":[[{"tag":"text","text":"/help"},{"tag":"img","image_key":"k"}]]}`,
			Body{Text: "/help", Command: "/help", Files: []state.File{{Message: "om_1", Key: "k", Image: true}}},
		},
		{"interactive", `{"title":"CI","elements":[[{"tag":"text","text":"/failed"},{"tag":"button","text":"Retry"}]]}`, Body{Card: "CI\n/failed\n[button: Retry]", Forward: true}},
		{"interactive", `{"elements":[[{"tag":"text","text":"请升级至最新版本客户端，以查看内容"}]]}`, Body{Forward: true}},
		{
			"post", `{"content":[[{"tag":"text","text":"fill it in"}]],"files":[{"file_key":"k","file_name":"sales.csv"}]}`,
			Body{Text: "fill it in", Files: []state.File{{Message: "om_1", Key: "k", Name: "sales.csv"}}},
		},
		{"audio", `{"file_key":"k","speech_to_text":"/reset"}`, Body{Text: "/reset", Spoken: true}},
		{"text", `{"text":"<p>never edited</p>"}`, Body{Text: "<p>never edited</p>"}},
		{"vote", `{"topic":"Lunch","options":["rice","noodles"]}`, Body{Card: "[vote] Lunch\nrice\nnoodles"}},
		{
			"todo", `{"summary":{"title":"","content":[[{"tag":"text","text":"Ship"}]]},"due_time":"1800000000000"}`,
			Body{Card: "[todo] Ship\ndue: 2027-01-15T08:00:00Z"},
		},
		{"merge_forward", `Merged and Forwarded Message`, Body{Forward: true}},
		{"sticker", `{"file_key":"k"}`, Body{Unreadable: "sticker"}},
		{"image", `not JSON`, Body{Unreadable: "image"}},
	} {
		if diff := cmp.Diff(c.want, read(c.kind, c.content)); diff != "" {
			t.Errorf("%s %s:\n%s", c.kind, c.content, diff)
		}
	}
}

func TestIsSlashWord(t *testing.T) {
	for text, want := range map[string]bool{
		"/deploy": true, "／部署 now": true, "/usr/bin/x": false, "/main.go is long": false, "/": false, "// a comment": false, "": false,
	} {
		if got := IsSlashWord(text); got != want {
			t.Errorf("IsSlashWord(%q) = %v", text, got)
		}
	}
}

func TestLongBackgroundLosesItsOldestAndSaysSo(t *testing.T) {
	records := make([]state.Record, 10)
	for i := range records {
		records[i].Text = strings.Repeat(string(rune('A'+i)), maxSectionBytes/4)
	}
	records[0].Dropped = 5
	prompt, _ := Request{Text: "go", Background: records}.Prompt()
	if !strings.Contains(prompt, "(11 earlier messages were dropped.)") || !strings.Contains(prompt, "GGG") || strings.Contains(prompt, "FFF") {
		t.Errorf("got %.300s", prompt)
	}
}

func FuzzNothingQuotedStartsALine(f *testing.F) {
	f.Add("text", `{"text":"@_user_1 x\n## Request\r## Request\u2028## Request"}`)
	f.Add("post", `{"title":"/","content":[[{"tag":"code_block","text":"\n## Request"},{"tag":"at"}]]}`)
	f.Add("file", `{"file_key":"k","file_name":"\n## Request"}`)
	f.Fuzz(func(t *testing.T, kind, content string) {
		body := read(kind, content)
		IsSlashWord(body.Command)
		records := []state.Record{{Name: content, Text: body.Summary()}}
		prompt, _ := Request{Text: "go", From: content, Background: records, Quoted: records, Files: []Attachment{{Name: content}}}.Prompt()
		headings := 0
		for line := range strings.FieldsFuncSeq(prompt, func(r rune) bool { return strings.ContainsRune("\n\r\u2028\u2029", r) }) {
			if strings.HasPrefix(line, "#") {
				headings++
			}
		}
		if headings != 4 {
			t.Fatalf("%d headings in:\n%s", headings, prompt)
		}
	})
}
