//go:build linux

package faults

import (
	"cmp"
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"fcb/cmd/fcbtest"
	"fcb/feishu/feishutest"
	"fcb/runner/codex/codextest"
	"fcb/runner/runnertest"
)

var (
	seedFlag = flag.Uint64("seed", 0, "the simulation's seed; 0 draws one")
	soakFlag = flag.Bool("soak", false, "run the simulation at full size")
)

// size is how much a simulation does on each version of Codex. Each mishap strikes passes times; with none, on one of the versions.
type size struct{ messages, chats, kills, changes, passes int }

var (
	quick = size{messages: 100, chats: 16, kills: 8, changes: 3}
	soak  = size{messages: 1000, chats: 100, kills: 24, changes: 15, passes: 2}
)

// patience bounds every wait. The longest that fcb may take is the minute in which it finds a hung Codex.
const patience = 3 * time.Minute

// simulation is one run. The seed fixes who says what and which faults strike
// in which order; how they interleave is left to the machine.
type simulation struct {
	*fcbtest.Host
	t          *testing.T
	seed       uint64
	began      time.Time
	bots       []*feishutest.App
	guest      *feishutest.User // may ask, but not approve
	rooms      []*room
	crowd      []*room // those in which people talk at random
	quiet      *room   // where only faults speak
	unattended *unattended
	model      *model
	hands      *hands
	tags       atomic.Int32
	last       *utterance // of the crowd's talk

	speaking sync.Mutex // held while a message is sent

	mu      sync.Mutex       // guards the fields below
	serves  []*fcbtest.Serve // the last one is running
	sent    []*utterance
	history []string
	deaths  []*span     // in which Codex was dead or dying by our hand, or fcb was told to stop
	changes []time.Time // at which fcb alone was killed, restarted or reloaded
}

func TestSimulation(t *testing.T) {
	size, seed := quick, cmp.Or(*seedFlag, rand.Uint64N(1e9)+1)
	if *soakFlag {
		size = soak
	}
	t.Logf("seed %d; to repeat it: go test ./cmd/faults -run Simulation -soak=%t -seed %d -artifacts", seed, *soakFlag, seed)
	for i, version := range []string{codextest.Pinned, codextest.Oldest} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			s := newSimulation(t, seed+uint64(i), size.chats)
			s.File.CodexPath = codextest.Binary(t, version)
			s.run(size)
		})
	}
}

func (s *simulation) run(size size) {
	t := s.t
	s.start()
	s.waitOnline()
	s.settle()
	fresh := s.quit()
	s.start()
	s.waitOnline()

	stopClicking := s.hands.start()
	defer stopClicking()
	faults := s.schedule(size)
	for i, fault := range faults {
		s.round(i, fault, (i+1)*size.messages/len(faults)-i*size.messages/len(faults))
	}
	s.unattended.cancelJobs()
	s.probe()
	s.settle()
	s.awaitStragglers()
	stopClicking()

	threads := readThreads(t, s.CodexHome)
	s.checkRequests(threads)
	s.checkAttachments(threads)
	s.unattended.checkJobs(threads)
	s.unattended.checkSends(threads)
	s.checkCommands()
	s.checkAnswers(threads)
	s.checkCards()
	s.checkCuts(threads)
	s.checkSeparation(threads)
	s.checkLeftovers(fresh)
	s.checkSecrets()
	t.Logf("%d messages in %d chats, %d faults, %d starts, %d model requests and %d Feishu calls in %v",
		len(s.sent), len(s.rooms), len(faults), len(s.serves), len(s.Model.Requests()), len(s.Feishu.Calls()), time.Since(s.began).Round(time.Second))
}

func newSimulation(t *testing.T, seed uint64, chats int) *simulation {
	s := &simulation{t: t, seed: seed, began: time.Now()}
	s.model, s.hands = &model{simulation: s}, &hands{simulation: s}
	s.Host = fcbtest.NewHost(t, s.model.reply,
		feishutest.WithSeed(seed), feishutest.WithPingInterval(time.Second), feishutest.WithWaitTimeout(patience))
	s.bots = []*feishutest.App{s.Bot, s.AddBot("blog")}
	// Catching up would find a message that was acknowledged and then lost, so one bot has to do without.
	s.bots[1].Revoke(feishutest.ScopeRead)
	s.guest = s.Feishu.NewUser("Guest")
	s.allow(s.guest)
	for i := range chats {
		s.rooms = append(s.rooms, s.newRoom(i))
	}
	s.crowd, s.quiet = s.rooms, s.addPrivateRoom()
	s.quiet.clock = time.Now()
	s.unattended = s.newUnattended()
	t.Cleanup(s.killStrays)
	t.Cleanup(s.keepEvidence)
	return s
}

// addPrivateRoom adds a member's private chat with the first bot.
func (s *simulation) addPrivateRoom() *room {
	member := s.Feishu.NewUser("Member")
	s.allow(member)
	r := &room{
		name: fmt.Sprintf("c%03d", len(s.rooms)), chat: s.Feishu.Private(member, s.Bot), bots: s.bots[:1],
		people: []*feishutest.User{member}, stranger: s.Feishu.NewUser("Stranger"),
	}
	s.rooms = append(s.rooms, r)
	return r
}

func (s *simulation) allow(user *feishutest.User) {
	for i, name := range []string{runnertest.Project, "blog"} {
		bot := &s.File.Projects[name].Feishu
		bot.AllowFrom = append(bot.AllowFrom, user.OpenID(s.bots[i]))
	}
}

// round has people talk while a fault strikes, and lets fcb get back on its feet.
func (s *simulation) round(n int, f fault, messages int) {
	first := len(s.sent)
	var talk sync.WaitGroup
	talk.Go(func() {
		dice := s.dice("talk", n)
		for range messages {
			time.Sleep(upTo(dice, 800*time.Millisecond/time.Duration(max(1, messages/2))))
			s.talk(dice)
		}
	})
	s.unattended.addJob(s.dice("job", n))
	talk.Go(func() { s.unattended.runScript(s.dice("script", n)) })
	dice := s.dice("fault", n)
	time.Sleep(upTo(dice, 400*time.Millisecond))
	s.note("fault: %s", f.name)
	f.strike(s, dice)
	s.note("over: %s", f.name)
	talk.Wait()
	s.waitOnline()
	// Only a pause: without it, one kill after another would leave nothing running to be cut.
	poll(3*time.Second, func() bool { return s.model.hasMostOf(s.sent[first:]) })
}

// dice returns a generator that depends only on the seed and on what it is for.
func (s *simulation) dice(purpose ...any) *rand.Rand {
	hash := fnv.New64a()
	fmt.Fprintln(hash, purpose...)
	return rand.New(rand.NewPCG(s.seed, hash.Sum64()))
}

func upTo(dice *rand.Rand, d time.Duration) time.Duration {
	return time.Duration(dice.Int64N(int64(d)))
}

func pick[T any](dice *rand.Rand, all []T) T { return all[dice.IntN(len(all))] }

func (s *simulation) start() {
	s.Feishu.Wait("the last fcb's sockets to close", func() bool { return s.bots[0].Sockets()+s.bots[1].Sockets() == 0 })
	serve := s.Serve()
	s.note("fcb %d started", serve.PID())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.serves = append(s.serves, serve)
}

func (s *simulation) serve() *fcbtest.Serve {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.serves[len(s.serves)-1]
}

func (s *simulation) waitOnline() {
	for _, bot := range s.bots {
		bot.WaitOnline()
	}
}

// poll reports whether a condition came to hold within a time.
func poll(limit time.Duration, holds func() bool) bool {
	for start := time.Now(); !holds(); time.Sleep(20*time.Millisecond + min(time.Since(start)/10, time.Second)) {
		if time.Since(start) > limit {
			return false
		}
	}
	return true
}

const clock = "15:04:05.000"

func (s *simulation) note(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.history = append(s.history, time.Now().Format(clock)+" "+fmt.Sprintf(format, args...))
}

func (s *simulation) log() string {
	var all strings.Builder
	for _, serve := range s.serves {
		all.WriteString(serve.Log())
	}
	return all.String()
}

// keepEvidence saves what a failure is diagnosed from, where -artifacts keeps it.
func (s *simulation) keepEvidence() {
	if !s.t.Failed() {
		return
	}
	var chats strings.Builder
	for _, r := range s.rooms {
		chats.WriteString(r.String() + "\n")
	}
	for _, call := range s.Feishu.Calls() {
		s.history = append(s.history, fmt.Sprintf("%s %s %s: %v", call.At.Format(clock), call.Endpoint, call.URL, call.Err))
	}
	dir := s.t.ArtifactDir()
	for name, text := range map[string]string{"history": strings.Join(s.history, "\n"), "chats": chats.String(), "log": s.log()} {
		must(s.t, os.WriteFile(filepath.Join(dir, name+".txt"), []byte(text), 0o600))
	}
	_ = os.CopyFS(filepath.Join(dir, "threads"), os.DirFS(filepath.Join(s.CodexHome, "sessions"))) // there may be none
}
