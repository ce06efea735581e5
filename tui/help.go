package tui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"fcb/tui/ink"
)

// help lists the keys.
type help struct{ chat *chat }

func (h *help) key(key tea.KeyMsg) tea.Cmd {
	h.chat.overlay = nil
	if key.Type == tea.KeyRunes || key.Type == tea.KeyCtrlP || key.Type == tea.KeyCtrlG || key.Type == tea.KeyCtrlR {
		if key.String() == "?" {
			h.chat.editor.Key(key)
			return nil
		}
		return h.chat.editorKey(key)
	}
	return nil
}

func (h *help) view(width, _ int) []ink.Line {
	say := h.chat.say
	const keyWidth, columnWidth = 11, 37
	keys := [][2]string{
		{"enter", say.KeySend},
		{"ctrl+j", say.KeyNewLine},
		{"esc", say.KeyInterrupt},
		{"shift+tab", say.KeyPlan},
		{"↑ ↓", say.KeyHistory},
		{"ctrl+r", say.KeySearch},
		{"/", say.KeyCommands},
		{"@", say.KeyFiles},
		{"$", say.KeySkills},
		{"!", say.KeyShell},
		{"tab", say.KeyOffer},
		{"ctrl+g", say.KeyEditor},
		{"ctrl+p", say.KeySwitch},
		{"pgup pgdn", say.KeyScroll},
		{"ctrl+o", say.KeyUnfold},
		{say.Drag, say.KeySelect},
		{"ctrl+y", say.KeyCopy},
		{"ctrl+z", say.KeySuspend},
		{"ctrl+c ×2", say.KeyQuit},
	}
	columns := max(1, min(2, (width-2*boxInset)/(columnWidth+1)))
	rows := make([]ink.Line, (len(keys)+columns-1)/columns)
	for i, k := range keys {
		row, name := &rows[i%len(rows)], ink.Cyan.Line(k[0])
		*row = append(*row, ink.Spaces(i/len(rows)*columnWidth-row.Width()), name[0], ink.Spaces(keyWidth-name.Width()), ink.Plain.Of(k[1]))
	}
	return box(ink.Bold.Line(say.Keys), rows, say.HelpKeys, ink.Faint, width)
}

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
