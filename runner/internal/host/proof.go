package host

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"fcb/runner/codex"
	"fcb/runner/sandbox"
)

// Method is a way to hide what is private.
type Method string

// Methods.
const (
	ByShim     Method = "bwrap"
	ByProfile  Method = "profile"
	Unconfined Method = "unconfined" // the user has switched the sandbox off

	// unproven is the shim without the profile that goes with workspace-write, which loads even where no sandbox starts.
	unproven Method = ""
)

// verdict names the method that a canary has shown to hold, or says why none does.
type verdict struct {
	method Method
	err    error
}

// failureMemory is how long it is before a failed proof is tried again.
const failureMemory = 30 * time.Second

// proofs keeps the verdicts. A good one stays on disk until Codex, its configuration or fcb changes.
type proofs struct {
	pool *Pool
	fcb  string // this program's stamp

	mu    sync.Mutex // guards byKey, and each proof's verdict and expires
	byKey map[string]*proof
}

type proof struct {
	hurry   func() // someone waits for it
	done    chan struct{}
	verdict verdict
	expires time.Time
}

func newProofs(p *Pool) *proofs {
	self, _ := os.Executable() // without a stamp, an upgrade of fcb alone renews no proof
	stamp, _ := codex.Binary{Path: self}.Stamp()
	return &proofs{pool: p, fcb: stamp, byKey: make(map[string]*proof)}
}

// keyOf covers all that can make a method fail. Projects that are set up alike share a proof.
func (ps *proofs) keyOf(pl plan) string {
	var places []string
	for _, dir := range ps.pool.shim.Dirs() {
		places = append(places, filepath.Dir(dir))
	}
	facts := fmt.Appendf(nil, "%q %q %s %t", places,
		[]string{ps.fcb, pl.installation.program, pl.installation.config, pl.rights.Sandbox, pl.rights.Permissions}, codex.JSON(pl.asked.Codex.Extra),
		pl.spec.Choice.Plan)
	return fmt.Sprintf("%.16x", sha256.Sum256(facts))
}

// ProofDir is the folder of a home's proofs, any of which may be deleted.
func ProofDir(runDir string) string { return filepath.Join(runDir, "proofs") }

func (ps *proofs) file(key string) string {
	return filepath.Join(ProofDir(ps.pool.opts.Config.RunDir()), key)
}

// methods lists those worth trying, the best first.
func (ps *proofs) methods() []Method {
	if len(ps.pool.shim.Dirs()) == 0 {
		return []Method{ByProfile}
	}
	return []Method{ByShim, ByProfile}
}

// best is the method to load a thread with: the proven one, or else the likeliest.
func (ps *proofs) best(pl plan) Method {
	switch v, known := ps.known(pl); {
	case !known:
		return ps.methods()[0]
	case v.err != nil:
		return unproven // it takes nothing from an owner
	default:
		return v.method
	}
}

func (ps *proofs) known(pl plan) (verdict, bool) {
	if pl.rights.unconfined() {
		return verdict{method: Unconfined}, true
	}
	key := ps.keyOf(pl)
	if stored, _ := os.ReadFile(ps.file(key)); Method(stored) == ByShim || Method(stored) == ByProfile {
		return verdict{method: Method(stored)}, true
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if p := ps.byKey[key]; p != nil && time.Now().Before(p.expires) {
		return p.verdict, true
	}
	return verdict{}, false
}

// proveSoon starts a proof unless one is under way. It leaves the machine to
// the turn that is starting for a moment, or until someone waits for it.
func (ps *proofs) proveSoon(pl plan) *proof {
	key := ps.keyOf(pl)
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if p := ps.byKey[key]; p != nil && (p.expires.IsZero() || time.Now().Before(p.expires)) {
		return p
	}
	pause, hurry := context.WithTimeout(ps.pool.ctx, 2*time.Second)
	p := &proof{hurry: hurry, done: make(chan struct{})}
	ps.byKey[key] = p
	ps.pool.tasks.Go(func() {
		defer close(p.done)
		<-pause.Done()
		v := ps.prove(ps.pool.ctx, pl)
		ps.mu.Lock()
		defer ps.mu.Unlock()
		p.verdict, p.expires = v, time.Now().Add(failureMemory)
		if errors.Is(v.err, errUndecided) {
			p.expires = time.Now()
		}
	})
	return p
}

// verdict returns the one that is known, or else waits for it.
func (ps *proofs) verdict(ctx context.Context, pl plan) verdict {
	if v, known := ps.known(pl); known {
		return v
	}
	return ps.await(ctx, pl)
}

// await returns the verdict of a recent canary, whatever is on disk.
func (ps *proofs) await(ctx context.Context, pl plan) verdict {
	p := ps.proveSoon(pl)
	p.hurry()
	select {
	case <-p.done:
		return p.verdict
	case <-ctx.Done():
		return verdict{err: fmt.Errorf("%w: %w", errUndecided, ctx.Err())}
	}
}

// errUndecided reports a canary that did not get to say anything about a method.
var errUndecided = errors.New("the check could not be made")

// prove tries each method with a canary, and keeps the outcome.
func (ps *proofs) prove(ctx context.Context, pl plan) verdict {
	log, file := ps.pool.opts.Log, ps.file(ps.keyOf(pl))
	var failures []error
	for _, method := range ps.methods() {
		err := ps.pool.runCanary(ctx, pl, method)
		if errors.Is(err, errUndecided) {
			if ctx.Err() == nil {
				log.Warn("cannot tell whether private files are hidden", "project", pl.spec.Project, "error", err)
			}
			return verdict{err: err}
		}
		if err != nil {
			log.Warn("this way to hide private files does not hold", "project", pl.spec.Project, "method", method, "error", err)
			failures = append(failures, fmt.Errorf("%s: %w", method, err))
			continue
		}
		log.Info("private files are hidden from commands", "project", pl.spec.Project, "method", method)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(method), 0o600)); err != nil {
			log.Warn("cannot keep that proof, so it will be made again", "error", err)
		}
		return verdict{method: method}
	}
	_ = os.Remove(file) // one that a self-test has just overturned
	return verdict{err: errors.Join(failures...)}
}

// workdirs lists where a canary runs: in the project, and wherever Codex would pass over a copy of the shim.
func workdirs(project string, shim *sandbox.Shim) []string {
	dirs := []string{project}
	for _, dir := range shim.Dirs() {
		dirs = append(dirs, sandbox.TopFolder(dir))
	}
	return append(dirs, "/")
}
