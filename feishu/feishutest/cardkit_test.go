package feishutest_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/larksuite/oapi-sdk-go/v3/event/dispatcher/callback"
	kit "github.com/larksuite/oapi-sdk-go/v3/service/cardkit/v1"

	ft "fcb/feishu/feishutest"
)

// entity writes to one CardKit card. Its methods return Feishu's code.
type entity struct {
	*bot
	id       string
	sequence int
	uuid     *string
}

func (b *bot) create(content string) *entity {
	resp := must(b.api.Cardkit.V1.Card.Create(b.t.Context(), kit.NewCreateCardReqBuilder().
		Body(kit.NewCreateCardReqBodyBuilder().Type("card_json").Data(content).Build()).Build()))
	equal(b.t, resp.Msg, "success")
	return &entity{bot: b, id: *resp.Data.CardId}
}

func (e *entity) reference() string { return `{"type":"card","data":{"card_id":"` + e.id + `"}}` }

func (e *entity) next() *int {
	e.sequence++
	return new(e.sequence)
}

func (e *entity) stream(id, content string) int {
	return must(e.api.Cardkit.V1.CardElement.Content(e.t.Context(), kit.NewContentCardElementReqBuilder().CardId(e.id).ElementId(id).
		Body(&kit.ContentCardElementReqBody{Content: &content, Sequence: e.next(), Uuid: e.uuid}).Build())).Code
}

func (e *entity) settings(settings string) int {
	return must(e.api.Cardkit.V1.Card.Settings(e.t.Context(), kit.NewSettingsCardReqBuilder().CardId(e.id).
		Body(&kit.SettingsCardReqBody{Settings: &settings, Sequence: e.next()}).Build())).Code
}

func (e *entity) update(content string) int {
	return must(e.api.Cardkit.V1.Card.Update(e.t.Context(), kit.NewUpdateCardReqBuilder().CardId(e.id).
		Body(&kit.UpdateCardReqBody{Card: &kit.Card{Type: new("card_json"), Data: &content}, Sequence: e.next()}).Build())).Code
}

func (e *entity) batch(actions ...string) int {
	return must(e.api.Cardkit.V1.Card.BatchUpdate(e.t.Context(), kit.NewBatchUpdateCardReqBuilder().CardId(e.id).
		Body(&kit.BatchUpdateCardReqBody{Actions: new("[" + strings.Join(actions, ",") + "]"), Sequence: e.next()}).Build())).Code
}

func TestStreaming(t *testing.T) {
	b, _, dm := setup(t, ft.WithoutRateLimits())
	e := b.create(streaming(named("answer", "…")))
	accepted(t, b.send(dm, "interactive", e.reference()))
	contains(t, b.send(dm, "interactive", e.reference()).Msg, "ErrCode: 200780")

	e.uuid = new("u1")
	equal(t, e.stream("answer", "Hel"), 0)
	equal(t, e.stream("answer", "Hello"), ft.CodeUUIDReused)
	e.uuid, e.sequence = nil, 0
	equal(t, e.stream("answer", "Hello"), ft.CodeBadSequence)
	equal(t, e.stream("missing", "Hello"), 300313)
	equal(t, e.stream("answer", ""), ft.CodeBadField)
	equal(t, e.stream("answer", "![x](/tmp/x.png)"), 200570)
	equal(t, e.stream("answer", strings.Repeat("x", 31<<10)), ft.CodeCardTooLarge)
	equal(t, (&entity{bot: newBot(t, b.s, "other"), id: e.id}).stream("answer", "mine"), 300311)
	m := dm.WaitText("Hel")
	equal(t, []any{m.Text, m.Streaming, len(m.Writes)}, []any{"Hel", true, 2})

	equal(t, e.settings(`{"config":{"streaming_mode":false,"summary":{"content":"done"}}}`), 0)
	equal(t, m.Wait("the end", func(m ft.Message) bool { return !m.Streaming }).Summary, "done")
	equal(t, e.stream("answer", "Hello"), ft.CodeStreamClosed)
}

func TestAStaleWriteIsAFaultUnlessItWasGivenUpAndOvertaken(t *testing.T) {
	for name, c := range map[string]struct {
		sequence int
		givenUp  bool
		faults   int
	}{
		"given up, and overtaken":        {sequence: 2, givenUp: true},
		"still waited for":               {sequence: 2, faults: 1},
		"given up, with the last number": {sequence: 3, givenUp: true, faults: 1},
		"given up, with an older one":    {sequence: 1, givenUp: true, faults: 1},
	} {
		t.Run(name, func(t *testing.T) {
			b, _, _ := setup(t, ft.WithoutRateLimits())
			e := b.create(streaming(named("answer", "…")))
			equal(t, e.stream("answer", "H"), 0)
			e.next() // the card never gets number 2 in time
			equal(t, e.stream("answer", "Hello"), 0)

			ctx, hangUp := context.WithCancel(t.Context())
			defer hangUp()
			sent := make(chan struct{})
			if c.givenUp {
				b.s.Intercept(func(ft.Call) ft.Fault {
					hangUp()
					return ft.Fault{Hold: sent}
				})
			}
			_, err := e.api.Cardkit.V1.CardElement.Content(ctx, kit.NewContentCardElementReqBuilder().CardId(e.id).ElementId("answer").
				Body(&kit.ContentCardElementReqBody{Content: new("Hel"), Sequence: &c.sequence}).Build())
			close(sent)
			equal(t, err != nil, c.givenUp)
			b.s.Wait("the late write", func() bool { return len(b.s.Calls(ft.StreamContent)) == 3 })
			equal(t, b.s.Calls(ft.StreamContent)[2].Err.Code, ft.CodeBadSequence)
			equal(t, len(b.s.Refusals()), c.faults)
		})
	}
}

func TestStreamsLastTenMinutes(t *testing.T) {
	const reopen = `{"config":{"streaming_mode":true}}`
	b, _, dm := setup(t, ft.WithoutRateLimits())
	e := b.create(streaming(named("answer", "…")))
	accepted(t, b.send(dm, "interactive", e.reference()))
	b.s.Advance(8 * time.Minute)
	equal(t, e.settings(reopen), 0)
	b.s.Advance(8 * time.Minute)
	equal(t, []int{e.stream("answer", "a"), e.update(streaming(named("answer", "b")))}, []int{0, 0})
	b.s.Advance(2 * time.Minute)
	equal(t, []int{e.stream("answer", "c"), e.stream("answer", "d")}, []int{ft.CodeStreamTimeout, ft.CodeStreamClosed})
	equal(t, []int{e.settings(reopen), e.stream("answer", "e")}, []int{0, 0})
	b.s.ExpireStreams()
	equal(t, []int{e.stream("answer", "f"), e.update(card(md("final")))}, []int{ft.CodeStreamTimeout, 0})
	dm.WaitAnswer("final")
}

func TestWritesPerCardAreLimited(t *testing.T) {
	b, _, _ := setup(t)
	e := b.create(streaming(named("answer", "…")))
	admitted, code := firstRefusal(t, func() int { return e.stream("answer", "x") })
	equal(t, []any{admitted >= 10, code}, []any{true, ft.CodeTooFrequent})
}

func TestPartialWrites(t *testing.T) {
	b, _, dm := setup(t, ft.WithoutRateLimits())
	sent := b.send(dm, "interactive", card(named("a", "A"), `{"tag":"collapsible_panel","element_id":"panel","elements":[`+named("b", "B")+`]}`))
	converted := must(b.api.Cardkit.V1.Card.IdConvert(t.Context(), kit.NewIdConvertCardReqBuilder().
		Body(&kit.IdConvertCardReqBody{MessageId: sent.Data.MessageId}).Build()))
	e, elements := &entity{bot: b, id: *converted.Data.CardId}, b.api.Cardkit.V1.CardElement
	shows := func(text, folded string) {
		t.Helper()
		m := dm.BotMessages()[0]
		equal(t, []string{m.Text, m.Folded}, []string{text, folded})
	}

	accepted(t, must(elements.Create(t.Context(), kit.NewCreateCardElementReqBuilder().CardId(e.id).Body(&kit.CreateCardElementReqBody{
		Type: new("insert_after"), TargetElementId: new("a"), Elements: new("[" + named("c", "C") + "]"), Sequence: e.next(),
	}).Build())))
	accepted(t, must(elements.Patch(t.Context(), kit.NewPatchCardElementReqBuilder().CardId(e.id).ElementId("b").
		Body(&kit.PatchCardElementReqBody{PartialElement: new(`{"content":"B2"}`), Sequence: e.next()}).Build())))
	shows("A\nC", "B2")
	accepted(t, must(elements.Update(t.Context(), kit.NewUpdateCardElementReqBuilder().CardId(e.id).ElementId("c").
		Body(&kit.UpdateCardElementReqBody{Element: new(named("c", "C2")), Sequence: e.next()}).Build())))
	accepted(t, must(elements.Delete(t.Context(), kit.NewDeleteCardElementReqBuilder().CardId(e.id).ElementId("a").
		Body(&kit.DeleteCardElementReqBody{Sequence: e.next()}).Build())))
	shows("C2", "B2")

	add := func(where, target, element string) string {
		return `{"action":"add_elements","params":{"type":"` + where + `","target_element_id":"` + target + `","elements":[` + element + `]}}`
	}
	equal(t, e.batch(add("append", "panel", md("D")), add("append", "", md("E")), add("insert_before", "c", md("F"))), 0)
	shows("F\nC2\nE", "B2\nD")
	equal(t, e.batch(add("append", "", named("c", "twin"))), 300301)
	equal(t, e.batch(`{"action":"partial_update_element","params":{"element_id":"c","partial_element":{"tag":"hr"}}}`), 300312)
	equal(t, e.batch(add("append", "", md("G")), `{"action":"delete_elements","params":{"element_ids":["a"]}}`), 300314)
	shows("F\nC2\nE", "B2\nD")
}

type clickResponse = *callback.CardActionTriggerResponse

func (b *bot) onClick(handle func(*callback.CardActionTriggerRequest) clickResponse) {
	b.connect(events().OnP2CardActionTrigger(func(_ context.Context, e *callback.CardActionTriggerEvent) (clickResponse, error) {
		return handle(e.Event), nil
	}))
}

const allow = `"behaviors":[{"type":"callback","value":{"do":"allow"}}]`

func TestClicks(t *testing.T) {
	b, alice, dm := setup(t, patient)
	e := b.create(card(button("Allow once", allow),
		`{"tag":"select_static","options":[{"text":{"tag":"plain_text","content":"Blue"},"value":"b"}]}`,
		`{"tag":"form","name":"f","elements":[{"tag":"input","name":"why","required":true},`+
			button("Send", `"name":"send","form_action_type":"submit"`)+`]}`))
	accepted(t, b.send(dm, "interactive", e.reference()))
	clicks, during := make(chan *callback.CardActionTriggerRequest, 1), make(chan int, 1)
	b.onClick(func(click *callback.CardActionTriggerRequest) clickResponse {
		clicks <- click
		if click.Action.Value["do"] != "allow" {
			return nil
		}
		during <- e.update(card(md("too early")))
		return &callback.CardActionTriggerResponse{
			Toast: &callback.Toast{Type: "success", Content: "Allowed"},
			Card:  &callback.Card{Type: "raw", Data: json.RawMessage(card(md("decided")))},
		}
	})

	m := dm.WaitButton("Allow")
	equal(t, m.Click(alice, "Allow"), ft.Toast{Type: "success", Content: "Allowed"})
	click := <-clicks
	equal(t, []string{click.Operator.OpenID, click.Context.OpenMessageID, click.Context.OpenChatID}, []string{alice.OpenID(b.App), m.ID, dm.ID})
	equal(t, []any{<-during, m.Now().Text}, []any{ft.CodeClickPending, "decided"})
	equal(t, e.update(card(md("afterwards"))), 0)

	_, err := m.TrySubmit(alice, "Send", nil)
	contains(t, err.Error(), `"why" is required`)
	equal(t, m.Submit(alice, "Send", ft.Values{"why": "because"}), ft.Toast{})
	equal(t, (<-clicks).Action.FormValue["why"], any("because"))
	m.Choose(alice, "Blue")
	equal(t, (<-clicks).Action.Option, "b")
}

func TestAnUnansweredClickIsLost(t *testing.T) {
	b, alice, dm := setup(t, ft.WithAckTimeout(10*time.Millisecond))
	accepted(t, b.send(dm, "interactive", card(button("Stop", allow))))
	b.connect(events())
	for _, outage := range []func(){b.SilenceSockets, b.DropSockets} {
		outage()
		_, err := dm.WaitButton("Stop").TrySubmit(alice, "Stop", nil)
		equal(t, []any{errors.Is(err, ft.ErrNoResponse), b.Unacked()}, []any{true, 0})
	}
}
