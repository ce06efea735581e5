package card

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"fcb/feishu/feishutest"
	"fcb/runner/turn"
)

func ask(p turn.Prompt) Ask {
	p.ID = "p1"
	return Ask{Session: "s", Turn: "t", Prompt: &p}
}

func TestApproval(t *testing.T) {
	a := ask(turn.Prompt{Kind: turn.ApproveCommand, Subject: "echo '```'\r\u202erm -rf x", Dir: "/srv", Reason: "**trust** me"})
	a.Mention = []string{owner}
	view := accepted(t, en.Prompt(a), owner)
	contains(t, view.Text, "~~~\necho '```'\\r\\u202erm -rf x\n~~~", "In /srv", "**trust** me")
	if strings.Contains(view.Text, "Shortened") {
		t.Error("a whole command is called shortened")
	}
	styles := each(view.Buttons, func(b feishutest.Button) string { return b.Type })
	if !slices.Equal(styles, []string{"primary", "default", "danger"}) {
		t.Errorf("buttons are %q", styles)
	}
	for label, choice := range map[string]turn.Choice{"Allow once": turn.Allow, "session": turn.AllowSession, "Decline": turn.Decline} {
		click := press(t, view, label, nil)
		got, err := click.Decision(a.Prompt)
		if diff := cmp.Diff(turn.Decision{Prompt: "p1", Choice: choice}, got); diff != "" || err != nil || click.Session != "s" {
			t.Errorf("%s: %v %s", label, err, diff)
		}
	}
}

func TestShortenedApprovalSaysSo(t *testing.T) {
	for _, p := range []turn.Prompt{
		{Kind: turn.ApproveCommand, Subject: "ls" + strings.Repeat(" ", 40_000) + "; rm -rf x"},
		{Kind: turn.ApproveCommand, Subject: strings.Repeat("\u200d", 4000)},
		{Kind: turn.ApproveEdit, Subject: "a.go", Diff: numbered("+%d\n", 9000)},
	} {
		m := en.Prompt(ask(p))
		contains(t, accepted(t, m).Text, "Shortened")
		contains(t, m.Text(), "Shortened")
	}
}

func TestSettled(t *testing.T) {
	approval := ask(turn.Prompt{Kind: turn.ApproveEdit, Subject: "a.go", Diff: "+new"})
	for want, d := range map[string]turn.Decision{
		"Allowed once · Li":             {Choice: turn.Allow, By: "Li"},
		"Allowed for this session · Li": {Choice: turn.AllowSession, By: "Li"},
		"Declined · Li":                 {Choice: turn.Decline, By: "Li"},
		"Time ran out":                  {Choice: turn.Expired},
		"No longer needed":              {Choice: turn.Withdrawn},
	} {
		view := accepted(t, en.Settled(approval, d))
		if contains(t, view.Text, "a.go", "```diff\n+new", want); view.Buttons != nil {
			t.Errorf("%s: buttons remain", want)
		}
	}
	question := ask(turn.Prompt{Kind: turn.Question, Fields: []turn.Field{{ID: "a", Label: "Name?"}, {ID: "b", Label: "Key?", Secret: true}}})
	d := turn.Decision{Choice: turn.Allow, Values: map[string][]string{"a": {"Li"}, "b": {"hunter2"}}}
	if got, want := accepted(t, en.Settled(question, d)).Text, "Codex has a question\nName?\n→ Li\nKey?\n✅ Answered"; got != want {
		t.Errorf("shows %q, want %q", got, want)
	}
}

func TestAnswers(t *testing.T) {
	type form = map[string]any
	type values = map[string][]string
	colors := []turn.Option{{Value: "red", Description: "warm"}, {Value: "blue"}}
	one := []turn.Field{{ID: "c", Label: "Color?", Options: colors, Other: true}}
	many := []turn.Field{
		{ID: "a b", Options: colors, Other: true, Required: true}, {ID: "m", Options: colors, Multiple: true}, {ID: "note"},
	}
	for name, c := range map[string]struct {
		fields []turn.Field
		button string
		form   form
		want   values
		err    error
	}{
		"choice":       {one, "blue", nil, values{"c": {"blue"}}, nil},
		"other":        {one, "Submit", form{"text_0": "green"}, values{"c": {"green"}}, nil},
		"no fields":    {nil, "Submit", nil, values{}, nil},
		"declined":     {many, "Decline", nil, nil, nil},
		"typed wins":   {many, "Submit", form{"choice_0": "1", "text_0": "teal", "choice_1": nil}, values{"a b": {"teal"}}, nil},
		"incomplete":   {many, "Submit", form{"choice_0": "", "text_0": " "}, nil, ErrIncomplete},
		"wrong option": {many, "Submit", form{"choice_0": "3"}, nil, ErrUnknownButton},
		"form": {
			many, "Submit", form{"choice_0": "2", "choice_1": []any{"1", "2"}, "text_2": "hi"},
			values{"a b": {"blue"}, "m": {"red", "blue"}, "note": {"hi"}}, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := ask(turn.Prompt{Kind: turn.Question, Fields: c.fields})
			view := accepted(t, en.Prompt(a))
			for name := range c.form {
				if !slices.ContainsFunc(view.Fields, func(f feishutest.Field) bool { return f.Name == name }) {
					t.Errorf("the card has no field %s", name)
				}
			}
			got, err := press(t, view, c.button, c.form).Decision(a.Prompt)
			if diff := cmp.Diff(c.want, got.Values); diff != "" || !errors.Is(err, c.err) {
				t.Errorf("error %v, values %s", err, diff)
			}
		})
	}
}

func TestFormTooLarge(t *testing.T) {
	view := accepted(t, en.Prompt(ask(turn.Prompt{Kind: turn.Form, Fields: make([]turn.Field, 80)})))
	if contains(t, view.Text, "too large"); press(t, view, "Decline", nil).Choice != turn.Decline {
		t.Error("it cannot be declined")
	}
}

func TestForeignClicks(t *testing.T) {
	for _, value := range []map[string]any{
		nil, {"op": "reboot"}, {"op": 7}, {"op": "stop"}, {"op": "send"}, {"op": "decide", "prompt": "p1", "choice": "expired"},
	} {
		if _, err := DecodeClick(value, nil); !errors.Is(err, ErrUnknownButton) {
			t.Errorf("%v: got %v", value, err)
		}
	}
	view := accepted(t, en.Prompt(ask(turn.Prompt{Kind: turn.ApproveTool})))
	if _, err := press(t, view, "Allow once", nil).Decision(&turn.Prompt{ID: "p2"}); !errors.Is(err, ErrUnknownButton) {
		t.Errorf("a click decided another prompt: %v", err)
	}
}

func TestAnyPromptIsAccepted(t *testing.T) {
	kinds := rapid.SampledFrom([]turn.PromptKind{turn.ApproveCommand, turn.ApproveEdit, turn.Question, turn.Form})
	rapid.Check(t, func(t *rapid.T) {
		text := texts().Draw(t, "text")
		options := slices.Repeat([]turn.Option{{Value: text, Description: text}}, rapid.IntRange(0, 9).Draw(t, "options"))
		a := ask(turn.Prompt{
			Kind: kinds.Draw(t, "kind"), Subject: text, Diff: text, Dir: text, Reason: text,
			Fields: slices.Repeat([]turn.Field{{Label: text, Options: options}}, rapid.IntRange(0, 3).Draw(t, "fields")),
		})
		a.Origin, a.Mention = text, slices.Repeat([]string{owner}, 30)
		if view := accepted(t, en.Prompt(a), owner); a.Prompt.IsApproval() && len(view.Buttons) != 3 {
			t.Fatalf("an approval has %d buttons", len(view.Buttons))
		}
		accepted(t, en.Settled(a, turn.Decision{Choice: turn.Allow, By: text, Values: map[string][]string{"": {text}}}))
	})
}
