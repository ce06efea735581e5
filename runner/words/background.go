package words

// Background is what is said of the commands that turns leave running.
type Background struct {
	HelpList string
	HelpKill string
	ArgKill  string
}

var backgroundEnglish = Background{HelpList: "list the commands that run in the background", HelpKill: "stop one of them", ArgKill: "[number|all]"}

var backgroundChinese = Background{HelpList: "列出后台命令", HelpKill: "停止后台命令", ArgKill: "[编号|all]"}
