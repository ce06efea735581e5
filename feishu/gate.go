package feishu

import (
	"crypto/rand"
	"crypto/subtle"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/width"
	"golang.org/x/time/rate"

	"fcb/feishu/state"
	"fcb/runner/config"
)

const (
	everyone = "*"
	// maxGuesses is how many wrong codes replace the pairing code, and how many one user may send in an hour.
	maxGuesses = 5
	// maxStrangersForwards keeps group members who may not use the bot from spending its quota.
	maxStrangersForwards = 10
)

// gate decides who may use a bot. Every message and every click passes it.
type gate struct {
	log      *slog.Logger
	forwards *rate.Limiter // of all strangers together, fetched for the background at a call each

	mu       sync.Mutex // guards the fields below
	roles    map[string]state.Role
	owned    bool
	code     string // while there is no owner
	guesses  int    // at that code
	guessers tally
	refused  tally
	refusals *rate.Limiter // to all strangers together
}

// newGate lays the grants of /pair, /allow and /deny over allowFrom. No grant unseats an owner.
func newGate(c *config.Feishu, grants []state.Grant, log *slog.Logger) *gate {
	g := &gate{
		log: log, roles: make(map[string]state.Role),
		refusals: rate.NewLimiter(rate.Every(time.Minute), 20), forwards: rate.NewLimiter(rate.Every(time.Hour), maxStrangersForwards),
	}
	for _, id := range c.AllowFrom {
		g.grant(state.Grant{ID: id, Role: state.Allowed})
	}
	for _, id := range c.Owners {
		g.grant(state.Grant{ID: id, Role: state.Owner})
	}
	g.grant(grants...)
	if !g.owned {
		g.newCode()
	}
	return g
}

func (g *gate) grant(grants ...state.Grant) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, grant := range grants {
		if g.roles[grant.ID] != state.Owner {
			g.roles[grant.ID] = grant.Role
		}
		g.owned = g.owned || grant.Role == state.Owner
	}
}

// role says what a user may do in a chat. What is said of the user outranks
// what is said of the chat, and that outranks "*".
func (g *gate) role(user, chat string) state.Role {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.owned {
		return state.Denied
	}
	if role := g.roles[user]; role != "" {
		return role
	}
	for _, crowd := range []string{chat, everyone} {
		if role := g.roles[crowd]; role == state.Denied {
			return role
		} else if role != "" {
			return state.Allowed // never an owner, whatever the configuration lists
		}
	}
	return state.Denied
}

func (g *gate) owners() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g.roles)), func(id string) bool { return g.roles[id] != state.Owner })
}

func (g *gate) pairingCode() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.code
}

func (g *gate) newCode() {
	g.code, g.guesses = rand.Text()[:8], 0
	g.log.Warn("this bot has no owner, and serves nobody until someone sends it: /pair " + g.code)
}

// pair uses up the pairing code if it is the one given. heard is false if the
// attempt was not even considered.
func (g *gate) pair(user, code string) (paired, heard bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.code == "" || g.guessers.add(user) > maxGuesses {
		return false, false
	}
	if subtle.ConstantTimeCompare([]byte(strings.ToUpper(width.Narrow.String(code))), []byte(g.code)) == 1 {
		g.code = ""
		return true, true
	}
	if g.guesses++; g.guesses == maxGuesses {
		g.newCode()
	}
	return false, true
}

// mayRefuse reports whether a stranger is due a refusal, rather than silence.
func (g *gate) mayRefuse(user string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.refused.add(user) == 1 && g.refusals.Allow()
}

// tally counts by user, and starts afresh after an hour.
type tally struct {
	counts map[string]int
	since  time.Time
}

func (t *tally) add(user string) int {
	if time.Since(t.since) > time.Hour {
		t.counts, t.since = make(map[string]int), time.Now()
	}
	t.counts[user]++
	return t.counts[user]
}
