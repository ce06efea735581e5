package sandbox

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fcb/runner/config"
)

// tree is a scratch folder.
type tree string

// newTree makes files, and links for entries of the form "name -> target".
func newTree(t *testing.T, entries ...string) tree {
	root := tree(Resolve(t.TempDir()))
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, " -> ")
		err := os.MkdirAll(filepath.Dir(root.path(name)), 0o700)
		if err == nil && isLink {
			err = os.Symlink(target, root.path(name))
		} else if err == nil {
			err = os.WriteFile(root.path(name), nil, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func (r tree) path(name string) string {
	if name == "" {
		return ""
	}
	return filepath.Join(string(r), name)
}

func (r tree) paths(names ...string) []string { return below(string(r), names) }

func wantPaths(t *testing.T, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDeniedGoesAroundWhatIsShown(t *testing.T) {
	root := newTree(t, "home/db", "home/in/own/a", "home/in/other/b", "home/work/key", "home/work/code", "home/link -> /usr", "ssh/id", "both/c", "app/[id]/d")
	v := View{
		Hidden:      root.paths("home", "home/in/other/b", "home/work/key", "missing", "both", "app/[id]"),
		Credentials: root.paths("ssh"),
		Shown:       root.paths("home/in/own", "home/work", "both"),
	}
	always := root.paths("app", "both", "home/db", "home/in/other", "home/work/key")
	wantPaths(t, Denied(v, true), always)
	wantPaths(t, Denied(v, false), append(always, root.path("ssh")))
}

func TestPinnedOpensNothing(t *testing.T) {
	denied := []string{"/p/a/b/key", "/p/key", "/p/.git/x/key", "/q/a/key"}
	wantPaths(t, Pinned(denied, []string{"/p"}), []string{"/p/a/b", "/p/a"})
}

func TestSiblingsMatchAllAttachmentsButOnesOwn(t *testing.T) {
	patterns := Siblings("/in*/0a3f")
	for path, want := range map[string]bool{
		"/in*/0a3f/r/file": false, "/in*/1a3f/r/file": true, "/in*/0a3e/r/file": true, "/in*/0b00/r/file": true, "/inside/1a3f/r/file": false,
	} {
		got := slices.ContainsFunc(patterns, func(pattern string) bool { ok, _ := filepath.Match(pattern, path); return ok })
		if got != want {
			t.Errorf("%s is matched: %v", path, got)
		}
	}
}

func TestExposed(t *testing.T) {
	root := newTree(t, "user/fcb/bridge.json", "user/fcb/work/a", "user/fcb-too/a", "codex/a", "opt/codex",
		"bin/codex -> ../hop/codex", "hop/codex -> ../opt/codex", "alias -> user")
	h := Host{Config: config.Default(root.path("user/fcb")), CodexHome: root.path("codex")}
	for writable, want := range map[string]string{
		"user": "user/fcb", "alias": "user/fcb", "user/fcb": "user/fcb", "codex": "codex",
		"bin": "bin/codex", "hop": "bin/codex", "opt": "bin/codex",
		"user/fcb/work": "", "user/fcb-too": "",
	} {
		if got := h.Exposed(root.paths(writable), root.path("bin/codex"), ""); got != root.path(want) {
			t.Errorf("writing %s exposes %q, want %q", writable, got, want)
		}
	}
}

func TestLinkedInstructions(t *testing.T) {
	root := newTree(t, "home/key", "home/shown/notes", "plain/AGENTS.md", "inside/README", "inside/AGENTS.md -> README",
		"shown/AGENTS.md -> ../home/shown/notes", "loop/AGENTS.md -> AGENTS.md",
		"direct/AGENTS.md -> ../home/key", "direct/below/a", "override/AGENTS.override.md -> ../direct/AGENTS.md",
		"later/AGENTS.md -> ../home/not-yet", "named/docs -> ../home", "proc/AGENTS.md -> /proc/self/environ")
	v := View{Hidden: root.paths("home"), Shown: root.paths("home/shown")}
	for dir, want := range map[string]string{
		"plain": "", "inside": "", "shown": "", "loop": "",
		"direct": "direct/AGENTS.md", "direct/below": "direct/AGENTS.md", "override": "override/AGENTS.override.md",
		"later": "later/AGENTS.md", "named": "named/docs/key", "proc": "proc/AGENTS.md",
	} {
		if got := LinkedInstructions(v, Instructions(root.path(dir), []string{"docs/key"})); got != root.path(want) {
			t.Errorf("in %s: got %q, want %q", dir, got, want)
		}
	}
}

func TestRevealFollowsOnlyTheUsersOwnLinks(t *testing.T) {
	root := newTree(t, "user/.ssh/id", "user/shop/build -> ../.ssh", "dotfiles/gh/hosts", "user/.config -> ../dotfiles")
	h := Host{Config: config.Default(root.path("fcb")), UserHome: root.path("user"), CodexHome: root.path("codex")}
	v := h.View(Access{Dir: root.path("user/shop"), Reveal: root.paths("user/shop/build", "user/.config")})
	if !v.Hides(root.path("user/.ssh/id")) || v.Hides(root.path("dotfiles/gh/hosts")) {
		t.Errorf("hidden credentials: %q", v.Credentials)
	}
}

func TestAFailedInstallLeavesTheShimAsItWas(t *testing.T) {
	root := newTree(t, "codex/bwrap")
	h := Host{Config: config.Default(root.path("fcb")), UserHome: root.path("user"), CodexHome: root.path("codex-home")}
	shim, path := &Shim{dirs: root.paths("shim"), hides: map[string][]string{}}, root.path("shim/bwrap")
	install := func(codex string) error { return shim.Install(t.Context(), h, root.path(codex), root.paths("codex")) }
	if err := errors.Join(os.Chmod(root.path("codex/bwrap"), 0o700), install("codex/first")); err != nil {
		t.Fatal(err)
	}
	before, err := os.ReadFile(path)
	if err := errors.Join(err, os.Symlink("nowhere/file", path+".new")); err != nil { // a write fails there, as on a full disk
		t.Fatal(err)
	}
	if install("codex/second") == nil {
		t.Fatal("the write did not fail")
	}
	if after, err := os.ReadFile(path); !bytes.Equal(after, before) {
		t.Errorf("the shim is now %q, %v", after, err)
	}
}

func TestOnlyAFolderThatExistsIsCalledAnothers(t *testing.T) {
	root := newTree(t, "file")
	for name, another := range map[string]bool{"file": true, "missing/shim": false} {
		err := makeOwnFolder(root.path(name))
		if err == nil || strings.Contains(err.Error(), "not this user's own") != another {
			t.Errorf("%s: %v", name, err)
		}
	}
}
