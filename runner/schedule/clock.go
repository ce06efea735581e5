package schedule

const partOfDay = `凌晨|早上|早晨|上午|中午|下午|傍晚|晚上|夜里|早|晚`

var (
	timeOfDay = pattern(`(?:at |的)?(` + partOfDay + `|night)? ?(?:at )?(?:` +
		`(\d\d?):(\d\d)(?::00)?(?:([ap])\.?m\b\.?|\b)|(\d\d?) ?([ap])\.?m\b\.?|` +
		`(` + numeral + `) ?[点时]钟?)`)
	amOrPM = pattern(`([ap])\.?m\b\.?`)
	noon   = pattern(`(?:at )?noon\b`)

	// What can follow 点. A lone Chinese digit there begins a word, as in 一起.
	minutesWithUnit = pattern(`(` + numeral + `)分`)
	minutesAlone    = pattern(`(半|一刻|三刻|整)|(\d\d\b|[二三四五]?十[一二三四五六七八九]?|零[一二三四五六七八九])`)
	quarters        = map[string]int{"一刻": 15, "半": 30, "三刻": 45}
	// In these 分 is no unit.
	verbAfterNumber = pattern(`(?:` + numeral + `)分[析享配类]`)
)

// hoursOf has the first and last hour of each part of the day. Those of the
// evening stop at midnight, since people disagree on which day comes after it.
var hoursOf = map[string][2]int{
	"a": {0, 11}, "凌晨": {0, 11},
	"早": {0, 12}, "早上": {0, 12}, "早晨": {0, 12}, "上午": {0, 12},
	"中午": {10, 15},
	"p":  {12, 23}, "下午": {12, 23}, "傍晚": {12, 23},
	"night": {17, 23}, "晚": {17, 23}, "晚上": {17, 23}, "夜里": {17, 23},
	"": {0, 23},
}

// clock reads the likes of "02:30", "6pm" and "下午三点半".
func (s *scanner) clock() (hour, minute int, _ error) {
	s.hasClock = true
	if s.take(noon) != nil {
		return 12, 0, nil
	}
	m := s.take(timeOfDay)
	if m == nil {
		return 0, 0, ErrUnreadable
	}
	part, half := m[1], m[4]+m[6]
	hour, minute = number(m[2]+m[5]+m[7]), number(m[3])
	switch {
	case m[7] != "":
		minute = s.minutes()
	case half == "" && hour <= 12 && s.sees(amOrPM): // but not in "18:00 PM sync"
		half = s.take(amOrPM)[1]
	}
	if part == "夜里" && hour < 5 {
		part = "凌晨"
	}
	hour, fitsPart := hourIn(part, hour)
	hour, fitsHalf := hourIn(half, hour)
	if !fitsPart || !fitsHalf || minute > 59 {
		return 0, 0, ErrNoSuchTime
	}
	return hour, minute, nil
}

// hourIn returns the hour, from 0 to 23, that a number means in a part of the day.
func hourIn(part string, hour int) (_ int, ok bool) {
	first, last := hoursOf[part][0], hoursOf[part][1]
	if (hour < first || hour > last) && hour >= 1 && hour <= 12 {
		hour = (hour + 12) % 24
	}
	return hour, hour >= first && hour <= last
}

// minutes reads those that follow 点. After a space, only 分 makes a number one.
func (s *scanner) minutes() int {
	if !s.sees(verbAfterNumber) {
		if m := s.takeSuffix(minutesWithUnit); m != nil {
			return number(m[1])
		}
	}
	if s.atSpace() {
		return 0
	}
	if m := s.takeSuffix(minutesAlone); m != nil {
		return quarters[m[1]] + number(m[2])
	}
	return 0
}
