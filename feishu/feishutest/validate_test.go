package feishutest_test

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	ft "fcb/feishu/feishutest"
)

func code(_ ft.View, err error) int {
	if refusal, ok := errors.AsType[*ft.Error](err); ok {
		return refusal.Code
	}
	return 0
}

func TestValidateCard(t *testing.T) {
	const table = "| a |\n|---|\n| 1 |\n\n"
	form := func(elements ...string) string {
		return `{"tag":"form","name":"f","elements":[` + strings.Join(elements, ",") + `]}`
	}
	submit := button("OK", `"name":"ok","form_action_type":"submit"`)
	for name, tt := range map[string]struct {
		card string
		want int
	}{
		"not JSON":             {"{", 200621},
		"schema 1.0":           {`{"elements":[]}`, 300303},
		"not shared":           {`{"schema":"2.0","config":{"update_multi":false}}`, 300302},
		"at the size limit":    {card(md(strings.Repeat("x", 30<<10-len(card(md("")))))), 0},
		"over the size limit":  {card(md(strings.Repeat("x", 30<<10-len(card(md("")))+1))), ft.CodeCardTooLarge},
		"200 elements":         {card(slices.Repeat([]string{button("x", allow)}, 100)...), 0},
		"201 elements":         {card(append(slices.Repeat([]string{button("x", allow)}, 100), md("x"))...), 300305},
		"duplicate id":         {card(named("a", "x"), named("a", "y")), 300301},
		"bad id":               {card(named("1st", "x")), 300301},
		"action wrapper":       {card(`{"tag":"action","actions":[]}`), 200861},
		"unknown tag":          {card(`{"tag":"marquee"}`), 200621},
		"5 tables":             {card(md(strings.Repeat(table, 4)), md(table)), 0},
		"5 tables in one":      {card(md(strings.Repeat(table, 5))), 11310},
		"6 tables":             {card(md(strings.Repeat(table, 3)), md(strings.Repeat(table, 3))), 11310},
		"fenced tables":        {card(md("```\n" + strings.Repeat(table, 9) + "```")), 0},
		"uploaded image":       {card(md("![x](img_known)")), 0},
		"image by URL":         {card(md("![x](https://a.example/x.png)")), 200570},
		"image by reference":   {card(md("![x][1]\n\n[1]: x.png")), 200570},
		"image in a table":     {card(md("| a |\n|---|\n| ![x](y) |")), 200570},
		"image in HTML":        {card(md("<div>\n![x](y)\n</div>")), 200570},
		"image in code":        {card(md("`![x](y)`")), 0},
		"web link":             {card(md("[x](HTTPS://a.example)")), 0},
		"file link":            {card(md("[x](src/main.go)")), 11310},
		"odd autolink":         {card(md("<file:///etc>")), 11310},
		"odd link tag":         {card(md("<a href='ftp://a.example'>x</a>")), 11310},
		"unknown person":       {card(md("<at id=ou_nobody></at>")), 100290},
		"form":                 {card(form(`{"tag":"input","name":"a"}`, submit)), 0},
		"form without submit":  {card(form(`{"tag":"input","name":"a"}`)), 11310},
		"field without name":   {card(form(`{"tag":"input"}`, submit)), 11310},
		"duplicate name":       {card(form(`{"tag":"input","name":"ok"}`, submit)), 11310},
		"submit outside forms": {card(submit), 11310},
		"form in a panel":      {card(`{"tag":"collapsible_panel","elements":[` + form(submit) + `]}`), 11310},
	} {
		t.Run(name, func(t *testing.T) { equal(t, code(ft.ValidateCard(tt.card, "img_known")), tt.want) })
	}
}

func TestWhatMarkdownShows(t *testing.T) {
	for _, tt := range []struct {
		source, text string
		mentions     []string
	}{
		{"**a** &#60;b&gt; &copy=1", "**a** <b> &copy=1", nil},
		{"`&lt;`\n```\n&lt;<br>\n```\n&lt;", "`&lt;`\n```\n&lt;<br>\n```\n<", nil},
		{"<font color='grey'>a</font><br>b", "a\nb", nil},
		{"<at id=ou_a></at> <at id=all></at>", "@ou_a @all", []string{"ou_a", "all"}},
		{"`<at id=all></at>`", "`@all`", []string{"all"}},
		{"&#60;at id=all> `<\u200bat id=all>`", "<at id=all> `<\u200bat id=all>`", nil},
		{"<person id='ou_a'></person>", "ou_a", nil},
	} {
		equal(t, must(ft.ValidateCard(card(md(tt.source)), "ou_a")).Text, tt.text)
		equal(t, must(ft.ValidateCard(card(md(tt.source)), "ou_a")).Mentions, tt.mentions)
	}
}

// TestValidateMessage also checks that the server and the pure function agree.
func TestValidateMessage(t *testing.T) {
	b, _, dm := setup(t, ft.WithoutRateLimits())
	post := func(s string) string { return `{"zh_cn":{"content":[[{"tag":"md","text":` + quote(s) + `}]]}}` }
	for i, tt := range []struct {
		kind, content string
		want          int
	}{
		{"text", text(strings.Repeat("x", 149<<10)), 0},
		{"text", text(strings.Repeat("x", 150<<10)), ft.CodeTooLong},
		{"text", "bare", ft.CodeBadContent},
		{"text", text(`<at user_id="ou_nobody"></at>`), ft.CodeBadContent},
		{"post", post("**x**"), 0},
		{"post", post(strings.Repeat("x", 30<<10)), ft.CodeTooLong},
		{"post", `{"content":[[{"tag":"text","text":"no locale"}]]}`, ft.CodeBadContent},
		{"image", `{"image_key":"img_nothing"}`, ft.CodeBadContent},
		{"interactive", card(`{"tag":"markdown","content":"` + strings.Repeat("&", 6<<10) + `"}`), ft.CodeTooLong},
		{"interactive", card(md("![x](y)")), ft.CodeBadCard},
	} {
		t.Run(tt.kind+strconv.Itoa(i), func(t *testing.T) {
			equal(t, code(ft.ValidateMessage(tt.kind, tt.content)), tt.want)
			equal(t, b.send(dm, tt.kind, tt.content).Code, tt.want)
		})
	}
}

func FuzzMarkdown(f *testing.F) {
	f.Add("> ```\n>\tx\n\n| `a\\|b` |\n|-|\n<at id=all>![x](y)&amp;")
	f.Fuzz(func(t *testing.T, source string) {
		view, err := ft.ValidateCard(card(md(source)))
		if plain := string([]rune(source)); err == nil && !strings.ContainsAny(source, "<&") {
			equal(t, view.Text, plain)
		}
	})
}

func BenchmarkValidateCard(b *testing.B) {
	for _, lines := range []int{1, 400} {
		content := card(md(strings.Repeat("Some **text**, `code` and [a link](https://a.example).\n\n", lines)))
		b.Run(strconv.Itoa(len(content))+"B", func(b *testing.B) {
			for b.Loop() {
				must(ft.ValidateCard(content))
			}
		})
	}
}
