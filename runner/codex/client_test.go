package codex_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"fcb/runner/codex"
	"fcb/runner/codex/child"
	"fcb/runner/codex/codextest"
)

// These tests cover what the real Codex cannot be made to do. The engine's tests run the real one.

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "app-server" {
		puppet()
	}
	goleak.VerifyTestMain(m)
}

// puppet is an app-server that prints the text of each turn it is given, and
// reports the client's answers to its requests as deltas.
func puppet() {
	stubborn := len(os.Args) > 2
	if stubborn {
		signal.Ignore(syscall.SIGTERM)
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var m struct {
			ID     json.RawMessage
			Method string
			Params codex.Message
		}
		_ = json.Unmarshal(lines.Bytes(), &m)
		result := `{"userAgent":"fcb/1.2.3 (Linux)","novel":1}`
		switch m.Method {
		case "initialized":
			continue
		case "":
			fmt.Println(delta("root", lines.Text()))
			continue
		case "thread/read":
			parent := map[string]string{"child": "root", "grandchild": "child"}[m.Params.ThreadID]
			result = fmt.Sprintf(`{"thread":{"parentThreadId":%q}}`, parent)
		case "turn/start":
			var size int
			if _, err := fmt.Sscanf(m.Params.Input[0].Text, "line of %d", &size); err == nil {
				fmt.Println(delta("root", strings.Repeat("x", size-len(delta("root", "")))))
			} else {
				fmt.Println(m.Params.Input[0].Text)
			}
		}
		fmt.Printf(`{"id":%s,"result":%s}`+"\n", m.ID, result)
	}
	if stubborn {
		time.Sleep(time.Minute)
	}
	os.Exit(0)
}

func delta(thread, text string) string {
	return fmt.Sprintf(`{"method":"item/agentMessage/delta","params":{"threadId":%q,"delta":%q}}`, thread, text)
}

type conversation struct {
	*codex.Client
	t      *testing.T
	events chan codex.Event
}

func start(t *testing.T, args ...string) *conversation {
	t.Helper()
	t.Parallel()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	conn, err := codex.Spawn(codex.Launch{Binary: codex.Binary{Path: self}, Args: args})
	if err != nil {
		t.Fatal(err)
	}
	client, err := codex.Connect(t.Context(), conn, codex.Options{Log: slog.New(slog.DiscardHandler), Unaddressed: func(codex.Event) {}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	c := &conversation{client, t, make(chan codex.Event, 100)}
	client.Route("root", func(e codex.Event) { c.events <- e })
	return c
}

func (c *conversation) print(lines ...string) error {
	_, err := c.StartTurn(c.t.Context(), codex.Message{Input: []codex.Content{{Text: strings.Join(lines, "\n")}}})
	return err
}

func (c *conversation) next() codex.Event {
	c.t.Helper()
	select {
	case e := <-c.events:
		return e
	case <-time.After(time.Minute):
		c.t.Fatal("no event")
		return codex.Event{}
	}
}

func TestWhatIsUnknownIsTolerated(t *testing.T) {
	c := start(t)
	err := c.print("not JSON", `{"method":"novel/event","params":7}`, `{"id":999,"result":{}}`,
		`{"method":"item/agentMessage/delta","params":{"threadId":"root","plan":"now a string","novel":[],"delta":"kept"}}`)
	if e := c.next(); err != nil || e.Delta != "kept" || c.Version != "1.2.3" {
		t.Errorf("event %+v, version %q, error %v", e, c.Version, err)
	}
}

func TestEveryRequestIsAnswered(t *testing.T) {
	c := start(t)
	for _, request := range []string{
		`{"id":"a","method":"novel/request","params":{"threadId":"root"}}`,
		`{"id":"a","method":"item/tool/call","params":{"threadId":"nobody's"}}`,
	} {
		_ = c.print(request)
		if answer := c.next().Delta; !strings.HasPrefix(answer, `{"id":"a","error":`) {
			t.Errorf("%s got %s", request, answer)
		}
	}
	_ = c.print(`{"id":1,"method":"item/fileChange/requestApproval","params":{"threadId":"root"}}`) // the id of one of our calls
	c.next().Request.Respond(codex.ApprovalResult{Decision: "accept"})
	if answer := c.next().Delta; answer != `{"id":1,"result":{"decision":"accept"}}` {
		t.Errorf("answer = %s", answer)
	}
}

func TestSubAgentsEventsGoToTheirRootInOrder(t *testing.T) {
	c := start(t)
	_ = c.print(delta("stranger", "0"), delta("grandchild", "1"), delta("grandchild", "2"))
	_ = c.print(delta("grandchild", "3"))
	for _, want := range []string{"1", "2", "3"} {
		if e := c.next(); e.Delta != want || !e.SubAgent {
			t.Errorf("event = %+v, want delta %s", e, want)
		}
	}
}

func TestLineLimit(t *testing.T) {
	c := start(t)
	if err := c.print(fmt.Sprint("line of ", child.MaxLine)); err != nil || len(c.next().Delta) < child.MaxLine-100 {
		t.Fatalf("a line at the limit did not arrive: %v", err)
	}
	err := c.print(fmt.Sprint("line of ", child.MaxLine+1))
	if !errors.Is(err, codex.ErrExited) || !strings.Contains(err.Error(), "more than 64 MiB") || c.next().Method != codex.Exited {
		t.Errorf("a longer line gave %v", err)
	}
}

func TestAProcessThatWillNotStopIsKilled(t *testing.T) {
	c := start(t, "stubborn")
	c.Close()
	if err := c.Err(); syscall.Kill(c.PID(), 0) == nil || !strings.Contains(err.Error(), "killed") {
		t.Errorf("after Close: %v", err)
	}
}

func TestFindLooksBehindTheLauncher(t *testing.T) {
	for _, want := range []string{codextest.Pinned, codextest.Oldest} {
		binary, err := codex.Find(codextest.Binary(t, want))
		if err != nil || !strings.Contains(binary.Path, "/vendor/") {
			t.Fatalf("Find = %+v, %v", binary, err)
		}
		if version, err := binary.Version(t.Context()); version != want {
			t.Errorf("Version = %q, %v", version, err)
		}
	}
}

func TestCompareVersions(t *testing.T) {
	ascending := []string{"unknown", "0.9.10", "0.159.2", "0.177.4-alpha.1", "1.0.0"}
	for i := 1; i < len(ascending); i++ {
		if codex.CompareVersions(ascending[i-1], ascending[i]) >= 0 {
			t.Errorf("%s does not come before %s", ascending[i-1], ascending[i])
		}
	}
}
