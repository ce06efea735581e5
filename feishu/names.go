package feishu

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"fcb/feishu/api"
)

const (
	maxNames    = 10_000
	nameTimeout = time.Second
	// nameRecheck is how long a name stays unknown after a failure that may pass.
	nameRecheck = 10 * time.Minute
	// scopeRecheck is how long a missing scope is taken to stay missing.
	scopeRecheck = 6 * time.Hour
)

// names caches users' names, and failures to learn them.
type names struct {
	lookup func(ctx context.Context, user string) (string, error)
	pace   *rate.Limiter

	mu      sync.Mutex // guards the fields below
	known   map[string]knownName
	noScope time.Time // until when not to ask
}

type knownName struct {
	name    string
	expires time.Time // zero for never
}

func newNames(lookup func(context.Context, string) (string, error)) *names {
	// Feishu allows five look-ups a second.
	return &names{lookup: lookup, pace: rate.NewLimiter(1, 3), known: make(map[string]knownName)}
}

// cached returns a user's name if no call is needed for it, or else "".
func (n *names) cached(user string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.known[user].name
}

// find returns a user's name, or "". It asks Feishu once for each user, and
// never waits for its turn: a name is not worth holding up a chat.
func (n *names) find(ctx context.Context, user string) string {
	n.mu.Lock()
	known, asked := n.known[user]
	hopeless := time.Now().Before(n.noScope)
	n.mu.Unlock()
	if asked && (known.expires.IsZero() || time.Now().Before(known.expires)) || hopeless || !n.pace.Allow() {
		return known.name
	}
	ctx, cancel := context.WithTimeout(ctx, nameTimeout)
	defer cancel()
	name, err := n.lookup(ctx, user)
	switch api.ClassOf(err) {
	case api.OK, api.Refused:
		n.learn(user, name)
	case api.Scope:
		n.mu.Lock()
		defer n.mu.Unlock()
		n.noScope = time.Now().Add(scopeRecheck)
	default:
		n.put(user, knownName{expires: time.Now().Add(nameRecheck)})
	}
	return name
}

func (n *names) learn(user, name string) { n.put(user, knownName{name: name}) }

func (n *names) put(user string, known knownName) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.known) >= maxNames {
		clear(n.known)
	}
	n.known[user] = known
}
