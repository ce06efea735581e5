// Package peer tells a person's programs from Codex's commands at the far end of
// a Unix socket. Both run as the socket's own user, so its mode does not.
package peer

import (
	"errors"
	"fmt"
	"os"
)

// ErrInsider reports a peer that may be one of Codex's commands.
var ErrInsider = errors.New("the caller may be one of Codex's commands")

// process is what the kernel says about one.
type process struct {
	parent int
	depth  int // of nested PID namespaces, which Codex's Linux sandbox adds to
	args   []string
}

// Check refuses a peer that lives in another PID namespace, one that descends from this
// process or from one that isKeeper knows by its arguments, and one that can no longer be looked at.
func Check(socket uintptr, isKeeper func(args []string) bool) error {
	pid, err := peerPID(int(socket))
	if err != nil {
		return fmt.Errorf("cannot tell who is calling: %w", err)
	}
	return checkOutsider(pid, os.Getpid(), isKeeper, inspect)
}

func checkOutsider(pid, server int, isKeeper func(args []string) bool, inspect func(pid int) (process, error)) error {
	self, err := inspect(server)
	if err != nil {
		return fmt.Errorf("cannot tell who is calling: %w", err)
	}
	peer, err := inspect(pid)
	if err != nil || peer.depth != self.depth {
		return ErrInsider
	}
	for peer.parent > 0 {
		if peer.parent == server {
			return ErrInsider
		}
		child := pid
		pid = peer.parent
		peer, err = inspect(pid)
		if err != nil {
			// Either the ancestor is another user's and hidden, as sshd can be, or
			// it has just exited and its child has a new parent.
			if now, err := inspect(child); err != nil || now.parent != pid {
				return ErrInsider
			}
			break
		}
		if isKeeper(peer.args) {
			return ErrInsider
		}
	}
	return nil
}
