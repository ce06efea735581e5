package host

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"fcb/runner/codex"
	"fcb/runner/codex/keeper"
	"fcb/runner/internal/translate"
	"fcb/runner/turn"
)

// lease is a thread that is loaded in a real Codex.
type lease struct {
	srv      *server
	guard    guard
	info     Info
	feed     *feed
	activity *activity
	leave    func() // the pool's turnstile for loads, which lasts until the first turn has begun

	ended   []keeper.Ended  // the turns that were over when it was adopted
	running []codex.Command // and the commands that were not

	noting sync.Mutex // guards the next two
	note   func() threadNote
	kept   bool // the keeper is to have the note

	checked atomic.Bool // for a turn, at least once
	closed  atomic.Bool

	calling   sync.Mutex // is held while work is handed over, and guards the fields below
	asked     turn.Model // what the session last asked for
	model     turn.Model // what the thread has
	movedGoal string     // the status that its goal had before a move, until the first turn
	noted     string     // the work whose notes the thread has, although Codex then refused the work itself
}

func newLease(srv *server, g guard, info Info, leave func(), note func() threadNote) *lease {
	l := &lease{
		srv: srv, guard: g, info: info, activity: newActivity(), leave: leave, note: note,
		asked: g.plan.route.Model, model: info.Model,
	}
	l.feed = newFeed(srv, g, l.activity)
	srv.Route(info.Thread, func(e codex.Event) { l.feed.add(feedEvent{Event: e, agents: l.activity.note(&e)}) })
	return l
}

func (l *lease) Info() Info { return l.info }

func (l *lease) Listen(handle func(translate.Report)) { l.feed.listen(handle) }

// recentTurns is how far to look back. An unheard message went to the last turn, but a goal may have added some.
const recentTurns = 5

func (l *lease) Recall(ctx context.Context, unheard []Work) (past Past, _ error) {
	if l.info.Empty {
		return past, nil
	}
	turns, err := l.srv.LastTurns(ctx, l.info.Thread, recentTurns)
	for _, stored := range translate.JoinReviews(turns) {
		t := l.guard.translator().Stored(stored)
		t.Awaited = l.feed.holdsStart(t.ID)
		past.Turns = append(past.Turns, t)
	}
	if !slices.ContainsFunc(past.Turns, func(t translate.Turn) bool { return !t.Completed }) {
		return past, err
	}
	for _, work := range unheard {
		if l.srv.KeptUnechoed(ctx, l.info.Thread, work.Text, work.Admitted) {
			past.Unechoed = append(past.Unechoed, work.ID)
		}
	}
	return past, err
}

func (l *lease) Check(ctx context.Context, work Work, steer bool) (err error) {
	if steer {
		err = l.guard.checkProof(ctx, work)
	} else {
		err = l.guard.checkTurn(ctx, work, !l.checked.Swap(true))
	}
	wanted := l.guard.modelFor(work.Choice)
	l.calling.Lock()
	defer l.calling.Unlock()
	// What a turn was given sticks, so only a load brings a default back.
	backToDefault := wanted.Name == "" && l.asked.Name != "" || wanted.Effort == "" && l.asked.Effort != ""
	if l.gone() || backToDefault && !steer {
		return ErrOutdated
	}
	return err
}

func (l *lease) gone() bool { return l.closed.Load() || l.srv.Err() != nil }

func (l *lease) Choose(ctx context.Context, choice Choice) turn.Model {
	l.calling.Lock()
	defer l.calling.Unlock()
	_ = l.setModelLocked(ctx, l.guard.modelFor(choice)) // the next Start names it in any case
	return l.model
}

func (l *lease) setModelLocked(ctx context.Context, asked turn.Model) error {
	wanted := asked.Or(l.model)
	if wanted == l.model {
		return nil
	}
	if err := l.srv.SetModel(ctx, l.info.Thread, wanted.Name, wanted.Effort); err != nil {
		return err
	}
	l.asked, l.model = asked.Or(l.asked), wanted
	l.noteModel(l.asked, l.model)
	return nil
}

func (l *lease) Start(ctx context.Context, work Work) (codexTurn string, err error) {
	defer l.leave()
	l.calling.Lock()
	defer l.calling.Unlock()
	if l.gone() {
		return "", ErrOutdated
	}
	if err := l.setModelLocked(ctx, l.guard.modelFor(work.Choice)); err != nil {
		return "", err
	}
	if err := l.giveNotesLocked(ctx, work); err != nil {
		return "", err
	}
	l.feed.add(feedEvent{report: translate.Configured{Model: l.model}})
	before := l.activity.latestTurn()
	switch work.Action {
	case Compact:
		err = l.srv.Compact(ctx, l.info.Thread)
	case Review:
		err = l.srv.Review(ctx, l.info.Thread, work.Text)
	default:
		codexTurn, err = l.srv.StartTurn(ctx, l.message(work))
	}
	if err == nil {
		l.noted = ""
		l.activity.expect(codexTurn, before)
		l.resumeGoalLocked(ctx, work)
	}
	return codexTurn, handOverError(err)
}

// resumeGoalLocked sets a goal going again that only a move, or the failure behind it, has stopped.
func (l *lease) resumeGoalLocked(ctx context.Context, work Work) {
	failed := l.movedGoal == codex.GoalBlocked || l.movedGoal == codex.GoalLimited
	if l.movedGoal == codex.GoalActive || failed && work.Action == Continue {
		_ = l.srv.SetGoal(ctx, l.info.Thread, codex.Goal{Status: codex.GoalActive}) // paused, it is still there
	}
	l.movedGoal = ""
}

func (l *lease) Steer(ctx context.Context, work Work, codexTurn string) error {
	l.calling.Lock()
	defer l.calling.Unlock()
	if l.gone() {
		return ErrOutdated
	}
	if err := l.giveNotesLocked(ctx, work); err != nil {
		return err
	}
	err := l.srv.Steer(ctx, l.message(work), codexTurn)
	if err == nil {
		l.noted = ""
	}
	return handOverError(err)
}

// giveNotesLocked puts the notes of some work into the thread. No failure is uncertain, as the work has not been sent.
func (l *lease) giveNotesLocked(ctx context.Context, work Work) error {
	if len(work.Notes) == 0 || work.ID != "" && work.ID == l.noted {
		return nil
	}
	err := l.srv.Inject(ctx, l.info.Thread, []json.RawMessage{codex.JSON(noteItem(work.Notes))})
	switch {
	case err == nil:
		l.noted = work.ID
	case codex.ThreadUnloaded(err) || l.gone():
		return ErrOutdated
	}
	return err
}

func handOverError(err error) error {
	switch {
	case codex.ThreadUnloaded(err):
		return ErrOutdated
	case err == nil || codex.Refused(err):
		return err
	}
	return uncertain{err}
}

func (l *lease) message(work Work) codex.Message {
	m := codex.Message{ThreadID: l.info.Thread, ID: work.ID, Input: []codex.Content{}}
	if work.Text != "" {
		m.Input = append(m.Input, codex.Content{Type: "text", Text: work.Text})
	}
	for _, path := range work.Images {
		m.Input = append(m.Input, codex.Content{Type: "localImage", Path: path})
	}
	return m
}

func (l *lease) Interrupt(ctx context.Context) {
	if codexTurn := l.activity.turns(l.info.Thread)[l.info.Thread]; codexTurn != "" {
		_ = l.srv.Interrupt(ctx, l.info.Thread, codexTurn) // it may just have ended
	}
}

func (l *lease) Halt(ctx context.Context) { l.halt(ctx, l.activity.background()) }

// halt takes several calls: interrupting the turn alone would leave its commands
// and sub-agents running, and a goal would start the next. spared are commands, by item.
func (l *lease) halt(ctx context.Context, spared map[string]bool) {
	patience := l.guard.pool.opts.Timing.Interrupt
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// Each call may find its target already gone, so no failure matters but a turn that goes on.
	l.srv.PauseGoal(ctx, l.info.Thread)
	var wg sync.WaitGroup
	for thread, codexTurn := range l.activity.turns(l.info.Thread) {
		wg.Go(func() {
			if codexTurn != "" {
				ctx, cancel := context.WithTimeout(ctx, patience/4) // for a turn that has just ended, no answer comes
				defer cancel()
				_ = l.srv.Interrupt(ctx, thread, codexTurn)
			}
			if len(spared) == 0 {
				_ = l.srv.KillCommands(ctx, thread)
				return
			}
			commands, _ := l.srv.Commands(ctx, thread)
			for _, command := range commands {
				if !spared[command.Item] || thread != l.info.Thread {
					_, _ = l.srv.KillCommand(ctx, thread, command.Process)
				}
			}
		})
	}
	wg.Wait()
}

func (l *lease) Responds() bool {
	l.srv.KillIfHung(l.guard.pool.opts.Timing.Interrupt)
	return l.srv.Err() == nil
}

// quickCall bounds the calls that only tidy up.
const quickCall = 5 * time.Second

func (l *lease) Close(ctx context.Context, halt bool) {
	pool := l.guard.pool
	l.closed.Store(true)
	l.noting.Lock()
	l.noteLocked()
	l.noting.Unlock()
	l.leave()
	l.feed.close()
	l.calling.Lock()
	defer l.calling.Unlock()
	l.activity.awaitTurn(ctx, pool.opts.Timing.Interrupt) // until it has started, it cannot be interrupted
	// Codex does not unload a thread that is at work, and nobody could stop it afterwards.
	if halt || l.activity.busy() {
		l.halt(ctx, nil)
	}
	for thread := range l.activity.turns(l.info.Thread) {
		unload(ctx, l.srv, thread)
	}
	pool.unreserve(l.info.Thread)
	pool.release(l.srv)
}

func unload(ctx context.Context, srv *server, thread string) {
	ctx, cancel := context.WithTimeout(ctx, quickCall)
	defer cancel()
	_ = srv.Unsubscribe(ctx, thread) // at worst it stays loaded until the process ends
	srv.Unroute(thread)
}
