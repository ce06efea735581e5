package tui

import (
	"bytes"
	"errors"
	"os"
	"sync"
	"time"
	"unicode/utf8"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"
)

const (
	pasteStart = ansi.BracketedPasteStart
	pasteEnd   = ansi.BracketedPasteEnd
)

// input takes pastes out of what Bubble Tea reads, because it needs time
// quadratic in their size. It sees an empty paste, and nextPaste has the text.
// input also tells of pauses between keys, which Bubble Tea does not.
type input struct {
	*os.File
	held    []byte // read, but not yet passed on
	pasting bool

	tell  func(tea.Msg) // passes a message on ahead of the keys that are being read
	quiet chan bool     // says whether a pause followed the last keys; nil before the first, and within a paste

	mu     sync.Mutex
	pastes []string
}

// Read returns nothing while a paste is arriving. It is only called when the
// terminal has more, so it must never hold back anything that is complete.
func (in *input) Read(p []byte) (int, error) {
	if in.quiet != nil && <-in.quiet { // no wait, since there is input
		in.tell(pauseMsg{})
	}
	room := p[:len(p)-len(pasteStart)-len(pasteEnd)-maxSequence]
	n, err := in.File.Read(room)
	keys := in.filter(room[:n], n == len(room))
	in.quiet = nil
	if len(keys) > 0 { // watched apart, so that time spent on these keys is not taken for a pause
		quiet, fd := make(chan bool, 1), int(in.Fd())
		in.quiet = quiet
		go func() { quiet <- staysQuiet(fd) }()
	}
	return copy(p, keys), err
}

// pauseMsg says that the keys which follow did not come at once with those before.
type pauseMsg struct{}

// keyGap is less than the time between two keys of a typist, and more than that between two of a paste.
const keyGap = 30 * time.Millisecond

// staysQuiet waits for keyGap, unless more input comes first.
func staysQuiet(fd int) bool {
	for {
		var ready unix.FdSet // macOS cannot poll a terminal
		ready.Set(fd)
		n, err := unix.Select(fd+1, &ready, nil, nil, new(unix.NsecToTimeval(keyGap.Nanoseconds())))
		if !errors.Is(err, unix.EINTR) {
			return n == 0 && err == nil
		}
	}
}

// filter returns what can be passed on once a chunk has come, which more may follow at once.
func (in *input) filter(chunk []byte, more bool) (keys []byte) {
	searched := max(0, len(in.held)-len(pasteEnd))
	in.held = append(in.held, chunk...)
	for {
		if in.pasting {
			end := bytes.Index(in.held[searched:], []byte(pasteEnd))
			if end < 0 {
				return keys
			}
			in.mu.Lock()
			in.pastes = append(in.pastes, string(in.held[:searched+end]))
			in.mu.Unlock()
			keys, in.held = append(keys, pasteStart+pasteEnd...), in.held[searched+end+len(pasteEnd):]
		}
		var before []byte
		before, in.held, in.pasting = bytes.Cut(in.held, []byte(pasteStart))
		if !in.pasting {
			whole := len(before) - unfinished(before, more)
			in.held = bytes.Clone(before[whole:])
			return append(keys, before[:whole]...)
		}
		keys, searched = append(keys, before...), 0
	}
}

func (in *input) nextPaste() (text string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.pastes) > 0 {
		text, in.pastes[0], in.pastes = in.pastes[0], "", in.pastes[1:]
	}
	return text
}

// maxSequence is the length of the longest escape sequence that a key or the mouse sends.
const maxSequence = 24

// unfinished counts the bytes at the end of keys that begin a character or an
// escape sequence. A lone ESC is the Esc key, unless more is on its way.
func unfinished(keys []byte, more bool) int {
	tail := keys[max(0, len(keys)-maxSequence):]
	if at := bytes.LastIndexByte(tail, ansi.ESC); at >= 0 {
		parameters, isCSI := bytes.CutPrefix(tail[at+1:], []byte("["))
		if isCSI && len(bytes.Trim(parameters, "0123456789;<")) == 0 || more && at == len(tail)-1 {
			return len(tail) - at
		}
	}
	for size := 1; size < utf8.UTFMax && size <= len(keys); size++ {
		if end := keys[len(keys)-size:]; utf8.RuneStart(end[0]) && !utf8.FullRune(end) {
			return size
		}
	}
	return 0
}
