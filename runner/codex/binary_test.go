package codex_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"fcb/runner/codex"
)

func TestAQuestionThatIsGivenUpDoesNotBlameCodex(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := codex.Binary{Path: "/bin/sh"}.Version(ctx)
	if !errors.Is(err, context.Canceled) || strings.Contains(err.Error(), "install") {
		t.Error(err)
	}
}
