package backgroundtest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"fcb/apicompat/scripted"
	_ "fcb/cmd" // so that a change to the program is a change to these tests
	"fcb/cmd/fcbtest"
	ft "fcb/feishu/feishutest"
	"fcb/runner/codex/codextest"
	"fcb/runner/runnertest"
)

// perRequest is what the model says that each of its answers has used.
var perRequest = scripted.Usage{Input: 20_000, Cached: 6000, Output: 10}

// script is runnertest.Obey with four more verbs:
//
//	leave A && B    starts both, and answers while they run
//	await COMMAND   runs it to its end
//	delegate LINE   gives a sub-agent that line
//	dismiss         closes the first sub-agent
func script(req scripted.Request) scripted.Reply {
	req = withoutReminders(req)
	reply := runnertest.Obey(req)
	lines := strings.Split(strings.TrimSpace(req.LastUser()), "\n")
	verb, rest, _ := strings.Cut(lines[len(lines)-1], " ")
	exec := func(command string, wait time.Duration) scripted.Call {
		return scripted.Tool("exec_command", map[string]any{"cmd": command, "login": false, "yield_time_ms": wait.Milliseconds()})
	}
	switch {
	case len(req.Results()) > 0:
		reply = scripted.Reply{Text: "finished " + verb}
	case verb == "leave":
		reply = scripted.Reply{}
		for command := range strings.SplitSeq(rest, " && ") {
			reply.Calls = append(reply.Calls, exec(command, 250*time.Millisecond))
		}
	case verb == "await":
		reply = scripted.Reply{Calls: []scripted.Call{exec(rest, 30*time.Second)}}
	case verb == "delegate":
		reply = scripted.Reply{Calls: []scripted.Call{scripted.Tool(req.Qualified("spawn_agent"), map[string]string{"message": rest})}}
	case verb == "dismiss":
		var spawned struct {
			ID string `json:"agent_id"`
		}
		result := slices.IndexFunc(req.Messages, func(m scripted.Message) bool { return strings.Contains(m.Text, `"agent_id"`) })
		_ = json.Unmarshal([]byte(req.Messages[result].Text), &spawned) // Codex refuses an empty id
		reply = scripted.Reply{Calls: []scripted.Call{scripted.Tool(req.Qualified("close_agent"), map[string]string{"target": spawned.ID})}}
	}
	reply.Usage = perRequest
	return reply
}

// withoutReminders drops what Codex tells the model of background commands, which is no request.
func withoutReminders(req scripted.Request) scripted.Request {
	req.Messages = slices.DeleteFunc(slices.Clone(req.Messages), func(m scripted.Message) bool {
		return m.Role == "user" && strings.HasPrefix(m.Text, "<system>")
	})
	return req
}

// until is a command that ends once the test has opened a gate.
func until(gate string) string { return "until test -e " + gate + "; do sleep 0.05; done" }

// scene is a server with an owner and a guest, Bob.
type scene struct {
	*fcbtest.Host
	t     *testing.T
	serve *fcbtest.Serve
	bob   *ft.User
	dm    *ft.Chat
}

func newScene(t *testing.T, model scripted.Script) *scene {
	s := &scene{Host: fcbtest.NewHost(t, model), t: t}
	s.bob, s.dm = s.Feishu.NewUser("Bob"), s.Feishu.Private(s.Owner, s.Bot)
	s.project().Feishu.AllowFrom = []string{s.bob.OpenID(s.Bot)}
	t.Cleanup(s.KillCodex)
	return s
}

// eachCodex runs a test on each version of Codex, with a server that it has yet to start.
func eachCodex(t *testing.T, test func(*scene)) {
	t.Parallel()
	codextest.EachVersion(t, func(t *testing.T, binary string) {
		s := newScene(t, script)
		s.File.CodexPath = binary
		test(s)
	})
}

func (s *scene) project() *fcbtest.Project { return s.File.Projects[runnertest.Project] }

func (s *scene) start() { s.serve = s.Serve() }

func (s *scene) kill() {
	s.serve.Kill()
	s.Feishu.Wait("the socket to close", func() bool { return s.Bot.Sockets() == 0 })
}

// after does something, and waits for a message that is new since and shows a text.
func (s *scene) after(chat *ft.Chat, do func(), text string) ft.Message {
	s.t.Helper()
	before := chat.Messages()
	do()
	return chat.Wait(text, func(m ft.Message) bool {
		isNew := !slices.ContainsFunc(before, func(old ft.Message) bool { return old.ID == m.ID })
		return isNew && m.Bot != nil && strings.Contains(m.Text, text)
	})
}

// ask has the owner say something in private, and waits for a reply.
func (s *scene) ask(text, reply string) ft.Message {
	s.t.Helper()
	return s.after(s.dm, func() { s.dm.Say(s.Owner, text) }, reply)
}

// turn is ask for a request, and waits until its turn is over.
func (s *scene) turn(text, answer string) {
	s.t.Helper()
	s.ask(text, answer)
	s.awaitIdle()
}

func (s *scene) awaitIdle() {
	s.t.Helper()
	s.await("the turns to end", func() bool { return !strings.Contains(s.fcb("status", "--json"), `"running": "`) })
}

func (s *scene) fcb(args ...string) string {
	s.t.Helper()
	out, err := s.Command(args...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("fcb %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func (s *scene) open(gate string) {
	s.t.Helper()
	if err := os.WriteFile(filepath.Join(s.Project().Path, gate), nil, 0o600); err != nil {
		s.t.Fatal(err)
	}
}

func (s *scene) await(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("waited in vain for %s:\n%s", what, s.dm)
		}
	}
}

// awaitStored waits until Codex has written a text to a thread's file.
func (s *scene) awaitStored(text string) {
	s.t.Helper()
	s.await("Codex to store "+text, func() bool {
		files, _ := filepath.Glob(filepath.Join(s.CodexHome, "sessions", "*", "*", "*", "*.jsonl"))
		return slices.ContainsFunc(files, func(file string) bool {
			rollout, _ := os.ReadFile(file)
			return strings.Contains(string(rollout), text)
		})
	})
}

func (s *scene) shows(got string, wants ...string) {
	s.t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			s.t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

func (s *scene) expectMessages(text string, want int) {
	s.t.Helper()
	if n := len(slices.DeleteFunc(s.dm.BotMessages(), func(m ft.Message) bool { return !strings.Contains(m.Text, text) })); n != want {
		s.t.Errorf("%d messages show %q, want %d:\n%s", n, text, want, s.dm)
	}
}

func (s *scene) decode(text string, into any) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(text), into); err != nil {
		s.t.Fatalf("%v: %s", err, text)
	}
}
