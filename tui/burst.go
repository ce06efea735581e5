package tui

import (
	tea "github.com/charmbracelet/bubbletea"

	"fcb/tui/editor"
)

// burst is what the keys since the last pause have done to a shell command.
//
// Keys that come at once may be typing on a slow link, or a paste that the terminal has not marked.
// So a burst can begin a command but never run it: that takes a later Enter, with the command in view.
type burst int

const (
	noCommand    burst = iota // it has begun none
	oneLine                   // it has begun one
	lineEnded                 // and then brought a line break, which is held back
	severalLines              // and then more, so it is a paste, and the text is a message
)

// key reports whether it has dealt with a key, which is then not to be handled as one.
func (b *burst) key(key tea.KeyMsg, e *editor.Editor) bool {
	lineBreak := key.Type == tea.KeyEnter || key.Type == tea.KeyCtrlJ
	text := string(key.Runes)
	if lineBreak {
		text = "\n"
	} else if key.Type == tea.KeyTab {
		text = "\t"
	}
	switch {
	case *b == noCommand, text == "":
		return false
	case *b == severalLines:
		e.Paste(text)
	case !e.Command():
		return false
	case lineBreak:
		*b = lineEnded
	case *b == lineEnded:
		*b = severalLines
		e.EndCommand()
		e.Paste("\n" + text)
	default:
		return false
	}
	return true
}
