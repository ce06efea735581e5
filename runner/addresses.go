package runner

import (
	"context"
	"fmt"
)

// Addresses is what a Chat may also be, so that the engine can speak where nobody has asked.
type Addresses interface {
	// RouteInto returns a route with no asker into a session's chat or topic. last is
	// the route of the session's last turn, if it has had one. A chat that is out of reach is a Refusal.
	RouteInto(ctx context.Context, session Key, last string) (string, error)
	// OwnerRoutes returns the routes into the private chats of those who hear of a project's unwatched
	// work, for messages about a request. It must not block, nor call back into the engine.
	OwnerRoutes(project, request string) []string
}

// routeInto returns a route with no asker into a chat session's chat or topic,
// or "" for a local session and in a terminal's own engine.
func (e *Engine) routeInto(ctx context.Context, session string) (route string, err error) {
	p, err := e.place(session)
	addresses, serving := e.serving().(Addresses)
	if err != nil || !serving || p.key.Place == Local {
		return "", err
	}
	row, _, err := e.store.Session(ctx, session)
	if err != nil {
		return "", fmt.Errorf("find the chat of %s: %w", session, err)
	}
	return addresses.RouteInto(ctx, p.key, row.Route)
}
