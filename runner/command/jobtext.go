package command

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"fcb/runner/internal/api"
	"fcb/runner/schedule"
	"fcb/runner/store"
	"fcb/runner/turn"
	"fcb/runner/words"
)

// How a scheduled message is put into words.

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
	if !job.Recurs() {
		return say.Once
	}
	rule := schedule.RuleOf(job)
	simple, isSimple := rule.Simple()
	switch {
	case rule.Cron == "":
		return fmt.Sprintf(say.EveryInterval, describeDuration(say, rule.Interval))
	case !isSimple:
		return fmt.Sprintf(say.ByCron, rule)
	}
	const shortestMonth = 28
	days := say.EveryDay
	switch {
	case simple.DayOfMonth > shortestMonth:
		days = fmt.Sprintf(say.SomeMonths, simple.DayOfMonth)
	case simple.DayOfMonth > 0:
		days = fmt.Sprintf(say.EveryMonth, simple.DayOfMonth)
	case simple.IsWorkdays():
		days = say.EveryWorkday
	case simple.Days != nil:
		var names []string
		for _, day := range simple.Days {
			names = append(names, strings.Fields(say.Weekdays)[day])
		}
		days = fmt.Sprintf(say.EveryWeek, strings.Join(names, say.Comma))
	}
	return fmt.Sprintf("%s %02d:%02d", days, simple.Hour, simple.Minute)
}

// describeNext gives a job's next time in now's zone.
func describeNext(say *words.Jobs, job store.Job, now time.Time) string {
	if job.Paused {
		return say.Paused
	}
	due := job.Due.In(now.Location())
	if isOverdue(job, now) {
		return fmt.Sprintf(say.Overdue, due.Format(api.ClockFormat))
	}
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

func isOverdue(job store.Job, now time.Time) bool {
	return !job.Paused && !job.Recurs() && now.Sub(job.Due) > time.Minute
}
