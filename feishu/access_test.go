package feishu

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	ft "fcb/feishu/feishutest"
	"fcb/feishu/state"
	"fcb/runner/config"
)

func TestStrangerGetsOneRefusal(t *testing.T) {
	w := newWorld(t).start()
	chat := w.feishu.Private(w.eve, w.app)
	for _, text := range []string{"hello", "/status", "/allow " + w.eve.OpenID(w.app), "/pair ABCDEFGH"} {
		chat.Say(w.eve, text).WaitAck()
	}
	w.wantNoInput()
	want(t, "refusal", w.wantMessages(chat, 1)[0].Text, fmt.Sprintf(words.Stranger, w.eve.OpenID(w.app)))
}

func TestPairing(t *testing.T) {
	w := newWorld(t)
	w.settings.Owners = nil
	w.start()
	code := w.status().PairingCode
	wantIn(t, w.log.String(), "/pair "+code)

	bobs := w.feishu.Private(w.bob, w.app)
	bobs.Say(w.bob, "I am in allowFrom")
	bobs.WaitAnswer("no owner yet")
	w.dm.Say(w.alice, "/pair WRONG")
	w.dm.WaitAnswer(words.PairWrong)
	w.dm.Say(w.alice, "／pair　“"+strings.ToLower(code)+"”")
	w.dm.WaitAnswer(words.Paired)
	want(t, "code", w.status().PairingCode, "")
	bobs.Say(w.bob, "/pair "+code)
	bobs.WaitAnswer(words.PairTaken)
	w.wantNoInput()

	w.restart()
	want(t, "code", w.status().PairingCode, "")
	w.dm.Say(w.alice, "mine now")
	want(t, "owner", w.input().Owner, true)
}

func TestGuessingGetsNowhere(t *testing.T) {
	g := newGate(&config.Feishu{}, nil, slog.New(slog.DiscardHandler))
	first := g.pairingCode()
	for range maxGuesses {
		g.pair("ou_eve", "GUESS")
	}
	if paired, _ := g.pair("ou_alice", first); paired {
		t.Error("the code outlived its guesses")
	}
	if paired, heard := g.pair("ou_eve", g.pairingCode()); paired || heard {
		t.Error("a guesser was heard again")
	}
	if paired, _ := g.pair("ou_alice", g.pairingCode()); !paired {
		t.Error("the guesser locked the owner out")
	}
}

func TestRoles(t *testing.T) {
	g := newGate(&config.Feishu{Owners: []string{"ou_owner", "oc_listed"}, AllowFrom: []string{"*", "ou_friend", "ou_fallen"}},
		[]state.Grant{{ID: "ou_owner", Role: state.Denied}, {ID: "ou_fallen", Role: state.Denied}, {ID: "oc_shut", Role: state.Denied}},
		slog.New(slog.DiscardHandler))
	for _, c := range []struct {
		user, chat string
		want       state.Role
	}{
		{"ou_owner", "oc_shut", state.Owner},
		{"ou_friend", "oc_shut", state.Allowed},
		{"ou_anyone", "oc_shut", state.Denied},
		{"ou_anyone", "oc_other", state.Allowed},
		{"ou_anyone", "oc_listed", state.Allowed},
		{"ou_fallen", "oc_other", state.Denied},
	} {
		want(t, c.user+" in "+c.chat, g.role(c.user, c.chat), c.want)
	}
}

func TestAllowAndDeny(t *testing.T) {
	w := newWorld(t).start()
	team := w.group()
	command := func(from *ft.User, text, reply string, options ...ft.SayOption) {
		t.Helper()
		m := team.Say(from, text, options...)
		wantIn(t, team.Wait("a reply", func(r ft.Message) bool { return r.ReplyTo == m.ID }).Text, reply)
	}
	served := func(user *ft.User) bool {
		team.Say(user, "go", ft.Mention(w.app)).WaitAck()
		w.quiet()
		return len(w.engine.inputs) > 0 && !w.input().Owner
	}
	command(w.bob, "/allow @Eve", words.OwnersOnly, ft.Mention(w.eve))
	command(w.alice, "/allow eve", words.AccessUsage)
	want(t, "eve is served", served(w.eve), false)
	command(w.alice, "/allow", "Allowed: "+team.ID)
	want(t, "eve is served in an allowed chat", served(w.eve), true)
	command(w.alice, "/deny @Eve", "Denied: Eve", ft.Mention(w.eve))
	command(w.alice, "/deny "+w.bob.OpenID(w.app), "Denied")
	command(w.alice, "/deny "+w.alice.OpenID(w.app), "stays one")
	w.restart()
	want(t, "eve is served", served(w.eve), false)
	want(t, "bob is served", served(w.bob), false)
	command(w.alice, "/allow @Eve", "Allowed: Eve", ft.Mention(w.eve))
	want(t, "eve is served", served(w.eve), true)
	command(w.alice, "/whoami", w.alice.OpenID(w.app)+" (owner)")
}

func TestChineseIsSpokenWhenConfigured(t *testing.T) {
	w := newWorld(t)
	w.settings.Locale = config.LocaleZH
	w.start().dm.Say(w.alice, "／whoami")
	w.dm.WaitAnswer("管理员")
}
