package codex

import (
	"slices"
	"strings"
)

// Notifications that are passed on.
const (
	TurnStarted        = "turn/started"
	TurnCompleted      = "turn/completed"
	ItemStarted        = "item/started"
	ItemCompleted      = "item/completed"
	MessageDelta       = "item/agentMessage/delta"
	PlanDelta          = "item/plan/delta"
	ReasoningDelta     = "item/reasoning/textDelta"
	SummaryDelta       = "item/reasoning/summaryTextDelta"
	CommandOutputDelta = "item/commandExecution/outputDelta"
	ToolProgress       = "item/mcpToolCall/progress"
	PlanUpdated        = "turn/plan/updated"
	DiffUpdated        = "turn/diff/updated"
	UsageUpdated       = "thread/tokenUsage/updated"
	ErrorReported      = "error"
	LoginRenewing      = "modelProvider/authRecoveryStarted"
	RequestResolved    = "serverRequest/resolved"
	HookCompleted      = "hook/completed"
	ModelRerouted      = "model/rerouted"
	ServerStatus       = "mcpServer/startupStatus/updated"
	Warning            = "warning"
	GuardianWarning    = "guardianWarning"
	ConfigWarning      = "configWarning"
	DeprecationNotice  = "deprecationNotice"
)

// passedOn go to the thread's handler, or to Options.Unaddressed.
var passedOn = []string{
	TurnStarted, TurnCompleted, ItemStarted, ItemCompleted, MessageDelta, PlanDelta, ReasoningDelta, SummaryDelta,
	CommandOutputDelta, ToolProgress, PlanUpdated, DiffUpdated, UsageUpdated, ErrorReported, LoginRenewing,
	RequestResolved, HookCompleted, ModelRerouted, ServerStatus, Warning, GuardianWarning, ConfigWarning, DeprecationNotice,
}

// ignored lists methods, and with a closing slash families of them.
var ignored = []string{
	// A call's result, a completed item or a warning says the same.
	"thread/started", "thread/status/changed", "thread/settings/updated", "thread/compacted", "hook/started",
	"item/fileChange/outputDelta", "item/fileChange/patchUpdated", "item/reasoning/summaryPartAdded",
	"item/autoApprovalReview/", "autoApprovalReview/", "modelProvider/authRecoveryCompleted",
	// The next load or turn finds out.
	"thread/archived", "thread/unarchived", "thread/deleted", "thread/closed", "thread/reverted",
	// A goal shows in the turns that it starts.
	"thread/goal/",
	// What the model types into a running command, which may be a password.
	"item/commandExecution/terminalInteraction",
	// They keep the lists, badges and banners of Codex's own apps current.
	"thread/name/updated", "thread/readState/changed", "thread/section/changed", "thread/attachment/updated",
	"thread/project/updated", "thread/prediction/updated", "project/changed", "skills/changed", "app/list/updated",
	"account/", "remoteControl/", "turn/moderationMetadata", "model/verification", "model/safetyBuffering/updated",
	// They follow calls that fcb does not make.
	"thread/queue/", "thread/sample/", "thread/search/", "thread/realtime/", "thread/environment/", "command/exec/", "process/",
	"fs/", "fuzzyFileSearch/", "externalAgentConfig/", "mcpServer/oauthLogin/", "mcpServer/event/", "windows/", "windowsSandbox/",
}

func isPassedOn(method string) bool { return slices.Contains(passedOn, method) }

// isKnown reports false for a notification that is newer than fcb. A test holds it against the schema of each supported Codex.
func isKnown(method string) bool {
	return isPassedOn(method) || slices.ContainsFunc(ignored, func(entry string) bool {
		return entry == method || strings.HasSuffix(entry, "/") && strings.HasPrefix(method, entry)
	})
}
