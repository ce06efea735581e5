package tui

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"fcb/runner"
	"fcb/runner/turn"
)

func pasted(text string) tea.KeyMsg {
	return tea.KeyMsg{Type: tea.KeyRunes, Paste: true, Runes: []rune(text)}
}

const script = "echo >>ran" // counts its runs

// withScript gives a test a session in which script can run, and a count of its runs.
func withScript(t *testing.T, test func(d *driver, engine *fakeEngine, runs func() int)) {
	withChat(t, func(d *driver, engine *fakeEngine) {
		d.settle()
		engine.sessions = map[string]runner.Session{session: {Dir: engine.dir}}
		engine.emit(turn.Event{Kind: turn.Noticed, Notice: &turn.Notice{Text: "Press", Actions: []turn.Action{{Label: "Go", Text: "!" + script}}}})
		test(d, engine, func() int {
			ran, _ := os.ReadFile(filepath.Join(engine.dir, "ran"))
			return len(ran)
		})
	})
}

func TestOnlyATypedMarkRunsACommand(t *testing.T) {
	const enter = tea.KeyEnter
	for name, c := range map[string]struct {
		keys []any // before a last Enter
		runs int
		sent string // to Codex
	}{
		"typed":                    {keys: []any{"!", script}, runs: 1},
		"typed on a slow link":     {keys: []any{"!" + script}, runs: 1},
		"with its Enter in a rush": {keys: []any{"!", atOnce{script, enter}}, runs: 1},
		"by an input method":       {keys: []any{"！" + script}, runs: 1},
		"typed over the help":      {keys: []any{atOnce{"?", "!" + script}}, runs: 1},
		"typed, and then a paste":  {keys: []any{"!", pasted(script)}, runs: 1},
		"typed before a paste":     {keys: []any{pasted("!" + script), tea.KeyHome, "!"}, runs: 1},
		"recalled":                 {keys: []any{"!", script, enter, tea.KeyUp}, runs: 2},
		"found":                    {keys: []any{"!", script, enter, tea.KeyCtrlR, "ran", enter}, runs: 2},

		"pasted":                {keys: []any{pasted("!" + script)}, sent: "!" + script},
		"a pasted wide mark":    {keys: []any{pasted("！" + script)}, sent: "！" + script},
		"a pasted mark":         {keys: []any{pasted("!"), script}, sent: "!" + script},
		"lines in a burst":      {keys: []any{atOnce{"!" + script, enter, "!b", tea.KeyCtrlJ, tea.KeyTab, "c", enter}}, sent: "!" + script + "\n!b\n\tc"},
		"a recalled message":    {keys: []any{pasted("!" + script), tea.KeyCtrlC, tea.KeyUp}, sent: "!" + script},
		"a message found":       {keys: []any{pasted("!" + script), tea.KeyCtrlC, tea.KeyCtrlR, enter}, sent: "!" + script},
		"uncovered by a delete": {keys: []any{"x", "!", script, tea.KeyHome, tea.KeyDelete}, sent: "!" + script},
		"pasted over the mark":  {keys: []any{"!", tea.KeyBackspace, pasted("!" + script)}, sent: "!" + script},
		"pasted before it":      {keys: []any{"!", tea.KeyHome, pasted("!" + script + " #")}, sent: "!" + script + " #!"},
		"a button":              {keys: []any{tea.KeyTab}, sent: "!" + script},
	} {
		t.Run(name, func(t *testing.T) {
			withScript(t, func(d *driver, engine *fakeEngine, runs func() int) {
				d.send(c.keys...)
				d.send(enter)
				var sent strings.Builder
				for _, in := range engine.inputs {
					sent.WriteString(in.Text)
				}
				if runs() != c.runs || sent.String() != c.sent {
					d.Errorf("ran %d times, and sent %q:\n%s", runs(), &sent, d.screen())
				}
			})
		})
	}
}

func TestABurstNeverRunsTheCommandThatItBegins(t *testing.T) {
	const enter = tea.KeyEnter
	withScript(t, func(d *driver, engine *fakeEngine, runs func() int) {
		for before, keys := range []atOnce{
			{"!" + script, enter},
			{"!", tea.KeyBackspace, "!" + script, enter, tea.KeyCtrlJ, enter},
			{tea.KeyUp, enter},
			{tea.KeyCtrlR, "ran", enter, enter},
		} {
			d.send(keys)
			d.sees("│ $ !"+script, "press enter again")
			held := runs()
			d.send(enter)
			if held != before || runs() != before+1 || len(engine.inputs) > 0 {
				d.Fatalf("%v: %d runs before Enter and %d after it, and sent %+v", keys, held, runs(), engine.inputs)
			}
		}
	})
}

func TestALongBurstIsFoldedLikeAPaste(t *testing.T) {
	withChat(t, func(d *driver, _ *fakeEngine) {
		d.send(slices.Repeat(atOnce{"!word", tea.KeyEnter}, 100))
		d.wait(2 * tickInterval)
		d.sees("│ › !word[paste 1: 100 lines", "goes to Codex")
	})
}

func TestCommandFollowsTheConversationAndOutlastsAReconnect(t *testing.T) {
	withChat(t, func(d *driver, engine *fakeEngine) {
		d.settle()
		d.model.(*chat).Mask = strings.NewReplacer("hunter2", "[secret]").Replace
		engine.sessions = map[string]runner.Session{task: {Dir: engine.dir}}
		engine.onExecute = func(runner.Input) runner.Reply {
			time.Sleep(time.Second)
			return runner.Reply{Session: task}
		}
		d.send("/tasks 1", tea.KeyEnter, "!", `: >here; printf '\033[2Jhunter%d\0\377' 2; exit 3`, tea.KeyEnter)
		d.send("!", "second", tea.KeyEnter)
		d.sees("Running your command", "A command is still running", "$ !second")
		d.wait(2 * time.Second)
		if _, err := os.Stat(filepath.Join(engine.dir, "here")); err != nil || len(engine.inputs) > 0 {
			d.Errorf("%v, and sent %+v", err, engine.inputs)
		}
		d.sees("· exit 3", "└ [secret]␀�")
	})
}
