package host

import "context"

// Archive takes a thread that nobody has loaded off those that Threads lists.
func (p *Pool) Archive(ctx context.Context, spec Spec, thread string) error {
	_, srv, err := p.prepare(ctx, spec, "")
	if err != nil {
		return err
	}
	defer p.release(srv)
	return srv.Archive(ctx, thread)
}
