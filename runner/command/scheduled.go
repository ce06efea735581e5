package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"fcb/runner/internal/api"
	"fcb/runner/internal/session"
	"fcb/runner/schedule"
	"fcb/runner/store"
	"fcb/runner/turn"
	"fcb/runner/words"
)

// The commands that show and manage scheduled messages.

// What "/scheduled VERB ID" can do.
const (
	RunJob    = "run"
	ResumeJob = "resume"
	pauseJob  = "pause"
	stopJob   = "stop"
	cancelJob = "cancel"
)

// JobButton is the button that does something to a job.
func JobButton(label, verb string, job store.Job) turn.Action {
	return turn.Action{Label: label, Text: "/scheduled " + verb + " " + shortID(job), Again: true}
}

func shortID(job store.Job) string { return job.ID[:min(len(job.ID), 8)] }

// jobsOf lists the jobs of the session that the argument at index i names, with those that recur anywhere in its chat.
func (c *call) jobsOf(ctx context.Context, i int) ([]store.Job, error) {
	target, err := c.target(ctx, i)
	if err != nil {
		return nil, err
	}
	key, _ := api.ParseKey(target) // it is a session's
	key.Job = ""
	jobs, err := c.env.Store.Jobs(ctx, key.String())
	if err == nil && key.Topic != "" {
		var chats []store.Job
		chats, err = c.env.Store.Jobs(ctx, wholeChat(key))
		jobs = append(jobs, slices.DeleteFunc(chats, func(job store.Job) bool { return !job.Recurs() })...)
	}
	if err == nil && len(jobs) == 0 {
		err = api.Refusal(c.say.Jobs.None)
	}
	return jobs, err
}

// jobNamed finds the job whose id starts with the argument at index i. The next may name its session.
func (c *call) jobNamed(ctx context.Context, i int) (store.Job, error) {
	jobs, err := c.jobsOf(ctx, i+1)
	if err != nil {
		return store.Job{}, err
	}
	prefix := strings.ToLower(c.args[i])
	jobs = slices.DeleteFunc(jobs, func(job store.Job) bool { return !strings.HasPrefix(job.ID, prefix) })
	if len(jobs) != 1 {
		return store.Job{}, api.Refusal(fmt.Sprintf(c.say.Jobs.NoSuch, len(jobs), c.preview(prefix)))
	}
	return jobs[0], nil
}

func showJobs(ctx context.Context, c *call) (api.Reply, error) {
	if len(c.args) > 1 {
		return manageJob(ctx, c)
	}
	jobs, err := c.jobsOf(ctx, 0)
	var reply api.Reply
	var entries []string
	for i, job := range jobs {
		number := ""
		if len(jobs) > 1 {
			number = fmt.Sprintf("%d. ", i+1)
		}
		entries = append(entries, number+c.describeJob(job))
		if i < maxListed {
			reply.Actions = append(reply.Actions, c.jobButtons(number, job)...)
		}
	}
	if len(jobs) > maxListed {
		entries = append(entries, c.say.Jobs.ManageUsage)
	}
	reply.Text = strings.Join(entries, "\n\n")
	return reply, err
}

func (c *call) jobButtons(number string, job store.Job) []turn.Action {
	say := &c.say.Jobs
	buttons := []turn.Action{JobButton(say.Run, RunJob, job), JobButton(say.Pause, pauseJob, job), JobButton(say.Cancel, cancelJob, job)}
	if job.Running() {
		buttons[0] = JobButton(say.Stop, stopJob, job)
	}
	if job.Paused {
		buttons[1] = JobButton(say.Resume, ResumeJob, job)
	}
	for i := range buttons {
		buttons[i].Label = number + buttons[i].Label
		if c.about != "" {
			buttons[i].Text += " " + job.Session
		}
	}
	return buttons
}

func (c *call) showJob(headline string, job store.Job) api.Reply {
	return api.Reply{Notice: turn.Notice{Text: headline + "\n" + c.describeJob(job), Actions: c.jobButtons("", job)}}
}

func manageJob(ctx context.Context, c *call) (api.Reply, error) {
	say, verb := &c.say.Jobs, strings.ToLower(c.args[0])
	if !slices.Contains([]string{RunJob, ResumeJob, pauseJob, stopJob, cancelJob}, verb) {
		return refuse(say.ManageUsage)
	}
	job, err := c.jobNamed(ctx, 1)
	if err != nil {
		return api.Reply{}, err
	}
	update := func(change func(*store.Job)) {
		change(&job)
		c.changes = append(c.changes, store.UpdateJob{ID: job.ID, Change: change})
	}
	now := time.Now().In(c.env.Config.Zone())
	switch {
	case verb == cancelJob:
		return c.cancel(job), nil
	case verb == pauseJob:
		update(func(j *store.Job) { j.Paused = true })
		return c.showJob(say.NowPaused, job), nil
	case verb == ResumeJob:
		update(func(j *store.Job) { resume(j, now) })
		return c.showJob(say.NowResumed, job), nil
	case verb == stopJob && job.Running():
		_, err := c.order(ctx, job.RunsIn, session.Interrupt{})
		return replyf("%s", c.say.Interrupting), err
	case verb == stopJob:
		return refuse(c.say.NothingRunning)
	case job.Running():
		return refuse(say.StillRunning)
	case !c.env.Engine.Serving():
		return refuse(say.NeedServe)
	case job.Recurs():
		update(func(j *store.Job) { j.Asked = now })
	default:
		update(func(j *store.Job) { j.Due, j.Paused = now, false })
	}
	return replyf(say.Starting, c.preview(job.Text)), nil
}

// resume does not make up for what a recurring job has missed.
func resume(job *store.Job, now time.Time) {
	if rule, _, err := schedule.ParseRule(job.Rule); err == nil && job.Paused && !job.Due.After(now) {
		job.Due, job.Zone = rule.Next(job.Due, now), now.Location().String()
	}
	job.Paused, job.Failures = false, 0
}

func cancelJobs(ctx context.Context, c *call) (api.Reply, error) {
	if len(c.args) == 0 {
		return refuse(c.say.Jobs.CancelUsage)
	}
	if strings.EqualFold(c.args[0], "all") {
		jobs, err := c.jobsOf(ctx, 1)
		return c.cancel(jobs...), err
	}
	job, err := c.jobNamed(ctx, 0)
	return c.cancel(job), err
}

func (c *call) cancel(jobs ...store.Job) api.Reply {
	lines := []string{fmt.Sprintf(c.say.Jobs.Cancelled, len(jobs))}
	for i, job := range jobs {
		c.changes = append(c.changes, store.DeleteJob{ID: job.ID})
		if i < maxListed {
			lines = append(lines, c.preview(job.Text))
		}
	}
	return replyf("%s", strings.Join(lines, "\n"))
}

func (c *call) describeJob(job store.Job) string {
	say := &c.say.Jobs
	author := ""
	if c.key.Place == api.Group && !strings.HasPrefix(job.Sender, "ou_") { // a sender whose name is not known has an id for one
		author = job.Sender
	}
	return joinWith("\n", []string{
		c.preview(job.Text),
		joinFacts(describeRule(say, job), author, shortID(job)),
		describeNext(say, job, time.Now().In(c.env.Config.Zone())),
		c.describeLast(job.Last),
	})
}

func (c *call) describeLast(run store.JobRun) string {
	say := &c.say.Jobs
	if run.Time.IsZero() {
		return ""
	}
	status := map[turn.Status]string{
		turn.Running: say.Running, turn.Completed: say.Completed, turn.Interrupted: say.Interrupted, turn.Declined: say.NotRun,
	}[run.Status]
	return joinFacts(fmt.Sprintf(say.Last, c.clock(run.Time)), cmp.Or(status, say.Failed), counted(say.Skipped, run.Skipped), run.Reason)
}

func describeRule(say *words.Jobs, job store.Job) string {
	rule, _, err := schedule.ParseRule(job.Rule)
	weekly, isWeekly := rule.Weekly()
	switch {
	case err != nil:
		return say.Once
	case rule.Cron == "":
		return fmt.Sprintf(say.EveryInterval, describeDuration(say, rule.Interval))
	case !isWeekly:
		return fmt.Sprintf(say.ByCron, rule)
	}
	days := say.EveryDay
	if weekly.IsWorkdays() {
		days = say.EveryWorkday
	} else if weekly.Days != nil {
		var names []string
		for _, day := range weekly.Days {
			names = append(names, strings.Fields(say.Weekdays)[day])
		}
		days = fmt.Sprintf(say.EveryWeek, strings.Join(names, say.Comma))
	}
	return fmt.Sprintf("%s %02d:%02d", days, weekly.Hour, weekly.Minute)
}

// describeNext gives a job's next time in now's zone.
func describeNext(say *words.Jobs, job store.Job, now time.Time) string {
	if job.Paused {
		return say.Paused
	}
	due := job.Due.In(now.Location())
	zone := due.Location().String()
	if zone == "Local" { // the host's has no name to give
		zone = strings.TrimSuffix(due.Format("UTC-07:00"), "+00:00")
	}
	left := max(time.Minute, due.Sub(now).Round(time.Minute))
	return fmt.Sprintf(say.Next, strings.Fields(say.Weekdays)[due.Weekday()], due.Format(api.ClockFormat), zone, describeDuration(say, left))
}

func describeDuration(say *words.Jobs, d time.Duration) string {
	hours := int(d.Hours())
	return joinWith(" ", []string{
		counted(say.Days, hours/24), counted(say.Hours, hours%24), counted(say.Minutes, int(d.Minutes())%60), counted(say.Seconds, int(d.Seconds())%60),
	})
}
