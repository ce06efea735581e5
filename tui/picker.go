package tui

import (
	"cmp"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"fcb/runner/words"
	"fcb/tui/editor"
	"fcb/tui/ink"
)

const (
	maxPickerRows = 12
	maxIntroRows  = 4
)

// picker chooses from one of some lists, which typing narrows down.
type picker struct {
	say     *words.Terminal
	close   func()
	tabs    []*tab
	current int
	filter  editor.Editor
	matches menu
}

type tab struct {
	menu   // all items, and the one to begin at
	name   string
	intro  string
	remark string                  // shown while there are no items
	other  func(typed string) item // optional; offered when nothing matches
}

func (c *chat) openPicker(tabs ...*tab) *picker {
	p := &picker{say: c.say, close: c.closeOverlay, tabs: tabs, filter: editor.New(c.say)}
	p.match()
	c.overlay = p
	return p
}

// load fills a tab with what a call in the background returns.
func load[T any](p *picker, t *tab, call func() (T, error), fill func(T)) tea.Cmd {
	t.remark = p.say.Loading
	return async(call, func(result T, err error) tea.Cmd {
		if err != nil {
			t.remark = ink.OneLine(err.Error())
			return nil
		}
		t.remark = ""
		fill(result)
		if t == p.tabs[p.current] {
			p.match()
		}
		return nil
	})
}

func (p *picker) match() {
	t, typed := p.tabs[p.current], strings.TrimSpace(p.filter.Text())
	if typed == "" {
		p.matches = t.menu
		return
	}
	terms := strings.Fields(strings.ToLower(typed))
	p.matches = menu{}
	for _, it := range t.items {
		text := strings.ToLower(it.label + " " + it.about + " " + it.value)
		if slices.ContainsFunc(terms, func(term string) bool { return !strings.Contains(text, term) }) {
			continue
		}
		if t.other != nil && strings.EqualFold(it.label, typed) { // a whole name is not taken for a part of another
			p.matches.chosen = len(p.matches.items)
		}
		p.matches.items = append(p.matches.items, it)
	}
	if p.matches.items == nil && t.other != nil {
		p.matches.items = []item{t.other(typed)}
	}
}

func (p *picker) key(key tea.KeyMsg) tea.Cmd {
	switch key.Type {
	case tea.KeyEsc, tea.KeyCtrlP:
		p.close()
	case tea.KeyEnter:
		if len(p.matches.items) > 0 {
			p.close()
			return p.matches.items[p.matches.chosen].take()
		}
	case tea.KeyUp:
		p.matches.key("up")
	case tea.KeyDown, tea.KeyCtrlR: // as in a shell's search
		p.matches.key("down")
	case tea.KeyTab:
		p.current = (p.current + 1) % len(p.tabs)
		p.match()
	case tea.KeyShiftTab:
		p.current = (p.current + len(p.tabs) - 1) % len(p.tabs)
		p.match()
	default:
		p.filter.Key(key)
		p.match()
	}
	return nil
}

func (p *picker) view(width, height int) []ink.Line {
	open, inner := p.tabs[p.current], width-2*boxInset
	var title ink.Line
	for _, t := range p.tabs {
		style := ink.Faint
		if t == open {
			style = ink.Cyan | ink.Bold | ink.Underline
		}
		title = append(title, ink.Spaces(2), style.Of(t.name))
	}
	var intro []ink.Line
	if open.intro != "" {
		intro = ink.Faint.Line(open.intro).Wrap(inner - 2)
		intro = intro[:min(len(intro), maxIntroRows, height/5)]
	}
	filter, x, _ := p.filter.View(inner-2, 1)
	if p.filter.Empty() {
		filter[0] = ink.Faint.Line(p.say.Filter)
	}
	height = max(1, min(maxPickerRows, height/2-2))
	hint := p.say.PickerKeys
	if len(p.tabs) > 1 {
		hint = joinFacts(p.say.NextList, hint)
	} else {
		height = max(1, min(height, len(open.items)))
	}
	list := make([]ink.Line, height) // as high whatever matches, so that nothing jumps
	if copy(list, p.matches.view(inner, height)) == 0 {
		list[0] = ink.Faint.Line("  " + cmp.Or(open.remark, p.say.Nothing))
	}
	rows := ink.Hang(ink.Spaces(2), ink.Spaces(2), append(intro, withCursor(filter[0], x), nil))
	return box(title[1:], append(rows, list...), hint, ink.Cyan, width)
}
