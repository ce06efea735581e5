// Package snapshot records the states of a working tree in private, and can show, undo or commit what lies between two.
//
// A scan (take.go) walks the tree, and reads the files that git's index does not vouch for into a store (store.go),
// which borrows all other content from the repository. A snapshot is a list of entries (manifest.go). A diff,
// an undo (undo.go plans, apply.go writes) and a commit all start from the deltas between two lists (change.go).
package snapshot

import (
	"context"
	"path/filepath"

	"fcb/runner/repo"
	"fcb/runner/repo/internal/git"
)

// What a snapshot keeps. Anything beyond is Unkept.
const (
	maxFileSize        = 16 << 20  // bytes in one file
	maxUntrackedFolder = 5_000     // names below a folder that has no tracked file
	maxUntrackedFiles  = 20_000    // untracked files in all
	maxUntrackedBytes  = 256 << 20 // their bytes
)

// ID names a snapshot, which is a state of a working tree.
type ID string

// Change leads from one state of a working tree to another.
type Change struct{ Before, After ID }

// Stores has a store of snapshots for each tree, outside its repository.
// Goroutines and processes may share one folder.
type Stores struct{ dir string }

// NewStores keeps snapshots in dir, which sandboxed commands must not be able to read or write.
func NewStores(dir string) *Stores {
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	return &Stores{dir}
}

// History is the snapshots of one tree, and what can be done with them.
// Its paths are relative to the tree's Dir, and it sees only what lies below.
type History struct {
	stores  *Stores
	tree    repo.Tree
	secrets []string // the absolute paths that are hidden
}

// Of returns the history of a tree. Hidden are the absolute paths of files and
// folders in the tree that no snapshot, diff, undo or commit reads, shows or touches.
func (s *Stores) Of(tree repo.Tree, hidden []string) History {
	return History{s, tree, append([]string{s.dir}, hidden...)}
}

// at returns the history of another tree, with the same files hidden.
func (h History) at(tree repo.Tree) History {
	h.tree = tree
	return h
}

// whole returns the history of the whole tree, of which Dir may be a part.
func (h History) whole(ctx context.Context) (History, error) {
	if h.tree.Dir == h.tree.Root {
		return h, nil
	}
	// This refuses a Dir that the repository ignores, and so has nothing to do with.
	_, err := withStore(ctx, h, func(s *store) (index, error) { return s.readIndex(ctx) })
	h.tree.Dir = h.tree.Root
	return h, err
}

// fromRoot makes a path that is relative to Root relative to Dir.
func (h History) fromRoot(path string) string {
	path, _ = filepath.Rel(h.tree.Subfolder(), path) // both are below Root
	return path
}

// hidden returns the hidden paths below Dir, both as they are named and as symlinks resolve them.
func (h History) hidden() pathSet {
	hidden := pathSet{}
	for _, secret := range h.secrets {
		parent, _ := filepath.EvalSymlinks(filepath.Dir(secret))
		target, _ := filepath.EvalSymlinks(secret)
		for _, name := range []string{secret, filepath.Join(parent, filepath.Base(secret)), target} {
			if inside, err := local(h.tree, name); err == nil && filepath.IsAbs(name) && inside != "." {
				hidden[inside] = true
			}
		}
	}
	return hidden
}

// gitInDir is the quiet git, with paths relative to Dir.
func gitInDir(t repo.Tree) git.Command {
	g := t.Git().Quiet()
	g.Dir = t.Dir
	return g
}
