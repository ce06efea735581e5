package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
)

// newHome makes $HOME/.codes with the given files, and returns it.
func newHome(t *testing.T, files map[string]string) string {
	t.Helper()
	user := t.TempDir()
	t.Setenv("HOME", user)
	t.Setenv("FCB_HOME", "")
	home := filepath.Join(user, ".codes")
	for name, text := range files {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return home
}

// clearVariables empties variables that an env file is about to set, until the test ends.
func clearVariables(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		t.Setenv(name, "")
	}
}

func mustLoad(t *testing.T) *Config {
	t.Helper()
	c, err := Load("")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Config{}, Provider{}, Feishu{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

const fullConfig = `{
  "$schema": "bridge.schema.json", "//": "a remark", "//": "another",
  "projects": {
    "shop": {
      "path": "~",
      "feishu": { // the bot
        "appId": " cli_1 ", "appSecretPath": "secrets/shop", "domain": "Lark",
        "owners": ["ou_a"], "allowFrom": ["*", "oc_b",], "allowGroupChats": false,
        "stream": "off", "background": "allowed", "topicSessions": false, "monthlyCallBudget": 9000, "projects": ["notes"],
      },
      "worktree": { "copy": ["./.env", "conf/*.local", "data/"], "setup": "npm ci" },
      "codex": { "model": "glm", "contextWindow": "128000", "model_verbosity": "low", "a.b": [1, /* two */ 2,] },
      "approvals": "auto", "isolation": "chat"
    },
    "notes": { "path": ".", "codex": { "model_context_window": 5000 } }
  },
  "codexDefaults": { "model": "gpt", "reasoningEffort": "Low", "model_reasoning_effort": "high", "model_verbosity": "high" },
  "providers": { "glm": {
    "baseUrl": "https://example.com/v1/", "envKey": "GLM", "wireApi": "chat", "dialect": "glm",
    "extraBody": { "thinking": { "type": "enabled" } }, "headers": { "Authorization": "Bearer header-secret" }
  } },
  "disabledGroupChats": ["oc_c"], "codexPath": "~/bin/codex", "debug": true, "thinkingThresholdMs": 1,
  "hard": { "model": "big" }, "journal": { "maxAgeDays": 0.5, "maxSizeMB": 2 }, "backup": { "dest": "~/b", "time": "04:00" }
} // the end`

func TestLoadEveryKey(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(fullConfig)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"plain": fullConfig, "cr": strings.ReplaceAll(fullConfig, "\n", "\r"), "utf-16": utf16, "notepad": "\ufeff" + strings.ReplaceAll(fullConfig, "\n", "\r\n"),
	} {
		t.Run(name, func(t *testing.T) {
			home := newHome(t, map[string]string{"bridge.json": text, "secrets/shop": "s"})
			same(t, mustLoad(t), wantFullConfig(home))
		})
	}
}

func wantFullConfig(home string) *Config {
	type extra = map[string]json.RawMessage
	user, want := filepath.Dir(home), Default(home)
	want.Exists, want.Debug = true, true
	want.Projects["shop"] = &Project{
		Name: "shop", Path: user, Approvals: ApprovalsAuto, Isolation: IsolationChat,
		Feishu: &Feishu{
			AppID: "cli_1", AppSecretPath: home + "/secrets/shop", BaseURL: LarkURL, Locale: LocaleEN,
			Owners: []string{"ou_a"}, AllowFrom: []string{"*", "oc_b"},
			Stream: StreamOff, Background: BackgroundAllowed, MonthlyCallBudget: 9000, Projects: []string{"shop", "notes"},
		},
		Worktree: Worktree{Copy: []string{".env", "conf/*.local", "data"}, Setup: "npm ci"},
		Codex:    Codex{Model: "glm", ReasoningEffort: "low", ContextWindow: 128000, Extra: extra{"model_verbosity": []byte(`"low"`), "a.b": []byte(`[1,2]`)}},
	}
	want.Projects["notes"] = &Project{
		Name: "notes", Path: home, Approvals: ApprovalsAsk, Isolation: IsolationShared,
		Codex: Codex{Model: "gpt", ReasoningEffort: "low", ContextWindow: 5000, Extra: extra{"model_verbosity": []byte(`"high"`), "model_context_window": []byte(`5000`)}},
	}
	want.CodexDefaults = Codex{Model: "gpt", ReasoningEffort: "low", Extra: extra{"model_verbosity": []byte(`"high"`)}}
	want.Providers["glm"] = &Provider{
		ID: "glm", Name: "glm", BaseURL: "https://example.com/v1", EnvKey: "GLM", WireAPI: WireChat, Dialect: "glm",
		ExtraBody: extra{"thinking": []byte(`{"type":"enabled"}`)}, Headers: map[string]string{"Authorization": "Bearer header-secret"},
	}
	want.DisabledGroupChats, want.CodexPath, want.BackupDest = []string{"oc_c"}, user+"/bin/codex", user+"/b"
	want.Hard.Model, want.Journal = "big", Journal{MaxAge: 12 * time.Hour, MaxBytes: 2 << 20}
	return want
}

func TestBotIsClosedByDefault(t *testing.T) {
	c := Default("/h")
	if err := c.Parse(`{"projects": {"a": {"path": "/a", "feishu": {"appId": "cli_1", "appSecretPath": "/s"}}}}`); err != nil {
		t.Fatal(err)
	}
	same(t, c.Projects["a"].Feishu, &Feishu{
		AppID: "cli_1", AppSecretPath: "/s", BaseURL: FeishuURL, AllowGroupChats: true, TopicSessions: true,
		Stream: StreamText, Background: BackgroundAll, Locale: LocaleZH, Projects: []string{"a"},
	})
}

func TestMissingFile(t *testing.T) {
	home := newHome(t, nil)
	same(t, mustLoad(t), Default(home))
	if _, err := Load("/no/such.json"); err == nil || !strings.Contains(err.Error(), "/no/such.json") {
		t.Errorf("a missing --config file gave %v", err)
	}
}

func TestFaults(t *testing.T) {
	project := func(keys string) string { return `{"projects": {"a": {"path": "/a",` + "\n" + keys + `}}}` }
	bot := func(keys string) string {
		return project(`"feishu": {"appId": "c", "appSecretPath": "s", ` + keys + `}`)
	}
	for text, want := range map[string]string{
		" \n":                                  "bridge.json is empty",
		"[]":                                   ":1: the configuration must be an object",
		"{\n\"a\": 1\n\"b\": 2}":               "bridge.json: line 3, column 1: invalid character",
		`{"a": sk-hunter2}`:                    "line 1, column 7: invalid value; look there",
		strings.Repeat("[", 500_000):           "more than 20000 objects",
		"{\"debug\": true,\n\"debug\": false}": ":2: debug is given twice",
		`{"debug": "yes"}`:                     "debug must be true or false",
		`{"backup": true}`:                     "backup must be an object",
		`{"projects": {"a:b": {"path": "/"}}}`: "projects.a:b must be renamed",
		`{"projects": {"a": {"pth": "/"}}}`:    `projects.a.pth is unknown and ignored; did you mean "path"?`,
		`{"projects": {"a": {"path": " "}}}`:   "projects.a.path is missing; set it to",
		`{"providers": {"p": null}}`:           "providers.p must be an object",
		`{"providers": {"p": {"baseUrl": "example.com?key=hunter2"}}}`:                  "providers.p.baseUrl must be a URL",
		`{"providers": {"p": {"baseUrl": "http://h", "envKey": "sk-hunter2"}}}`:         "envKey must name a variable",
		`{"providers": {"p": {"baseUrl": "http://h", "headers": {"A": "hunter2\nb"}}}}`: "headers.A is no valid HTTP header",
		project(`"approvals": "always"`):                                                `:2: projects.a.approvals is "always"; use one of "ask", "auto"`,
		project(`"codex": {"contextWindow": "200k"}`):                                   "contextWindow must be a plain number",
		project(`"codex": {"contextWindow": 200.000}`):                                  "contextWindow must be a plain number",
		project(`"codex": {"contextWindow": 1e30}`):                                     "contextWindow must be a plain number",
		project(`"codex": {"features": {"x": true}}`):                                   `write "features.name": value`,
		project(`"codex": {"x": null}`):                                                 "codex.x must be a string, number or boolean",
		project(`"codex": {"a b": 1}`):                                                  "is no Codex setting",
		project(`"worktree": {"copy": ["a/../../b"]}`):                                  `:2: projects.a.worktree.copy[0] is "a/../../b"; name a file or folder inside`,
		project(`"worktree": {"copy": ["/a/.env"]}`):                                    "inside the project",
		project(`"worktree": {"copy": ["~/.env"]}`):                                     "inside the project",
		project(`"worktree": {"copy": ["./"]}`):                                         "inside the project",
		project(`"worktree": {"copy": ["a*["]}`):                                        "no valid pattern",
		bot(`"owners": "ou_a"`):                                                         "owners must be a list",
		bot(`"owners": ["*"]`):                                                          `owners[0] cannot be "*"`,
		bot(`"domain": "open.feishu.cn"`):                                               `domain must be "feishu", "lark" or a URL`,
		bot(`}}, "b": {"path": "/b", "feishu": {"appId": "c", "appSecretPath": "s"`):    "same appId as project a",
	} {
		err := Default("/h").Parse(text)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "/h/bridge.json") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.80s\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestWarnings(t *testing.T) {
	home := newHome(t, map[string]string{"bridge.env": "", "bridge.json": `{
"codex_path": "x", "zebra": 1, "mcpServers": {}, "backup": {},
"codexDefaults": {"modell": "m", "approval_policy": "never", "model_provider": "p", "sandbox_mode": "read-only"},
"projects": {"a": {"path": "/no/dir", "feishu": {"appId": "c", "appSecretPath": "/no/secret", "owners": ["Ann"]}}}}`})
	if err := os.Chmod(home+"/bridge.env", 0o644); err != nil {
		t.Fatal(err)
	}
	got := mustLoad(t).Warnings
	want := []string{
		`:3: codexDefaults.modell is passed to Codex as it is; did you mean "model"?`,
		`:4: projects.a.feishu.owners[0] is "Ann", but ids here start with ou_`,
		`backup has no "dest"`,
		"mcpServers is ignored",
		`:2: codex_path is unknown and ignored; did you mean "codexPath"?`,
		"zebra is unknown and ignored; the keys here are",
		"project a: stat /no/dir",
		"app c: open /no/secret",
		"bridge.env is open to other users (mode 0644)",
	}
	if !slices.EqualFunc(got, want, strings.Contains) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestEnvFiles(t *testing.T) {
	clearVariables(t, "T_DOLLAR", "T_BOTH", "T_LINES", variablePrefix+"MAX_LOCAL_FILE_MB", variablePrefix+"ALLOWED_OUTBOUND_MEDIA_DIRS")
	t.Setenv("T_SET", "environment")
	home := newHome(t, map[string]string{
		"bridge.env": "\ufeff# keys\r\nexport T_DOLLAR = a$B${C}\r\nT_BOTH='first'\r\nT_SET=file\r\nT_LINES=\"a\nb\"",
		".env":       "T_BOTH=second\nFEISHU_BRIDGE_MAX_LOCAL_FILE_MB=0.5\nFEISHU_BRIDGE_ALLOWED_OUTBOUND_MEDIA_DIRS=~/out, /srv/x,\n",
	})
	c := mustLoad(t)
	same(t, os.Expand("$T_DOLLAR|$T_BOTH|$T_SET|$T_LINES", c.Getenv), "a$B${C}|first|environment|a\nb")
	same(t, os.Getenv("T_BOTH"), "")
	same(t, c.Media.MaxOutboundBytes, 512<<10)
	same(t, c.Media.OutboundDirs, []string{filepath.Dir(home) + "/out", "/srv/x"})
}

func TestEnvFaultsKeepSecrets(t *testing.T) {
	clearVariables(t, variablePrefix+"MAX_ATTACHMENTS")
	for text, want := range map[string]string{
		"A=1\noops\nKEY=hunter2\n":           "bridge.env:2: write NAME=value",
		"A=1\n\nKEY=\"hunter2\n":             "bridge.env:3:",
		"A=\"1\n2\n3\"\nhunter2\n":           "bridge.env:4:",
		"hunter2":                            "bridge.env:1:",
		"set KEY=hunter2":                    "bridge.env:1:",
		"KEY=hunter2\xff":                    "save it as UTF-8",
		strings.Repeat("#", maxFileSize+1):   "over the limit",
		"FEISHU_BRIDGE_MAX_ATTACHMENTS=many": `FEISHU_BRIDGE_MAX_ATTACHMENTS is "many"`,
	} {
		os.Unsetenv(variablePrefix + "MAX_ATTACHMENTS")
		newHome(t, map[string]string{"bridge.env": text})
		if _, err := Load(""); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.40q gave %v, want %s", text, err, want)
		}
	}
}

func TestParseSecret(t *testing.T) {
	for text, want := range map[string]string{
		"abc": "abc", "\ufeff abc\r\n\r\n": "abc", "\"abc\" \n": "abc", "“abc”\u200b": "abc", "\xff\xfea\x00b\x00c\x00": "abc",
		"": "", "\n": "", "App Secret: abc": "", "abc\ndef": "",
	} {
		got, err := ParseSecret("file", strings.NewReader(text))
		if got != want || (err == nil) != (want != "") {
			t.Errorf("%q gave %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestSecrets(t *testing.T) {
	home := newHome(t, map[string]string{"bridge.json": fullConfig, "secrets/shop": "app-secret\n", "secrets/proxy-token": "proxy-secret\n", "bridge.env": "OPENAI_API_KEY=shadowed-key"})
	for name, value := range map[string]string{
		"GLM": "provider-key", "OPENAI_API_KEY": "openai-key", "AWS_SECRET_ACCESS_KEY": "/base64+key", "T_PROXY": "http://u:p%40ssword1@proxy:8080",
		"SHORT_TOKEN": "none", "MAX_TOKENS": "100000000", "SSH_KEY": home, "PLAIN": "plain-value",
	} {
		t.Setenv(name, value)
	}
	c := mustLoad(t)
	got := c.Secrets()
	for value, secret := range map[string]bool{
		"app-secret": true, "provider-key": true, "header-secret": true, "openai-key": true, "shadowed-key": true, "/base64+key": true,
		"proxy-secret": true, "p@ssword1": true, "p%40ssword1": true, "none": false, "100000000": false, home: false, "plain-value": false,
	} {
		if slices.Contains(got, value) != secret {
			t.Errorf("%q: secret should be %t", value, secret)
		}
	}
	if !slices.IsSortedFunc(got, func(a, b string) int { return len(b) - len(a) }) {
		t.Error("the longest secrets are not first")
	}
	same(t, c.SecretVariables(), []string{"FCB_PROXY_TOKEN", "GLM"})
	same(t, c.SecretFiles(), []string{home + "/bridge.env", home + "/.env", home + "/secrets/proxy-token", home + "/secrets/shop"})
}

func FuzzParse(f *testing.F) {
	f.Add(fullConfig)
	f.Add(`{"projects": {"a": null, "": []}, "providers": {"p": {"extraBody": {"a": null}}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		c := Default("/h")
		if err := c.Parse(text); err != nil {
			if !strings.HasPrefix(err.Error(), c.File) {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		for _, project := range c.Projects {
			if !filepath.IsAbs(project.Path) || CheckProjectName(project.Name) != nil {
				t.Errorf("accepted %+v", project)
			}
		}
		if _, err := json.Marshal(c); err != nil {
			t.Errorf("a passed-through value is not JSON: %v", err)
		}
	})
}

func FuzzParseEnv(f *testing.F) {
	f.Add("export A='b' # c\nD=\"e\\n$F\"\nG: h")
	f.Fuzz(func(t *testing.T, text string) {
		variables, _ := parseEnv(text)
		for name := range variables {
			if name == "" || strings.ContainsAny(name, "=\x00") {
				t.Errorf("accepted the name %q", name)
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, projects := range []int{1, 1000} {
		var text strings.Builder
		for i := range projects {
			fmt.Fprintf(&text, `"p%d": {"path": "/p", "feishu": {"appId": "cli_%[1]d", "appSecretPath": "/s"}, "codex": {"model_verbosity": "low"}},`+"\n", i)
		}
		b.Run(fmt.Sprint(projects), func(b *testing.B) {
			for b.Loop() {
				if err := Default("/h").Parse(`{"projects": {` + text.String() + `}}`); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
