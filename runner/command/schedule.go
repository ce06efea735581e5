package command

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"fcb/runner/internal/api"
	"fcb/runner/schedule"
	"fcb/runner/store"
	"fcb/runner/turn"
	"fcb/runner/words"
)

// The commands that have a message sent later.

// MaxJobs is the most scheduled messages that a session can have.
const MaxJobs = 200

// splitDelay reads "H-M". It also takes "H:M", which is a mistake worth explaining.
func splitDelay(word string) (hours, minutes uint64, ok bool) {
	h, m, _ := strings.Cut(strings.Replace(word, ":", "-", 1), "-")
	hours, hoursErr := strconv.ParseUint(h, 10, 32)
	minutes, minutesErr := strconv.ParseUint(m, 10, 32)
	return hours, minutes, hoursErr == nil && minutesErr == nil
}

func sendAfter(ctx context.Context, c *call) (api.Reply, error) {
	hours, minutes, _ := splitDelay(c.word)
	if strings.Contains(c.word, ":") || hours > 999 || minutes > 59 || hours+minutes == 0 || c.rest == "" {
		return refuse(c.say.Jobs.DelayUsage)
	}
	return c.schedule(ctx, c.rest, c.Sent.Add(time.Duration(hours)*time.Hour+time.Duration(minutes)*time.Minute))
}

func sendAt(ctx context.Context, c *call) (api.Reply, error) {
	due, text, err := schedule.ParseTime(c.rest, c.Sent.In(c.env.Config.Zone()))
	if err != nil || text == "" {
		return refuse(explainTime(&c.say.Jobs, err, c.say.Jobs.AtUsage))
	}
	return c.schedule(ctx, text, due)
}

// sendEvery stores a job for the whole chat, so that it outlives the task or the topic that it was typed in.
func sendEvery(ctx context.Context, c *call) (api.Reply, error) {
	rule, text, err := schedule.ParseRule(c.rest)
	if err != nil || text == "" {
		return refuse(explainTime(&c.say.Jobs, err, c.say.Jobs.EveryUsage))
	}
	now := c.Sent.In(c.env.Config.Zone())
	job := c.newJob(c.key.WholeChat().String(), text, now)
	own := c.key
	own.Job = job.ID[:12]
	if own.Place != api.Group { // where a topic is a task's name
		own.Topic = ""
	}
	job.Rule, job.RunsIn = rule.String(), own.String()
	schedule.Plan(&job, now)
	reply, err := c.addJob(ctx, job, job.RunsIn)
	if _, inTask, _ := c.env.Store.Task(ctx, c.Session); inTask {
		reply.Text += "\n" + c.say.Jobs.OutsideTask
	}
	if chosen, _, _ := c.env.Store.Session(ctx, c.Session); chosen.Provider != "" || chosen.Model != (turn.Model{}) {
		reply.Text += "\n" + c.say.Jobs.ProjectsModel
	}
	if own.Place == api.Local {
		reply.Text += "\n" + c.say.Jobs.WhereAnswersGo
	}
	return reply, err
}

// schedule has a text sent once, at a later time.
func (c *call) schedule(ctx context.Context, text string, due time.Time) (api.Reply, error) {
	if c.key.Job != "" && c.name == "retry" { // the chat's own conversation would be told to go on
		return refuse(c.say.Jobs.NoRetryLater)
	}
	chat := c.key.WithoutJob().String()
	return c.addJob(ctx, c.newJob(chat, text, due), chat)
}

func (c *call) newJob(session, text string, due time.Time) store.Job {
	return store.Job{
		ID:      fmt.Sprintf("%.16x", sha256.Sum256([]byte(c.ID))),
		Session: session, Due: due, Text: text, Sender: c.Sender, Route: c.Route, Owner: c.Owner,
	}
}

// addJob stores a job with what came with the command, which the session runsIn has to be able to read.
func (c *call) addJob(ctx context.Context, job store.Job, runsIn string) (api.Reply, error) {
	say := &c.say.Jobs
	info, err := c.env.Engine.Session(ctx, job.Session)
	switch size := max(len(job.Text), len(c.Prompt)); {
	case err != nil:
		return api.Reply{}, err
	case info.Stopped:
		return api.Reply{}, c.stopped(job.Session)
	case info.Jobs >= MaxJobs:
		return refuse(fmt.Sprintf(say.TooMany, MaxJobs))
	case size > api.MaxMessageBytes:
		return refuse(fmt.Sprintf(c.say.TooLong, size, api.MaxMessageBytes))
	case c.project().Transient:
		return refuse(say.NeedProject)
	}
	in, err := c.env.Engine.Readdress(c.Input, runsIn)
	if err != nil {
		return c.failed(err)
	}
	job.Prompt, job.Images = in.Prompt, in.Images
	if c.name != delayCommand && job.Prompt != "" { // or the model would schedule it again
		job.Prompt = replaceLast(job.Prompt, c.rest, job.Text)
	}
	c.changes = append(c.changes, job)
	reply := c.showJob(say.Added, job)
	if !c.env.Engine.Serving() {
		reply.Text += "\n" + say.NeedServe
	}
	return reply, nil
}

func replaceLast(text, old, with string) string {
	if i := strings.LastIndex(text, old); i >= 0 {
		return text[:i] + with + text[i+len(old):]
	}
	return text
}

// explainTime says what is wrong with a time, if that is known, and then how to write one.
func explainTime(say *words.Jobs, err error, usage string) string {
	var fault string
	switch {
	case errors.Is(err, schedule.ErrCron):
		fault = say.BadCron
	case errors.Is(err, schedule.ErrInterval):
		fault = say.BadInterval
	case errors.Is(err, schedule.ErrNoSuchTime):
		fault = say.NoSuchTime
	case errors.Is(err, schedule.ErrPast):
		fault = say.Past
	case errors.Is(err, schedule.ErrUnclear):
		fault = say.Unclear
	case err == nil:
		fault = say.NoRequest
	}
	return joinWith("\n", []string{fault, usage})
}

// Propose offers a schedule that the model has worded, such as "every day 9:00". Its button is
// the command itself, so that nothing is stored until a person presses it, and they are its author.
func Propose(say *words.Table, when, request string, now time.Time) (turn.Notice, error) {
	const longest = 3000 // bytes that a person will read, and a button can carry
	request = strings.TrimSpace(request)
	if request == "" || len(request) > longest {
		return turn.Notice{}, fmt.Errorf("the request must have 1 to %d bytes", longest)
	}
	job, command, err := proposedJob(strings.TrimSpace(when), now)
	if err != nil {
		return turn.Notice{}, fmt.Errorf("%q: %w; use a form from the tool's description", api.Preview(when), err)
	}
	lines := []string{say.Jobs.Proposed, describeRule(&say.Jobs, job), describeNext(&say.Jobs, job, now), "", request}
	// The semicolon keeps a request that begins like a time from being read as part of this one.
	return turn.Notice{Text: strings.Join(lines, "\n"), Actions: []turn.Action{{Label: say.Jobs.Accept, Text: command + "; " + request}}}, nil
}

func proposedJob(when string, now time.Time) (job store.Job, command string, err error) {
	var rest string
	if once, isOnce := strings.CutPrefix(strings.TrimPrefix(when, "/"), "at "); isOnce {
		job.Due, rest, err = schedule.ParseTime(once, now)
		job.Due = job.Due.Add(time.Minute - 1).Truncate(time.Minute)
		command = "/at " + job.Due.Format(api.ClockFormat)
	} else {
		var rule schedule.Rule
		rule, rest, err = schedule.ParseRule(strings.TrimPrefix(when, "/"))
		if err == nil {
			job.Rule, job.Due, command = rule.String(), rule.Next(now, now), "/every "+rule.String()
		}
	}
	if err == nil && rest != "" {
		err = schedule.ErrUnreadable
	}
	return job, command, err
}
