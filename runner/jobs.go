package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"fcb/runner/command"
	"fcb/runner/internal/api"
	"fcb/runner/internal/session"
	"fcb/runner/schedule"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// jobSessions is the engine as the scheduler sees it.
type jobSessions struct{ *Engine }

var _ schedule.Sessions = jobSessions{}

func (e jobSessions) Zone() *time.Location { return e.config.Current().Zone() }

// route is where a job's messages go. One that a terminal has put into a chat's session is posted in that chat.
func (e jobSessions) route(ctx context.Context, job store.Job) (string, error) {
	if job.Route != "" {
		return job.Route, nil
	}
	key, _ := ParseKey(cmp.Or(job.RunsIn, job.Session)) // routeInto says what is wrong with a bad one
	return e.routeInto(ctx, key.WithoutJob().String())
}

// submit admits a job's message, if claim agrees. It reports whether claim has.
func (e jobSessions) submit(ctx context.Context, job store.Job, in Input, claim schedule.Claim) (claimed bool, _ error) {
	in.Session, in.Text, in.Prompt, in.Images = cmp.Or(job.RunsIn, job.Session), job.Text, job.Prompt, job.Images
	in.Sender, in.Owner = job.Sender, job.Owner || job.Route == ""
	request := &session.Input{Input: in, Alone: true}
	err := e.admit(ctx, request, func(tx *store.Tx) (_ bool, err error) {
		claimed, err = claim(tx)
		if !claimed || err != nil {
			return false, err
		}
		return putNew(request)(tx)
	})
	return claimed, err
}

// Deliver can be repeated after a crash, since the message's id is the job's.
func (e jobSessions) Deliver(ctx context.Context, job store.Job, claim schedule.Claim) error {
	p, placeErr := e.place(job.Session)
	route, err := e.route(ctx, job)
	if placeErr != nil || api.IsRefusal(err) || !e.permits(job.Session, job.Route) {
		return nil // it waits for its project to be configured, its chat to be served, or its sender to be allowed, again
	}
	if err != nil {
		return err
	}
	claimed, refusal := e.submit(ctx, job, Input{ID: "job-" + job.ID, Route: route, Sent: job.Due}, claim)
	done := session.Tell{Change: store.DeleteJob{ID: job.ID}, Route: route}
	switch {
	case api.IsRefusal(refusal):
		done.Text = fmt.Sprintf(p.say().Jobs.Refused, refusal, job.Text)
		done.Actions = api.NoticeOf(refusal).Actions
	case refusal != nil || !claimed:
		return refusal
	case !Stale(job.Due) && !job.Announced: // the offer of a stale one says it all
		done.Text = fmt.Sprintf(p.say().Jobs.Due, api.Preview(e.Mask(job.Text)))
	}
	_, err = e.order(ctx, job.Session, "", done)
	return err
}

func (e jobSessions) Obstacle(ctx context.Context, job store.Job, missed time.Time) (turn.Notice, error) {
	p, err := e.place(job.Session)
	if err != nil {
		return turn.Notice{Text: err.Error()}, nil
	}
	own, _ := ParseKey(job.RunsIn) // fcb wrote it
	chat, _, chatErr := e.store.Session(ctx, job.Session)
	topic, _, topicErr := e.store.Session(ctx, own.WithoutJob().String())
	_, unreachable := e.routeInto(ctx, job.Session)
	switch say := p.say(); {
	case job.Running():
		text := fmt.Sprintf(say.Jobs.Stuck, job.Last.Time.In(p.zone()).Format(api.ClockFormat))
		return turn.Notice{Text: text, Actions: []turn.Action{command.JobButton(say.Jobs.Stop, command.StopJob, job)}}, nil
	case !e.permits(job.Session, job.Route):
		return turn.Notice{Text: say.Jobs.AuthorDenied}, nil
	case api.IsRefusal(unreachable):
		return turn.Notice{Text: say.Jobs.BotLeft}, nil
	case chat.Stopped:
		return api.NoticeOf(api.Stopped(say, "")), nil
	case topic.Stopped:
		return turn.Notice{Text: say.IsStopped}, nil
	case !missed.IsZero():
		text := fmt.Sprintf(say.Jobs.Missed, missed.In(p.zone()).Format(api.ClockFormat))
		return turn.Notice{Text: text, Actions: []turn.Action{command.JobButton(say.Jobs.Run, command.RunJob, job)}}, nil
	}
	return turn.Notice{}, errors.Join(chatErr, topicErr, unreachable)
}

func (e jobSessions) Working(ctx context.Context, job store.Job) (bool, error) {
	pending, pendingErr := e.store.PendingInputs(ctx, job.RunsIn) // first, since a turn is stored before its input is heard
	_, running, err := e.store.RunningTurn(ctx, job.RunsIn)
	row, _, rowErr := e.store.Session(ctx, job.RunsIn)
	awaitsOwner := slices.ContainsFunc(row.Memory.Prompts, func(p store.Prompt) bool { return p.Approval != "" }) // as for a guest's Commit
	return running || len(pending) > 0 || awaitsOwner, errors.Join(pendingErr, err, rowErr)
}

func (e jobSessions) Begin(ctx context.Context, job store.Job, id string, claim schedule.Claim) error {
	route, err := e.route(ctx, job)
	if err != nil {
		return err
	}
	for _, op := range []session.Op{session.Vacate{}, session.Reset{}} { // the first tells of the commands that it ends
		if _, err := e.order(ctx, job.RunsIn, "", op); err != nil {
			return err
		}
	}
	_, err = e.submit(ctx, job, Input{ID: id, Route: route, Sent: time.Now()}, claim)
	return err
}

func (e jobSessions) Record(ctx context.Context, job store.Job, change store.Change, news turn.Notice, gaveUp bool) error {
	p, err := e.place(job.Session)
	if err != nil || news.Text == "" && !gaveUp {
		return e.store.Write(ctx, change.Apply)
	}
	say := &p.say().Jobs
	var lines []string
	if news.Text != "" {
		lines = append(lines, say.LeftOut+" "+news.Text)
	}
	if gaveUp {
		lines = append(lines, fmt.Sprintf(say.GaveUp, schedule.MaxFailures))
		news.Actions = append(news.Actions, command.JobButton(say.Resume, command.ResumeJob, job))
	}
	text := strings.Join(append(lines, api.Preview(e.Mask(job.Text))), "\n")
	route, err := e.route(ctx, job)
	if err == nil {
		_, err = e.order(ctx, job.Session, "", session.Tell{Change: change, Route: route, Text: text, Actions: news.Actions})
	}
	if api.IsRefusal(err) { // the chat is out of reach, or open in a terminal's own engine; /scheduled will show it
		return e.store.Write(ctx, change.Apply)
	}
	return err
}

// turnEnded follows each turn's end, once that is on disk. It does not block.
func (e *Engine) turnEnded(id string) {
	if key, _ := ParseKey(id); key.Job == "" {
		return
	}
	e.scheduler.Wake()
	e.tasks.Go(func() {
		if err := e.archiveEarlierRuns(id); err != nil && e.ctx.Err() == nil {
			e.log.Warn("cannot archive a schedule's earlier conversations", "session", id, "error", err)
		}
	})
}

// archiveEarlierRuns keeps a job's conversations from crowding people's out of /resume.
func (e *Engine) archiveEarlierRuns(key string) error {
	threads, threadsErr := e.store.FormerThreads(e.ctx, key)
	spec, err := e.spec(e.ctx, key)
	if err := cmp.Or(threadsErr, err); err != nil {
		return err
	}
	var errs []error
	for _, thread := range threads {
		errs = append(errs, e.pool.Archive(e.ctx, spec, thread), e.store.Write(e.ctx, func(tx *store.Tx) error { return tx.ForgetThread(thread) }))
	}
	return errors.Join(errs...)
}

func (w world) Proposal(when, request string, now time.Time) (turn.Notice, error) {
	return command.Propose(w.place.say(), when, w.Mask(request), now.In(w.place.zone()))
}
