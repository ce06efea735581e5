package scripttest

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"fcb/cmd/fcbtest"
	ft "fcb/feishu/feishutest"
	"fcb/runner/control"
	"fcb/runner/runnertest"
)

// scene is a server, and its owner's private chat.
type scene struct {
	*fcbtest.Host
	t       *testing.T
	project *fcbtest.Project
	serve   *fcbtest.Serve
	client  *control.Client
	chat    *ft.Chat
}

// newScene returns a scene whose fcb is yet to be started.
func newScene(t *testing.T, locale string) *scene {
	t.Parallel()
	host := fcbtest.NewHost(t, runnertest.Obey, ft.WithoutRateLimits())
	s := &scene{Host: host, t: t, project: host.File.Projects[runnertest.Project], client: control.NewClient(host.Config)}
	s.chat, s.project.Feishu.Locale = s.Feishu.Private(s.Owner, s.Bot), locale
	t.Cleanup(s.KillCodex)
	return s
}

// addAnn returns a further owner, and her private chat.
func (s *scene) addAnn() (*ft.User, *ft.Chat) {
	user := s.Feishu.NewUser("Ann")
	s.project.Feishu.Owners = append(s.project.Feishu.Owners, user.OpenID(s.Bot))
	return user, s.Feishu.Private(user, s.Bot)
}

// restart starts fcb, after a kill -9 of the one that runs.
func (s *scene) restart() {
	if s.serve != nil {
		s.serve.Kill()
		s.Feishu.Wait("the socket to close", func() bool { return s.Bot.Sockets() == 0 })
	}
	s.serve = s.Serve()
	s.Bot.WaitOnline()
}

// whoami asks a chat for its key.
func (s *scene) whoami(chat *ft.Chat, user *ft.User, options ...ft.SayOption) string {
	s.t.Helper()
	asked := chat.Say(user, "/whoami", options...)
	reply := chat.Wait("the reply to /whoami", func(m ft.Message) bool { return m.ReplyTo == asked.ID })
	return strings.TrimSpace(reply.Text[strings.LastIndex(reply.Text, runnertest.Project+":"):])
}

// script is a running fcb command.
type script struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr bytes.Buffer
}

// send starts fcb send as cron would: with next to no environment.
func (s *scene) send(stdin io.Reader, key string, args ...string) *script {
	cmd := s.Command(append([]string{"send", "--session", key}, args...)...)
	cmd.Env, cmd.Stdin = []string{"FCB_HOME=" + s.Config.Home}, stdin
	return s.launch(cmd)
}

func (s *scene) launch(cmd *exec.Cmd) *script {
	s.t.Helper()
	run := &script{Cmd: cmd, t: s.t}
	cmd.Stdout, cmd.Stderr = &run.stdout, &run.stderr
	s.must(cmd.Start())
	s.t.Cleanup(func() { _ = cmd.Process.Kill() })
	return run
}

// expect waits for the exit. The text is to be in stdout after a success, and otherwise in stderr.
func (r *script) expect(code int, text string) {
	r.t.Helper()
	defer time.AfterFunc(2*time.Minute, func() { _ = r.Process.Kill() }).Stop()
	_ = r.Wait()
	said := &r.stderr
	if code == 0 {
		said = &r.stdout
	}
	if r.ProcessState.ExitCode() != code || !strings.Contains(said.String(), text) {
		r.t.Errorf("%.200q: want exit %d and %q, got %v\nstdout: %s\nstderr: %s", r.Args[1:], code, text, r.ProcessState, &r.stdout, &r.stderr)
	}
}

// gate is a command that waits until the test lets it print "42nd".
type gate struct {
	*scene
	name string
}

func (s *scene) newGate() gate { return gate{s, filepath.Join(s.Project().Path, rand.Text()[:4])} }

func (g gate) request() string {
	name := filepath.Base(g.name)
	return "run touch " + name + ".in; until [ -e " + name + " ]; do sleep 0.05; done; echo $((6*7))nd"
}

func (g gate) await() {
	g.t.Helper()
	g.until("the command to start", func(context.Context) bool {
		_, err := os.Stat(g.name + ".in")
		return err == nil
	})
}

func (g gate) open() { g.must(os.WriteFile(g.name, nil, 0o600)) }

func (s *scene) file(name, content string) string {
	path := filepath.Join(s.t.TempDir(), name)
	s.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (s *scene) until(what string, done func(context.Context) bool) {
	s.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(s.t.Context()); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("waited in vain for %s:\n%s", what, s.chat)
		}
	}
}

// settle waits until the chats have all that they are owed.
func (s *scene) settle() {
	s.t.Helper()
	s.until("all to be delivered", func(ctx context.Context) bool {
		status, err := s.client.Status(ctx)
		return err == nil && status.Bots[0].Owed == 0
	})
}

// count checks how many of the bot's messages in a chat show each of the texts.
func (s *scene) count(chat *ft.Chat, want int, texts ...string) {
	s.t.Helper()
	s.settle()
	for _, text := range texts {
		if got := len(slices.DeleteFunc(chat.BotMessages(), func(m ft.Message) bool { return !strings.Contains(m.Text, text) })); got != want {
			s.t.Errorf("%d messages show %q, want %d:\n%s", got, text, want, chat)
		}
	}
}

func (s *scene) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
