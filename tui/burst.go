package tui

import (
	tea "github.com/charmbracelet/bubbletea"

	"fcb/tui/editor"
)

// burst is what the keys since the last pause have done to a shell command.
//
// Keys that come at once may be typing on a slow link, or a paste that the terminal has not marked.
// So a burst can begin a command but never run it: that takes a later Enter, with the command in view.
type burst struct {
	stage  burstStage
	pasted []byte // gathered for flush, since a long paste is slow to draw key by key
}

type burstStage int

const (
	noCommand    burstStage = iota // the burst has begun none
	oneLine                        // it has begun one
	lineEnded                      // and then brought a line break, which is held back
	severalLines                   // and then more, so it is a paste, and the text is a message
)

// key reports whether it has dealt with a key, which is then not to be handled as one.
func (b *burst) key(key tea.KeyMsg, e *editor.Editor) bool {
	if b.stage == noCommand {
		return false
	}
	lineBreak := key.Type == tea.KeyEnter || key.Type == tea.KeyCtrlJ
	text := string(key.Runes)
	if lineBreak {
		text = "\n"
	} else if key.Type == tea.KeyTab {
		text = "\t"
	}
	switch {
	case text == "":
		b.flush(e)
		return false
	case b.stage == severalLines:
		b.pasted = append(b.pasted, text...)
	case !e.Command():
		return false
	case lineBreak:
		b.stage = lineEnded
	case b.stage == lineEnded:
		b.stage, b.pasted = severalLines, []byte("\n"+text)
		e.EndCommand()
	default:
		return false
	}
	return true
}

// flush gives the editor what has been pasted so far.
func (b *burst) flush(e *editor.Editor) {
	if b.pasted != nil {
		e.Paste(string(b.pasted))
		b.pasted = nil
	}
}
