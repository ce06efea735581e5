package schedule

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// scanner reads the parts of a time from the start of a text, in English or Chinese.
type scanner struct {
	typed  string
	folded string // its start, rune for rune, in lower case and without full-width forms
	at     int    // in folded
}

func newScanner(text string) *scanner {
	const longestTime = 512 // bytes
	fold := func(r rune) rune {
		if unicode.IsSpace(r) {
			return ' '
		}
		if narrow := width.LookupRune(r).Folded(); narrow != 0 {
			r = narrow
		}
		return unicode.ToLower(r)
	}
	return &scanner{typed: text, folded: strings.Map(fold, text[:min(len(text), longestTime)])}
}

// pattern is compiled when it is first used, so that it costs other commands nothing.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + expression + `)`) })
}

// take moves past any spaces and a match of a pattern, and returns that match's groups, or nil.
func (s *scanner) take(pattern func() *regexp.Regexp) []string {
	next := strings.TrimLeft(s.folded[s.at:], " ")
	m := pattern().FindStringSubmatch(next)
	if m != nil {
		s.at = len(s.folded) - len(next) + len(m[0])
	}
	return m
}

// sees reports whether take would match.
func (s *scanner) sees(pattern func() *regexp.Regexp) bool {
	ahead := *s
	return ahead.take(pattern) != nil
}

var (
	separator = pattern(`[,:;、。]`)
	// moreTime is the start of a clock, a count of minutes, a day, a part of one or a zone, with what may join it on.
	moreTime = pattern(`(?:(?:and|at|to|on|every|this|next|in the|[-~&和到至的]|每) ?)?(?:` +
		`\d\d?:\d\d\b|\d\d? ?[ap]\.?m\b|(?:` + partOfDay + `)?(?:` + numeral + `) ?点|` +
		`差?(?:` + numeral + `) ?分|(?:半|` + partOfDay + `)(?: |$)|` +
		weekdayName + `|(?:week|work)days?\b|weekends?\b|(?:today|tomorrow|tonight|night)(?:[ ,]|$)|` +
		`(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]* \d|` +
		`(?:下?(?:周|星期)[一二三四五六日天末]|工作日|[今明后]天)(?:[^的]|$)|` +
		`(?:utc|gmt|[pmce][sd]t|bst|cet|jst)\b|\+\d\d:?\d\d|北京时间)` +
		`|(?:in the|at|this) (?:morning|afternoon|evening)\b|every ?day\b|每[天日]`)
	stuckOn = pattern(`(?:\d+|半)(?: |$)`) // as in 1h30
)

// rest returns what follows the time. More of a time there would be sent to Codex and
// not obeyed, so it is refused, unless a semicolon says that it is meant for Codex.
func (s *scanner) rest() (string, error) {
	if s.sees(stuckOn) && s.folded[s.at] != ' ' {
		return "", ErrUnclear
	}
	if end := s.take(separator); !slices.Equal(end, []string{";"}) && s.sees(moreTime) {
		return "", ErrUnclear
	}
	rest := s.typed
	for range utf8.RuneCountInString(s.folded[:s.at]) {
		_, size := utf8.DecodeRuneInString(rest)
		rest = rest[size:]
	}
	return strings.TrimSpace(rest), nil
}

const (
	chineseNumeral = `[一二两三四五六七八九]?十[一二三四五六七八九]?|零?[一二两三四五六七八九]|零`
	numeral        = `\d\d?|` + chineseNumeral
)

// number reads digits, or a Chinese numeral below a hundred.
func number(text string) int {
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	n := 0
	for _, r := range strings.ReplaceAll(text, "两", "二") {
		if r == '十' {
			n = 10 * max(n, 1)
		} else {
			n += slices.Index([]rune("零一二三四五六七八九"), r)
		}
	}
	return n
}

// A unit ends its word, unless the next part of the duration follows at once, as in 1h30m.
var (
	durationPart = pattern(`(?:and )?(\d{1,9}(?:\.\d+)?|半|` + chineseNumeral + `) ?个?(半?)` +
		`(?:(weeks?|w|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s)(\d|\b)|(周|星期|天|小时|分钟?|秒钟?))`)
	units = map[rune]time.Duration{
		'w': 7 * day, 'd': day, 'h': time.Hour, 'm': time.Minute, 's': time.Second,
		'周': 7 * day, '星': 7 * day, '天': day, '小': time.Hour, '分': time.Minute, '秒': time.Second,
	}
)

// duration reads the likes of "30m", "1h30m", "2 hours" and "一个半小时".
func (s *scanner) duration() (total time.Duration, ok bool) {
	for smaller := MaxInterval; ; {
		before := s.at
		m := s.take(durationPart)
		if m == nil {
			return total.Round(time.Second), ok
		}
		letter, _ := utf8.DecodeRuneInString(m[3] + m[5])
		unit := units[letter]
		if unit >= smaller { // it begins the request
			s.at = before
			return total.Round(time.Second), ok
		}
		s.at -= len(m[4])
		count, err := strconv.ParseFloat(m[1], 64)
		if err != nil && m[1] != "半" {
			count = float64(number(m[1]))
		}
		if m[1] == "半" || m[2] != "" {
			count += 0.5
		}
		total += time.Duration(min(count*float64(unit), float64(2*MaxInterval)))
		ok, smaller = true, unit
	}
}

const partOfDay = `凌晨|早上|早晨|上午|中午|下午|傍晚|晚上|夜里|早|晚`

var (
	timeOfDay = pattern(`(?:at |的)?(` + partOfDay + `|night)? ?(?:at )?(?:` +
		`(?:(\d\d?):(\d\d)(?::00)?(?: ?([ap])\.?m\b\.?|\b)|(\d\d?) ?([ap])\.?m\b\.?)|` +
		`(` + numeral + `) ?[点时]钟?)`)
	noon = pattern(`(?:at )?noon\b`)
	// What can follow 点. A lone Chinese digit there begins a word, as in 一起.
	pastTheHour = pattern(`(半|一刻|三刻|整)|(` + numeral + `)分|(\d\d)\b|([二三四五]?十[一二三四五六七八九]?|零[一二三四五六七八九])`)
	otherWord   = pattern(`整[理合个体顿改]|半[导年月个天自成]|\d\d[号个台条次份]`)
	quarters    = map[string]int{"一刻": 15, "半": 30, "三刻": 45}
)

// clock reads the likes of "02:30", "6pm" and "下午三点半".
func (s *scanner) clock() (hour, minute int, _ error) {
	if s.take(noon) != nil {
		return 12, 0, nil
	}
	m := s.take(timeOfDay)
	if m == nil {
		return 0, 0, ErrUnreadable
	}
	hour, minute = number(m[2]+m[5]+m[7]), number(m[3])
	if m[7] != "" {
		minute = s.minutes()
	}
	switch half := cmp.Or(m[4]+m[6], m[1]); half {
	case "晚", "晚上", "夜里", "night":
		if hour == 12 || hour < 5 && half != "夜里" { // people disagree on which day that is
			return 0, 0, ErrNoSuchTime
		}
		if hour >= 5 && hour < 12 {
			hour += 12
		}
	case "p", "下午", "傍晚":
		if hour < 12 {
			hour += 12
		}
	case "a", "凌晨":
		if hour == 12 {
			hour = 0
		}
	case "中午":
		if hour < 3 {
			hour += 12
		}
	}
	if hour > 23 || minute > 59 {
		return 0, 0, ErrNoSuchTime
	}
	return hour, minute, nil
}

// minutes reads those that follow 点. After a space, only 分 makes a number one.
func (s *scanner) minutes() int {
	ahead := *s
	m := ahead.take(pastTheHour)
	if m == nil || s.sees(otherWord) || s.folded[s.at] == ' ' && m[2] == "" {
		return 0
	}
	*s = ahead
	return quarters[m[1]] + number(m[2]+m[3]+m[4])
}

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
