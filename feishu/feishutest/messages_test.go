package feishutest_test

import (
	"bytes"
	"encoding/json"
	"image"
	"image/png"
	"io"
	"strconv"
	"strings"
	"testing"
	"time"

	larkcontact "github.com/larksuite/oapi-sdk-go/v3/service/contact/v3"
	larkim "github.com/larksuite/oapi-sdk-go/v3/service/im/v1"

	ft "fcb/feishu/feishutest"
)

func TestUUIDHoldsForAnHour(t *testing.T) {
	b, _, dm := setup(t)
	b.s.FailNext(1, ft.Fault{LoseResponse: true}, ft.SendMessage)
	_, _ = b.trySend(dm, "text", text("once"), "u1")
	again := must(b.trySend(dm, "text", text("once"), "u1"))
	equal(t, len(dm.BotMessages()), 1)
	equal(t, *again.Data.MessageId, dm.BotMessages()[0].ID)

	b.s.Advance(time.Hour)
	accepted(t, must(b.trySend(dm, "text", text("once"), "u1")))
	equal(t, len(dm.BotMessages()), 2)
}

func TestSendToAPersonOrAForeignChat(t *testing.T) {
	b, alice, dm := setup(t)
	to := func(id string) int {
		return must(b.api.Im.Message.Create(t.Context(), larkim.NewCreateMessageReqBuilder().ReceiveIdType("open_id").
			Body(larkim.NewCreateMessageReqBodyBuilder().ReceiveId(id).MsgType("text").Content(text("hi")).Build()).Build())).Code
	}
	equal(t, to(alice.OpenID(b.App)), 0)
	dm.WaitText("hi")
	equal(t, to(alice.OpenID(b.s.NewApp("other"))), 99992361)
	equal(t, b.say(b.s.Group("closed", alice), "hi").Code, ft.CodeNotInChat)
}

func TestEditPatchDelete(t *testing.T) {
	b, alice, dm := setup(t)
	edit := func(id, s string) int {
		return must(b.api.Im.Message.Update(t.Context(), larkim.NewUpdateMessageReqBuilder().MessageId(id).
			Body(larkim.NewUpdateMessageReqBodyBuilder().MsgType("text").Content(text(s)).Build()).Build())).Code
	}
	patch := func(id, s string) int {
		return must(b.api.Im.Message.Patch(t.Context(), larkim.NewPatchMessageReqBuilder().MessageId(id).
			Body(larkim.NewPatchMessageReqBodyBuilder().Content(card(md(s))).Build()).Build())).Code
	}
	plain, rich := *b.say(dm, "v0").Data.MessageId, *b.send(dm, "interactive", card(md("old"))).Data.MessageId
	for i := range 20 {
		equal(t, edit(plain, "v"+strconv.Itoa(i+1)), 0)
	}
	equal(t, edit(plain, "v21"), ft.CodeTooManyEdits)
	equal(t, len(dm.WaitText("v20").Writes), 21)
	equal(t, edit(dm.Say(alice, "mine").ID, "yours"), ft.CodeNoPermission)
	equal(t, patch(plain, "new"), ft.CodeBadContent)
	equal(t, patch(rich, "new"), 0)
	writes := dm.WaitText("new").Writes
	equal(t, []string{writes[0].Text, string(writes[1].Via)}, []string{"old", string(ft.PatchMessage)})

	accepted(t, must(b.api.Im.Message.Delete(t.Context(), larkim.NewDeleteMessageReqBuilder().MessageId(rich).Build())))
	equal(t, patch(rich, "newer"), ft.CodeRecalled)
	equal(t, len(dm.BotMessages()), 1)
}

func (b *bot) list(req *larkim.ListMessageReqBuilder) (ids []string) {
	for pages := must(b.api.Im.Message.ListByIterator(b.t.Context(), req.PageSize(2).Build())); ; {
		ok, m, err := pages.Next()
		if equal(b.t, err, nil); !ok {
			return ids
		}
		ids = append(ids, *m.MessageId)
	}
}

func container(kind, id string) *larkim.ListMessageReqBuilder {
	return larkim.NewListMessageReqBuilder().ContainerIdType(kind).ContainerId(id)
}

func TestHistory(t *testing.T) {
	b, alice, _ := setup(t)
	team := b.s.Group("team", alice, b)
	old := team.Say(alice, "old", ft.SentAt(time.Now().Add(-2*time.Hour)))
	root, last := team.Say(alice, "root"), team.Say(alice, "last", ft.Quoting(old))
	opened := b.reply(root.ID, "in a topic", true).Data
	inside := team.Say(alice, "inside", ft.InTopic(root))
	equal(t, []string{inside.ThreadID, inside.ReplyTo, *opened.Sender.SenderType}, []string{*opened.ThreadId, root.ID, "app"})

	equal(t, b.list(container("chat", team.ID)), []string{old.ID, root.ID, last.ID})
	hourAgo := strconv.FormatInt(time.Now().Add(-time.Hour).Unix(), 10)
	equal(t, b.list(container("chat", team.ID).StartTime(hourAgo).SortType("ByCreateTimeDesc")), []string{last.ID, root.ID})
	equal(t, b.list(container("thread", inside.ThreadID)), []string{root.ID, *opened.MessageId, inside.ID})

	b.Revoke(ft.ScopeGroupMessages)
	equal(t, must(b.api.Im.Message.List(t.Context(), container("chat", team.ID).Build())).Code, ft.CodeNoPermission)
}

func TestRESTNamesAMentionedBotEitherWay(t *testing.T) {
	b, alice, dm := setup(t)
	equal(t, *b.get(dm.Say(alice, "hi", ft.Mention(b)).ID, "")[0].Mentions[0].Id, b.ID)
	b, alice, dm = setup(t, ft.WithOpenIDMentions())
	equal(t, *b.get(dm.Say(alice, "hi", ft.Mention(b)).ID, "")[0].Mentions[0].Id, b.OpenID(b.App))
}

func TestTopicGroup(t *testing.T) {
	b, alice, _ := setup(t)
	forum := b.s.TopicGroup("forum", alice, b)
	topic := forum.Say(alice, "question")
	equal(t, *b.reply(topic.ID, "answer", false).Data.ThreadId, topic.ThreadID)
	if other := *b.say(forum, "notice").Data.ThreadId; other == topic.ThreadID {
		t.Error("a plain send stayed in the topic")
	}
	chat := must(b.api.Im.Chat.Get(t.Context(), larkim.NewGetChatReqBuilder().ChatId(forum.ID).Build())).Data
	equal(t, []string{*chat.Name, *chat.ChatMode, *chat.UserCount}, []string{"forum", "topic", "1"})
}

func (b *bot) get(id, cardFormat string) []*larkim.Message {
	return must(b.api.Im.Message.Get(b.t.Context(),
		larkim.NewGetMessageReqBuilder().MessageId(id).CardMsgContentType(cardFormat).Build())).Data.Items
}

func (b *bot) download(id, key, kind string) *larkim.GetMessageResourceResp {
	return must(b.api.Im.MessageResource.Get(b.t.Context(),
		larkim.NewGetMessageResourceReqBuilder().MessageId(id).FileKey(key).Type(kind).Build()))
}

func key(content string) string {
	var keys struct {
		Image string `json:"image_key"`
		File  string `json:"file_key"`
	}
	must(0, json.Unmarshal([]byte(content), &keys))
	return keys.Image + keys.File
}

func picture(width int) []byte {
	var b bytes.Buffer
	must(0, png.Encode(&b, image.NewGray(image.Rect(0, 0, width, 1))))
	return b.Bytes()
}

func TestReadingWhatPeopleSend(t *testing.T) {
	b, alice, dm := setup(t)
	file := dm.Send(alice, ft.File("报告.json", []byte(`{"code":1}`)))
	got := b.download(file.ID, key(file.Content), "file")
	equal(t, []string{got.FileName, string(must(io.ReadAll(got.File)))}, []string{"报告.json", `{"code":1}`})
	equal(t, b.download(file.ID, key(file.Content), "image").Code, 234003)

	photo := dm.Send(alice, ft.Image(picture(1)))
	equal(t, must(io.ReadAll(b.download(photo.ID, key(photo.Content), "image").File)), picture(1))
	contains(t, dm.Send(alice, ft.Audio([]byte("ogg"))).Content, `"duration"`)

	post := dm.Send(alice, ft.Post("T", []ft.Span{{Text: "see "}, {Text: "it", Href: "https://a.example"}}), ft.Mention(b))
	equal(t, *b.get(post.ID, "")[0].Body.Content, `{"title":"T","content":[[{"tag":"at","user_id":"@_user_1","user_name":"shop"}],`+
		`[{"tag":"text","text":"see "},{"tag":"a","text":"it","href":"https://a.example"}]]}`)

	inner := dm.Send(alice, ft.Forward(photo))
	items := b.get(dm.Send(alice, ft.Forward(file, inner)).ID, "")
	equal(t, len(items), 4)
	equal(t, []string{*items[1].UpperMessageId, *items[3].UpperMessageId}, []string{*items[0].MessageId, *items[2].MessageId})
	equal(t, b.download(*items[3].MessageId, key(photo.Content), "image").Code, 234043)

	quoted := *b.send(dm, "interactive", card(md("words"))).Data.MessageId
	equal(t, strings.Contains(*b.get(quoted, "")[0].Body.Content, "words"), false)
	equal(t, *b.get(quoted, "user_card_content")[0].Body.Content, card(md("words")))
}

func TestUploads(t *testing.T) {
	b, _, dm := setup(t)
	upload := func(data []byte) *larkim.CreateImageResp {
		return must(b.api.Im.Image.Create(t.Context(), larkim.NewCreateImageReqBuilder().
			Body(larkim.NewCreateImageReqBodyBuilder().ImageType("message").Image(bytes.NewReader(data)).Build()).Build()))
	}
	equal(t, []int{upload(nil).Code, upload([]byte("text")).Code, upload(picture(12001)).Code, upload(make([]byte, 10<<20+1)).Code},
		[]int{234010, 234011, 234039, 234006})
	imageKey := *upload(picture(2)).Data.ImageKey
	equal(t, b.send(dm, "interactive", card(md("![x]("+imageKey+")"))).Code, 0)
	accepted(t, b.send(dm, "image", `{"image_key":"`+imageKey+`"}`))

	file := must(b.api.Im.File.Create(t.Context(), larkim.NewCreateFileReqBuilder().
		Body(larkim.NewCreateFileReqBodyBuilder().FileType("stream").FileName("a.txt").File(strings.NewReader("hi")).Build()).Build()))
	accepted(t, b.send(dm, "file", `{"file_key":"`+*file.Data.FileKey+`"}`))
	shown := dm.BotMessages()
	equal(t, shown[1].Data, picture(2))
	equal(t, []string{shown[2].FileName, string(shown[2].Data)}, []string{"a.txt", "hi"})
}

func TestNamesAndScopes(t *testing.T) {
	b, alice, _ := setup(t)
	names := func() *larkcontact.BasicBatchUserResp {
		return must(b.api.Contact.User.BasicBatch(t.Context(), larkcontact.NewBasicBatchUserReqBuilder().
			Body(&larkcontact.BasicBatchUserReqBody{UserIds: []string{alice.OpenID(b.App), "ou_nobody"}}).Build()))
	}
	granted := func() (all string) {
		for _, scope := range must(b.api.Application.Scope.List(t.Context())).Data.Scopes {
			all += *scope.ScopeName + " "
		}
		return all
	}
	users := names().Data.Users
	equal(t, []any{len(users), *users[0].Name}, []any{1, "Alice"})
	contains(t, granted(), ft.ScopeNames)
	b.Revoke(ft.ScopeNames)
	equal(t, names().Code, ft.CodeNoScope)
	equal(t, strings.Contains(granted(), ft.ScopeNames), false)
}
