package editor

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
)

const (
	maxHistoryBytes = 1 << 20 // at twice this, the older half is dropped
	maxEntryBytes   = 32 << 10
)

// Entry is a message, or a shell command with its mark.
type Entry struct {
	Text    string `json:"text"`
	Command bool   `json:"command"`
}

// History is what was sent before. Keeping it is a convenience, so a file that
// cannot be read or written is no error.
type History struct {
	path    string // of JSON lines, a string for a message and an Entry for a command; empty to keep nothing
	entries []Entry
	at      int    // the entry on show; len(entries) for none
	draft   Editor // what was being written before
}

// OpenHistory reads the history that is kept at path.
func OpenHistory(path string) *History {
	h := &History{path: path}
	info, err := os.Stat(path)
	if err != nil {
		return h
	}
	var data []byte
	switch {
	case !info.Mode().IsRegular(): // such as /dev/null, or a pipe that would block
		h.path = ""
	case info.Size() > 2*maxHistoryBytes:
		data = trim(path, info.Size())
	default:
		data, _ = os.ReadFile(path)
	}
	for line := range bytes.Lines(data) {
		var entry Entry
		if json.Unmarshal(line, &entry.Text) == nil || json.Unmarshal(line, &entry) == nil {
			h.entries = append(h.entries, entry)
		}
	}
	h.at = len(h.entries)
	return h
}

// trim cuts a file of some size down to its last lines, and returns them.
func trim(path string, size int64) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	end, err := io.ReadAll(io.NewSectionReader(file, size-maxHistoryBytes, maxHistoryBytes))
	_, lines, _ := bytes.Cut(end, []byte{'\n'})
	if err == nil {
		_ = os.WriteFile(path, lines, 0o600)
	}
	return lines
}

// Add remembers an entry, and stores it with its secrets masked.
func (h *History) Add(entry Entry, mask func(string) string) {
	if n := len(h.entries); n == 0 || h.entries[n-1] != entry {
		h.entries = append(h.entries, entry)
		if h.path != "" && len(entry.Text) <= maxEntryBytes {
			h.store(Entry{mask(entry.Text), entry.Command})
		}
	}
	h.at, h.draft = len(h.entries), Editor{}
}

// Distinct lists each entry once, the latest first.
func (h *History) Distinct() (entries []Entry) {
	seen := map[Entry]bool{}
	for _, entry := range slices.Backward(h.entries) {
		if !seen[entry] {
			seen[entry] = true
			entries = append(entries, entry)
		}
	}
	return entries
}

func (h *History) store(entry Entry) {
	var line any = entry.Text
	if entry.Command {
		line = entry
	}
	_ = os.MkdirAll(filepath.Dir(h.path), 0o700)
	if file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		_ = json.NewEncoder(file).Encode(line)
		_ = file.Close()
	}
}

// Browsing reports whether an editor shows an entry, as it was recalled.
func (h *History) Browsing(e *Editor) bool {
	return h.at < len(h.entries) && e.Text() == h.entries[h.at].Text
}

// Move shows an earlier (-1) or later (1) entry in an editor. After the last comes the draft.
func (h *History) Move(e *Editor, by int) {
	if h.at+by < 0 || h.at+by > len(h.entries) {
		return
	}
	if h.at == len(h.entries) {
		h.draft = *e
	}
	h.at += by
	if h.at == len(h.entries) {
		*e = h.draft
	} else {
		e.Recall(h.entries[h.at])
	}
}
