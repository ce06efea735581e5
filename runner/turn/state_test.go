package turn_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"fcb/runner/turn"
)

func text(kind turn.Kind, item, text string) turn.Event {
	return turn.Event{Kind: kind, Item: item, Text: text}
}

func tool(item string, status turn.Status) turn.Event {
	return turn.Event{Kind: turn.ToolUpdated, Item: item, Tool: &turn.Tool{Status: status, Output: "all"}}
}

func end(status turn.Status, answer string) turn.Event {
	return turn.Event{Kind: turn.Ended, End: &turn.End{Status: status, Answer: answer}}
}

// sketch writes each block's text, with * for the live one and a tool's status.
func sketch(s *turn.State) string {
	var parts []string
	for _, b := range s.Blocks {
		part := b.Text()
		if b.Tool != nil {
			part = fmt.Sprintf("%s(%s)", b.Tool.Status, part)
		} else if b == s.Live() {
			part = "*" + part
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "|")
}

func TestApply(t *testing.T) {
	for want, events := range map[string][]turn.Event{
		"*ab":                     {text(turn.TextDelta, "1", "a"), text(turn.TextDelta, "1", "b")},
		"narration|running(part)": {text(turn.TextDone, "1", "narration"), tool("c", turn.Running), text(turn.OutputDelta, "c", "part")},
		"completed(all)|running()": {
			tool("reused", turn.Running), tool("reused", turn.Completed), text(turn.OutputDelta, "reused", "late"), tool("reused", turn.Running),
		},
		"interrupted()":    {tool("c", turn.Running), end(turn.Interrupted, "")},
		"|*again":          {text(turn.TextDelta, "1", "aga"), text(turn.Retrying, "", "cut"), text(turn.TextDelta, "2", "again")},
		"first|*second":    {text(turn.TextDone, "1", "first"), text(turn.Answered, "1", "first"), end(turn.Completed, "second")},
		"*without markers": {text(turn.TextDone, "1", "with MEDIA: x"), end(turn.Completed, "without markers")},
	} {
		var s turn.State
		for _, e := range events {
			s.Apply(e)
		}
		if got := sketch(&s); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestMapTextLeavesTheOriginalAlone(t *testing.T) {
	const source = `{"kind":"","text":"x","message":{"sender":"x","text":"x"},"tool":{"kind":"","title":"x","status":"","output":"x","diff":"x"},` +
		`"plan":[{"text":"x"}],"decision":{"prompt":"","choice":"","values":{"a":["x"]}},"notice":{"text":"x","diff":"x"}}`
	var e turn.Event
	if err := json.Unmarshal([]byte(source), &e); err != nil {
		t.Fatal(err)
	}
	mapped, _ := json.Marshal(e.MapText(strings.ToUpper))
	original, _ := json.Marshal(e)
	if string(original) != source || string(mapped) != strings.ReplaceAll(source, `"x"`, `"X"`) {
		t.Errorf("original %s\nmapped %s", original, mapped)
	}
}

// Events can come from a file, so no sequence of them may break the reducer.
func FuzzApply(f *testing.F) {
	f.Add(`[{"kind":"tool"},{"kind":"outputDelta"},{"kind":"ended","end":{"status":"cut","answer":"a"}}]`)
	f.Add(`[{"kind":"tool","tool":{"status":"running"}},{"kind":"prompt","prompt":{}},{"kind":"decision","decision":{}}]`)
	f.Fuzz(func(t *testing.T, data string) {
		var events []turn.Event
		_ = json.Unmarshal([]byte(data), &events)
		var s turn.State
		for _, e := range events {
			s.Apply(e)
			if live := s.Live(); live != nil && live.Kind != turn.TextBlock || len(s.Blocks) > len(events) {
				t.Fatal(sketch(&s))
			}
		}
	})
}
