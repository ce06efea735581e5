// Package schedule says when things are due: it reads the times that people
// type, and has each occurrence of a stored job run once.
package schedule

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

// Limits on the interval of a rule.
const (
	MinInterval = time.Minute
	MaxInterval = 366 * day
)

const (
	day  = 24 * time.Hour
	week = 7 * day
)

// Rule says when a job recurs: at an interval, or else as a cron expression says.
type Rule struct {
	Interval time.Duration
	Cron     string

	spec cron.Schedule
}

// A day of the month and a weekday each suffice, as in crontab. February 29 can be eight years off.
var cronParser = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.DowOrDom | cron.Extended).WithMaxSearchYears(9)

func cronRule(expression string) (Rule, error) {
	fields := strings.Fields(expression)
	if len(fields) != 5 || strings.Contains(expression, "=") { // the library would take TZ= for a zone
		return Rule{}, ErrCron
	}
	expression = strings.Join(fields, " ")
	spec, err := cronParser.Parse(expression)
	if err != nil {
		return Rule{}, ErrCron
	}
	if spec.Next(time.Unix(0, 0).UTC()).IsZero() {
		return Rule{}, ErrNoSuchTime
	}
	return Rule{Cron: expression, spec: spec}, nil
}

// String writes a rule as ParseRule reads it.
func (r Rule) String() string {
	switch {
	case r.Cron != "":
		return `"` + r.Cron + `"`
	case r.Interval%time.Minute == 0:
		return fmt.Sprintf("%dm", r.Interval/time.Minute)
	}
	return fmt.Sprintf("%ds", r.Interval/time.Second)
}

// Next returns the first occurrence after a time, in that time's zone. An interval counts from an earlier occurrence.
//
// A set time of day comes once a day, even if clocks go back over it, and an hour late if they skip it.
func (r Rule) Next(earlier, after time.Time) time.Time {
	if r.Cron == "" {
		return earlier.Add((max(0, after.Sub(earlier))/r.Interval + 1) * r.Interval).In(after.Location())
	}
	if strings.Fields(r.Cron)[1] == "*" { // every hour is every hour that passes
		return r.spec.Next(after)
	}
	for wall := r.spec.Next(wallClock(after)); ; wall = r.spec.Next(wall) {
		if next := instant(wall, after.Location()); next.After(after) || wall.IsZero() {
			return next
		}
	}
}

// wallClock returns what a clock shows at a time, as a time in UTC, where days are all alike.
func wallClock(t time.Time) time.Time { return t.UTC().Add(offset(t)) }

// instant returns when a zone's clocks first show wall or, if they skip it, would have.
func instant(wall time.Time, zone *time.Location) time.Time {
	before := wall.Add(-offset(wall.Add(-day).In(zone))).In(zone)
	after := wall.Add(-offset(wall.Add(day).In(zone))).In(zone)
	if !wallClock(before).Equal(wall) && wallClock(after).Equal(wall) {
		return after
	}
	return before
}

func offset(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

// Simple is a rule that a person can be told in a few words: one time of day, on some days.
type Simple struct {
	Days         []time.Weekday // nil for every day
	DayOfMonth   int            // in place of those
	Hour, Minute int
}

// Simple reports whether the rule is that.
func (r Rule) Simple() (s Simple, ok bool) {
	var days string
	if _, err := fmt.Sscanf(r.Cron+"\n", "%d %d %d * *\n", &s.Minute, &s.Hour, &s.DayOfMonth); err == nil {
		return s, true
	}
	if _, err := fmt.Sscanf(r.Cron, "%d %d * * %s", &s.Minute, &s.Hour, &days); err != nil || days == "*" {
		return s, err == nil
	}
	for number := range strings.SplitSeq(days, ",") {
		n, err := strconv.Atoi(number)
		if err != nil {
			return s, false
		}
		s.Days = append(s.Days, time.Weekday(n%7))
	}
	return s, true
}

var mondayToFriday = []time.Weekday{time.Monday, time.Tuesday, time.Wednesday, time.Thursday, time.Friday}

// IsWorkdays reports whether the days are Monday to Friday.
func (s Simple) IsWorkdays() bool { return slices.Equal(s.Days, mondayToFriday) }

func (s Simple) rule() (Rule, error) {
	if s.DayOfMonth > 0 {
		return cronRule(fmt.Sprintf("%d %d %d * *", s.Minute, s.Hour, s.DayOfMonth))
	}
	numbers := make([]string, len(s.Days))
	for i, weekday := range s.Days {
		numbers[i] = strconv.Itoa(int(weekday))
	}
	if s.Days == nil {
		numbers = []string{"*"}
	}
	return cronRule(fmt.Sprintf("%d %d * * %s", s.Minute, s.Hour, strings.Join(numbers, ",")))
}
