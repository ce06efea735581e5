package runnertest

import (
	"encoding/json"
	"strings"

	"fcb/apicompat/scripted"
)

// Obey is a script that does what the last line of the user's message says:
//
//	run COMMAND        runs it, and answers "ran: " and its output
//	escalate COMMAND   the same, but asks to leave the sandbox
//	call TOOL JSON     calls a tool, and answers "ran: " and its result
//	say TEXT           answers TEXT, in which \n is a line break
//	hang               starts an answer and never finishes it
//	fail MESSAGE       answers with HTTP 400
//
// To anything else it answers "heard: " and that line.
func Obey(req scripted.Request) scripted.Reply {
	if results := req.Results(); len(results) > 0 {
		return scripted.Reply{Text: "ran: " + results[len(results)-1]}
	}
	message := strings.TrimSpace(req.LastUser())
	line := strings.TrimSpace(message[strings.LastIndex(message, "\n")+1:])
	call := func(c scripted.Call) scripted.Reply {
		return scripted.Reply{Text: "Working on it.", Calls: []scripted.Call{c}}
	}
	switch verb, rest, _ := strings.Cut(line, " "); verb {
	case "run":
		return call(scripted.Shell(rest))
	case "escalate":
		return call(scripted.Tool("exec_command", map[string]string{
			"cmd": rest, "sandbox_permissions": "require_escalated", "justification": "The test asks for it.",
		}))
	case "call":
		tool, arguments, _ := strings.Cut(rest, " ")
		return call(scripted.Tool(tool, json.RawMessage(arguments)))
	case "say":
		return scripted.Reply{Text: strings.ReplaceAll(rest, `\n`, "\n")}
	case "hang":
		return scripted.Reply{Text: "Thinking it over", Hold: make(chan struct{})}
	case "fail":
		return scripted.Reply{Status: 400, Text: rest}
	}
	return scripted.Reply{Text: "heard: " + line}
}
