package host

import (
	"context"

	"fcb/runner/internal/translate"
	"fcb/runner/sandbox"
	"fcb/runner/turn"
)

// guard decides whether a loaded thread is still fit for work.
type guard struct {
	pool         *Pool
	plan         plan
	method       Method // by which the thread was loaded
	view         sandbox.View
	profile      string // as it was sent, if one was
	confined     bool   // its commands run in a sandbox
	outdated     bool   // an earlier fcb loaded it, by another plan than this
	uninstructed bool   // Codex was told that there is no AGENTS.md to look for
}

// checkTurn comes before each turn, of which first is the first since the load.
// It returns ErrOutdated where loading the thread again would help.
func (g guard) checkTurn(ctx context.Context, work Work, first bool) error {
	if g.outdated {
		return ErrOutdated
	}
	// What a load has just seen is recent enough for the work that was waiting for it.
	if waited := !work.Admitted.IsZero() && work.Admitted.Before(g.plan.installation.seen); !first || !waited {
		if err := g.checkConfig(ctx, work.Choice); err != nil {
			return err
		}
		if err := g.checkInstallation(); err != nil {
			return err
		}
	}
	provider := g.pool.routes.next(g.plan.specWith(work.Choice), &g.plan.own).Provider
	if provider != g.plan.providerID() || work.Choice.Plan != g.plan.spec.Choice.Plan {
		return ErrOutdated
	}
	if err := g.pool.installShim(ctx, g.plan.installation.binary); err != nil {
		return err
	}
	if g.method == ByProfile { // it lists files, which come and go
		settings, _ := g.pool.settings(g.plan, ByProfile)
		if string(settings.Config["permissions."+hidingProfile]) != g.profile {
			return ErrOutdated
		}
	}
	if work.Action == Review { // the reviewer reads them afresh
		if err := g.checkInstructions(g.instructions()); err != nil {
			return err
		}
	}
	return g.checkProof(ctx, work)
}

// checkInstallation returns ErrOutdated if Codex, its login, its configuration or the project's instructions have changed.
func (g guard) checkInstallation() error {
	now, err := g.pool.readInstallation(g.plan.spec)
	if err == nil && (!g.plan.isCurrent(now) || g.uninstructed && g.instructions() != nil) {
		return ErrOutdated
	}
	return err
}

// checkProof lets a guest's work through only if the thread's method is the proven one.
// An owner's never waits for the proof.
func (g guard) checkProof(ctx context.Context, work Work) error {
	if g.outdated && work.Guest { // the proof would be of another plan
		return ErrOutdated
	}
	v, known := g.pool.proofs.known(g.plan)
	if !known && !work.Guest {
		g.pool.proofs.proveSoon(g.plan)
		return nil
	}
	if !known {
		v = g.pool.proofs.await(ctx, g.plan)
	}
	switch {
	case v.err != nil && work.Guest:
		return ErrUnprotected // the log has the cause
	case v.err == nil && v.method != g.method:
		return ErrOutdated
	}
	return nil
}

func (g guard) instructions() []string {
	return sandbox.Instructions(g.plan.spec.Dir, g.plan.own.Instructions)
}

func (g guard) checkInstructions(files []string) error {
	if path := sandbox.LinkedInstructions(g.view, files); path != "" && g.confined {
		return &LinkedError{path}
	}
	return nil
}

// translator returns one that keeps hidden files out of what it reports.
func (g guard) translator() *translate.Translator {
	return translate.New(g.plan.spec.Dir, g.pool.opts.Masker, func(path string) bool {
		return g.confined && g.view.Hides(sandbox.Resolve(path))
	})
}

// modelFor is the model that a choice means on the thread's provider.
func (g guard) modelFor(choice Choice) turn.Model {
	return g.pool.routes.by(g.plan.specWith(choice), &g.plan.own, g.plan.providerID()).Model
}
