package host

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"fcb/runner/codex"
	"fcb/runner/config"
	"fcb/runner/internal/api"
	"fcb/runner/sandbox"
	"fcb/runner/sandbox/bwrap"
)

// SpecOf is what a project's threads are loaded with.
func SpecOf(cfg *config.Config, project *config.Project) Spec {
	return Spec{
		Config: cfg, Project: project.Name, Dir: project.Path, Isolation: project.Isolation, AutoApprove: project.Approvals == config.ApprovalsAuto,
		Codex: project.Codex, Fallback: project.Fallback, Hide: project.Hide, Reveal: project.Reveal,
	}
}

// under returns what a thread's Spec is in another configuration, unless its project has moved or is gone.
func (s Spec) under(cfg *config.Config) (_ Spec, inPlace bool) {
	project := cfg.Projects[s.Project]
	if project == nil || project.Path != s.projectDir() {
		return Spec{}, false
	}
	next := SpecOf(cfg, project)
	next.Session, next.Dir, next.Task, next.Choice = s.Session, s.Dir, s.Task, s.Choice
	return next, true
}

func (l *lease) Narrowed(ctx context.Context, before api.Reach) (narrowed, pausedGoal bool) {
	p, next := l.guard.pool, l.guard.plan
	if spec, inPlace := next.asked.under(p.opts.Config.Current()); inPlace {
		// The rest of the installation stays, so that this needs no Codex and cannot fail.
		next.spec, next.installation.host, next.trust = spec, p.private(spec.Config), ""
		p.settleRights(&next)
		if !next.reach.Narrows(before) {
			return false, false
		}
	}
	ctx, cancel := context.WithTimeout(ctx, quickCall)
	defer cancel()
	return true, l.srv.PauseGoal(ctx, l.info.Thread)
}

// checkConfig returns ErrOutdated if the configuration that is now in force would
// load the thread in another way. If not, the thread goes on under that one.
func (g guard) checkConfig(ctx context.Context, choice Choice) error {
	old, cfg := g.plan.specWith(choice), g.pool.opts.Config.Current()
	if cfg == old.Config || cfg.Projects[old.Project] == nil { // the session refuses the work of a project that is gone
		return nil
	}
	spec, inPlace := old.under(cfg)
	if !inPlace {
		return ErrOutdated
	}
	next, err := g.pool.planFor(ctx, spec, "")
	if err != nil {
		return err
	}
	if !g.loadsAlike(next) || old.AutoApprove && !spec.AutoApprove {
		return ErrOutdated
	}
	g.plan.latest.Store(&spec)
	return nil
}

func (g guard) loadsAlike(next plan) bool {
	p, loaded := g.pool, g.plan
	return p.stamp(loaded) == p.stamp(next) && serves(p.viewOf(loaded), p.viewOf(next))
}

// stamp is the same for plans that load a thread alike, but for what its commands see.
func (p *Pool) stamp(pl plan) string {
	return stampOf(p.launchOf(pl), pl.installation.config, strings.Join(pl.spec.Hide, "\x00"), strings.Join(pl.spec.Reveal, "\x00"), p.fixedSettings(pl))
}

// fixedSettings encodes those that only a load can change, other than what commands see.
func (p *Pool) fixedSettings(pl plan) []byte {
	pl.trust = "" // it follows from the rights, and from a .git that a running sandbox puts in any folder
	s, _ := p.settings(pl, unproven)
	if p.defineProvider(pl, &s) != nil {
		return nil // a load will say what is wrong
	}
	s.Model = "" // each turn names the model and its effort
	delete(s.Config, "model_reasoning_effort")
	delete(s.Config, variablePolicy+"set."+bwrap.ViewVariable)
	return codex.JSON(s)
}

// serves reports whether a thread's view will do in place of another: it hides
// all that the other does, such as a new bot's secret, and shows the same.
func serves(loaded, wanted sandbox.View) bool {
	if slices.ContainsFunc(wanted.Hidden, func(path string) bool { return !loaded.Hides(path) && wanted.Hides(path) }) {
		return false
	}
	loaded.Hidden, wanted.Hidden = nil, nil
	return bytes.Equal(codex.JSON(loaded), codex.JSON(wanted))
}
