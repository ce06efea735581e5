//go:build linux

package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"fcb/feishu/feishutest"
	"fcb/runner/runnertest"
)

// unattended is the work that nobody types: recurring jobs and scripts, each in a room of their own.
type unattended struct {
	*simulation
	timed, scripted *room
	jobs            []job
	sends           []send
	cancelling      span // the jobs, which ends their runs
}

// job recurs every minute. Its text is no order, since it is meant to arrive more than once.
type job struct {
	tag   string
	first time.Time // that it is due
}

// send is an `fcb send` that has exited with 0.
type send struct {
	tag    string
	notify bool
	at     time.Time // of the first try
}

func (s *simulation) newUnattended() *unattended {
	u := &unattended{simulation: s, timed: s.addPrivateRoom(), scripted: s.addPrivateRoom()}
	u.scripted.chat.Say(u.scripted.people[0], "/whoami") // so that the bot knows the chat
	return u
}

func (u *unattended) tell(text string, options ...feishutest.SayOption) feishutest.Message {
	u.speaking.Lock()
	defer u.speaking.Unlock()
	return u.timed.chat.Say(u.timed.people[0], text, options...)
}

// addJob backdates its message, so that the job comes due while a fault strikes.
func (u *unattended) addJob(dice *rand.Rand) {
	j := job{tag: u.newTag(u.timed), first: time.Now().Add(upTo(dice, time.Second)).Truncate(time.Millisecond)}
	u.tell("/every 1m "+j.tag+" once more", feishutest.SentAt(j.first.Add(-time.Minute)))
	u.jobs = append(u.jobs, j)
}

// cancelJobs first lets the last job run. If it came due on a full disk, that can take half a minute.
func (u *unattended) cancelJobs() {
	poll(time.Minute, func() bool { // failing that, checkJobs reports it
		_, ran := u.model.seen.Load(u.jobs[len(u.jobs)-1].tag)
		return ran
	})
	request := u.tell("/unschedule all")
	reply := u.timed.chat.Wait("the jobs to be cancelled", func(m feishutest.Message) bool { return m.ReplyTo == request.ID })
	u.cancelling = span{sentAt(request), sentAt(reply).Add(stopping)}
}

// runScript sends as a careful script does: again until that works. It then repeats itself once more.
func (u *unattended) runScript(dice *rand.Rand) {
	time.Sleep(upTo(dice, 800*time.Millisecond))
	sent := send{tag: u.newTag(u.scripted), notify: dice.IntN(3) == 0, at: time.Now()}
	args := []string{
		"send", "--session", runnertest.Project + ":p2p:" + u.scripted.chat.ID, "--id", sent.tag,
		"-m", sent.tag + " " + pick(dice, []string{"say", "slow", "run"}), fmt.Sprint("--notify=", sent.notify),
	}
	for range 2 {
		var output []byte
		worked := poll(patience, func() bool {
			var err error
			output, err = u.Again(args...).CombinedOutput()
			return err == nil
		})
		if !worked {
			u.t.Errorf("fcb send keeps failing: %s", output)
			return
		}
	}
	u.sends = append(u.sends, sent)
}

// checkJobs: a job runs, unless its chat is told why not, and never more often than it has been due.
func (u *unattended) checkJobs(threads []thread) {
	total := 0
	var neverRan []string
	for _, j := range u.jobs {
		var runs []time.Time
		for _, th := range threads {
			if n := strings.Count(th.heard(), j.tag); n > 1 {
				u.t.Errorf("one conversation has %s %d times", j.tag, n)
			} else if n == 1 {
				runs = append(runs, th[0].began)
			}
		}
		slices.SortFunc(runs, time.Time.Compare)
		for i, began := range runs {
			if due := j.first.Add(time.Duration(i) * time.Minute); began.Before(due) {
				u.t.Errorf("run %d of %s began at %s, but was not due until %s", i+1, j.tag, began.Local().Format(clock), due.Format(clock))
			}
		}
		if total += len(runs); runs == nil {
			neverRan = append(neverRan, j.tag)
		}
	}
	if told := u.timed.badNews(); len(neverRan) > told {
		u.t.Errorf("%v never ran, and their chat was told of %d", neverRan, told)
	}
	if u.t.Logf("%d recurring jobs ran %d times", len(u.jobs), total); total < len(u.jobs)/2 {
		u.t.Error("too few jobs ran")
	}
}

// checkSends: what a script sends is posted once and, unless it only notifies, reaches Codex once or its chat is told why not.
func (u *unattended) checkSends(threads []thread) {
	counts, heard := arrivals(threads), 0
	for _, sent := range u.sends {
		posts := slices.DeleteFunc(u.scripted.shown(), func(m feishutest.Message) bool {
			return !orderPattern.MatchString(m.Text) || !strings.Contains(m.Text, sent.tag) || strings.Contains(m.Text, engineWords.NotSent)
		})
		switch n := counts[sent.tag]; {
		case len(posts) != 1:
			u.t.Errorf("%s is posted %d times", sent.tag, len(posts))
		case n > 1, n == 1 && sent.notify, n == 0 && !sent.notify && u.scripted.badNews() == 0:
			u.t.Errorf("%+v reached Codex %d times", sent, n)
		default:
			heard += n
		}
	}
	if u.t.Logf("%d of %d messages from scripts reached Codex", heard, len(u.sends)); heard == 0 {
		u.t.Error("no script's message reached Codex")
	}
}

// askedAt dates the request that a script's card is about, which in private it does not reply to.
// Requests run in order, so it is no older than the first that has had neither an answer nor bad news.
func (u *unattended) askedAt(card feishutest.Message) time.Time {
	open := slices.DeleteFunc(slices.Clone(u.sends), func(sent send) bool { return sent.notify })
	for _, m := range u.scripted.shown() {
		if m.ID == card.ID {
			break
		}
		named := slices.IndexFunc(open, func(sent send) bool { return strings.Contains(m.Text, sent.tag) })
		switch {
		case named >= 0 && answerPattern.MatchString(m.Text):
			open = open[named+1:]
		case len(open) > 0 && m.ReplyTo == "" && isBadNews(m):
			open = open[1:]
		}
	}
	if len(open) == 0 || open[0].at.After(card.At) {
		return card.At
	}
	return open[0].at
}

// badNews counts the messages that say that something did not run, or not to its end.
func (r *room) badNews() int {
	return len(slices.DeleteFunc(r.shown(), func(m feishutest.Message) bool { return !isBadNews(m) }))
}
