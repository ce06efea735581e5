//go:build linux

package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"fcb/apicompat/scripted"
	"fcb/feishu/feishutest"
	"fcb/runner/control"
)

// fault is something that goes wrong for a while. It has passed when strike returns.
type fault struct {
	name   string
	strike func(*simulation, *rand.Rand)
}

// kills are the moments at which fcb gets kill -9. Each returns at its moment, or after it has killed.
var kills = []fault{
	{"any moment", func(*simulation, *rand.Rand) {}},
	{"around an ack", func(s *simulation, dice *rand.Rand) {
		if u := s.nextRequest(); u != nil && dice.IntN(2) == 0 {
			s.until(u.Acked)
		} else {
			time.Sleep(upTo(dice, 2*time.Millisecond))
		}
	}},
	{"on the way to Codex", func(s *simulation, dice *rand.Rand) {
		s.nextRequest()
		time.Sleep(upTo(dice, 80*time.Millisecond))
	}},
	{"around a model request", func(s *simulation, dice *rand.Rand) { s.atModel(dice, s.serve().Kill) }},
	{"in a card write", func(s *simulation, dice *rand.Rand) {
		var writes tripwire[struct{}]
		s.Feishu.Intercept(func(c feishutest.Call) feishutest.Fault {
			if slices.Contains(cardWrites, c.Endpoint) {
				writes.trip(struct{}{}) // the call then takes effect, with nobody to hear of it
			}
			return feishutest.Fault{}
		})
		defer s.Feishu.Intercept(nil)
		time.Sleep(upTo(dice, 300*time.Millisecond))
		writes.await(func(struct{}) { s.serve().Kill() })
	}},
	{"on a full disk", func(s *simulation, _ *rand.Rand) {
		s.limitFiles(0, s.serve().PID())
		time.Sleep(time.Second)
		s.serve().Kill()
		s.limitFiles(unix.RLIM_INFINITY, s.processes()...)
	}},
	{"while catching up, after a live message", func(s *simulation, dice *rand.Rand) {
		s.sayQuietly(&utterance{word: "say"}).WaitAck()
		s.serve().Kill()
		s.Feishu.Wait("the socket to close", func() bool { return s.Bot.Sockets() == 0 })
		s.sayQuietly(&utterance{word: "say", unheard: true})
		heal := s.Feishu.Fail(pick(dice, lastingFaults), feishutest.ListMessages)
		s.start()
		s.sayQuietly(&utterance{word: "say"}).WaitAck()
		s.serve().Kill()
		heal()
		s.Feishu.FailNext(2, pick(dice, lastingFaults), feishutest.ListMessages)
	}},
	{"while Codex hangs", func(s *simulation, dice *rand.Rand) { s.signalCodex(dice, syscall.SIGSTOP) }},
}

var cardWrites = []feishutest.Endpoint{
	feishutest.ReplyMessage, feishutest.SendMessage, feishutest.PatchMessage, feishutest.UpdateCard, feishutest.StreamContent,
	feishutest.BatchUpdateCard, feishutest.CardSettings,
}

var lastingFaults = []feishutest.Fault{{Status: http.StatusInternalServerError}, {Code: 2200}, {LoseRequest: true}}

var mishaps = []fault{
	{"Codex is killed", func(s *simulation, dice *rand.Rand) {
		s.nextRequest()
		time.Sleep(upTo(dice, 80*time.Millisecond))
		s.signalCodex(dice, syscall.SIGKILL)
	}},
	{"Codex is killed around a model request", func(s *simulation, dice *rand.Rand) {
		s.atModel(dice, func() {
			for _, pid := range s.codexes() {
				s.harm(pid, syscall.SIGKILL)
			}
		})
	}},
	{"sockets drop, and messages come again", func(s *simulation, dice *rand.Rand) {
		for range 4 {
			s.nextRequest()
			pick(dice, s.bots).DropSockets()
			if said := s.said(); len(said) > 0 {
				said[len(said)-1].Redeliver()
				pick(dice, said).Redeliver()
			}
		}
	}},
	{"a socket goes silent", func(s *simulation, dice *rand.Rand) { pick(dice, s.bots).SilenceSockets() }},
	flakyFeishu("Feishu is overloaded",
		feishutest.Fault{Status: http.StatusTooManyRequests, Code: feishutest.CodeRateLimited},
		feishutest.Fault{Status: http.StatusBadGateway},
		feishutest.Fault{Status: http.StatusInternalServerError, Code: 2200}),
	flakyFeishu("the network loses calls",
		feishutest.Fault{LoseResponse: true}, feishutest.Fault{LoseRequest: true}, feishutest.Fault{Delay: 700 * time.Millisecond}),
	{"Feishu keeps failing on one answer", func(s *simulation, dice *rand.Rand) {
		tag := s.quiet.name + "q" // which the model's answers there hold, and an owner's /status elsewhere
		fault := pick(dice, lastingFaults)
		s.Feishu.Intercept(func(c feishutest.Call) feishutest.Fault {
			if !strings.Contains(c.Body, tag) || strings.Contains(c.Body, engineWords.Elsewhere) {
				return feishutest.Fault{}
			}
			return fault
		})
		defer s.Feishu.Intercept(nil)
		s.sayQuietly(&utterance{word: pick(dice, []string{"say", "long"})})
		poll(patience, func() bool {
			return slices.ContainsFunc(status(s.t, s.Host).Bots, func(b control.Bot) bool { return strings.Contains(b.Error, s.quiet.chat.ID) })
		})
		later := s.sayQuietly(&utterance{purpose: command, word: "/whoami"})
		if !poll(patience, func() bool { return len(s.quiet.repliesTo(later.ID)) > 0 }) {
			s.t.Errorf("one answer that Feishu fails on silenced %s", s.quiet)
		}
	}},
	{"downloads fail", func(s *simulation, dice *rand.Rand) {
		defer s.Feishu.Fail(pick(dice, lastingFaults), feishutest.GetResource)()
		s.sayQuietly(&utterance{word: "say", attaches: true})
		time.Sleep(upTo(dice, 3*time.Second))
	}},
	{"tokens and streams expire", func(s *simulation, dice *rand.Rand) {
		for range 4 {
			pick(dice, s.bots).ExpireTokens()
			s.Feishu.ExpireStreams()
			time.Sleep(250 * time.Millisecond)
		}
	}},
	{"the quota runs out", func(s *simulation, dice *rand.Rand) {
		s.Feishu.SetQuota(dice.IntN(5))
		time.Sleep(1500 * time.Millisecond)
		s.Feishu.SetQuota(-1)
	}},
	{"the provider fails", func(s *simulation, _ *rand.Rand) {
		for _, reply := range []scripted.Reply{
			{Text: "This stream is about to", Cut: true},
			{Status: http.StatusInternalServerError, Text: "internal error"},
			{Status: http.StatusTooManyRequests, Text: "slow down"},
		} {
			s.model.outage.Store(&reply)
			time.Sleep(400 * time.Millisecond)
		}
		s.model.outage.Store(nil)
	}},
	{"Codex hangs, and the owner loses patience", func(s *simulation, _ *rand.Rand) {
		r := s.rooms[0]
		u := &utterance{room: r, bot: r.bots[0], word: "slow"}
		s.say(s.Owner, u)
		poll(3*time.Second, func() bool { return s.model.hasMostOf([]*utterance{u}) })
		for _, session := range status(s.t, s.Host).Sessions {
			if strings.HasSuffix(session.Key, r.chat.ID) && session.PID != 0 {
				s.harm(session.PID, syscall.SIGSTOP)
				s.say(s.Owner, &utterance{room: r, bot: r.bots[0], purpose: command, word: "/interrupt"})
				poll(patience, func() bool { return commandLine(session.PID) == "" })
			}
		}
	}},
	{"the disk is full", func(s *simulation, _ *rand.Rand) {
		s.limitFiles(0, s.serve().PID())
		time.Sleep(1500 * time.Millisecond)
		s.limitFiles(unix.RLIM_INFINITY, s.serve().PID())
		s.limitFiles(unix.RLIM_INFINITY, s.processes()...) // a child inherits the limit
	}},
}

// hang is left for fcb to find, which takes up to a minute, so only a soak has it.
var hang = fault{"Codex hangs", func(s *simulation, dice *rand.Rand) { s.signalCodex(dice, syscall.SIGSTOP) }}

// changes are what an operator does to a running fcb.
var changes = []fault{
	restart,
	{"reload", func(s *simulation, dice *rand.Rand) {
		s.allow(s.Feishu.NewUser("Newcomer"))
		s.File.Projects["blog"].Codex["shell_environment_policy.set.EDITION"] = fmt.Sprint(dice.Int()) // so that its threads are loaded anew
		reload := s.Command("reload")
		s.atModel(dice, func() {})
		s.noteChange()
		if dice.IntN(2) == 0 {
			s.operate(reload)
		} else {
			must(s.t, syscall.Kill(s.serve().PID(), syscall.SIGHUP))
		}
	}},
	{"SIGTERM", func(s *simulation, dice *rand.Rand) {
		s.atModel(dice, func() {})
		s.death(func() {
			if err := s.serve().Stop(); err != nil {
				s.t.Errorf("after SIGTERM: %v", err)
			}
		})
		if !poll(patience/3, func() bool { return len(s.processes()) == 0 }) {
			s.t.Errorf("the processes %v outlive SIGTERM", s.processes())
		}
		s.start()
	}},
}

var restart = fault{"restart", func(s *simulation, dice *rand.Rand) {
	s.sayQuietly(&utterance{word: "slow"})
	s.atModel(dice, func() {})
	s.operate(s.Command("restart"))
	s.noteChange()
}}

func (s *simulation) operate(command *exec.Cmd) {
	if out, err := command.CombinedOutput(); err != nil {
		s.t.Errorf("fcb %s: %v: %s", command.Args[1], err, out)
	}
}

// schedule shuffles the faults. A restart and one pass of mishaps come after the
// last kill, so that the fcb which is searched for leaks has been through them all.
func (s *simulation) schedule(size size) []fault {
	dice := s.dice("schedule")
	var early, late []fault
	for i, withCodex := range dice.Perm(size.kills) {
		early = append(early, kill(kills[i%len(kills)], withCodex%3 == 2))
	}
	for i := range size.changes {
		early = append(early, changes[i%len(changes)])
	}
	for i, mishap := range mishaps {
		if size.passes > 0 || (uint64(i)+s.seed)%2 == 0 { // the other version has the next seed
			late = append(late, mishap)
		}
	}
	early = append(early, slices.Repeat(append(late, hang), max(0, size.passes-1))...)
	for _, faults := range [][]fault{early, late} {
		dice.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	}
	return slices.Concat(early, []fault{restart}, late)
}

func kill(moment fault, withCodex bool) fault {
	return fault{fmt.Sprintf("kill -9 %s (with Codex: %t)", moment.name, withCodex), func(s *simulation, dice *rand.Rand) {
		moment.strike(s, dice)
		s.serve().Kill()
		if withCodex {
			s.death(s.KillCodex)
		} else {
			s.noteChange()
		}
		s.start()
	}}
}

// flakyFeishu has half of all calls suffer one of the faults.
func flakyFeishu(name string, faults ...feishutest.Fault) fault {
	return fault{name, func(s *simulation, dice *rand.Rand) {
		s.Feishu.Intercept(func(feishutest.Call) feishutest.Fault {
			if dice.IntN(2) == 0 {
				return pick(dice, faults)
			}
			return feishutest.Fault{}
		})
		time.Sleep(1500 * time.Millisecond)
		s.Feishu.Intercept(nil)
	}}
}

// nextRequest returns the moment that somebody asks for something, or with nil if nobody does soon.
func (s *simulation) nextRequest() *utterance {
	for known, start := len(s.said()), time.Now(); time.Since(start) < 300*time.Millisecond; time.Sleep(200 * time.Microsecond) {
		if said := s.said(); len(said) > known && said[len(said)-1].purpose == request {
			return said[len(said)-1]
		}
	}
	return nil
}

func (s *simulation) until(holds func() bool) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.Feishu.Until(ctx, holds) // if the moment never comes, any other will do
}

// atModel strikes as the model gets a request, or just as it has answered one.
func (s *simulation) atModel(dice *rand.Rand, strike func()) {
	var answered <-chan struct{}
	early := dice.IntN(3) == 0
	s.model.await(func(req scripted.Request) {
		if answered = req.Gone; early {
			strike()
		}
	})
	if !early {
		select {
		case <-answered:
		case <-time.After(2 * time.Second):
		}
		time.Sleep(upTo(dice, 15*time.Millisecond))
		strike()
	}
}

func (s *simulation) signalCodex(dice *rand.Rand, signal syscall.Signal) {
	if pids := s.codexes(); len(pids) > 0 {
		s.harm(pick(dice, pids), signal)
	}
}

func (s *simulation) limitFiles(limit uint64, pids ...int) {
	for _, pid := range pids {
		if err := limitFiles(pid, limit); err != nil && limit == 0 {
			s.t.Errorf("limit the files of process %d: %v", pid, err)
		}
	}
}
