package editor

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
)

const (
	maxHistoryBytes = 1 << 20 // at twice this, the older half is dropped
	maxEntryBytes   = 32 << 10
)

// History is what was sent before. Keeping it is a convenience, so a file that
// cannot be read or written is no error.
type History struct {
	path    string // of JSON strings, one to a line; empty to keep nothing
	entries []string
	at      int    // the entry on show; len(entries) for none
	draft   Editor // what was being written before
}

// OpenHistory reads the history that is kept at path.
func OpenHistory(path string) *History {
	h := &History{path: path}
	data, _ := os.ReadFile(path)
	if len(data) > 2*maxHistoryBytes {
		_, data, _ = bytes.Cut(data[len(data)-maxHistoryBytes:], []byte{'\n'})
		_ = os.WriteFile(path, data, 0o600)
	}
	for line := range bytes.Lines(data) {
		var entry string
		if json.Unmarshal(line, &entry) == nil {
			h.entries = append(h.entries, entry)
		}
	}
	h.at = len(h.entries)
	return h
}

// Add remembers text, and stores it with its secrets masked.
func (h *History) Add(text string, mask func(string) string) {
	if n := len(h.entries); n == 0 || h.entries[n-1] != text {
		h.entries = append(h.entries, text)
		if h.path != "" && len(text) <= maxEntryBytes {
			h.store(mask(text))
		}
	}
	h.at, h.draft = len(h.entries), Editor{}
}

func (h *History) store(text string) {
	_ = os.MkdirAll(filepath.Dir(h.path), 0o700)
	if file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		_ = json.NewEncoder(file).Encode(text)
		_ = file.Close()
	}
}

// Browsing reports whether an editor shows an entry, as it was recalled.
func (h *History) Browsing(e *Editor) bool {
	return h.at < len(h.entries) && e.Text() == h.entries[h.at]
}

// Move shows an earlier (-1) or later (1) entry in an editor. After the last comes the draft.
func (h *History) Move(e *Editor, by int) {
	if h.at+by < 0 || h.at+by > len(h.entries) {
		return
	}
	if h.at == len(h.entries) {
		h.draft = *e
	}
	if h.at += by; h.at == len(h.entries) {
		*e = h.draft
	} else {
		e.SetText(h.entries[h.at])
	}
}
