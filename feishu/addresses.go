package feishu

import (
	"context"
	"fmt"

	"fcb/feishu/state"
	"fcb/runner"
)

var _ runner.Addresses = (*Service)(nil)

// serving returns the bot that serves a session's project, or nil.
func (s *Service) serving(session string) *served {
	for _, b := range s.all() {
		if b.bot.Serves(session) && !b.leaving.Load() {
			return b
		}
	}
	return nil
}

// RouteInto implements runner.Addresses. Its refusals are for a terminal, and so in English.
func (s *Service) RouteInto(ctx context.Context, key runner.Key, last string) (string, error) {
	b := s.serving(key.String())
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
	if !known && err == nil {
		err = runner.Refusal(fmt.Sprintf("the bot of %s knows no chat %s; send it /whoami there to see the chat's key", key.Project, key))
	}
	if err != nil {
		return "", err
	}
	return route.String(), nil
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
