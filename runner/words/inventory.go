package words

// Inventory is what is said of skills and MCP servers.
type Inventory struct {
	HelpSkills  string
	HelpServers string

	Skills    string
	NoSkills  string
	BuiltIn   string
	Servers   string
	NoServers string
	WhyBroken string
	More      string
	Tools     Plural

	Connected  string
	Disabled   string
	Broken     string
	NeedsLogin string
	Silent     string
}

var inventoryEnglish = Inventory{
	HelpSkills:  "list the skills",
	HelpServers: "list the MCP servers",

	Skills:    "Skills. To use one, write its name in a message.",
	NoSkills:  "This project has no skills of its own. Each is a folder in .agents/skills, with a SKILL.md.",
	BuiltIn:   "With Codex come: %s",
	Servers:   "MCP servers:",
	NoServers: "There are no MCP servers. `codex mcp add`, on the host, adds one.",
	WhyBroken: "On the host, `fcb selftest` says why one fails.",
	More:      "…and %d more",
	Tools:     Plural{"%d tool", "%d tools"},

	Connected:  "connected",
	Disabled:   "disabled",
	Broken:     "fails to load",
	NeedsLogin: "needs `codex mcp login`",
	Silent:     "no answer yet",
}

var inventoryChinese = Inventory{
	HelpSkills:  "列出技能",
	HelpServers: "列出 MCP 服务",

	Skills:    "技能（在消息中写上名称即可使用）：",
	NoSkills:  "此项目没有自己的技能。每个技能是 `.agents/skills` 下的一个目录，内含 `SKILL.md`。",
	BuiltIn:   "Codex 自带：%s",
	Servers:   "MCP 服务：",
	NoServers: "没有 MCP 服务。可在主机上用 `codex mcp add` 添加。",
	WhyBroken: "在主机上运行 `fcb selftest` 可查看失败原因。",
	More:      "……另有 %d 个",
	Tools:     invariant("%d 个工具"),

	Connected:  "已连接",
	Disabled:   "已停用",
	Broken:     "加载失败",
	NeedsLogin: "需要先运行 `codex mcp login`",
	Silent:     "尚无响应",
}
