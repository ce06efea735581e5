package host

import (
	"context"

	"fcb/runner/codex"
)

// What a pool does for a project without loading a thread.

// Ready returns ErrNoModel if a project would use a login that Codex lacks.
func (p *Pool) Ready(ctx context.Context, spec Spec) error {
	pl, srv, err := p.prepare(ctx, spec, "")
	if err != nil {
		return err
	}
	defer p.release(srv)
	return checkLogin(ctx, srv, pl)
}

// Threads lists the latest threads in a project's directory.
func (p *Pool) Threads(ctx context.Context, spec Spec) ([]codex.Thread, error) {
	const limit = 100
	_, srv, err := p.prepare(ctx, spec, "")
	if err != nil {
		return nil, err
	}
	defer p.release(srv)
	return srv.ListThreads(ctx, spec.Dir, limit)
}
