package tui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"fcb/tui/ink"
)

// welcome is the first screen of someone whose Codex has no model to talk to.
type welcome struct{ chat *chat }

func (w *welcome) key(key tea.KeyMsg) tea.Cmd {
	switch key.String() {
	case "enter":
		w.chat.wantDemo = true
		return tea.Quit
	case "q", "esc", "ctrl+d":
		return tea.Quit
	}
	return nil
}

func (w *welcome) view(width, _ int) []ink.Line {
	say, inner := w.chat.say, width-2*boxInset
	rows := ink.Plain.Line(say.NoModel + "\n" + say.TryDemo).Wrap(inner)
	for _, way := range w.chat.Ways {
		rows = slices.Concat(rows, []ink.Line{nil}, ink.Plain.Line(way.Purpose).Wrap(inner),
			ink.Hang(ink.Spaces(2), ink.Spaces(2), (ink.Cyan|ink.Bold).Line(way.Command).Wrap(inner-2)))
	}
	return box((ink.Magenta | ink.Bold).Line(say.Welcome), rows, say.WelcomeKeys, ink.Magenta, width)
}
