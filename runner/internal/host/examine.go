package host

import (
	"context"
	"slices"
	"sync"

	"fcb/runner/codex"
	"fcb/runner/internal/translate"
)

// Finding is what a self-test learns of Codex for one project.
type Finding struct {
	Config   codex.Config
	Legs     []Leg // the project's own route, and then its fallback's
	Method   Method
	Unproven error    // why no method holds
	Exposed  string   // the path that makes the project read-only, if any
	NeverAsk bool     // nothing can be approved
	Warnings []string // Codex's, as a chat would get them
}

// Leg is a route, and who defines its provider.
type Leg struct {
	Route
	Origin Origin
}

// Examine makes a project's proof afresh, and hears Codex's warnings for it.
// MCP servers on other hosts are started only if online is set.
func (p *Pool) Examine(ctx context.Context, spec Spec, online bool) (Finding, error) {
	pl, srv, err := p.prepare(ctx, spec, "")
	if err != nil {
		return Finding{}, err
	}
	defer p.release(srv)
	f := Finding{Config: pl.own, Method: Unconfined, Exposed: pl.rights.exposed, NeverAsk: pl.rights.approves("never")}
	for _, id := range append([]string{p.routes.home(spec, &pl.own)}, spec.Fallback...) {
		f.Legs = append(f.Legs, Leg{p.routes.by(spec, &pl.own, id), p.routes.origin(spec, id, &pl.own)})
	}
	if !pl.rights.unconfined() {
		v := p.proofs.await(ctx, pl)
		f.Method, f.Unproven = v.method, v.err
	}
	f.Warnings = p.hearWarnings(ctx, srv, pl, online)
	return f, nil
}

func (p *Pool) hearWarnings(ctx context.Context, srv *server, pl plan, online bool) []string {
	settings := p.scratchSettings(pl, unproven, noModel)
	for name, server := range pl.own.MCPServers {
		if server.URL != "" && !online {
			settings.Config["mcp_servers."+name+".enabled"] = codex.JSON(false)
		}
	}
	loaded, err := srv.StartThread(ctx, settings)
	if err != nil {
		return []string{err.Error()}
	}
	var mu sync.Mutex
	var heard []string
	translator := translate.New(pl.spec.Dir, p.opts.Masker, nil)
	hear := func(e codex.Event) {
		mu.Lock()
		defer mu.Unlock()
		for _, report := range translator.Translate(&e) {
			if warned, ok := report.(translate.Warned); ok && !slices.Contains(heard, warned.Text) {
				heard = append(heard, warned.Text)
			}
		}
	}
	done := p.watchScratch(srv, loaded.Thread.ID, hear)
	stop := srv.warnings.listen(pl.spec.Dir, pl.installation.host.CodexHome, hear)
	_ = srv.AwaitServers(ctx, loaded.Thread.ID) // each one's failure comes as a warning
	done()
	stop()
	return heard
}
