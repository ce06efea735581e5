package tui

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	tea "github.com/charmbracelet/bubbletea"

	"fcb/runner/turn"
	"fcb/runner/words"
	"fcb/tui/editor"
	"fcb/tui/ink"
	"fcb/tui/markdown"
	"fcb/tui/transcript"
)

// promptDialog asks for an approval, or for a form's fields one after another.
type promptDialog struct {
	*turn.Prompt
	words  *words.Table
	say    *words.Terminal
	decide func(turn.Decision) tea.Cmd

	choices menu
	values  map[string][]string
	field   int // the one being asked
	picked  map[string]bool
	text    editor.Editor

	body         []ink.Line // what is asked, drawn for bodyWidth
	bodyWidth    int
	scroll, page int
}

func newPromptDialog(table *words.Table, prompt *turn.Prompt, decide func(turn.Decision) tea.Cmd) *promptDialog {
	d := &promptDialog{Prompt: prompt, words: table, say: &table.Terminal, decide: decide, values: map[string][]string{}}
	choice := func(label, keys string, c turn.Choice) item { return item{label: label, about: keys, value: string(c)} }
	decline := choice(d.say.Decline, "n, esc", turn.Decline)
	switch {
	case prompt.IsApproval():
		d.choices.items = []item{choice(d.say.AllowOnce, "y", turn.Allow), choice(d.say.AllowSession, "a", turn.AllowSession), decline}
		if prompt.Once {
			d.choices.items = slices.Delete(d.choices.items, 1, 2)
		}
	case len(prompt.Fields) == 0:
		d.choices.items = []item{choice(d.say.Accept, "y", turn.Allow), decline}
	default:
		d.ask(0)
	}
	return d
}

func (d *promptDialog) isForm() bool { return !d.IsApproval() && len(d.Fields) > 0 }

func (d *promptDialog) ask(field int) {
	d.field, d.choices, d.picked, d.text, d.bodyWidth, d.scroll = field, menu{}, map[string]bool{}, editor.New(d.say), 0, 0
	for i, option := range d.Fields[field].Options {
		d.choices.items = append(d.choices.items, item{label: option.Value, about: option.Description, value: option.Value})
		if slices.Contains(d.Fields[field].Default, option.Value) {
			d.choices.chosen, d.picked[option.Value] = i, true
		}
	}
}

func (d *promptDialog) settle(choice turn.Choice) tea.Cmd {
	decision := turn.Decision{Prompt: d.ID, Choice: choice}
	if choice == turn.Allow && d.isForm() {
		decision.Values = maps.Clone(d.values)
	}
	return d.decide(decision)
}

func (d *promptDialog) key(key tea.KeyMsg) tea.Cmd {
	switch {
	case key.Type == tea.KeyEsc:
		return d.settle(turn.Decline)
	case key.Type == tea.KeyPgUp:
		d.scroll -= d.page
	case key.Type == tea.KeyPgDown:
		d.scroll += d.page
	case key.Type != tea.KeyRunes && d.choices.key(key.String()):
	case d.isForm():
		return d.formKey(key)
	case key.Type == tea.KeyEnter:
		return d.settle(turn.Choice(d.choices.items[d.choices.chosen].value))
	case d.shortcut(key) != "":
		return d.settle(d.shortcut(key))
	}
	return nil
}

// wants reports whether a key is for the dialog. Text that it has no use for begins a message.
func (d *promptDialog) wants(key tea.KeyMsg) bool {
	return d.isForm() || key.Type != tea.KeyRunes || d.shortcut(key) != ""
}

// shortcut returns the choice that a letter stands for, if any.
func (d *promptDialog) shortcut(key tea.KeyMsg) turn.Choice {
	for _, it := range d.choices.items {
		if !key.Paste && strings.EqualFold(it.about[:1], key.String()) {
			return turn.Choice(it.value)
		}
	}
	return ""
}

func (d *promptDialog) formKey(key tea.KeyMsg) tea.Cmd {
	field := d.Fields[d.field]
	switch {
	case key.Type == tea.KeySpace && field.Multiple && len(field.Options) > 0 && d.text.Empty():
		value := d.choices.items[d.choices.chosen].value
		d.picked[value] = !d.picked[value]
	case key.Type == tea.KeyEnter && !key.Alt, key.Type == tea.KeyTab && !field.Required:
		delete(d.values, field.ID) // of an earlier go
		if answer := d.answer(field); key.Type == tea.KeyEnter && len(answer) > 0 {
			d.values[field.ID] = answer
		} else if field.Required {
			return nil
		}
		if d.field+1 == len(d.Fields) {
			cmd := d.settle(turn.Allow)
			if len(d.Fields) > 1 { // should the engine refuse a value, the form is ready for another go
				d.ask(0)
			}
			return cmd
		}
		d.ask(d.field + 1)
	case takesText(field):
		d.text.Key(key)
	}
	return nil
}

func takesText(field turn.Field) bool { return field.Other || len(field.Options) == 0 }

func (d *promptDialog) answer(field turn.Field) (values []string) {
	for i, option := range field.Options {
		if field.Multiple && d.picked[option.Value] || !field.Multiple && d.text.Empty() && i == d.choices.chosen {
			values = append(values, option.Value)
		}
	}
	if !d.text.Empty() {
		values = append(values, d.text.Text())
	}
	return values
}

func (d *promptDialog) view(width, height int) []ink.Line {
	inner := width - 2*boxInset
	if d.bodyWidth != inner {
		d.body, d.bodyWidth = d.drawBody(inner), inner
	}
	controls, hint := d.choices.view(inner, height/2), ""
	if d.isForm() {
		controls, hint = d.formControls(inner, height/2)
	}
	// What is asked can be scrolled and is never cut: its end matters as much as its start.
	d.page = max(1, height-len(controls)-3)
	d.scroll = max(0, min(d.scroll, len(d.body)-d.page))
	shown := d.body[d.scroll:min(len(d.body), d.scroll+d.page)]
	var below ink.Line
	if len(shown) < len(d.body) {
		below = ink.Yellow.Line(fmt.Sprintf(d.say.Rows, d.scroll+1, d.scroll+len(shown), len(d.body)))
	}
	return box((ink.Yellow | ink.Bold).Line(promptTitle(d.say, d.Prompt)), slices.Concat(shown, []ink.Line{below}, controls), hint, ink.Yellow, width)
}

func promptTitle(say *words.Terminal, p *turn.Prompt) string {
	switch p.Kind {
	case turn.ApproveCommand:
		return say.AskCommand
	case turn.ApproveEdit:
		return say.AskEdit
	case turn.ApprovePermissions:
		return say.AskPermissions
	case turn.ApproveTool:
		return say.AskTool
	case turn.Form:
		return say.AskForm
	}
	return say.AskQuestion
}

func (d *promptDialog) drawBody(width int) (rows []ink.Line) {
	if d.Kind == turn.ApproveCommand {
		rows = ink.Hang(ink.Faint.Of("$ "), ink.Spaces(2), markdown.Shell(d.Subject).Wrap(width-2))
	} else if d.Subject != "" {
		rows = ink.Plain.Line(d.Subject).Wrap(width)
	}
	if d.Dir != "" {
		rows = append(rows, ink.Faint.Line(fmt.Sprintf(d.say.InDirectory, tilde(d.Dir))).Wrap(width)...)
	}
	if d.Reason != "" {
		rows = append(rows, ink.Italic.Line(d.Reason).Wrap(width)...)
	}
	if d.isForm() {
		label := ink.Bold.Line(d.Fields[d.field].Label)
		if len(d.Fields) > 1 {
			label = append(label, ink.Faint.Of("  "+fmt.Sprintf(d.say.OneOf, d.field+1, len(d.Fields))))
		}
		rows = append(rows, label.Wrap(width)...)
		if hint := d.words.Hint(d.Fields[d.field]); hint != "" {
			rows = append(rows, ink.Faint.Line(hint).Wrap(width)...)
		}
	}
	return append(rows, transcript.Diff(d.say, d.Diff, width)...)
}

func (d *promptDialog) formControls(width, height int) (rows []ink.Line, hint string) {
	field, hint := d.Fields[d.field], d.say.FormKeys
	if !field.Required {
		hint = joinFacts(hint, d.say.TabSkips)
	}
	if field.Multiple && len(field.Options) > 0 {
		hint = joinFacts(d.say.SpaceTicks, hint)
		for i, it := range d.choices.items {
			tick := "□ "
			if d.picked[it.value] {
				tick = "■ "
			}
			d.choices.items[i].label = tick + it.value
		}
	}
	choices := d.choices
	if !d.text.Empty() && !field.Multiple {
		choices.chosen = -1 // the text stands in for an option
	}
	rows = choices.view(width, height)
	rows = append(rows, choices.spellOut(width, height)...)
	if !takesText(field) {
		return rows, hint
	}
	lines, x, y := d.text.View(width-2, 3)
	if d.text.Empty() {
		lines[0] = ink.Faint.Line(d.say.OwnAnswer)
	} else if field.Secret {
		x, y = min(utf8.RuneCountInString(d.text.Text()), max(width-3, 0)), 0
		lines = []ink.Line{ink.Plain.Line(strings.Repeat("•", x))}
	}
	lines[y] = withCursor(lines[y], x)
	return append(rows, ink.Hang(ink.Spaces(2), ink.Spaces(2), lines)...), hint
}
