package card

import (
	"encoding/json"
	"strings"

	"fcb/feishu/feishutest"
)

var en = New("en")

const owner = "ou_0123456789abcdef0123456789abcdef"

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// accepted checks a message in each form that it can be sent in, and returns what its card shows.
func accepted(t failer, m Message, mentions ...string) feishutest.View {
	t.Helper()
	var card feishutest.View
	masked := m.Masked()
	for i, form := range [][2]string{
		{"interactive", m.Card()}, {"interactive", masked.Card()}, {"text", m.TextContent()}, {"text", masked.TextContent()},
	} {
		view, err := feishutest.ValidateMessage(form[0], form[1], owner)
		if err != nil {
			t.Fatalf("form %d is refused: %v\n%.3000s", i, err, form[1])
		}
		if strings.Join(view.Mentions, ",") != strings.Join(mentions, ",") {
			t.Fatalf("form %d mentions %q, want %q", i, view.Mentions, mentions)
		}
		if i == 0 {
			card = view
		}
	}
	return card
}

// shown returns what the cards of a reply show, in order.
func shown(t failer, reply Reply) []string {
	t.Helper()
	return each(reply.Messages, func(m Message) string { return accepted(t, m).Text })
}

// press decodes a button as if it had come back through the SDK.
func press(t failer, view feishutest.View, label string, form map[string]any) Click {
	t.Helper()
	b, found := view.Button(label)
	var value map[string]any
	if err := json.Unmarshal(b.Value, &value); !found || err != nil {
		t.Fatalf("no button %q among %+v: %v", label, view.Buttons, err)
	}
	click, err := DecodeClick(value, form)
	if err != nil {
		t.Fatalf("decode %s: %v", b.Value, err)
	}
	return click
}

func contains(t failer, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Fatalf("%q is not in %.2000q", want, text)
		}
	}
}
