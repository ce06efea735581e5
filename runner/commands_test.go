package runner_test

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"fcb/runner"
	"fcb/runner/config"
	"fcb/runner/store"
	"fcb/runner/turn"
)

func TestParseCommand(t *testing.T) {
	for text, want := range map[string]string{
		"/help":                 "help[]",
		" /？ ":                  "help[]",
		"／Model　“glm-5.2”　shop": "model[glm-5.2 shop]",
		"／ｒｅｓｅｔ":                "reset[]",
		"/1-30\nrun it":         "H-M[run it]",
		"/08:30 wake":           "H-M[wake]",
		"/usr/bin/x":            "",
		"/unknown":              "",
		"/H-M text":             "",
		"/2027-01-02 notes":     "",
		"/":                     "",
		"please /help":          "",
	} {
		got := ""
		if name, args, ok := runner.ParseCommand(text); ok {
			got = fmt.Sprint(name, args)
		}
		if got != want {
			t.Errorf("ParseCommand(%q) = %q, want %q", text, got, want)
		}
	}
}

func FuzzParseCommand(f *testing.F) {
	for _, seed := range []string{"/model x", "／1-2 “a”", "/\xff", "shop:group:oc:t"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if name, _, ok := runner.ParseCommand(text); ok != (name != "") {
			t.Errorf("name %q, ok %v", name, ok)
		}
		if key, err := runner.ParseKey(text); err == nil && key.String() != text {
			t.Errorf("%q became %q", text, key)
		}
	})
}

func TestEveryCommandAnswersAtOnceWhileATurnRuns(t *testing.T) {
	rig := newRig(t)
	user := watch(t, rig.Start(), local)
	help := user.command("/help").Text
	for _, command := range runner.Commands("en") {
		if !command.ChatOnly {
			contains(t, help, "/"+command.Name, command.Summary)
		}
		if user.info().Running == "" {
			user.command("/start")
			user.send("hang")
			user.await(turn.TextDelta)
		}
		name := strings.Replace(command.Name, "H-M", "1-30", 1)
		if reply := user.command("/" + name); reply.Text == "" && !slices.Contains([]string{"compact", "review", "retry"}, name) || strings.Contains(reply.Text, "%!") {
			t.Errorf("/%s answered %q", name, reply.Text)
		}
		if name == "interrupt" {
			user.ends(turn.Interrupted)
		}
	}
}

func TestModelChoiceAndStoppedStateSurviveARestart(t *testing.T) {
	rig := newRig(t)
	rig.Config.Hard.Model = "strong-model"
	stack := rig.Start()
	user := watch(t, stack, local)
	restart := func() {
		must(t, stack.Close())
		stack = rig.Start()
		user = watch(t, stack, local)
	}
	model := func(want string) {
		t.Helper()
		if user.ask("hi"); lastRequest(rig).Model != want {
			t.Fatalf("model = %s, want %s", lastRequest(rig).Model, want)
		}
	}
	model("test-model")
	user.command("/model other-model")
	user.command("/effort LOW")
	model("other-model")
	restart()
	contains(t, user.command("/model").Text, "other-model", "low", "scripted")
	model("other-model")
	if !lastRequest(rig).Offers("apply_patch") {
		t.Error("a model chosen later lacks apply_patch")
	}
	user.command("/model default")
	model("test-model")
	user.command("/hard")
	model(rig.Config.Hard.Model)
	contains(t, user.command("/cost").Text, "turns: 5")
	contains(t, user.command("/context").Text, "Context: ")

	user.command("/stop")
	restart()
	contains(t, user.command("/status").Text, "stopped")
	user.command("/start")
	model("test-model")
}

func TestResetResumeAndFork(t *testing.T) {
	rig := newRig(t)
	stack := rig.Start()
	user, front := serve(t, stack)
	history := func(want ...string) {
		t.Helper()
		user.ask(want[len(want)-1])
		if diff := cmp.Diff(want, said(rig)); diff != "" {
			t.Fatal(diff)
		}
	}
	history("one")
	user.command("/reset")
	if diff := cmp.Diff([]string{chatKey}, front.forgotten); diff != "" {
		t.Error(diff)
	}
	history("two")
	terminal := watch(t, stack, local)
	terminal.ask("someone else's")

	list := user.command("/resume")
	if len(list.Actions) != 1 || strings.Contains(list.Text, "someone") {
		t.Fatalf("a member is offered %+v", list)
	}
	contains(t, user.command("/resume "+terminal.info().Thread).Text, "0 conversations match")
	user.command(list.Actions[0].Text)
	history("one", "three")

	original := user.info().Thread
	user.command("/fork")
	history("one", "three", "four")
	user.command("/resume " + original)
	history("one", "three", "five")

	user.owner = true
	contains(t, user.command("/resume "+terminal.info().Thread).Text, "copy")
	history("someone else's", "six")
}

func TestOnlyOwnersSeeAndTouchOtherSessions(t *testing.T) {
	rig := newRig(t)
	rig.Project().Feishu = &config.Feishu{Locale: config.LocaleZH}
	stack := rig.Start()
	member, _ := serve(t, stack)
	other := watch(t, stack, local)
	other.ask("hello")
	for _, command := range []string{"/stop all", "/reset " + local, "/cost " + local, "/model x " + local, "/scheduled " + local, "/backup"} {
		contains(t, member.command(command).Text, "所有者")
	}
	if status := member.command("/status").Text; strings.Contains(status, "其他会话") || !strings.Contains(status, "背景 7") {
		t.Errorf("a member sees %q", status)
	}
	member.owner = true
	other.send("hang")
	other.await(turn.TextDelta)
	contains(t, member.command("/status").Text, "shop · 终端 · 运行中 · hang")
	contains(t, member.command("/reset nowhere").Text, "没有会话")
	member.command("/stop all")
	if !other.info().Stopped || !member.info().Stopped {
		t.Error("/stop all left a session running")
	}
}

func TestScheduledMessages(t *testing.T) {
	rig := newRig(t)
	stack := rig.Start()
	must(t, stack.Store.Write(t.Context(), func(tx *store.Tx) error {
		return tx.AddJob(store.Job{ID: "missed", Session: chatKey, Route: "route", Text: "long overdue", Due: time.Now().Add(-2 * time.Hour)})
	}))
	user, _ := serve(t, stack)
	if offer := user.await(turn.Noticed).Notice; len(offer.Actions) != 1 || !strings.Contains(offer.Text, "long overdue") {
		t.Errorf("offer = %+v", offer)
	}
	for _, bad := range []string{"/0-0 x", "/1-60 x", "/1000-0 x", "/1-30", "/08:30 x"} {
		contains(t, user.command(bad).Text, "It is a delay")
	}

	in := user.input("/0-1 say “quoted”")
	in.Sent = time.Now().Add(-time.Minute + 200*time.Millisecond)
	_, err := user.engine.Execute(t.Context(), in)
	must(t, err)
	user.ends(turn.Completed, "“quoted”")

	in = user.input("/999-59 much later")
	in.ID = "redelivered"
	for range 2 {
		_, err = user.engine.Execute(t.Context(), in)
		must(t, err)
	}
	list := user.command("/scheduled").Text
	if contains(t, list, "in 41 d 15 h 59 min", "much later"); strings.Count(list, "much later") != 1 {
		t.Errorf("jobs: %s", list)
	}
	_, id, _ := strings.Cut(list, "once · ")
	contains(t, user.command("/unschedule "+id[:4]).Text, "cancelled: 1")
	contains(t, user.command("/scheduled").Text, "Nothing")
}

func TestDiffIncludesNewFiles(t *testing.T) {
	rig := newRig(t)
	must(t, exec.Command("git", "init", "-q", rig.Project().Path).Run())
	user := watch(t, rig.Start(), local)
	contains(t, user.command("/diff").Text, "no uncommitted changes")
	must(t, os.WriteFile(filepath.Join(rig.Project().Path, "a b.txt"), []byte("fresh\n"), 0o600))
	contains(t, user.command("/diff").Diff, "a b.txt", "+fresh")
}

func TestBackupLeavesSecretsOut(t *testing.T) {
	rig := newRig(t)
	home := rig.Config.Home
	rig.Config.BackupDest = filepath.Join(home, "backups")
	rig.Project().Feishu = &config.Feishu{AppSecretPath: filepath.Join(home, "app"), Locale: config.LocaleEN}
	for name, text := range map[string]string{
		"app": "app-secret-0123456789", "copy.txt": "app-secret-0123456789", "bridge.env": "A=b", "secrets/old": "x",
		"codex-home/auth.json": "{}", "bridge.json": "{}", "notes/todo.txt": "keep",
	} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(home, name), []byte(text), 0o600))
	}
	contains(t, watch(t, rig.Start(), local).command("/backup").Text, "Secret and env files are left out")

	archives, _ := filepath.Glob(filepath.Join(home, "backups", "*"))
	file, err := os.Open(archives[0])
	must(t, err)
	defer file.Close()
	if info, _ := file.Stat(); info.Mode() != 0o600 || len(archives) != 1 {
		t.Errorf("%q has mode %v", archives, info.Mode())
	}
	unzipped, err := gzip.NewReader(file)
	must(t, err)
	var names []string
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if err != nil {
			break
		}
		names = append(names, header.Name)
	}
	if diff := cmp.Diff([]string{"fcb.db", "bridge.json", "notes/todo.txt"}, names); diff != "" {
		t.Error(diff)
	}
}

func TestFilesGoToTheChat(t *testing.T) {
	rig := newRig(t)
	must(t, os.WriteFile(filepath.Join(rig.Project().Path, "report.txt"), []byte("figures"), 0o600))
	user, _ := serve(t, rig.Start())
	user.ask(`call send_file {"path":"/etc/passwd"}`, "Not sent", "outside")
	user.ask(`call send_file {"path":"report.txt"}`, "Sent.")
	sent := user.all(turn.FileSent)[0]
	if end := user.ask(`say Here.\nMEDIA: report.txt\nMEDIA: https://example.com/a.png\nNO_REPLY`); end.Answer != "Here." {
		t.Errorf("answer = %q", end.Answer)
	}
	marked := user.await(turn.FileSent)
	contains(t, user.await(turn.Noticed).Notice.Text, "does not fetch URLs")

	must(t, user.engine.Settle(t.Context(), sent.Owed))
	must(t, user.engine.Tidy(time.Now().Add(time.Hour)))
	if _, err := os.Stat(sent.File.Path); err == nil {
		t.Error("a delivered copy was kept")
	}
	if content, err := os.ReadFile(marked.File.Path); string(content) != "figures" {
		t.Errorf("an undelivered copy holds %q, %v", content, err)
	}
}
