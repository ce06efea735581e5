package command

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"fcb/runner/internal/api"
	"fcb/runner/store"
)

// MaxJobs is the most scheduled messages that a session can have.
const MaxJobs = 200

// splitDelay reads "H-M". It also takes "H:M", which is a mistake worth explaining.
func splitDelay(word string) (hours, minutes uint64, ok bool) {
	h, m, _ := strings.Cut(strings.Replace(word, ":", "-", 1), "-")
	hours, hoursErr := strconv.ParseUint(h, 10, 32)
	minutes, minutesErr := strconv.ParseUint(m, 10, 32)
	return hours, minutes, hoursErr == nil && minutesErr == nil
}

func scheduleJob(ctx context.Context, c *call) (api.Reply, error) {
	hours, minutes, _ := splitDelay(c.word)
	if strings.Contains(c.word, ":") || hours > 999 || minutes > 59 || hours+minutes == 0 || c.rest == "" {
		return api.Reply{}, api.Refusal(c.say.DelayUsage)
	}
	return c.schedule(ctx, c.rest, c.Sent.Add(time.Duration(hours)*time.Hour+time.Duration(minutes)*time.Minute))
}

// schedule has a text sent at a later time, with what came with the command.
func (c *call) schedule(ctx context.Context, text string, due time.Time) (api.Reply, error) {
	info, err := c.env.Engine.Session(ctx, c.Session)
	switch size := max(len(text), len(c.Prompt)); {
	case err != nil:
		return api.Reply{}, err
	case info.Stopped:
		return api.Reply{}, c.stopped(c.Session)
	case info.Jobs >= MaxJobs:
		return api.Reply{}, api.Refusal(fmt.Sprintf(c.say.TooManyJobs, MaxJobs))
	case size > api.MaxMessageBytes:
		return api.Reply{}, api.Refusal(fmt.Sprintf(c.say.TooLong, size, api.MaxMessageBytes))
	case c.project().Transient:
		return api.Reply{}, api.Refusal(c.say.JobsNeedProject)
	}
	job := store.Job{
		ID:      fmt.Sprintf("%.16x", sha256.Sum256([]byte(c.ID))),
		Due:     due,
		Session: c.Session, Text: text, Sender: c.Sender, Route: c.Route, Owner: c.Owner, Prompt: c.Prompt, Images: c.Images,
	}
	c.changes = append(c.changes, job)
	reply := replyf(c.say.Scheduled, c.jobLine(job))
	if !c.env.Engine.Serving() {
		reply.Text += "\n" + c.say.JobsNeedServe
	}
	return reply, nil
}

func (c *call) jobLine(job store.Job) string {
	left := max(0, time.Until(job.Due).Round(time.Minute))
	return fmt.Sprintf(c.say.Job, job.ID[:min(len(job.ID), 8)], c.clock(job.Due),
		int(left.Hours()), int(left.Minutes())%60, c.preview(job.Text))
}

func (c *call) jobsOf(ctx context.Context, i int) ([]store.Job, error) {
	key, err := c.target(ctx, i)
	if err != nil {
		return nil, err
	}
	jobs, err := c.env.Store.Jobs(ctx, key)
	if err == nil && len(jobs) == 0 {
		err = api.Refusal(c.say.NoJobs)
	}
	return jobs, err
}

func showJobs(ctx context.Context, c *call) (api.Reply, error) {
	jobs, err := c.jobsOf(ctx, 0)
	var lines []string
	for _, job := range jobs {
		lines = append(lines, c.jobLine(job))
	}
	return replyf("%s", strings.Join(lines, "\n")), err
}

func cancelJobs(ctx context.Context, c *call) (api.Reply, error) {
	if len(c.args) == 0 {
		return api.Reply{}, api.Refusal(c.say.UnscheduleUsage)
	}
	jobs, err := c.jobsOf(ctx, 1)
	if err != nil {
		return api.Reply{}, err
	}
	if prefix := strings.ToLower(c.args[0]); prefix != "all" {
		jobs = slices.DeleteFunc(jobs, func(job store.Job) bool { return !strings.HasPrefix(job.ID, prefix) })
		if len(jobs) != 1 {
			return api.Reply{}, api.Refusal(fmt.Sprintf(c.say.NoSuchJob, len(jobs), prefix))
		}
	}
	for _, job := range jobs {
		c.changes = append(c.changes, store.DeleteJob{ID: job.ID})
	}
	return replyf(c.say.Unscheduled, len(jobs)), nil
}
