package host

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"fcb/runner/codex"
	"fcb/runner/config"
	"fcb/runner/internal/api"
	"fcb/runner/sandbox"
)

// installation is what a thread depends on besides its Spec: Codex, its login and its own configuration.
// All of it can change while fcb runs.
type installation struct {
	host    sandbox.Host
	binary  codex.Binary
	program string // stamps, which change with what they stand for
	login   string
	config  string
	seen    time.Time
}

// readInstallation is called before every turn, so it reads only a few small files.
func (p *Pool) readInstallation(spec Spec) (inst installation, err error) {
	if err := config.CheckProjectPath(spec.Project, spec.Dir); err != nil {
		return inst, err
	}
	inst.seen, inst.host = time.Now(), p.private(spec.Config)
	inst.binary, err = codex.Find(spec.Config.CodexProgram())
	if err != nil {
		return inst, err
	}
	inst.program, err = inst.binary.Stamp()
	p.opts.Masker.Add(codex.Credentials(inst.host.CodexHome))
	inst.login, inst.config = codex.LoginStamp(inst.host.CodexHome), configStamp(inst.host.CodexHome, spec.projectDir())
	return inst, err
}

// configStamp is the same for all directories that have no configuration of their own.
func configStamp(codexHome, dir string) string {
	sum := sha256.New()
	common, own := codex.ConfigFiles(codexHome, dir)
	for _, file := range slices.Concat(common, own) {
		content, err := os.ReadFile(file)
		if err == nil {
			fmt.Fprintf(sum, "%q %q", file, content)
		}
		if err == nil && !slices.Contains(common, file) {
			fmt.Fprint(sum, dir)
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// plan is a Spec, worked out against the installation and the user's own configuration of Codex.
type plan struct {
	asked        Spec
	latest       *atomic.Pointer[Spec] // asked, from the newest configuration that has needed no other load
	spec         Spec                  // the same, with the settings of the route
	route        Route
	installation installation
	layers       codex.Layers // that own is merged from
	own          codex.Config
	rights       rights
	reach        api.Reach
	trust        string           // the level that the thread has to be told for its directory, if any
	provider     *config.Provider // nil for one of Codex's own
}

// makePlan keeps to the provider stay, if that is set and can still be used.
func (p *Pool) makePlan(spec Spec, stay string, inst installation, layers codex.Layers) plan {
	pl := plan{asked: spec, latest: new(atomic.Pointer[Spec]), spec: spec, installation: inst, layers: layers}
	pl.latest.Store(&spec)
	p.settleRights(&pl)
	pl.route = p.routes.next(spec, &pl.own)
	if stay != "" && p.routes.usable(spec, &pl.own, stay) {
		pl.route = p.routes.by(spec, &pl.own, stay)
	}
	pl.spec.Codex = p.routes.follow(spec, &pl.own, pl.route)
	if p.routes.origin(spec, pl.providerID(), &pl.own) == FromBridge {
		pl.provider = spec.Config.Providers[pl.providerID()]
	}
	return pl
}

// settleRights works out the project's configuration, trust and rights, and what a task or plan mode leaves of them.
func (p *Pool) settleRights(pl *plan) {
	spec, project := pl.spec, pl.spec.projectDir()
	settle := func() {
		pl.own = pl.layers.Merge(spec.Codex.Extra, pl.trust == trusted)
		pl.rights = rightsOf(spec, project, pl.own)
		pl.rights.narrow(pl.installation.host.Exposed(pl.rights.writable, pl.installation.binary.Path, pl.installation.binary.Launcher))
	}
	settle()
	if wouldRecordTrust(project, pl.own, pl.rights) {
		pl.trust = trusted
		settle()
	}
	if spec.Task != (Task{}) {
		pl.trust = cmp.Or(pl.trust, trustLevel(project, pl.own))
		if pl.rights.exposed == "" {
			pl.rights = rightsOf(spec, spec.Dir, pl.own)
		}
	}
	pl.rights.writable = slices.DeleteFunc(pl.rights.writable, func(path string) bool { return p.isOthers(spec, path) })
	pl.reach = pl.rights.reach(spec)
	if spec.Choice.Plan {
		pl.rights.narrowToPlan()
	}
}

// specWith is the Spec for a turn on the plan's thread.
func (pl plan) specWith(choice Choice) Spec {
	spec := *pl.latest.Load()
	spec.Choice = choice
	return spec
}

func (pl plan) providerID() string { return pl.route.Provider }

// ownModelIsAnothers reports whether config.toml names a model for another provider than the one that was chosen.
func (pl plan) ownModelIsAnothers() bool {
	return pl.own.Model != "" && pl.providerID() != cmp.Or(pl.own.Provider, loginProvider) && pl.providerID() != pl.asked.Codex.Provider
}

// isCurrent reports whether a thread that was loaded by this plan is up to date.
func (pl plan) isCurrent(inst installation) bool {
	return inst.program == pl.installation.program && inst.config == pl.installation.config && (inst.login == pl.installation.login || pl.provider != nil)
}

func (p *Pool) launchOf(pl plan) launch {
	how := launch{Program: pl.installation.program, Login: pl.installation.login}
	switch pl.spec.Isolation {
	case config.IsolationProject:
		how.Owner = pl.spec.Project
	case config.IsolationChat:
		how.Owner = cmp.Or(pl.spec.Session, pl.spec.Project)
	}
	how.Catalog = pl.provider != nil && pl.provider.WireAPI == config.WireChat && pl.own.Catalog == ""
	if key := pl.own.Providers[pl.providerID()].EnvKey; slices.Contains(pl.spec.Config.SecretVariables(), key) {
		how.Keep = key
	}
	how.Variables = pl.spec.Config.VariablesStamp(how.Keep)
	return how
}

// planFor works a Spec out. That takes the user's configuration, which only a running
// Codex can tell: it is launched as if there were none, which mostly turns out right.
func (p *Pool) planFor(ctx context.Context, spec Spec, stay string) (plan, error) {
	inst, err := p.readInstallation(spec)
	if err != nil {
		return plan{}, err
	}
	p.mu.Lock()
	layers, known := p.configs[inst.config+inst.program]
	p.mu.Unlock()
	if known {
		return p.makePlan(spec, stay, inst, layers), nil
	}
	guess := plan{spec: spec, installation: inst, route: p.routes.next(spec, nil)}
	guess.provider = spec.Config.Providers[guess.providerID()]
	srv, err := p.acquire(ctx, p.launchOf(guess), inst)
	if err != nil {
		return plan{}, err
	}
	defer p.release(srv) // it lingers
	layers, err = srv.ReadConfig(ctx, spec.projectDir())
	if err != nil {
		return plan{}, fmt.Errorf("read Codex's configuration: %w", err)
	}
	p.rememberConfig(inst, layers)
	pl := p.makePlan(spec, stay, inst, layers)
	if id := pl.providerID(); pl.provider == nil && spec.Config.Providers[id] != nil {
		p.opts.Log.Warn("Codex's config.toml defines this provider too, and wins over bridge.json", "provider", id)
	}
	return pl, nil
}

// prepare returns the plan for a Spec and a Codex that suits it, which the caller releases.
func (p *Pool) prepare(ctx context.Context, spec Spec, stay string) (plan, *server, error) {
	pl, err := p.planFor(ctx, spec, stay)
	if err != nil {
		return pl, nil, err
	}
	srv, err := p.acquire(ctx, p.launchOf(pl), pl.installation)
	return pl, srv, err
}

func (p *Pool) rememberConfig(inst installation, layers codex.Layers) {
	const most = 256
	p.routes.setUsual(layers.Merge(nil, false))
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.configs) >= most {
		clear(p.configs)
	}
	p.configs[inst.config+inst.program] = layers
}

// viewOf works out what a plan's commands see.
func (p *Pool) viewOf(pl plan) sandbox.View {
	access := p.commonAccess(pl)
	access.Dir, access.Hide, access.Reveal, access.Task = pl.spec.Dir, pl.spec.Hide, pl.spec.Reveal, pl.spec.Task
	return pl.installation.host.View(access)
}

// stateVariable names a folder for Codex's databases, outside its home.
const stateVariable = "CODEX_SQLITE_HOME"

// commonAccess is the part of a plan's access that does not depend on its project.
func (p *Pool) commonAccess(pl plan) sandbox.Access {
	return sandbox.Access{
		Attachments: pl.spec.Config.AttachmentDir(pl.spec.Session),
		Programs:    append(pl.installation.binary.Dirs(), pl.installation.binary.Path),
		State:       []string{pl.own.StateDir, pl.own.LogDir, p.getenv(pl.spec.Config, stateVariable)},
	}
}
