package command

import (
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
)

// The commands that show and manage scheduled messages.

// What "/scheduled VERB ID" can do.
const (
	RunJob    = "run"
	ResumeJob = "resume"
	pauseJob  = "pause"
	StopJob   = "stop"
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
	jobs, err := c.env.Store.Jobs(ctx, key.WithoutJob().String())
	if err == nil && key.Topic != "" {
		var chats []store.Job
		chats, err = c.env.Store.Jobs(ctx, key.WholeChat().String())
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
	const shortest = 4 // or a job's number in the list could be the start of another's id
	if len(prefix) < shortest && !slices.ContainsFunc(jobs, func(job store.Job) bool { return job.ID == prefix }) {
		list := c.listJobs(jobs)
		return store.Job{}, api.Remedy{Refusal: api.Refusal(c.say.Jobs.NeedsID + "\n\n" + list.Text), Actions: list.Actions}
	}
	jobs = slices.DeleteFunc(jobs, func(job store.Job) bool { return !strings.HasPrefix(job.ID, prefix) })
	if len(jobs) != 1 {
		return store.Job{}, api.Refusal(fmt.Sprintf(c.say.Jobs.NoSuch, len(jobs), c.preview(prefix)))
	}
	return jobs[0], nil
}

func showJobs(ctx context.Context, c *call) (api.Reply, error) {
	switch {
	case len(c.args) > 1:
		return manageJob(ctx, c)
	case len(c.args) == 1 && isJobVerb(c.args[0]) && c.env.Config.Projects[c.args[0]] == nil:
		return refuse(c.say.Jobs.ManageUsage)
	}
	jobs, err := c.jobsOf(ctx, 0)
	return c.listJobs(jobs), err
}

func isJobVerb(word string) bool {
	return slices.Contains([]string{RunJob, ResumeJob, pauseJob, StopJob, cancelJob}, strings.ToLower(word))
}

func (c *call) listJobs(jobs []store.Job) (reply api.Reply) {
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
	return reply
}

func (c *call) jobButtons(number string, job store.Job) []turn.Action {
	say := &c.say.Jobs
	buttons := []turn.Action{JobButton(say.Run, RunJob, job), JobButton(say.Pause, pauseJob, job), JobButton(say.Cancel, cancelJob, job)}
	if job.Running() {
		buttons[0] = JobButton(say.Stop, StopJob, job)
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
	if !isJobVerb(verb) {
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
		return c.cancel(ctx, job)
	case verb == pauseJob:
		update(func(j *store.Job) { j.Paused = true })
		return c.showJob(say.NowPaused, job), nil
	case verb == ResumeJob:
		update(func(j *store.Job) { resume(j, now) })
		return c.showJob(say.NowResumed, job), nil
	case verb == StopJob && job.Running():
		_, err := c.order(ctx, job.RunsIn, session.Interrupt{})
		return replyf("%s", c.say.Interrupting), err
	case verb == StopJob:
		return refuse(c.say.NothingRunning)
	case job.Running():
		return refuse(say.StillRunning)
	case !c.env.Engine.Serving():
		return refuse(say.NeedServe)
	case isOverdue(job, now):
		return refuse(describeNext(say, job, now))
	case job.Recurs():
		update(func(j *store.Job) { j.Asked = now })
	default:
		inItsChat := c.about == "" && (c.Route != "" || c.key.Place == api.Local) // which then has this reply
		update(func(j *store.Job) { j.Due, j.Paused, j.Announced = now, false, inItsChat })
	}
	return replyf(say.Starting, c.preview(job.Text)), nil
}

// resume does not make up for what a recurring job has missed.
func resume(job *store.Job, now time.Time) {
	if job.Recurs() && job.Paused && !job.Due.After(now) {
		schedule.Plan(job, now)
	}
	job.Paused, job.Failures = false, 0
}

func cancelJobs(ctx context.Context, c *call) (api.Reply, error) {
	if len(c.args) == 0 {
		return refuse(c.say.Jobs.CancelUsage)
	}
	if !strings.EqualFold(c.args[0], "all") {
		job, err := c.jobNamed(ctx, 0)
		if err != nil {
			return api.Reply{}, err
		}
		return c.cancel(ctx, job)
	}
	jobs, err := c.jobsOf(ctx, 1)
	if err != nil {
		return api.Reply{}, err
	}
	if c.about == "" && c.key.Place == api.Group && c.key.Topic != "" { // other topics keep theirs
		jobs = slices.DeleteFunc(jobs, func(job store.Job) bool { return job.Recurs() && !postsIn(job, c.key) })
	}
	return c.cancel(ctx, jobs...)
}

// postsIn reports whether a recurring job's answers go to a session's chat or topic.
func postsIn(job store.Job, key api.Key) bool {
	own, _ := api.ParseKey(job.RunsIn) // fcb wrote it
	if key.Place != api.Group {
		key = key.WholeChat()
	}
	return own.WithoutJob() == key.WithoutJob()
}

// jobSessions lists the sessions of the recurring jobs that post in another's chat or topic.
func (c *call) jobSessions(ctx context.Context, session string) (keys []string, _ error) {
	key, _ := api.ParseKey(session) // it is a session's
	jobs, err := c.env.Store.Jobs(ctx, key.WholeChat().String())
	for _, job := range jobs {
		if job.Recurs() && job.RunsIn != session && postsIn(job, key) {
			keys = append(keys, job.RunsIn)
		}
	}
	return keys, err
}

// cancel also ends a run that is under way, and the commands that one has left, since nothing could reach them afterwards.
func (c *call) cancel(ctx context.Context, jobs ...store.Job) (api.Reply, error) {
	lines := []string{fmt.Sprintf(c.say.Jobs.Cancelled, len(jobs))}
	for i, job := range jobs {
		var end session.Op
		switch {
		case job.Recurs() && len(c.env.Engine.Processes(job.RunsIn)) > 0:
			end = session.Reset{}
		case job.Running():
			end = session.Interrupt{}
		}
		if end != nil {
			if _, err := c.order(ctx, job.RunsIn, end); err != nil && !api.IsRefusal(err) {
				return api.Reply{}, err
			}
		}
		c.changes = append(c.changes, store.DeleteJob{ID: job.ID})
		if i < maxListed {
			lines = append(lines, c.preview(job.Text))
		}
	}
	return replyf("%s", strings.Join(lines, "\n")), nil
}
