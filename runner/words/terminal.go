package words

import (
	"fmt"
	"strconv"
	"time"
)

// Terminal is what the terminal UI says.
type Terminal struct {
	// Time.
	Seconds    string
	Minutes    string
	Hours      string
	Never      string
	JustNow    string
	MinutesAgo string
	HoursAgo   string
	DaysAgo    string

	// The banner and the status line.
	Attached     string
	TaskIs       string
	Demo         string
	PlanMode     string
	Background   string
	DefaultModel string
	Context      string
	HelpHint     string
	InTerminal   string
	InPrivate    string
	InGroup      string
	InTopic      string
	OnSchedule   string

	// The editor, and what is on its way from it.
	Ask            string
	AskForPlan     string
	Steer          string
	TabOffers      string
	OfferKeys      string
	Paste          string
	Lines          Plural
	Quit           string
	TooLong        string
	NotSent        string
	EditorFailed   string
	Executing      string
	Sending        string
	Steering       string
	Blocked        string
	Queued         string
	Reconnecting   string
	HungUp         string
	QuitWarning    string
	QuitLeavesTurn string
	QuitStopsTurn  string
	QuitStopsOther string
	ToContinue     string
	ToReturn       string

	// Shell commands.
	YouRan       string
	ShellKeys    string
	EnterAgain   string
	NotTyped     string
	ShellRunning string
	ShellBusy    string

	// A running turn.
	Working       string
	Thinking      string
	Waiting       string
	Retrying      string
	EscInterrupts string
	MoreBelow     string
	Copied        string

	// The transcript.
	From          string
	Sent          string
	Run           string
	Edit          string
	Search        string
	View          string
	Call          string
	Delegate      string
	Compact       string
	SubAgent      string
	Exit          string
	ToolFailed    string
	ToolStopped   string
	ToolDeclined  string
	MoreLines     Plural
	Unfolds       string
	ReplayPrints  string
	ViewShows     string
	RedirectKeeps string
	Button        string
	Done          string
	Failed        string
	Interrupted   string
	Cut           string
	Tokens        string
	FilesChanged  Plural

	// Diffs.
	Files       Plural
	FileNew     string
	FileDeleted string
	FileRenamed string
	FileBinary  string
	FoldKeys    string
	DiffKeys    string

	// Approvals and questions.
	AskCommand     string
	AskEdit        string
	AskPermissions string
	AskTool        string
	AskForm        string
	AskQuestion    string
	ClearFirst     string
	CloseFirst     string
	AllowOnce      string
	AllowSession   string
	Accept         string
	Decline        string
	InDirectory    string
	OneOf          string
	Rows           string
	FormKeys       string
	TabSkips       string
	SpaceTicks     string
	OwnAnswer      string
	Undecided      string
	Answered       string
	Allowed        string
	AllowedSession string
	Declined       string
	Expired        string
	Withdrawn      string
	DecidedBy      string

	// Pickers.
	Sessions     string
	Threads      string
	Projects     string
	Models       string
	Providers    string
	Efforts      string
	History      string
	Filter       string
	Loading      string
	Nothing      string
	Current      string
	Open         string
	Running      string
	Untitled     string
	OnlyProject  string
	AsTyped      string
	NewSessionIn string
	NextList     string
	PickerKeys   string

	// The list of keys.
	Keys         string
	HelpKeys     string
	KeySend      string
	KeyNewLine   string
	KeyInterrupt string
	KeyPlan      string
	KeyHistory   string
	KeySearch    string
	KeyCommands  string
	KeyFiles     string
	KeySkills    string
	KeyShell     string
	KeyOffer     string
	KeyEditor    string
	KeySwitch    string
	KeyScroll    string
	KeyUnfold    string
	Drag         string
	KeySelect    string
	KeyCopy      string
	KeySuspend   string
	KeyQuit      string

	// When Codex has no model.
	Welcome     string
	NoModel     string
	TryDemo     string
	WelcomeKeys string
	WayProject  string
	WayLogin    string
	WayProvider string

	// Without a screen.
	TurnFailed      string
	TurnInterrupted string
	TurnCut         string
	TurnMissed      string
	CodexSent       string
	OthersDecide    string
	NobodyToAsk     string

	// A replay.
	Turn        string
	Playing     string
	Paused      string
	TheEnd      string
	PlayingKeys string
	EndKeys     string
}

// Duration writes a span of time briefly, as in 0.4s, 12s or 3m 05s.
func (t *Terminal) Duration(d time.Duration) string {
	switch seconds := int(d.Seconds()); {
	case d < 10*time.Second && d%time.Second != 0:
		return fmt.Sprintf(t.Seconds, strconv.FormatFloat(max(d.Seconds(), 0.1), 'f', 1, 64))
	case d < time.Minute:
		return fmt.Sprintf(t.Seconds, strconv.Itoa(max(seconds, 0)))
	case d < time.Hour:
		return fmt.Sprintf(t.Minutes, seconds/60, fmt.Sprintf("%02d", seconds%60))
	default:
		return fmt.Sprintf(t.Hours, seconds/3600, fmt.Sprintf("%02d", seconds/60%60))
	}
}

// Ago says roughly how long before now something happened.
func (t *Terminal) Ago(then, now time.Time) string {
	switch d := now.Sub(then); {
	case then.IsZero():
		return t.Never
	case d < time.Minute:
		return t.JustNow
	case d < time.Hour:
		return fmt.Sprintf(t.MinutesAgo, int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf(t.HoursAgo, int(d.Hours()))
	default:
		return fmt.Sprintf(t.DaysAgo, int(d.Hours()/24))
	}
}
