package tui

import (
	"os"
	"path/filepath"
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

func TestOnlyATypedMarkRunsACommand(t *testing.T) {
	const script, hand, burst = "echo >>ran", byHandMsg(true), byHandMsg(false)
	typed := []any{hand, "!", burst, script, tea.KeyEnter}
	for name, c := range map[string]struct {
		keys []any // before a last Enter
		runs int
	}{
		"typed":                   {[]any{hand, "!", script}, 1},
		"typed, and then a paste": {[]any{hand, "!", pasted(script)}, 1},
		"typed before a paste":    {[]any{pasted("!" + script), tea.KeyHome, hand, "!"}, 1},
		"recalled":                {append(typed, hand, tea.KeyUp), 2},
		"found":                   {append(typed, tea.KeyCtrlR, "ran", hand, tea.KeyEnter), 2},

		"pasted":                {[]any{hand, pasted("!" + script)}, 0},
		"a pasted mark":         {[]any{hand, pasted("!"), script}, 0},
		"a burst":               {[]any{burst, "!", tea.KeySpace, script}, 0},
		"a burst after the ?":   {[]any{burst, "?", "!", script}, 0},
		"recalled by a burst":   {append(typed, tea.KeyUp), 1},
		"found by a burst":      {append(typed, tea.KeyCtrlR, tea.KeyEnter), 1},
		"a recalled message":    {[]any{pasted("!" + script), tea.KeyEnter, hand, tea.KeyUp}, 0},
		"a message found":       {[]any{pasted("!" + script), tea.KeyCtrlC, tea.KeyCtrlR, hand, tea.KeyEnter}, 0},
		"uncovered by a delete": {[]any{hand, "x", "!", script, tea.KeyHome, tea.KeyDelete}, 0},
		"pasted over the mark":  {[]any{hand, "!", tea.KeyBackspace, pasted("!" + script)}, 0},
		"pasted before it":      {[]any{hand, "!", tea.KeyHome, pasted("!" + script + " #")}, 0},
		"a button":              {[]any{hand, tea.KeyTab}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			withChat(t, func(d *driver, engine *fakeEngine) {
				engine.sessions = map[string]runner.Session{session: {Dir: engine.dir}}
				engine.emit(turn.Event{Kind: turn.Noticed, Notice: &turn.Notice{Text: "Press", Actions: []turn.Action{{Label: "Go", Text: "!" + script}}}})
				d.wait(infoLife)
				d.send(append(c.keys[:len(c.keys):len(c.keys)], tea.KeyEnter)...)
				ran, _ := os.ReadFile(filepath.Join(engine.dir, "ran"))
				if sent := len(engine.inputs) > 0; len(ran) != c.runs || c.runs == 0 && !sent {
					d.Errorf("ran %d times, and sent %+v:\n%s", len(ran), engine.inputs, d.screen())
				}
			})
		})
	}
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
		d.send("/tasks 1", tea.KeyEnter, byHandMsg(true), "!", `: >here; printf '\033[2Jhunter%d\0\377' 2; exit 3`, tea.KeyEnter)
		d.send("!", "second", tea.KeyEnter)
		d.sees("Running your command", "A command is still running", "$ !second")
		d.wait(2 * time.Second)
		if _, err := os.Stat(filepath.Join(engine.dir, "here")); err != nil || len(engine.inputs) > 0 {
			d.Errorf("%v, and sent %+v", err, engine.inputs)
		}
		d.sees("· exit 3", "└ [secret]␀�")
	})
}
