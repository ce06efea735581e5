package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/width"

	"fcb/runner/turn"
	"fcb/runner/words"
)

// Command is an entry in the table of slash commands.
type Command struct {
	Name     string // without the slash; "H-M" for the delayed send
	Args     string // a usage hint
	Summary  string
	ChatOnly bool // /pair, /allow, /deny and /whoami, which the chat front end runs itself
}

type command struct {
	Command
	run func(context.Context, *call) (Reply, error)
}

const delayCommand = "H-M"

func commandTable(say *words.Table) []command {
	help := &say.Help
	engine := func(name, args, summary string, run func(context.Context, *call) (Reply, error)) command {
		return command{Command{Name: name, Args: args, Summary: summary}, run}
	}
	chat := func(name, args, summary string) command {
		return command{Command{Name: name, Args: args, Summary: summary, ChatOnly: true}, chatOnly}
	}
	return []command{
		engine("help", "", help.Help, showHelp),
		engine("interrupt", "[session]", help.Interrupt, interruptTurn),
		engine("reset", "[session]", help.Reset, resetSession),
		engine("clear", "[session]", help.Clear, resetSession),
		engine("resume", "[thread]", help.Resume, resumeThread),
		engine("fork", "", help.Fork, forkThread),
		engine("compact", "[session]", help.Compact, compactThread),
		engine("model", "[name] [session]", help.Model, chooseModel),
		engine("effort", "[level] [session]", help.Effort, chooseEffort),
		engine("hard", "[session]", help.Hard, chooseHard),
		engine("diff", "", help.Diff, showDiff),
		engine("review", "[instructions]", help.Review, reviewChanges),
		engine("cost", "[session]", help.Cost, showCost),
		engine("context", "[session]", help.Context, showContext),
		engine("status", "", help.Status, showStatus),
		engine(delayCommand, "text", help.Delay, scheduleJob),
		engine("scheduled", "[session]", help.Scheduled, showJobs),
		engine("unschedule", "id|all [session]", help.Unschedule, cancelJobs),
		engine("run", "[id]", help.Run, runOffered),
		engine("stop", "[session|all]", help.Stop, stopSessions),
		engine("start", "[session|all]", help.Start, startSessions),
		engine("backup", "", help.Backup, backUp),
		chat("whoami", "", help.WhoAmI),
		chat("pair", "code", help.Pair),
		chat("allow", "[@user|id]", help.Allow),
		chat("deny", "[@user|id]", help.Deny),
	}
}

// Commands lists the slash commands, described in a locale.
func Commands(locale string) []Command {
	var all []Command
	for _, c := range commandTable(words.For(locale)) {
		all = append(all, c.Command)
	}
	return all
}

// ParseCommand reports whether text is one of the slash commands, and splits it.
// Anything else, an unknown /word included, is a message for Codex.
func ParseCommand(text string) (name string, args []string, ok bool) {
	c, ok := parseCall(text)
	return c.name, c.args, ok
}

// call is a command being run.
type call struct {
	Input
	word    string // as typed, without the slash
	name    string // in the table
	args    []string
	rest    string // all after the word, as typed
	engine  *Engine
	session *session // the one it was typed in
	say     *words.Table
}

// parseCall accepts what a Chinese keyboard types: full-width forms and curly quotes.
func parseCall(text string) (c call, ok bool) {
	text = strings.TrimSpace(text)
	end := strings.IndexFunc(text, unicode.IsSpace)
	if end < 0 {
		end = len(text)
	}
	const longestWord = 64
	if c.word, ok = strings.CutPrefix(strings.ToLower(width.Fold.String(text[:min(end, longestWord)])), "/"); !ok {
		return call{}, false
	}
	c.name, c.rest = c.word, strings.TrimSpace(text[end:])
	if _, _, isDelay := splitDelay(c.word); isDelay {
		c.name = delayCommand
	} else if c.word == "?" {
		c.name = "help"
	}
	if !slices.ContainsFunc(commandTable(words.For("")), func(known command) bool { return known.Name == c.name }) {
		return call{}, false
	}
	for field := range strings.FieldsSeq(width.Fold.String(c.rest)) {
		if arg := strings.Trim(field, `"'“”‘’「」『』`); arg != "" {
			c.args = append(c.args, arg)
		}
	}
	return c, true
}

// Execute implements Client. A command that is refused says so in its reply.
func (e *Engine) Execute(ctx context.Context, in Input) (Reply, error) {
	c, ok := parseCall(in.Text)
	if !ok {
		return Reply{}, Refusal(fmt.Sprintf("%q is not a command; /help lists them", preview(in.Text)))
	}
	s, err := e.acquire(ctx, in.Session)
	if err != nil {
		return Reply{}, err
	}
	defer e.release(s)
	in.ID, in.Sent = cmp.Or(in.ID, newID()), cmp.Or(in.Sent, time.Now())
	c.Input, c.engine, c.session, c.say = in, e, s, s.say
	table := commandTable(s.say)
	reply, err := table[slices.IndexFunc(table, func(known command) bool { return known.Name == c.name })].run(ctx, &c)
	if isRefusal(err) {
		reply, err = replyf("%s", err), nil
	}
	reply.Notice = *turn.Event{Notice: &reply.Notice}.MapText(e.Mask).Notice
	return reply, err
}

func replyf(format string, args ...any) Reply {
	return Reply{turn.Notice{Text: fmt.Sprintf(format, args...)}}
}

// failed puts into words why a command that depends on Codex or the disk did not work.
func (c *call) failed(err error) (Reply, error) {
	if isRefusal(err) || errors.Is(err, ErrClosed) {
		return Reply{}, err
	}
	return Reply{}, Refusal(fmt.Sprintf(c.say.Failed, "/"+c.word, err))
}

// target returns the key of the session that the argument at index i names: a
// key, or a project for its session in this same chat. Without one it is this session.
func (c *call) target(ctx context.Context, i int) (string, error) {
	if i >= len(c.args) {
		return c.Session, nil
	}
	name := c.args[i]
	key, err := ParseKey(name)
	if err != nil {
		key = c.session.key
		key.Project = name
	}
	if key == c.session.key {
		return c.Session, nil
	}
	if !c.Owner {
		return "", Refusal(c.say.OwnersOnly)
	}
	_, found, err := c.engine.store.Session(ctx, key.String())
	if err == nil && (!found || c.engine.config.Projects[key.Project] == nil) {
		err = Refusal(fmt.Sprintf(c.say.NoSession, name))
	}
	return key.String(), err
}

// withTarget runs f on the session that the argument at index i names, under its lock.
func (c *call) withTarget(ctx context.Context, i int, f func(*session) (Reply, error)) (reply Reply, err error) {
	key, err := c.target(ctx, i)
	if err != nil {
		return reply, err
	}
	err = c.engine.with(ctx, key, func(s *session) (err error) {
		reply, err = f(s)
		return err
	})
	return reply, err
}

func (c *call) describeTarget(ctx context.Context, i int) (Session, error) {
	key, err := c.target(ctx, i)
	if err != nil {
		return Session{}, err
	}
	return c.engine.Session(ctx, key)
}

func chatOnly(_ context.Context, c *call) (Reply, error) {
	return replyf(c.say.ChatOnly, "/"+c.name, c.Session), nil
}

func showHelp(_ context.Context, c *call) (Reply, error) {
	var lines []string
	for _, known := range commandTable(c.say) {
		if !known.ChatOnly || c.Route != "" {
			lines = append(lines, strings.TrimSpace("/"+known.Name+" "+known.Args)+" — "+known.Summary)
		}
	}
	return replyf("%s\n\n"+c.say.HelpFooter, strings.Join(lines, "\n"), c.Session), nil
}
