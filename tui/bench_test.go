package tui

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"fcb/runner/turn"
)

func benchChat(b *testing.B, events ...turn.Event) *chat {
	c := newChat(b.Context(), newTerminal(), Options{Session: session})
	c.feed, c.width, c.height = new(feed), 120, 50
	c.transcript.Apply(began("t"))
	for _, e := range events {
		c.transcript.Apply(e)
	}
	c.View()
	return c
}

var runningTool = turn.Event{Kind: turn.ToolUpdated, Turn: "t", Item: "a", Tool: &turn.Tool{Kind: turn.Command, Title: "make", Status: turn.Running}}

func printed(text string) turn.Event {
	return turn.Event{Kind: turn.OutputDelta, Turn: "t", Item: "a", Text: text}
}

// BenchmarkDelta applies a delta and draws the frame, at the end of a short and of a long transcript.
func BenchmarkDelta(b *testing.B) {
	const line = "Some **bold** text, `code` and 中文 to draw.\n"
	for _, shape := range []struct {
		name   string
		delta  turn.Event
		events func(lines int) []turn.Event
	}{
		{"messages", said(line + "\n"), func(lines int) (events []turn.Event) {
			for i := range lines / 2 {
				events = append(events, turn.Event{Kind: turn.TextDone, Turn: "t", Item: strconv.Itoa(i), Text: line})
			}
			return events
		}},
		{"prose", said(line + "\n"), func(lines int) []turn.Event { return []turn.Event{said(strings.Repeat(line+"\n", lines/2))} }},
		{"list", said("- " + line), func(lines int) []turn.Event { return []turn.Event{said(strings.Repeat("- "+line, lines))} }},
		{"code", said("f(1) // x\n"), func(lines int) []turn.Event {
			return []turn.Event{said("```go\n" + strings.Repeat("f(1) // x\n", lines))}
		}},
		{"output", printed(line), func(lines int) []turn.Event { return []turn.Event{runningTool, printed(strings.Repeat(line, lines))} }},
	} {
		for _, lines := range []int{50, 5000} {
			b.Run(fmt.Sprintf("%s/%d lines", shape.name, lines), func(b *testing.B) {
				var c *chat
				for i := 0; b.Loop(); i++ {
					if i%25 == 0 { // before the short transcript has grown long
						b.StopTimer()
						c = benchChat(b, shape.events(lines)...)
						b.StartTimer()
					}
					c.transcript.Apply(shape.delta)
					c.View()
				}
			})
		}
	}
}

func BenchmarkFrame(b *testing.B) {
	for _, lines := range []int{50, 5000} {
		b.Run(fmt.Sprintf("%d lines", lines), func(b *testing.B) {
			for c := benchChat(b, said(strings.Repeat("Some **bold** text.\n\n", lines/2))); b.Loop(); {
				c.View()
			}
		})
	}
}

// BenchmarkTenMegabytes measures how long each huge thing keeps the keyboard waiting.
func BenchmarkTenMegabytes(b *testing.B) {
	huge := strings.Repeat("a line of output 中文\n", 10_000_000/24)
	for name, text := range map[string]string{"output": huge, "output in one line": strings.ReplaceAll(huge, "\n", " ")} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				benchChat(b, runningTool, printed(text))
			}
		})
	}
	b.Run("output unfolded", func(b *testing.B) {
		done := runningTool
		done.Tool = &turn.Tool{Status: turn.Completed, Output: huge}
		for b.Loop() {
			c := benchChat(b, done)
			c.Update(tea.KeyMsg{Type: tea.KeyCtrlO})
			c.View()
		}
	})
	const file = "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -0,0 +1,9999999 @@\n"
	for name, patch := range map[string]string{
		"diff of one file":   file + strings.Repeat("+a line of a file 中文\n", 10_000_000/25),
		"diff of many files": strings.Repeat(file+"+a line\n", 10_000_000/len(file)),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				benchChat(b, turn.Event{Kind: turn.Noticed, Notice: &turn.Notice{Diff: patch}})
			}
		})
		b.Run(name+" in its view", func(b *testing.B) {
			for b.Loop() {
				c := benchChat(b)
				c.overlay = newDiffView(&c.screen, turn.Notice{Diff: patch}, nil)
				c.Update(tea.KeyMsg{Type: tea.KeyPgDown})
				c.View()
			}
		})
	}
	b.Run("paste", func(b *testing.B) {
		typed := []byte(pasteStart + huge + pasteEnd)
		for b.Loop() {
			c := benchChat(b)
			for chunk := range slices.Chunk(typed, 220) {
				c.in.filter(chunk, true)
			}
			c.Update(tea.KeyMsg{Type: tea.KeyRunes, Paste: true})
			c.View()
		}
	})
}
