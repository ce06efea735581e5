package feishutest_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	larkim "github.com/larksuite/oapi-sdk-go/v3/service/im/v1"

	ft "fcb/feishu/feishutest"
)

// patient keeps a slow machine from causing redeliveries.
var patient = ft.WithAckTimeout(time.Minute)

func TestConversation(t *testing.T) {
	b, alice, _ := setup(t, patient)
	in := b.listen()
	team := b.s.Group("team", alice, b)
	asked := team.Say(alice, "hey @shop, go", ft.Mention(b)).WaitAck()

	e := receive(t, in)
	equal(t, *e.Sender.SenderId.OpenId, alice.OpenID(b.App))
	equal(t, []string{*e.Message.MessageId, *e.Message.ChatId, *e.Message.ChatType, *e.Message.Content},
		[]string{asked.ID, team.ID, "group", text("hey @_user_1, go")})
	var info struct {
		Bot struct {
			OpenID string `json:"open_id"`
		}
	}
	b.raw("GET", "/open-apis/bot/v3/info", nil, &info)
	equal(t, *e.Message.Mentions[0].Id.OpenId, info.Bot.OpenID)

	accepted(t, b.reply(asked.ID, `<at user_id="`+alice.OpenID(b.App)+`"></at> done`, false))
	answer := team.WaitAnswer("@Alice done")
	equal(t, answer.ReplyTo, asked.ID)
	equal(t, answer.Mentioned(alice), true)
	equal(t, b.Count(ft.ReplyMessage, ft.BotInfo), 2)
	b.s.AssertNoRefusals()
}

func TestScopesDecideWhoHears(t *testing.T) {
	speaker, alice, _ := setup(t, patient)
	full, narrow := newBot(t, speaker.s, "full"), newBot(t, speaker.s, "narrow")
	narrow.Revoke(ft.ScopeGroupMessages, ft.ScopeBotMessages)
	team := speaker.s.Group("team", alice, speaker, full, narrow)
	if alice.OpenID(full.App) == alice.OpenID(narrow.App) {
		t.Error("two apps know Alice by the same id")
	}

	team.Say(alice, "talk")
	team.Say(alice, "request", ft.Mention(narrow))
	accepted(t, speaker.say(team, "notice"))
	accepted(t, speaker.say(team, `<at user_id="`+narrow.OpenID(speaker.App)+`"></at> ping`))
	accepted(t, speaker.send(team, "interactive", card(md("private words"))))
	equal(t, []int{speaker.Unacked(), full.Unacked(), narrow.Unacked()}, []int{2, 5, 2})

	in := full.listen()
	for range 5 {
		if e := receive(t, in); *e.Message.MessageType == "interactive" {
			equal(t, *e.Sender.SenderType, "bot")
			equal(t, strings.Contains(*e.Message.Content, "private words"), false)
		}
	}
}

func TestFailedEventsComeAgain(t *testing.T) {
	b, alice, dm := setup(t, ft.WithRedelivery(time.Millisecond), ft.WithAckTimeout(50*time.Millisecond))
	var attempts atomic.Int32
	b.connect(events().OnP2MessageReceiveV1(func(context.Context, *larkim.P2MessageReceiveV1) error {
		switch attempts.Add(1) {
		case 1:
			return errors.New("the SDK acks with 500")
		case 2:
			panic("the SDK sends no ack")
		}
		return nil
	}))
	dm.Say(alice, "hello").WaitAck()
	if n := attempts.Load(); n < 3 {
		t.Errorf("acknowledged after %d attempts", n)
	}
}

func TestRedeliverAndRecall(t *testing.T) {
	b, alice, dm := setup(t, patient)
	in, recalled := make(inbox, 2), make(chan string, 1)
	b.connect(in.dispatcher().OnP2MessageRecalledV1(func(_ context.Context, e *larkim.P2MessageRecalledV1) error {
		recalled <- *e.Event.MessageId
		return nil
	}))
	m := dm.Say(alice, "hello").WaitAck().Redeliver().WaitAck().Recall().WaitAck()
	equal(t, len(in), 2)
	equal(t, receive(t, recalled), m.ID)
	equal(t, b.reply(m.ID, "late", false).Code, ft.CodeRecalled)
}

func TestEventsOutliveASocket(t *testing.T) {
	b, alice, dm := setup(t, patient, ft.WithPingInterval(time.Second))
	ended := b.connect(events())
	b.SilenceSockets()
	swallowed := dm.Say(alice, "swallowed")
	in := make(inbox, 8)
	second := b.connect(in.dispatcher())
	swallowed.WaitAck()
	equal(t, *receive(t, in).Message.MessageId, swallowed.ID)

	b.DropSockets()
	receive(t, ended)
	receive(t, second)
	kept := dm.Say(alice, "kept")
	b.LoseEventsWhileOffline(true)
	lost := dm.Say(alice, "lost")
	b.connect(in.dispatcher())
	kept.WaitAck()
	equal(t, []any{lost.Acked(), b.Unacked(), len(in)}, []any{false, 0, 1})
}

func TestEachEventGoesToOneSocket(t *testing.T) {
	b, alice, dm := setup(t, patient)
	first, second := b.listen(), b.listen()
	for i := range 40 {
		dm.Say(alice, strconv.Itoa(i))
	}
	b.s.Wait("all acks", func() bool { return b.Unacked() == 0 })
	if len(first) == 0 || len(second) == 0 || len(first)+len(second) != 40 {
		t.Errorf("the sockets got %d and %d of 40 events", len(first), len(second))
	}
}

func TestSocketNeedsTheSecret(t *testing.T) {
	b, _, _ := setup(t)
	contains(t, b.socket("wrong", events()).Start(t.Context()).Error(), "1000040345")
	b.s.FailNext(1, ft.Fault{Code: 1000040351}, ft.Connect)
	contains(t, b.socket(b.Secret, events()).Start(t.Context()).Error(), "1000040351")
}

func TestMembershipEvents(t *testing.T) {
	b, alice, _ := setup(t, patient)
	seen := make(chan string, 1)
	b.connect(events().OnP2ChatMemberBotAddedV1(func(_ context.Context, e *larkim.P2ChatMemberBotAddedV1) error {
		seen <- "added by " + *e.Event.OperatorId.OpenId
		return nil
	}).OnP2ChatMemberBotDeletedV1(func(_ context.Context, e *larkim.P2ChatMemberBotDeletedV1) error {
		seen <- "removed from " + *e.Event.ChatId
		return nil
	}))
	team := b.s.Group("team", alice)
	team.SetID("oc_team")
	alice.SetOpenID(b.App, "ou_alice")
	team.Add(b)
	equal(t, receive(t, seen), "added by ou_alice")
	equal(t, b.say(team, "hello").Code, 0)
	team.Remove(b)
	equal(t, receive(t, seen), "removed from oc_team")
	equal(t, b.say(team, "hello").Code, ft.CodeNotInChat)
}

// BenchmarkRoundTrip times a message, its ack, a reply and the wait for it, among 200 chats.
func BenchmarkRoundTrip(tb *testing.B) {
	b, alice, _ := setup(tb, patient, ft.WithoutRateLimits())
	in := b.listen()
	chats := make([]*ft.Chat, 200)
	for i := range chats {
		chats[i] = b.s.Group("team", alice, b)
	}
	for i := 0; tb.Loop(); i++ {
		chat, answer := chats[i%len(chats)], "answer "+strconv.Itoa(i)
		chat.Say(alice, "request").WaitAck()
		accepted(tb, b.reply(*(<-in).Message.MessageId, answer, false))
		chat.WaitAnswer(answer)
	}
}
