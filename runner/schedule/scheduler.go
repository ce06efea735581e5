package schedule

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"fcb/runner/internal/api"
	"fcb/runner/store"
	"fcb/runner/turn"
)

const (
	// MaxFailures in a row pause a job.
	MaxFailures = 3
	// maxRunning leaves room for people's turns when many jobs are due at once. The others wait.
	maxRunning = 64
	// lateness is how long after its time an occurrence is still run, and how long a run may hold up others unremarked.
	lateness = time.Hour
	// horizon is the longest sleep. Waking finds the jobs of terminals' own engines, and copes with a clock that was set.
	horizon = 30 * time.Second
)

// Claim reports whether a job is still due, and has not been paused or cancelled meanwhile.
type Claim func(*store.Tx) (bool, error)

// Sessions is where jobs go.
type Sessions interface {
	Zone() *time.Location
	// Deliver submits a job that does not recur, if claim agrees in the same commit, and then deletes it.
	Deliver(ctx context.Context, job store.Job, claim Claim) error
	// Obstacle says why a job cannot run now, as when its last run goes on. The notice is empty if it can.
	// missed, unless it is zero, is an occurrence that is too late to run.
	Obstacle(ctx context.Context, job store.Job, missed time.Time) (turn.Notice, error)
	// Working reports whether a job's session has a turn or a message in hand.
	Working(ctx context.Context, job store.Job) (bool, error)
	// Begin submits a job in a fresh conversation, under an id, if claim agrees in the same commit. It may refuse.
	Begin(ctx context.Context, job store.Job, id string, claim Claim) error
	// Record commits a change to a job. With it, it tells the job's chat any news, and whether the job has given up.
	Record(ctx context.Context, job store.Job, change store.Change, news turn.Notice, gaveUp bool) error
}

// Scheduler runs the jobs in a store. All that it knows is there, so it can be stopped at any instant.
type Scheduler struct {
	store    *store.Store
	sessions Sessions
	wake     chan struct{}
	checked  time.Time // when due times were last known to be right
}

// NewScheduler returns a scheduler, which does nothing until Run.
func NewScheduler(db *store.Store, sessions Sessions) *Scheduler {
	return &Scheduler{store: db, sessions: sessions, wake: make(chan struct{}, 1)}
}

// Wake has the scheduler look again, as when a job has changed or its run has ended. It does not block.
func (s *Scheduler) Wake() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Run returns when ctx ends. Only one process may run a store's jobs.
func (s *Scheduler) Run(ctx context.Context, log *slog.Logger) {
	for {
		next, err := s.pass(ctx)
		if err != nil && ctx.Err() == nil {
			log.Warn("cannot run a scheduled message yet", "error", err)
		}
		select {
		case <-time.After(min(time.Until(next), horizon)):
		case <-s.wake:
		case <-ctx.Done():
			return
		}
	}
}

func (s *Scheduler) now() time.Time { return time.Now().In(s.sessions.Zone()) }

// pass does what is due, and returns when to look again.
func (s *Scheduler) pass(ctx context.Context) (next time.Time, _ error) {
	next = time.Now().Add(horizon)
	planErr := s.replan(ctx)
	jobs, err := s.store.DueJobs(ctx, next)
	errs, running := []error{planErr, err}, 0
	for _, job := range jobs {
		if job.Running() {
			errs = append(errs, s.settle(ctx, &job))
		}
		now := s.now()
		switch {
		case !isDue(job, now):
		case !job.Recurs():
			errs = append(errs, s.sessions.Deliver(ctx, job, claim(&job, now, func(*store.Job) {})))
		case job.Running() || running < maxRunning: // otherwise the end of a run wakes the scheduler
			errs = append(errs, s.occur(ctx, &job, now))
		}
		if job.Running() {
			running++
		}
		if !job.Paused && job.Due.After(now) && job.Due.Before(next) {
			next = job.Due
		}
	}
	return next, errors.Join(errs...)
}

func isDue(job store.Job, now time.Time) bool {
	return !job.Asked.IsZero() || !job.Paused && !job.Due.After(now)
}

// settle records how a job's run has ended, if it has.
func (s *Scheduler) settle(ctx context.Context, job *store.Job) error {
	if working, err := s.sessions.Working(ctx, *job); working || err != nil {
		return err
	}
	run := job.Last
	last, found, err := s.store.LastTurn(ctx, job.RunsIn)
	if err != nil {
		return err
	}
	run.Status = last.Status
	if !found || last.ID == run.Before { // its request was dropped or set aside, which its chat was told
		run.Status = turn.Declined
	}
	return s.record(ctx, job, turn.Notice{}, func(j *store.Job) { conclude(j, run) })
}

// conclude makes a run that is over a job's last.
func conclude(job *store.Job, run store.JobRun) {
	job.Last = run
	switch run.Status {
	case turn.Completed:
		job.Failures = 0
	case turn.Failed, turn.Cut:
		job.Failures++
		job.Paused = job.Paused || job.Failures >= MaxFailures
	}
}

// record changes a job, both in the store and here.
func (s *Scheduler) record(ctx context.Context, job *store.Job, news turn.Notice, change func(*store.Job)) error {
	changed := *job
	change(&changed)
	err := s.sessions.Record(ctx, *job, store.UpdateJob{ID: job.ID, Change: change}, news, changed.Paused && !job.Paused)
	if err == nil {
		*job = changed
	}
	return err
}

// occur has a recurring job run, or leaves that out. Either way it is next due after now, so misses are not made up.
func (s *Scheduler) occur(ctx context.Context, job *store.Job, now time.Time) error {
	advance := func(j *store.Job) {
		j.Asked = time.Time{}
		if !j.Due.After(now) {
			Plan(j, now)
		}
	}
	working, err := s.sessions.Working(ctx, *job)
	if err != nil {
		return err
	}
	if working {
		return s.skip(ctx, job, now, advance)
	}
	if job.Running() { // it has ended this instant, and that is to be recorded first
		s.Wake()
		return nil
	}
	status := turn.Declined
	news, err := s.sessions.Obstacle(ctx, *job, missed(*job, now))
	if err == nil && news.Text == "" {
		err = s.begin(ctx, job, now, advance)
		if !api.IsRefusal(err) {
			return err
		}
		status, news, err = turn.Failed, api.NoticeOf(err), nil
	}
	if err != nil {
		return err
	}
	run := store.JobRun{Time: now, Status: status, Reason: news.Text}
	if job.Last.Reason == run.Reason && job.Asked.IsZero() { // the chat has been told
		news = turn.Notice{}
	}
	return s.record(ctx, job, news, func(j *store.Job) { advance(j); conclude(j, run) })
}

// skip leaves an occurrence out for the run before it. If that is taking long, the chat is told, once.
func (s *Scheduler) skip(ctx context.Context, job *store.Job, now time.Time, advance func(*store.Job)) (err error) {
	var news turn.Notice
	if job.Running() && !job.Last.Told && now.Sub(job.Last.Time) >= lateness {
		news, err = s.sessions.Obstacle(ctx, *job, time.Time{})
	}
	if err != nil {
		return err
	}
	return s.record(ctx, job, news, func(j *store.Job) {
		advance(j)
		j.Last.Skipped++
		j.Last.Told = j.Last.Told || news.Text != ""
	})
}

// missed returns a job's due time if neither that nor any later occurrence is recent enough to run.
func missed(job store.Job, now time.Time) time.Time {
	if since := now.Add(-lateness); job.Asked.IsZero() && job.Due.Before(since) && RuleOf(job).Next(job.Due, since).After(now) {
		return job.Due
	}
	return time.Time{}
}

// begin stores a run's request and the job's next due time in one commit, so that it runs once whenever fcb dies.
func (s *Scheduler) begin(ctx context.Context, job *store.Job, now time.Time, advance func(*store.Job)) error {
	before, _, err := s.store.LastTurn(ctx, job.RunsIn)
	if err != nil {
		return err
	}
	begun := *job
	err = s.sessions.Begin(ctx, *job, "job-"+job.ID+"-"+api.NewID(), claim(&begun, now, func(j *store.Job) {
		advance(j)
		j.Last = store.JobRun{Time: now, Status: turn.Running, Before: before.ID}
	}))
	if err == nil {
		*job = begun
	}
	return err
}

// claim returns a Claim that also changes the job, both in the store and here.
func claim(job *store.Job, now time.Time, change func(*store.Job)) Claim {
	return func(tx *store.Tx) (claimed bool, err error) {
		err = store.UpdateJob{ID: job.ID, Change: func(j *store.Job) {
			claimed = isDue(*j, now)
			if claimed {
				change(j)
				*job = *j
			}
		}}.Apply(tx)
		return claimed, err
	}
}
