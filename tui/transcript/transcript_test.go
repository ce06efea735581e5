package transcript

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"fcb/runner/turn"
	"fcb/runner/words"
)

var start = time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)

func of(events ...turn.Event) *Transcript {
	t := New()
	for i, e := range events {
		e.Turn, e.Time = "t1", start.Add(time.Duration(i)*time.Second)
		t.Apply(e)
	}
	return t
}

func view(t *Transcript, width, height int) string {
	var rows []string
	for _, row := range t.View(&words.For("en").Terminal, width, height, start) {
		rows = append(rows, strings.TrimRight(row.String(), " "))
	}
	return strings.TrimRight(strings.Join(rows, "\n"), "\n")
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if diff := cmp.Diff(strings.TrimPrefix(want, "\n"), got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func numbers(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintln(&b, i+1)
	}
	return b.String()
}

func command(status turn.Status, output string) turn.Event {
	return turn.Event{Kind: turn.ToolUpdated, Item: "c", Tool: &turn.Tool{Kind: turn.Command, Title: "seq", Status: status, Output: output}}
}

func TestTurn(t *testing.T) {
	const diff = "--- a/q.sql\n+++ b/q.sql\n@@ -7,2 +7,2 @@\n select\n--- old\n+-- new\n@@ -20 +20 @@\n-a\n+b\n"
	expect(t, view(of(
		turn.Event{Kind: turn.Started},
		turn.Event{Kind: turn.Heard, Message: &turn.Message{Text: "修一下", Sender: "Li", Images: []string{"/x/a.png"}}},
		turn.Event{Kind: turn.ReasoningDone, Item: "r", Text: "**Hm**"},
		command(turn.Running, ""),
		turn.Event{Kind: turn.Asked, Prompt: &turn.Prompt{ID: "p", Kind: turn.ApproveCommand, Subject: "seq"}},
		turn.Event{Kind: turn.Decided, Decision: &turn.Decision{Prompt: "p", Choice: turn.Allow, By: "Li"}},
		command(turn.Completed, numbers(7)+"\x1b[31mred\x1b]0;title\a\n"),
		turn.Event{Kind: turn.ToolUpdated, Item: "e", Tool: &turn.Tool{Kind: turn.Edit, Title: "q.sql", Status: turn.Completed, Diff: diff}},
		turn.Event{Kind: turn.Ended, End: &turn.End{Status: turn.Completed, Answer: "Fixed.", Duration: 8 * time.Second, Tokens: 1200, FilesChanged: 1}},
	), 60, 40), `
› 修一下
  ▣ a.png
  from Li

∴ Hm

✓ Run seq · 3s
  └ … 3 more lines (ctrl+o)
    4
    5
    6
    7
    red

✓ Allowed by Li  seq

✓ Edit q.sql +2 -2
  └    7  select
       8 --- old
       8 +-- new
       ⋮
      20 -a
      20 +b

● Fixed.

◇ Done · 8s · 1,200 tokens · 1 file changed`)
}

func TestClickUnfolds(t *testing.T) {
	tr := of(command(turn.Completed, numbers(7)))
	view(tr, 40, 20)
	tr.Press(3, 0)
	tr.Release()
	expect(t, view(tr, 40, 20), "✓ Run seq\n  └ 1\n    2\n    3\n    4\n    5\n    6\n    7")
}

func TestNoticeFoldsEachFile(t *testing.T) {
	const patch = "diff --git a/报表.csv b/报表.csv\nnew file mode 100644\n--- /dev/null\n+++ b/报表.csv\n@@ -0,0 +1 @@\n+a\x1b[2J\n"
	const others = "diff --git a/old \"b/x\\ny\\033\"\nrename from old\nrename to \"x\\ny\\033\"\ndiff --git a/p.png b/p.png\nBinary files differ\n"
	notice := func(diff string, actions ...turn.Action) *Transcript {
		return of(turn.Event{Kind: turn.Noticed, Notice: &turn.Notice{Text: "Changes", Diff: diff, Actions: actions}})
	}
	const start, rest = "◆ Changes\n\n", `
▸ x␊y␛ (was old)
▸ p.png (binary)
  3 files +1 -0 · a click folds or unfolds one, ctrl+o all
  → Undo: /undo`
	const unfolded = "▾ 报表.csv (new) +1 -0\n     1 +a␛[2J"
	tr := notice(patch+others, turn.Action{Label: "Undo", Text: "/undo"})
	expect(t, view(tr, 70, 20), start+"▸ 报表.csv (new) +1 -0"+rest)
	tr.Press(3, 2)
	tr.Release()
	expect(t, view(tr, 70, 20), start+unfolded+rest)
	tr.Press(3, 7)
	if _, button := tr.Release(); button == nil || button.Text != "/undo" {
		t.Errorf("a click on Undo gave %v", button)
	}
}

func TestScrolledViewStaysPut(t *testing.T) {
	tr := of(turn.Event{Kind: turn.TextDelta, Item: "a", Text: numbers(9)})
	expect(t, view(tr, 20, 3), "  8\n  9")
	tr.Scroll(-4)
	tr.Apply(turn.Event{Kind: turn.TextDelta, Turn: "t1", Item: "a", Text: "10\n"})
	expect(t, view(tr, 20, 3), "  4\n  5\n  6")
	tr.Scroll(-100)
	expect(t, view(tr, 20, 3), "● 1\n  2\n  3")
	tr.Scroll(100)
	if expect(t, view(tr, 20, 3), "  9\n  10"); !tr.Following() {
		t.Error("at the end, the view does not follow it")
	}
}

func TestSelection(t *testing.T) {
	tr := of(turn.Event{Kind: turn.TextDone, Item: "a", Text: "one 中文\ntwo\nthree"})
	view(tr, 20, 10)
	tr.Press(4, 2)
	tr.Drag(7, 0)
	selected, _ := tr.Release()
	expect(t, selected, "中文\ntwo\nthr")
}

func TestTextLeavesNothingOut(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	var out strings.Builder
	if err := of(command(turn.Completed, numbers(20_000)+long)).WriteText(&out, start); err != nil {
		t.Fatal(err)
	}
	if got := strings.Count(out.String(), "\n"); got != 20_002 || !strings.HasSuffix(out.String(), "    20000\n    "+long+"\n") {
		t.Errorf("wrote %d lines", got)
	}
}

func FuzzRowsFit(f *testing.F) {
	f.Add("@@ -1,2 +1 @@\n-中文中文中文中文\n+b\n--- \n+++ ", uint8(0))
	f.Fuzz(func(t *testing.T, text string, extra uint8) {
		width := 20 + int(extra)
		tr := of(
			turn.Event{Kind: turn.Heard, Message: &turn.Message{Text: text}},
			turn.Event{Kind: turn.ReasoningDelta, Text: text},
			turn.Event{Kind: turn.Noticed, Notice: &turn.Notice{Diff: text}},
			turn.Event{Kind: turn.ToolUpdated, Tool: &turn.Tool{Kind: turn.Command, Title: text, Output: text, Diff: text}})
		for range 2 {
			for _, row := range tr.View(&words.For("en").Terminal, width, 100, start) {
				if row.Width() > width || strings.Contains(row.String(), "\n") {
					t.Fatalf("%q does not fit in %d cells", row, width)
				}
			}
			tr.ToggleAll()
		}
	})
}
