package feishu

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"fcb/feishu/state"
	"fcb/runner"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// What the engine asks of its chat front end.

// Observe takes an event to the chat that its route names. It does not block.
func (s *Service) Observe(e turn.Event) {
	switch b, route := s.botOf(e.Route); {
	case b != nil && !b.withholds(e, route):
		b.delivery.Observe(e, route)
	case e.Owed != 0 && e.Route != "": // one without a route is still held for a terminal
		s.log.Warn("an answer stays owed, because its bot is no longer configured or its group is switched off",
			"app", route.App, "session", e.Session)
	}
}

// Permits reports whether work that was accepted earlier may still start: its
// bot still serves its project, its group is not switched off and its sender is not denied.
// Nor is the person in whose private chat a script has asked. Another chat's task is for owners only.
func (s *Service) Permits(session, text string) bool {
	b, route := s.find(text)
	if b == nil || b.leaving.Load() || !b.bot.Serves(session) {
		return false
	}
	person := cmp.Or(route.Asker, route.Peer)
	if person == "" { // a script in a group, or a job of the Node bridge
		return true
	}
	role := b.gate.Role(person, route.Chat)
	key, _ := runner.ParseKey(session) // the bot serves it
	if key.Topic != "" && key.Chat != route.Chat {
		return role == state.Owner
	}
	return role != state.Denied
}

// Owns reports whether the sender of work that was accepted earlier is still an owner.
func (s *Service) Owns(text string) bool {
	b, route := s.find(text)
	return b != nil && (route.Asker == "" || b.gate.Role(route.Asker, route.Chat) == state.Owner)
}

// OpenTopic implements runner.Topics.
func (s *Service) OpenTopic(ctx context.Context, id, session, route string, first turn.Notice) (topic, topicRoute string, _ error) {
	b, request := s.find(route)
	if b == nil || !request.Group {
		return "", "", errors.New("open a topic: the request is from no group that a bot serves")
	}
	into, err := b.delivery.Topics.Open(ctx, id, session, request, first)
	if err != nil {
		return "", "", err
	}
	return into.Thread, into.String(), nil
}

// Names returns those of a route's group and of its sender, as far as Feishu tells.
func (s *Service) Names(ctx context.Context, text string) (group, person string) {
	b, route := s.find(text)
	if b == nil {
		return "", ""
	}
	if route.Group {
		group = b.bot.Names.Await(ctx, route.Chat)
	}
	return group, b.bot.Names.Await(ctx, route.Asker)
}

// SameSender reports whether two routes come from one person. Where Feishu has
// not said, a bot's only owner is taken to be the one who asks.
func (s *Service) SameSender(text, otherText string) bool {
	_, route := s.find(text)
	b, other := s.find(otherText)
	if route.Person != "" && other.Person != "" {
		return route.Person == other.Person
	}
	return b != nil && slices.Equal(b.gate.Owners(), []string{other.Asker})
}

// conversation names the chat or topic of a session, which its background is kept under.
func (s *Service) conversation(session string) string {
	key, _ := runner.ParseKey(session) // what is no session is in no project
	if b, _ := s.serving(key.Project); b != nil {
		return b.bot.Conversation(session)
	}
	return session
}

// Background counts the group messages kept for a session.
func (s *Service) Background(ctx context.Context, session string) int {
	n, err := state.CountBackground(ctx, s.db, s.conversation(session))
	if err != nil {
		s.log.Warn("cannot count the background", "session", session, "error", err)
	}
	return n
}

// Forget drops the group messages kept for a session.
func (s *Service) Forget(ctx context.Context, session string) error {
	return s.db.Write(ctx, func(tx *store.Tx) error { return state.ClearBackground(tx, s.conversation(session)) })
}
