package intake

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"fcb/feishu/internal/access"
	"fcb/feishu/internal/bot"
	"fcb/feishu/state"
	"fcb/runner"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// commands runs the slash commands that are about access, and hands the others to the engine.
type commands struct {
	bot        *bot.Bot
	gate       *access.Gate
	engine     Engine
	background *Background
	composer   *composer
	replies    *replies
}

// run runs a command from an allowed sender.
func (c *commands) run(ctx context.Context, in *inbox, m *message, role state.Role) error {
	draw := c.bot.Draw()
	c.bringHome(m, role)
	switch command := m.command(); {
	case in.recalled(m):
		return c.replies.ignore(ctx, m)
	case !m.Addressed && !m.InTask && runner.NeedsMention(m.Command):
		return c.askForMention(ctx, m)
	case runner.Stale(m.Sent):
		return c.offer(ctx, m)
	case command.Name == "whoami":
		title := draw.RoleAllowed
		if role == state.Owner {
			title = draw.RoleOwner
		}
		return c.replies.say(ctx, m, fmt.Sprintf(draw.WhoAmI, m.Route.Asker, title, m.Route.Chat, m.Session))
	case !command.ChatOnly:
		return c.execute(ctx, in, m, role)
	case command.Owners && role != state.Owner:
		return c.replies.say(ctx, m, draw.OwnersOnly)
	case command.Name == "allow":
		return c.setAccess(ctx, m, state.Allowed, draw.NowAllowed)
	}
	return c.setAccess(ctx, m, state.Denied, draw.NowDenied)
}

// bringHome is for a private chat that has gone over to a terminal's session. A command about the
// chat itself runs in the chat's own session, and so does any from someone who is no longer an owner.
func (c *commands) bringHome(m *message, role state.Role) {
	key, _ := runner.ParseKey(m.Session) // the router has found its project
	aboutChat := slices.Contains([]string{"project", "task", "tasks", "resume", "whoami"}, m.command().Name)
	if key.Chat != m.Route.Chat && (aboutChat || role != state.Owner) {
		own := c.bot.Key(m.Route)
		own.Project = key.Project
		m.Session = own.String()
	}
}

// askForMention answers a command that every bot in the group has heard, unless it is in another bot's task.
func (c *commands) askForMention(ctx context.Context, m *message) error {
	topic, _ := state.TopicOf(ctx, c.bot.DB, m.Route) // in doubt, a hint does no harm
	if topic.ID != "" && topic.Route.App != c.bot.AppID {
		return c.replies.ignore(ctx, m)
	}
	return c.replies.say(ctx, m, fmt.Sprintf(c.bot.Draw().NeedsMention, strings.Fields(m.Command)[0]))
}

func (c *commands) execute(ctx context.Context, in *inbox, m *message, role state.Role) error {
	slow := time.AfterFunc(c.bot.Timing.Slow, func() { c.replies.chats.Acknowledge(m.Route.Message) })
	defer slow.Stop()
	input := m.input(c.bot, role)
	input.Text = m.Command
	remarks, err := c.enclose(ctx, m, &input)
	if err != nil {
		return err
	}
	release := c.background.release(m)
	if in.recalled(m) { // during a download
		return c.replies.finish(ctx, m, turn.Notice{}, release)
	}
	reply, err := c.engine.Execute(ctx, input)
	refusal, refused := runner.RefusalNotice(err)
	switch {
	case refused:
		reply.Notice = refusal
	case err != nil && ctx.Err() != nil:
		return err
	case err != nil:
		reply.Text = fmt.Sprintf(c.bot.Draw().CommandFailed, err)
	case remarks != nil:
		reply.Text = strings.TrimSpace(reply.Text + "\n" + strings.Join(remarks, "\n"))
	}
	m.Session = cmp.Or(reply.Session, m.Session) // the reply's card names where the conversation is now
	if err == nil && reply.Started != "" {
		release = nil
	}
	return c.replies.finish(ctx, m, reply.Notice, release)
}

// enclose fetches what goes to Codex with a command's text, while that is still there. It fails only when ctx ends.
func (c *commands) enclose(ctx context.Context, m *message, input *runner.Input) (remarks []string, err error) {
	if !m.command().TakesQuote {
		return nil, nil
	}
	if m.lacksRoot(ctx, c.bot) {
		m.Quotes = m.Root
	}
	var background []state.Record
	if runner.IsRequest(m.Command) {
		background, err = c.background.take(ctx, m)
	}
	if err != nil || m.Quotes == "" && !m.hasEnclosures() && len(background) == 0 {
		return nil, err
	}
	request := *m
	request.Text = strings.TrimSpace(strings.TrimPrefix(m.Command, strings.Fields(m.Command)[0]))
	d := c.composer.compose(ctx, &request, background)
	input.Prompt, input.Images = d.prompt, d.images
	return d.remarks, ctx.Err()
}

// offer answers an old command with a button, if one can stand for it.
func (c *commands) offer(ctx context.Context, m *message) error {
	const maxButtonText = 500
	notice := turn.Notice{Text: fmt.Sprintf(c.bot.Draw().OldCommand, strings.Fields(m.Command)[0])}
	onlyText := len(m.Mentions) == 0 && m.Quotes == "" && !m.hasEnclosures()
	if onlyText && len(m.Command) <= maxButtonText && c.bot.Mask(m.Command) == m.Command {
		notice.Text = fmt.Sprintf(c.bot.Draw().OldCommand, m.Command)
		notice.Actions = []turn.Action{{Label: c.bot.Draw().RunNow, Text: m.Command}}
	}
	return c.replies.finish(ctx, m, notice, nil)
}

func (c *commands) pair(ctx context.Context, m *message, args []string) error {
	user := m.Route.Asker
	paired, heard := c.gate.Pairing.Try(user, strings.Join(args, ""))
	switch {
	case paired:
		c.bot.Log.Info("paired", "owner", user)
		return c.grant(ctx, m, c.bot.Draw().Paired, state.Grant{ID: user, Role: state.Owner})
	case heard:
		return c.replies.say(ctx, m, c.bot.Draw().PairWrong)
	case !m.Addressed: // the code is for another bot in the group
		return c.replies.ignore(ctx, m)
	case !c.gate.Admits(m.Route):
		return c.refuse(ctx, m)
	}
	return c.replies.say(ctx, m, c.bot.Draw().PairTaken)
}

// refuse answers a stranger, now and then.
func (c *commands) refuse(ctx context.Context, m *message) error {
	if !c.gate.MayRefuse(m.Route.Asker) {
		return c.replies.ignore(ctx, m)
	}
	c.bot.Log.Info("refused a stranger", "user", m.Route.Asker, "chat", m.Route.Chat)
	return c.replies.say(ctx, m, c.gate.Refusal(c.bot.Draw().Chat, m.Route.Asker))
}

// setAccess runs /allow and /deny.
func (c *commands) setAccess(ctx context.Context, m *message, role state.Role, outcome string) error {
	targets := access.Targets(m.Command, m.Mentions, m.Route)
	if len(targets) == 0 {
		return c.replies.say(ctx, m, c.bot.Draw().AccessUsage)
	}
	var grants []state.Grant
	var lines []string
	for _, id := range targets {
		who := c.bot.Draw().ThisGroup
		if id != m.Route.Chat || !m.Route.Group {
			who = cmp.Or(c.bot.Names.Await(ctx, id), id)
		}
		if c.gate.Role(id, "") == state.Owner {
			lines = append(lines, fmt.Sprintf(c.bot.Draw().OwnerStays, who))
			continue
		}
		grants = append(grants, state.Grant{ID: id, Role: role})
		lines = append(lines, fmt.Sprintf(outcome, who))
	}
	return c.grant(ctx, m, strings.Join(lines, "\n"), grants...)
}

// grant changes the gate before the reply can be seen, and so before anyone acts on it.
func (c *commands) grant(ctx context.Context, m *message, reply string, grants ...state.Grant) error {
	c.gate.Grant(grants...)
	return c.replies.finish(ctx, m, turn.Notice{Text: reply}, func(tx *store.Tx) error {
		for _, g := range grants {
			if err := state.SaveGrant(tx, c.bot.AppID, g); err != nil {
				return err
			}
		}
		return nil
	})
}
