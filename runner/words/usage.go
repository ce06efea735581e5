package words

// Usage is what is said of turns and tokens used.
type Usage struct {
	ArgCost   string
	Period    string
	Nothing   string
	Counts    string
	ByPerson  string
	ByProject string
	More      string
	Plan      string
	Left      string
	Resets    string
}

var usageEnglish = Usage{
	ArgCost:   "[all]",
	Period:    "Turns and tokens of the last %d days",
	Nothing:   "There has been no turn in the last %d days.",
	Counts:    "Turns %d · in %s · cached %s · out %s",
	ByPerson:  "By person:",
	ByProject: "By project:",
	More:      "and %d more, which `fcb usage` lists",
	Plan:      "ChatGPT allowance",
	Left:      "%d%% left",
	Resets:    "resets %s",
}

var usageChinese = Usage{
	ArgCost:   "[all]",
	Period:    "最近 %d 天的工作与词元用量",
	Nothing:   "最近 %d 天没有用量。",
	Counts:    "工作 %d 项 · 输入 %s · 缓存 %s · 输出 %s",
	ByPerson:  "按人：",
	ByProject: "按项目：",
	More:      "另有 %d 项，可用 `fcb usage` 查看",
	Plan:      "ChatGPT 额度",
	Left:      "剩余 %d%%",
	Resets:    "%s 重置",
}
