package schedule_test

import (
	"errors"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"fcb/runner/schedule"
)

func zone(t testing.TB, name string) *time.Location {
	t.Helper()
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestRulesAsPeopleTypeThem(t *testing.T) {
	for want, forms := range map[string][]string{
		`30m`:                 {"30m", "30M", "30 min", "30 minutes", "３０ｍ", "30分钟", "每30分钟", "每隔 30 分钟", "半小时", "每半个小时", "三十分钟", "0.5h", "1800s"},
		`1m`:                  {"1m", "60s", "minute", "每分钟"},
		`60m`:                 {"1h", "hour", "hourly", "每小时", "一小时"},
		`90m`:                 {"1h30m", "1h 30m", "1.5h", "一个半小时", "1小时30分钟", "1小时 30分钟", "1 hour 30 minutes", "1 hour and 30 minutes"},
		`90s`:                 {"90s"},
		`2880m`:               {"2d", "2 days", "每两天"},
		`"30 2 * * *"`:        {"day 02:30", "day at 2:30", "Daily 2:30am", "2:30", "每天 02:30", "每天02：30", "天　０２：３０", "每日凌晨两点半", "每天2点30分", "每天2点30", "day 02:30:00"},
		`"0 18 * * *"`:        {"day 6pm", "day 6:00 PM", "每天下午6点", "每天晚上六点整", "每晚6点", "每天 18时", "day 6:00 p.m.", "everyday 6 P.M.", "每天下午6:00pm", "每天夜里6点"},
		`"0 0 * * *"`:         {"day 12am", "day 0:00", "每天零点", "每天凌晨12点"},
		`"15 12 * * *"`:       {"day 12:15pm", "每天中午十二点一刻"},
		`"0 9 * * 1,2,3,4,5"`: {"weekday 9:00", "weekdays 09:00", "mon-fri 9:00", "Monday to Friday 9am", "工作日 9:00", "每个工作日早上9点", "周一到周五 9:00", "周一至五9点", "mon–fri 9:00", "9am on weekdays", "9:00 every weekday"},
		`"0 9 * * 1"`:         {"mon 9:00", "Mondays 9:00", "周一 9:00", "每周一9点", "星期一 9：00", "周一的九点"},
		`"20 9 * * *"`:        {"每天九点二十", "每天9点二十分", "每天9点 20分"},
		`"0 15 * * *"`:        {"每天中午3点"},
		`"0 1 * * *"`:         {"每天夜里1点"},
		`"0 12 * * *"`:        {"day at noon"},
		`"0 6 * * 1,3,5"`:     {"每周一三五六点", "周一三五 6:00"},
		`"0 3 * * 1"`:         {"周一三点"},
		`"0 9 * * 2,4"`:       {"tue,thu 9:00", "thurs, tues 9:00", "tuesday and thursday 9:00", "周二、四 9:00", "周二，周四 9:00"},
		`"0 9 * * 6,0"`:       {"weekend 9:00", "sat-sun 9:00", "周末 9:00", "周六、日 9:00"},
		`"0 9 1 * *"`:         {"month 1 9:00", "month 1st 9:00", "每月1号 9:00", "每月一日九点", `"0 9 1 * *"`},
		`"*/15 9-17 * * mon"`: {`"*/15 9-17 * * MON"`, `“*/15  9-17 * * mon”`, `'＊/15 9-17 * * mon'`, `「*/15 9-17 * * mon」`},
	} {
		for _, form := range forms {
			for _, request := range []string{" Run  “ＡＬＬ”\nthe tests", "\n3 tests", "，跑测试", " monitor"} {
				rule, rest, err := schedule.ParseRule(form + request)
				if err != nil || rule.String() != want || rest != strings.TrimLeft(request, " \n，") {
					t.Errorf("%q: %v, %q, %v; want %s", form+request, rule, rest, err, want)
				}
			}
		}
	}
}

func TestRequestsThatResembleTimesStayWhole(t *testing.T) {
	now := time.Date(2030, 1, 30, 17, 0, 0, 0, time.UTC)
	parse := func(command string) (when, rest string, err error) {
		if text, recurs := strings.CutPrefix(command, "every "); recurs {
			rule, rest, err := schedule.ParseRule(text)
			return rule.String(), rest, err
		}
		due, rest, err := schedule.ParseTime(strings.TrimPrefix(command, "at "), now)
		return due.String(), rest, err
	}
	intervals := []string{"every 30m ", "every 2h ", "every 1d ", "at 2h ", "at 30分钟 "}
	withDays := append([]string{"every day 9:00 ", "every mon 9am ", "every 每天9点 ", "at 明天 9点 "}, intervals...)
	all := append([]string{"every 9:00 ", "at 18:00 "}, withDays...)
	for _, c := range []struct{ times, requests []string }{
		{all, []string{
			"satellite check", "3 tests", "daily summary", "at least check x", "on call summary", "every test", "night build check", "next steps",
			"today's news", "friday's release notes", "on monday's incident", "monday.com sync", "this week's summary", "to do list", "1:1 notes",
			"market 5 report", "decode 3 files", "junit 5 upgrade", "2 s3 buckets", "5 m1 machines", "cet-4 words", "from the log", "in 3 files",
			"十分钟内回复", "30秒内回复", "2小时内的日志", "晚间备份", "1号机器", "月报", "周报", "早上好", "下午茶提醒", "周五前完成的事", "今天的新闻",
			"三点建议", "十分重要的事", "3分支合并", "工作日志汇总", "工作日报", "后天的安排", "后门扫描", "之后的事", "整站备份", "半屏截图", "1月31日的报表",
		}},
		{withDays, []string{
			"sun glasses report", "mon cherie", "weekend plan", "weekday traffic report", "may 3 tests fail?", "2-3 ideas",
			"周一例会提醒", "周末值班表", "今天有什么新闻", "明天天气预报", "每日站会提醒",
		}},
		{intervals, []string{"est time", "utc offset check", "北京时间转换"}},
		{[]string{"at 18:00 ", "every 每天9点 "}, []string{"PM sync notes", "am i on call", "5分钟站会提醒"}},
		{[]string{"every 每天9点", "every 每2小时"}, []string{
			"一起看报表", "整理日志", "整库备份", "半导体新闻", "15号机器重启", "十大新闻", "二十条新闻", "十分钟内回复", "今天的新闻",
		}},
		{[]string{"every 每天9点30", "every 每天9点30分"}, []string{"分析日志", "提醒我"}},
		{[]string{"every day 9:00; ", "at 2h; "}, []string{"10:00 stand-up", "10 min standup"}},
	} {
		for _, when := range c.times {
			want, _, err := parse(when)
			must(t, err)
			for _, request := range c.requests {
				if got, rest, err := parse(when + request); got != want || rest != request || err != nil {
					t.Errorf("%q: %s, %q, %v", when+request, got, rest, err)
				}
			}
		}
	}
}

func TestBadRulesSayWhy(t *testing.T) {
	for want, forms := range map[error][]string{
		schedule.ErrUnreadable: {"", "x", "day x", "30 x", "5 monitors", "mon x", "day 9 x", "day 9:5 x", "day 9:005 x", "0 9 * * * x", `"0 9 * * * x`, "-5m x", "每隔周一 9点 x"},
		schedule.ErrInterval:   {"30s x", "0m x", "59秒 x", "999999999w x", "367d x"},
		schedule.ErrNoSuchTime: {
			"day 24:00 x", "day 9:60 x", `"0 0 30 2 *" x`, "month 32 9:00 x", "每天晚上12点 x", "每天夜里12点 x",
			"day 13am x", "每天早上15点 x", "每天中午7点 x", "每天晚上6:00am x",
		},
		schedule.ErrCron: {`"" x`, `"* * * * * *" x`, `"61 * * * *" x`, `"TZ=UTC * * * *" x`, `"@every 1s" x`},
		schedule.ErrUnclear: {
			"2d 9:00 x", "day 9:00,18:00 x", "day 9:00 and 6pm x", "每天9点和下午6点 x", "day 7:00 in the evening x", "每天 3:00 下午 x",
			"9am monday x", "9:00 weekdays x", "每天9点 半 x", "每天6点差10分 x", "1h30 x", "1小时半 x", "每两天早上九点 x", "2 weeks mon 9:00 x",
			"30m on weekdays x", "每小时15分 x", "day 9:00-18:00 x", "每天9点到18点 x", "每天九点和十八点 x", "day 9am to 5pm x", "day 9:00 & 18:00 x",
			"mon 9:00, thu 10:00 x", "day 9:00 UTC x", "day 9am PST x", "每天9点 北京时间 x",
			"day 9:00 CEST x", "day 9:00 (UTC+8) x", "day 9:00 Asia/Tokyo x", "day 9:00:30 x", "day 9:00 or 10:00 x", "day 9:00 except sunday x",
			"30m from 9:00 x", "30m between 9am and 5pm x", "30m until 18:00 x", "30m mon-fri x", "1w monday x", "每小时 工作日检查",
			"2h 10 min standup", "1d 24h errors", "每2小时 30分钟检查", "每天9点 30分提醒我", "每天九点五 x", "每天9点过5分 x", "每小时整点 x",
			"mon 9:00 and thu x", "周一9点 周四10点检查", "9:00 sun glasses", "day 9:00 at night x",
		},
	} {
		for _, form := range forms {
			if rule, _, err := schedule.ParseRule(form); !errors.Is(err, want) {
				t.Errorf("%q: %v, %v; want %v", form, rule, err, want)
			}
		}
	}
}

func TestTimesAsPeopleTypeThem(t *testing.T) {
	now := time.Date(2030, 1, 30, 17, 0, 0, 0, zone(t, "Asia/Shanghai")) // a Wednesday
	for want, forms := range map[string][]string{
		"2030-01-30 18:00": {"18:00", "１８：００", "6pm", "today 18:00", "今晚6点", "wed 18:00", "1h", "in 1 hour", "一小时后", "tonight 6:00"},
		"2030-01-31 09:00": {"9:00", "tomorrow 9:00", "明天 9点", "明早九点", "1-31 9:00", "1月31日 9:00", "2030/1/31 9:00", "2030-01-31T09:00", "2030年1月31号上午9点", "周四 9:00", "tomorrow, 9:00"},
		"2030-01-31 17:00": {"17:00"},
		"2030-01-31 18:00": {"18:00 tomorrow", "18:00 2030-01-31", "明晚6点", "6pm on thursday", "18:00 on 2030-01-31", "18:00 on 1-31", "18点 1月31日"},
		"2030-02-04 09:00": {"下周一 9点"},
		"2030-02-07 09:00": {"下周四9点"},
		"2030-02-01 09:00": {"后天9点"},
		"2030-02-06 09:00": {"wed 9:00"},
		"2030-12-05 09:00": {"12-05 9:00"},
	} {
		for _, form := range forms {
			for _, request := range []string{"明天的发布", "the report", "后端重启"} {
				due, rest, err := schedule.ParseTime(form+" "+request, now)
				if err != nil || due.Format("2006-01-02 15:04") != want || rest != request {
					t.Errorf("%q: %v, %q, %v; want %s", form, due, rest, err, want)
				}
			}
		}
	}
	for want, forms := range map[error][]string{
		schedule.ErrUnreadable: {"", "tomorrow x", "1/5 9:00 x", "18 x"},
		schedule.ErrPast:       {"today 9:00 x", "2029-12-31 9:00 x", "1-30 9:00 x", "1-28 9:00 x"},
		schedule.ErrInterval:   {"5s x"},
		schedule.ErrUnclear: {
			"18:00 monday report", "8:00 tonight x", "8:00 tomorrow night x", "9am Feb 5 x", "9点 周五 x", "9:00 today x", "9:00, tomorrow x",
			"9:00 every day x", "9点 每天 x", "3天后九点 x", "3天后的9点 x", "2030-02-05T09:00:00+00:00 x",
			"18:00 2-3 ideas", "8:00 tomorrow evening x", "9:00 next week x", "9:00 in 2 days x", "9:00 on the 5th x", "9:00 5 Feb x", "9:00 2/5 x",
			"9点 5号 x", "9点 5日 x", "9点5分钟站会", "9点 明天前端发布", "9:00 day after tomorrow x", "9点 周五提醒我", "9点 明天提醒我", "9点 2月5日提醒我",
		},
		schedule.ErrNoSuchTime: {"2030-02-30 9:00 x", "13-01 9:00 x", "25:00 x", "mon,tue 9:00 x"},
	} {
		for _, form := range forms {
			if due, _, err := schedule.ParseTime(form, now); !errors.Is(err, want) {
				t.Errorf("%q: %v, %v; want %v", form, due, err, want)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"1h30m x", "每周一、三下午3点半 跑", `"*/5 1-3 L * 1#2" x`, "2030-03-10 2:30 x", "mon-fri 9am\xff"} {
		f.Add(seed)
	}
	now := time.Date(2030, 3, 10, 1, 0, 0, 0, zone(f, "America/New_York"))
	f.Fuzz(func(t *testing.T, text string) {
		if due, rest, err := schedule.ParseTime(text, now); err == nil && (!due.After(now) || !strings.Contains(text, rest)) {
			t.Errorf("due %v, rest %q", due, rest)
		}
		rule, rest, err := schedule.ParseRule(text)
		if err != nil {
			return
		}
		again, _, err := schedule.ParseRule(rule.String())
		if next := rule.Next(now, now); err != nil || !next.After(now) || !again.Next(now, now).Equal(next) || !strings.Contains(text, rest) {
			t.Errorf("%v is next at %v, with rest %q, and reads back as %v, %v", rule, next, rest, again, err)
		}
	})
}
