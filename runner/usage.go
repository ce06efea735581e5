package runner

import (
	"context"
	"sync"

	"fcb/runner/codex"
	"fcb/runner/store"
	"fcb/runner/usage"
)

// Askers is what a Chat may also be, so that usage is counted by person.
type Askers interface {
	// Asker returns the id of a route's sender, if it has one. As far as they are known without
	// a call, it also returns what all ids of that person have in common, and the name. It must not block.
	Asker(route string) (id, person, name string)
}

func (w world) Payer(in Input) store.Payer {
	if askers, ok := w.engine.serving().(Askers); ok && in.Route != "" {
		if id, person, name := askers.Asker(in.Route); id != "" {
			return store.Payer{ID: id, Person: person, Name: name, Route: in.Route}
		}
	}
	if in.Sender == w.place.say().Away.Script {
		return store.Payer{Name: usage.Script}
	}
	return store.Payer{Name: w.engine.Mask(in.Sender)}
}

// LearnNames asks for a few of the names that the ledger lacks, since no turn waits for one.
func (e *Engine) LearnNames(ctx context.Context) error {
	const few = 3
	nameless, err := e.store.Nameless(ctx, few)
	learnt := make(store.Changes, len(nameless))
	var lookups sync.WaitGroup
	for i, payer := range nameless {
		lookups.Go(func() {
			_, payer.Name = commandEngine{e}.Names(ctx, payer.Route)
			learnt[i] = payer
		})
	}
	lookups.Wait()
	if len(learnt) == 0 {
		return err
	}
	return e.store.Write(ctx, learnt.Apply)
}

func (e commandEngine) Allowance(ctx context.Context, key string) []codex.Allowance {
	spec, err := e.spec(ctx, key)
	if err != nil {
		return nil
	}
	return e.pool.Allowance(ctx, spec)
}
