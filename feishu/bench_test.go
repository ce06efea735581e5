package feishu

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"fcb/apicompat/scripted"
	ft "fcb/feishu/feishutest"
	"fcb/runner"
)

// BenchmarkMessageToEngine times a message from Feishu to Submit, over tables of two sizes.
func BenchmarkMessageToEngine(b *testing.B) {
	for _, rows := range []int{1, 200_000} {
		for _, place := range []runner.Place{runner.Private, runner.Group} {
			b.Run(fmt.Sprintf("%s/rows=%d", place, rows), func(b *testing.B) {
				w := standInWorld(b).start()
				numbers := fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n WHERE i < %d) `, rows)
				w.exec(numbers + `INSERT INTO feishu_inbox SELECT 'app', i, 's', unixepoch()*1000, NULL FROM n`)
				w.exec(numbers + `INSERT INTO feishu_sent SELECT i, 'c', unixepoch()*1000, i FROM n`)
				w.exec(numbers + `INSERT INTO feishu_background SELECT i, i/200, i, 'c', 'u', '', 0, unixepoch()*1000, 't', 'null', 0, '' FROM n`)
				team := w.group()
				for b.Loop() {
					if place == runner.Group {
						team.Say(w.bob, "talk").WaitAck()
						team.Say(w.alice, "go", ft.Mention(w.app))
					} else {
						w.dm.Say(w.alice, "go")
					}
					w.input()
				}
			})
		}
	}
}

// BenchmarkTurn times the chat's side of a one-second answer by the real Codex.
func BenchmarkTurn(b *testing.B) {
	const pace = 50 * time.Millisecond
	spoken := make(chan time.Time, 1)
	w := newCodexWorld(b, func(r scripted.Request) scripted.Reply {
		go func() {
			<-r.Gone
			spoken <- time.Now()
		}()
		return scripted.Reply{Text: strings.Repeat("word ", 20) + r.LastUser(), Pace: pace}
	}).serve()
	samples := make(map[string][]float64)
	note := func(unit string, d time.Duration) { samples[unit] = append(samples[unit], d.Seconds()*1000) }
	before := w.spent()
	for i := 0; b.Loop(); i++ {
		sent := w.dm.Say(w.alice, fmt.Sprintf("turn%d.", i))
		writes := finished(w.dm, fmt.Sprintf("turn%d.", i)).Writes
		asked := w.lastRequest().Arrived
		note("ms-to-model", asked.Sub(sent.At))
		note("ms-to-first-text", writes[0].At.Sub(asked)-pace)
		note("ms-to-final", writes[len(writes)-1].At.Sub(<-spoken))
		w.quiet()
	}
	for unit, values := range samples {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
	}
	b.ReportMetric(float64(w.spent()-before)/float64(b.N), "calls")
}
