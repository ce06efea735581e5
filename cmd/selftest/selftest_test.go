package selftest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fcb/apicompat/gateway/gatewaytest"
	"fcb/apicompat/scripted"
	"fcb/feishu/feishutest"
	"fcb/runner/codex/codextest"
	"fcb/runner/config"
	"fcb/runner/words"
)

var english = &words.For("en").Setup

// host is a user's empty home. Its proxy fails the test if anything tries to leave the machine.
type host struct {
	*testing.T
	home string
}

func newHost(t *testing.T) *host {
	h := &host{T: t, home: codextest.Dir(t)}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the self-test tried to contact %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		t.Setenv(name, proxy.URL)
	}
	for _, name := range []string{"FCB_HOME", "CODEX_HOME", "XDG_CACHE_HOME", "OPENAI_API_KEY", "CODEX_API_KEY", "NO_PROXY", "no_proxy", "T_KEY"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", h.home)
	return h
}

func (h *host) write(name, format string, args ...any) string {
	h.Helper()
	path := filepath.Join(h.home, name)
	if err := config.WritePrivate(path, fmt.Sprintf(format, args...)); err != nil {
		h.Fatal(err)
	}
	return path
}

// standIn makes a script the configured Codex.
func (h *host) standIn(script string) {
	path := h.write("codex", "#!/bin/sh\n%s\n", script)
	if err := os.Chmod(path, 0o700); err != nil {
		h.Fatal(err)
	}
}

// expect runs the self-test, which must report a line that matches each "status check: text".
func (h *host) expect(online, pass bool, wants ...string) {
	h.Helper()
	var results []Result
	read := func() (*config.Config, error) { return config.Read("") }
	passed := Run(h.Context(), Options{Config: read, Say: english, Online: online, Report: func(r Result) { results = append(results, r) }})
	var lines []string
	for _, r := range results {
		lines = append(lines, fmt.Sprintf("%s %s: %s → %s", r.Status, r.Check, r.Detail, r.Remedy))
		if (r.Status == Failed || r.Status == Warning) && r.Remedy == "" {
			h.Errorf("no remedy for %+v", r)
		}
	}
	for _, want := range wants {
		start, text, _ := strings.Cut(want, ":")
		if !slices.ContainsFunc(lines, func(line string) bool {
			return strings.HasPrefix(line, start+":") && strings.Contains(line, strings.TrimSpace(text))
		}) {
			h.Errorf("no line like %q", want)
		}
	}
	report := strings.Join(lines, "\n")
	if passed != pass || strings.Contains(report, "hunter2") || h.Failed() {
		h.Fatalf("passed is %t:\n%s", passed, report)
	}
}

func TestWithoutConfiguration(t *testing.T) {
	codextest.EachVersion(t, func(t *testing.T, binary string) {
		h := newHost(t)
		t.Setenv("PATH", filepath.Dir(binary)+":"+os.Getenv("PATH"))
		h.expect(false, true, "ok config: fcb init", "ok store", "ok codex", "warn model: codex login", "ok sandbox", "ok turn")
		if left, _ := filepath.Glob(h.home + "/*/fcb*"); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	})
}

func TestEachFaultHasARemedy(t *testing.T) {
	h := newHost(t)
	h.write(".codes/bridge.json", `{"codexPath": %q, "debg": true,
"projects": {
  "gone":  {"path": "~/gone", "feishu": {"appId": "cli_1", "appSecretPath": "none"}, "codex": {"provider": "keyless", "model": "m"}},
  "loose": {"path": "~", "feishu": {"appId": "cli_2", "appSecretPath": "loose"}, "codex": {"provider": "typo"}},
  "login": {"path": "~", "codex": {"sandbox": "danger-full-access"}},
  "own":   {"path": "~", "codex": {"provider": "both"}},
  "which": {"path": "~", "codex": {"provider": "odd"}}},
"providers": {
  "keyless": {"baseUrl": "https://example.com", "envKey": "T_KEY"},
  "spare":   {"baseUrl": "https://example.com", "envKey": "T_KEY"},
  "both":    {"baseUrl": "https://example.com"},
  "odd":     {"baseUrl": "https://example.com", "wireApi": "chat", "dialect": "klingon"}}}`, codextest.Binary(t, codextest.Pinned))
	h.write(".codex/config.toml", `model_providers.both = { name = "b", base_url = "https://example.com", env_key = "T_KEY" }`)
	h.write(".codes/fcb.db", "%s", strings.Repeat("not a database ", 100))
	if err := os.Chmod(h.write(".codes/loose", "hunter2-secret"), 0o644); err != nil {
		t.Fatal(err)
	}
	h.expect(false, false,
		`warn config: did you mean "debug"`, "fail project gone: create the directory", "fail secret gone: App Secret", "warn secret loose: chmod 600",
		"fail store: fcb.db", "fail provider keyless: T_KEY", "warn provider spare", "warn provider both: wins", "fail provider odd: klingon",
		"fail model loose: no provider typo", "fail model login: codex login", "fail model own: T_KEY", "fail model which: no model is named",
		"warn sandbox: is off for login,", "ok turn")
}

func TestBrokenConfiguration(t *testing.T) {
	h := newHost(t)
	h.write(".codes/bridge.json", "{\"debug\": 1,\n\"projects\": {\"a\": {}}}")
	h.expect(false, false, "fail config: bridge.json:1: debug must be", "fail config: bridge.json:2: projects.a.path is missing → set it to")
}

func TestBrokenCodex(t *testing.T) {
	h := newHost(t)
	h.write(".codes/bridge.json", `{"codexPath": "~/codex"}`)
	h.expect(false, false, "fail codex: npm install", "skip turn")
	h.standIn("echo codex-cli 0.99.0")
	h.expect(false, false, "fail codex: older than")
	h.standIn("echo codex-cli 9.0.0")
	h.expect(false, false, "warn codex: newer than", "fail codex home", "fail turn")
}

func TestGit(t *testing.T) {
	h := newHost(t)
	h.write(".codes/bridge.json", `{"projects": {"shop": {"path": "~/shop"}}}`)
	h.write("shop/.git/HEAD", "ref: refs/heads/main")
	h.write("shop/.git/objects/info/packs", "")
	t.Setenv("PATH", h.home)
	h.expect(false, false, "warn git: /task in shop")
	for version, want := range map[string]string{"2.9.5": "warn git: older than 2.30", "2.39.5 (Apple Git-154)": "ok git: 2.39.5"} {
		if err := os.Chmod(h.write("git", "#!/bin/sh\necho 'git version %s'", version), 0o700); err != nil {
			t.Fatal(err)
		}
		h.expect(false, false, want)
	}
}

// Once it is logged in, Codex calls OpenAI as soon as it starts.
func TestLoggedInWithoutSandbox(t *testing.T) {
	codextest.EachVersion(t, func(t *testing.T, binary string) {
		h := newHost(t)
		h.write(".codes/bridge.json", `{"codexPath": %q, "projects": {"a": {"path": "~"}}}`, binary)
		h.write(".codex/auth.json", `{"OPENAI_API_KEY": "hunter2-key"}`)
		h.write(".codex/config.toml", `sandbox_mode = "danger-full-access"`)
		h.expect(false, true, "ok model a: Codex's login", "warn sandbox: is off", "ok turn")
	})
}

func TestOnline(t *testing.T) {
	h, fake := newHost(t), feishutest.New(t)
	var asked scripted.Recorder
	model := httptest.NewServer(scripted.New(asked.Record(func(req scripted.Request) scripted.Reply {
		switch req.Model {
		case "mute":
			return scripted.Reply{Text: "Hello."}
		case "denied":
			return scripted.Reply{Status: http.StatusUnauthorized, Text: "bad key " + req.Header.Get("Authorization")}
		}
		return scripted.Reply{Calls: []scripted.Call{{Name: "ping", Arguments: "{}"}}}
	})))
	defer model.Close()
	responses := httptest.NewServer(gatewaytest.Handler(t, model.URL))
	defer responses.Close()

	var projects, providers []string
	apps := map[string]*feishutest.App{}
	for _, p := range []struct{ name, url, wire, model string }{
		{"good", model.URL, "chat", "m"}, {"denied", model.URL, "chat", "denied"},
		{"direct", responses.URL, "responses", "m"}, {"mute", responses.URL, "responses", "mute"}, {"miswired", model.URL, "responses", "m"},
	} {
		apps[p.name] = fake.NewApp(p.name)
		h.write(".codes/"+p.name, "%s", apps[p.name].Secret)
		projects = append(projects, fmt.Sprintf(`%q: {"path": "~", "codex": {"provider": %[1]q, "model": %q},
			"feishu": {"appSecretPath": %[1]q, "appId": %[3]q, "domain": %q}}`, p.name, p.model, apps[p.name].ID, fake.URL))
		providers = append(providers, fmt.Sprintf(`%q: {"baseUrl": %q, "wireApi": %q, "envKey": "T_KEY"}`, p.name, p.url, p.wire))
	}
	h.write(".codes/bridge.json", `{"codexPath": %q, "projects": {%s}, "providers": {%s}}`,
		codextest.Binary(t, codextest.Pinned), strings.Join(projects, ","), strings.Join(providers, ","))
	h.write(".codes/bridge.env", "T_KEY=hunter2-key")
	h.write(".codes/denied", "hunter2-wrong")
	apps["direct"].Revoke(feishutest.ScopeNames)
	apps["mute"].Revoke(feishutest.ScopeSend)

	h.expect(false, true, "ok provider good: T_KEY", "ok model good: m on good", "ok variables")
	if calls := len(fake.Calls()) + len(asked.Requests()); calls > 0 {
		t.Errorf("%d requests without --online", calls)
	}
	h.expect(true, false,
		"ok bot good: "+apps["good"].ID, "ok scopes good", "fail bot denied: refused",
		"warn scopes direct: members' names", "fail scopes mute: /auth?q=im:message:send_as_bot",
		"ok request good", "ok request direct", "fail request denied: bad key", "fail request mute: did not call", "fail request miswired: wireApi")
	if connections, requests := len(fake.Calls(feishutest.Connect)), len(asked.Requests()); connections > 0 || requests != 4 {
		t.Errorf("%d long connections and %d model requests, want 0 and 4", connections, requests)
	}
}
