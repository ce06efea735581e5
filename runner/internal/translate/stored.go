package translate

import (
	"slices"

	"fcb/runner/codex"
)

// Stored translates a turn that was read from the thread. It takes a translator of its own.
func (t *Translator) Stored(stored codex.Turn) Turn {
	result := Turn{ID: stored.ID, Completed: stored.Status == "completed"}
	if stored.Status == "failed" && stored.Error != nil {
		result.Failure = reasonOf(stored.Error)
	}
	for _, item := range stored.Items {
		result.Reports = append(result.Reports, t.item(&codex.Event{Method: codex.ItemCompleted, TurnID: stored.ID, Item: item})...)
	}
	return result
}

// JoinReviews takes stored turns, newest first, and returns them oldest first with each review as one turn.
// Codex stores a review as two: the reviewer's work, under the id that the review started with, and then
// the findings and the outcome. A fork can have its parent's last review the other way round,
// which is harmless: recovery looks only for the fork's own turns.
func JoinReviews(stored []codex.Turn) (turns []codex.Turn) {
	for _, t := range slices.Backward(stored) {
		if last := len(turns) - 1; last >= 0 && mayBeReviewersWork(turns[last]) && hasFindings(t) {
			t.ID, t.Items = turns[last].ID, slices.Concat(turns[last].Items, t.Items)
			turns = turns[:last]
		}
		turns = append(turns, t)
	}
	return turns
}

func hasFindings(t codex.Turn) bool {
	return slices.ContainsFunc(t.Items, func(item codex.Item) bool { return item.Type == reviewEntered })
}

// mayBeReviewersWork reports whether a turn was never completed, and has no message that fcb sent.
func mayBeReviewersWork(t codex.Turn) bool {
	sentByFcb := func(item codex.Item) bool { return item.ClientID != "" }
	return t.Status == "interrupted" && !hasFindings(t) && !slices.ContainsFunc(t.Items, sentByFcb)
}
