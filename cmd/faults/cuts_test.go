//go:build linux

package faults

import (
	"cmp"
	"slices"
	"strings"
	"syscall"
	"time"

	"fcb/feishu/feishutest"
)

// span is a stretch of time. One that is not over has no end.
type span struct{ from, until time.Time }

func (a span) overlaps(b span) bool {
	now := time.Now()
	return !a.from.After(cmp.Or(b.until, now)) && !b.from.After(cmp.Or(a.until, now))
}

// beginDeath starts a span in which turns may be cut.
func (s *simulation) beginDeath() (end func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	death := &span{from: time.Now()}
	s.deaths = append(s.deaths, death)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		death.until = time.Now()
	}
}

// death does something that may cut turns.
func (s *simulation) death(strike func()) {
	defer s.beginDeath()()
	strike()
}

// harm kills or hangs a Codex, which may cut turns until that process is gone.
func (s *simulation) harm(pid int, signal syscall.Signal) {
	s.note("Codex %d: %v", pid, signal)
	end := s.beginDeath()
	_ = syscall.Kill(pid, signal) // it may just have gone
	go func() {
		defer end()
		poll(patience, func() bool { return commandLine(pid) == "" })
	}()
}

func (s *simulation) noteChange() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changes = append(s.changes, time.Now())
}

func (s *simulation) diedIn(during span) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.deaths, func(death *span) bool { return death.overlaps(during) })
}

// checkCuts: no turn is cut unless Codex died or fcb was told to stop. A death that fcb has caused by itself is no excuse.
func (s *simulation) checkCuts(threads []thread) {
	excused := 0
	for _, r := range s.rooms {
		for _, m := range r.shown() {
			said := slices.IndexFunc(m.Writes, func(w feishutest.Write) bool { return strings.Contains(w.Text, cardWords.Cut) })
			if said < 0 {
				continue
			}
			if excused++; !s.diedIn(span{s.askedAt(r, m), m.Writes[said].At}) {
				s.t.Errorf("%s was told of a cut, though Codex lived and fcb was not stopped: %.200s", r.name, m)
			}
		}
	}
	spared := 0
	for _, th := range threads {
		for _, turn := range th {
			life := span{turn.began, turn.ended}
			switch {
			case !turn.finished && !s.diedIn(life) && !s.askedToStop(th.room(), life):
				s.t.Errorf("a turn of %s from %s never finished, though Codex lived and nobody stopped it", th.room(), turn.began.Local().Format(clock))
			case turn.finished && slices.ContainsFunc(s.changes, func(at time.Time) bool { return life.overlaps(span{at, at}) }):
				spared++
			}
		}
	}
	if s.t.Logf("%d turns were cut by a death or SIGTERM, and %d finished across a kill, a restart or a reload", excused, spared); spared == 0 {
		s.t.Error("no turn has outlived an fcb")
	}
}

// askedAt is when the request was sent that a bot's message is about.
func (s *simulation) askedAt(r *room, reply feishutest.Message) time.Time {
	if r == s.unattended.scripted && reply.ReplyTo == "" {
		return s.unattended.askedAt(reply)
	}
	all := r.chat.Messages()
	if i := slices.IndexFunc(all, func(m feishutest.Message) bool { return m.ID == reply.ReplyTo }); i >= 0 {
		return sentAt(all[i])
	}
	return reply.At
}

// sentAt is when a message really was, whatever its date.
func sentAt(m feishutest.Message) time.Time { return m.Writes[0].At }

// askedToStop reports whether a room's people had asked to end a turn, by a button or by a command that took effect in its time.
func (s *simulation) askedToStop(room string, life span) bool {
	pressed := func(m feishutest.Message) bool {
		_, stopped := s.hands.stopped.Load(m.ID)
		return stopped && life.overlaps(span{m.At, written(m)})
	}
	if (room == s.unattended.timed.name || room == "") && life.overlaps(s.unattended.cancelling) {
		return true
	}
	for _, r := range s.rooms {
		if (r.name == room || room == "") && slices.ContainsFunc(r.shown(), pressed) { // a thread without a message could be any room's
			return true
		}
	}
	return slices.ContainsFunc(s.sent, func(u *utterance) bool {
		answered := func(m feishutest.Message) bool {
			return life.overlaps(span{sentAt(u.Message), written(m).Add(stopping)})
		}
		return (u.room.name == room || room == "") && (u.word == "/interrupt" || u.word == "/reset") && slices.ContainsFunc(u.room.repliesTo(u.ID), answered)
	})
}

// stopping allows for a turn that starts in Codex only after its /interrupt was answered.
const stopping = 10 * time.Second
