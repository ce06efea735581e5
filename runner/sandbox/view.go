// Package sandbox decides what Codex's sandboxed commands cannot see, and has
// the two ways to enforce it: a Shim in front of bubblewrap, and a Profile.
package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fcb/runner/config"
	"fcb/runner/sandbox/bwrap"
)

// View says what a command sees.
type View = bwrap.View

// credentialStores are where programs keep their keys, relative to a user's home.
var credentialStores = []string{
	".ssh", ".gnupg", ".aws", ".azure", ".kube", ".config/gcloud", ".config/gh", ".docker/config.json",
	".netrc", ".git-credentials", ".config/git/credentials", ".npmrc", ".pypirc", ".cargo/credentials.toml", ".pgpass",
}

// IsCredential reports whether a path is in a credential store, in whichever folder that lies.
func IsCredential(path string) bool {
	return slices.ContainsFunc(credentialStores, func(store string) bool { return strings.Contains(path+"/", "/"+store+"/") })
}

// What commands need of Codex's home. The second kind has an entry for each thread.
var (
	codexShared    = []string{"skills", "plugins", "vendor_imports", "packages", "tmp", "AGENTS.md"}
	codexPerThread = []string{"shell_snapshots", "generated_images"}
)

// Host says where the private things of this host are.
type Host struct {
	Config    *config.Config
	UserHome  string
	CodexHome string
}

// Access is what one session's commands get beyond, or short of, what all do.
type Access struct {
	Dir         string   // the project, or its place in a task's worktree
	Attachments string   // the session's own
	Programs    []string // Codex and its helpers
	State       []string // folders outside its home where Codex keeps threads or logs
	Hide        []string
	Reveal      []string
	Task        Task // zero outside one
}

// View works out what a session's commands see.
func (h Host) View(a Access) View {
	if a.Task == (Task{}) {
		return h.projectView(a)
	}
	dir := a.Dir
	a.Dir = a.Task.ProjectDir
	return a.Task.extend(h.projectView(a), dir)
}

func (h Host) projectView(a Access) View {
	var v View
	homes := []string{h.Config.Home, h.CodexHome, filepath.Join(h.UserHome, config.HomeName), filepath.Join(h.UserHome, ".codex")}
	links := slices.Concat(linksIn(h.Config.Home, nil), linksIn(h.CodexHome, codexShared))
	links = slices.DeleteFunc(links, func(link string) bool { return h.isShared(Resolve(link), a.Dir) })
	private := slices.Concat(homes, links, h.Config.SecretFiles(), []string{h.Config.File, h.Config.InboundDir(), h.Config.Worktrees})
	v.Hidden = ResolveAll(slices.Concat(private, a.Hide))

	stores := below(h.UserHome, credentialStores)
	roots := slices.Concat(private, a.Hide, stores, []string{h.UserHome})
	revealed := resolveRoots(roots, a.Reveal)
	for _, store := range stores {
		if path := Resolve(store); bwrap.Nearest(a.Reveal, store) == "" && bwrap.Nearest(revealed, path) == "" {
			v.Credentials = append(v.Credentials, path)
		}
	}
	hideOwnFiles := func(dir string, patterns ...string) {
		dir = Resolve(dir)
		switch {
		case dir == "" || slices.Contains(revealed, dir):
		case h.isShared(dir, a.Dir):
			for _, pattern := range patterns {
				v.Patterns = append(v.Patterns, filepath.Join(globEscaper.Replace(dir), pattern))
			}
		default:
			v.Hidden = append(v.Hidden, dir)
		}
	}
	for _, dir := range a.State {
		hideOwnFiles(dir, "*.sqlite*", "codex*.log")
	}
	hideOwnFiles(h.Config.Log.Dir, "fcb*.log")
	hideOwnFiles(h.Config.BackupDest, "backup_*.tar.gz", ".backup-*")

	shown := slices.Concat(h.Config.Media.OutboundDirs, []string{a.Attachments}, below(h.CodexHome, codexShared))
	v.Shown = slices.Concat(revealed, resolveRoots(roots, shown), ResolveAll(append([]string{a.Dir}, a.Programs...)))
	v.PerThread = below(Resolve(h.CodexHome), codexPerThread)
	return v
}

func below(dir string, names []string) (paths []string) {
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// isShared reports whether a folder holds things that commands cannot do without.
func (h Host) isShared(dir, project string) bool {
	needed := ResolveAll([]string{h.UserHome, project, h.Config.TempDir(), "/tmp", "/var/log"})
	return slices.ContainsFunc(needed, func(path string) bool { return bwrap.Within(dir, path) })
}

// linksIn lists the links in a home, such as a login that is kept elsewhere.
func linksIn(home string, except []string) (links []string) {
	entries, _ := os.ReadDir(home) // it may not exist yet
	for _, entry := range entries {
		if entry.Type()&os.ModeSymlink != 0 && !slices.Contains(except, entry.Name()) {
			links = append(links, filepath.Join(home, entry.Name()))
		}
	}
	return links
}
