package setup

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/charmbracelet/huh"
	"github.com/charmbracelet/lipgloss"

	"fcb/runner/config"
	"fcb/runner/words"
)

// form asks one question at a time, as each depends on the last. After an error it asks no more.
type form struct {
	ctx context.Context
	in  io.Reader
	out io.Writer
	ask *words.Ask
	err error
}

func (f *form) page(field huh.Field) {
	if f.err == nil {
		f.err = huh.NewForm(huh.NewGroup(field)).WithTheme(theme()).WithKeyMap(f.keys()).WithInput(f.in).WithOutput(f.out).RunWithContext(f.ctx)
	}
}

// theme keeps to the terminal's own palette, which suits its background be it light or dark.
func theme() *huh.Theme {
	t, plain := huh.ThemeBase(), lipgloss.NewStyle()
	red, cyan, faint := lipgloss.ANSIColor(1), lipgloss.ANSIColor(6), plain.Faint(true)
	f := &t.Focused
	f.Title, f.Description, f.TextInput.Placeholder = plain.Bold(true), faint, faint
	f.SelectSelector, f.SelectedOption = f.SelectSelector.Foreground(cyan), plain.Foreground(cyan)
	f.ErrorIndicator, f.ErrorMessage = f.ErrorIndicator.Foreground(red), f.ErrorMessage.Foreground(red)
	t.Help.ShortKey, t.Help.ShortDesc, t.Help.ShortSeparator = faint, faint, faint
	return t
}

func (f *form) keys() *huh.KeyMap {
	keys := huh.NewDefaultKeyMap()
	keys.Input.Submit.SetHelp("enter", f.ask.Submit)
	list := &keys.Select
	list.Submit.SetHelp("enter", f.ask.Submit)
	list.Up.SetHelp("↑", f.ask.Up)
	list.Down.SetHelp("↓", f.ask.Down)
	list.Filter.SetHelp("/", f.ask.Filter)
	list.SetFilter.SetHelp("esc", f.ask.SetFilter)
	list.ClearFilter.SetHelp("esc", f.ask.ClearFilter)
	return keys
}

type option = huh.Option[string]

// choose asks for one of some options, and starts on the suggested one or else the first.
func (f *form) choose(title, suggestion string, options ...option) string {
	const rows = 17
	list := huh.NewSelect[string]().Title(title).Options(options...).Value(&suggestion)
	if len(options) > rows {
		list.Height(rows)
	}
	f.page(list)
	return suggestion
}

// line asks for a line of text. Enter alone takes the suggestion, if there is one.
func (f *form) line(input *huh.Input, suggestion string, check func(string) error) string {
	var typed string
	answer := func(text string) string { return cmp.Or(strings.TrimSpace(text), suggestion) }
	f.page(input.Placeholder(suggestion).Value(&typed).Validate(func(text string) error { return check(answer(text)) }))
	return answer(typed)
}

func (f *form) secret(input *huh.Input, optional bool) string {
	var secret string
	f.line(input.EchoMode(huh.EchoModePassword), "", func(text string) (err error) {
		secret = ""
		if text != "" {
			secret, err = config.ParseSecret(f.ask.Field, strings.NewReader(text))
		} else if !optional {
			err = f.required(text)
		}
		return err
	})
	return secret
}

func (f *form) required(text string) error {
	if text == "" {
		return errors.New(f.ask.Required)
	}
	return nil
}

func question(title string) *huh.Input { return huh.NewInput().Title(title) }
