package tui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"fcb/runner/turn"
	"fcb/tui/editor"
	"fcb/tui/ink"
)

// offer is the buttons that fcb showed last. Choosing one puts its text in the editor, for Enter to send.
type offer struct {
	menu
	open bool

	latest  []turn.Action // of the last reply or turn, which the next one replaces
	unasked []turn.Action // of notices that came by themselves, which stay until they are pressed or a turn begins
}

// hearReply takes a command's buttons. A mere look at a diff leaves the earlier ones, which act on it.
func (o *offer) hearReply(n *turn.Notice) {
	if n.Diff == "" || len(n.Actions) > 0 {
		o.latest = n.Actions
		o.list(o.latest, o.unasked)
	}
}

// hear follows the session's events.
func (o *offer) hear(e turn.Event) {
	switch {
	case e.Kind == turn.Started:
		o.latest, o.unasked = nil, nil
	case e.End != nil:
		o.latest = e.End.Actions
	case e.Notice != nil && len(e.Notice.Actions) > 0:
		o.unasked = slices.Concat(e.Notice.Actions, o.unasked)
	default:
		return
	}
	o.list(o.unasked, o.latest)
}

// sent takes away a notice's button that sending a text has pressed.
func (o *offer) sent(text string) {
	o.unasked = slices.DeleteFunc(o.unasked, func(a turn.Action) bool { return a.Text == text && !a.Again })
	o.list(o.latest, o.unasked)
}

// list shows each button once. If the list is open it stays at the chosen one, or closes if that is gone.
func (o *offer) list(first, then []turn.Action) {
	before := o.menu
	o.menu = menu{}
	for _, action := range slices.Concat(first, then) {
		if o.find(action.Text) < 0 {
			o.items = append(o.items, item{label: action.Label, about: action.Text, value: action.Text})
		}
	}
	if o.open {
		at := o.find(before.items[before.chosen].value)
		o.open, o.chosen = at >= 0, max(at, 0)
	}
}

// key reports whether a key was for the list. Any other closes it.
func (o *offer) key(key tea.KeyMsg, e *editor.Editor) bool {
	switch {
	case !o.open && key.Type == tea.KeyTab && e.Empty() && len(o.items) > 0:
		o.open, o.chosen = true, 0
	case !o.open:
		return false
	case key.Type == tea.KeyTab, key.Type == tea.KeyDown:
		o.menu.key("down")
	case key.Type == tea.KeyShiftTab, key.Type == tea.KeyUp:
		o.menu.key("up")
	case key.Type == tea.KeyEsc:
		o.open = false
		e.SetText("")
		return true
	default:
		o.open = false
		return false
	}
	e.SetText(o.items[o.chosen].value)
	return true
}

func (o *offer) view(width, height int) []ink.Line {
	if !o.open {
		return nil
	}
	return o.above(width, height)
}

// labels names the buttons in one line.
func (o *offer) labels() string {
	var labels []string
	for _, it := range o.items {
		labels = append(labels, it.label)
	}
	return ink.OneLine(joinFacts(labels...))
}
