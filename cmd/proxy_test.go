package cmd_test

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"fcb/apicompat/scripted"
	"fcb/runner/codex/codextest"
)

// runningProxy is an `fcb proxy` that has printed its lines for config.toml.
type runningProxy struct {
	*testing.T
	command            *exec.Cmd
	config, url, token string
	log                bytes.Buffer
}

func startProxy(t *testing.T, command *exec.Cmd) *runningProxy {
	t.Helper()
	p := &runningProxy{T: t, command: command}
	command.Args, command.Stderr = append(command.Args, "--listen", "127.0.0.1:0"), &p.log
	stdout, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		p.config += lines.Text() + "\n"
		switch key, value, _ := strings.Cut(lines.Text(), " = "); key {
		case "base_url":
			p.url = strings.Trim(value, `"`)
		case "experimental_bearer_token":
			p.token = strings.Trim(value, `"`)
			return p
		case "env_key":
			return p
		}
	}
	t.Fatalf("fcb proxy ended: %v\n%s", command.Wait(), &p.log)
	return nil
}

// ask returns once the reply has begun, with a function that reads it.
func (p *runningProxy) ask(token string) func() string {
	p.Helper()
	req, _ := http.NewRequest(http.MethodPost, p.url+"/responses", strings.NewReader(`{"model":"m","stream":true,"input":"private"}`))
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := http.DefaultClient.Do(req) //nolint:bodyclose // by the reader
	if err != nil {
		p.Fatal(err)
	}
	return func() string {
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		return string(body)
	}
}

// stop sends SIGTERM, runs meanwhile, and returns the log.
func (p *runningProxy) stop(meanwhile func()) string {
	p.Helper()
	_ = p.command.Process.Signal(syscall.SIGTERM)
	meanwhile()
	if err := p.command.Wait(); err != nil {
		p.Errorf("after SIGTERM: %v\n%s", err, &p.log)
	}
	return p.log.String()
}

// keyEcho is a provider that answers with the key that it was given.
func keyEcho(t *testing.T, hold <-chan struct{}) string {
	server := httptest.NewServer(scripted.New(func(req scripted.Request) scripted.Reply {
		return scripted.Reply{Text: "saw " + req.Header.Get("Authorization"), Hold: hold}
	}))
	t.Cleanup(server.Close)
	return server.URL + "/v1"
}

func TestProxyForwardsTheCallersKeyAndDrains(t *testing.T) {
	hold := make(chan struct{})
	p := startProxy(t, gatewayCommand(t, t.TempDir(), nil, "proxy", "--upstream", keyEcho(t, hold)))
	read := p.ask("sk-mine")
	log := p.stop(func() {
		close(hold)
		if reply := read(); !strings.Contains(reply, "saw Bearer sk-mine") || !strings.Contains(reply, "response.completed") {
			t.Errorf("reply: %s", reply)
		}
	})
	if !strings.Contains(log, "outcome=completed") || strings.Contains(log, "sk-mine") || strings.Contains(log, "private") {
		t.Errorf("log: %s", log)
	}
}

func TestProxyGuardsAKeyOfItsOwn(t *testing.T) {
	home, files := t.TempDir(), map[string]string{
		"bridge.json": `{"providers":{"p":{"baseUrl":"` + keyEcho(t, nil) + `","envKey":"P_KEY","wireApi":"chat"}}}`,
		"bridge.env":  "P_KEY=sk-held\n",
	}
	first := startProxy(t, gatewayCommand(t, home, files, "proxy", "--provider", "p"))
	if reply := first.ask("guess")(); !strings.Contains(reply, "token is missing or wrong") {
		t.Errorf("without the token: %s", reply)
	}
	first.stop(func() {})

	second := startProxy(t, gatewayCommand(t, home, files, "proxy", "--provider", "p"))
	defer second.stop(func() {})
	if reply := second.ask(first.token)(); !strings.Contains(reply, "saw Bearer sk-held") {
		t.Errorf("with the token from before a restart: %s", reply)
	}

	t.Run("Codex takes the printed lines", func(t *testing.T) {
		codexHome := codextest.Dir(t)
		const offline = "check_for_update_on_startup = false\nanalytics.enabled = false\nfeatures = { plugins = false, apps = false }\n"
		if err := os.WriteFile(filepath.Join(codexHome, "config.toml"), []byte(offline+second.config), 0o600); err != nil {
			t.Fatal(err)
		}
		codex := exec.CommandContext(t.Context(), codextest.Binary(t, codextest.Pinned), "exec", "--skip-git-repo-check", "--model", "m", "hello")
		codex.Dir, codex.Env = t.TempDir(), append(os.Environ(), "CODEX_HOME="+codexHome, "NO_PROXY=127.0.0.1")
		if output, err := codex.CombinedOutput(); err != nil || !strings.Contains(string(output), "saw Bearer sk-held") {
			t.Errorf("%v\n%s", err, output)
		}
	})
}

func TestProxyHonoursHTTPSProxy(t *testing.T) {
	tunnel := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect {
			w.WriteHeader(http.StatusTeapot)
		}
	}))
	defer tunnel.Close()
	// The tunnel's own port, by an address that is not exempt as loopback is.
	upstream := strings.Replace(tunnel.URL, "http://127.0.0.1", "https://0.0.0.0", 1)
	command := gatewayCommand(t, t.TempDir(), nil, "proxy", "--upstream", upstream)
	command.Env = append(command.Env, "HTTPS_PROXY="+tunnel.URL)
	p := startProxy(t, command)
	defer p.stop(func() {})
	if reply := p.ask("key")(); !strings.Contains(reply, "teapot") {
		t.Errorf("reply: %s", reply)
	}
}

func TestProxyUsage(t *testing.T) {
	for args, want := range map[string]string{
		"":                                   "[upstream provider]",
		"--upstream example.com":             "https://host/v1",
		"--upstream http://x --listen 8080":  "a host and a port",
		"--upstream http://x --provider glm": "[upstream provider]",
	} {
		command := gatewayCommand(t, t.TempDir(), nil, strings.Fields("proxy "+args)...)
		if output, _ := command.CombinedOutput(); command.ProcessState.ExitCode() != 2 || !strings.Contains(string(output), want) {
			t.Errorf("proxy %s: %v\n%s", args, command.ProcessState, output)
		}
	}
}
