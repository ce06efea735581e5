package words

// Setup is what `fcb init` and `fcb selftest` say.
type Setup struct {
	Ask      Ask
	Init     Init
	App      App
	Selftest Selftest
}

// Ask is the questions of `fcb init`.
type Ask struct {
	Project    string
	NewProject string
	Directory  string
	Name       string
	Required   string
	Field      string
	Cancelled  string

	// The model.
	Provider      string
	OwnProvider   string
	Keep          string
	SetUp         string
	OtherProvider string
	Address       string
	BadAddress    string
	Key           string
	KeyInVariable string
	KeyOptional   string
	KeyRefused    string
	Listing       string
	Model         string
	NoList        string
	OtherModel    string
	ModelName     string

	// The sandbox.
	Edit       string
	EditNo     string
	EditYes    string
	OwnSandbox string

	// The bot.
	Bot        string
	NewBot     string
	SharedBot  string
	FeishuApp  string
	LarkApp    string
	NoBot      string
	Brand      string
	Feishu     string
	AppID      string
	AppIDWhere string
	AppSecret  string
	BotFailed  string

	// What the keys do.
	Up          string
	Down        string
	Filter      string
	SetFilter   string
	ClearFilter string
	Submit      string
}

// Init is what `fcb init` reports.
type Init struct {
	// What is wrong with the answers.
	NoTerminal    string
	OneSecret     string
	PipeSecret    string
	NoDirectory   string
	NameTaken     string
	BadName       string
	OtherName     string
	WhichProject  string
	Invalid       string
	NeedsModel    string
	NeedsKey      string
	StrayKey      string
	ProviderStays string
	ServesAll     string
	NoBotYet      string
	NotABot       string
	HasBot        string

	// The bot.
	Scan          string
	SecretSaved   string
	SecretUnsaved string
	KeepBot       string
	Warning       string

	// What was done, and what is next.
	NoPreset    string
	KeySaved    string
	Added       string
	SameModel   string
	Changed     string
	Unchanged   string
	WillAsk     string
	Exposed     string
	Reloaded    string
	NotReloaded string
	PairNow     string
	PairLater   string
	Shared      string
	Next        string
	ToCheck     string
	ToStart     string
	ToSee       string
	ToChat      string
}

// App is what is said of a bot's app in Feishu.
type App struct {
	NoAnswer    string
	Declined    string
	Expired     string
	NotCreated  string
	Refused     string
	Unreachable string
	NoBot       string
	NoScopes    string
	NotGranted  string

	// What does not work without each scope.
	ForPrivate    string
	ForReplies    string
	ForMentions   string
	ForCards      string
	ForUpdates    string
	ForReading    string
	ForFiles      string
	ForGroups     string
	ForOtherBots  string
	ForMembers    string
	ForGroupNames string
	ForReactions  string
}

// Selftest is what `fcb selftest` finds. An entry that ends in Fix is a remedy.
type Selftest struct {
	OK          string
	Warn        string
	Fail        string
	Skip        string
	Passed      string
	Failed      string
	Interrupted string

	// The home.
	ConfigFix   string
	NoConfig    string
	NeedsConfig string
	CannotRead  string
	CannotWrite string
	ModeFix     string
	NoStore     string
	StoreFix    string
	NewStore    string
	NoGit       string
	OldGit      string
	GitFix      string

	// Codex.
	Tested       string
	OldCodex     string
	NewCodex     string
	CodexFix     string
	NoCodexFix   string
	NewCodexFix  string
	CodexHomeFix string
	WarningFix   string
	NeedsCodex   string

	// Providers and models.
	DialectFix   string
	Shadowed     string
	ShadowedFix  string
	Keyless      string
	Keyed        string
	DefaultModel string
	NoVariable   string
	VariableFix  string
	OnOwn        string
	On           string
	OnLogin      string
	NoModel      string
	ModelFix     string
	NoProvider   string
	ProviderFix  string
	NoLogin      string
	LoginFix     string

	// The sandbox.
	Hides        string
	ByProfile    string
	ByProfileFix string
	Off          string
	OffFix       string
	Unproven     string
	UnprovenFix  string
	Exposed      string
	ExposedNever string
	ExposedFix   string

	// The turn.
	NoScratch  string
	ScratchFix string
	NoWork     string
	Asked      string
	NoEnd      string
	TurnFix    string
	Ran        string

	// Online.
	NeedsSecret  string
	NetworkFix   string
	Accepts      string
	Granted      string
	NothingToAsk string
	OnlyCodex    string
	NeedsKey     string
	RequestFix   string
	Called       string
	NotFound     string
	NoCall       string
}
