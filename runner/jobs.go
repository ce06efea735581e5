package runner

import (
	"errors"
	"fmt"
	"time"

	"fcb/runner/internal/api"
	"fcb/runner/internal/session"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// wakeJobs has runJobs look again.
func (e *Engine) wakeJobs() {
	select {
	case e.newJob <- struct{}{}:
	default:
	}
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
	p, err := e.place(job.Session)
	if err != nil || !e.permits(job.Session, job.Route) {
		return nil // it waits for its project to be configured, or its sender to be allowed, again
	}
	refusal := e.admit(e.ctx, &session.Input{Alone: true, Input: Input{
		ID: "job-" + job.ID, Session: job.Session, Text: job.Text, Sender: job.Sender, Owner: job.Owner, Route: job.Route, Sent: job.Due,
		Prompt: job.Prompt, Images: job.Images,
	}}, nil)
	done := session.Tell{Change: store.DeleteJob{ID: job.ID}, Route: job.Route}
	switch {
	case api.IsRefusal(refusal):
		done.Text = fmt.Sprintf(p.say().JobRefused, refusal, job.Text)
		done.Actions = api.NoticeOf(refusal).Actions
	case refusal != nil:
		return refusal
	case !Stale(job.Due): // otherwise its offer says it all
		done.Text = fmt.Sprintf(p.say().JobDue, api.Preview(e.Mask(job.Text)))
	}
	_, err = e.order(e.ctx, job.Session, "", done)
	return err
}

func (w world) Proposal(string, string, time.Time) (turn.Notice, error) {
	return turn.Notice{}, errors.ErrUnsupported
}

// turnEnded follows each turn's end, once that is on disk. It does not block.
func (e *Engine) turnEnded(string) {}
