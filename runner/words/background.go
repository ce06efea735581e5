package words

import (
	"fmt"
	"time"
)

// Background is what is said of the commands that turns leave running.
type Background struct {
	HelpList     string
	HelpKill     string
	HelpHandOver string
	ArgKill      string
	ArgHandOver  string

	None         string
	Running      string
	Recent       string
	More         string
	StopOne      string
	StopAll      string
	Stopped      string
	NotRunning   string
	NotANumber   string
	Reconnecting string
	Count        string
	Waiting      string // a session's state

	EndedOne    string
	EndedMany   string
	Exited      string
	Killed      string
	ExitUnknown string
	Binary      string
	HandOver    string
	HandOverOne string
	Handed      string
	NotKept     string

	Seconds, Minutes, Hours, Days string
}

// Span says a length of time roughly, in one unit.
func (b *Background) Span(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= 2*day:
		return fmt.Sprintf(b.Days, d/day)
	case d >= 2*time.Hour:
		return fmt.Sprintf(b.Hours, d/time.Hour)
	case d >= 2*time.Minute:
		return fmt.Sprintf(b.Minutes, d/time.Minute)
	}
	return fmt.Sprintf(b.Seconds, max(0, d/time.Second))
}

// Exit says how a command has ended. status is nil if that is not known, and negative if it was killed.
func (b *Background) Exit(status *int) string {
	switch {
	case status == nil:
		return b.ExitUnknown
	case *status < 0:
		return b.Killed
	}
	return fmt.Sprintf(b.Exited, *status)
}

var backgroundEnglish = Background{
	HelpList:     "list the commands that run in the background",
	HelpKill:     "stop one of them",
	HelpHandOver: "give Codex the output of one that has ended",
	ArgKill:      "[number|all]",
	ArgHandOver:  "[number]",

	None:         "No command runs in the background.",
	Running:      "Running in the background:",
	Recent:       "Ended lately:",
	More:         "and %d more",
	StopOne:      "Stop %d",
	StopAll:      "Stop all",
	Stopped:      "Stopped:",
	NotRunning:   "That is no longer running. /ps lists what is.",
	NotANumber:   "%q is not a command's number. Give one from /ps, or several as in 1,2.",
	Reconnecting: "fcb is just reconnecting to Codex. Try again in a moment.",
	Count:        "background commands %d",
	Waiting:      "waiting for a person",

	EndedOne:    "A background command has ended:",
	EndedMany:   "%d background commands have ended:",
	Exited:      "exit status %d",
	Killed:      "killed",
	ExitUnknown: "exit status unknown",
	Binary:      "[binary data]",
	HandOver:    "Hand to Codex",
	HandOverOne: "Hand %d to Codex",
	Handed:      "Look at how this ended: %s",
	NotKept:     "There is no such output. That of a background command is kept for 7 days after its end.",

	Seconds: "%d s", Minutes: "%d min", Hours: "%d h", Days: "%d days",
}

var backgroundChinese = Background{
	HelpList:     "列出后台命令",
	HelpKill:     "停止后台命令",
	HelpHandOver: "把已结束的后台命令的输出交给 Codex",
	ArgKill:      "[编号|all]",
	ArgHandOver:  "[编号]",

	None:         "没有正在运行的后台命令。",
	Running:      "正在后台运行：",
	Recent:       "最近结束：",
	More:         "另有 %d 条",
	StopOne:      "停止 %d",
	StopAll:      "全部停止",
	Stopped:      "已停止：",
	NotRunning:   "该命令已不在运行。可用 /ps 查看后台命令。",
	NotANumber:   "%q 不是命令的编号。请用 /ps 列出的编号，多个编号写成 1,2。",
	Reconnecting: "fcb 正在重新连接 Codex，请稍后再试。",
	Count:        "后台命令 %d",
	Waiting:      "等待答复",

	EndedOne:    "后台命令已结束：",
	EndedMany:   "%d 条后台命令已结束：",
	Exited:      "退出码 %d",
	Killed:      "被终止",
	ExitUnknown: "退出码未知",
	Binary:      "[二进制数据]",
	HandOver:    "交给 Codex",
	HandOverOne: "把 %d 交给 Codex",
	Handed:      "看看这条命令的结果：%s",
	NotKept:     "找不到这份输出。后台命令的输出在结束后保留 7 天。",

	Seconds: "%d 秒", Minutes: "%d 分钟", Hours: "%d 小时", Days: "%d 天",
}
