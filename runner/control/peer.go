package control

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"

	"fcb/runner"
)

// errInsider refuses Codex's commands. They run as the socket's own user, and
// could otherwise approve their own requests or read the pairing code.
const errInsider = runner.Refusal("fcb serve does not answer sandboxed commands, other containers or processes that it started; use your own terminal")

// process is what the kernel says about one.
type process struct {
	parent int
	depth  int // of nested PID namespaces, which Codex's Linux sandbox adds to
}

type verdictKey struct{}

// judgePeer decides once, when a connection is accepted, whether to serve it.
func judgePeer(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, verdictKey{}, checkPeer(conn.(*net.UnixConn)))
}

func guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err, refused := r.Context().Value(verdictKey{}).(error); refused {
			fail(w, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func checkPeer(conn *net.UnixConn) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var pid int
	var peerErr error
	err = raw.Control(func(fd uintptr) { pid, peerErr = peerPID(int(fd)) })
	if err := errors.Join(err, peerErr); err != nil {
		return fmt.Errorf("cannot tell who is calling: %w", err)
	}
	return checkOutsider(pid, os.Getpid(), inspect)
}

// checkOutsider refuses a peer that descends from the server or lives in
// another PID namespace, and one that can no longer be looked at.
func checkOutsider(pid, server int, inspect func(pid int) (process, error)) error {
	self, err := inspect(server)
	if err != nil {
		return fmt.Errorf("cannot tell who is calling: %w", err)
	}
	peer, err := inspect(pid)
	if err != nil || peer.depth != self.depth {
		return errInsider
	}
	for peer.parent > 0 {
		if peer.parent == server {
			return errInsider
		}
		child := pid
		pid = peer.parent
		if peer, err = inspect(pid); err != nil {
			// Either the ancestor is another user's and hidden, as sshd can be, or
			// it has just exited and its child has a new parent.
			if now, err := inspect(child); err != nil || now.parent != pid {
				return errInsider
			}
			break
		}
	}
	return nil
}
