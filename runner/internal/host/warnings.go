package host

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"fcb/runner/codex"
	"fcb/runner/internal/translate"
	"fcb/runner/sandbox"
)

// warnings are those that a Codex addresses to no thread. Each goes to the
// threads that it concerns, also to those that are loaded later.
type warnings struct {
	mu        sync.Mutex // guards the fields below, and is held while a listener runs
	kept      []warning
	listeners map[*listener]struct{}
}

type warning struct {
	codex.Event
	text     string
	modified time.Time // of the file that it names
}

type listener struct {
	dir, codexHome string
	handle         codex.Handler
}

func newWarnings() *warnings { return &warnings{listeners: make(map[*listener]struct{})} }

func (w *warnings) add(e codex.Event) {
	const most = 64
	added := warning{Event: e, text: translate.WarningText(&e), modified: modified(e.Path)}
	// Codex repeats this one to each thread, with no other project's settings in it.
	if added.text == "" || strings.Contains(added.text, "unrecognized configuration setting") {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.kept = slices.DeleteFunc(w.kept, func(old warning) bool { return old.text == added.text })
	w.kept = append(w.kept[max(0, len(w.kept)-most):], added)
	for l := range w.listeners {
		l.tell(added)
	}
}

// listen tells a thread that works in dir what stands, and what comes until stop is called.
func (w *warnings) listen(dir, codexHome string, handle codex.Handler) (stop func()) {
	l := &listener{dir, codexHome, handle}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.kept = slices.DeleteFunc(w.kept, func(old warning) bool { return !old.modified.Equal(modified(old.Path)) })
	for _, old := range w.kept {
		l.tell(old)
	}
	w.listeners[l] = struct{}{}
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.listeners, l)
	}
}

// tell passes a warning on, unless it is about the .codex folder of another project.
func (l *listener) tell(w warning) {
	names := func(dir string) bool { return strings.Contains(w.text, dir+"/") }
	concerns := !names("/.codex") || names(l.codexHome) || names(sandbox.Resolve(l.codexHome))
	for _, dir := range []string{l.dir, sandbox.Resolve(l.dir)} {
		for ; !concerns && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			concerns = names(filepath.Join(dir, ".codex"))
		}
	}
	if concerns {
		l.handle(w.Event)
	}
}

func modified(path string) (at time.Time) {
	if info, err := os.Stat(path); err == nil {
		at = info.ModTime()
	}
	return at
}
