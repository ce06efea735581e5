package host

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"fcb/runner/codex"
	"fcb/runner/codex/keeper"
	"fcb/runner/sandbox"
	"fcb/runner/turn"
)

// threadNote is what a thread was loaded with. The next fcb may have another configuration, or be a newer one.
type threadNote struct {
	Session  string     `json:"session"`
	Provider string     `json:"provider"`
	Rights   string     `json:"rights"`
	Plan     bool       `json:"plan"`
	Asked    turn.Model `json:"asked"`
	Model    turn.Model `json:"model"`

	Stamp        string       `json:"stamp"` // of its plan
	Method       Method       `json:"method"`
	View         sandbox.View `json:"view"`
	Confined     bool         `json:"confined"`
	Profile      string       `json:"profile"`
	Uninstructed bool         `json:"uninstructed"`
}

// survivor is a thread that an adopted Codex has loaded, until it is leased or ended. It is one of its server's users.
type survivor struct {
	thread  string
	note    threadNote // zero if no session had taken it up
	srv     *server
	agents  []string
	ended   []keeper.Ended
	claimed bool      // by its session; the pool's lock guards it
	end     sync.Once // is done by whoever comes first, and waited for by the others
}

// Adopt takes over the survivors' Codexes, and returns the sessions that have a thread
// in them. A Codex that does not answer is killed. Follow it with Claim and EndUnclaimed.
func (p *Pool) Adopt(ctx context.Context, s *Survivors) (sessions []string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), p.opts.Timing.Interrupt)
	defer cancel()
	var all sync.WaitGroup
	for _, found := range s.found {
		all.Go(func() {
			if err := p.adopt(ctx, found); err != nil {
				p.opts.Log.Warn("cannot adopt a Codex, and has ended it", "pid", found.PID(), "error", err)
			}
		})
	}
	all.Wait()
	s.found = nil
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, left := range p.survivors {
		if left.note.Session != "" {
			sessions = append(sessions, left.note.Session)
		}
	}
	return sessions
}

func (p *Pool) adopt(ctx context.Context, found foundCodex) error {
	notes := make(map[string]threadNote)
	for key, value := range found.Notes {
		var note threadNote
		if key != serverKey && json.Unmarshal(value, &note) == nil {
			notes[key] = note
		}
	}
	srv := newServer(found.note.Launch)
	if environmentStamp(p.serverEnvironment(p.opts.Config.Current(), srv.launch)) != found.note.Environment {
		srv.launch.Variables = found.note.Environment // so it suits no plan
	}
	client, agents, strays, err := codex.Adopt(ctx, found.Kept, p.clientOptions(srv), slices.Collect(maps.Keys(notes)))
	if err != nil {
		return err
	}
	srv.Client, srv.users = client, 1
	srv.Version = found.note.Version
	close(srv.ready)
	p.watch(srv)
	p.opts.Log.Info("adopted Codex", "pid", srv.PID(), "version", srv.Version, "threads", len(agents))

	defer p.release(srv)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.current[srv.launch], p.servers[srv] = srv, struct{}{}
	for _, thread := range slices.AppendSeq(strays, maps.Keys(agents)) {
		p.survivors[thread] = &survivor{thread: thread, note: notes[thread], srv: srv, agents: agents[thread], ended: found.Ended[thread]}
		srv.users++
	}
	return nil
}

// perRun are the starts of variables that differ between two runs of one service, or two terminals, and say nothing to Codex.
var perRun = []string{
	"FCB_", "INVOCATION_ID=", "JOURNAL_STREAM=", "SYSTEMD_EXEC_PID=", "MANAGERPID", "MEMORY_PRESSURE_", "XPC_", "XDG_SESSION_",
	"_=", "SHLVL=", "PWD=", "OLDPWD=", "SSH_CLIENT=", "SSH_CONNECTION=", "SSH_TTY=", "TERM", "TMUX", "WINDOWID=",
}

func environmentStamp(env []string) string {
	env = slices.DeleteFunc(slices.Sorted(slices.Values(env)), func(variable string) bool {
		return slices.ContainsFunc(perRun, func(start string) bool { return strings.HasPrefix(variable, start) })
	})
	return stampOf(env)
}

func stampOf(values ...any) string { return fmt.Sprintf("%x", sha256.Sum256(codex.JSON(values))) }

// Claim reports whether a session's thread has survived. If so, the session must Open or End it.
func (p *Pool) Claim(session, thread string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	left := p.survivors[thread]
	if left == nil || left.note.Session != session {
		return false
	}
	left.claimed = true
	return true
}

// EndUnclaimed ends the surviving threads that no session has claimed. It does not block.
func (p *Pool) EndUnclaimed() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for thread, left := range p.survivors {
		if !left.claimed {
			left.note.Session = ""
			p.tasks.Go(func() { p.End(thread) })
		}
	}
}

// End stops and unloads a thread, if it is a survivor.
func (p *Pool) End(thread string) {
	p.mu.Lock()
	left := p.survivors[thread]
	p.mu.Unlock()
	if left == nil {
		return
	}
	left.end.Do(func() {
		ctx, cancel := context.WithTimeout(p.ctx, p.opts.Timing.Interrupt)
		defer cancel()
		left.srv.Note(ctx, thread, nil)
		left.srv.EndThread(ctx, thread, left.agents)
		p.forget(left)
		p.release(left.srv)
	})
}

func (p *Pool) forget(left *survivor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.survivors, left.thread)
}

// reopen returns a lease of a thread as it has survived. If it has not, the lease is nil and the thread is free to be loaded.
func (p *Pool) reopen(ctx context.Context, thread string, spec Spec) (*lease, error) {
	defer p.End(thread)
	p.mu.Lock()
	left := p.survivors[thread]
	claimed := left != nil && left.claimed
	p.mu.Unlock()
	if !claimed {
		return nil, nil
	}
	note, srv := left.note, left.srv
	spec.Choice.Plan = note.Plan
	pl, err := p.planFor(ctx, spec, note.Provider)
	if err != nil {
		return nil, err
	}
	p.tasks.Go(func() {
		if err := p.installShim(p.ctx, pl.installation.binary); err != nil && p.ctx.Err() == nil { // it may be gone, or name an fcb that is
			p.opts.Log.Warn("cannot mend the sandbox of an adopted Codex", "error", err)
		}
	})
	commands, err := srv.Commands(ctx, thread)
	if err != nil {
		return nil, err
	}
	p.forget(left)

	g := guard{
		pool: p, plan: pl, method: note.Method, view: note.View, confined: note.Confined, profile: note.Profile, uninstructed: note.Uninstructed,
		outdated: srv.launch != p.launchOf(pl) || note.Stamp != p.stamp(pl) || !serves(note.View, p.viewOf(pl)),
	}
	info := Info{Thread: thread, Model: note.Model, Provider: note.Provider, Rights: note.Rights, PID: srv.PID()}
	info.Survived, info.Plan = true, note.Plan
	l := newLease(srv, g, info, func() {}, func() threadNote { return note })
	l.asked, l.ended, l.running, l.kept = note.Asked, left.ended, commands, true
	l.activity.inherit(left.agents, commands)
	return l, nil
}

// noteOf returns a function that describes a load. It gets to work at once, so that no message waits for it.
func (p *Pool) noteOf(pl plan) func(guard, Info) threadNote {
	stamp := sync.OnceValue(func() string { return p.stamp(pl) })
	p.tasks.Go(func() { stamp() })
	return func(g guard, info Info) threadNote {
		return threadNote{
			Session: pl.spec.Session, Provider: info.Provider, Rights: info.Rights, Plan: pl.spec.Choice.Plan,
			Asked: pl.route.Model, Model: info.Model,
			Stamp: stamp(), Method: g.method, View: g.view, Confined: g.confined, Profile: g.profile, Uninstructed: g.uninstructed,
		}
	}
}

// Detach leaves the Codexes to their keepers, as they are. Close still has to follow.
func (p *Pool) Detach() {
	p.mu.Lock()
	servers := p.servers
	p.servers, p.detached = make(map[*server]struct{}), true
	p.mu.Unlock()
	for srv := range servers {
		if srv.isReady() && srv.startErr == nil {
			srv.Detach()
		} else { // it is killed when its start is given up, or by the next pool
			p.tasks.Go(func() {
				<-srv.ready
				if srv.startErr == nil {
					srv.Detach()
				}
			})
		}
	}
}
