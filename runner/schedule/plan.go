package schedule

import (
	"context"
	"fmt"
	"time"

	"fcb/runner/store"
)

// RuleOf returns a recurring job's rule. One that cannot be read comes once a year, so that it harms nothing.
func RuleOf(job store.Job) Rule {
	if rule, _, err := ParseRule(job.Rule); err == nil {
		return rule
	}
	return Rule{Interval: MaxInterval}
}

// Plan makes a recurring job due at its first occurrence after now, in now's zone.
func Plan(job *store.Job, now time.Time) {
	job.Due, job.Zone, job.Planned = RuleOf(*job).Next(job.Due, now), zoneOf(now), now.Unix()
}

// zoneOf names a time's zone. The host's is always called Local, so its offset on a fixed day tells one from another.
func zoneOf(t time.Time) string {
	return fmt.Sprint(t.Location(), " ", offset(time.Unix(1_900_000_000, 0).In(t.Location())))
}

// replan corrects the due times that were worked out in another zone, or by a clock that was days
// ahead. A clock that is set back by less just waits for them, so that nothing runs twice.
func (s *Scheduler) replan(ctx context.Context) error {
	now := s.now().Round(0) // by the wall clock
	checked := s.checked
	s.checked = now
	if !checked.IsZero() && zoneOf(checked) == zoneOf(now) && !now.Before(checked) {
		return nil
	}
	jobs, err := s.store.MisplannedJobs(ctx, zoneOf(now), now.Add(day))
	var changes store.Changes
	for _, job := range jobs {
		changes = append(changes, store.UpdateJob{ID: job.ID, Change: func(j *store.Job) {
			if !j.Due.After(now) {
				return // it is about to run
			}
			j.Due = j.Due.Add(-RuleOf(*j).Interval) // which an interval counts from
			if j.Due.After(now) {
				j.Due = now
			}
			Plan(j, now)
		}})
	}
	if changes != nil {
		err = s.store.Write(ctx, changes.Apply)
	}
	if err != nil {
		s.checked = time.Time{}
	}
	return err
}
