package tui

import (
	"context"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"fcb/runner"
	"fcb/runner/turn"
)

const (
	session = "shop:local:a"
	task    = session + ":1-fix"
)

func TestMain(m *testing.M) {
	_ = os.Setenv("LC_ALL", "C")
	os.Exit(m.Run())
}

// fakeEngine records what it is asked, and plays the events that a test gives it.
type fakeEngine struct {
	dir       string
	onSubmit  func(runner.Input) error
	onExecute func(runner.Input) runner.Reply
	sessions  map[string]runner.Session // that have more to them than a model

	mu         sync.Mutex
	down       error
	history    []turn.Event
	watchers   map[chan turn.Event]bool
	watched    string
	inputs     []runner.Input
	decisions  []turn.Decision
	interrupts int
}

func (f *fakeEngine) emit(events ...turn.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, e := range events {
		e.Time = time.Now()
		f.history = append(f.history, e)
		for watcher := range f.watchers {
			watcher <- e
		}
	}
}

// hangUp ends every watch, and fails later ones with err unless it is nil.
func (f *fakeEngine) hangUp(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for watcher := range f.watchers {
		close(watcher)
	}
	f.watchers, f.down = nil, err
}

func (f *fakeEngine) Watch(_ context.Context, session string) (<-chan turn.Event, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.down != nil {
		return nil, f.down
	}
	events := make(chan turn.Event, 100)
	for _, e := range f.history {
		if e.Session == "" || e.Session == session {
			events <- e
		}
	}
	events <- turn.Event{Kind: turn.Synced}
	if f.watchers == nil {
		f.watchers = map[chan turn.Event]bool{}
	}
	f.watchers[events], f.watched = true, session
	return events, nil
}

func (f *fakeEngine) Submit(_ context.Context, in runner.Input) error {
	f.inputs = append(f.inputs, in)
	if f.onSubmit != nil {
		return f.onSubmit(in)
	}
	return nil
}

func (f *fakeEngine) Execute(_ context.Context, in runner.Input) (runner.Reply, error) {
	if f.onExecute != nil {
		return f.onExecute(in), nil
	}
	return runner.Reply{Notice: turn.Notice{Text: "did " + in.Text}}, nil
}

func (f *fakeEngine) Interrupt(context.Context, string, string) error {
	f.interrupts++
	return nil
}

func (f *fakeEngine) Decide(_ context.Context, _ string, d turn.Decision) error {
	f.decisions = append(f.decisions, d)
	f.emit(turn.Event{Kind: turn.Decided, Turn: "t", Decision: &d})
	return nil
}

func (f *fakeEngine) Session(_ context.Context, key string) (runner.Session, error) {
	info := f.sessions[key]
	info.Key, info.Model = key, turn.Model{Name: "glm", Effort: "high"}
	return info, nil
}

func (f *fakeEngine) Sessions(context.Context) ([]runner.Session, error) {
	return []runner.Session{
		{Key: session, Project: "shop", Preview: strings.Repeat("mine ", 20)},
		{Key: task, Project: "shop", Preview: "go on", Task: "Fix the login", Branch: "fcb/1"},
		{Key: "shop:group:oc_1", Project: "shop", Preview: "from the phone", Running: "t"},
	}, nil
}

func (f *fakeEngine) Threads(context.Context, string) ([]runner.Thread, error) {
	return []runner.Thread{{ID: "th1", Preview: "yesterday"}}, nil
}

func (f *fakeEngine) Skills(context.Context, string) ([]runner.Skill, error) {
	return []runner.Skill{{Name: "redeploy", About: "Ships it again"}, {Name: "deploy", About: "Ships it"}}, nil
}

func (f *fakeEngine) Projects(context.Context) ([]runner.Project, error) {
	return []runner.Project{{Name: "shop", Path: f.dir}}, nil
}

// driver stands in for Bubble Tea, in a bubble of fake time.
type driver struct {
	*testing.T
	model   tea.Model
	pending chan tea.Msg
	updates int
	quit    bool
}

func drive(t *testing.T, model tea.Model) *driver {
	d := &driver{T: t, model: model, pending: make(chan tea.Msg, 1000)}
	t.Cleanup(func() { time.Sleep(time.Minute) }) // for the timers that are still set
	d.start(model.Init())
	d.send(tea.WindowSizeMsg{Width: 80, Height: 24})
	return d
}

func withChat(t *testing.T, test func(*driver, *fakeEngine)) {
	engine := &fakeEngine{dir: t.TempDir()}
	synctest.Test(t, func(t *testing.T) {
		defer engine.hangUp(nil)
		test(drive(t, newChat(t.Context(), newTerminal(), Options{Client: engine, Session: session, Served: func(string) bool { return true }, Mask: strings.Clone})), engine)
	})
}

func (d *driver) start(cmd tea.Cmd) {
	if cmd != nil {
		go func() { d.pending <- cmd() }()
	}
}

// atOnce is keys that arrive with no pause between them.
type atOnce []any

// send delivers keys, text and other messages, each after a pause and with all that follows from it.
func (d *driver) send(inputs ...any) {
	for _, in := range inputs {
		d.deliver(pauseMsg{})
		d.deliver(in)
	}
	d.settle()
}

func (d *driver) deliver(in any) {
	d.settle()
	switch in := in.(type) {
	case atOnce:
		for _, key := range in {
			d.deliver(key)
		}
	case string:
		d.pending <- tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(in)}
	case tea.KeyType:
		d.pending <- tea.KeyMsg{Type: in}
	default:
		d.pending <- in
	}
}

func (d *driver) settle() {
	for synctest.Wait(); len(d.pending) > 0; synctest.Wait() {
		switch msg := (<-d.pending).(type) {
		case nil:
		case tea.QuitMsg:
			d.quit = true
		case tea.BatchMsg:
			for _, cmd := range msg {
				d.start(cmd)
			}
		default:
			_, cmd := d.model.Update(msg)
			d.model.View()
			d.updates++
			d.start(cmd)
		}
	}
}

func (d *driver) wait(total time.Duration) {
	for end := time.Now().Add(total); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		d.settle()
	}
}

func (d *driver) screen() string {
	d.settle()
	return ansi.Strip(d.model.View())
}

func (d *driver) sees(texts ...string) {
	d.Helper()
	for _, text := range texts {
		if screen := d.screen(); strings.Count(screen, text) != 1 {
			d.Fatalf("%q should be on the screen once:\n%s", text, screen)
		}
	}
}

func (d *driver) lacks(text string) {
	d.Helper()
	if screen := d.screen(); strings.Contains(screen, text) {
		d.Fatalf("%q should not be on the screen:\n%s", text, screen)
	}
}

func began(id string) turn.Event { return turn.Event{Kind: turn.Started, Turn: id} }

func heard(id string, in runner.Input) turn.Event {
	return turn.Event{Kind: turn.Heard, Turn: id, Message: &turn.Message{ID: in.ID, Text: in.Text}}
}

func said(text string) turn.Event {
	return turn.Event{Kind: turn.TextDelta, Turn: "t", Item: "a", Text: text}
}

func asked(p turn.Prompt) turn.Event { return turn.Event{Kind: turn.Asked, Turn: "t", Prompt: &p} }

func ended(id string, end turn.End) turn.Event {
	return turn.Event{Kind: turn.Ended, Turn: id, End: &end}
}
