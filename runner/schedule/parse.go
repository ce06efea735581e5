package schedule

import (
	"errors"
	"slices"
	"time"
)

// Why a time cannot be taken.
var (
	ErrUnreadable = errors.New("no time that fcb can read")
	ErrCron       = errors.New("no valid cron expression")
	ErrInterval   = errors.New("the interval is out of range")
	ErrNoSuchTime = errors.New("no such time or date")
	ErrPast       = errors.New("the time has passed")
	ErrUnclear    = errors.New("what follows the time looks like a part of it")
)

var (
	quoted    = pattern(`["'“”‘’「『]([^"'“”‘’」』]*)["'“”‘’」』]`)
	each      = pattern(`every|每个?`)
	apart     = pattern(`隔`)
	onDays    = pattern(`(?:on|every)\b`)
	daily     = pattern(`day\b|daily\b|天|日`)
	monthly   = pattern(`month (\d\d?)(?:st|nd|rd|th)?\b|月 ?(` + numeral + `) ?[日号]`)
	hourly    = pattern(`hour(?:ly)?\b|小时`)
	byMinute  = pattern(`minute\b|分钟`)
	delayFrom = pattern(`in\b`)
	later     = pattern(`[之以]?后`)
)

// ParseRule reads how often from the start of a text, as in "30m", "weekday 9:00",
// "每周一 9点" or a quoted cron expression. It returns the rest as it was typed.
func ParseRule(text string) (_ Rule, rest string, _ error) {
	s := newScanner(text)
	rule, err := s.rule()
	if err != nil {
		return Rule{}, "", err
	}
	rest, err = s.rest()
	return rule, rest, err
}

func (s *scanner) rule() (Rule, error) {
	if m := s.take(quoted); m != nil {
		return cronRule(m[1])
	}
	s.take(each)
	onlyInterval := s.take(apart) != nil // 每隔周一 may mean every other week
	if interval, err := s.interval(); onlyInterval || !errors.Is(err, ErrUnreadable) {
		s.lacksDay = interval%week == 0
		return Rule{Interval: interval}, err
	}
	simple, err := s.simple()
	if err != nil {
		return Rule{}, err
	}
	return simple.rule()
}

func (s *scanner) simple() (simple Simple, err error) {
	if m := s.take(monthly); m != nil {
		simple.DayOfMonth = number(m[1] + m[2])
		if simple.DayOfMonth < 1 || simple.DayOfMonth > 31 {
			return simple, ErrNoSuchTime
		}
	} else if s.take(daily) == nil {
		simple.Days = s.weekdays()
		s.lacksDay = simple.Days == nil
	}
	simple.Hour, simple.Minute, err = s.clock()
	if simple.Days == nil && simple.DayOfMonth == 0 {
		simple.Days = s.weekdaysAfterClock()
	}
	return simple, err
}

// weekdaysAfterClock reads the likes of "on weekdays". It returns nil if there is none.
func (s *scanner) weekdaysAfterClock() []time.Weekday {
	ahead := *s
	if ahead.take(onDays) == nil {
		return nil
	}
	days := ahead.weekdays()
	if days == nil || !ahead.atWordEnd() {
		return nil
	}
	s.at, s.lacksDay = ahead.at, false
	return days
}

func (s *scanner) interval() (time.Duration, error) {
	switch {
	case s.take(hourly) != nil:
		return time.Hour, nil
	case s.take(byMinute) != nil:
		return time.Minute, nil
	}
	return s.duration()
}

// ParseTime reads one time from the start of a text, as in "18:00", "2030-01-31 18:00", "明天 9点" or "90m".
// It is in now's zone, and the first after now that fits. The rest is returned as it was typed.
func ParseTime(text string, now time.Time) (_ time.Time, rest string, _ error) {
	s := newScanner(text)
	due, err := s.moment(now)
	if err != nil {
		return time.Time{}, "", err
	}
	rest, err = s.rest()
	return due, rest, err
}

func (s *scanner) moment(now time.Time) (time.Time, error) {
	s.take(delayFrom)
	if delay, err := s.duration(); !errors.Is(err, ErrUnreadable) {
		s.takeSuffix(later)
		return now.Add(delay), err
	}
	today := wallClock(now).Truncate(day)
	dates, named := s.dates(today)
	s.take(comma)
	hour, minute, err := s.clock()
	if err != nil {
		return time.Time{}, err
	}
	if !named {
		dates, named = s.datesAfterClock(today)
	}
	switch {
	case !named:
		dates, s.lacksDay = []time.Time{today, today.Add(day)}, true
	case dates == nil:
		return time.Time{}, ErrNoSuchTime
	}
	for _, date := range dates {
		if due := instant(date.Add(time.Duration(hour)*time.Hour+time.Duration(minute)*time.Minute), now.Location()); due.After(now) {
			return due, nil
		}
	}
	return time.Time{}, ErrPast
}

var (
	fullDate  = pattern(`(\d{4})(?:[-/.](\d\d?)[-/.](\d\d?)(?:\b|t)|年(\d\d?)月(\d\d?)[日号]?)`)
	shortDate = pattern(`(\d\d?)-(\d\d?)\b|(` + numeral + `)月(` + numeral + `)[日号]`)
	nearDay   = pattern(`today\b|tomorrow\b|今天|明天|后天`)
	daysAhead = map[string]time.Duration{"tomorrow": day, "明天": day, "后天": 2 * day}
	nearNight = pattern(`(今|明)(早|晚)|to(night)\b`)
	nextWeek  = pattern(`下个?`)
	comma     = pattern(`,`)
	sureDate  = pattern(`on\b|(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?月\d\d?[日号]|tomorrow|明天|后天)` + wordEnd)
	dayPart   = pattern(`(?:morning|afternoon|evening|night)\b`)
	on        = pattern(`on\b`)
)

// dates reads a date, and returns the days that it can mean, the earliest first. There are none if it does not exist.
func (s *scanner) dates(today time.Time) (dates []time.Time, named bool) {
	add := func(year, month, dayOfMonth int) {
		if date := time.Date(year, time.Month(month), dayOfMonth, 0, 0, 0, 0, time.UTC); date.Day() == dayOfMonth && int(date.Month()) == month {
			dates = append(dates, date)
		}
	}
	if m := s.take(fullDate); m != nil {
		add(number(m[1]), number(m[2]+m[4]), number(m[3]+m[5]))
		return dates, true
	}
	if m := s.take(shortDate); m != nil {
		add(today.Year(), number(m[1]+m[3]), number(m[2]+m[4]))
		if dates == nil || today.Sub(dates[0]) > 30*day { // one that has only just passed is a slip
			add(today.Year()+1, number(m[1]+m[3]), number(m[2]+m[4]))
		}
		return dates, true
	}
	if m := s.take(nearDay); m != nil {
		return []time.Time{today.Add(daysAhead[m[0]])}, true
	}
	if m := s.take(nearNight); m != nil {
		s.at -= len(m[2] + m[3]) // those belong to the time of day
		return []time.Time{today.Add(daysAhead[m[1]+"天"])}, true
	}
	from := today
	if ahead := *s; ahead.take(nextWeek) != nil && ahead.sees(firstWeekday) {
		*s, from = ahead, today.Add(time.Duration(7-(today.Weekday()+6)%7)*day) // its Monday
	}
	weekdays := s.weekdays()
	for date := from; len(weekdays) == 1 && date.Sub(from) <= week; date = date.Add(day) {
		if slices.Contains(weekdays, date.Weekday()) {
			dates = append(dates, date)
		}
	}
	return dates, weekdays != nil
}

// datesAfterClock takes fewer forms than dates does, since a request can begin with "monday", "2-3" or 明天的.
func (s *scanner) datesAfterClock(today time.Time) (dates []time.Time, named bool) {
	if !s.sees(sureDate) {
		return nil, false
	}
	ahead := *s
	ahead.take(on)
	dates, named = ahead.dates(today)
	if !named || !ahead.atWordEnd() || ahead.sees(dayPart) {
		return nil, false
	}
	*s = ahead
	return dates, true
}
