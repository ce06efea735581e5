// Package words holds all that fcb says in a session to people, in a table per language.
package words

// For returns the table of a locale. English stands in for one it does not know.
func For(locale string) *Table {
	if locale == "zh" {
		return &chinese
	}
	return &english
}

// Table is one language. Many entries are formats, whose verbs are the same in each.
type Table struct {
	// Why a message is refused or set aside.
	OpenElsewhere      string
	CannotSave         string
	NeedsServe         string
	IsStopped          string
	StartAgain         string
	Empty              string
	TooLong            string
	TooManyImages      string
	QueueFull          string
	TooBusy            string
	NotPermitted       string
	ProjectRemoved     string
	GoalPaused         string
	RightsNarrowed     string
	NotSent            string
	Unsure             string
	Offer              string
	RunNow             string
	NoOffer            string
	NoLogin            string
	Unprotected        string
	DiskFull           string
	LinkedInstructions string
	BlockedByHook      string

	// What happened to a turn or a thread.
	CutByRemoval      string
	CutByRestart      string
	CutByShutdown     string
	CutByCodex        string
	WouldNotStop      string
	HowToContinue     string
	Continue          string
	ContinueText      string
	TooManyUnasked    string
	ThreadLocked      string
	ThreadGone        string
	Compacted         string
	FileRefused       string
	InvalidAnswer     string
	CodexWarns        string
	Rerouted          string
	BackgroundEnded   string
	AgentsEnded       string
	WentOnAfterLimit  string
	WentOnAfterOutage string
	ImagesLeftOut     string
	GoOnWith          string
	SwitchTo          string
	TryAgain          string
	GoOnLater         string
	GoOnAtReset       string
	HintRange         string
	HintAtLeast       string
	HintAtMost        string
	HintCharacters    string
	HintChoices       string
	HintFormat        string
	HintDefault       string

	// Replies to commands.
	HelpFooter       string
	HelpAiming       string
	ChatOnly         string
	OwnersOnly       string
	NoSession        string
	WhichSession     string
	Failed           string
	Busy             string
	Overtaken        string
	NothingRunning   string
	RunningElsewhere string
	Interrupting     string
	WasReset         string
	Dropped          string
	Stopped          string
	StoppedOne       string
	Started          string
	StartedOne       string
	NotStopped       string
	Default          string
	Model            string
	ModelChosen      string
	BadEffort        string
	PickModel        string
	PickProvider     string
	NoOtherProvider  string
	Resting          string
	OwnersChoose     string
	NoProvider       string
	NeedsModel       string
	WhoseModel       string
	NotTheirModel    string
	Cost             string
	Context          string
	NoContext        string
	SuggestCompact   string
	StateIdle        string
	StateRunning     string
	StateStopped     string
	Counts           string
	CountQueued      string
	CountScheduled   string
	CountBackground  string
	ThisChat         string
	InTerminal       string
	InPrivate        string
	InGroup          string
	InTopic          string
	Elsewhere        string
	NothingElse      string
	MoreSessions     string
	NoThread         string
	Compacting       string
	Forked           string
	BackToOriginal   string
	Untitled         string
	PickThread       string
	NoEarlierThreads string
	NoSuchThread     string
	Resumed          string
	ResumedCopy      string
	BackupOff        string
	BackedUp         string

	Help Help
	Args Args
	Chat Chat
	Repo Repo
	Jobs Jobs

	Background Background
	Usage      Usage
	Away       Away
	Inventory  Inventory
	Terminal   Terminal
	Setup      Setup
}

// Help describes each command in a few words.
type Help struct {
	Help        string
	Interrupt   string
	Reset       string
	Clear       string
	Resume      string
	Fork        string
	Compact     string
	Model       string
	Effort      string
	Hard        string
	Provider    string
	Retry       string
	Diff        string
	Project     string
	Task        string
	Tasks       string
	Undo        string
	Commit      string
	Merge       string
	PullRequest string
	Done        string
	Plan        string
	Review      string
	Cost        string
	Context     string
	Status      string
	Every       string
	At          string
	Delay       string
	Scheduled   string
	Unschedule  string
	Run         string
	Stop        string
	Start       string
	Backup      string
	WhoAmI      string
	Pair        string
	Allow       string
	Deny        string

	// The headings of /help.
	Common        string
	Repository    string
	Conversation  string
	ModelAndUsage string
	Later         string
	Managing      string
}

// Args are the hints of what a command takes.
type Args struct {
	Session      string
	Name         string
	Level        string
	Retry        string
	Instructions string
	Text         string
	Plan         string
	Path         string
	Message      string
	Every        string
	At           string
	Job          string
	Code         string
	Who          string
}
