package feishu

import (
	"context"
	"sync"
	"time"

	"fcb/feishu/api"
)

const (
	maxNames    = 10_000
	nameTimeout = time.Second
	// scopeRecheck is how long a missing scope is taken to stay missing.
	scopeRecheck = 6 * time.Hour
)

// names caches users' names, and failures to learn them.
type names struct {
	lookup func(ctx context.Context, user string) (string, error)

	mu      sync.Mutex // guards the fields below
	known   map[string]string
	noScope time.Time // until when not to ask
}

// cached returns a user's name if no call is needed for it, or else "".
func (n *names) cached(user string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.known[user]
}

// find returns a user's name, or "". It asks Feishu once for each user.
func (n *names) find(ctx context.Context, user string) string {
	n.mu.Lock()
	name, asked := n.known[user]
	hopeless := time.Now().Before(n.noScope)
	n.mu.Unlock()
	if asked || hopeless {
		return name
	}
	ctx, cancel := context.WithTimeout(ctx, nameTimeout)
	defer cancel()
	name, err := n.lookup(ctx, user)
	if api.ClassOf(err) == api.Scope {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.noScope = time.Now().Add(scopeRecheck)
		return ""
	}
	n.learn(user, name)
	return name
}

func (n *names) learn(user, name string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.known == nil || len(n.known) >= maxNames {
		n.known = make(map[string]string)
	}
	n.known[user] = name
}
