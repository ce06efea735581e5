package tui

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"fcb/runner/config"
	"fcb/runner/record"
	"fcb/runner/turn"
	"fcb/runner/words"
	"fcb/tui/ink"
	"fcb/tui/transcript"
)

const (
	maxSilence   = 2 * time.Second // a longer wait in a recording is played as this
	playInterval = time.Second / 30

	// MinSpeed is the slowest that a replay goes.
	MinSpeed = 1.0 / 16
	// MaxSpeed is the fastest.
	MaxSpeed = 1024.0
)

// Recording is a turn to play back.
type Recording struct {
	Events *record.Tape
	Note   string         // shown at the end, such as why there is no more
	Zone   *time.Location // of the time that it shows; the host's if nil
}

func (r Recording) begin(say *words.Terminal, t *transcript.Transcript) {
	if r.Events.Len() > 0 {
		first := r.Events.At(0)
		t.Banner(ink.Line{(ink.Magenta | ink.Bold).Of(fmt.Sprintf(say.Turn, first.Turn)),
			ink.Faint.Of(" · " + first.Session + " · " + first.Time.In(cmp.Or(r.Zone, time.Local)).Format(time.DateTime))})
	}
}

func (r Recording) finish(t *transcript.Transcript) {
	if r.Note != "" {
		t.Apply(turn.Event{Kind: turn.Noticed, Notice: &turn.Notice{Text: r.Note}})
	}
}

// WriteText prints the whole recording as plain text.
func (r Recording) WriteText(w io.Writer) error {
	t, last := transcript.New(), time.Time{}
	r.begin(&words.For(config.LocaleEN).Terminal, t)
	for event := range r.Events.All {
		t.Apply(event)
		last = event.Time
	}
	r.finish(t)
	return t.WriteText(w, last)
}

// Play shows the recording at a multiple of its own speed, until the user leaves or ctx ends.
func (r Recording) Play(ctx context.Context, speed float64) error {
	p := newPlayer(newTerminal(), r, speed)
	return p.run(ctx, p)
}

// player is the model of a replay.
type player struct {
	screen
	Recording
	played int       // events
	clock  time.Time // in the recording
	speed  float64
	paused bool
	moving bool // a playMsg is on its way
}

type playMsg struct{}

func newPlayer(t *terminal, r Recording, speed float64) *player {
	p := &player{screen: newScreen(t), Recording: r, speed: speed}
	p.restart()
	return p
}

func (p *player) restart() {
	p.transcript, p.played, p.paused = transcript.New(), 0, false
	p.transcript.Banner(nil)
	p.begin(p.say, p.transcript)
	if p.over() {
		p.finish(p.transcript)
	}
	p.step()
}

func (p *player) over() bool { return p.played == p.Events.Len() }

func (p *player) step() {
	if p.over() {
		return
	}
	event := p.Events.At(p.played)
	p.transcript.Apply(event)
	p.played, p.clock = p.played+1, event.Time
	if p.over() {
		p.finish(p.transcript)
	}
}

// advance plays a stretch of the recording.
func (p *player) advance(by time.Duration) {
	for !p.over() {
		next := p.Events.At(p.played).Time
		wait := max(0, min(next.Sub(p.clock), maxSilence))
		if wait > by {
			p.clock = next.Add(by - wait)
			return
		}
		by -= wait
		p.step()
	}
}

func (p *player) Init() tea.Cmd { return nil }

func (p *player) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	cmd, _ := p.update(msg)
	switch msg := msg.(type) {
	case playMsg:
		p.moving = false
		if !p.paused {
			p.advance(time.Duration(float64(playInterval) * p.speed))
		}
	case tea.KeyMsg:
		for _, name := range keyNames(msg) {
			cmd = tea.Batch(cmd, p.press(name))
		}
	}
	if !p.moving && !p.paused && !p.over() {
		p.moving, cmd = true, tea.Batch(cmd, after(playInterval, playMsg{}))
	}
	return p, cmd
}

func (p *player) press(key string) tea.Cmd {
	switch key {
	case "q", "esc", "ctrl+c":
		return tea.Quit
	case " ":
		p.paused = !p.paused
	case "+", "=":
		p.speed = min(p.speed*2, MaxSpeed)
	case "-":
		p.speed = max(p.speed/2, MinSpeed)
	case "right":
		p.advance(5 * time.Second)
	case "enter", "end":
		for !p.over() {
			p.step()
		}
	case "r":
		p.restart()
	case "up":
		p.transcript.Scroll(-1)
	case "down":
		p.transcript.Scroll(1)
	}
	return nil
}

func (p *player) View() string {
	if p.width == 0 {
		return ""
	}
	state, keys := fmt.Sprintf(p.say.Playing, p.speed), p.say.PlayingKeys
	running := p.transcript.Running()
	if p.over() {
		state, keys, running = p.say.TheEnd, p.say.EndKeys, nil
	} else if p.paused {
		state = p.say.Paused
	}
	label := ink.Line{(ink.Cyan | ink.Bold).Of(state), ink.Spaces(max(14-cells(state), 1))}
	room := max(p.width-2*boxInset-label.Width(), 0)
	done := room * p.played / max(p.Events.Len(), 1)
	bar := slices.Concat(label, ink.Line{ink.Cyan.Of(strings.Repeat("━", done)), ink.Faint.Of(strings.Repeat("─", room-done))})

	latest := cmp.Or(p.transcript.Latest(), new(turn.State))
	status := p.status(projectOf(latest.Session), latest.Model, latest.Usage, elapsed(p.transcript.Latest(), p.clock), "")
	return p.draw(slices.Concat(p.activity(running, "", p.clock), box(nil, []ink.Line{bar}, keys, ink.Faint, p.width), []ink.Line{status}), p.clock)
}
