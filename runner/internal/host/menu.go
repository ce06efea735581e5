package host

import (
	"context"
	"slices"
	"strings"
	"time"

	"fcb/runner/codex"
)

// Menu is what a session can choose from.
type Menu struct {
	Route     Route     // of its next turn
	Stalled   time.Time // until when its provider and all of its fallback are resting, if they are
	Providers []Offer
}

// Offer is a provider on a Menu.
type Offer struct {
	ID      string
	Models  []string  // those that are known, its default first
	Default string    // the model that the session would have there; empty for Codex's own default
	Home    bool      // it is the project's own
	Shared  bool      // it is that or in the fallback, so anyone may choose it
	Resting time.Time // until when it is passed over, if it is
}

// Find looks a provider up by its id, in any letter case.
func (m Menu) Find(id string) (Offer, bool) {
	if i := slices.IndexFunc(m.Providers, func(o Offer) bool { return strings.EqualFold(o.ID, id) }); i >= 0 {
		return m.Providers[i], true
	}
	return Offer{}, false
}

// Route returns where a session's next turn would go, as far as is known without asking Codex.
func (p *Pool) Route(spec Spec) Route { return p.routes.next(spec, nil) }

// Revive has a provider tried again although it is resting.
func (p *Pool) Revive(provider string) { p.routes.rest(provider, time.Time{}) }

// Menu lists a session's providers. With models it also asks Codex for the current one's.
func (p *Pool) Menu(ctx context.Context, spec Spec, models bool) (Menu, error) {
	pl, err := p.planFor(ctx, spec, "")
	if err != nil {
		return Menu{}, err
	}
	menu := Menu{Route: pl.route, Stalled: p.routes.firstBack(p.routes.chain(spec, &pl.own))}
	for _, id := range p.routes.all(spec, &pl.own, codex.LoggedIn(pl.installation.host.CodexHome)) {
		offer := Offer{
			ID: id, Models: spec.Config.ModelsOf(id), Default: p.routes.by(spec, &pl.own, id).Model.Name,
			Home: id == p.routes.home(spec, &pl.own), Resting: p.routes.restsUntil(id),
		}
		offer.Shared = offer.Home || slices.Contains(spec.Fallback, id)
		// Codex's catalog is of OpenAI's models, unless the user has given it another.
		if models && id == pl.route.Provider && pl.provider == nil && (id == loginProvider || pl.own.Catalog != "" || offer.Default == "") {
			listed, err := p.catalog(ctx, pl)
			if err != nil {
				return Menu{}, err
			}
			offer.Models = append(offer.Models, slices.DeleteFunc(listed, func(m string) bool { return slices.Contains(offer.Models, m) })...)
		}
		menu.Providers = append(menu.Providers, offer)
	}
	return menu, nil
}

func (p *Pool) catalog(ctx context.Context, pl plan) ([]string, error) {
	srv, err := p.acquire(ctx, p.launchOf(pl), pl.installation)
	if err != nil {
		return nil, err
	}
	defer p.release(srv)
	return srv.Models(ctx)
}
