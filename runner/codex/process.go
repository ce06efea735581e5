package codex

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"fcb/runner/codex/child"
)

// Launch says how to start Codex.
type Launch struct {
	Binary Binary
	Args   []string // after "app-server"
	Env    []string
	Owner  string // for KillOrphans
}

func (l Launch) command() child.Command {
	return child.Command{Path: l.Binary.Path, Args: l.Args, Env: slices.Concat(l.Env, l.Binary.Env), Name: newName(l.Owner)}
}

// newName returns a name for one of an owner's processes. It is short, since a socket's path has it.
func newName(owner string) string { return owner + "." + rand.Text()[:10] }

// Spawn starts an app-server, which ends when this process does.
func Spawn(opts Launch) (Conn, error) {
	process, err := child.Start(opts.command())
	if err != nil {
		return nil, err
	}
	return process, nil
}

// KillOrphans ends the Codexes of an owner that has died, with their commands.
// A Codex leaves by itself once its input closes, and is given the time; but a
// hung one would keep its threads locked for good.
func KillOrphans(ctx context.Context, owner string) error {
	prefix := owner + "."
	if !child.Runs(prefix) {
		return nil
	}
	select {
	case <-time.After(child.StdinGrace):
	case <-ctx.Done():
		return ctx.Err()
	}
	if child.Runs(prefix) {
		child.KillAll(prefix)
	}
	return nil
}
