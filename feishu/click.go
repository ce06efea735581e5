package feishu

import (
	"cmp"
	"context"
	"errors"
	"time"

	"fcb/feishu/api"
	"fcb/feishu/card"
	"fcb/feishu/inbound"
	"fcb/feishu/state"
	"fcb/runner"
)

var errOwnersOnly = errors.New("only an owner may")

// click answers a pressed button. Feishu waits 3 s and never sends it again, so
// nothing here waits for a call: cards change later, through the engine's events.
func (b *bot) click(ctx context.Context, raw api.Click) api.Toast {
	b.noteEvent()
	role := b.gate.role(raw.User, raw.Chat)
	if role == state.Denied {
		return api.Toast{Text: b.refusal(raw.User), Failed: true}
	}
	switch err := b.press(ctx, raw, role); {
	case err == nil:
		return api.Toast{Text: b.draw.ClickTaken}
	case errors.Is(err, runner.ErrStale), errors.Is(err, card.ErrUnknownButton):
		return api.Toast{Text: b.draw.ClickStale, Failed: true}
	case errors.Is(err, errOwnersOnly):
		return api.Toast{Text: b.draw.OwnersOnly, Failed: true}
	case errors.Is(err, card.ErrIncomplete):
		return api.Toast{Text: b.draw.ClickIncomplete, Failed: true}
	default:
		if refusal, ok := errors.AsType[runner.Refusal](err); ok {
			return api.Toast{Text: string(refusal), Failed: true}
		}
		b.log.Warn("a click failed", "error", err)
		return api.Toast{Text: b.draw.ClickFailed, Failed: true}
	}
}

func (b *bot) press(ctx context.Context, raw api.Click, role state.Role) error {
	click, err := card.DecodeClick(raw.Value, raw.Form)
	if err != nil {
		return err
	}
	key, err := runner.ParseKey(click.Session)
	switch {
	case err != nil || b.ignores(key.Chat, key.Place == runner.Group):
		return card.ErrUnknownButton
	case key.Chat != raw.Chat && click.Op == card.OpSend: // a forwarded card, whose answer would go to the wrong chat
		return card.ErrUnknownButton
	case (key.Chat != raw.Chat || key.Project != b.project) && role != state.Owner:
		return errOwnersOnly
	case click.Op == card.OpStop:
		return b.engine.Interrupt(ctx, click.Session, click.Turn)
	case click.Op == card.OpDecide:
		return b.decide(ctx, click, raw.User, role)
	}
	// The id is the same for every press of one button, so only the first counts.
	fresh, err := b.accept(ctx, &message{
		ID: "click:" + stableID(raw.Message, click.Text), Session: click.Session, Sent: time.Now(), Addressed: true,
		Body: inbound.Typed(click.Text),
		Route: state.Route{
			App: b.AppID, Chat: raw.Chat, Group: key.Place == runner.Group, Message: raw.Message, Thread: key.Topic, Asker: raw.User,
		},
	}, nil)
	if err == nil && !fresh {
		return runner.ErrStale
	}
	return err
}

func (b *bot) decide(ctx context.Context, click card.Click, user string, role state.Role) error {
	b.mu.Lock()
	p := b.prompts[promptKey{click.Session, click.Prompt}]
	b.mu.Unlock()
	if p == nil {
		return runner.ErrStale
	}
	if p.Prompt.IsApproval() && role != state.Owner {
		return errOwnersOnly
	}
	decision, err := click.Decision(p.Prompt)
	if err != nil {
		return err
	}
	decision.By = cmp.Or(b.names.cached(user), user)
	return b.engine.Decide(ctx, click.Session, decision)
}
