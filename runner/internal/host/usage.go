package host

import (
	"context"
	"time"

	"fcb/runner/codex"
	"fcb/runner/internal/translate"
)

// inherited returns the counts that a new thread starts with, or nil for an old one and where they cannot be told.
func inherited(ctx context.Context, srv *server, how way, parent string) *codex.Tokens {
	switch how {
	case start, move:
		return new(codex.Tokens)
	case fork:
		original, _ := srv.ReadThread(ctx, parent) // then they are not known
		if spent, known := original.Spent(); known {
			return &spent
		}
	}
	return nil
}

// spent returns what an event says about tokens used, if anything.
func (f *feed) spent(e *codex.Event) []translate.Report {
	switch {
	case e.Method == codex.UsageUpdated && e.SubAgent: // it starts from nothing
		total := e.TokenUsage.Total
		return []translate.Report{translate.Spent{Thread: e.ThreadID, Turn: f.activity.parentTurn(e.ThreadID), Total: total, Last: total, SubAgent: true}}
	case e.Method == codex.UsageUpdated:
		return []translate.Report{translate.Spent{Thread: e.ThreadID, Turn: e.TurnID, Total: e.TokenUsage.Total, Last: e.TokenUsage.Last}}
	case translate.EndsReview(e):
		ctx, cancel := context.WithTimeout(f.guard.pool.ctx, quickCall)
		defer cancel()
		if reviewer, found := f.srv.LastReviewer(ctx, e.ThreadID, f.guard.plan.spec.Dir); found {
			total, _ := reviewer.Spent() // it may have had no answer
			return []translate.Report{translate.Spent{Thread: reviewer.ID, Total: total, Last: total}}
		}
	}
	return nil
}

// allowancePatience is how long a report waits for ChatGPT, before it does without.
const allowancePatience = 3 * time.Second

// Allowance returns that of the ChatGPT plan, if a session or its project uses one and Codex says so soon.
func (p *Pool) Allowance(ctx context.Context, spec Spec) []codex.Allowance {
	if !codex.HasPlan(p.private(spec.Config).CodexHome) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, allowancePatience)
	defer cancel()
	pl, err := p.planFor(ctx, spec, "")
	if err != nil || pl.providerID() != loginProvider && p.routes.home(spec, &pl.own) != loginProvider {
		return nil
	}
	srv, err := p.acquire(ctx, p.launchOf(pl), pl.installation)
	if err != nil {
		return nil
	}
	defer p.release(srv)
	all, _ := srv.Allowances(ctx) // then there are none
	return all
}
