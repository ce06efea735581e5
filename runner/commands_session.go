package runner

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"fcb/runner/backup"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// The commands that change a session's state or settings.

func interruptTurn(ctx context.Context, c *call) (Reply, error) {
	return c.withTarget(ctx, 0, func(s *session) (Reply, error) {
		if !s.interrupt() {
			return replyf("%s", c.say.NothingRunning), nil
		}
		return replyf("%s", c.say.Interrupting), nil
	})
}

func resetSession(ctx context.Context, c *call) (Reply, error) {
	var key string
	reply, err := c.withTarget(ctx, 0, func(s *session) (Reply, error) {
		key = s.id
		dropped := s.clear()
		s.row = store.Session{Key: s.id, Owner: s.row.Owner, Active: time.Now()}
		s.used = false
		dropOffers := func(tx *store.Tx) error { return tx.DropOffers(s.id) }
		s.record([]write{s.saveRow(), dropOffers}, turn.Event{Kind: turn.Switched})
		return replyf("%s%s", c.say.WasReset, c.droppedNote(dropped)), nil
	})
	if chat := c.engine.serving(); chat != nil && err == nil {
		err = chat.Forget(ctx, key)
	}
	return reply, err
}

func (c *call) droppedNote(dropped int) string {
	if dropped == 0 {
		return ""
	}
	return "\n" + fmt.Sprintf(c.say.Dropped, dropped)
}

func stopSessions(ctx context.Context, c *call) (Reply, error) {
	dropped := 0
	n, err := c.eachTarget(ctx, func(s *session) bool {
		dropped += s.clear()
		s.row.Stopped = true
		return true
	})
	return replyf("%s%s", fmt.Sprintf(c.say.Stopped, n), c.droppedNote(dropped)), err
}

func startSessions(ctx context.Context, c *call) (Reply, error) {
	n, err := c.eachTarget(ctx, func(s *session) bool {
		if !s.row.Stopped {
			return false
		}
		s.row.Stopped, s.row.Model = false, turn.Model{}
		return true
	})
	if n == 0 {
		return replyf("%s", c.say.NotStopped), err
	}
	return replyf(c.say.Started, n), err
}

// eachTarget applies a change to the named session, or to "all", and counts those that it changed.
func (c *call) eachTarget(ctx context.Context, change func(*session) bool) (changed int, _ error) {
	apply := func(s *session) error { //nolint:unparam // it is what Engine.with takes
		if change(s) {
			changed++
			s.save(s.saveRow())
		}
		return nil
	}
	if len(c.args) == 0 || !strings.EqualFold(c.args[0], "all") {
		_, err := c.withTarget(ctx, 0, func(s *session) (Reply, error) { return Reply{}, apply(s) })
		return changed, err
	}
	if !c.Owner {
		return 0, Refusal(c.say.OwnersOnly)
	}
	sessions, err := c.engine.Sessions(ctx)
	if err != nil {
		return 0, err
	}
	err = c.engine.with(ctx, c.Session, apply)
	for _, other := range sessions {
		if other.Key != c.Session && err == nil {
			if err = c.engine.with(ctx, other.Key, apply); isRefusal(err) {
				err = nil // it belongs to a terminal's own engine
			}
		}
	}
	return changed, err
}

func chooseModel(ctx context.Context, c *call) (Reply, error) {
	return c.choose(ctx, func(m *turn.Model, value string) { m.Name = value })
}

func chooseEffort(ctx context.Context, c *call) (Reply, error) {
	return c.choose(ctx, func(m *turn.Model, value string) { m.Effort = strings.ToLower(value) })
}

// choose shows the model, after setting a part of it if there is an argument.
func (c *call) choose(ctx context.Context, set func(*turn.Model, string)) (Reply, error) {
	if len(c.args) == 0 {
		info, err := c.engine.Session(ctx, c.Session)
		return replyf("%s", c.modelLine(info)), err
	}
	value := c.args[0]
	if strings.EqualFold(value, "default") {
		value = ""
	}
	return c.withTarget(ctx, 1, func(s *session) (Reply, error) {
		set(&s.row.Model, value)
		if value == "" && s.link != nil { // what a turn was given sticks until the thread is loaded again
			s.link.outdated = true
		}
		return c.modelChosen(s), nil
	})
}

func chooseHard(ctx context.Context, c *call) (Reply, error) {
	return c.withTarget(ctx, 0, func(s *session) (Reply, error) {
		if s.row.Stopped {
			return Reply{}, Refusal(c.say.IsStopped)
		}
		s.row.Model = turn.Model{Name: c.engine.config.Hard.Model, Effort: c.engine.config.Hard.ReasoningEffort}
		return c.modelChosen(s), nil
	})
}

func (c *call) modelChosen(s *session) Reply {
	s.save(s.saveRow())
	model := s.model()
	return replyf(c.say.ModelChosen, cmp.Or(model.Name, c.say.Default), cmp.Or(model.Effort, c.say.Default))
}

func backUp(ctx context.Context, c *call) (Reply, error) {
	e := c.engine
	switch {
	case !c.Owner:
		return Reply{}, Refusal(c.say.OwnersOnly)
	case e.config.BackupDest == "":
		return Reply{}, Refusal(c.say.BackupOff)
	}
	path, err := backup.Create(ctx, backup.Source{Config: e.config, Store: e.store, Masker: e.masker, CodexHome: e.codexHome})
	if err != nil {
		return c.failed(err)
	}
	return replyf(c.say.BackedUp, path), nil
}
