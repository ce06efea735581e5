package tui

import (
	"fmt"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"fcb/tui/ink"
)

// help lists the keys.
type help struct {
	chat *chat
	top  int // the first row in view
	page int // how many rows are in view, if not all of them fit
}

// isHelpKey takes the question mark of a Chinese input method too.
func isHelpKey(key tea.KeyMsg) bool { return keyName(key) == "?" || keyName(key) == "？" }

func (h *help) key(key tea.KeyMsg) tea.Cmd {
	scrolls := map[tea.KeyType]int{tea.KeyUp: -1, tea.KeyDown: 1, tea.KeyPgUp: -h.page, tea.KeyPgDown: h.page}
	if rows := scrolls[key.Type]; rows != 0 && h.page > 0 {
		h.top += rows
		return nil
	}
	h.chat.closeOverlay()
	switch {
	case isHelpKey(key):
		h.chat.editor.Key(key)
	case slices.Contains([]tea.KeyType{tea.KeyRunes, tea.KeyShiftTab, tea.KeyCtrlP, tea.KeyCtrlG, tea.KeyCtrlR}, key.Type):
		return h.chat.editorKey(key)
	}
	return nil
}

func (h *help) view(width, height int) []ink.Line {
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
	room := max(height-2, 1) // within the frame
	if len(rows) <= room {
		h.page = 0
		return box(ink.Bold.Line(say.Keys), rows, say.HelpKeys, ink.Faint, width)
	}
	h.top, h.page = max(0, min(h.top, len(rows)-room)), room
	return box(ink.Bold.Line(say.Keys), rows[h.top:h.top+room], fmt.Sprintf(say.Rows, h.top+1, h.top+room, len(rows)), ink.Faint, width)
}
