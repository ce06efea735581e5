package schedule_test

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"fcb/runner/internal/api"
	"fcb/runner/schedule"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// server stands in for the engine, around the real scheduler and store, in a bubble of fake time.
type server struct {
	t         *testing.T
	db        *store.Store
	scheduler *schedule.Scheduler
	stop      func()

	mu       sync.Mutex // guards the fields below
	zone     *time.Location
	lasts    time.Duration // a run
	outcome  turn.Status
	refusal  error
	obstacle string
	calls    int // that concern a job
	runs     []string
	news     []string
}

const clock = "01-02 15:04 MST"

// inBubble runs a test from a time in 2030 on.
func inBubble(t *testing.T, zoneName, start string, test func(*server)) {
	loaded := zone(t, zoneName)
	synctest.Test(t, func(t *testing.T) {
		db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "fcb.db"))
		must(t, err)
		defer db.Close()
		s := &server{t: t, db: db, zone: loaded, lasts: time.Second, outcome: turn.Completed}
		s.until(start)
		s.start()
		defer func() { s.stop() }()
		test(s)
	})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *server) start() {
	ctx, cancel := context.WithCancel(s.t.Context())
	s.set(func() { s.scheduler = schedule.NewScheduler(s.db, s) })
	var running sync.WaitGroup
	running.Go(func() { s.scheduler.Run(ctx, slog.New(slog.NewTextHandler(s.t.Output(), nil))) })
	s.stop = func() { synctest.Wait(); cancel(); running.Wait() }
}

func (s *server) set(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// until sleeps until a time in 2030, and until all that is due then is done.
func (s *server) until(when string) {
	at, err := time.ParseInLocation("2006-01-02 15:04", "2030-"+when, s.Zone())
	must(s.t, err)
	time.Sleep(time.Until(at))
	synctest.Wait()
}

func (s *server) job(id, when string) store.Job {
	rule, _, err := schedule.ParseRule(when)
	must(s.t, err)
	now := time.Now().In(s.Zone())
	job := store.Job{ID: id, Due: now, JobState: store.JobState{Rule: rule.String(), RunsIn: id}}
	schedule.Plan(&job, now)
	return job
}

func (s *server) apply(changes ...store.Change) {
	must(s.t, s.db.Write(s.t.Context(), store.Changes(changes).Apply))
	s.scheduler.Wake()
	synctest.Wait()
}

func (s *server) add(when string) { s.apply(s.job("a", when)) }

func (s *server) state() store.JobState {
	jobs, err := s.db.Jobs(s.t.Context(), "")
	must(s.t, err)
	return jobs[0].JobState
}

// want checks what has been added to a list, and empties it.
func (s *server) want(list *[]string, want ...string) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(*list, want) {
		s.t.Errorf("got %q, want %q", *list, want)
	}
	*list = nil
}

func (s *server) Zone() (zone *time.Location) {
	s.set(func() { zone = s.zone })
	return zone
}

func (s *server) Deliver(ctx context.Context, job store.Job, claim schedule.Claim) error {
	time.Sleep(time.Second) // in which much can happen
	return s.db.Write(ctx, func(tx *store.Tx) error {
		if claimed, err := claim(tx); !claimed {
			return err
		}
		s.set(func() { s.runs = append(s.runs, time.Now().In(s.zone).Format(clock)) })
		return store.DeleteJob{ID: job.ID}.Apply(tx)
	})
}

func (s *server) Obstacle(_ context.Context, job store.Job, missed time.Time) (n turn.Notice, _ error) {
	if job.Running() {
		return turn.Notice{Text: "still going"}, nil
	}
	if !missed.IsZero() {
		return turn.Notice{Text: "missed " + missed.In(s.Zone()).Format(clock)}, nil
	}
	s.set(func() { n.Text = s.obstacle })
	return n, nil
}

func (s *server) Working(ctx context.Context, job store.Job) (bool, error) {
	s.set(func() { s.calls++ })
	_, running, err := s.db.RunningTurn(ctx, job.RunsIn)
	return running, err
}

func (s *server) Begin(ctx context.Context, job store.Job, id string, claim schedule.Claim) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refusal != nil {
		return s.refusal
	}
	run := store.Turn{ID: id, Session: job.RunsIn, Status: turn.Running}
	ended := store.Turn{ID: id, Session: job.RunsIn, Status: s.outcome}
	return s.db.Write(ctx, func(tx *store.Tx) error {
		if claimed, err := claim(tx); !claimed {
			return err
		}
		s.runs = append(s.runs, time.Now().In(s.zone).Format(clock))
		time.AfterFunc(s.lasts, func() {
			_ = s.db.Write(context.Background(), ended.Apply) // the test may be over
			s.set(func() { s.scheduler.Wake() })
		})
		return run.Apply(tx)
	})
}

func (s *server) Record(ctx context.Context, _ store.Job, change store.Change, news turn.Notice, gaveUp bool) error {
	s.set(func() {
		if gaveUp {
			news.Text = strings.TrimSpace(news.Text + " gave up")
		}
		if news.Text != "" {
			s.news = append(s.news, news.Text)
		}
	})
	return s.db.Write(ctx, change.Apply)
}

func TestDaylightSaving(t *testing.T) {
	for _, c := range []struct {
		zone, rule, from, until string
		runs                    []string
	}{
		{"America/New_York", "day 2:30", "03-09 00:00", "03-11 03:00", []string{"03-09 02:30 EST", "03-10 03:30 EDT", "03-11 02:30 EDT"}},
		{"America/New_York", "day 1:30", "11-02 12:00", "11-04 03:00", []string{"11-03 01:30 EDT", "11-04 01:30 EST"}},
		{"America/New_York", `"30 2,3 * * *"`, "03-10 00:00", "03-10 06:00", []string{"03-10 03:30 EDT"}},
		{"America/New_York", `"0 * * * *"`, "11-03 00:30", "11-03 02:30", []string{"11-03 01:00 EDT", "11-03 01:00 EST", "11-03 02:00 EST"}},
		{"America/New_York", "1h", "03-10 00:15", "03-10 04:30", []string{"03-10 01:15 EST", "03-10 03:15 EDT", "03-10 04:15 EDT"}},
		{"Europe/Berlin", "sun 2:30", "10-26 20:00", "10-27 06:00", []string{"10-27 02:30 CEST"}},
		{"America/Havana", "day 0:30", "03-09 20:00", "03-11 01:00", []string{"03-10 01:30 CDT", "03-11 00:30 CDT"}},
		{"Australia/Lord_Howe", "day 2:15", "10-05 20:00", "10-06 06:00", []string{"10-06 02:45 +11"}},
		{"Asia/Shanghai", "工作日 9:00", "01-04 08:00", "01-07 10:00", []string{"01-04 09:00 CST", "01-07 09:00 CST"}},
	} {
		t.Run(c.zone+" "+c.rule, func(t *testing.T) {
			inBubble(t, c.zone, c.from, func(s *server) {
				s.add(c.rule)
				s.until(c.until)
				s.want(&s.runs, c.runs...)
				s.want(&s.news)
			})
		})
	}
}

func TestRestartsNeitherRepeatNorMakeUpRuns(t *testing.T) {
	inBubble(t, "UTC", "01-01 00:00", func(s *server) {
		s.add("10m")
		s.until("01-01 00:10")
		s.stop() // while it runs
		s.start()
		s.until("01-01 00:15")
		s.stop()
		s.until("01-01 05:03")
		s.start()
		s.until("01-01 05:15")
		s.want(&s.runs, "01-01 00:10 UTC", "01-01 05:03 UTC", "01-01 05:10 UTC")
	})
}

func TestARunThatIsLongOverdueIsToldAndNotMade(t *testing.T) {
	inBubble(t, "UTC", "01-01 00:00", func(s *server) {
		s.add("day 2:00")
		s.stop()
		s.until("01-03 09:00")
		s.start()
		s.until("01-04 02:01")
		s.want(&s.news, "missed 01-01 02:00 UTC")
		s.want(&s.runs, "01-04 02:00 UTC")
	})
}

func TestAClockThatIsSetBackRepeatsNothing(t *testing.T) {
	inBubble(t, "UTC", "01-01 08:00", func(s *server) {
		job := s.job("a", "day 9:00")
		schedule.Plan(&job, job.Due) // today's has run, by the clock as it was
		s.stop()
		s.apply(job)
		s.start()
		s.until("01-02 09:01")
		s.want(&s.runs, "01-02 09:00 UTC")
	})
}

func TestARunIsSkippedWhileTheOneBeforeGoesOn(t *testing.T) {
	inBubble(t, "UTC", "01-01 00:00", func(s *server) {
		s.set(func() { s.lasts = 25 * time.Minute })
		s.add("10m")
		s.until("01-01 00:39")
		if last := s.state().Last; last.Status != turn.Completed || last.Skipped != 2 {
			t.Errorf("last = %+v", last)
		}
		s.until("01-01 00:41")
		s.want(&s.runs, "01-01 00:10 UTC", "01-01 00:40 UTC")
	})
}

func TestARunThatNeverEndsIsToldOnce(t *testing.T) {
	inBubble(t, "UTC", "01-01 00:00", func(s *server) {
		s.set(func() { s.lasts = 5 * time.Hour })
		s.add("10m")
		s.until("01-01 01:05")
		s.want(&s.news)
		s.until("01-01 04:00")
		s.want(&s.news, "still going")
	})
}

func TestAMessageThatIsCancelledAtTheLastInstantIsNotSent(t *testing.T) {
	inBubble(t, "UTC", "01-01 00:00", func(s *server) {
		s.apply(store.Job{ID: "a", Due: time.Now()}, store.Job{ID: "b", Due: time.Now()})
		s.apply(store.DeleteJob{ID: "a"}, store.UpdateJob{ID: "b", Change: func(j *store.Job) { j.Paused = true }})
		s.until("01-01 00:05")
		s.want(&s.runs)
	})
}

func TestJobsRecoverFromAClockThatWasFarAhead(t *testing.T) {
	inBubble(t, "UTC", "01-01 08:00", func(s *server) {
		interval, daily := s.job("a", "45m"), s.job("b", "day 9:00")
		schedule.Plan(&interval, time.Now().UTC().AddDate(0, 0, 20))
		schedule.Plan(&daily, time.Now().UTC().AddDate(0, 0, 20))
		s.stop()
		s.apply(interval, daily)
		s.start()
		s.until("01-01 09:01")
		s.want(&s.runs, "01-01 08:45 UTC", "01-01 09:00 UTC")
	})
}

func TestThreeFailuresInARowPause(t *testing.T) {
	inBubble(t, "UTC", "01-01 00:00", func(s *server) {
		s.add("1m")
		for _, outcome := range []turn.Status{turn.Failed, turn.Failed, turn.Completed, turn.Failed, turn.Interrupted, turn.Cut} {
			s.set(func() { s.outcome = outcome })
			time.Sleep(time.Minute)
			synctest.Wait()
		}
		s.set(func() { s.refusal, s.runs = api.Refusal("too busy"), nil })
		s.want(&s.news)
		s.until("01-01 00:08")
		s.want(&s.news, "too busy gave up")

		s.set(func() { s.refusal, s.outcome = nil, turn.Completed })
		s.until("01-01 00:20")
		s.apply(store.UpdateJob{ID: "a", Change: func(j *store.Job) { j.Asked = time.Now() }})
		s.until("01-01 00:30")
		s.want(&s.runs, "01-01 00:20 UTC")
		if !s.state().Paused {
			t.Error("a run that was asked for has resumed it")
		}
	})
}

func TestAnObstacleIsToldOnceAndIsNoFailure(t *testing.T) {
	inBubble(t, "UTC", "01-01 00:00", func(s *server) {
		s.set(func() { s.obstacle = "stopped" })
		s.add("1m")
		s.until("01-01 00:10")
		s.set(func() { s.obstacle = "" })
		s.until("01-01 00:11")
		s.want(&s.news, "stopped")
		s.want(&s.runs, "01-01 00:11 UTC")
	})
}

func TestTimesOfDayFollowANewZone(t *testing.T) {
	shanghai := zone(t, "Asia/Shanghai")
	inBubble(t, "UTC", "01-01 00:00", func(s *server) {
		s.apply(s.job("a", "day 9:00"), s.job("b", "5h"), store.Job{ID: "once", Due: time.Now().Add(3 * time.Hour)})
		s.set(func() { s.zone = shanghai })
		s.until("01-01 17:30")
		s.want(&s.runs, "01-01 09:00 CST", "01-01 11:00 CST", "01-01 13:00 CST")
	})
}

func TestManyJobsCostNothingUntilDueAndThenTakeTurns(t *testing.T) {
	inBubble(t, "UTC", "01-01 00:00", func(s *server) {
		var jobs []store.Change
		for i := range 10_000 {
			job := s.job(fmt.Sprint(i), "day 9:00")
			if i < 100 {
				job.Due = time.Now().Add(time.Hour)
			}
			jobs = append(jobs, job)
		}
		s.set(func() { s.lasts = time.Minute })
		s.apply(jobs...)
		s.until("01-01 00:59")
		if s.calls > 0 {
			t.Errorf("%d calls while nothing was due", s.calls)
		}
		s.until("01-01 01:05")
		s.want(&s.runs, slices.Concat(slices.Repeat([]string{"01-01 01:00 UTC"}, 64), slices.Repeat([]string{"01-01 01:01 UTC"}, 36))...)
	})
}
