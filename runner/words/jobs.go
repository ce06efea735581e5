package words

// Jobs is what is said of scheduled messages.
type Jobs struct {
	// How to write one.
	DelayUsage  string
	AtUsage     string
	EveryUsage  string
	ManageUsage string
	CancelUsage string
	BadCron     string
	BadInterval string
	NoSuchTime  string
	Past        string
	Unclear     string
	NoRequest   string
	TooMany     string
	NeedProject string

	// Replies.
	Added          string
	NeedServe      string
	OutsideTask    string
	ProjectsModel  string
	WhereAnswersGo string
	Proposed       string
	None           string
	NoSuch         string
	NeedsID        string
	Cancelled      string
	NowPaused      string
	NowResumed     string
	Starting       string
	StillRunning   string
	NoRetryLater   string

	// News.
	Due          string
	Refused      string
	LeftOut      string
	AuthorDenied string
	BotLeft      string
	Missed       string
	Stuck        string
	GaveUp       string

	// Buttons.
	Accept string
	Run    string
	Stop   string
	Pause  string
	Resume string
	Cancel string

	// The parts of a description.
	Label         string
	Once          string
	EveryInterval string
	EveryDay      string
	EveryWorkday  string
	EveryWeek     string
	EveryMonth    string
	SomeMonths    string
	ByCron        string
	Weekdays      string
	Comma         string
	Days          string
	Hours         string
	Minutes       string
	Seconds       string
	Next          string
	Overdue       string
	Paused        string
	Last          string
	Running       string
	Completed     string
	Failed        string
	Interrupted   string
	NotRun        string
	Skipped       string
}
