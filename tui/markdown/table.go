package markdown

import (
	"slices"
	"strings"

	gfm "github.com/yuin/goldmark/extension/ast"

	"fcb/tui/ink"
)

const (
	columnGap = 2
	minColumn = 8 // a table that needs narrower columns is drawn as records
)

func (src source) table(table *gfm.Table, width int) (rows []ink.Line) {
	var cells [][]ink.Line
	widths := make([]int, len(table.Alignments))
	for row, style := table.FirstChild(), ink.Bold; row != nil; row, style = row.NextSibling(), ink.Plain {
		record := make([]ink.Line, len(widths))
		for i, cell := 0, row.FirstChild(); cell != nil && i < len(widths); i, cell = i+1, cell.NextSibling() {
			record[i] = src.inlines(nil, cell, style)
			widths[i] = max(widths[i], record[i].Width(), 1)
		}
		cells = append(cells, record)
	}
	if !fit(widths, width-columnGap*(len(widths)-1)) {
		return records(cells, width)
	}
	rule := make([]ink.Line, len(widths))
	for i, w := range widths {
		rule[i] = ink.Faint.Line(strings.Repeat("─", w))
	}
	for _, record := range slices.Insert(cells, 1, rule) {
		rows = append(rows, tableRow(record, widths, table.Alignments)...)
	}
	return rows
}

// fit narrows the widest columns until all fit in room, and reports whether they can.
func fit(widths []int, room int) bool {
	for limit := min(slices.Max(widths), room); ; limit-- {
		total := 0
		for i := range widths {
			widths[i] = min(widths[i], max(limit, minColumn))
			total += widths[i]
		}
		if total <= room || limit <= minColumn {
			return total <= room
		}
	}
}

func tableRow(record []ink.Line, widths []int, alignments []gfm.Alignment) (rows []ink.Line) {
	left := 0
	for i, cell := range record {
		for y, line := range cell.Wrap(widths[i]) {
			if y == len(rows) {
				rows = append(rows, nil)
			}
			pad := left - rows[y].Width()
			switch alignments[i] {
			case gfm.AlignRight:
				pad += widths[i] - line.Width()
			case gfm.AlignCenter:
				pad += (widths[i] - line.Width()) / 2
			}
			rows[y] = append(append(rows[y], ink.Spaces(pad)), line...)
		}
		left += widths[i] + columnGap
	}
	return rows
}

// records draws each row as "heading: value" lines.
func records(cells [][]ink.Line, width int) (rows []ink.Line) {
	if len(cells) == 1 {
		cells = append(cells, make([]ink.Line, len(cells[0])))
	}
	for _, record := range cells[1:] {
		for i, cell := range record {
			rows = append(rows, slices.Concat(cells[0][i], ink.Faint.Line(": "), cell).Wrap(width)...)
		}
		rows = append(rows, nil)
	}
	return rows[:len(rows)-1]
}
