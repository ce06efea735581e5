package runner

import (
	"context"

	"fcb/runner/store"
	"fcb/runner/turn"
)

// Owe adds notices of the chat front end's own to the engine's debts, so that
// one mechanism delivers both. change returns them, and is committed with them.
// Owe returns them as owed events, which the front end is to deliver and settle.
func (e *Engine) Owe(ctx context.Context, change func(*store.Tx) ([]turn.Event, error)) ([]turn.Event, error) {
	var events []turn.Event
	err := e.store.Write(ctx, func(tx *store.Tx) (err error) {
		events, err = change(tx)
		for i := 0; i < len(events) && err == nil; i++ {
			events[i].Owed, err = tx.Owe(events[i])
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return events, nil
}

// tell is Owe for the engine's own events, which it then hands to the chat front end.
func (e *Engine) tell(ctx context.Context, change func(*store.Tx) ([]turn.Event, error)) error {
	events, err := e.Owe(ctx, change)
	for _, event := range events {
		e.serving().Observe(event)
	}
	return err
}
