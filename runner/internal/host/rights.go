package host

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fcb/runner/codex"
	"fcb/runner/config"
	"fcb/runner/internal/api"
	"fcb/runner/sandbox"
)

// Codex's sandboxes, and its built-in profiles for the same.
const (
	readOnly       = "read-only"
	workspaceWrite = "workspace-write"
	fullAccess     = "danger-full-access"

	readOnlyProfile  = ":read-only"
	workspaceProfile = ":workspace"
)

// Levels of trust.
const (
	trusted   = "trusted"
	untrusted = "untrusted"
)

// rights are what the configuration lets a thread do today. None is left to
// Codex, which would take it from the thread's past.
type rights struct {
	codex.Rights
	writable []string // besides the temporary directory
	network  bool
	exposed  string // the path that a writable sandbox was withheld for
	reads    string // the user's profile, if any, which still says what is read where writing is taken away
}

// rightsOf works out the rights in a directory, which is that of a Spec or of its project.
func rightsOf(spec Spec, dir string, own codex.Config) rights {
	r := rights{Rights: codex.Rights{
		Sandbox: own.Sandbox, Permissions: own.Permissions, ApprovalPolicy: own.ApprovalPolicy, Reviewer: cmp.Or(own.Reviewer, "user"),
	}}
	trust := trustLevel(spec.projectDir(), own)
	switch {
	case spec.Codex.Sandbox != "":
		r.Sandbox, r.Permissions = spec.Codex.Sandbox, ""
	case r.Sandbox != "" || r.Permissions != "":
	case trust != "":
		r.Sandbox = workspaceWrite
	default:
		r.Sandbox = readOnly
	}
	switch {
	case spec.Codex.ApprovalPolicy != "":
		r.ApprovalPolicy = codex.JSON(spec.Codex.ApprovalPolicy)
	case r.ApprovalPolicy != nil:
	case trust == untrusted:
		r.ApprovalPolicy = codex.JSON("untrusted")
	default:
		r.ApprovalPolicy = codex.JSON("on-request")
	}
	if r.approves("on-failure") { // Codex reads it so in config.toml, but refuses it from a client
		r.ApprovalPolicy = codex.JSON("on-request")
	}
	if r.Sandbox == workspaceWrite {
		r.writable, r.network = []string{dir}, own.Workspace.Network
		for _, root := range own.Workspace.Roots {
			r.writable = append(r.writable, absolute(dir, root))
		}
	}
	r.reads = r.Permissions
	r.addProfile(dir, own.Profiles)
	return r
}

func (r *rights) approves(policy string) bool { return string(r.ApprovalPolicy) == `"`+policy+`"` }

func (r *rights) unconfined() bool {
	return r.Sandbox == fullAccess || r.Permissions == ":"+fullAccess
}

func (r *rights) writes() bool { return r.unconfined() || len(r.writable) > 0 }

// addProfile adds what the user's profile, and those that it extends, let commands do.
func (r *rights) addProfile(dir string, profiles map[string]codex.Profile) {
	var network *bool
	for _, name := range lineage(r.Permissions, profiles) {
		if name == workspaceProfile {
			r.writable = append(r.writable, dir)
		}
		profile := profiles[name]
		for path, access := range profile.Files {
			if path == ":root" {
				path = "/"
			} else if strings.HasSuffix(path, "_roots") {
				path = dir
			}
			if strings.Contains(string(access), `"write"`) && !strings.HasPrefix(path, ":") {
				r.writable = append(r.writable, absolute(dir, path))
			}
		}
		network = cmp.Or(network, profile.Network.Enabled)
	}
	r.network = r.network || network != nil && *network
}

// lineage lists a profile and those that it extends, the nearest first.
func lineage(name string, profiles map[string]codex.Profile) (names []string) {
	for ; name != "" && !slices.Contains(names, name); name = profiles[name].Extends { // Codex refuses a loop
		names = append(names, name)
	}
	return names
}

func absolute(dir, path string) string {
	path = config.ExpandHome(path)
	if !filepath.IsAbs(path) {
		return filepath.Join(dir, path)
	}
	return filepath.Clean(path)
}

// narrow takes writing away if it would expose a path. Each write then needs an approval.
func (r *rights) narrow(exposed string) {
	if exposed != "" {
		r.stopWriting()
		r.exposed = exposed
	}
}

// narrowToPlan takes writing away, and every way to ask for it.
func (r *rights) narrowToPlan() {
	r.stopWriting()
	r.ApprovalPolicy, r.Reviewer = codex.JSON("never"), "user"
}

func (r *rights) stopWriting() {
	r.Sandbox, r.Permissions, r.writable, r.network = readOnly, "", nil, false
}

// reach describes the rights of a Spec's thread, so that a later load can tell whether they have narrowed.
func (r *rights) reach(spec Spec) api.Reach {
	reach := api.Reach{
		Dir: spec.Dir, Unconfined: r.unconfined(), Writable: r.writable, Network: r.network,
		AutoApprove: spec.AutoApprove, Hide: spec.Hide, Reveal: spec.Reveal,
	}
	if !r.approves("untrusted") {
		reach.Policy = string(r.ApprovalPolicy)
	}
	return reach
}

func (r *rights) stamp() string {
	return fmt.Sprintf("%.8x", sha256.Sum256(codex.JSON(r.Rights)))
}

// trustLevel is what config.toml says of a directory or its repository, if anything.
func trustLevel(dir string, own codex.Config) string {
	if len(own.Projects) == 0 {
		return ""
	}
	resolved := sandbox.Resolve(dir)
	return cmp.Or(own.Projects[dir].Level, own.Projects[resolved].Level, own.Projects[repositoryRoot(resolved)].Level)
}

// wouldRecordTrust reports whether Codex would write the project into its
// config.toml as trusted, as it does for a writable thread in a git repository
// that it has no opinion on. Telling it so for the thread has the same effect
// without the edit; in any other case that would widen the sandbox.
func wouldRecordTrust(dir string, own codex.Config, r rights) bool {
	return r.writes() && trustLevel(dir, own) == "" && repositoryRoot(sandbox.Resolve(dir)) != ""
}

// repositoryRoot finds the main work tree of the git repository that holds dir.
func repositoryRoot(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		marker := filepath.Join(dir, ".git")
		if _, err := os.Stat(marker); err == nil {
			pointer, _ := os.ReadFile(marker) // a file only in a linked work tree or a submodule
			if main, _, linked := strings.Cut(strings.TrimPrefix(string(pointer), "gitdir: "), "/.git/worktrees/"); linked {
				return main
			}
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}
