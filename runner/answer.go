package runner

import (
	"context"
	"slices"
	"strings"

	"fcb/runner/turn"
)

// AnswerOf returns what a turn was asked and what it said in the end, or nothing if the journal no longer has it.
func (e *Engine) AnswerOf(ctx context.Context, turnID string) (request, answer string, _ error) {
	t, found, err := e.store.Turn(ctx, turnID)
	if !found {
		return "", "", err
	}
	events, err := e.store.Events(ctx, t)
	var parts []string
	for _, event := range events {
		switch event.Kind {
		case turn.Heard:
			request = event.Message.Text
		case turn.Answered:
			parts = append(parts, event.Text)
		case turn.Ended:
			parts = append(parts, event.End.Answer, event.End.Reason)
		}
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return e.Mask(request), e.Mask(strings.Join(parts, "\n\n")), err
}
