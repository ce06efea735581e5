package host

import (
	"context"
	"errors"
	"slices"

	"fcb/runner/codex"
	"fcb/runner/codex/keeper"
	"fcb/runner/internal/translate"
	"fcb/runner/turn"
)

func (l *lease) Keep() {
	l.noting.Lock()
	defer l.noting.Unlock()
	l.kept = true
	l.noteLocked()
}

// noteModel keeps the note current. The thread has model, after the session has asked for asked.
func (l *lease) noteModel(asked, model turn.Model) {
	l.noting.Lock()
	defer l.noting.Unlock()
	note := l.note()
	note.Asked, note.Model = asked, model
	l.note = func() threadNote { return note }
	l.noteLocked()
}

// noteLocked leaves the next fcb a note of the thread, or takes it back once the lease is closed.
func (l *lease) noteLocked() {
	ctx, cancel := context.WithTimeout(l.guard.pool.ctx, quickCall)
	defer cancel()
	switch {
	case !l.kept:
	case l.closed.Load():
		l.kept = false
		l.srv.Note(ctx, l.info.Thread, nil)
	default:
		l.srv.Note(ctx, l.info.Thread, codex.JSON(l.note()))
	}
}

// Rejoin makes up the events that were missed from what the keeper remembers and
// what the thread has stored. They take the same way as those that have come since.
func (l *lease) Rejoin(ctx context.Context, last string) (reports []translate.Report, _ error) {
	ended := l.ended[1+slices.IndexFunc(l.ended, func(e keeper.Ended) bool { return e.Started == last }):]
	running := l.feed.runningAtFirst()
	if running != "" && running == last {
		return nil, errors.New("it runs a turn that was given up")
	}
	var stored []codex.Turn
	if len(ended) > 0 || running != "" {
		var err error
		stored, err = l.srv.LastTurns(ctx, l.info.Thread, len(ended)+recentTurns)
		if err != nil {
			return nil, err
		}
	}
	for _, end := range ended {
		for _, n := range l.endedTurn(end, stored) {
			reports = append(reports, l.feed.reports(&n)...)
		}
	}
	since := l.feed.takeEarly()
	if i := slices.IndexFunc(since, feedEvent.repeatsTurn); i >= 0 {
		since = slices.Insert(since, i+1, l.itemsOf(stored, running, since)...)
	}
	for i := range since {
		reports = append(reports, l.feed.reports(&since[i])...)
	}
	return reports, nil
}

// endedTurn returns the events of a turn that is over. A command that has outlasted it ends after it, if it has by now.
func (l *lease) endedTurn(end keeper.Ended, stored []codex.Turn) []feedEvent {
	all := []feedEvent{{Event: codex.Event{Method: codex.TurnStarted, Turn: codex.Turn{ID: end.Started}}}}
	items := l.itemsOf(stored, end.Started, nil)
	if end.Turn.ID != end.Started { // a review has its steps under the one id, and its findings under the other
		items = append(items, l.itemsOf(stored, end.Turn.ID, nil)...)
	}
	var later []feedEvent
	for _, n := range items {
		if n.Method == codex.ItemCompleted && slices.Contains(end.Left, keeper.Command{Item: n.Item.ID, Process: n.Item.Process}) {
			later = append(later, n)
		} else {
			all = append(all, n)
		}
	}
	for _, c := range l.running { // the thread has not stored those
		if slices.Contains(end.Left, keeper.Command{Item: c.Item, Process: c.Process}) {
			all = append(all, l.itemEvent(codex.ItemStarted, end.Turn.ID, c.AsItem()))
		}
	}
	return slices.Concat(all, []feedEvent{{Event: codex.Event{Method: codex.TurnCompleted, Turn: codex.EndedTurn(end)}, at: end.At}}, later)
}

func (l *lease) itemEvent(method, codexTurn string, item codex.Item) feedEvent {
	return feedEvent{Event: codex.Event{Method: method, ThreadID: l.info.Thread, TurnID: codexTurn, Item: item}}
}

// itemsOf returns the events of a stored turn's items, but for those that start in live.
func (l *lease) itemsOf(stored []codex.Turn, id string, live []feedEvent) (all []feedEvent) {
	i := slices.IndexFunc(stored, func(t codex.Turn) bool { return t.ID == id })
	if i < 0 {
		return nil
	}
	starts := make(map[string]int) // a provider may give all its items one id
	for _, n := range live {
		if n.Method == codex.ItemStarted && !n.SubAgent {
			starts[n.Item.ID]++
		}
	}
	for _, item := range slices.Backward(stored[i].Items) {
		starts[item.ID]--
		if starts[item.ID] >= 0 {
			continue
		}
		if item.Status != "inProgress" { // as one in the background is
			all = append(all, l.itemEvent(codex.ItemCompleted, id, item))
		}
		all = append(all, l.itemEvent(codex.ItemStarted, id, item))
	}
	slices.Reverse(all)
	return all
}
