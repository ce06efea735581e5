package runner

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"fcb/runner/store"
	"fcb/runner/turn"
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

func scheduleJob(ctx context.Context, c *call) (Reply, error) {
	e := c.engine
	hours, minutes, _ := splitDelay(c.word)
	if strings.Contains(c.word, ":") || hours > 999 || minutes > 59 || hours+minutes == 0 || c.rest == "" {
		return Reply{}, Refusal(c.say.DelayUsage)
	}
	info, err := e.Session(ctx, c.Session)
	switch {
	case err != nil:
		return Reply{}, err
	case info.Stopped:
		return Reply{}, Refusal(c.say.IsStopped)
	case info.Jobs >= MaxJobs:
		return Reply{}, Refusal(fmt.Sprintf(c.say.TooManyJobs, MaxJobs))
	case len(c.rest) > MaxMessageBytes:
		return Reply{}, Refusal(fmt.Sprintf(c.say.TooLong, len(c.rest), MaxMessageBytes))
	case c.session.project.Transient:
		return Reply{}, Refusal(c.say.JobsNeedProject)
	}
	job := store.Job{
		ID:      fmt.Sprintf("%.16x", sha256.Sum256([]byte(c.ID))), // the same command again is the same job
		Due:     c.Sent.Add(time.Duration(hours)*time.Hour + time.Duration(minutes)*time.Minute),
		Session: c.Session, Text: c.rest, Sender: c.Sender, Route: c.Route,
	}
	if err := e.store.Write(ctx, func(tx *store.Tx) error { return tx.AddJob(job) }); err != nil {
		return Reply{}, err
	}
	select {
	case e.newJob <- struct{}{}:
	default:
	}
	reply := replyf(c.say.Scheduled, c.jobLine(job))
	if e.serving() == nil {
		reply.Text += "\n" + c.say.JobsNeedServe
	}
	return reply, nil
}

func (c *call) jobLine(job store.Job) string {
	left := max(0, time.Until(job.Due).Round(time.Minute))
	return fmt.Sprintf(c.say.Job, job.ID[:min(len(job.ID), 8)], job.Due.Local().Format(clockFormat),
		int(left.Hours()), int(left.Minutes())%60, c.session.preview(job.Text))
}

func (c *call) jobsOf(ctx context.Context, i int) ([]store.Job, error) {
	key, err := c.target(ctx, i)
	if err != nil {
		return nil, err
	}
	jobs, err := c.engine.store.Jobs(ctx, key)
	if err == nil && len(jobs) == 0 {
		err = Refusal(c.say.NoJobs)
	}
	return jobs, err
}

func showJobs(ctx context.Context, c *call) (Reply, error) {
	jobs, err := c.jobsOf(ctx, 0)
	var lines []string
	for _, job := range jobs {
		lines = append(lines, c.jobLine(job))
	}
	return replyf("%s", joinLines(lines...)), err
}

func cancelJobs(ctx context.Context, c *call) (Reply, error) {
	if len(c.args) == 0 {
		return Reply{}, Refusal(c.say.UnscheduleUsage)
	}
	jobs, err := c.jobsOf(ctx, 1)
	if err != nil {
		return Reply{}, err
	}
	if prefix := strings.ToLower(c.args[0]); prefix != "all" {
		jobs = slices.DeleteFunc(jobs, func(job store.Job) bool { return !strings.HasPrefix(job.ID, prefix) })
		if len(jobs) != 1 {
			return Reply{}, Refusal(fmt.Sprintf(c.say.NoSuchJob, len(jobs), prefix))
		}
	}
	return replyf(c.say.Unscheduled, len(jobs)), c.engine.store.Write(ctx, func(tx *store.Tx) error {
		for _, job := range jobs {
			if err := tx.DeleteJob(job.ID); err != nil {
				return err
			}
		}
		return nil
	})
}

// runJobs submits each job when it is due.
func (e *Engine) runJobs() {
	// Looking again this often also finds the jobs of other engines, and copes with a host that slept.
	const horizon = 30 * time.Second
	for {
		wait := horizon
		jobs, err := e.store.DueJobs(e.ctx, time.Now().Add(horizon))
		for _, job := range jobs {
			if left := time.Until(job.Due); left > 0 {
				wait = left
				break
			}
			err = errors.Join(err, e.runJob(job))
		}
		if err != nil && e.ctx.Err() == nil {
			e.log.Warn("cannot run a scheduled message yet", "error", err)
		}
		select {
		case <-time.After(wait):
		case <-e.newJob:
		case <-e.ctx.Done():
			return
		}
	}
}

// runJob can be repeated after a crash, since the message's id is the job's.
func (e *Engine) runJob(job store.Job) error {
	done := func(tx *store.Tx) error { return tx.DeleteJob(job.ID) }
	if _, _, _, err := e.place(job.Session); err != nil || !e.permits(job.Route) {
		return nil // it waits for its project to be configured, or its sender to be allowed, again
	}
	in := &input{Alone: true, Input: Input{
		ID: "job-" + job.ID, Session: job.Session, Text: job.Text, Sender: job.Sender, Route: job.Route, Sent: job.Due,
	}}
	refusal := e.submit(e.ctx, in)
	if refusal != nil && !isRefusal(refusal) {
		return refusal
	}
	return e.with(e.ctx, job.Session, func(s *session) error {
		text := fmt.Sprintf(s.say.JobDue, s.preview(job.Text))
		if refusal != nil {
			text = fmt.Sprintf(s.say.JobRefused, refusal, job.Text)
		} else if time.Since(job.Due) > staleAfter { // its offer says it all
			s.save(done)
			return nil
		}
		s.record([]write{done}, turn.Event{Kind: turn.Noticed, Route: job.Route, Notice: &turn.Notice{Text: text}})
		return nil
	})
}
