package repo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"fcb/runner/repo/internal/folder"
	"fcb/runner/repo/internal/git"
)

// ErrNoWorktree says that a worktree was never made, is half made, or is gone. [Worktree.Create] mends all three.
var ErrNoWorktree = errors.New("the worktree is not there")

// Worktree is a branch of a project, with a working tree of its own.
type Worktree struct {
	Project Tree
	Root    string // absolute
	Branch  string
	Base    string // the branch that it came from, or "" if HEAD was detached
	Start   string // the commit that it came from
}

// Tree returns the worktree's tree, whose Dir is the same subfolder as the project's. It starts no process,
// and does not read the worktree's .git file, which a command may have replaced.
func (w Worktree) Tree() (Tree, error) {
	tree, ok := w.registered()
	if !ok || !tree.filled() {
		return Tree{}, ErrNoWorktree
	}
	tree.Dir = filepath.Join(tree.Root, w.Project.Subfolder())
	dir, err := folder.Open(tree.Root, tree.Subfolder())
	if errors.Is(err, fs.ErrNotExist) {
		return Tree{}, ErrNoWorktree
	} else if err != nil {
		return Tree{}, err
	}
	return tree, dir.Close()
}

// Create makes the worktree, and Branch at Start unless it exists. It finishes one that is half made,
// checks out again one whose folder was deleted, and leaves a complete one as it is.
// No hook or filter runs, so Git LFS files are pointers, and submodules are empty.
func (w Worktree) Create(ctx context.Context) error {
	if !filepath.IsAbs(w.Root) {
		return fmt.Errorf("the worktree's path %q is not absolute", w.Root)
	}
	if err := os.MkdirAll(filepath.Dir(w.Root), 0o700); err != nil {
		return err
	}
	tree, err := w.register(ctx)
	if err != nil {
		return err
	}
	if err := tree.fill(ctx); err != nil {
		return err
	}
	// The project's own folder may be in no commit.
	root, err := os.OpenRoot(tree.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.MkdirAll(w.Project.Subfolder(), 0o777)
}

// register makes git's record of the worktree, unless there is a sound one.
func (w Worktree) register(ctx context.Context) (Tree, error) {
	g, err := w.Project.lockWorktrees(ctx)
	if err != nil {
		return Tree{}, err
	}
	defer g.Lock.Release()

	if tree, ok := w.registered(); ok {
		if !tree.halfMade() {
			return tree, nil
		}
		probe := tree.Git().Quiet()
		probe.Dir = tree.GitDir // the folder may be missing
		_, err := probe.Resolve(ctx, "HEAD")
		if _, broken := errors.AsType[*git.Error](err); !broken && !errors.Is(err, ErrNoCommit) {
			return tree, err
		}
		if err := errors.Join(os.RemoveAll(filepath.Join(tree.Root, ".git")), os.RemoveAll(tree.GitDir)); err != nil {
			return Tree{}, err
		}
	}
	if err := w.checkVacant(); err != nil {
		return Tree{}, err
	}
	_ = os.Remove(filepath.Join(w.Project.CommonDir, git.Heads, w.Branch+".lock")) // of a git that was killed while it made the branch
	add := []string{"worktree", "add", "--quiet", "--no-checkout", "--lock"}
	_, err = g.Run(ctx, slices.Concat(add, []string{"--no-track", "-b", w.Branch, "--", w.Root, w.Start})...)
	if err != nil {
		// Looking for the branch first would cost every new worktree a process.
		if _, missing := g.Resolve(ctx, git.Heads+w.Branch); missing == nil {
			_, err = g.Run(ctx, slices.Concat(add, []string{"--", w.Root, w.Branch})...)
		}
	}
	if err != nil {
		return Tree{}, err
	}
	tree, ok := w.registered()
	if !ok {
		return Tree{}, ErrNoWorktree
	}
	return tree, nil
}

// fill checks out the files of a linked tree that does not have them yet.
func (t Tree) fill(ctx context.Context) error {
	lock, err := git.LockDir(ctx, t.GitDir)
	if err != nil {
		return err
	}
	defer lock.Release()
	if t.filled() {
		return nil
	}
	// The tree counts as half made from before its folder appears until git writes the index, which it does last.
	locked := filepath.Join(t.GitDir, "locked")
	if err := os.WriteFile(locked, []byte("initializing\n"), 0o666); err != nil {
		return err
	}
	for _, name := range []string{"index", "index.lock", "HEAD.lock", "ORIG_HEAD.lock"} {
		if err := os.RemoveAll(filepath.Join(t.GitDir, name)); err != nil {
			return err
		}
	}
	if !isFolder(t.Root) {
		if err := os.Mkdir(t.Root, 0o777); err != nil {
			return err
		}
	}
	if err := os.WriteFile(filepath.Join(t.Root, ".git"), []byte("gitdir: "+t.GitDir+"\n"), 0o666); err != nil {
		return err
	}
	scratch, err := t.Git().Scratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	g, err := t.Git().Inert(ctx, scratch)
	if err != nil {
		return err
	}
	g.Lock = lock
	g = g.WithConfig("checkout.workers=0", "checkout.thresholdForParallelism=1000")
	if _, err := g.Run(ctx, "reset", "--hard", "--quiet", "--no-recurse-submodules"); err != nil {
		return err
	}
	return os.Remove(locked)
}

func (t Tree) filled() bool { return isFolder(t.Root) && !t.halfMade() }

func (t Tree) halfMade() bool {
	return folder.Exists(filepath.Join(t.GitDir, "locked")) && !folder.Exists(filepath.Join(t.GitDir, "index"))
}

// checkVacant guards files at Root of which git has no record, since nothing can tell whether they are committed.
func (w Worktree) checkVacant() error {
	if !folder.Exists(w.Root) {
		return nil
	}
	if isFolder(w.Root) {
		if entries, err := os.ReadDir(w.Root); err != nil || len(entries) == 0 {
			return err
		}
	}
	return fmt.Errorf("%s is not a worktree of %s: move it away", w.Root, w.Project.Root)
}

// lockWorktrees returns a git that holds the lock on the list of worktrees, since git fails on an entry that
// another is still writing. It is not the repository's lock, so that no new worktree waits for a hook.
func (t Tree) lockWorktrees(ctx context.Context) (git.Command, error) {
	dir := filepath.Join(t.CommonDir, "worktrees")
	if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return git.Command{}, err
	}
	lock, err := git.LockDir(ctx, dir)
	g := t.Git().Quiet()
	g.Lock = lock
	return g, err
}

// registered returns the tree that the repository has on record at Root, whether or not its folder exists.
func (w Worktree) registered() (Tree, bool) {
	// Root itself is not resolved: a symlink in its place is not the worktree.
	root := filepath.Join(realPath(filepath.Dir(filepath.Clean(w.Root))), filepath.Base(w.Root))
	for _, tree := range w.Project.linked() {
		if tree.Root == root && root != w.Project.Root {
			return tree, true
		}
	}
	return Tree{}, false
}

// realPath resolves the symlinks in as much of a path as exists.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}

// isFolder is false for a symlink to a folder.
func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
