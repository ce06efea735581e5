package host

import (
	"context"
	"time"

	"fcb/runner/codex"
	"fcb/runner/internal/translate"
	"fcb/runner/retry"
	"fcb/runner/turn"
)

// Open implements Host.
func (p *Pool) Open(ctx context.Context, source Source, spec Spec) (Lease, error) {
	if source.Thread != "" && !source.Fork {
		if err := p.reserve(source.Thread); err != nil {
			return nil, err
		}
	}
	l, err := p.open(ctx, source, spec)
	if source.Thread != "" && !source.Fork && (err != nil || l.info.Thread != source.Thread) {
		p.unreserve(source.Thread)
	}
	if err != nil {
		return nil, err
	}
	_ = p.reserve(l.info.Thread) // it is reserved above, or is new
	return l, nil
}

func (p *Pool) open(ctx context.Context, source Source, spec Spec) (_ *lease, err error) {
	if !source.Fork {
		if l, err := p.reopen(ctx, source.Thread, spec); l != nil || err != nil {
			return l, err
		}
	}
	stay := ""
	if source.AsItIs {
		stay = source.Provider
	}
	pl, srv, err := p.prepare(ctx, spec, stay)
	if err != nil {
		return nil, err
	}
	leave := p.loading.enter(ctx)
	defer func() {
		if err != nil {
			leave()
			p.release(srv)
		}
	}()
	if err := checkLogin(ctx, srv, pl); err != nil {
		return nil, err
	}
	g := guard{pool: p, plan: pl, method: p.proofs.best(pl), confined: !pl.rights.unconfined()}
	describe := p.noteOf(pl)
	info, err := g.load(ctx, srv, source)
	if codex.SandboxFailed(err) { // an owner can still approve commands
		g.method = unproven
		info, err = g.load(ctx, srv, source)
	}
	if err != nil {
		return nil, err
	}
	if !info.Empty && !info.Moved {
		p.tasks.Go(func() { p.auditRules(srv, pl) })
	}
	info.Provider, info.Rights, info.PID = pl.providerID(), pl.rights.stamp(), srv.PID()
	info.Reach, info.Plan = &pl.reach, spec.Choice.Plan
	l := newLease(srv, g, info, leave, func() threadNote { return describe(g, info) })
	if info.Moved {
		l.movedGoal = moveGoal(p.ctx, srv, info)
	}
	return l, nil
}

// load loads a thread by the guard's method, and notes what it was loaded with.
func (g *guard) load(ctx context.Context, srv *server, source Source) (Info, error) {
	p, pl := g.pool, g.plan
	if err := p.claimWorktrees(pl); err != nil {
		return Info{}, err
	}
	settings, view := p.settings(pl, g.method)
	g.view, g.profile = view, string(settings.Config["permissions."+hidingProfile])
	instructions := g.instructions()
	if err := g.checkInstructions(instructions); err != nil {
		return Info{}, err
	}
	g.uninstructed = g.profile != "" && instructions == nil
	if g.uninstructed { // under a profile, Codex starts a sandbox for each place where it looks for them, at every turn
		settings.Config["project_doc_max_bytes"] = codex.JSON(0)
	}
	if err := p.defineProvider(pl, &settings); err != nil {
		return Info{}, err
	}
	if settings.Model == "" && pl.ownModelIsAnothers() {
		models, _ := srv.Models(ctx) // failing that, the provider will say that it lacks the other
		settings.Model = first(models)
	}
	return p.load(ctx, srv, pl, source, settings)
}

// checkLogin returns ErrNoModel if a plan would use a login that Codex lacks.
// Codex itself would retry for a long time before it said so.
func checkLogin(ctx context.Context, srv *server, pl plan) error {
	if pl.providerID() != loginProvider {
		return nil
	}
	missing, err := srv.NeedsLogin(ctx)
	if missing {
		return ErrNoModel
	}
	return err
}

// load waits a little for a thread that is locked, since a Codex that is just
// letting go of it, or dying, holds it for a moment.
func (p *Pool) load(ctx context.Context, srv *server, pl plan, source Source, settings codex.Settings) (info Info, _ error) {
	patience := retry.Policy{First: 5 * time.Millisecond, Longest: 200 * time.Millisecond, Budget: p.opts.Timing.Lock, If: codex.ThreadLocked}
	err := patience.Do(ctx, func() (err error) {
		if err := ctx.Err(); err != nil {
			return err
		}
		// A call that was given up could still load the thread, with nobody to unload it.
		info, err = p.loadOnce(p.ctx, srv, pl, source, settings)
		return err
	})
	if codex.ThreadLocked(err) {
		err = ErrLocked
	}
	return info, err
}

func (p *Pool) loadOnce(ctx context.Context, srv *server, pl plan, source Source, settings codex.Settings) (Info, error) {
	how := wayToLoad(ctx, srv, source, pl.providerID(), settings.Provider)
	loaded, err := p.loadBy(ctx, how, srv, pl, source, settings)
	if how == resume && codex.ProviderChanged(err) {
		how = source.wayToMove()
		loaded, err = p.loadBy(ctx, how, srv, pl, source, settings)
	}
	if how != start && !source.Fork && codex.ThreadGone(err) {
		how = start
		loaded, err = p.loadBy(ctx, how, srv, pl, source, settings)
	}
	if err == nil {
		err = setMode(ctx, srv, loaded, pl.spec.Choice.Plan)
	}
	info := Info{Thread: loaded.Thread.ID, Model: turn.Model{Name: loaded.Model, Effort: loaded.Effort}, Empty: how == start}
	if err == nil {
		info.Inherited = inherited(ctx, srv, how, source.Thread)
	}
	if how == fork || how == move {
		info.Parent, info.Moved = source.Thread, !source.Fork
	}
	return info, err
}

// setMode puts a thread that was just loaded into plan mode or takes it out, and unloads it if that fails.
func setMode(ctx context.Context, srv *server, loaded codex.Loaded, planning bool) error {
	if planning == (loaded.Collaboration.Mode == codex.PlanMode) {
		return nil
	}
	mode := codex.DefaultMode
	if planning {
		mode = codex.PlanMode
	}
	err := srv.SetMode(ctx, loaded, mode)
	if err != nil {
		unload(ctx, srv, loaded.Thread.ID)
	}
	return err
}

// way is a way to load a thread.
type way int

const (
	start way = iota
	resume
	fork
	move // its history goes into a new thread
)

// wayToLoad decides how to load a source on a provider, which Codex knows by codexID.
func wayToLoad(ctx context.Context, srv *server, source Source, provider, codexID string) way {
	if source.Thread == "" {
		return start
	}
	if source.Repair != translate.NoFault || source.Provider != "" && source.Provider != provider {
		return source.wayToMove()
	}
	if source.Provider == "" && !source.AsItIs { // an old Codex would resume it on any provider
		stored, _ := srv.ReadThread(ctx, source.Thread) // loading it will tell what is wrong
		if stored.Provider != "" && stored.Provider != codexID {
			return move
		}
	}
	if source.Fork {
		return fork
	}
	return resume
}

func (s Source) wayToMove() way {
	if s.AsItIs { // only a fork has its turns
		return fork
	}
	return move
}

func (p *Pool) loadBy(ctx context.Context, how way, srv *server, pl plan, source Source, settings codex.Settings) (codex.Loaded, error) {
	switch how {
	case start:
		return srv.StartThread(ctx, settings, translate.OwnTools()...)
	case fork:
		return srv.ForkThread(ctx, source.Thread, settings)
	case move:
		return p.move(ctx, srv, pl, source, settings)
	default:
		loaded, err := srv.ResumeThread(ctx, source.Thread, settings)
		if codex.ThreadArchived(err) && srv.Unarchive(ctx, source.Thread) == nil {
			return srv.ResumeThread(ctx, source.Thread, settings)
		}
		return loaded, err
	}
}
