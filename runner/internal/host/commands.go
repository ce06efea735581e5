package host

import (
	"context"
	"errors"
	"time"

	"fcb/runner/codex"
	"fcb/runner/internal/translate"
	"fcb/runner/retry"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// Command is one that runs in a thread, or in one of its sub-agents.
type Command struct {
	Process translate.Process
	Line    string
}

func (l *lease) Commands(ctx context.Context) (all []Command, _ error) {
	ctx, cancel := context.WithTimeout(ctx, quickCall)
	defer cancel()
	for thread := range l.activity.turns(l.info.Thread) {
		commands, err := l.srv.Commands(ctx, thread)
		if err != nil && !codex.Refused(err) { // a thread that is gone has none, but a slow one may
			return nil, err
		}
		for _, c := range commands {
			all = append(all, Command{translate.Process{Thread: thread, ID: c.Process}, c.Line})
		}
	}
	return all, nil
}

func (l *lease) Kill(ctx context.Context, p translate.Process) (killed bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, quickCall)
	defer cancel()
	killed, err := l.srv.KillCommand(ctx, p.Thread, p.ID)
	if codex.Refused(err) { // its thread is gone
		return false, nil
	}
	return killed, err
}

// untilStored allows for a command that has only just ended: Codex stores it once its output has drained.
var untilStored = retry.Policy{First: 100 * time.Millisecond, Longest: 200 * time.Millisecond, Budget: 500 * time.Millisecond}

var errNotStored = errors.New("a command's end is not stored")

// Ends returns how each command has ended, by number: nil where its thread, which need not be loaded, has not stored that.
func (p *Pool) Ends(ctx context.Context, spec Spec, commands []store.Command) map[int]*turn.Tool {
	ends := make(map[int]*turn.Tool)
	for _, c := range commands {
		ends[c.Number] = nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*quickCall)
	defer cancel()
	_, srv, err := p.prepare(ctx, spec, "")
	if err != nil {
		return ends
	}
	defer p.release(srv)
	_ = untilStored.Do(ctx, func() (err error) { // what is not found stays unknown
		for _, c := range commands {
			if ends[c.Number] == nil {
				ends[c.Number] = p.storedEnd(ctx, srv, c)
			}
			if ends[c.Number] == nil {
				err = errNotStored
			}
		}
		return err
	})
	return ends
}

func (p *Pool) storedEnd(ctx context.Context, srv *server, c store.Command) *turn.Tool {
	for item := range srv.Items(ctx, c.Thread, c.CodexTurn) {
		if item.Process == c.Process && item.Status != "inProgress" {
			return &turn.Tool{Kind: turn.Command, ExitCode: item.ExitCode, Output: translate.Clip(item.Output, p.opts.Masker)}
		}
	}
	return nil
}
