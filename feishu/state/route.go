package state

import (
	"encoding/json"
	"fmt"
)

// Route says where the answer to a message belongs. The engine stores it with
// inputs, jobs and owed events, as the text that String returns.
type Route struct {
	App     string `json:"app"`
	Chat    string `json:"chat"`              // a chat's id, or a user's for the private chat with them
	Group   bool   `json:"group,omitempty"`   // whether Chat is a group
	Message string `json:"message,omitempty"` // the message to reply to, if there is one
	Thread  string `json:"thread,omitempty"`  // the topic that Message is in
	Anchor  string `json:"anchor,omitempty"`  // another message in that topic, to reply to if Message is gone
	Head    bool   `json:"head,omitempty"`    // Message is a person's in a group, and in no topic but one that begins on it
	Asker   string `json:"asker,omitempty"`
	Person  string `json:"person,omitempty"` // the asker's union id, which unlike Asker is the same for every bot
	Peer    string `json:"peer,omitempty"`   // whom a private chat is with, where nobody has asked
	Series  string `json:"series,omitempty"` // without a Message, those with the same Series reply to the first of them
	Away    bool   `json:"away,omitempty"`   // it takes to an owner what no terminal has seen
	About   string `json:"about,omitempty"`  // the start of the request that this concerns
}

func (r Route) String() string {
	text, _ := json.Marshal(r) // strings and bools always encode
	return string(text)
}

// ParseRoute reads a route as String writes it.
func ParseRoute(text string) (Route, error) {
	var r Route
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		return r, fmt.Errorf("read a route: %w", err)
	}
	return r, nil
}
