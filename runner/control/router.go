package control

import (
	"context"
	"slices"
	"sync"

	"fcb/runner"
	"fcb/runner/turn"
)

// Router is the engine of a terminal that runs one of its own. A session of a
// project that `fcb serve` has still goes there, since opening it here would
// take it from its chat. Each session stays with the engine that it first went to.
type Router struct {
	own    runner.Client
	server *Client
	chosen sync.Map // a runner.Client for each session key
}

var _ runner.Client = (*Router)(nil)

// NewRouter returns a router between this process's engine and a server that need not be running.
func NewRouter(own runner.Client, server *Client) *Router { return &Router{own: own, server: server} }

// Served reports whether a session that has been used went to the server.
func (r *Router) Served(session string) bool {
	engine, _ := r.chosen.Load(session)
	return engine == r.server
}

func (r *Router) engine(ctx context.Context, session string) runner.Client {
	engine, known := r.chosen.Load(session)
	if !known {
		key, _ := runner.ParseKey(session) // the engine says what is wrong with a bad one
		engine = r.own
		if r.servedProjects(ctx)[key.Project] {
			engine = r.server
		}
		engine, _ = r.chosen.LoadOrStore(session, engine)
	}
	return engine.(runner.Client)
}

// servedProjects is empty if the server cannot be asked.
func (r *Router) servedProjects(ctx context.Context) map[string]bool {
	ctx = context.WithoutCancel(ctx) // a call that is given up must not look like a missing server
	theirs, _ := r.server.Projects(ctx)
	ours, _ := r.own.Projects(ctx)
	served := map[string]bool{}
	for _, project := range theirs {
		served[project.Name] = slices.Contains(ours, project)
	}
	return served
}

// Sessions implements runner.Client. Both engines read one database, but each knows best what it is running.
func (r *Router) Sessions(ctx context.Context) ([]runner.Session, error) {
	sessions, err := r.own.Sessions(ctx)
	theirs, _ := r.server.Sessions(ctx)
	busy := map[string]runner.Session{}
	for _, s := range theirs {
		if s.Running != "" {
			busy[s.Key] = s
		}
	}
	for i, s := range sessions {
		if live, ok := busy[s.Key]; ok {
			sessions[i] = live
		}
	}
	return sessions, err
}

// Projects implements runner.Client.
func (r *Router) Projects(ctx context.Context) ([]runner.Project, error) { return r.own.Projects(ctx) }

// Submit implements runner.Client.
func (r *Router) Submit(ctx context.Context, in runner.Input) error {
	return r.engine(ctx, in.Session).Submit(ctx, in)
}

// Execute implements runner.Client.
func (r *Router) Execute(ctx context.Context, in runner.Input) (runner.Reply, error) {
	engine := r.engine(ctx, in.Session)
	reply, err := engine.Execute(ctx, in)
	if reply.Session != "" && reply.Started != "" { // its turn runs there, even if a server has come up since
		r.chosen.LoadOrStore(reply.Session, engine)
	}
	return reply, err
}

// Interrupt implements runner.Client.
func (r *Router) Interrupt(ctx context.Context, session, turnID string) error {
	return r.engine(ctx, session).Interrupt(ctx, session, turnID)
}

// Decide implements runner.Client.
func (r *Router) Decide(ctx context.Context, session string, decision turn.Decision) error {
	return r.engine(ctx, session).Decide(ctx, session, decision)
}

// Watch implements runner.Client.
func (r *Router) Watch(ctx context.Context, session string) (<-chan turn.Event, error) {
	return r.engine(ctx, session).Watch(ctx, session)
}

// Session implements runner.Client.
func (r *Router) Session(ctx context.Context, key string) (runner.Session, error) {
	return r.engine(ctx, key).Session(ctx, key)
}

// Threads implements runner.Client.
func (r *Router) Threads(ctx context.Context, session string) ([]runner.Thread, error) {
	return r.engine(ctx, session).Threads(ctx, session)
}

// Skills implements runner.Client.
func (r *Router) Skills(ctx context.Context, session string) ([]runner.Skill, error) {
	return r.engine(ctx, session).Skills(ctx, session)
}
