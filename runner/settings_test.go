package runner_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"fcb/apicompat/scripted"
	"fcb/runner"
	"fcb/runner/codex"
	"fcb/runner/codex/codextest"
	"fcb/runner/config"
	"fcb/runner/environ"
	"fcb/runner/runnertest"
	"fcb/runner/turn"
)

func TestSettingsHoldOnStartResumeAndFork(t *testing.T) {
	eachCodex(t, runnertest.Obey, func(t *testing.T, rig *runnertest.Rig) {
		settings := &rig.Project().Codex
		settings.ContextWindow, settings.ReasoningEffort = 1_000_000, "high"
		settings.Extra = map[string]json.RawMessage{"features.goals": json.RawMessage("false")}
		rig.Config.Providers["scripted"].Dialect = "ollama" // it passes the effort on
		check := func(user *screen, file string) {
			t.Helper()
			user.ask("run touch "+file+" && ls", file)
			req := lastRequest(rig)
			if req.Model != "test-model" || !req.Offers("apply_patch") || !req.Offers("send_file") || !req.Offers("update_plan") ||
				req.Offers(req.Qualified("create_goal")) {
				t.Errorf("%s: model %s has %q", file, req.Model, req.Tools)
			}
			contains(t, string(req.Body), `"reasoning_effort":"high"`)
			if window := user.info().Usage.Window; window != 950_000 {
				t.Errorf("%s: usable window = %d", file, window)
			}
		}
		first := rig.Start()
		check(watch(t, first, local), "started")
		must(t, first.Close())
		user := watch(t, rig.Start(), local)
		check(user, "resumed")
		user.command("/fork")
		check(user, "forked")
	})
}

func TestChangingTheProviderKeepsTheHistory(t *testing.T) {
	eachCodex(t, runnertest.Obey, func(t *testing.T, rig *runnertest.Rig) {
		rig.Config.Providers["direct"] = &config.Provider{ID: "direct", BaseURL: rig.ResponsesURL, WireAPI: config.WireResponses}
		for i, provider := range []string{"scripted", "", "direct", "scripted"} {
			rig.Project().Codex.Provider = provider
			stack := rig.Start()
			user := watch(t, stack, local)
			user.ask("on " + provider)
			if len(said(rig)) != i+1 || len(user.all(turn.Ended)) != i+1 || len(user.all(turn.Noticed)) > 0 {
				t.Fatalf("on %q the model has %q", provider, said(rig))
			}
			must(t, stack.Close())
		}
	})
}

func TestCodexConfigIsNeitherEditedNorWidened(t *testing.T) {
	eachCodex(t, runnertest.Obey, func(t *testing.T, rig *runnertest.Rig) {
		unset := rig.AddProject("unset")
		unset.Codex.Sandbox = ""
		for _, dir := range []string{rig.Project().Path, unset.Path} {
			must(t, exec.Command("git", "init", "-q", dir).Run())
		}
		file := filepath.Join(rig.CodexHome, "config.toml")
		before, _ := os.ReadFile(file)
		stack := rig.Start()
		watch(t, stack, local).ask("run touch x && echo written", "written")
		watch(t, stack, "unset:local:main").ask("run touch x || echo refused", "refused")
		if after, _ := os.ReadFile(file); string(after) != string(before) {
			t.Errorf("config.toml became\n%s", after)
		}
	})
}

func TestProviderKeysStayOutOfCommands(t *testing.T) {
	const chatKey, directKey = "sk-chat-0123456789abcdef", "sk-direct-0123456789abcdef"
	t.Setenv("FCB_TEST_CHAT_KEY", chatKey)
	t.Setenv("FCB_TEST_DIRECT_KEY", directKey)
	rig := runnertest.New(t, runnertest.Obey)
	rig.Config.Providers["scripted"].EnvKey = "FCB_TEST_CHAT_KEY"
	rig.Config.Providers["direct"] = &config.Provider{ID: "direct", BaseURL: rig.ResponsesURL, WireAPI: config.WireResponses, EnvKey: "FCB_TEST_DIRECT_KEY"}
	rig.AddProject("direct").Codex.Provider = "direct"
	// Codex's own definition wins, and then it needs the key itself.
	rig.Config.Providers["both"] = &config.Provider{ID: "both", BaseURL: "http://127.0.0.1:1", WireAPI: config.WireChat, EnvKey: "FCB_TEST_CHAT_KEY"}
	rig.ConfigureCodex(fmt.Sprintf(`model_providers.both = { name = "both", base_url = %q, env_key = "FCB_TEST_CHAT_KEY" }`, rig.ResponsesURL))
	rig.AddProject("both").Codex.Provider = "both"
	stack := rig.Start()
	for _, project := range []string{"direct", "both", "shop"} {
		watch(t, stack, project+":local:main").ask(`run echo "<$FCB_TEST_CHAT_KEY$FCB_TEST_DIRECT_KEY>"`, "<>")
	}
	contains(t, lastRequest(rig).Header.Get("Authorization"), chatKey)
}

func TestCommandsDoNotGetTheSettingOfCodexsAllocator(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it reads /proc")
	}
	const name = "_RJEM_MALLOC_CONF"
	for _, c := range []struct{ users, codex string }{{"", "lg_tcache_max:10"}, {"narenas:2", "narenas:2"}} {
		t.Setenv(name, c.users)
		user := watch(t, runnertest.New(t, runnertest.Obey).Start(), local)
		user.ask(`run echo "<$`+name+`>"`, "<"+c.users+">")
		env, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", user.info().PID))
		must(t, err)
		same(t, "Codex's setting", environ.Get(strings.Split(string(env), "\x00"), name), c.codex)
	}
}

func TestSecretsAreMaskedEvenInPieces(t *testing.T) {
	const key = "sk-first second third-0123456789" // the model streams word by word
	t.Setenv("FCB_TEST_KEY", key)
	rig := runnertest.New(t, scripted.Steps(
		scripted.Reply{Reasoning: "it is " + key, Calls: []scripted.Call{scripted.Shell("echo " + key)}},
		scripted.Reply{Text: "the key is " + key + " indeed"}))
	rig.Config.Providers["scripted"].EnvKey = "FCB_TEST_KEY"
	stack := rig.Start()
	user := watch(t, stack, local)
	user.ask("use "+key, "the key is [secret] indeed")
	events, _ := json.Marshal(append(user.seen, watch(t, stack, local).seen...))
	if text := string(events) + user.info().Preview; strings.Contains(text, "sk-first") || strings.Contains(text, "third") {
		t.Errorf("the key shows in %s", text)
	}
}

func TestMisconfiguredModelsAreExplained(t *testing.T) {
	rig := newRig(t)
	rig.CodexHome = codextest.Dir(t)
	must(t, os.WriteFile(filepath.Join(rig.CodexHome, "config.toml"), []byte(codex.OfflineConfig), 0o600))
	rig.Config.Providers["keyless"] = &config.Provider{ID: "keyless", WireAPI: config.WireChat, EnvKey: "FCB_TEST_UNSET"}
	rig.AddProject("keyless").Codex.Provider = "keyless"
	rig.AddProject("nameless").Codex.Model = ""
	rig.AddProject("login").Codex = config.Codex{}
	must(t, os.Remove(rig.AddProject("homeless").Path))
	stack := rig.Start()
	for project, cause := range map[string]string{
		"keyless": "FCB_TEST_UNSET is not set", "nameless": "names no model", "login": "codex login", "homeless": "homeless",
	} {
		user := watch(t, stack, project+":local:main")
		user.send("hello")
		user.ends(turn.Failed, cause)
	}
	must(t, stack.Engine.Ready(t.Context(), "shop"))
	if err := stack.Engine.Ready(t.Context(), "login"); !errors.Is(err, runner.ErrNoModel) {
		t.Errorf("Ready = %v", err)
	}
}
