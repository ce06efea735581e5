package api

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// Content is the body of a message.
type Content struct {
	Type string `json:"msg_type"`
	JSON string `json:"content"`
}

// Outgoing is a message to send.
type Outgoing struct {
	Chat    string // a chat's id, or a user's
	ReplyTo string // a message in Chat, or ""
	InTopic bool   // begin a topic on ReplyTo, unless it is in one
	UUID    string // Feishu posts one message for it within an hour
	Content
}

// Send posts a message and returns it.
func (c *Client) Send(ctx context.Context, m Outgoing) (Message, error) {
	body := struct {
		To      string `json:"receive_id,omitempty"`
		InTopic bool   `json:"reply_in_thread,omitempty"`
		UUID    string `json:"uuid"`
		Content
	}{InTopic: m.InTopic, UUID: m.UUID, Content: m.Content}
	r := request{method: http.MethodPost, path: "im/v1/messages/:/reply", ids: []string{m.ReplyTo}, body: &body}
	if m.ReplyTo == "" {
		kind := "chat_id"
		if IsUser(m.Chat) {
			kind = "open_id"
		}
		body.To = m.Chat
		r.path, r.ids, r.query = "im/v1/messages", nil, url.Values{"receive_id_type": {kind}}
	}
	var sent Message
	err := c.Chats.do(ctx, m.Chat, func() (err error) {
		sent, err = write[Message](ctx, c, r)
		return err
	})
	return sent, err
}

// IsUser reports whether an id is a user's rather than a chat's.
func IsUser(id string) bool { return strings.HasPrefix(id, "ou_") }

var patchMessage = request{method: http.MethodPatch, path: "im/v1/messages/:"}

// Patch replaces a card that was sent inline.
func (c *Client) Patch(ctx context.Context, message, card string) error {
	r := patchMessage
	r.ids, r.body = []string{message}, struct {
		Content string `json:"content"`
	}{card}
	_, err := write[struct{}](ctx, c, r)
	return err
}

// React puts an emoji, such as "OnIt", on a message.
func (c *Client) React(ctx context.Context, message, emoji string) error {
	var body struct {
		Reaction struct {
			Emoji string `json:"emoji_type"`
		} `json:"reaction_type"`
	}
	body.Reaction.Emoji = emoji
	_, err := write[struct{}](ctx, c, request{method: http.MethodPost, path: "im/v1/messages/:/reactions", ids: []string{message}, body: body})
	return err
}

// Message is a message as the REST API describes it.
type Message struct {
	ID      string `json:"message_id"`
	Chat    string `json:"chat_id"`
	Root    string `json:"root_id"`
	Parent  string `json:"parent_id"`
	Thread  string `json:"thread_id"`
	Type    string `json:"msg_type"`
	Created int64  `json:"create_time,string"`
	Deleted bool   `json:"deleted"`
	Edited  bool   `json:"updated"`
	Sender  struct {
		ID    string `json:"id"`
		Type  string `json:"sender_type"`
		Name  string `json:"sender_name"`
		Union string `json:"-"` // only events have it
	} `json:"sender"`
	Body struct {
		Content string `json:"content"`
	} `json:"body"`
	Mentions []Mention `json:"mentions"`
}

// Mention is an @ in a message.
type Mention struct {
	Key  string `json:"key"` // its placeholder in the text
	ID   string `json:"id"`
	Name string `json:"name"`
	Bot  bool   `json:"bot,omitempty"` // only events say so
}

// FromUser reports whether a person sent the message.
func (m *Message) FromUser() bool { return m.Sender.Type == "user" }

// Time returns when the message was sent.
func (m *Message) Time() time.Time { return time.UnixMilli(m.Created) }

type page struct {
	Items []Message `json:"items"`
	More  bool      `json:"has_more"`
	Next  string    `json:"page_token"`
}

// Get returns a message, followed by those that it forwards. Cards come as they were written.
func (c *Client) Get(ctx context.Context, message string) ([]Message, error) {
	return c.get(ctx, message, url.Values{"card_msg_content_type": {"user_card_content"}})
}

// GetDigest is Get with cards as events show them: as a digest or a stub.
func (c *Client) GetDigest(ctx context.Context, message string) ([]Message, error) {
	return c.get(ctx, message, url.Values{})
}

func (c *Client) get(ctx context.Context, message string, query url.Values) ([]Message, error) {
	query.Set("with_sender_name", "true")
	r := request{method: http.MethodGet, path: "im/v1/messages/:", ids: []string{message}, query: query}
	p, err := call[page](ctx, c, r)
	if CodeOf(err) == CodeNoScope { // Feishu does not say which scope names need
		r.query.Del("with_sender_name")
		p, err = call[page](ctx, c, r)
	}
	return p.Items, err
}

// History returns up to limit messages of a chat, or of a topic if thread is
// set, that were sent at or after since. The latest comes first.
func (c *Client) History(ctx context.Context, chat, thread string, since time.Time, limit int) ([]Message, error) {
	var all []Message
	err := c.WalkHistory(ctx, chat, thread, since, func(m Message) bool {
		all = append(all, m)
		return len(all) < limit
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

// WalkHistory is History for a caller that decides when it has enough, by returning false from visit.
func (c *Client) WalkHistory(ctx context.Context, chat, thread string, since time.Time, visit func(Message) bool) error {
	query := url.Values{"sort_type": {"ByCreateTimeDesc"}, "page_size": {"50"}}
	if thread != "" {
		query.Set("container_id_type", "thread") // which takes no start_time
		query.Set("container_id", thread)
	} else {
		query.Set("container_id_type", "chat")
		query.Set("container_id", chat)
		query.Set("start_time", strconv.FormatInt(since.Unix(), 10))
	}
	for {
		p, err := call[page](ctx, c, request{method: http.MethodGet, path: "im/v1/messages", query: query})
		if err != nil {
			return err
		}
		for _, m := range p.Items {
			if m.Time().Before(since) || !visit(m) {
				return nil
			}
		}
		if !p.More || len(p.Items) == 0 {
			return nil
		}
		query.Set("page_token", p.Next)
	}
}

// Self returns the bot's own user id.
func (c *Client) Self(ctx context.Context) (string, error) {
	var response struct {
		Bot struct {
			ID string `json:"open_id"`
		} `json:"bot"`
	}
	r := request{method: http.MethodGet, path: "bot/v3/info"}
	err := c.authorized(ctx, r, func(token string) error { return c.exchange(ctx, r, token, &response) })
	return response.Bot.ID, err
}

// Name returns the name of a user or a group, or "" if Feishu does not tell.
func (c *Client) Name(ctx context.Context, id string) (string, error) {
	if !IsUser(id) {
		chat, err := call[struct{ Name string }](ctx, c, request{method: http.MethodGet, path: "im/v1/chats/:", ids: []string{id}})
		return chat.Name, err
	}
	found, err := call[struct{ Users []struct{ Name string } }](ctx, c, request{
		method: http.MethodPost, path: "contact/v3/users/basic_batch", query: url.Values{"user_id_type": {"open_id"}},
		body: struct {
			IDs []string `json:"user_ids"`
		}{[]string{id}},
	})
	if len(found.Users) == 0 {
		return "", err
	}
	return found.Users[0].Name, err
}
