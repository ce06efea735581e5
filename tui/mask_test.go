package tui

import (
	"strings"
	"testing"

	"fcb/runner/secret"
	"fcb/runner/turn"
)

// FuzzDrawingJoinsNoSecret puts something between the parts of a secret, and draws the masked text in each way there is.
func FuzzDrawingJoinsNoSecret(f *testing.F) {
	for _, marks := range [][3]string{
		{"", "**", "**"}, {"**", "**", ""}, {"", "~~", "~~"}, {"", "` ", " `"}, {"", "`\n", "\n`"}, {"", `\`, ""}, {"", "", "[]()"},
		{"", "[", `](-mid "a)")`}, {"", "![", "](<-mid>)"}, {"", "&#92;", ""}, {"", "\x1b[1m", "\x1b[\x7fm"}, {"", "\x1bP\x1bq", "\x1b]\a"},
	} {
		f.Add(marks[0], marks[1], marks[2])
	}
	const key = "start-midend"
	masker := secret.NewMasker([]string{key})
	f.Fuzz(func(t *testing.T, before, first, second string) {
		text := masker.Mask(before + "start" + first + "-mid" + second + "end")
		var out strings.Builder
		err := Recording{Events: tapeOf([]turn.Event{
			{Kind: turn.Started, Turn: "t"},
			{Kind: turn.ReasoningDone, Turn: "t", Item: "a", Text: text},
			{Kind: turn.ToolUpdated, Turn: "t", Item: "b", Tool: &turn.Tool{Kind: turn.Command, Status: turn.Completed, Title: text, Output: text, Diff: text}},
			{Kind: turn.TextDone, Turn: "t", Item: "c", Text: text},
		}...)}.WriteText(&out)
		if err != nil || strings.Contains(out.String(), key) {
			t.Fatalf("%q is drawn as:\n%s\n%v", text, &out, err)
		}
	})
}
