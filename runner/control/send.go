package control

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"fcb/runner"
	"fcb/runner/codex/child"
	"fcb/runner/internal/api"
	"fcb/runner/retry"
	"fcb/runner/turn"
)

const (
	// sendPatience bridges the moment in a restart in which nothing listens.
	sendPatience = 5 * time.Second
	// awaitPatience is how long the server may be gone while a turn runs.
	awaitPatience = 30 * time.Second
	retryPause    = 200 * time.Millisecond
)

// Send hands the server a script's message. Its id makes it safe to try again, as this does across a restart.
func (c *Client) Send(ctx context.Context, m runner.ScriptMessage) error {
	if slices.ContainsFunc(os.Environ(), marksInsider) { // the server would miss a process that has left its parent
		return errInsider
	}
	return retry.Policy{First: retryPause, Budget: sendPatience, If: mayPass}.Do(ctx, func() error {
		_, err := call[any](ctx, c, "send", request{Script: m})
		if errors.Is(err, syscall.EPERM) || errors.Is(err, ErrNotServing) && sandboxed() {
			return errInsider
		}
		return err
	})
}

// Await is runner.Engine.Await. It outlasts restarts of the server, however many.
func (c *Client) Await(ctx context.Context, m runner.ScriptMessage) ([]turn.Event, error) {
	var goneSince time.Time
	for {
		asked := time.Now()
		events, err := call[[]turn.Event](ctx, c, "await", request{Script: runner.ScriptMessage{ID: m.ID, Session: m.Session}})
		if goneSince.IsZero() || time.Since(asked) > time.Second { // a call that lasted has had a server
			goneSince = time.Now()
		}
		if err == nil || !mayPass(err) || time.Since(goneSince) > awaitPatience {
			return events, err
		}
		if err := retry.Sleep(ctx, retryPause); err != nil {
			return nil, err
		}
	}
}

func mayPass(err error) bool { return !api.IsRefusal(err) && !errors.Is(err, ErrOtherVersion) }

func marksInsider(variable string) bool {
	return strings.HasPrefix(variable, child.Marker("")) || variable == runner.HookMarker
}

// sandboxed reports whether this is one of Codex's commands, to which a running server looks like none, as its socket is hidden.
func sandboxed() bool {
	first, _ := os.ReadFile("/proc/1/comm") // of the PID namespace, on Linux
	return os.Getenv("CODEX_THREAD_ID") != "" || string(first) == "bwrap\n"
}
