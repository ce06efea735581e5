package cmd_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fcb/cmd/fcbtest"
	"fcb/feishu/feishutest"
	"fcb/runner/runnertest"
)

func hostWith(t *testing.T, database string) *fcbtest.Host {
	host := fcbtest.NewHost(t, runnertest.Obey)
	fixture, err := os.ReadFile(filepath.Join("testdata", database))
	if err == nil {
		err = os.WriteFile(host.Config.DatabasePath(), fixture, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return host
}

// fixtureChats gives a host the bot, the people and the chats that the fixtures know.
func fixtureChats(host *fcbtest.Host) (direct, group *feishutest.Chat, guest *feishutest.User) {
	guest = host.Feishu.NewUser("Guest")
	host.Bot.SetCredentials("cli_fixture", host.Bot.Secret)
	host.Owner.SetOpenID(host.Bot, "ou_owner")
	guest.SetOpenID(host.Bot, "ou_guest")
	bot := &host.File.Projects[runnertest.Project].Feishu
	bot.AppID, bot.Owners = "cli_fixture", []string{"ou_owner"}
	direct, group = host.Feishu.Private(host.Owner, host.Bot), host.Feishu.Group("team", host.Owner, guest, host.Bot)
	direct.SetID("oc_private")
	group.SetID("oc_group")
	return direct, group, guest
}

// testdata/schema-1.db is what `fcb serve` left behind when it was killed in
// mid-turn with its Feishu quota spent. It must never be regenerated: every
// later release has to open it, whole.
func TestADatabaseOfTheFirstSchemaOpensWhole(t *testing.T) {
	t.Parallel()
	host := hostWith(t, "schema-1.db")
	if out, err := host.Command("replay", "7ipwtjw6ejx5").CombinedOutput(); err != nil || !strings.Contains(string(out), "echo 你好") {
		t.Errorf("the recorded turn plays as %s, %v", out, err)
	}

	// Background expires, so it is counted before serve can tidy up.
	stack := host.Start()
	var talk string
	if err := stack.Store.Reader().QueryRow(`SELECT text FROM feishu_background`).Scan(&talk); talk != "some talk" {
		t.Errorf("background = %q, %v", talk, err)
	}
	private, err := stack.Engine.Session(t.Context(), "shop:p2p:oc_private")
	if private.Thread != "01a2d7a9-66ae-7500-9c25-e71dd2886565" || private.Model.Name != "chosen-model" || private.Turns != 2 || private.Jobs != 1 {
		t.Errorf("session = %+v, %v", private, err)
	}
	if err := stack.Close(); err != nil {
		t.Fatal(err)
	}

	direct, group, guest := fixtureChats(host)
	host.Serve()

	direct.WaitAnswer("an owed answer")
	group.WaitAnswer("fcb stopped unexpectedly")
	group.WaitAnswer("a waiting review") // run, or offered once the fixture is an hour old
	allowed := host.Feishu.Private(guest, host.Bot)
	allowed.Say(guest, "still allowed")
	allowed.WaitAnswer("heard: still allowed")
}

// testdata/schema-7.db has a task, schedules, usage and an owed answer. It must never be regenerated either.
func TestADatabaseOfTheSeventhSchemaOpensWhole(t *testing.T) {
	t.Parallel()
	host := hostWith(t, "schema-7.db")
	host.File.Timezone = "Asia/Shanghai"
	direct, group, guest := fixtureChats(host)
	shows := func(text string, parts ...string) {
		t.Helper()
		for _, part := range parts {
			if !strings.Contains(text, part) {
				t.Errorf("%q lacks %q", text, part)
			}
		}
	}
	output := func(args ...string) string {
		out, _ := host.Command(args...).CombinedOutput()
		return strings.Join(strings.Fields(string(out)), " ")
	}
	shows(output("usage"), "Guest 2 ", "Total 4 ")
	shows(output("replay"), "say 你好", "say the report", "run touch cart") // before serve can tidy up

	host.Serve()
	direct.WaitAnswer("an owed answer")
	ask := func(chat *feishutest.Chat, from *feishutest.User, text string) string {
		sent := chat.Say(from, text)
		return chat.Wait(text, func(m feishutest.Message) bool { return m.ReplyTo == sent.ID }).Text
	}
	shows(ask(direct, host.Owner, "/status"), "run touch cart", "fcb/run-touch-cart", "high")
	shows(ask(direct, host.Owner, "/scheduled shop:p2p:oc_private"), "say far off", "2099-01-31 18:00")
	shows(ask(group, guest, "/scheduled"), "say the report", "every weekday 09:00", "Paused", "done")
}
