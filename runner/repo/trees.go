package repo

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fcb/runner/repo/internal/git"
)

// trees returns the repository's working trees that have their files, t first.
func (t Tree) trees() []Tree {
	others := t.linked()
	if main, ok := treeAt(filepath.Dir(t.CommonDir)); ok && main.GitDir == t.CommonDir {
		main.Env = t.Env
		others = append(others, main)
	}
	return append([]Tree{t}, slices.DeleteFunc(others, func(o Tree) bool { return o.GitDir == t.GitDir || !o.filled() })...)
}

// treeOn returns the tree that has a branch checked out, or the zero Tree.
func (t Tree) treeOn(ctx context.Context, branch string) (Tree, error) {
	for _, tree := range t.trees() {
		current, err := tree.Git().Quiet().Branch(ctx)
		if err != nil && tree.filled() { // one that has just been removed is no fault
			return Tree{}, err
		}
		if current == branch {
			return tree, nil
		}
	}
	return Tree{}, nil
}

// rebasing reports whether a branch is being rebased in some tree, whose HEAD is detached meanwhile.
func (t Tree) rebasing(branch string) bool {
	for _, tree := range t.trees() {
		for _, state := range []string{"rebase-merge", "rebase-apply"} {
			name, err := os.ReadFile(filepath.Join(tree.GitDir, state, "head-name"))
			if err == nil && strings.TrimSpace(string(name)) == git.Heads+branch {
				return true
			}
		}
	}
	return false
}

// linked returns the repository's linked trees, from its own records.
func (t Tree) linked() []Tree {
	dir := filepath.Join(t.CommonDir, "worktrees")
	entries, _ := os.ReadDir(dir) // missing until there is one
	var trees []Tree
	for _, entry := range entries {
		gitDir := filepath.Join(dir, entry.Name())
		text, err := os.ReadFile(filepath.Join(gitDir, "gitdir"))
		root, ok := strings.CutSuffix(strings.TrimSpace(string(text)), "/.git")
		if err != nil || !ok {
			continue
		}
		if !filepath.IsAbs(root) {
			root = filepath.Join(gitDir, root)
		}
		trees = append(trees, Tree{Dir: root, Root: root, GitDir: gitDir, CommonDir: t.CommonDir, Env: t.Env})
	}
	return trees
}
