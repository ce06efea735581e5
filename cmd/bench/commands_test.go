package bench

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"fcb/feishu/state"
	"fcb/runner/control"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// timeCommand reports the median wall time of a command, from start to exit.
func timeCommand(s *stage, name string, runs int, stdin []byte, args ...string) {
	s.b.Run(name, func(b *testing.B) {
		report(b, sample(runs, func(int) time.Duration {
			var stderr bytes.Buffer
			cmd := s.Command(args...)
			cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), &stderr
			start := time.Now()
			if err := cmd.Run(); err != nil {
				b.Fatalf("%v: %s", err, &stderr)
			}
			return time.Since(start)
		}))
	})
}

func report(b *testing.B, d time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(d.Seconds()*1000, "ms")
}

// responsesRequest is a history of commands and their output, of about a size.
func responsesRequest(size int) []byte {
	body := []byte(`{"model":"m","tools":[{"type":"function","name":"run","parameters":{"type":"object"}}],"input":[`)
	for i := 0; len(body) < size; i++ {
		body = fmt.Appendf(body, `{"type":"function_call","call_id":"c%d","name":"run","arguments":"{\"cmd\":\"ls\"}"},`+
			`{"type":"function_call_output","call_id":"c%[1]d","output":%q},`, i, strings.Repeat("a \"line\" of 输出\n", 30+i%200))
	}
	return append(body, `{"role":"user","content":"go on"}]}`...)
}

// recording is a file of deltas, each of about a size.
func recording(deltas, size int) []byte {
	const line = `{"kind":"textDelta","turn":"t","time":"2027-01-02T03:04:06Z","item":"a","text":"%s"}` + "\n"
	return bytes.Repeat(fmt.Appendf(nil, line, strings.Repeat("word ", size/5)), deltas)
}

func (s *stage) fill(apply func(*store.Tx) error) {
	db, err := store.Open(s.b.Context(), s.Config.DatabasePath())
	must(s.b, err)
	must(s.b, errors.Join(state.Migrate(s.b.Context(), db), db.Write(s.b.Context(), apply), db.Close()))
}

// putTurn stores a finished turn with a number of events, in a session's thread.
func putTurn(tx *store.Tx, session, id string, count int) error {
	now := time.Now()
	events := []turn.Event{{Kind: turn.Started, Time: now, Model: &turn.Model{}}}
	for i := range count {
		e := turn.Event{Kind: turn.TextDelta, Time: now, Item: fmt.Sprint(i / 100), Text: "some words "}
		if i%100 == 99 {
			e = turn.Event{Kind: turn.ToolUpdated, Time: now, Item: e.Item, Tool: &turn.Tool{Kind: turn.Command, Title: "ls", Status: turn.Completed}}
		}
		events = append(events, e)
	}
	events = append(events, turn.Event{Kind: turn.Ended, Time: now, End: &turn.End{Status: turn.Completed, Answer: "done"}})
	return errors.Join(
		tx.PutSession(store.Session{Key: session, Thread: session, Active: now}),
		tx.PutTurn(store.Turn{ID: id, Session: session, Thread: session, Status: turn.Completed, Started: now}),
		tx.Append(id, events))
}

// BenchmarkCommands times what else users call, on small and large inputs.
func BenchmarkCommands(b *testing.B) {
	s := newStage(b, "scripted")
	s.fill(func(tx *store.Tx) error {
		return errors.Join(putTurn(tx, "shop:local:small", "small", 100), putTurn(tx, "shop:local:large", "large", 100_000))
	})
	timeCommand(s, "version", 31, nil, "--version")
	timeCommand(s, "convert/1KB", 31, responsesRequest(1<<10), "convert")
	timeCommand(s, "convert/40MB", 5, responsesRequest(40<<20), "convert")
	timeCommand(s, "replay/100-events", 15, nil, "replay", "small")
	timeCommand(s, "replay/100000-events", 5, nil, "replay", "large")
	timeCommand(s, "replay/64MiB-line", 3, recording(1, 64<<20), "replay", "-")
	timeCommand(s, "replay/3000000-events", 3, recording(3_000_000, 5), "replay", "-")
	timeCommand(s, "selftest", 5, nil, "selftest")
	timeCommand(s, "chat-m/alone", 9, nil, "chat", "-m", "hello")

	s.Serve()
	s.Bot.WaitOnline()
	timeCommand(s, "chat-m/attached", 9, nil, "chat", "-m", "hello")
	timeCommand(s, "status", 15, nil, "status")
	for _, size := range []string{"small", "large"} {
		b.Run("attach/"+size, func(b *testing.B) {
			report(b, sample(5, func(int) time.Duration {
				start := time.Now()
				events, err := control.NewClient(s.Config).Watch(b.Context(), "shop:local:"+size)
				must(b, err)
				for e := range events {
					if e.Kind == turn.Synced {
						break
					}
				}
				return time.Since(start)
			}))
		})
	}
}

// fillSessions stores group sessions, each with ten turns, their messages, and ten lines of background.
func (s *stage) fillSessions(n int) {
	s.fill(func(tx *store.Tx) error {
		for i := range 10 * n {
			session, id, now := fmt.Sprint("shop:group:oc_", i%n), fmt.Sprint("om_", i), time.Now()
			_, received := state.Receive(tx, s.Bot.ID, id, session, nil, now)
			_, added := tx.AddInput(store.Input{ID: id, Session: session, State: store.Heard})
			talk := state.Record{Session: session, Message: id, Time: now, Text: "some talk"}
			charge := store.Charge{CodexTurn: id, Turn: id, Session: session, Started: now, Model: "m", Payer: store.Payer{ID: fmt.Sprint("ou_", i%50), Name: "Someone"}}
			if err := errors.Join(received, added, charge.Apply(tx), putTurn(tx, session, id, 10), state.AddBackground(tx, talk)); err != nil {
				return err
			}
		}
		return nil
	})
}

// BenchmarkScale shows that start-up and a message cost the same with ten and a hundred times as much stored.
func BenchmarkScale(b *testing.B) {
	for _, sessions := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint(sessions, "-sessions"), func(b *testing.B) {
			s := newStage(b, "scripted")
			s.fillSessions(sessions)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(1000*sample(5, func(int) time.Duration {
				if s.serve != nil {
					must(b, s.serve.Stop())
					waitFor(b, "the bot is offline", func() bool { return s.Bot.Sockets() == 0 })
				}
				start := time.Now()
				s.serve = s.Serve()
				s.Bot.WaitOnline()
				return time.Since(start)
			}).Seconds(), "ms/start")
			regular := s.newGuest()
			b.ReportMetric(1000*sample(15, func(int) time.Duration { return s.toModel(regular) }).Seconds(), "ms/message")
		})
	}
}
