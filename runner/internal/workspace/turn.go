package workspace

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"sync"
	"time"

	"fcb/runner/diff"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// Turn follows what one turn changes. Its methods are safe for concurrent use.
type Turn struct {
	mu      sync.Mutex // guards the fields below
	ledger  Ledger
	edit    store.Edit
	writing map[string]bool // the tools that run and may write, by item
	lost    time.Time       // when fcb last knew of it, if it has died since

	// Codex shows no tool for a command that the sandbox has stopped, whatever that had written by then.
	// All that tells of one is a round of the model without a tool, after which the turn goes on.
	round, last round
}

// round is one request to the model, with the tools that it calls.
type round struct {
	from, until time.Time
	showedTool  bool
}

// NewTurn returns a turn, which is followed once it is begun or resumed.
func NewTurn(id string) *Turn {
	return &Turn{edit: store.Edit{ID: id, Kind: store.ByTurn}, writing: make(map[string]bool)}
}

// Begin takes the first snapshot, and returns what is to be stored before Codex acts.
func (t *Turn) Begin(ctx context.Context, l Ledger) (store.Change, error) {
	started := time.Now()
	before, err := l.history.Take(ctx)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ledger, t.round.from = l, started
	t.edit.Session, t.edit.Tree, t.edit.Before, t.edit.Started = l.session, l.tree.Dir, string(before), started
	return t.edit, err
}

// Resume takes over from an engine that died at about the given time. It reports
// false if Codex had not taken the turn up by then, nor can have since, and so it can be begun anew.
func (t *Turn) Resume(ctx context.Context, l Ledger, lost time.Time, wentOn bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	edit, _, _ := l.all.Store.Edit(ctx, t.edit.ID) // failing that, it cannot be undone
	if edit.From.IsZero() && edit.Title == "" && (!wentOn || edit.Before == "") {
		return false
	}
	edit.From = cmp.Or(edit.From, edit.Started) // Codex reports a command only when it has run for a while
	t.ledger, t.edit, t.lost = l, edit, lost
	return true
}

// Lasted says that a resumed turn has gone on until a time, so that only later writes are not its own.
func (t *Turn) Lasted(until time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lost = until
	if t.edit.Until.After(until) { // its tools were reported after its end
		t.edit.Until = until
	}
}

// Hear takes a message that Codex has heard, and returns what is to be stored. The first is the turn's title.
func (t *Turn) Hear(title string) store.Change {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.edit.Title, t.last = cmp.Or(t.edit.Title, title), round{} // the turn goes on for the message
	return t.recordLocked()
}

// Note takes any other event, and returns what other sessions have to know of it, if anything.
func (t *Turn) Note(e turn.Event) store.Change {
	t.mu.Lock()
	defer t.mu.Unlock()
	from, until := t.edit.From, t.edit.Until
	if goesOn(e) && !t.last.until.IsZero() && !t.last.showedTool {
		t.wroteLocked(t.last.from, t.last.until)
		t.last = round{}
	}
	switch e.Kind {
	case turn.Metered:
		t.round.until = e.Time
		t.last, t.round = t.round, round{from: e.Time}
	case turn.Planned:
		t.round.showedTool = true
	case turn.ToolUpdated:
		t.round.showedTool = true
		if mayWrite(e.Tool) {
			t.noteToolLocked(e)
			return t.recordLocked()
		}
	}
	if t.edit.From.Equal(from) && t.edit.Until.Equal(until) {
		return nil
	}
	return t.recordLocked()
}

// goesOn reports an event which shows that the round before was not meant to be the last.
func goesOn(e turn.Event) bool {
	switch e.Kind {
	case turn.TextDelta, turn.ReasoningDelta, turn.ToolUpdated, turn.Metered:
		return true
	}
	return e.Kind == turn.Ended && e.End.Status != turn.Completed
}

func (t *Turn) noteToolLocked(e turn.Event) {
	t.writing[e.Item] = true
	if e.Tool.Status != turn.Running {
		delete(t.writing, e.Item)
	}
	t.wroteLocked(e.Time, e.Time)
	if e.Tool.Status == turn.Completed {
		t.edit.Files.Patched = distinct(append(patched(e.Tool), t.edit.Files.Patched...))
	}
}

func (t *Turn) wroteLocked(from, until time.Time) {
	t.edit.From, t.edit.Until = cmp.Or(t.edit.From, from, until), until
	if len(t.writing) > 0 {
		t.edit.Until = time.Time{}
	}
}

func (t *Turn) recordLocked() store.Change {
	if t.edit.Before == "" {
		return nil
	}
	return t.edit
}

func mayWrite(tool *turn.Tool) bool {
	return !tool.ReadsOnly && (tool.Kind == turn.Command || tool.Kind == turn.Edit || tool.Kind == turn.Call)
}

func patched(tool *turn.Tool) (paths []string) {
	for _, file := range diff.Split(tool.Diff) {
		paths = append(paths, file.Path)
		if file.From != "" {
			paths = append(paths, file.From)
		}
	}
	return paths
}

// MayHaveWritten reports whether the turn has run a tool that can change a file.
func (t *Turn) MayHaveWritten() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.edit.From.IsZero()
}

// Outcome is what a turn has changed.
type Outcome struct {
	Edit    store.Edit // to be stored with the turn's end, if there are files
	Files   int
	Crowded bool // another session was writing there too
}

// End takes the second snapshot. A turn that has only talked and read needs none.
func (t *Turn) End(ctx context.Context) (Outcome, error) {
	t.mu.Lock()
	e, l, lost := t.edit, t.ledger, t.lost
	t.mu.Unlock()
	if e.From.IsZero() {
		return Outcome{}, nil
	}
	after, err := l.history.Take(ctx)
	if err != nil || string(after) == e.Before {
		return Outcome{}, err
	}
	e.After, e.Ended = string(after), time.Now()
	paths, err := l.paths(ctx, changeOf(e))
	if err != nil {
		return Outcome{}, err
	}
	if !lost.IsZero() {
		const unrecorded = time.Second // for which Codex may have gone on
		e.Ended = lost.Add(unrecorded)
		e.Files.Late = changedAfter(l.tree.Dir, paths, e.Ended)
	}
	if e.Until.IsZero() {
		e.Until = e.Ended
	}
	others, err := l.beside(ctx, e)
	return Outcome{Edit: e, Files: len(paths), Crowded: len(others) > 0}, err
}

// changedAfter picks the paths that were written after a time. For one that is gone, its folder tells.
func changedAfter(dir string, paths []string, t time.Time) (late []string) {
	for _, path := range paths {
		nearest := filepath.Join(dir, path)
		info, err := os.Lstat(nearest)
		for err != nil && nearest != dir {
			nearest = filepath.Dir(nearest)
			info, err = os.Lstat(nearest)
		}
		if err != nil || info.ModTime().After(t) {
			late = append(late, path)
		}
	}
	return late
}
