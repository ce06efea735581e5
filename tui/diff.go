package tui

import (
	"fmt"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"fcb/runner/diff"
	"fcb/runner/turn"
	"fcb/tui/ink"
	"fcb/tui/transcript"
)

// maxFileRows is the height of the list of files below a diff.
const maxFileRows = 6

// diffView shows one file of a diff in the transcript's place, above the list of them all.
type diffView struct {
	screen *screen
	close  func()

	title   ink.Line
	files   []diff.File
	current int
	body    *transcript.Transcript
}

func newDiffView(s *screen, n turn.Notice, closeView func()) *diffView {
	v := &diffView{screen: s, close: closeView, files: diff.Split(n.Diff)}
	v.title = append(transcript.Total(s.say, v.files), ink.Faint.Of("  "+strings.TrimRight(ink.OneLine(n.Text), ":：")))
	v.body = transcript.OfFile(v.files[0])
	return v
}

// open shows a file from its beginning, and reports whether there is such a file.
func (v *diffView) open(file int) bool {
	if file < 0 || file >= len(v.files) {
		return false
	}
	v.current, v.body = file, transcript.OfFile(v.files[file])
	return true
}

// scroll moves within the file, and from either end of it into the file beyond.
func (v *diffView) scroll(rows int) {
	switch {
	case rows > 0 && v.body.Following():
		v.open(v.current + 1)
	case rows < 0 && v.body.AtStart():
		if v.open(v.current - 1) {
			v.body.Follow()
		}
	default:
		v.body.Scroll(rows)
	}
}

func (v *diffView) key(key tea.KeyMsg) tea.Cmd {
	for _, name := range keyNames(key) {
		v.press(name)
	}
	return nil
}

func (v *diffView) press(key string) {
	switch key {
	case "esc", "q":
		v.close()
	case "right", "tab", "n":
		v.open(v.current + 1)
	case "left", "shift+tab", "p":
		v.open(v.current - 1)
	case "down", "j":
		v.scroll(1)
	case "up", "k":
		v.scroll(-1)
	case "pgdown", " ":
		v.scroll(v.screen.pageRows())
	case "pgup", "b":
		v.scroll(-v.screen.pageRows())
	case "home", "g":
		v.open(0)
	case "end", "G":
		v.open(len(v.files) - 1)
		v.body.Follow()
	}
}

func (v *diffView) view(width, height int) []ink.Line {
	say := v.screen.say
	first, end := around(v.current, len(v.files), min(maxFileRows, height/5))
	var rows []ink.Line
	for i := first; i < end; i++ {
		title := transcript.FileTitle(say, v.files[i])
		mark := ink.Spaces(menuGap)
		title[0].Style = ink.Plain
		if i == v.current {
			mark, title[0].Style = ink.Cyan.Of(promptMark), ink.Cyan|ink.Bold
		}
		rows = append(rows, append(ink.Line{mark}, title...))
	}
	return box(v.title, rows, joinFacts(fmt.Sprintf(say.OneOf, v.current+1, len(v.files)), say.DiffKeys), ink.Cyan, width)
}
