package words

// Inventory is what is said of skills and MCP servers.
type Inventory struct {
	HelpSkills  string
	HelpServers string
}

var inventoryEnglish = Inventory{HelpSkills: "list the skills", HelpServers: "list the MCP servers"}

var inventoryChinese = Inventory{HelpSkills: "列出技能", HelpServers: "列出 MCP 服务"}
