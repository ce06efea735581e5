package tui

import (
	"context"

	"fcb/runner/turn"
)

// Report prints a turn that is over as Send would have, and returns Send's error. Its events must hold no prompt.
func (p *Plain) Report(ctx context.Context, events []turn.Event) error {
	for _, e := range events {
		if err := (&exchange{Plain: p, turn: e.Turn}).act(ctx, e); err != nil {
			return err
		}
	}
	return nil
}
