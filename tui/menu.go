package tui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"fcb/tui/ink"
)

// menu is a list with one item chosen.
type menu struct {
	items  []item
	chosen int
}

type item struct {
	label, about string
	value        string
	take         func() tea.Cmd // in a picker
}

// key moves the choice, and reports whether the key was one that does.
func (m *menu) key(key string) bool {
	switch n := max(len(m.items), 1); key {
	case "up":
		m.chosen = (m.chosen + n - 1) % n
	case "down":
		m.chosen = (m.chosen + 1) % n
	default:
		return false
	}
	return true
}

// labelColumn is the width of the first column. Long labels give way to what is said about them, up to a point.
func (m *menu) labelColumn(width int) int {
	labels, abouts := 0, 0
	for _, it := range m.items {
		labels, abouts = max(labels, cells(it.label)), max(abouts, cells(it.about))
	}
	return min(labels, max(width-abouts-2*menuGap, width*2/5))
}

// menuGap is the width of the mark before a label, and of the gap after it.
const menuGap = 2

func cells(text string) int { return ink.Plain.Line(ink.OneLine(text)).Width() }

// around returns the range of a list that fills a height, at least one row, around the chosen item.
func around(chosen, items, height int) (first, end int) {
	height = max(height, 1)
	first = max(0, min(chosen-height/2, items-height))
	return first, min(items, first+height)
}

// find returns the index of the item with a value, or -1.
func (m *menu) find(value string) int {
	return slices.IndexFunc(m.items, func(it item) bool { return it.value == value })
}

// view draws the items around the chosen one, in two columns.
func (m *menu) view(width, height int) (rows []ink.Line) {
	first, end := around(m.chosen, len(m.items), height)
	shown := menu{items: m.items[first:end]}
	column := shown.labelColumn(width)
	for i, it := range shown.items {
		mark, style := ink.Spaces(menuGap), ink.Plain
		if first+i == m.chosen {
			mark, style = ink.Cyan.Of(promptMark), ink.Cyan|ink.Bold
		}
		label := style.Line(ink.OneLine(it.label))
		if it.about != "" {
			label = label.Truncate(column)
			label = append(label, ink.Spaces(column+menuGap-label.Width()), ink.Faint.Of(ink.OneLine(it.about)))
		}
		rows = append(rows, slices.Insert(label, 0, mark).Truncate(width))
	}
	return rows
}

// maxOfferedRows is the height of a list above the editor.
const maxOfferedRows = 8

// above draws the list in line with the editor's text.
func (m *menu) above(width, height int) []ink.Line {
	return ink.Hang(ink.Spaces(2), ink.Spaces(2), m.view(width-4, min(height, maxOfferedRows)))
}

// spellOut draws the chosen item in full, if view may have cut it.
func (m *menu) spellOut(width, height int) []ink.Line {
	if m.chosen < 0 || len(m.items) == 0 {
		return nil
	}
	it, column := m.items[m.chosen], m.labelColumn(width)
	if cells(it.label) <= column && column+cells(it.about)+2*menuGap <= width {
		return nil
	}
	rows := ink.Line{ink.Cyan.Of(it.label + "  "), ink.Plain.Of(it.about)}.Wrap(width - menuGap)
	return ink.Hang(ink.Spaces(menuGap), ink.Spaces(menuGap), slices.Concat([]ink.Line{nil}, rows[:min(len(rows), height/2)], []ink.Line{nil}))
}
