package command

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"fcb/runner/internal/api"
	"fcb/runner/internal/host"
	"fcb/runner/internal/session"
	"fcb/runner/turn"
)

// The commands that choose what a session's turns run on.

// defaultChoice gives a choice back to the project.
const defaultChoice = "default"

func chooseModel(ctx context.Context, c *call) (api.Reply, error) {
	key, err := c.target(ctx, 1)
	if err != nil {
		return api.Reply{}, err
	}
	menu, err := c.env.Engine.Menu(ctx, key, true)
	if err != nil {
		return c.failed(err)
	}
	if len(c.args) == 0 {
		return c.pickModel(ctx, menu)
	}
	name, provider := c.args[0], menu.Route.Provider
	op := session.Choose{Name: &name}
	if strings.EqualFold(name, defaultChoice) {
		name = ""
	} else if other, elsewhere := listedElsewhere(menu, name); elsewhere {
		if !other.Shared {
			return api.Reply{}, c.askWhose(key, name, other.ID, provider)
		}
		c.env.Engine.Revive(other.ID)
		provider, op.Provider = other.ID, choiceOf(other)
	}
	op.NameFor = provider
	return c.choose(ctx, key, op)
}

// askWhose refuses a model that only a provider outside the project lists.
// Many serve the same models, so naming one is no choice of where the code goes.
func (c *call) askWhose(key, model, lister, current string) error {
	if !c.Owner {
		return api.Refusal(fmt.Sprintf(c.say.OwnersChoose, lister))
	}
	remedy := api.Remedy{Refusal: api.Refusal(fmt.Sprintf(c.say.WhoseModel, model, lister, current))}
	if key == c.Session { // /provider cannot be aimed
		remedy.Actions = []turn.Action{modelButton(lister, model), modelButton(current, model)}
	}
	return remedy
}

func modelButton(provider, model string) turn.Action {
	return turn.Action{Label: joinFacts(model, provider), Text: "/provider " + provider + " " + model}
}

// listedElsewhere finds the provider of a model that the current one does not list, and another does.
func listedElsewhere(menu host.Menu, model string) (host.Offer, bool) {
	current, _ := menu.Find(menu.Route.Provider)
	i := slices.IndexFunc(menu.Providers, func(o host.Offer) bool { return slices.Contains(o.Models, model) })
	if i < 0 || slices.Contains(current.Models, model) {
		return host.Offer{}, false
	}
	return menu.Providers[i], true
}

// choiceOf is how a choice of a provider is stored. The project's own is none, so that it follows the configuration.
func choiceOf(offer host.Offer) *string {
	if offer.Home {
		return new("")
	}
	return &offer.ID
}

// pickModel offers the current provider's models, and then those of the others that the sender may choose.
func (c *call) pickModel(ctx context.Context, menu host.Menu) (api.Reply, error) {
	info, err := c.env.Engine.Session(ctx, c.Session)
	reply := replyf("%s\n%s", c.modelLine(info), c.say.PickModel)
	current, _ := menu.Find(menu.Route.Provider)
	for _, model := range current.Models {
		if model != info.Model.Name {
			reply.Actions = append(reply.Actions, turn.Action{Label: model, Text: "/model " + model})
		}
	}
	for _, offer := range c.otherOffers(menu) {
		for _, model := range offer.Models {
			reply.Actions = append(reply.Actions, modelButton(offer.ID, model))
		}
	}
	if c.Route != "" { // a terminal can filter any number
		reply.Actions = reply.Actions[:min(len(reply.Actions), 2*maxListed)]
	}
	return reply, err
}

// otherOffers lists the providers that the sender could go over to.
func (c *call) otherOffers(menu host.Menu) []host.Offer {
	return slices.DeleteFunc(slices.Clone(menu.Providers), func(o host.Offer) bool {
		return o.ID == menu.Route.Provider || !o.Shared && !c.Owner
	})
}

func chooseProvider(ctx context.Context, c *call) (api.Reply, error) {
	menu, err := c.env.Engine.Menu(ctx, c.Session, false)
	if err != nil {
		return c.failed(err)
	}
	if len(c.args) == 0 {
		return c.pickProvider(ctx, menu)
	}
	return c.goOverTo(ctx, menu, c.args[0], strings.Join(c.args[1:min(2, len(c.args))], ""))
}

func (c *call) pickProvider(ctx context.Context, menu host.Menu) (api.Reply, error) {
	info, err := c.env.Engine.Session(ctx, c.Session)
	lines := []string{c.modelLine(info)}
	var actions []turn.Action
	for _, offer := range c.otherOffers(menu) {
		actions = append(actions, turn.Action{Label: joinFacts(offer.ID, offer.Default), Text: "/provider " + offer.ID})
		if !offer.Resting.IsZero() {
			lines = append(lines, fmt.Sprintf(c.say.Resting, offer.ID, c.clock(offer.Resting)))
		}
	}
	closing := c.say.PickProvider
	if actions == nil {
		closing = c.say.NoOtherProvider
	}
	return api.Reply{Notice: turn.Notice{Text: strings.Join(append(lines, closing), "\n"), Actions: actions}}, err
}

// goOverTo chooses a provider, and a model there if one is named.
func (c *call) goOverTo(ctx context.Context, menu host.Menu, id, model string) (api.Reply, error) {
	offer, found := menu.Find(id)
	if strings.EqualFold(id, defaultChoice) && !found {
		offer, found = menu.Providers[slices.IndexFunc(menu.Providers, func(o host.Offer) bool { return o.Home })], true
	}
	if !offer.Shared && !c.Owner {
		return api.Reply{}, api.Refusal(fmt.Sprintf(c.say.OwnersChoose, c.preview(id)))
	}
	if !found {
		if err := c.whyNotOffered(menu, id, model); err != nil {
			return api.Reply{}, err
		}
		offer.ID = id
	}
	op := session.Choose{Provider: choiceOf(offer)}
	if strings.EqualFold(model, defaultChoice) {
		op.Name = new("")
	} else if model != "" {
		op.Name, op.NameFor = &model, offer.ID
	}
	c.env.Engine.Revive(offer.ID) // whoever chooses it may know that it works again
	return c.choose(ctx, c.Session, op)
}

// whyNotOffered is nil for a provider that lacks only the model that has now been named.
func (c *call) whyNotOffered(menu host.Menu, id, model string) error {
	provider := c.env.Config.Providers[id]
	if provider == nil {
		var ids []string
		for _, offer := range menu.Providers {
			ids = append(ids, offer.ID)
		}
		return api.Refusal(fmt.Sprintf(c.say.NoProvider, c.preview(id), strings.Join(ids, ", ")))
	}
	if _, err := provider.Key(); err != nil {
		return api.Refusal(fmt.Sprintf(c.say.Failed, "/"+c.word, err))
	}
	if model == "" {
		return api.Refusal(fmt.Sprintf(c.say.NeedsModel, id, id))
	}
	return nil
}

// efforts are the levels that Codex knows. It passes any word on, for the provider to refuse on every turn.
var efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra", "persistent"}

func chooseEffort(ctx context.Context, c *call) (api.Reply, error) {
	key, err := c.target(ctx, 1)
	if err != nil {
		return api.Reply{}, err
	}
	if len(c.args) == 0 {
		return c.pickEffort(ctx, key)
	}
	effort := strings.ToLower(c.args[0])
	configured := effort == c.project().Codex.ReasoningEffort || effort == c.env.Config.Hard.ReasoningEffort
	switch {
	case effort == defaultChoice:
		effort = ""
	case !configured && !slices.Contains(efforts, effort):
		return api.Reply{}, api.Refusal(fmt.Sprintf(c.say.BadEffort, c.preview(effort), strings.Join(efforts, ", ")+", "+defaultChoice))
	}
	return c.choose(ctx, key, session.Choose{Effort: &effort})
}

// pickEffort offers the levels that most models take.
func (c *call) pickEffort(ctx context.Context, key string) (api.Reply, error) {
	info, err := c.env.Engine.Session(ctx, key)
	reply := offer(c.modelLine(info))
	if key == c.Session {
		for _, level := range []string{"low", "medium", "high", "xhigh"} {
			reply.Actions = append(reply.Actions, button(level, "/effort "+level))
		}
		reply.Actions = append(reply.Actions, button(c.say.Default, "/effort "+defaultChoice))
	}
	return reply, err
}

func chooseHard(ctx context.Context, c *call) (api.Reply, error) {
	info, err := c.describeTarget(ctx)
	if err != nil {
		return api.Reply{}, err
	}
	if info.Stopped { // /start would undo it
		return api.Reply{}, c.stopped(info.Key)
	}
	menu, err := c.env.Engine.Menu(ctx, info.Key, false)
	if err != nil {
		return c.failed(err)
	}
	hard := c.env.Config.Hard
	if c.serves(menu, hard.Model) {
		return c.choose(ctx, info.Key, session.Choose{Name: &hard.Model, NameFor: menu.Route.Provider, Effort: &hard.ReasoningEffort})
	}
	reply, err := c.choose(ctx, info.Key, session.Choose{Effort: &hard.ReasoningEffort})
	reply.Text += "\n" + fmt.Sprintf(c.say.NotTheirModel, hard.Model, menu.Route.Provider)
	return reply, err
}

// serves reports whether a session's provider can be taken to have a model.
// Where no list says so, one with OpenAI's models has those, and any other has the rest.
func (c *call) serves(menu host.Menu, model string) bool {
	current, _ := menu.Find(menu.Route.Provider)
	if slices.Contains(current.Models, model) {
		return true
	}
	_, elsewhere := listedElsewhere(menu, model)
	isOpenAIs := func(model string) bool { return model == "" || strings.HasPrefix(path.Base(model), "gpt-") }
	return isOpenAIs(model) == isOpenAIs(menu.Route.Model.Name) && (isOpenAIs(model) || !elsewhere)
}

func (c *call) choose(ctx context.Context, key string, op session.Choose) (api.Reply, error) {
	if _, err := c.order(ctx, key, op); err != nil {
		return api.Reply{}, err
	}
	route, err := c.env.Engine.Route(ctx, key)
	unset := c.say.Default
	return replyf(c.say.ModelChosen, cmp.Or(route.Model.Name, unset), cmp.Or(route.Model.Effort, unset), cmp.Or(route.Provider, unset)), err
}

// retryTurn goes on with a turn that a provider has stopped: on the same one,
// on the one that it names, or with "later" when the limit resets.
func retryTurn(ctx context.Context, c *call) (reply api.Reply, _ error) {
	menu, err := c.env.Engine.Menu(ctx, c.Session, false)
	if err != nil {
		return c.failed(err)
	}
	if info, err := c.env.Engine.Session(ctx, c.Session); err != nil || info.Thread == "" {
		return reply, cmp.Or(err, error(api.Refusal(c.say.NoThread)))
	}
	c.Text, c.Prompt, c.Images = c.say.ContinueText, "", nil
	if len(c.args) > 0 && strings.EqualFold(c.args[0], session.RetryLater) {
		const margin = 2 * time.Second // for the provider's clock
		return c.schedule(ctx, c.Text, cmp.Or(menu.Stalled, time.Now()).Add(margin))
	}
	if len(c.args) > 0 {
		// The turn is the reply. With another, a terminal would not wait for it.
		_, err = c.goOverTo(ctx, menu, c.args[0], "")
	}
	if err != nil {
		return reply, err
	}
	return reply, c.env.Engine.Admit(ctx, &session.Input{Input: c.Input}, nil)
}
