package tui

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"fcb/runner"
	"fcb/runner/turn"
)

// answerWith has the engine reply to every command with a notice, and returns the commands so far.
func (f *fakeEngine) answerWith(n turn.Notice) *[]string {
	var commands []string
	f.onExecute = func(in runner.Input) runner.Reply {
		commands = append(commands, in.Text)
		return runner.Reply{Notice: n}
	}
	return &commands
}

func buttons(command string, names ...string) (actions []turn.Action) {
	for _, name := range names {
		actions = append(actions, turn.Action{Label: name, Text: command + " " + name})
	}
	return actions
}

func TestSettingPickers(t *testing.T) {
	withChat(t, func(d *driver, engine *fakeEngine) {
		commands := engine.answerWith(turn.Notice{Text: "Pick one", Actions: buttons("/model", "kimi-turbo", "kimi")})
		d.send("/model", tea.KeyEnter)
		d.sees("Pick one", "› glm         current", "kimi-turbo")
		d.send("kimi", tea.KeyEnter, "/model", tea.KeyEnter, "unlisted")
		d.sees("› unlisted  as typed")
		d.send(tea.KeyEnter, "/model", tea.KeyEnter, tea.KeyEnter)
		if want := []string{"/model", "/model kimi", "/model", "/model unlisted", "/model"}; !slices.Equal(*commands, want) {
			d.Errorf("ran %q", *commands)
		}

		commands = engine.answerWith(turn.Notice{Actions: buttons("/effort", "low", "high", "xhigh")})
		d.send("/effort", tea.KeyEnter)
		d.sees("› high   current")
		d.send(tea.KeyDown, tea.KeyEnter)
		if !slices.Contains(*commands, "/effort xhigh") {
			d.Errorf("ran %q", *commands)
		}
	})
}

func TestSearchKeepsTheDraft(t *testing.T) {
	withChat(t, func(d *driver, _ *fakeEngine) {
		d.send("fix the login", tea.KeyEnter, "other", tea.KeyEnter, "Fix the tests", tea.KeyEnter, "draft", tea.KeyCtrlR, "fix")
		d.sees("› Fix the tests")
		d.lacks("other")
		d.send(tea.KeyCtrlR, tea.KeyEnter)
		d.sees("│ › fix the login")
		d.send(tea.KeyUp)
		d.sees("│ › draft")
	})
}

func TestSkillCompletion(t *testing.T) {
	withChat(t, func(d *driver, engine *fakeEngine) {
		d.send("请用$dep")
		d.sees("› $deploy    Ships it", "$redeploy")
		d.send(tea.KeyTab, "with $HOME", tea.KeyEnter)
		if in := engine.inputs; len(in) != 1 || in[0].Text != "请用$deploy with $HOME" {
			d.Errorf("sent %+v", in)
		}
	})
}

func TestShiftTabTogglesPlanMode(t *testing.T) {
	withChat(t, func(d *driver, engine *fakeEngine) {
		d.settle()
		engine.onExecute = func(in runner.Input) runner.Reply {
			engine.sessions = map[string]runner.Session{session: {Plan: in.Text == "/plan"}}
			return runner.Reply{}
		}
		d.send("draft", tea.KeyShiftTab)
		d.sees("shop plan mode", "│ › draft")
		d.send(tea.KeyShiftTab)
		d.lacks("plan mode")
	})
}

func TestStatusLineKeepsWhatMatters(t *testing.T) {
	withChat(t, func(d *driver, engine *fakeEngine) {
		d.settle()
		info := runner.Session{Plan: true, Branch: "fcb/make-the-login-work-again", Background: 2, Usage: turn.Usage{Context: 1, Window: 10}}
		engine.sessions = map[string]runner.Session{session: info}
		engine.emit(turn.Event{Kind: turn.Noticed, Notice: &turn.Notice{Text: "news"}})
		for width, want := range map[int]string{
			110: "shop plan mode fcb/make-the-login-work-again · 2 in background · glm high · 10% context         ? for keys",
			60:  "shop plan mode fcb/make-the-login… · 2 in background · glm",
			40:  "shop plan mode · 2 in background",
			20:  "shop plan mode",
		} {
			d.send(tea.WindowSizeMsg{Width: width, Height: 10})
			if screen := d.screen(); strings.TrimSpace(screen[strings.LastIndexByte(screen, '\n'):]) != want {
				d.Errorf("at %d columns:\n%s", width, screen)
			}
		}
		engine.sessions = nil
		d.send(tea.WindowSizeMsg{Width: 80, Height: 10})
		d.wait(2 * infoLife)
		d.lacks("background")
	})
}

func TestANoticesButtonsOutlastTheTurn(t *testing.T) {
	withChat(t, func(d *driver, engine *fakeEngine) {
		commands := engine.answerWith(turn.Notice{Text: "done"})
		notice := func(names ...string) turn.Event {
			return turn.Event{Kind: turn.Noticed, Notice: &turn.Notice{Text: "news", Actions: buttons("/run", names...)}}
		}
		engine.emit(began("t"), notice("first"), notice("second"), notice(), heard("t", runner.Input{Text: "steered"}))
		d.sees("Tab: second · first")
		d.send(tea.KeyTab, tea.KeyEnter, tea.KeyTab)
		engine.emit(ended("t", turn.End{Status: turn.Completed, Actions: buttons("/undo", "it")}))
		d.sees("1 of 2")
		d.send(tea.KeyEnter)
		engine.emit(notice("third"))
		d.sees("Tab: third")

		engine.emit(began("u"))
		d.lacks("Tab:")
		above, _, _ := strings.Cut(d.screen(), "→ third")
		click := tea.MouseMsg{X: 5, Y: strings.Count(above, "\n"), Button: tea.MouseButtonLeft}
		d.send(click, tea.MouseMsg{X: click.X, Y: click.Y, Action: tea.MouseActionRelease}, tea.KeyEnter)
		if want := []string{"/run second", "/run first", "/run third"}; !slices.Equal(*commands, want) {
			d.Errorf("ran %q", *commands)
		}
	})
}

// fileDiff adds a file of numbered lines.
func fileDiff(name string, lines int) string {
	var b strings.Builder
	fmt.Fprintf(&b, "--- /dev/null\n+++ %s\n@@ -0,0 +1,%d @@\n", name, lines)
	for i := range lines {
		fmt.Fprintf(&b, "+%s:%d;\n", name, i+1)
	}
	return b.String()
}

func TestDiffView(t *testing.T) {
	withChat(t, func(d *driver, engine *fakeEngine) {
		minified := "--- /dev/null\n+++ c\n@@ -0,0 +1 @@\n+" + strings.Repeat("中", 100_000) + "its end\n"
		engine.answerWith(turn.Notice{Text: "Changes:", Diff: fileDiff("a", 50_000) + fileDiff("b", 2) + minified})
		d.send("/diff", tea.KeyEnter)
		d.sees("3 files +50003 -0  Changes ─", "› a (new) +50000 -0", "1 +a:1;")
		d.send(tea.KeyPgDown)
		d.sees("+a:20;")
		d.send(tea.KeyRight)
		d.sees("+b:2;", "2 of 3")
		d.send(tea.KeyUp)
		d.sees("50000 +a:50000;")
		d.send(tea.KeyDown)
		d.sees("+b:1;")
		d.send("pnn") // on a slow link
		d.sees("3 of 3")
		d.send(tea.KeyEnd)
		d.sees("end", "3 of 3")
		engine.emit(began("t"), asked(approval))
		d.sees("Run this command? To answer, first close this")
		d.send(tea.KeyEsc, tea.KeyEsc)
		d.sees("Allow once")
		if len(engine.decisions) > 0 {
			d.Errorf("decided %+v", engine.decisions)
		}
	})
}

func TestHelpScrollsOnASmallScreen(t *testing.T) {
	withChat(t, func(d *driver, _ *fakeEngine) {
		d.send(tea.WindowSizeMsg{Width: 50, Height: 16}, "？")
		d.sees("│ enter ", "rows 1–13 of 19")
		d.send(tea.KeyPgDown)
		d.sees("ctrl+c ×2", "rows 7–19 of 19")
		d.send("？")
		d.sees("│ › ？")
	})
}

func TestSessionWithoutMessagesShowsNoKey(t *testing.T) {
	withChat(t, func(d *driver, _ *fakeEngine) {
		d.settle()
		if got := d.model.(*chat).sessionItems([]runner.Session{{Key: session, Project: "shop"}}); got[0].label != "no messages yet" {
			d.Errorf("listed as %q", got[0].label)
		}
	})
}

func TestChinese(t *testing.T) {
	t.Setenv("LC_ALL", "zh_CN.UTF-8")
	withChat(t, func(d *driver, engine *fakeEngine) {
		d.send("你好", tea.KeyEnter)
		if engine.inputs[0].Locale != "zh" {
			d.Errorf("sent %+v", engine.inputs)
		}
		engine.emit(began("t"), heard("t", engine.inputs[0]), runningTool, asked(approval))
		d.sees("○ 执行 make", "执行这条命令吗？", "允许一次")
		d.wait(noticeTime)
		d.send("y")
		engine.emit(ended("t", turn.End{Status: turn.Completed, Duration: 65 * time.Second, FilesChanged: 2}))
		d.sees("已允许", "已完成 · 1 分 05 秒 · 改动 2 个文件", "? 查看按键")
		d.send("/ski")
		d.sees("列出技能")
	})
}
