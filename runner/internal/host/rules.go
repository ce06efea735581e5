package host

import (
	"crypto/sha256"
	"fmt"
	"os"

	"fcb/runner/codex"
)

// auditRules makes Codex say what is wrong with the rules that a thread has been
// resumed or forked under. It then reads them afresh, and ignores them all if one
// has a fault, but warns only when a thread is started. So one is, for each change.
func (p *Pool) auditRules(srv *server, pl plan) {
	files := codex.RulesFiles(pl.installation.host.CodexHome, pl.spec.Dir)
	if len(files) == 0 {
		return
	}
	stamp := sha256.New()
	for _, file := range files {
		content, _ := os.ReadFile(file) // Codex will say if it cannot
		fmt.Fprintf(stamp, "%q %q", file, content)
	}
	if _, audited := srv.audited.LoadOrStore(string(stamp.Sum(nil)), true); audited {
		return
	}
	settings := p.scratchSettings(pl, unproven, noModel)
	quieten(pl, settings)
	if loaded, err := srv.StartThread(p.ctx, settings); err == nil {
		p.watchScratch(srv, loaded.Thread.ID, func(codex.Event) {})()
	}
}
