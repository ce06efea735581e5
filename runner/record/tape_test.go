package record

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"fcb/runner/turn"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line, parsed later, still wins
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}

var anyEvents = rapid.SliceOf(rapid.Custom(func(t *rapid.T) turn.Event {
	return turn.Event{
		Kind: rapid.SampledFrom([]turn.Kind{turn.TextDelta, turn.OutputDelta, turn.TextDone}).Draw(t, "kind"),
		Item: rapid.SampledFrom([]string{"a", "b"}).Draw(t, "item"),
		Text: rapid.StringMatching("[key]{0,3}").Draw(t, "text"),
		Time: time.Unix(0, rapid.Int64Range(0, 1<<61).Draw(t, "time")),
	}
}))

func tapeOf(events ...turn.Event) *Tape {
	tape := new(Tape)
	for _, e := range events {
		tape.Add(e)
	}
	return tape
}

func TestTapeGivesBackWhatItWasGiven(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		events := append([]turn.Event(nil), anyEvents.Draw(t, "events")...)
		if diff := cmp.Diff(events, slices.Collect(tapeOf(events...).All)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestMaskedDeltasSpellTheMaskedText(t *testing.T) {
	mask := strings.NewReplacer("ke", "[hidden]").Replace
	texts := func(events []turn.Event) map[stream]string {
		all := map[stream]string{}
		for _, e := range events {
			if isDelta(e.Kind) {
				all[stream{kind: e.Kind, item: e.Item}] += e.Text
			}
		}
		return all
	}
	rapid.Check(t, func(t *rapid.T) {
		events := anyEvents.Draw(t, "events")
		want := texts(events)
		for key, text := range want {
			want[key] = mask(text)
		}
		tape := tapeOf(events...)
		tape.Mask(mask)
		if diff := cmp.Diff(want, texts(slices.Collect(tape.All))); diff != "" {
			t.Fatal(diff)
		}
	})
}

// endless repeats a text.
type endless struct {
	text string
	read int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.read%len(e.text):])
	e.read += n
	return n, nil
}

func TestADeltaTakesLittleMemory(t *testing.T) {
	const line, count = `{"kind":"textDelta","session":"shop:local:a","turn":"t","item":"a","text":"word "}` + "\n", 100_000
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before := heap()
	tape, _, err := Read(io.LimitReader(&endless{text: line}, int64(count*len(line))))
	if each := (heap() - before) / count; err != nil || tape.Len() != count || each > 50 {
		t.Errorf("%d bytes for each, %v", each, err)
	}
}

func TestEndlessInputIsRefusedAtItsLimit(t *testing.T) {
	const notice = `{"kind":"notice"}` + "\n"
	for name, tt := range map[string]struct {
		text  string
		want  error
		limit int // bytes
	}{
		"a line": {strings.Repeat("x", 4096), errLongLine, maxLineBytes},
		"items":  {notice, errManyItems, maxItems * len(notice)},
		"header": {fmt.Sprintf(`{"format":"fcb-turn","events":%d}`+"\n", maxEvents+1), errManyEvents, 0},
	} {
		input := &endless{text: tt.text}
		if _, _, err := Read(input); !errors.Is(err, tt.want) || input.read > tt.limit+64<<10 {
			t.Errorf("%s: %v after %d bytes", name, err, input.read)
		}
	}
}

func TestAddStopsAtTheLimits(t *testing.T) {
	delta := turn.Event{Kind: turn.TextDelta, Text: "x"}
	long := new(Tape)
	for range maxEvents - 1 {
		long.addStep(step{})
	}
	if last, next := long.addWithinLimits(delta, 30), long.addWithinLimits(delta, 30); last != nil || !errors.Is(next, errManyEvents) {
		t.Errorf("events: %v, then %v", last, next)
	}
	large := new(Tape)
	if last, next := large.addWithinLimits(delta, maxTextBytes), large.addWithinLimits(delta, 30); last != nil || !errors.Is(next, errMuchText) {
		t.Errorf("text: %v, then %v", last, next)
	}
}

func TestOnlyLinesThatAreShownCount(t *testing.T) {
	flood := turn.Event{Kind: turn.OutputDelta, Item: "a", Text: strings.Repeat("\n", maxTextLines+1)}
	end := turn.Event{Kind: turn.ToolUpdated, Item: "a", Tool: &turn.Tool{Status: turn.Completed}}
	if running, ended := tapeOf(flood).CheckLines(), tapeOf(flood, end).CheckLines(); !errors.Is(running, errManyLines) || ended != nil {
		t.Errorf("while it runs: %v; after its end: %v", running, ended)
	}
}
