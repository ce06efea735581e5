package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"fcb/runner/codex"
	"fcb/runner/config"
	"fcb/runner/internal/host"
	"fcb/runner/internal/session"
	"fcb/runner/store"
	"fcb/runner/turn"
	"fcb/runner/words"
)

// Survivors are the Codexes that an earlier `fcb serve` has left running, with the
// listener and the token that they expect of the gateway. Where there are none, those are new.
type Survivors = host.Survivors

// FindSurvivors attaches to them, for Options.Survivors. It fails if another serve
// has them. Close them after the engine.
func FindSurvivors(opts Options) (*Survivors, error) {
	opts = opts.withDefaults()
	keepers := codex.Keepers{Dir: opts.Config.Current().KeeperDir(), Wait: opts.Timing.Alone, Patience: opts.Timing.Interrupt}
	return host.FindSurvivors(keepers, opts.Log)
}

// adopt takes the survivors over. It opens the sessions whose threads they have, and those with something held for the owners.
func (e *Engine) adopt(ctx context.Context) error {
	held, err := e.store.HeldEvents(ctx)
	if err != nil {
		return err
	}
	var keys []string
	if e.survivors.Waiting() {
		defer e.pool.EndUnclaimed()
		keys = e.pool.Adopt(ctx, e.survivors)
	}
	for _, key := range keys {
		if err := e.cutIfRemoved(ctx, key); err != nil {
			return fmt.Errorf("recover %s: %w", key, err)
		}
	}
	for _, event := range held {
		keys = append(keys, event.Session)
	}
	return e.reopen(ctx, keys)
}

// cutIfRemoved records the end of a surviving turn whose project is no longer
// configured. Its session cannot be opened, so its card would go on as if it ran.
func (e *Engine) cutIfRemoved(ctx context.Context, session string) error {
	cfg := e.config.Current()
	key, err := ParseKey(session)
	if err != nil || cfg.Projects[key.Project] != nil {
		return err
	}
	cut, running, err := e.store.RunningTurn(ctx, session)
	if err != nil || !running {
		return err
	}
	cut.Status, cut.Duration = turn.Cut, time.Since(cut.Started)
	say := words.For(config.LocaleEN)
	if bots := cfg.Bots(); len(bots) > 0 { // which of them served it is no longer known
		say = words.For(bots[0].Feishu.Locale)
	}
	end := turn.Event{
		Kind: turn.Ended, Session: session, Turn: cut.ID, Route: cut.Route, Time: time.Now(),
		End: &turn.End{Status: cut.Status, Duration: cut.Duration, Reason: say.CutByRemoval},
	}
	return e.store.Write(ctx, func(tx *store.Tx) error {
		err := errors.Join(tx.PutTurn(cut), tx.Append(cut.ID, []turn.Event{end}))
		if err == nil && isOwed(end) {
			_, err = tx.Owe(end)
		}
		return err
	})
}

// remind gives the chat front end what it needs to go on with the cards of a surviving turn, and of prompts.
func (e *Engine) remind(stored session.Stored) {
	for _, event := range stored.Events {
		if stored.Survived && event.Kind != turn.Asked && event.Kind != turn.Decided {
			e.repeat(event, stored.Running.Route)
		}
	}
	e.repeatPrompts(stored.Row.Key, stored.Prompts())
}

// repeatPrompts tells the chat front end again of those that still wait.
func (e *Engine) repeatPrompts(session string, prompts []store.Prompt) {
	for _, p := range prompts {
		if p.Decision == nil {
			e.repeat(askedEvent(session, p), p.Route)
		}
	}
}

func askedEvent(session string, p store.Prompt) turn.Event {
	return turn.Event{Kind: turn.Asked, Session: session, Turn: p.Run, Time: p.Asked, Prompt: &p.Prompt}
}

func (e *Engine) repeat(event turn.Event, route string) {
	if chat := e.serving(); chat != nil && route != "" {
		event.Route, event.Past = route, true
		chat.Observe(event.MapText(e.Mask))
	}
}

// detachBudget is how long Detach waits for the disk, and then for its goroutines.
const detachBudget = 100 * time.Millisecond

// Detach stops the engine as kill -9 would, but tidily: Codex, its turns and their
// prompts are left for the next serve to adopt. It takes at most 200 ms, and Close
// then does nothing. An engine that was given no Survivors loses its Codex all the same.
func (e *Engine) Detach() error {
	open, first := e.sessions.close()
	if !first {
		return nil
	}
	flush, cancel := context.WithTimeout(context.Background(), detachBudget)
	defer cancel()
	for _, box := range open {
		box.await(func() { box.step(session.Detach{}) })
		box.recorder.then(box.recorder.closeWatchers)
	}
	for _, box := range open {
		box.recorder.sync(flush)
	}
	e.pool.Detach()
	e.cancel()
	done := make(chan error, 1)
	go func() { done <- e.stop() }()
	var err error
	select {
	case err = <-done:
	case <-time.After(detachBudget): // such as a snapshot, which the next engine takes again
	}
	return errors.Join(err, e.identity.release())
}
