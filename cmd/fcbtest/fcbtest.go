// Package fcbtest runs the built fcb between the fake Feishu and the real Codex.
package fcbtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"fcb/apicompat/scripted"
	"fcb/feishu/feishutest"
	"fcb/runner/runnertest"
)

var build = sync.OnceValues(func() (string, error) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return "", err
	}
	// One place for all packages' tests, so that the program is linked only when it has changed.
	dir := filepath.Join(string(module[:len(module)-1]), "bin", "test")
	install := exec.Command("go", "install", "fcb/cmd/fcb")
	install.Env = append(os.Environ(), "GOBIN="+dir, "CGO_ENABLED=0")
	unlock, err := lockDir(dir)
	if err != nil {
		return "", err
	}
	defer unlock()
	if out, err := install.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return filepath.Join(dir, "fcb"), nil
})

// Binary builds fcb, once, and returns its path.
func Binary(tb testing.TB) string {
	tb.Helper()
	path, err := build()
	if err != nil {
		tb.Fatalf("build fcb: %v", err)
	}
	return path
}

// Host is a server that has a project with a bot, whose owner is Owner.
type Host struct {
	*runnertest.Rig
	Feishu *feishutest.Server
	Bot    *feishutest.App
	Owner  *feishutest.User
	// File is bridge.json. Changes count until the next Command or Serve.
	File File
	// Program, if set, is the fcb that commands run, in place of Binary.
	Program string

	tb  testing.TB
	env []string
}

// File is the part of bridge.json that tests set.
type File struct {
	Timezone string `json:"timezone,omitempty"`
	Backup   struct {
		Dest string `json:"dest"`
	} `json:"backup,omitzero"`
	CodexPath string               `json:"codexPath"`
	Projects  map[string]*Project  `json:"projects"`
	Providers map[string]*Provider `json:"providers"`
}

// Project is an entry of File.Projects.
type Project struct {
	Path      string            `json:"path"`
	Codex     map[string]string `json:"codex"`
	Fallback  []string          `json:"fallback,omitempty"`
	Hide      []string          `json:"hide,omitempty"`
	Notify    string            `json:"notify,omitempty"`
	Approvals string            `json:"approvals,omitempty"`
	Feishu    struct {
		AppID      string   `json:"appId"`
		SecretPath string   `json:"appSecretPath"`
		Domain     string   `json:"domain"`
		Owners     []string `json:"owners,omitempty"`
		AllowFrom  []string `json:"allowFrom,omitempty"`
		Stream     string   `json:"stream,omitempty"`
		Locale     string   `json:"locale"`
		Projects   []string `json:"projects,omitempty"`
	} `json:"feishu,omitzero"`
	Worktree struct {
		Copy  []string `json:"copy,omitempty"`
		Setup string   `json:"setup,omitempty"`
	} `json:"worktree,omitzero"`
}

// Provider is an entry of File.Providers.
type Provider struct {
	BaseURL string   `json:"baseUrl"`
	WireAPI string   `json:"wireApi"`
	Models  []string `json:"models,omitempty"`
	EnvKey  string   `json:"envKey,omitempty"`
	Dialect string   `json:"dialect,omitempty"`
}

// ProviderKey is the key of the host's chat provider, which bridge.env holds.
const ProviderKey = "sk-scripted-5f1c9e7a3b2d4c68"

// NewHost sets up a home whose model follows script.
func NewHost(tb testing.TB, script scripted.Script, options ...feishutest.Option) *Host {
	tb.Helper()
	h := &Host{Rig: runnertest.New(tb, script), Feishu: feishutest.New(tb, options...), tb: tb}
	h.env = append(h.Env(), "FCB_HOME="+h.Config.Home, "LC_ALL=C")
	h.Owner = h.Feishu.NewUser("Owner")
	h.File = File{
		CodexPath: h.Config.CodexPath,
		Projects:  make(map[string]*Project),
		Providers: map[string]*Provider{
			"scripted": {BaseURL: h.Config.Providers["scripted"].BaseURL, WireAPI: "chat", EnvKey: "SCRIPTED_API_KEY"},
		},
	}
	h.Write("bridge.env", []byte("SCRIPTED_API_KEY="+ProviderKey+"\n"))
	h.Bot = h.AddBot(runnertest.Project)
	return h
}

// AddToBot adds a project that the first project's bot serves too.
func (h *Host) AddToBot(name string) *Project {
	bot := &h.File.Projects[runnertest.Project].Feishu
	bot.Projects = append(bot.Projects, name)
	return h.addEntry(name)
}

func (h *Host) addEntry(name string) *Project {
	if h.Config.Projects[name] == nil {
		h.AddProject(name)
	}
	h.File.Projects[name] = &Project{
		Path:  h.Config.Projects[name].Path,
		Codex: map[string]string{"provider": "scripted", "model": "test-model", "sandbox": "workspace-write", "approvalPolicy": "on-request"},
	}
	return h.File.Projects[name]
}

// AddBot adds a project with a bot of its own.
func (h *Host) AddBot(name string) *feishutest.App {
	p, bot := h.addEntry(name), h.Feishu.NewApp(name)
	p.Feishu.AppID, p.Feishu.SecretPath = bot.ID, h.Write(name+".secret", []byte(bot.Secret))
	p.Feishu.Domain, p.Feishu.Locale, p.Feishu.Owners = h.Feishu.URL, "en", []string{h.Owner.OpenID(bot)}
	return bot
}

// Write replaces a file in the home, and returns its path.
func (h *Host) Write(name string, content []byte) string {
	path := filepath.Join(h.Config.Home, name)
	if err := os.WriteFile(path+".new", content, 0o600); err != nil {
		h.tb.Fatal(err)
	}
	if err := os.Rename(path+".new", path); err != nil { // an fcb may be reading it
		h.tb.Fatal(err)
	}
	return path
}

// Command prepares an fcb command on this host, in the first project's directory.
func (h *Host) Command(args ...string) *exec.Cmd {
	h.tb.Helper()
	file, err := json.MarshalIndent(h.File, "", "  ")
	if err != nil {
		h.tb.Fatal(err)
	}
	h.Write("bridge.json", file)
	return h.Again(args...)
}

// Again is Command with bridge.json as it stands, which is safe while another goroutine changes File.
func (h *Host) Again(args ...string) *exec.Cmd {
	h.tb.Helper()
	cmd := exec.Command(cmp.Or(h.Program, Binary(h.tb)), args...)
	cmd.Env, cmd.Dir = append(os.Environ(), h.env...), h.Project().Path
	return cmd
}
