package cmd_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode"

	"fcb/apicompat/scripted"
	"fcb/cmd/fcbtest"
	"fcb/feishu/feishutest"
	"fcb/runner/codex/codextest"
	"fcb/runner/runnertest"
)

// newcomer has the built fcb, an empty home, and only the given directories on PATH.
type newcomer struct {
	*testing.T
	home string
	env  []string
}

func newNewcomer(t *testing.T, path ...string) newcomer {
	home := codextest.Dir(t)
	return newcomer{t, home, []string{"HOME=" + home, "CODEX_HOME=" + codextest.Home(t, "http://unused.invalid", ""), "PATH=" + strings.Join(path, ":")}}
}

func (n newcomer) command(stdin string, args ...string) *exec.Cmd {
	command := exec.CommandContext(n.Context(), fcbtest.Binary(n), args...)
	command.Env, command.Dir, command.Stdin = n.env, n.home, strings.NewReader(stdin)
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	return command
}

// expect runs fcb, which must exit with code and print want.
func (n newcomer) expect(code int, want string, args ...string) string {
	n.Helper()
	command := n.command("", args...)
	output, _ := command.CombinedOutput()
	if got := command.ProcessState.ExitCode(); got != code || !strings.Contains(string(output), want) {
		n.Fatalf("fcb %q exited with %d, want %d and %q:\n%s", args, got, code, want, output)
	}
	return string(output)
}

// scan runs init, and has someone scan its QR code.
func (n newcomer) scan(fake *feishutest.Server, by *feishutest.User, key string, args ...string) *feishutest.App {
	n.Helper()
	command := n.command(key, append([]string{"init", "--domain", fake.URL, "--key-file", "-"}, args...)...)
	stderr, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		n.Fatal(err)
	}
	screen := bufio.NewReader(stderr)
	link, _ := screen.ReadString('\n')
	app := fake.Scan(strings.TrimSpace(link), feishutest.Scan{By: by}).App
	if rest, _ := io.ReadAll(screen); command.Wait() != nil {
		n.Fatalf("init failed:\n%s", rest)
	}
	return app
}

func TestFromNothingToABotThatAnswers(t *testing.T) {
	n := newNewcomer(t, filepath.Dir(codextest.Binary(t, codextest.Pinned)), os.Getenv("PATH"))
	fake := feishutest.New(t)
	model := httptest.NewServer(scripted.New(func(req scripted.Request) scripted.Reply {
		if req.Offers("ping") {
			return scripted.Reply{Calls: []scripted.Call{{Name: "ping", Arguments: "{}"}}}
		}
		return runnertest.Obey(req)
	}))
	defer model.Close()
	alice := fake.NewUser("Alice")
	bot := n.scan(fake, alice, "a-provider-key\n", "--name", "shop", "--base-url", model.URL, "--model", "m")

	var report struct {
		OK     bool
		Checks []struct{ Check, Status string }
	}
	output := n.expect(0, `"request endpoint"`, "selftest", "--online", "--json")
	if err := json.Unmarshal([]byte(output), &report); err != nil || !report.OK {
		t.Fatalf("%v:\n%s", err, output)
	}
	for _, check := range report.Checks {
		if check.Status != "ok" {
			t.Errorf("%+v in:\n%s", check, output)
		}
	}

	serve := n.command("", "serve")
	if err := serve.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = serve.Wait() })
	chat := fake.Private(alice, bot)
	chat.Say(alice, "run echo $((6 * 7))x")
	chat.WaitAnswer("42x")
	fake.AssertNoRefusals()

	n.expect(0, "shop\t"+n.home+"\n", "__complete", "chat", "sh")
	n.expect(0, "shop:p2p:"+chat.ID+"\n", "__complete", "chat", "--session", "shop:")
	n.expect(0, "\trun echo", "__complete", "replay", "")
}

func TestSetUpCommandsWithoutCodexOrAServiceManager(t *testing.T) {
	n := newNewcomer(t)
	n.expect(2, "no terminal", "init")
	n.expect(2, "app-secret-file", "init", "--app-id", "cli_1")
	n.expect(2, "only one secret", "init", "--app-id", "cli_1", "--app-secret-file", "-", "--key-file", "-")
	n.expect(2, "use systemd or launchd", "setup-service", "--platform", "runit")
	n.expect(2, "invalid argument", "completion", "tcsh")
	n.expect(1, "npm install", "selftest")
	n.expect(1, "run `fcb init` first", "setup-service")
	n.expect(0, `"serve"`, "setup-service", "--print", "--platform", "systemd")
	n.expect(0, "<string>serve</string>", "setup-service", "--print", "--platform", "launchd")
	n.expect(0, ":", "__complete", "replay", "")
	if created, _ := os.ReadDir(n.home); len(created) > 0 {
		t.Errorf("created %v", created)
	}

	fake := feishutest.New(t)
	bot, secret := fake.NewApp("bot"), filepath.Join(n.home, "secret.txt")
	if err := os.WriteFile(secret, []byte(bot.Secret+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	n.expect(0, "/pair", "init", "--config", "other.json", "--app-id", bot.ID, "--app-secret-file", secret, "--domain", fake.URL)
	n.expect(0, "fcb chat 'my shop' --config other.json", "init", "--config", "other.json", "--no-bot", "--name", "my shop")
	n.expect(1, "no service manager", "setup-service", "--config", "other.json")
}

func TestTheAdviceWithoutALoginLeadsToAnAnswer(t *testing.T) {
	n := newNewcomer(t, filepath.Dir(codextest.Binary(t, codextest.Pinned)), os.Getenv("PATH"))
	if err := os.WriteFile(filepath.Join(strings.TrimPrefix(n.env[1], "CODEX_HOME="), "config.toml"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	model := httptest.NewServer(scripted.New(runnertest.Obey))
	defer model.Close()
	n.expect(0, "Added project", "init", "--no-bot")
	n.expect(1, "fcb init", "chat", "-m", "run echo $((6 * 7))x")
	n.expect(0, "Changed project", "init", "--base-url", model.URL, "--model", "m")
	n.expect(0, "42x", "chat", "-m", "run echo $((6 * 7))x")
}

func TestSetUpSpeaksTheLocalesLanguage(t *testing.T) {
	n := newNewcomer(t)
	n.env = append(n.env, "LANG=zh_CN.UTF-8")
	n.expect(2, "没有可供提问的终端", "init")
	n.expect(0, "已将项目 shop 添加到", "init", "--no-bot", "--name", "shop")
	n.expect(1, "→ 请安装测试过的版本", "selftest")
	if report := n.expect(1, "install the tested version", "selftest", "--json"); strings.ContainsFunc(report, func(r rune) bool { return unicode.Is(unicode.Han, r) }) {
		t.Errorf("the JSON is not all English:\n%s", report)
	}
}
