// Package command is the table of slash commands, and what each one does.
package command

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"fcb/runner/internal/api"
	"fcb/runner/words"
)

// Command is an entry in the table.
type Command struct {
	Name       string // without the slash
	Args       string // a usage hint
	Summary    string
	Owners     bool // only an owner may run it
	Overtakes  bool // it need not wait for the chat's earlier messages
	ChatOnly   bool // the chat front end runs it itself
	TakesQuote bool // its text goes to Codex, with what it quotes and attaches
}

type entry struct {
	Command
	heading string // that /help lists it under
	ownArgs string // Args, without the session that it can be aimed at
	mention bool   // see NeedsMention
	run     handler
}

type handler = func(context.Context, *call) (api.Reply, error)

// column is a yes or no that the table says of a command.
type column int

const (
	owners column = 1 << iota
	overtakes
	chatOnly
	quotes
	mention
	aimed // its last argument can name another session
)

// delayCommand is the name of the delayed send, which is typed with numbers for the letters.
const delayCommand = "H-M"

// table is in the order of /help, which begins with what is used most.
func table(say *words.Table) []entry {
	help, arg := &say.Help, &say.Args
	row := func(name, args, summary string, is column, run handler) entry {
		e := entry{Command: Command{name, args, summary, is&owners != 0, is&overtakes != 0, is&chatOnly != 0, is&quotes != 0}, ownArgs: args, mention: is&mention != 0, run: run}
		if is&aimed != 0 {
			e.Args = strings.TrimSpace(args + " " + arg.Session)
		}
		return e
	}
	under := func(heading string, rows ...entry) []entry {
		for i := range rows {
			rows[i].heading = heading
		}
		return rows
	}
	return slices.Concat(
		under(help.Common,
			row("interrupt", "", help.Interrupt, overtakes|aimed, interruptTurn),
			row("new", "", help.Reset, aimed, resetSession),
			row("status", "", help.Status, overtakes, showStatus),
			row("model", arg.Name, help.Model, aimed, chooseModel),
			row("help", "", help.Help, overtakes, showHelp),
		),
		under(help.Repository,
			row("project", arg.Name, help.Project, 0, chooseProject),
			row("task", arg.Text, help.Task, quotes|mention, beginTask),
			row("tasks", "", help.Tasks, 0, showTasks),
			row("diff", arg.Path, help.Diff, 0, showDiff),
			row("undo", "", help.Undo, mention, inTree(undo)),
			row("commit", arg.Message, help.Commit, mention, inTree(withHooks(commit))),
			row("merge", "", help.Merge, mention, inTask(withHooks(merge))),
			row("pr", "", help.PullRequest, mention, inTask(withHooks(pullRequest))),
			row("done", "", help.Done, mention, inTask(finishTask)),
		),
		under(help.Conversation,
			row("plan", arg.Plan, help.Plan, quotes|mention, plan),
			row("reset", "", help.Clear, aimed, resetSession),
			row("clear", "", help.Clear, aimed, resetSession),
			row("resume", "", help.Resume, 0, resumeThread),
			row("fork", "", help.Fork, 0, forkThread),
			row("compact", "", help.Compact, aimed, compactThread),
			row("review", arg.Instructions, help.Review, quotes, reviewChanges),
			row("skills", "", say.Inventory.HelpSkills, 0, showSkills),
			row("mcp", "", say.Inventory.HelpServers, 0, showServers),
		),
		under(help.ModelAndUsage,
			row("provider", arg.Name, help.Provider, 0, chooseProvider),
			row("retry", arg.Retry, help.Retry, 0, retryTurn),
			row("effort", arg.Level, help.Effort, aimed, chooseEffort),
			row("hard", "", help.Hard, aimed, chooseHard),
			row("cost", say.Usage.ArgCost, help.Cost, overtakes|aimed, showCost),
			row("context", "", help.Context, overtakes|aimed, showContext),
		),
		under(help.Later,
			row("every", arg.Every, help.Every, quotes|mention, sendEvery),
			row("at", arg.At, help.At, quotes|mention, sendAt),
			row(delayCommand, arg.Text, help.Delay, quotes, sendAfter),
			row("scheduled", "", help.Scheduled, overtakes|aimed, showJobs),
			row("unschedule", arg.Job, help.Unschedule, aimed, cancelJobs),
			row("ps", "", say.Background.HelpList, overtakes|aimed, showProcesses),
			row("kill", say.Background.ArgKill, say.Background.HelpKill, overtakes|mention, killProcesses),
			row("handover", say.Background.ArgHandOver, say.Background.HelpHandOver, mention, handOver),
			row("run", "", help.Run, 0, runOffered),
		),
		under(help.Managing,
			row("stop", "[all]", help.Stop, aimed, stopSessions),
			row("start", "[all]", help.Start, aimed, startSessions),
			row("backup", "", help.Backup, owners, backUp),
			row("whoami", "", help.WhoAmI, chatOnly|overtakes, notInTerminal),
			row("pair", arg.Code, help.Pair, chatOnly, notInTerminal),
			row("allow", arg.Who, help.Allow, chatOnly|owners, notInTerminal),
			row("deny", arg.Who, help.Deny, chatOnly|owners, notInTerminal),
		),
	)
}

// List returns the commands, described in a language.
func List(say *words.Table) (all []Command) {
	for _, e := range table(say) {
		all = append(all, e.Command)
	}
	return all
}

// Find looks a command up by the name that Parse gives.
func Find(name string) (Command, bool) {
	e, found := find(words.For(""), name)
	return e.Command, found
}

func find(say *words.Table, name string) (entry, bool) {
	all := table(say)
	if i := slices.IndexFunc(all, func(e entry) bool { return e.Name == name }); i >= 0 {
		return all[i], true
	}
	return entry{}, false
}

// NeedsMention reports whether a command changes a repository or starts work. Every
// bot in a group obeys a command without an @, so such a one must name its bot.
func NeedsMention(text string) bool {
	l, _ := parse(text)
	e, _ := find(words.For(""), l.name)
	return e.mention && (l.name != "plan" || !l.is(planOff))
}

// IsRequest reports whether a command sends its text to Codex at once, as a message would.
func IsRequest(text string) bool {
	l, _ := parse(text)
	return l.rest != "" && (l.name == "task" || l.name == "plan" && !l.endsPlan())
}

// Parse reports whether text is one of the commands, and splits it.
func Parse(text string) (name string, args []string, ok bool) {
	l, ok := parse(text)
	return l.name, l.args, ok
}

// line is a command as it was typed.
type line struct {
	word string // without the slash
	name string // in the table
	args []string
	rest string // all after the word, unchanged
}

const quoteMarks = `"'“”‘’「」『』`

// parse accepts what a Chinese keyboard types: full-width forms and curly quotes.
func parse(text string) (l line, ok bool) {
	text = strings.TrimSpace(text)
	end := strings.IndexFunc(text, unicode.IsSpace)
	if end < 0 {
		end = len(text)
	}
	const longestWord = 64
	l.word, ok = strings.CutPrefix(strings.ToLower(width.Fold.String(text[:min(end, longestWord)])), "/")
	if !ok {
		return line{}, false
	}
	l.name, l.rest = l.word, strings.TrimSpace(text[end:])
	if _, _, isDelay := splitDelay(l.word); isDelay {
		l.name = delayCommand
	} else if l.word == "?" {
		l.name = "help"
	}
	if _, known := Find(l.name); !known {
		return line{}, false
	}
	for field := range strings.FieldsSeq(width.Fold.String(l.rest)) {
		if arg := strings.Trim(field, quoteMarks); arg != "" {
			l.args = append(l.args, arg)
		}
	}
	return l, true
}
