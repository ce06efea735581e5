package words

// Away is what a chat is told of work that came from a script or a terminal.
type Away struct {
	Script        string
	FromScript    string
	MoreBytes     string
	Attached      string
	Terminal      string
	Schedule      string
	InChatWith    string
	ContinueHere  string
	PrivateOnly   string
	NoLongerOwner string
	NotKept       string
}

var awayEnglish = Away{
	Script:        "script",
	FromScript:    "📨 A script asks:",
	MoreBytes:     "… and %d more bytes",
	Attached:      "Attached: %s",
	Terminal:      "terminal",
	Schedule:      "schedule",
	InChatWith:    "For a script or a schedule in the private chat with %s",
	ContinueHere:  "Continue here",
	PrivateOnly:   "Only an owner can continue that conversation, and only in a private chat.",
	NoLongerOwner: "Only an owner can continue that conversation. Send /tasks off to return to your own.",
	NotKept:       "That conversation is no longer kept. Reply to its answer to go on from there.",
}

var awayChinese = Away{
	Script:        "脚本",
	FromScript:    "📨 来自脚本的请求：",
	MoreBytes:     "……另有 %d 字节",
	Attached:      "附件：%s",
	Terminal:      "终端",
	Schedule:      "定时",
	InChatWith:    "来自与 %s 的私聊中的脚本或定时消息",
	ContinueHere:  "在这里继续",
	PrivateOnly:   "只有所有者可以在私聊中继续该对话。",
	NoLongerOwner: "只有所有者可以继续该对话。发送 /tasks off 可回到你自己的对话。",
	NotKept:       "该对话已不再保留。可以回复它的回答，从那里继续。",
}
