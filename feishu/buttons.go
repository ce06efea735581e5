package feishu

import (
	"context"
	"errors"

	"fcb/feishu/api"
	"fcb/feishu/card"
	"fcb/feishu/internal/access"
	"fcb/feishu/internal/bot"
	"fcb/feishu/internal/delivery"
	"fcb/feishu/internal/intake"
	"fcb/feishu/state"
	"fcb/runner"
)

// buttons takes clicks through the gate to whoever they concern.
type buttons struct {
	bot      *bot.Bot
	gate     *access.Gate
	engine   engine
	intake   *intake.Intake
	delivery *delivery.Delivery
}

// answer handles a click. Feishu waits 3 s and never sends it again, so nothing here waits for a call.
func (b *buttons) answer(ctx context.Context, raw api.Click) api.Response {
	respond := b.delivery.Clicks.Begin(raw.Message)
	failure := b.gate.Refusal(b.bot.Draw().Chat, raw.User)
	if role := b.gate.Role(raw.User, raw.Chat); role != state.Denied {
		failure = b.explain(b.press(ctx, raw, role))
	}
	if failure != "" {
		return api.Response{Toast: failure, Failed: true, Card: respond()}
	}
	return api.Response{Toast: b.bot.Draw().ClickTaken, Card: respond()}
}

func (b *buttons) explain(err error) string {
	refusal, refused := errors.AsType[runner.Refusal](err)
	switch {
	case err == nil:
		return ""
	case errors.Is(err, runner.ErrStale), errors.Is(err, card.ErrUnknownButton):
		return b.bot.Draw().ClickStale
	case errors.Is(err, delivery.ErrOwnersOnly):
		return b.bot.Draw().OwnersOnly
	case errors.Is(err, card.ErrIncomplete):
		return b.bot.Draw().ClickIncomplete
	case refused:
		return string(refusal)
	}
	b.bot.Log.Warn("a click failed", "error", err)
	return b.bot.Draw().ClickFailed
}

func (b *buttons) press(ctx context.Context, raw api.Click, role state.Role) error {
	click, err := card.DecodeClick(raw.Value, raw.Form)
	if err != nil {
		return err
	}
	if click.Card != "" {
		open, err := state.FindCard(ctx, b.bot.DB, click.Card)
		if err != nil {
			return err
		}
		click.Session, click.Turn = open.Session, open.Turn
	}
	key, err := runner.ParseKey(click.Session)
	switch {
	case err != nil || b.bot.Ignores(key.Chat, key.Place == runner.Group):
		return card.ErrUnknownButton
	case key.Chat != raw.Chat && click.Op == card.OpSend && !b.isOriginal(ctx, raw): // its answer would go to the wrong chat
		return card.ErrUnknownButton
	case (key.Chat != raw.Chat || !b.bot.Serves(click.Session)) && role != state.Owner:
		return delivery.ErrOwnersOnly
	case click.Op == card.OpStop:
		return b.engine.Interrupt(ctx, click.Session, click.Turn)
	case click.Op == card.OpDecide:
		return b.delivery.Prompts.Decide(ctx, raw, role, click)
	}
	return b.intake.Receiver.Press(ctx, raw, key, click.Value)
}

// isOriginal reports a click on a card where the bot has sent it, and not on one that was forwarded.
func (b *buttons) isOriginal(ctx context.Context, raw api.Click) bool {
	to, _ := state.SentTo(ctx, b.bot.DB, raw.Message) // in doubt, it is not
	return to == raw.Chat || to == raw.User
}
