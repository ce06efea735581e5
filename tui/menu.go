package tui

import (
	"slices"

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

// view draws the items around the chosen one, in two columns.
func (m *menu) view(width, height int) (rows []ink.Line) {
	height = max(height, 1)
	first := max(0, min(m.chosen-height/2, len(m.items)-height))
	shown, column := m.items[first:min(len(m.items), first+height)], 0
	for _, it := range shown {
		column = max(column, ink.Plain.Line(ink.OneLine(it.label)).Width())
	}
	for i, it := range shown {
		mark, style := ink.Spaces(2), ink.Plain
		if first+i == m.chosen {
			mark, style = ink.Cyan.Of(promptMark), ink.Cyan|ink.Bold
		}
		label := style.Line(ink.OneLine(it.label))
		if it.about != "" {
			column = min(column, width*11/20)
			label = label.Truncate(column)
			label = append(label, ink.Spaces(column+2-label.Width()), ink.Faint.Of(ink.OneLine(it.about)))
		}
		rows = append(rows, slices.Insert(label, 0, mark).Truncate(width))
	}
	return rows
}
