package schedule

import (
	"slices"
	"strings"
	"time"
)

const weekdayName = `(mon|tue|wed|thu|fri|sat|sun)(?:s|r|rs|days?|sdays?|nesdays?|rsdays?|urdays?)?\b`

var (
	workdays     = pattern(`(?:week|work)days?\b|工作日`)
	weekend      = pattern(`weekends?\b|周末`)
	firstWeekday = pattern(weekdayName + `|(?:周|星期|礼拜)([一二三四五六日天])`)
	bareWeekday  = pattern(`[一二三四五六日]`)
	listJoint    = pattern(`[,、和]|and\b`)
	rangeJoint   = pattern(`[-–~到至]|to\b`)
)

// weekdays reads the likes of "weekday", "mon,thu", "mon-fri" and "周一、三". It returns nil if there is none.
func (s *scanner) weekdays() (days []time.Weekday) {
	switch {
	case s.take(workdays) != nil:
		return mondayToFriday
	case s.take(weekend) != nil:
		return []time.Weekday{time.Saturday, time.Sunday}
	}
	m := s.take(firstWeekday)
	if m == nil {
		return nil
	}
	days = []time.Weekday{weekday(m[1] + m[2])}
	for next, isRange, ok := s.nextWeekday(); ok; next, isRange, ok = s.nextWeekday() {
		for isRange && (days[len(days)-1]+1)%7 != next {
			days = append(days, (days[len(days)-1]+1)%7)
		}
		days = append(days, next)
	}
	slices.SortFunc(days, func(a, b time.Weekday) int { return int((a+6)%7 - (b+6)%7) }) // from Monday
	return slices.Compact(days)
}

// nextWeekday reads a further day of a list, or the end of a range.
func (s *scanner) nextWeekday() (_ time.Weekday, isRange, ok bool) {
	ahead := *s
	isRange = ahead.take(listJoint) == nil && ahead.take(rangeJoint) != nil
	var name string
	if m := ahead.take(firstWeekday); m != nil {
		name = m[1] + m[2]
	} else if !ahead.sees(timeOfDay) { // 周一三点 is at three on Monday
		name = strings.Join(ahead.take(bareWeekday), "")
	}
	if name == "" {
		return 0, false, false
	}
	*s = ahead
	return weekday(name), isRange, true
}

func weekday(name string) time.Weekday {
	for i, names := range []string{"sun日天", "mon一", "tue二", "wed三", "thu四", "fri五", "sat六"} {
		if strings.Contains(names, name) {
			return time.Weekday(i)
		}
	}
	return time.Sunday
}
