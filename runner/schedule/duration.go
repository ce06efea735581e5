package schedule

import (
	"strconv"
	"time"
	"unicode/utf8"
)

var (
	durationPart = pattern(`(and )?(\d{1,9}(?:\.\d+)?|半|` + chineseNumeral + `)( ?)个?(半?)` +
		`(?:(weeks?|w|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s)(\d|\b)|(周|星期|天|小时|分钟?|秒钟?))`)
	units = map[rune]time.Duration{
		'w': week, 'd': day, 'h': time.Hour, 'm': time.Minute, 's': time.Second,
		'周': week, '星': week, '天': day, '小': time.Hour, '分': time.Minute, '秒': time.Second,
	}
)

// amount is one part of a duration.
type amount struct {
	length, unit time.Duration
	afterAnd     bool
	spaced       bool // "30 min", and not "30m"
	chinese      bool
}

func (s *scanner) amount() (_ amount, ok bool) {
	ahead := *s
	m := ahead.take(durationPart)
	if m == nil {
		return amount{}, false
	}
	and, digits, space, half, english, nextDigit, chinese := m[1], m[2], m[3], m[4], m[5], m[6], m[7]
	if space != "" && nextDigit != "" { // "2 s3 buckets", unlike "1h30m"
		return amount{}, false
	}
	s.at = ahead.at - len(nextDigit)
	count, err := strconv.ParseFloat(digits, 64)
	if err != nil && digits != "半" {
		count = float64(number(digits))
	}
	if digits == "半" || half != "" {
		count += 0.5
	}
	letter, _ := utf8.DecodeRuneInString(english + chinese)
	unit := units[letter]
	length := time.Duration(min(count*float64(unit), float64(2*MaxInterval)))
	return amount{length: length, unit: unit, afterAnd: and != "", spaced: space != "", chinese: chinese != ""}, true
}

// duration reads the likes of "30m", "1h30m", "2 hours" and "一个半小时". It returns ErrUnreadable if there is none.
func (s *scanner) duration() (time.Duration, error) {
	last, ok := s.amount()
	if !ok {
		return 0, ErrUnreadable
	}
	total := last.length
	for !s.sees(ordinaryWord) {
		ahead := *s
		next, ok := ahead.amount()
		if !ok || next.unit >= last.unit { // it begins the request
			break
		}
		// In "2h 10 min standup", the change of style hints that the request has begun.
		alike := next.chinese == last.chinese && (next.chinese || next.spaced == last.spaced)
		whole := ahead.atWordEnd() || ahead.sees(later) || !next.chinese
		if s.atSpace() && !next.afterAnd && (!alike || !whole || next.length >= last.unit) {
			return 0, ErrUnclear
		}
		*s, last = ahead, next
		total += next.length
	}
	total = total.Round(time.Second)
	if total < MinInterval || total > MaxInterval {
		return 0, ErrInterval
	}
	return total, nil
}
