// Package editor is the multi-line input of the terminal UI.
package editor

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/dustin/go-humanize"

	"fcb/runner/words"
	"fcb/tui/ink"
)

// Text longer than this is shown as a label, which keeps typing quick and the screen readable.
const (
	foldBytes = 2000
	foldLines = 15
)

// Editor is text with a cursor.
type Editor struct {
	say     *words.Terminal
	command bool // see Command
	text    string
	cursor  int               // a byte offset
	folded  map[string]string // long pastes, by the label that stands for each in text
	width   int               // of the last view
	top     int               // the first row in view
}

// New returns an empty editor.
func New(say *words.Terminal) Editor { return Editor{say: say} }

// Text returns what was written, with long pastes in full.
func (e *Editor) Text() string {
	var pairs []string
	for label, paste := range e.folded {
		pairs = append(pairs, label, paste)
	}
	return strings.NewReplacer(pairs...).Replace(e.text)
}

// Shown returns what was written, with long pastes as their labels.
func (e *Editor) Shown() string { return e.text }

// Empty reports whether there is no text.
func (e *Editor) Empty() bool { return e.text == "" }

// SetText replaces the text.
func (e *Editor) SetText(text string) {
	*e = Editor{say: e.say, width: e.width}
	e.Paste(text)
}

// CommandMark begins a shell command.
const CommandMark = "!"

// wideMark is what a Chinese input method makes of CommandMark's key.
const wideMark = "！"

// Command reports whether the text is a shell command. It is one only from TypeCommand or
// Recall until its mark is edited: the same mark from any other source begins a message.
func (e *Editor) Command() bool { return e.command }

// TypeCommand applies a key if it types the mark at the start of the text, and reports whether it does.
// What was typed after the mark can come with it.
func (e *Editor) TypeCommand(key tea.KeyMsg) bool {
	if e.cursor > 0 || key.Paste || key.Alt || len(key.Runes) == 0 {
		return false
	}
	if first := string(key.Runes[0]); first != CommandMark && first != wideMark {
		return false
	}
	e.beginCommand(string(key.Runes[1:]))
	return true
}

func (e *Editor) beginCommand(script string) {
	e.text, e.cursor, e.command = CommandMark+strings.TrimPrefix(e.text, CommandMark), len(CommandMark), true
	e.Paste(script)
}

// EndCommand makes a message of a shell command.
func (e *Editor) EndCommand() { e.command = false }

// Entry returns what was written, for a History.
func (e *Editor) Entry() Entry { return Entry{e.Text(), e.command} }

// Recall replaces the text with an entry.
func (e *Editor) Recall(entry Entry) {
	if !entry.Command {
		e.SetText(entry.Text)
		return
	}
	e.SetText("")
	e.beginCommand(strings.TrimPrefix(entry.Text, CommandMark))
}

// Paste inserts text at the cursor, exactly as it is but for its line ends.
func (e *Editor) Paste(text string) {
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
	if len(text) > foldBytes || lines > foldLines || ink.Clean(text) != text {
		if e.folded == nil {
			e.folded = map[string]string{}
		}
		label := fmt.Sprintf(e.say.Paste, len(e.folded)+1, e.say.Lines.Of(lines), humanize.Bytes(uint64(len(text))))
		e.folded[label], text = text, label
	}
	e.replace(e.cursor, e.cursor, text)
}

// Word returns the text between the last white space and the cursor, and whether it begins the text.
func (e *Editor) Word() (word string, first bool) {
	word = e.text[len(strings.TrimRightFunc(e.text[:e.cursor], notSpace)):e.cursor]
	return word, len(word) == e.cursor
}

// Complete replaces the word that Word returns.
func (e *Editor) Complete(with string) {
	word, _ := e.Word()
	e.replace(e.cursor-len(word), e.cursor, with)
}

func (e *Editor) replace(from, to int, with string) {
	from, to = e.outsideLabel(from, -1), e.outsideLabel(to, 1)
	e.text, e.cursor = e.text[:from]+with+e.text[to:], from+len(with)
	e.command = e.command && (from > 0 || to == 0 && with == "")
}

// outsideLabel moves an offset out of a paste's label, so that no edit can damage one.
func (e *Editor) outsideLabel(at, direction int) int {
	for label := range e.folded {
		if start := strings.Index(e.text, label); start >= 0 && start < at && at < start+len(label) {
			if direction < 0 {
				return start
			}
			return start + len(label)
		}
	}
	return at
}

// Key applies a key, and reports whether it had a use for it. Up and down have
// none on the first and last row.
func (e *Editor) Key(key tea.KeyMsg) bool {
	if key.Paste {
		e.Paste(string(key.Runes))
		return true
	}
	if (key.Type == tea.KeyRunes || key.Type == tea.KeySpace) && !key.Alt {
		e.replace(e.cursor, e.cursor, ink.Clean(string(key.Runes)))
		return true
	}
	switch name := key.String(); name {
	case "alt+enter", "ctrl+j":
		e.replace(e.cursor, e.cursor, "\n")
	case "up":
		return e.moveRows(-1)
	case "down":
		return e.moveRows(1)
	default:
		to, deletes, known := e.target(name)
		if deletes {
			e.replace(min(to, e.cursor), max(to, e.cursor), "")
		} else if known {
			e.cursor = e.outsideLabel(to, to-e.cursor)
		}
		return known
	}
	return true
}

// target returns the offset that a key moves to, or deletes up to.
func (e *Editor) target(key string) (to int, deletes, known bool) {
	before, after := e.text[:e.cursor], e.text[e.cursor:]
	lineStart := strings.LastIndexByte(before, '\n') + 1
	switch key {
	case "left", "ctrl+b", "backspace", "ctrl+h":
		to = max(lineStart-1, 0)
		for at := lineStart; at < e.cursor; at = e.next(at) {
			to = at
		}
	case "right", "ctrl+f", "delete", "ctrl+d":
		to = e.next(e.cursor)
	case "alt+left", "ctrl+left", "alt+b", "ctrl+w", "alt+backspace":
		to = len(strings.TrimRightFunc(strings.TrimRightFunc(before, unicode.IsSpace), notSpace))
	case "alt+right", "ctrl+right", "alt+f", "alt+d":
		to = len(e.text) - len(strings.TrimLeftFunc(strings.TrimLeftFunc(after, unicode.IsSpace), notSpace))
	case "home", "ctrl+a", "ctrl+u":
		to = lineStart
	case "end", "ctrl+e", "ctrl+k":
		line, _, _ := strings.Cut(after, "\n")
		to = e.cursor + len(line)
	default:
		return 0, false, false
	}
	switch key {
	case "backspace", "ctrl+h", "delete", "ctrl+d", "ctrl+w", "alt+backspace", "alt+d", "ctrl+u", "ctrl+k":
		deletes = true
	}
	return to, deletes, true
}

func notSpace(r rune) bool { return !unicode.IsSpace(r) }

func (e *Editor) next(at int) int {
	if at == len(e.text) {
		return at
	}
	cluster, _ := ink.Grapheme(e.text[at:])
	return at + len(cluster)
}

// row is the part of the text that one row of the screen shows.
type row struct{ start, end int }

// layout wraps the text, and finds the cursor's row.
func (e *Editor) layout() (rows []row, current int) {
	for start := 0; ; {
		end, next := ink.Break(e.text[start:], max(e.width-1, 1), true) // the last cell is the cursor's
		if e.cursor >= start {
			current = len(rows)
		}
		rows = append(rows, row{start, start + end})
		start += next
		if start == len(e.text) && end == next {
			return rows, current
		}
	}
}

func (e *Editor) line(from, to int) ink.Line { return ink.Plain.Line(e.text[from:to]).Chop(1 << 30)[0] }

func (e *Editor) moveRows(by int) bool {
	rows, current := e.layout()
	if current+by < 0 || current+by >= len(rows) {
		return false
	}
	target, cell := rows[current+by], e.line(rows[current].start, e.cursor).Width()
	at := target.start
	for at < target.end && e.line(target.start, e.next(at)).Width() <= cell {
		at = e.next(at)
	}
	if by < 0 && at == rows[current].start { // the end of a row that wraps is the start of the next
		_, size := utf8.DecodeLastRuneInString(e.text[:at])
		at -= size
	}
	e.cursor = e.outsideLabel(at, by)
	return true
}

// View draws up to height rows, and says where among them the cursor is.
func (e *Editor) View(width, height int) (lines []ink.Line, x, y int) {
	e.width = width
	rows, current := e.layout()
	e.top = max(0, min(e.top, current, len(rows)-height), current-height+1)
	for _, r := range rows[e.top:min(len(rows), e.top+height)] {
		lines = append(lines, e.line(r.start, r.end))
	}
	return lines, e.line(rows[current].start, e.cursor).Width(), current - e.top
}
