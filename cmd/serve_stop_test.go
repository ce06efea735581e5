package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestAStopHidesNoOtherError(t *testing.T) {
	stopped := fmt.Errorf("open the database: %w", context.Canceled)
	for err, want := range map[error]bool{
		stopped:                                true,
		errors.Join(stopped, context.Canceled): true,
		io.EOF:                                 false,
		errors.Join(stopped, io.EOF):           false,
		fmt.Errorf("close: %w", errors.Join(errors.Join(io.EOF), stopped)): false,
	} {
		if onlyCancelled(err) != want {
			t.Errorf("onlyCancelled(%q) is not %v", err, want)
		}
	}
}
