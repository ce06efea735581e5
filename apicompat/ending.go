package apicompat

import "strings"

// ending is what a finish_reason means. A greater one is worse news.
type ending int

const (
	notEnded ending = iota
	stopped
	calledTools
	atTokenLimit
	filtered
	censored // GLM's filter, which is an error and not a reply cut short
	aborted
	overflowed
)

// endingOf reads a finish_reason in lower case. Providers have many words for
// a good end, so one that is not known counts as such.
func endingOf(reason string) ending {
	switch {
	case reason == "" || reason == "null":
		return notEnded
	case reason == "tool_calls" || reason == "function_call":
		return calledTools
	case strings.Contains(reason, "context"):
		return overflowed
	case containsAny(reason, "error", "insufficient", "abort", "malformed", "cancel", "timeout"):
		return aborted
	case reason == "sensitive":
		return censored
	case containsAny(reason, "content_filter", "safety", "recitation", "prohibited", "blocklist"):
		return filtered
	case containsAny(reason, "length", "max_tokens", "max_output_tokens"):
		return atTokenLimit
	default:
		return stopped
	}
}
