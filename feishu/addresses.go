package feishu

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"fcb/feishu/state"
	"fcb/runner"
	"fcb/runner/config"
)

var _ runner.Addresses = (*Service)(nil)

// serving returns the bot that serves a project, and the project as that bot has it. Without one, both are nil.
func (s *Service) serving(project string) (*served, *config.Project) {
	for _, b := range s.all() {
		if settings := b.bot.Settings(); settings.Includes(project) && !b.leaving.Load() {
			return b, settings.Config.Projects[project]
		}
	}
	return nil, nil
}

// RouteInto implements runner.Addresses. Its refusals are for a terminal, and so in English.
func (s *Service) RouteInto(ctx context.Context, key runner.Key, last string) (string, error) {
	b, _ := s.serving(key.Project)
	if b == nil {
		return "", runner.Refusal(fmt.Sprintf("the project %s has no bot", key.Project))
	}
	route := state.Route{App: b.bot.AppID, Chat: key.Chat, Group: key.Place == runner.Group}
	if b.bot.Ignores(route.Chat, route.Group) {
		return "", runner.Refusal(fmt.Sprintf("the group %s is switched off by allowGroupChats or disabledGroupChats", key.Chat))
	}
	known, err := state.Knows(ctx, s.db, route)
	if known && route.Group && key.Topic != "" {
		route.Thread = key.Topic
		route.Message, route.Anchor, err = s.inTopic(ctx, route, key, last)
		known = route.Message != ""
	}
	if route.Group && key.Topic == "" { // in a group of topics, each message would open its own
		route.Series = rand.Text()
	}
	if known && !route.Group {
		route.Peer, err = state.Peer(ctx, s.db, route.App, route.Chat)
	}
	if route.Peer != "" && b.gate.Role(route.Peer, route.Chat) == state.Denied {
		return "", runner.Refusal(fmt.Sprintf("%s is the private chat of someone who may no longer use the bot", key))
	}
	if !known && err == nil {
		err = runner.Refusal(fmt.Sprintf("the bot of %s knows no chat %s; send it /whoami there to see the chat's key", key.Project, key))
	}
	if err != nil {
		return "", err
	}
	return route.String(), nil
}

// OwnerRoutes implements runner.Addresses. Only an owner may see a terminal's work,
// so a "notify" that names anyone else counts as not set.
func (s *Service) OwnerRoutes(project, request string) (routes []string) {
	b, configured := s.serving(project)
	if b == nil {
		return nil
	}
	owners := b.gate.Owners()
	switch notify := configured.Notify; {
	case slices.Contains(owners, notify):
		owners = []string{notify}
	case notify != "":
		b.warnNotify.Do(func() { b.bot.Log.Warn("notify names no owner of the bot, so every owner is told", "notify", notify) })
	}
	for _, owner := range owners {
		routes = append(routes, state.Route{App: b.bot.AppID, Chat: owner, Away: true, About: request}.String())
	}
	return routes
}

// inTopic finds a message in a route's topic and perhaps another, since only a reply gets into a topic.
func (s *Service) inTopic(ctx context.Context, into state.Route, key runner.Key, last string) (message, anchor string, _ error) {
	if r, _ := state.ParseRoute(last); r.Thread == into.Thread { // what is no route is in no topic
		return r.Message, r.Anchor, nil
	}
	if topic, err := state.TopicOf(ctx, s.db, into); err != nil || topic.Route.Chat == into.Chat {
		return topic.Route.Message, topic.Route.Anchor, err
	}
	message, err := state.LastMessage(ctx, s.db, into.App, key.String())
	return message, "", err
}
