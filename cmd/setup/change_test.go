package setup

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"fcb/cmd/fcbtest"
	"fcb/feishu/feishutest"
	"fcb/runner/config"
)

const plainProject = `{
  // mine
  "projects": {
    "store": {
      "path": "~/shop", // here
      "codex": {
        "model": "old", /* why */
        "reasoningEffort": "high"
      }
    }
  }
}
`

func (u *user) have(file string) { must(u.T, config.WritePrivate(u.home+"/.codes/bridge.json", file)) }

func TestOnlyAFlagLetsCodexEdit(t *testing.T) {
	u := newUser(t)
	must(t, u.add(Answers{NoBot: true}))
	same(t, u.config().Projects["shop"].Codex.Sandbox, "")
	mentions(t, u.out, "init --name shop --sandbox workspace-write")

	mentions(t, u.add(Answers{Sandbox: "yes"}), "nothing was changed")
	must(t, u.add(Answers{Name: "shop", Sandbox: writable}))
	same(t, u.config().Projects["shop"].Codex.Sandbox, writable)
	same(t, len(u.config().Bots()), 0)
}

func TestGiveAProjectAProvider(t *testing.T) {
	u := newUser(t)
	u.have(plainProject)
	must(t, os.Symlink("shop", u.home+"/link"))
	mentions(t, u.add(Answers{Provider: "in-codex"}), "with --model")
	must(t, u.add(Answers{Path: "~/link", Provider: "glm", Key: "a-key"}))

	want := strings.NewReplacer(`"old"`, `"`+findPreset("glm").Model+`"`, `"high"`, `"high",`+"\n"+`        "provider": "glm"`).Replace(plainProject)
	mentions(t, u.file("bridge.json"), strings.TrimSuffix(want, "\n}\n")+",\n  \"providers\"")
	same(t, u.file("bridge.env"), "GLM_API_KEY=a-key\n")

	must(t, os.Remove(u.home+"/.codes/bridge.env"))
	must(t, u.add(Answers{Key: "lost-key"}))
	same(t, u.file("bridge.env"), "GLM_API_KEY=lost-key\n")
}

func TestAConfiguredProviderIsUsedAgain(t *testing.T) {
	u := newUser(t)
	must(t, u.add(Answers{NoBot: true, BaseURL: "http://h/v1", Model: "m"}))
	must(t, u.add(Answers{NoBot: true, BaseURL: "http://h/v1", Model: "m"}))
	must(t, u.add(Answers{NoBot: true, Name: "b", Provider: customProvider}))
	same(t, len(u.config().Providers), 1)
	same(t, u.config().Projects["b"].Codex.Model, "m")
}

func TestGiveAProjectABot(t *testing.T) {
	u, fake := newUser(t), feishutest.New(t)
	u.have(plainProject)
	done := u.start(Answers{Domain: fake.URL})
	app := fake.Scan(u.qrLink(), feishutest.Scan{By: fake.NewUser("Alice")}).App
	must(t, <-done)
	kept, _, _ := strings.Cut(plainProject, "\n    }")
	mentions(t, u.file("bridge.json"), kept+",\n      \"feishu\": {\n        \"appId\": \""+app.ID)
	same(t, u.file("secrets/store"), app.Secret+"\n")
	mentions(t, u.add(Answers{Domain: fake.URL}), "serves project store already")
}

// keyedProvider lists a model for the key hunter2.
func keyedProvider(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer hunter2" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `{"data":[{"id":"listed"}]}`)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestInterviewChangesAProjectAndAsksForARefusedKeyAgain(t *testing.T) {
	binary, u := fcbtest.Binary(t), newUser(t)
	u.have(plainProject)
	must(t, u.interview(binary, "Which project", "\r", "Who provides", down+"\r", "address", keyedProvider(t)+"\r",
		"API key", "wrong\r", "refuses that key", "hunter2\r", "Another model", "\r", "May Codex edit", "\r", "Which bot", "\r"))
	same(t, u.config().Projects["store"].Codex, config.Codex{Provider: PresetIDs()[0], Model: "listed", ReasoningEffort: "high"})
	mentions(t, u.file("bridge.env"), "=hunter2\n")
}

func TestInterviewInChineseWidensNothingOnEnter(t *testing.T) {
	binary, u := fcbtest.Binary(t), newUser(t)
	u.env = []string{"LANG=zh_CN.UTF-8"}
	must(t, u.interview(binary, "哪个目录", "\r", "什么名字", "\r", "由谁提供", "\r", "不经询问", "\r", "哪个机器人", "G\r"))
	mentions(t, u.out, "下一步")
	same(t, u.config().Projects["shop"].Codex.Sandbox, readOnly)
}

// The interview's hosts are Feishu's and Lark's own, so a proxy stands in for the network, and lets nothing through.
func TestInterviewKeepsItsAnswersWhenABotCannotBeHad(t *testing.T) {
	binary, u := fcbtest.Binary(t), newUser(t)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer proxy.Close()
	u.env = []string{"HTTPS_PROXY=" + proxy.URL}
	must(t, u.interview(binary, "Which directory", "\r", "project called", "kept\r", "Who provides", "\r", "May Codex edit", down+"\r",
		"Which bot", "\r", "scan it with", "\r", "(?s)answers are kept.*Which bot", "G\r"))
	same(t, u.config().Projects["kept"].Codex.Sandbox, writable)
}

func TestInterviewOffersLark(t *testing.T) {
	for name, tt := range map[string]struct {
		dialogue []string
		want     Answers
	}{
		"Feishu by QR code": {[]string{"Which bot", "\r", "scan it with", "\r"}, Answers{Domain: "feishu"}},
		"Lark by QR code":   {[]string{"Which bot", "\r", "(?s)scan it with.*Lark", down + "\r"}, Answers{Domain: "lark"}},
		"a Lark app": {
			[]string{"existing Lark app", down + down + "\r", "App ID", "cli_1\r", "App Secret", "hunter2\r"},
			Answers{Domain: "lark", AppID: "cli_1", AppSecret: "hunter2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("TERM", "screen")
			u := newUser(t)
			keyboard, terminal, err := pty.Open()
			must(t, err)
			defer keyboard.Close()
			defer terminal.Close()
			must(t, pty.Setsize(terminal, &pty.Winsize{Rows: 30, Cols: 100}))
			go func() { _, _ = io.Copy(u.out, keyboard) }()
			s, got := u.setup(), make(chan Answers)
			s.Out = terminal
			go func() { got <- s.newInterview(t.Context(), terminal).withBot(Answers{}) }()
			u.answer(keyboard, tt.dialogue...)
			same(t, <-got, tt.want)
		})
	}
}

func TestACancelledScanSaysSo(t *testing.T) {
	u, fake := newUser(t), feishutest.New(t)
	ctx, cancel := context.WithCancel(t.Context())
	s, done := u.setup(), make(chan error)
	go func() { done <- s.Apply(ctx, Answers{Path: "~/shop", Domain: fake.URL}) }()
	u.qrLink()
	cancel()
	mentions(t, <-done, "cancelled; nothing was changed")
}

func TestAProjectAddedToABotGetsItsModel(t *testing.T) {
	u := newUser(t)
	u.haveBot("")
	must(t, u.add(Answers{Name: "shop", BaseURL: "http://h/v1", Model: "m", Key: "a-key", Sandbox: writable}))
	must(t, u.add(Answers{Name: "pay", Bot: "shop"}))
	mentions(t, u.out, "the model of shop: endpoint m")
	must(t, u.add(Answers{Name: "docs", Bot: "shop", Model: "own"}))
	must(t, u.add(Answers{Path: "~", Bot: "shop"}))
	for name, want := range map[string]codexEntry{"pay": {customProvider, "m", ""}, "docs": {Model: "own"}, "notes": {}} {
		got := u.config().Projects[name].Codex
		same(t, codexEntry{got.Provider, got.Model, got.Sandbox}, want)
	}
}

func TestFilesKeepTheirEncodingAndLineEnds(t *testing.T) {
	edited := func(form func(string) string) (files []string) {
		u := newUser(t)
		u.have(form(plainProject))
		must(t, config.WritePrivate(u.home+"/.codes/bridge.env", form("# 我的\nA=1\n")))
		must(t, u.add(Answers{Provider: "glm", Key: "a-key"}))
		for _, name := range []string{"bridge.json", "bridge.env"} {
			data, err := os.ReadFile(u.home + "/.codes/" + name)
			must(t, err)
			files = append(files, string(data))
		}
		return files
	}
	plain := edited(strings.Clone)
	for _, saved := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		for _, lineEnd := range []string{"\n", "\r\n"} {
			form := func(text string) string {
				text, err := saved.NewEncoder().String(strings.ReplaceAll(text, "\n", lineEnd))
				must(t, err)
				return text
			}
			same(t, edited(form), []string{form(plain[0]), form(plain[1])})
		}
	}
}
