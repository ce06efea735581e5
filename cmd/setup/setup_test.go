package setup

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/google/go-cmp/cmp"
	"github.com/kballard/go-shellquote"

	"fcb/cmd/fcbtest"
	"fcb/feishu"
	"fcb/feishu/feishutest"
	"fcb/runner/config"
	"fcb/runner/words"
)

// screen collects output that is written while a test waits for it.
type screen struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

func (s *screen) await(t *testing.T, pattern string) string {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if match := regexp.MustCompile(pattern).FindString(s.String()); match != "" {
			return match
		}
	}
	t.Fatalf("no %q in:\n%s", pattern, s)
	return ""
}

// user has an empty home with a directory ~/shop.
type user struct {
	*testing.T
	home string
	out  *screen
	env  []string // of an interview, besides HOME and TERM
}

func newUser(t *testing.T) *user {
	u := &user{T: t, home: t.TempDir(), out: new(screen)}
	t.Setenv("HOME", u.home)
	for _, name := range []string{"FCB_HOME", "GLM_API_KEY", "GLM_API_KEY_2", "ENDPOINT_API_KEY", "DEEPSEEK_API_KEY"} {
		t.Setenv(name, "")
	}
	must(t, os.Mkdir(u.home+"/shop", 0o700))
	return u
}

func (u *user) config() *config.Config {
	u.Helper()
	cfg, err := config.Load("")
	must(u.T, err)
	same(u.T, cfg.Warnings, nil)
	return cfg
}

func (u *user) setup() Setup {
	return Setup{Config: u.config(), Say: &words.For("en").Setup, Out: u.out, Command: shellquote.Join}
}

func (u *user) start(a Answers) <-chan error {
	s, done := u.setup(), make(chan error, 1)
	if a.Path == "" {
		a.Path = "~/shop"
	}
	go func() { done <- s.Apply(u.Context(), a) }()
	return done
}

func (u *user) add(a Answers) error { return <-u.start(a) }

func (u *user) file(name string) string {
	text, _ := os.ReadFile(filepath.Join(u.home, ".codes", name))
	return string(text)
}

func (u *user) qrLink() string { return strings.TrimSpace(u.out.await(u.T, `http\S+user_code\S+\n`)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func mentions(t *testing.T, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("no %q in:\n%v", want, got)
	}
}

func TestScanCreatesAnOwnedBot(t *testing.T) {
	u, fake := newUser(t), feishutest.New(t)
	alice := fake.NewUser("Alice")
	done := u.start(Answers{Provider: "glm", Key: "glm-$ecret", Domain: fake.URL})
	scanned := fake.Scan(u.qrLink(), feishutest.Scan{By: alice})
	must(t, <-done)

	same(t, u.file("bridge.json"), fmt.Sprintf(`{
  "projects": {
    "shop": {
      "path": "~/shop",
      "feishu": {
        "appId": %q,
        "appSecretPath": "~/.codes/secrets/shop",
        "domain": %q,
        "owners": [
          %q
        ]
      },
      "codex": {
        "provider": "glm",
        "model": %q
      }
    }
  },
  "providers": {
    "glm": {
      "baseUrl": %q,
      "envKey": "GLM_API_KEY",
      "wireApi": "chat",
      "dialect": "glm",
      "models": [
        %[4]q
      ]
    }
  }
}
`, scanned.App.ID, fake.URL, alice.OpenID(scanned.App), findPreset("glm").Model, findPreset("glm").BaseURL))
	same(t, u.file("secrets/shop"), scanned.App.Secret+"\n")
	key, err := u.config().Providers["glm"].Key()
	must(t, err)
	same(t, key, "glm-$ecret")
	same(t, len(scanned.Addons.Scopes.Tenant), len(feishu.Scopes()))
	same(t, scanned.Addons.Events.Items.Tenant, feishu.Events())
	mentions(t, u.out, "█▄")
	if shown := u.out.String(); strings.Contains(shown, "Warning") || strings.Contains(shown, key) || strings.Contains(shown, scanned.App.Secret) {
		t.Errorf("a warning or a secret was shown:\n%s", shown)
	}
	same(t, scanned.App.Count(feishutest.Connect), 0)
}

func TestScanThatGrantsTooLittle(t *testing.T) {
	u, fake := newUser(t), feishutest.New(t)
	done := u.start(Answers{Domain: fake.URL})
	fake.Scan(u.qrLink(), feishutest.Scan{By: fake.NewUser("Alice"), IgnoreAddons: true})
	must(t, <-done)
	mentions(t, u.out, "Warning: not granted: im:message.group_msg (")
}

func TestDeclinedScanWritesNothing(t *testing.T) {
	u, fake := newUser(t), feishutest.New(t)
	done := u.start(Answers{Provider: "glm", Key: "a-key", Domain: fake.URL})
	fake.Deny(u.qrLink())
	mentions(t, <-done, "declined")
	if _, err := os.Stat(u.home + "/.codes"); err == nil {
		t.Error("the home was created")
	}
}

func TestExistingApp(t *testing.T) {
	u, fake := newUser(t), feishutest.New(t)
	app := fake.NewApp("bot")
	answers := Answers{AppID: app.ID, AppSecret: "wrong", Domain: fake.URL}
	mentions(t, u.add(answers), "App Secret was refused")
	same(t, u.file("secrets/shop"), "")

	_, err := config.CreatePrivate(u.home+"/.codes/secrets/shop", "another's")
	must(t, err)
	answers.AppSecret = app.Secret
	fake.Fail(feishutest.Fault{Status: 502}, feishutest.Token)
	must(t, u.add(answers))
	mentions(t, u.out, "Warning: cannot reach")
	mentions(t, u.out, "/pair")
	same(t, u.file("secrets/shop"), "another's")
	secret, err := u.config().Projects["shop"].Feishu.ReadSecret()
	must(t, err)
	same(t, secret, app.Secret)

	answers.Name = "second"
	mentions(t, u.add(answers), "same appId as project shop")
}

const oneBot = `{"projects": {
  "notes": {"path": "~"},
  "shop": {"path": "~/shop", "feishu": {"appId": "cli_1", "appSecretPath": "s", // mine
    "projects": [%s]}}}}`

func (u *user) haveBot(projects string) {
	must(u.T, config.WritePrivate(u.home+"/.codes/s", "secret"))
	must(u.T, config.WritePrivate(u.home+"/.codes/bridge.json", fmt.Sprintf(oneBot, projects)))
}

func TestAddToABot(t *testing.T) {
	u := newUser(t)
	mentions(t, u.add(Answers{Bot: "shop"}), "there is no bot yet")
	u.haveBot("")
	mentions(t, u.add(Answers{Name: "pay", Bot: "notes"}), "choose one of: shop")
	must(t, u.add(Answers{Name: "pay", Bot: "shop"}))
	mentions(t, u.out, "send it: /project pay")
	must(t, u.add(Answers{Name: "docs", Bot: "pay"}))

	mentions(t, u.add(Answers{Name: "notes", Bot: "shop"}), "named notes already")
	must(t, u.add(Answers{Path: "~", Bot: "shop", Model: "m"}))
	same(t, u.config().Projects["notes"].Codex.Model, "m")
	must(t, u.add(Answers{Path: "~", Bot: "shop"}))
	mentions(t, u.out, "Project notes is set up that way already")
	mentions(t, u.add(Answers{Path: "~", Domain: "lark"}), "the bot of shop serves project notes already")
	mentions(t, u.file("bridge.json"), "// mine\n"+`    "projects": ["pay", "docs", "notes"]`)
}

func TestAddToABotThatServesAll(t *testing.T) {
	u := newUser(t)
	u.haveBot(`"*"`)
	mentions(t, u.add(Answers{Name: "pay", NoBot: true}), `lists "*"`)
	must(t, u.add(Answers{Name: "pay", Bot: "shop"}))
	mentions(t, u.file("bridge.json"), `"projects": ["*"]`)
	same(t, u.config().BotOf("pay").Name, "shop")
}

func TestInterviewOffersTheBotThatIsThere(t *testing.T) {
	binary, u := fcbtest.Binary(t), newUser(t)
	u.haveBot("")
	must(t, u.add(Answers{Name: "shop", BaseURL: "http://h/v1", Model: "m"}))
	must(t, u.interview(binary, "Which project", "g\r", "Which directory", "\r", "project called", "pay\r",
		"Who provides", "\r", "May Codex edit", "\r", "The bot of shop", down+"\r"))
	same(t, u.config().Projects["shop"].Feishu.Projects, []string{"shop", "pay"})
	same(t, u.config().Projects["pay"].Codex.Provider, "") // Codex's own, as chosen
}

func TestRunAgain(t *testing.T) {
	u := newUser(t)
	must(t, config.WritePrivate(u.home+"/.codes/bridge.json", "{\n  // mine\n  \"debug\": true\n}\n"))
	must(t, config.WritePrivate(u.home+"/.codes/bridge.env", "GLM_API_KEY=older\n"))
	must(t, u.add(Answers{NoBot: true, Provider: "glm", Key: "newer"}))
	must(t, u.add(Answers{NoBot: true, Name: "b", Provider: "glm"}))
	must(t, u.add(Answers{NoBot: true, Name: "c", BaseURL: "http://h/v1", Model: "m", Key: "third"}))
	must(t, u.add(Answers{NoBot: true, Name: "d", BaseURL: "http://i/v1", Model: "m"}))

	same(t, u.file("bridge.env"), "GLM_API_KEY=older\nGLM_API_KEY_2=newer\nENDPOINT_API_KEY=third\n")
	mentions(t, u.file("bridge.json"), "{\n  // mine\n  \"debug\": true,\n")
	cfg := u.config()
	same(t, cfg.Providers["glm"].EnvKey, "GLM_API_KEY_2")
	same(t, cfg.Providers[cfg.Projects["d"].Codex.Provider].BaseURL, "http://i/v1")

	before := u.file("bridge.json")
	for want, a := range map[string]Answers{
		"named shop already":                    {Name: "shop", Path: "~"},
		"choose one with --name: b, c, d, shop": {},
		"cannot name a project":                 {Name: ".."},
		`hold ":" or "/"`:                       {Name: "../x"},
		"is not a directory":                    {Path: "~/nowhere"},
		"another address or key":                {Name: "e", Provider: "glm", Key: "different"},
		"set DEEPSEEK_API_KEY":                  {Name: "e", Provider: "deepseek"},
		"with --model":                          {Name: "e", Provider: "vllm"},
		"a key needs --base-url":                {Name: "e", Provider: "deepsek", Key: "k"},
		"baseUrl must be a URL":                 {Name: "e", BaseURL: "h/v1", Model: "m"},
	} {
		a.NoBot = true
		mentions(t, u.add(a), want)
	}
	same(t, u.file("bridge.json"), before)
}

// interview runs the built `fcb init` at a real terminal, and answers each question once it shows.
func (u *user) interview(binary string, dialogue ...string) error {
	ctx, cancel := context.WithTimeout(u.Context(), 5*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, binary, "init")
	command.Dir, command.Env = u.home+"/shop", append([]string{"HOME=" + u.home, "TERM=screen-256color"}, u.env...)
	keyboard, err := pty.StartWithSize(command, &pty.Winsize{Rows: 30, Cols: 100})
	must(u.T, err)
	defer keyboard.Close()
	shown := make(chan struct{})
	go func() {
		defer close(shown)
		_, _ = io.Copy(u.out, keyboard)
	}()
	u.answer(keyboard, dialogue...)
	<-shown
	if strings.Contains(u.out.String(), "hunter2") {
		u.Error("a secret was shown as it was typed")
	}
	if strings.Contains(u.out.String(), "38;5;") {
		u.Error("a colour is not of the terminal's palette, so it cannot suit both light and dark")
	}
	return command.Wait()
}

// answer waits for each question in turn, and types its answer.
func (u *user) answer(keyboard *os.File, dialogue ...string) {
	u.Helper()
	for i := 0; i < len(dialogue); i += 2 {
		u.out.await(u.T, dialogue[i])
		_, err := keyboard.WriteString(dialogue[i+1])
		must(u.T, err)
	}
}

const down = "\x1b[B"

func TestInterview(t *testing.T) {
	binary, first := fcbtest.Binary(t), findPreset(PresetIDs()[0])
	for name, tt := range map[string]struct {
		list     string
		dialogue []string
		model    string
	}{
		"the suggestion is listed": {`{"data":[{"id":"a-model"},{"id":"` + first.Model + `"}]}`, []string{"Another model", "\r"}, first.Model},
		"the suggestion is stale":  {`{"data":[{"id":"new-2"},{"id":"new-1"}]}`, []string{"Another model", "\r"}, "new-1"},
		"one that is not listed":   {`{"data":[{"id":"new-1"}]}`, []string{"Another model", down + "\r", "model called", "mine\r"}, "mine"},
		"there is no list":         {`<html>`, []string{"no list", "\r"}, first.Model},
	} {
		t.Run(name, func(t *testing.T) {
			provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/models" && r.Header.Get("Authorization") == "Bearer hunter2" {
					fmt.Fprint(w, tt.list)
				}
			}))
			defer provider.Close()
			u := newUser(t)
			must(t, u.interview(binary, slices.Concat([]string{
				"Which directory", "\r", "project called", "a:b\r", "cannot name a project", "\x15store\r",
				"Who provides", down + "\r", "address", provider.URL + "\r", "API key", "hunter2\r",
			}, tt.dialogue, []string{"May Codex edit", down + "\r", "Which bot", down + down + down + "\r"})...))
			cfg := u.config()
			same(t, cfg.Projects["store"].Path, u.home+"/shop")
			same(t, cfg.Projects["store"].Codex, config.Codex{Provider: first.ID, Model: tt.model, Sandbox: writable})
			same(t, cfg.Providers[first.ID].BaseURL, provider.URL)
			same(t, u.file("bridge.env"), first.EnvKey+"=hunter2\n")
		})
	}
}

func TestInterviewCancelledAtTheLastQuestion(t *testing.T) {
	binary, u := fcbtest.Binary(t), newUser(t)
	mentions(t, u.interview(binary,
		"Which directory", "\r", "project called", "\r", "Who provides", "\r", "May Codex edit", "\r",
		"Which bot", down+down+"\r", "App ID", "cli_1\r", "App Secret", "hunter2", `\*{7}`, "\x03"), "exit status 1")
	mentions(t, u.out, "nothing was changed")
	same(t, u.file("bridge.json"), "")
}
