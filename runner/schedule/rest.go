package schedule

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Where a time ends and its request begins.

// ordinaryWord is Chinese that begins like a part of a time and is none, such as 整理 (tidy) or 十分钟内 (within ten minutes).
var ordinaryWord = pattern(`整[理合个体顿改站库月周天年套]|半[导年月天自成屏]|后[端台续]|十分(?:重要|感谢)|工作日[志报]|` +
	`(?:` + numeral + `)(?:[号台条次份大]|个[^半小星]|分[支区]|点(?:建议|意见|要求)|个?(?:天|小时|分钟|秒钟?)[之以]?内)|` +
	`(?:` + chineseDay + `)(?:的|[之以]?前[^端台])`)

const (
	chineseDay = `下?(?:周|星期|礼拜)[一二三四五六日天末]|工作日|[今明]天|大?后天|(?:` + numeral + `)月(?:` + numeral + `)[日号]`
	englishDay = weekdayName + `|(?:week|work)days?|weekends?|today|tomorrow|tonight`
	month      = `(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)`
	ordinal    = `\d\d?(?:st|nd|rd|th)`
	anyClock   = `\d\d?:\d\d\b|\d\d? ?[ap]\.?m\b|(?:` + partOfDay + `)?(?:` + numeral + `) ?点`
	joint      = `(?:(?:and|or|at|to|on|every|this|next|from|between|until|till|except|during|starting|only) |[-~&和到至的每] ?)`
)

var (
	separator = pattern(`[,:;、。]`)
	// leftover is what a time that was read only in part leaves, as in "1h30", "9:00:30" and "9点5分钟".
	leftover = pattern(`(?:\d+|半|` + chineseNumeral + `)(?: |$)|:\d\d\b|钟`)

	// moreTime would change any time.
	moreTime = pattern(strings.Join([]string{
		joint + `*(?:` + anyClock + `)`,
		`[差过]?(?:` + numeral + `) ?分(?:[^钟]|钟?` + wordEnd + `)`,
		`(?:半|整点|` + partOfDay + `|` + chineseDay + `|每[天日])` + wordEnd,
		`(?:in the|at|this) (?:morning|afternoon|evening|night)` + wordEnd,
		joint + `+(?:(?:` + englishDay + `)` + wordEnd + `|` + chineseDay + `)`,
		`(?:` + englishDay + `|` + chineseDay + `) ?(?:` + joint + `*(?:` + anyClock + `)|(?:,|` + joint + `) ?` + weekdayName + `)`,
		`(?:(?:week|work|mon|tues|wednes|thurs|fri|satur|sun)days|weekends|every ?day)` + wordEnd + `|工作日`,
	}, "|"))
	// someDay would change only a time that leaves its day open. After any other it begins the request, as in "weekend plan".
	someDay = pattern(chineseDay + `|每[天日]|` + joint + `*(?:` + englishDay + `|(?:the )?day after tomorrow|next (?:week|month)|in \d+ (?:day|week)s?|the ` + ordinal + `|` +
		month + ` (?:\d\d?|` + ordinal + `)|(?:\d\d?|` + ordinal + `) ` + month + `|\d\d?[-/]\d\d?)` + wordEnd)
	dayOfMonth = pattern(`(?:` + numeral + `)[日号]` + wordEnd)
	someZone   = pattern(`\(?(?:(?:utc|gmt)\b|(?:[pmce][sd]?t|bst|ces?t|[jki]st|hkt|sgt)` + wordEnd + `|` +
		`(?:africa|america|asia|australia|europe|pacific)/|\+\d\d:?\d\d|北京时间)`)
)

// rest returns what follows the time. More of a time there would be sent to Codex and
// not obeyed, so it is refused, unless a semicolon says that it is meant for Codex.
func (s *scanner) rest() (string, error) {
	if !s.atSpace() && s.sees(leftover) {
		return "", ErrUnclear
	}
	if end := s.take(separator); !slices.Equal(end, []string{";"}) && s.seesMoreTime() {
		return "", ErrUnclear
	}
	rest := s.typed
	for range utf8.RuneCountInString(s.folded[:s.at]) {
		_, size := utf8.DecodeRuneInString(rest)
		rest = rest[size:]
	}
	return strings.TrimSpace(rest), nil
}

func (s *scanner) seesMoreTime() bool {
	switch {
	case s.lacksDay && s.sees(dayOfMonth): // 5号 alone, unlike 5号机器
		return true
	case s.sees(ordinaryWord):
		return false
	}
	return s.sees(moreTime) || s.lacksDay && s.sees(someDay) || s.hasClock && s.sees(someZone)
}
