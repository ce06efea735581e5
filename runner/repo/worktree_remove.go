package repo

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"fcb/runner/repo/internal/git"
)

// Remove removes the worktree with all that is in it, committed or not, and Branch too if Base contains it.
func (w Worktree) Remove(ctx context.Context) error {
	// The folder goes aside first, so that a kill leaves none that looks as if its files had been deleted.
	aside := filepath.Clean(w.Root) + ".removed"
	if err := removeAll(aside); err != nil {
		return err
	}
	if err := w.unregister(ctx, aside); err != nil {
		return err
	}
	return removeAll(aside)
}

func (w Worktree) unregister(ctx context.Context, aside string) error {
	g, err := w.Project.lockWorktrees(ctx)
	if err != nil {
		return err
	}
	defer g.Lock.Release()

	tree, ok := w.registered()
	if !ok {
		if err := w.checkVacant(); err != nil {
			return err
		}
	}
	if err := os.Rename(w.Root, aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if ok {
		if err := os.RemoveAll(tree.GitDir); err != nil {
			return err
		}
	}
	if w.Base == "" || w.Base == w.Branch {
		return nil
	}
	// Either may refuse, for a branch that is gone, unmerged or checked out elsewhere. It then stays as it is.
	_, err = g.Run(ctx, "merge-base", "--is-ancestor", git.Heads+w.Branch, git.Heads+w.Base)
	if err == nil {
		_, err = g.Run(ctx, "branch", "--delete", "--force", "--", w.Branch)
	}
	if _, refused := errors.AsType[*git.Error](err); refused {
		return nil
	}
	return err
}

// removeAll is [os.RemoveAll] that copes with read-only folders, such as those of Go's module cache.
func removeAll(dir string) error {
	if err := os.RemoveAll(dir); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	root, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer root.Close()
	// Whatever fails here makes the second removal fail.
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = root.Chmod(filepath.Base(dir)+strings.TrimPrefix(name, dir), 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
