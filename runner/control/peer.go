package control

import (
	"context"
	"errors"
	"net"
	"net/http"

	"fcb/runner"
	"fcb/runner/codex/keeper"
	"fcb/runner/peer"
)

// errInsider refuses Codex's commands. They run as the socket's own user, and
// could otherwise approve their own requests or read the pairing code.
const errInsider = runner.Refusal("fcb serve does not answer Codex's commands, git hooks and other processes that it started, or other containers, " +
	"since they could approve their own requests; use your own terminal, cron or CI")

type verdictKey struct{}

// judgePeer decides once, when a connection is accepted, whether to serve it.
// keepers is the folder of the keepers, whose Codexes need not descend from this process.
func judgePeer(keepers string) func(context.Context, net.Conn) context.Context {
	return func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, verdictKey{}, checkPeer(conn.(*net.UnixConn), keepers))
	}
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

func checkPeer(conn *net.UnixConn, keepers string) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var verdict error
	err = raw.Control(func(fd uintptr) { verdict = keeper.CheckPeer(fd, keepers) })
	if errors.Is(verdict, peer.ErrInsider) {
		return errInsider
	}
	return errors.Join(err, verdict)
}
