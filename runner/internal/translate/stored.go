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
// Codex stores a review as two: one with the id that it started under, which has only the instructions
// and never completes, and then one with the findings and the outcome.
func JoinReviews(stored []codex.Turn) (turns []codex.Turn) {
	for _, t := range slices.Backward(stored) {
		if last := len(turns) - 1; last >= 0 && isReviewInstructions(turns[last]) && isReview(t) {
			t.ID, turns = turns[last].ID, turns[:last]
		}
		turns = append(turns, t)
	}
	return turns
}

func isReview(t codex.Turn) bool { return len(t.Items) > 0 && t.Items[0].Type == reviewEntered }

// isReviewInstructions tells them from a person's message by the id that fcb gives each of those.
func isReviewInstructions(t codex.Turn) bool {
	return len(t.Items) == 1 && t.Items[0].Type == userMessage && t.Items[0].ClientID == ""
}
