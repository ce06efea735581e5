package cmd_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"fcb/cmd/fcbtest"
	"fcb/feishu/feishutest"
	"fcb/runner/runnertest"
)

// nodeHost is a host on which the Node bridge left the sample home a moment ago.
type nodeHost struct {
	*runnertest.Rig
	t      *testing.T
	feishu *feishutest.Server
	bots   map[string]*feishutest.App
	home   string // ~/.codes
	env    []string
	left   map[string]string // the bridge's files, by name
}

func newNodeHost(t *testing.T) *nodeHost {
	h := &nodeHost{
		Rig: runnertest.New(t, runnertest.Obey), t: t, feishu: feishutest.New(t),
		bots: make(map[string]*feishutest.App), left: make(map[string]string),
	}
	user := h.Config.Home
	h.home = filepath.Join(user, ".codes")
	h.env = append(os.Environ(), "HOME="+user, "FCB_HOME=", "CODEX_HOME="+h.CodexHome)
	h.must(os.CopyFS(h.home, os.DirFS("../feishu/nodeimport/testdata/home")))
	for i, project := range []string{"shop", "docs-site", "ops"} {
		h.must(os.MkdirAll(filepath.Join(user, "projects", project), 0o700))
		h.bots[project] = h.feishu.NewApp(project)
		h.bots[project].SetCredentials(fmt.Sprintf("cli_a%015d", i+1), strings.TrimSpace(h.read("secrets/"+project+"_secret")))
	}
	// Only what names the outside world changes: Feishu, the models, Codex, its threads and the time.
	h.edit("bridge.json", strings.NewReplacer(
		`"appId"`, `"domain": "`+h.feishu.URL+`", "locale": "en", "appId"`,
		"https://llm.example.com/v1", h.ResponsesURL, `"openai"`, `"mock"`, "/usr/local/bin/codex", h.Config.CodexPath,
	).Replace)
	h.edit("bridge-sessions.json", strings.NewReplacer(
		"019b7000-0000-7000-8000-000000000001", h.oldThread("the shop's private past"),
		"019b7000-0000-7000-8000-000000000002", h.oldThread("the unclaimed past"),
	).Replace)
	since := time.Since(time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC))
	h.edit("bridge-scheduled.json", func(text string) string {
		return regexp.MustCompile(`2027-[^"]+`).ReplaceAllStringFunc(text, func(at string) string {
			due, err := time.Parse(time.RFC3339, at)
			h.must(err)
			return due.Add(since).Format(time.RFC3339)
		})
	})
	h.edit("bridge-group-messages.json", func(text string) string {
		return regexp.MustCompile(`\b179\d{10}\b`).ReplaceAllStringFunc(text, func(at string) string {
			millis, err := strconv.ParseInt(at, 10, 64)
			h.must(err)
			return fmt.Sprint(millis + since.Milliseconds())
		})
	})
	return h
}

func (h *nodeHost) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *nodeHost) read(name string) string {
	text, err := os.ReadFile(filepath.Join(h.home, name))
	h.must(err)
	return string(text)
}

func (h *nodeHost) edit(name string, change func(string) string) {
	h.left[name] = change(h.read(name))
	h.must(os.WriteFile(filepath.Join(h.home, name), []byte(h.left[name]), 0o600))
}

// oldThread has Codex begin a thread without fcb, and returns its id.
func (h *nodeHost) oldThread(text string) string {
	codex := exec.Command(h.Config.CodexPath, "exec", "--json", "--skip-git-repo-check", text)
	codex.Env, codex.Dir = h.env, h.Project().Path
	out, err := codex.Output()
	h.must(err)
	var started struct {
		Thread string `json:"thread_id"`
	}
	h.must(json.NewDecoder(bytes.NewReader(out)).Decode(&started))
	return started.Thread
}

func (h *nodeHost) command(args ...string) *exec.Cmd {
	fcb := exec.Command(fcbtest.Binary(h.t), args...)
	fcb.Env = h.env
	return fcb
}

// serve runs `fcb serve` until stop, which returns its log.
func (h *nodeHost) serve() (stop func() string) {
	var log bytes.Buffer
	serve := h.command("serve")
	serve.Stderr = &log
	h.must(serve.Start())
	stop = sync.OnceValue(func() string {
		_ = serve.Process.Signal(syscall.SIGTERM)
		if err := serve.Wait(); err != nil || h.t.Failed() {
			h.t.Errorf("fcb serve (%v):\n%s", err, &log)
		}
		return log.String()
	})
	h.t.Cleanup(func() { stop() })
	return stop
}

// pair makes a chat's user the owner of a project's bot, with the code that `fcb status` shows.
func (h *nodeHost) pair(project string, user *feishutest.User, chat *feishutest.Chat) {
	h.bots[project].WaitOnline()
	out, err := h.command("status").Output()
	h.must(err)
	code := regexp.MustCompile(project + ` has no owner.*/pair (\w+)`).FindSubmatch(out)
	if code == nil {
		h.t.Fatalf("no code for %s in:\n%s", project, out)
	}
	chat.Say(user, "/pair "+string(code[1]))
	chat.WaitAnswer("You now own this bot")
}

// ask returns all that the model got for a message.
func (h *nodeHost) ask(chat *feishutest.Chat, user *feishutest.User, text string, options ...feishutest.SayOption) string {
	chat.Say(user, text, options...)
	chat.WaitAnswer("heard: " + text)
	requests := h.Model.Requests()
	return strings.Join(requests[len(requests)-1].Texts("user"), "\n")
}

func TestServeTakesOverFromTheNodeBridge(t *testing.T) {
	t.Parallel()
	h := newNodeHost(t)
	owner, guest := h.feishu.NewUser("Owner"), h.feishu.NewUser("Guest")
	shop, docs := h.bots["shop"], h.bots["docs-site"]
	shopChat, docsChat, guestChat := h.feishu.Private(owner, shop), h.feishu.Private(owner, docs), h.feishu.Private(guest, docs)
	team := h.feishu.Group("team", owner, shop, docs, h.bots["ops"])
	shopChat.SetID("oc_949b7a0004cf0c1af7b004b051571454")
	team.SetID("oc_efadf21932c01086a8e0277d6d9ff49e")
	check := func(what, got, want string, wanted bool) {
		t.Helper()
		if strings.Contains(got, want) != wanted {
			t.Errorf("%s: want %q in it: %t; got:\n%s", what, want, wanted, got)
		}
	}

	stop := h.serve()
	overdue := shopChat.WaitText("Check the nightly build")
	shopChat.Say(owner, "hello")
	shopChat.WaitAnswer("no owner yet")
	h.pair("shop", owner, shopChat)
	h.pair("docs-site", owner, docsChat)

	check("the recorded chat", h.ask(shopChat, owner, "go on"), "the shop's private past", true)
	overdue.Click(owner, overdue.Buttons[0].Label)
	shopChat.WaitAnswer("heard: Check the nightly build")

	docsChat.Say(owner, "/allow "+guest.OpenID(docs))
	docsChat.WaitAnswer("Allowed")
	check("a guest's chat", h.ask(guestChat, guest, "me first"), "the unclaimed past", false)
	check("the owner's chat", h.ask(docsChat, owner, "go on"), "the unclaimed past", true)

	prompt := h.ask(team, owner, "sum up", feishutest.Mention(shop)) // its thread is gone
	check("the background", prompt, "结算页在 Safari 上打不开", true)
	check("the bridge's notice", prompt, "所有项目已启动", false)
	check("the first start", stop(), "imported the Node bridge's state", true)

	stop = h.serve()
	team.Say(owner, "/scheduled", feishutest.Mention(shop))
	team.WaitAnswer("Summarise open pull requests")
	if n := strings.Count(h.ask(team, owner, "again", feishutest.Mention(shop)), "TypeError"); n != 1 {
		t.Errorf("the thread holds the background %d times", n)
	}
	check("the second start", stop(), "imported the Node bridge's state", false)
	for name, text := range h.left {
		if h.read(name) != text {
			t.Errorf("%s has changed", name)
		}
	}
	h.feishu.AssertNoRefusals()
}
