package feishu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"fcb/feishu/api"
	"fcb/feishu/state"
	"fcb/runner"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// command runs a slash command from an allowed sender.
func (b *bot) command(ctx context.Context, m *message, role state.Role, name string) error {
	if m.stale() {
		return b.offer(ctx, m)
	}
	switch name {
	case "whoami":
		title := b.draw.RoleAllowed
		if role == state.Owner {
			title = b.draw.RoleOwner
		}
		return b.say(ctx, m, fmt.Sprintf(b.draw.WhoAmI, m.Route.Asker, title, m.Route.Chat, m.Session))
	case "allow", "deny":
		if role != state.Owner {
			return b.say(ctx, m, b.draw.OwnersOnly)
		}
		return b.setAccess(ctx, m, name == "allow")
	}
	input := b.newInput(m, role)
	input.Text = m.Command
	reply, err := b.engine.Execute(ctx, input)
	if refusal, ok := errors.AsType[runner.Refusal](err); ok {
		reply.Text = string(refusal)
	} else if err != nil && ctx.Err() != nil {
		return err
	} else if err != nil {
		reply.Text = fmt.Sprintf(b.draw.CommandFailed, err)
	}
	return b.finish(ctx, m, reply.Notice, nil)
}

// offer answers an old command with a button, if one can stand for it.
func (b *bot) offer(ctx context.Context, m *message) error {
	const maxButtonText = 500
	notice := turn.Notice{Text: fmt.Sprintf(b.draw.OldCommand, strings.Fields(m.Command)[0])}
	if len(m.Mentions) == 0 && len(m.Command) <= maxButtonText && b.engine.Mask(m.Command) == m.Command {
		notice.Text = fmt.Sprintf(b.draw.OldCommand, m.Command)
		notice.Actions = []turn.Action{{Label: b.draw.RunNow, Text: m.Command}}
	}
	return b.finish(ctx, m, notice, nil)
}

func (b *bot) pair(ctx context.Context, m *message, args []string) error {
	user := m.Route.Asker
	paired, heard := b.gate.pair(user, strings.Join(args, ""))
	switch {
	case paired:
		b.log.Info("paired", "owner", user)
		return b.grant(ctx, m, b.draw.Paired, state.Grant{ID: user, Role: state.Owner})
	case heard:
		return b.say(ctx, m, b.draw.PairWrong)
	case !m.Addressed: // the code is for another bot in the group
		return b.say(ctx, m, "")
	case b.gate.role(user, m.Route.Chat) == state.Denied:
		return b.refuse(ctx, m)
	}
	return b.say(ctx, m, b.draw.PairTaken)
}

// setAccess runs /allow and /deny.
func (b *bot) setAccess(ctx context.Context, m *message, allow bool) error {
	targets := accessTargets(m)
	if len(targets) == 0 {
		return b.say(ctx, m, b.draw.AccessUsage)
	}
	role, outcome := state.Denied, b.draw.NowDenied
	if allow {
		role, outcome = state.Allowed, b.draw.NowAllowed
	}
	var grants []state.Grant
	var lines []string
	for _, id := range targets {
		if who := cmp.Or(b.names.cached(id), id); b.gate.role(id, "") == state.Owner {
			lines = append(lines, fmt.Sprintf(b.draw.OwnerStays, who))
		} else {
			grants, lines = append(grants, state.Grant{ID: id, Role: role}), append(lines, fmt.Sprintf(outcome, who))
		}
	}
	return b.grant(ctx, m, strings.Join(lines, "\n"), grants...)
}

// accessTargets lists whom a command names. A word that it does not understand
// makes it name nobody: a mistyped user must not open the whole group.
func accessTargets(m *message) (ids []string) {
	// People choose their own names, so an id inside one names nobody.
	var names []string
	longestFirst := func(a, b api.Mention) int { return len(b.Name) - len(a.Name) }
	for _, mention := range slices.SortedStableFunc(slices.Values(m.Mentions), longestFirst) {
		names = append(names, "@"+strings.TrimSpace(cmp.Or(mention.Name, mention.ID)), " ")
	}
	unnamed := strings.NewReplacer(names...).Replace(m.Command)
	for _, mention := range m.Mentions {
		if !mention.Bot {
			ids = append(ids, mention.ID)
		}
	}
	_, args, _ := runner.ParseCommand(unnamed)
	for _, arg := range args {
		switch {
		case api.IsUser(arg) || strings.HasPrefix(arg, "oc_"):
			ids = append(ids, arg)
		case len(m.Mentions) == 0:
			return nil
		}
	}
	if bare := len(strings.Fields(m.Command)) == 1; bare && len(ids) == 0 && m.Route.Group {
		return []string{m.Route.Chat}
	}
	return ids
}

// grant changes the gate before the reply can be seen, and so before anyone acts on it.
func (b *bot) grant(ctx context.Context, m *message, reply string, grants ...state.Grant) error {
	b.gate.grant(grants...)
	return b.finish(ctx, m, turn.Notice{Text: reply}, func(tx *store.Tx) error {
		for _, g := range grants {
			if err := state.SaveGrant(tx, b.AppID, g); err != nil {
				return err
			}
		}
		return nil
	})
}
