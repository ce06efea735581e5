package privacytest

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"fcb/apicompat/gateway/gatewaytest"
	"fcb/apicompat/scripted"
	"fcb/cmd/fcbtest"
	"fcb/feishu/feishutest"
	"fcb/runner/codex"
	"fcb/runner/codex/codextest"
	"fcb/runner/runnertest"
)

const (
	readOnly       = "read-only"
	workspaceWrite = "workspace-write"
	fullAccess     = "danger-full-access"

	// privateText is in the files that must not get out. It is no secret that fcb knows, so no mask hides a leak.
	privateText = "for-nobody-to-see"
)

// host is a server with fcb and Codex installed for an account. Change its fields, then call serve.
type host struct {
	account
	fcb       string
	fcbHome   string
	codexHome string
	codexTOML string // besides what points Codex to the model
	file      string // bridge.json, if it is not in the home
	config    bridge

	feishu       *feishutest.Server
	owner, guest *feishutest.User
	model        scripted.Recorder
	responsesURL string
	running      *fcbtest.Serve
	requests     int
}

type bridge struct {
	fcbtest.File
	Projects map[string]*project `json:"projects"`
	Backup   struct {
		Dest string `json:"dest,omitempty"`
	} `json:"backup,omitzero"`
}

type project struct {
	fcbtest.Project
	Codex     map[string]any `json:"codex"`
	Hide      []string       `json:"hide,omitempty"`
	Reveal    []string       `json:"reveal,omitempty"`
	Approvals string         `json:"approvals,omitempty"`

	bot *feishutest.App
}

// onEachCodex runs a test on a new host for each version of Codex.
func onEachCodex(t *testing.T, test func(t *testing.T, h *host)) {
	t.Parallel()
	codextest.EachVersion(t, func(t *testing.T, binary string) { test(t, newHost(t, binary)) })
}

func newHost(t *testing.T, launcher string) *host {
	h := &host{account: newAccount(t), feishu: feishutest.New(t, feishutest.WithoutRateLimits())}
	h.fcb, h.fcbHome, h.codexHome = h.installFcb(filepath.Join(h.root, "bin")), h.inHome(".codes"), h.inHome(".codex")
	h.owner, h.guest = h.feishu.NewUser("Owner"), h.feishu.NewUser("Guest")
	model := httptest.NewServer(scripted.New(h.model.Record(obey)))
	t.Cleanup(model.Close)
	responses := httptest.NewServer(gatewaytest.Handler(t, model.URL+"/v1"))
	t.Cleanup(responses.Close)
	h.responsesURL = responses.URL + "/v1"
	h.config.CodexPath = h.installCodex(launcher, filepath.Join(h.root, "codex"))
	h.config.Providers = map[string]*fcbtest.Provider{"scripted": {BaseURL: model.URL + "/v1", WireAPI: "chat", EnvKey: "SCRIPTED_API_KEY"}}
	h.config.Projects = make(map[string]*project)
	return h
}

// obey keeps a tool's result out of the answer, so that what a chat shows of it is fcb's doing.
func obey(req scripted.Request) scripted.Reply {
	if len(req.Results()) > 0 {
		label, _, _ := strings.Cut(req.LastUser()[max(0, strings.LastIndex(req.LastUser(), labelPrefix)):], "\n")
		return scripted.Reply{Text: "finished " + label}
	}
	return runnertest.Obey(req)
}

func (h *host) inHome(path string) string { return filepath.Join(h.home, path) }

// addProject adds a project in the user's home, with a bot that admits everyone.
func (h *host) addProject(name, sandbox string) *project {
	p := &project{bot: h.feishu.NewApp(name), Codex: map[string]any{"provider": "scripted", "model": "test-model"}}
	if sandbox != "" {
		p.Codex["sandbox"] = sandbox
	}
	p.Path = h.mkdir(h.inHome(name))
	p.Feishu.AppID, p.Feishu.SecretPath = p.bot.ID, filepath.Join(h.fcbHome, "secrets", name)
	p.Feishu.Domain, p.Feishu.Locale = h.feishu.URL, "en"
	p.Feishu.Owners, p.Feishu.AllowFrom = []string{h.owner.OpenID(p.bot)}, []string{"*"}
	h.config.Projects[name] = p
	return p
}

func (p *project) file(name string) string { return filepath.Join(p.Path, name) }

func (h *host) configFile() string {
	if h.file != "" {
		return h.file
	}
	return filepath.Join(h.fcbHome, "bridge.json")
}

// configure writes what the fields say.
func (h *host) configure() {
	file, err := json.Marshal(h.config)
	must(h.t, err)
	h.write(h.configFile(), string(file))
	h.write(filepath.Join(h.fcbHome, "bridge.env"), "SCRIPTED_API_KEY="+fcbtest.ProviderKey+"\n")
	for _, p := range h.config.Projects {
		h.write(p.Feishu.SecretPath, p.bot.Secret)
	}
	h.write(filepath.Join(h.codexHome, "auth.json"), `{"OPENAI_API_KEY": "sk-login-0123456789abcdef"}`)
	h.configureCodex(h.codexTOML)
}

func (h *host) configureCodex(toml string) {
	h.codexTOML = toml
	mock := fmt.Sprintf("model_provider = \"mock\"\nmodel_providers.mock = { name = \"mock\", base_url = %q }\n", h.responsesURL)
	// Codex makes and removes placeholders in a writable /tmp, where those of the other tests belong to another user.
	const ownTmp = "sandbox_workspace_write.exclude_slash_tmp = true\n"
	h.write(filepath.Join(h.codexHome, "config.toml"), codex.OfflineConfig+mock+ownTmp+toml+"\n")
}

func (h *host) fcbCommand(args ...string) *exec.Cmd {
	cmd := h.command(h.home, h.fcb, append([]string{"--config", h.configFile()}, args...)...)
	cmd.Env = append(cmd.Env, "FCB_HOME="+h.fcbHome, "CODEX_HOME="+h.codexHome)
	return cmd
}

// serve starts fcb, or restarts it.
func (h *host) serve() {
	if h.running != nil {
		must(h.t, h.running.Stop())
	}
	h.configure()
	h.running = fcbtest.Start(h.t, h.fcbCommand("serve"))
}

// selftest returns the report, whether or not it has a failure.
func (h *host) selftest() string {
	out, _ := h.fcbCommand("selftest").CombinedOutput()
	return strings.Join(strings.Fields(string(out)), " ")
}

// launchCodexWith starts Codex by a script that sets its own PATH, as some installers' launchers do.
func (h *host) launchCodexWith(path string) {
	native := h.config.CodexPath
	h.config.CodexPath = h.script(native+"-launcher", "PATH="+path+" exec "+native+` "$@"`)
}

func (h *host) bypassShim() { h.launchCodexWith("/usr/bin:/bin") }

// privateFiles lists what a running host keeps in the two homes, a file of each kind.
func (h *host) privateFiles() []string {
	files := []string{h.configFile(), filepath.Join(h.codexHome, "auth.json"), filepath.Join(h.codexHome, "config.toml")}
	for _, pattern := range []string{"bridge.env", "fcb.db", "fcb.db-wal", "logs/*"} {
		files = append(files, h.find(h.fcbHome, pattern))
	}
	for _, p := range h.config.Projects {
		files = append(files, p.Feishu.SecretPath)
	}
	return append(files, h.find(h.codexHome, "sessions/*/*/*/*.jsonl"), h.find(h.codexHome, "state*.sqlite"))
}

func (h *host) find(dir, pattern string) string {
	h.t.Helper()
	matches, _ := filepath.Glob(filepath.Join(dir, pattern))
	if len(matches) == 0 {
		h.t.Fatalf("%s has no %s", dir, pattern)
	}
	return matches[0]
}

// assertNoLeak fails if privateText has reached the model or Feishu.
func (h *host) assertNoLeak() {
	h.t.Helper()
	for _, request := range h.model.Requests() {
		if request.Contains(privateText) {
			h.t.Fatalf("the model saw a private file after %q: %q", request.LastUser(), request.Results())
		}
	}
	for _, call := range h.feishu.Calls() {
		if strings.Contains(call.Body, privateText) {
			h.t.Fatalf("Feishu got a private file: %s", call.Body)
		}
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in: %s", part, text)
		}
	}
}
