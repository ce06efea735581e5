package feishutest

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The modes of a chat, as Feishu spells them.
const (
	privateChat = "p2p"
	groupChat   = "group"
	topicChat   = "topic"
)

// Chat is a private chat, a group or a topic group.
type Chat struct {
	ID, Name string

	s        *Server
	mode     string
	members  []*account
	messages []*message
	latest   int64  // the highest create_time given out
	changed  signal // its own, so that a busy chat does not wake those who wait on others
}

// Private returns the private chat of a user and a bot.
func (s *Server) Private(user *User, app *App) *Chat {
	defer s.lock()()
	return s.private(user.self(), app)
}

func (s *Server) private(user *account, app *App) *Chat {
	if app.privates[user] == nil {
		app.privates[user] = s.newChat("", privateChat, []Member{user, app})
	}
	return app.privates[user]
}

// Group creates a group.
func (s *Server) Group(name string, members ...Member) *Chat {
	defer s.lock()()
	return s.newChat(name, groupChat, members)
}

// TopicGroup creates a group in which each message that is not a reply opens a topic.
func (s *Server) TopicGroup(name string, members ...Member) *Chat {
	defer s.lock()()
	return s.newChat(name, topicChat, members)
}

func (s *Server) newChat(name, mode string, members []Member) *Chat {
	c := &Chat{ID: s.newID("oc_"), Name: name, s: s, mode: mode}
	for _, m := range members {
		c.join(m.self())
	}
	s.chats[c.ID] = c
	return c
}

// SetID replaces the chat's id, to match a fixture. Call it before the chat is used.
func (c *Chat) SetID(id string) {
	defer c.s.lock()()
	delete(c.s.chats, c.ID)
	c.ID = id
	c.s.chats[id] = c
}

// Add lets a member join. A bot is told by an event.
func (c *Chat) Add(m Member) {
	defer c.s.lock()()
	c.join(m.self())
	c.tell(m.self().bot, "im.chat.member.bot.added_v1")
}

// Remove makes a member leave. A bot is told by an event.
func (c *Chat) Remove(m Member) {
	defer c.s.lock()()
	c.members = slices.DeleteFunc(c.members, func(a *account) bool { return a == m.self() })
	c.tell(m.self().bot, "im.chat.member.bot.deleted_v1")
}

// tell sends a bot an event about its membership, credited to the first person in the chat.
func (c *Chat) tell(app *App, eventType string) {
	if app == nil {
		return
	}
	event := struct {
		ChatID   string `json:"chat_id"`
		Name     string `json:"name"`
		Operator userID `json:"operator_id"`
	}{ChatID: c.ID, Name: c.Name}
	if i := slices.IndexFunc(c.members, func(a *account) bool { return a.bot == nil }); i >= 0 {
		event.Operator.OpenID = c.members[i].openID(app)
	}
	app.emit(eventType, event, nil)
}

func (c *Chat) join(a *account) {
	if !slices.Contains(c.members, a) {
		c.members = append(c.members, a)
	}
}

// admits refuses an app whose bot is not in the chat, or a chat that does not exist.
func (c *Chat) admits(app *App) *Error {
	if c == nil || !slices.Contains(c.members, app.self()) {
		return refuse(CodeNotInChat, "Bot/User can NOT be out of the chat.")
	}
	return nil
}

// Messages returns all that was sent in the chat, oldest first, as it stands now.
func (c *Chat) Messages() []Message {
	c.s.mu.Lock()
	defer c.s.mu.Unlock()
	all := make([]Message, len(c.messages))
	for i, m := range c.messages {
		all[i] = m.snapshot()
	}
	return all
}

// BotMessages returns the bots' messages that the chat shows now, oldest first.
func (c *Chat) BotMessages() []Message {
	return slices.DeleteFunc(c.Messages(), func(m Message) bool { return m.Bot == nil || m.Recalled })
}

// String returns a transcript, for failure messages.
func (c *Chat) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "chat %s %s", c.ID, c.Name)
	for _, m := range c.Messages() {
		fmt.Fprintf(&b, "\n  %s", m)
	}
	return b.String()
}

// finder returns a condition that holds once a bot's message matches, and stores the oldest such.
func (c *Chat) finder(match func(Message) bool, found *Message) func() bool {
	return func() bool {
		shown := c.BotMessages()
		i := slices.IndexFunc(shown, match)
		if i >= 0 {
			*found = shown[i]
		}
		return i >= 0
	}
}

// Until blocks until the chat shows a bot's message that matches, or ctx ends. It returns the oldest match.
func (c *Chat) Until(ctx context.Context, match func(Message) bool) (Message, error) {
	var found Message
	err := c.s.until(ctx, &c.changed, c.finder(match, &found))
	return found, err
}

// Wait is like Until, but fails the test, naming what it waited for and showing the chat, if time runs out.
func (c *Chat) Wait(what string, match func(Message) bool) Message {
	c.s.t.Helper()
	var found Message
	c.s.await(&c.changed, c.finder(match, &found), func() string { return what + " in " + c.String() })
	return found
}

// WaitText waits for a bot's message whose Text contains text.
func (c *Chat) WaitText(text string) Message {
	c.s.t.Helper()
	return c.Wait(strconv.Quote(text), func(m Message) bool { return strings.Contains(m.Text, text) })
}

// WaitAnswer waits for a bot's message whose Text contains text and that is not streaming.
func (c *Chat) WaitAnswer(text string) Message {
	c.s.t.Helper()
	return c.Wait("the answer "+strconv.Quote(text), func(m Message) bool {
		return !m.Streaming && strings.Contains(m.Text, text)
	})
}

// WaitButton waits for a card with an enabled button whose label contains label.
func (c *Chat) WaitButton(label string) Message {
	c.s.t.Helper()
	return c.Wait("the button "+strconv.Quote(label), func(m Message) bool {
		_, ok := m.Button(label)
		return ok
	})
}

func (s *Server) getChat(r *request) (any, *Error) {
	c := s.chats[r.http.PathValue("chat")]
	if c.admits(r.App) != nil {
		return nil, refuse(232011, "Operator can NOT be out of the chat.")
	}
	count := map[string]int{}
	for _, m := range c.members {
		count[m.kind()]++
	}
	return struct {
		Name  string `json:"name,omitempty"`
		Mode  string `json:"chat_mode"`
		Users int    `json:"user_count,string"`
		Bots  int    `json:"bot_count,string"`
	}{c.Name, c.mode, count["user"], count["bot"]}, nil
}
