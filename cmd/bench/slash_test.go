package bench

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"fcb/feishu/feishutest"
	"fcb/runner"
	"fcb/runner/control"
	"fcb/runner/runnertest"
	"fcb/runner/store"
)

// forms are how BenchmarkSlash types the commands that are not typed bare. Those of a repository have BenchmarkRepository.
var forms = map[string][]string{
	"task": nil, "undo": nil, "commit": nil, "merge": nil, "pr": nil, "done": nil, "diff": nil,
	"every": {"/every weekday 9:00 later"}, "at": {"/at 2099-01-01 9:00 later"}, "H-M": {"/900-0 later"},
	"unschedule": {"/unschedule 0"}, "cost": {"/cost", "/cost all"}, "plan": {"/plan off"}, "effort": {"/effort high"},
	"stop": {"/stop", "/start"}, "start": nil, "pair": {"/pair X"}, "allow": {"/allow ou_x"}, "deny": {"/deny ou_x"},
}

// fillJobs stores recurring jobs that are far from due, 150 to a session.
func (s *stage) fillJobs(n int, own string) {
	s.fill(func(tx *store.Tx) error {
		for i := range n {
			job := store.Job{ID: fmt.Sprintf("%032x", i*7919+1<<40), Session: fmt.Sprint("shop:group:oc_", i/150), Text: "some work", Due: time.Now().AddDate(1, 0, 0)}
			if i < 150 {
				job.Session = own
			}
			job.Rule, job.RunsIn = `"0 9 1 1 *"`, job.Session+":job."+job.ID[20:]
			if err := tx.AddJob(job); err != nil {
				return err
			}
		}
		return nil
	})
}

// BenchmarkSlash times every slash command, from an owner with a conversation, until its reply or its turn's first
// sign: through Feishu, in an attached terminal, and as `fcb chat -m`, which waits for a turn's end.
func BenchmarkSlash(b *testing.B) {
	for _, size := range []int{10, 10_000} {
		b.Run(fmt.Sprint(size, "-sessions-and-schedules"), func(b *testing.B) {
			s := newStage(b, "scripted")
			owner := guest{s.Owner, s.Feishu.Private(s.Owner, s.Bot)}
			key := runnertest.Project + ":p2p:" + owner.chat.ID
			s.File.Backup.Dest = b.TempDir()
			s.fillSessions(size)
			s.fillJobs(size, key)
			s.serve = s.Serve()
			s.Bot.WaitOnline()
			for _, command := range runner.Commands("") {
				texts, special := forms[command.Name]
				if !special {
					texts = []string{"/" + command.Name}
				}
				for _, text := range texts {
					b.Run(text[1:], func(b *testing.B) { s.timeSlash(b, owner, key, text) })
				}
			}
			timeCommand(s, "fcb/status", 5, nil, "status")
			timeCommand(s, "fcb/usage", 5, nil, "usage")
			timeCommand(s, "fcb/replay-list", 5, nil, "replay")
			timeCommand(s, "fcb/complete-session", 5, nil, "__complete", "send", "--session", "")
			timeCommand(s, "fcb/send", 5, nil, "send", "--session", key, "--notify", "-m", "hello")
			timeCommand(s, "fcb/send-wait", 5, nil, "send", "--session", key, "--wait", "-m", "hello")
			timeCommand(s, "fcb/chat", 5, nil, "chat", "--session", "x", "-m", "hello")
			timeCommand(s, "fcb/reload", 5, nil, "reload")
			for _, text := range []string{"/stop all", "/start all"} {
				timeCommand(s, text[1:], 1, nil, "chat", "--session", key, "-m", text)
			}
			timeCommand(s, "fcb/restart", 3, nil, "restart")
		})
	}
}

func (s *stage) timeSlash(b *testing.B, owner guest, key, text string) {
	client := control.NewClient(s.Config)
	ways := []struct {
		unit string
		run  func()
	}{
		{"feishu", func() {
			sent := owner.chat.Say(owner.user, text)
			owner.chat.Wait("a reply to "+text, func(m feishutest.Message) bool { return m.ReplyTo == sent.ID })
		}},
		{"terminal", func() {
			_, err := client.Execute(b.Context(), runner.Input{Session: key, Text: text, Owner: true})
			must(b, err)
		}},
		{"cli", func() { must(b, s.Again("chat", "--session", key, "-m", text).Run()) }},
	}
	b.ReportMetric(0, "ns/op")
	for _, way := range ways {
		b.ReportMetric(1000*sample(3, func(int) time.Duration {
			waitFor(b, "the session has a conversation and is idle", func() bool {
				info, err := client.Session(b.Context(), key)
				if err == nil && info.Turns == 0 && info.Running == "" && !info.Stopped {
					err = client.Submit(b.Context(), runner.Input{Session: key, Text: "hello"})
				}
				must(b, err)
				return cmp.Or(info.Stopped, info.Turns > 0) && info.Running == ""
			})
			settle()
			start := time.Now()
			way.run()
			return time.Since(start)
		}).Seconds(), "ms/"+way.unit)
	}
}
