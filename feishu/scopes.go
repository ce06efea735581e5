package feishu

// Scope is a permission that a bot's app needs.
type Scope struct {
	Name     string
	Optional bool     // fcb still answers private chats without it
	Broader  []string // older, wider scopes that include it
}

// Scopes lists the permissions that fcb uses.
func Scopes() []Scope {
	messages := []string{"im:message"}
	return []Scope{
		{Name: "im:message.p2p_msg:readonly", Broader: []string{"im:message.p2p_msg"}},
		{Name: "im:message:send_as_bot", Broader: messages},
		{Name: "im:message.group_at_msg:readonly", Optional: true, Broader: []string{"im:message.group_at_msg", "im:message.group_msg"}},
		{Name: "cardkit:card:write", Optional: true},
		{Name: "im:message:update", Optional: true, Broader: messages},
		{Name: "im:message:readonly", Optional: true, Broader: messages},
		{Name: "im:resource", Optional: true},
		{Name: "im:message.group_msg", Optional: true},
		{Name: "im:message.group_msg.include_bot:read", Optional: true},
		{Name: "contact:user.basic_profile:readonly", Optional: true},
		{Name: "im:chat:read", Optional: true, Broader: []string{"im:chat", "im:chat:readonly"}},
		{Name: "im:message.reactions:write_only", Optional: true, Broader: messages},
	}
}

// Events lists the events that a bot's app subscribes to.
func Events() []string { return []string{"im.message.receive_v1", "im.message.recalled_v1"} }

// Callbacks lists the callbacks that a bot's app subscribes to.
func Callbacks() []string { return []string{"card.action.trigger"} }
