package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// MergedTree is the result of a merge that has touched no working tree, nor its index.
type MergedTree struct {
	Hash   string   // files with conflicts have markers in it
	Clean  bool     // a conflict over a renamed folder may name no file
	Stages []string // the sides of each conflict, as "mode hash stage\tpath"
}

// Conflicts lists the files that have one.
func (m MergedTree) Conflicts() []string {
	var files []string
	for _, stage := range m.Stages {
		_, name, _ := strings.Cut(stage, "\t")
		files = append(files, name)
	}
	return slices.Compact(files)
}

// MergeTree merges two commits. scratch is a folder from [Repo.Scratch].
func (g Command) MergeTree(ctx context.Context, scratch, ours, theirs string) (MergedTree, error) {
	if !g.atLeast(ctx, 38) {
		return g.mergeInScratch(ctx, scratch, ours, theirs)
	}
	out, err := g.List(ctx, "merge-tree", "--write-tree", "--no-messages", "-z", ours, theirs)
	if conflicted := Exited(err, 1) && len(out) > 0; err != nil && !conflicted {
		return MergedTree{}, err
	}
	return MergedTree{Hash: out[0], Clean: err == nil, Stages: out[1:]}, nil
}

// mergeInScratch is MergeTree for git before 2.38, which Ubuntu 22.04 has.
// It merges in an empty folder, where git writes only the files that change.
func (g Command) mergeInScratch(ctx context.Context, scratch, ours, theirs string) (MergedTree, error) {
	bases, err := g.Run(ctx, "merge-base", "--all", ours, theirs)
	if err != nil {
		return MergedTree{}, fmt.Errorf("finding a common commit: %w", err)
	}
	g.Dir = filepath.Join(scratch, "tree")
	if err := os.Mkdir(g.Dir, 0o700); err != nil {
		return MergedTree{}, err
	}
	g = g.WithEnv("GIT_WORK_TREE="+g.Dir).WithConfig("core.hooksPath="+os.DevNull, "core.fsmonitor=", "core.sparseCheckout=false")
	g, err = g.WithIndexOf(ctx, ours, scratch)
	if err != nil {
		return MergedTree{}, err
	}
	_, failure := g.Run(ctx, slices.Concat([]string{"merge-recursive"}, strings.Fields(bases), []string{"--", ours, theirs})...)
	m := MergedTree{Clean: failure == nil}
	m.Stages, err = g.List(ctx, "ls-files", "--unmerged", "-z")
	if err != nil {
		return MergedTree{}, err
	}
	if failure != nil && !Exited(failure, 1) {
		return MergedTree{}, failure
	}
	conflicts := g.WithFields(m.Conflicts())
	// This adds the files of ours that the merge left as they were, and fails on all others.
	_, _ = conflicts.Run(ctx, "checkout-index", "--quiet", "--stage=2", "-z", "--stdin")
	if _, err := conflicts.Run(ctx, "update-index", "--add", "--remove", "-z", "--stdin"); err != nil {
		return MergedTree{}, err
	}
	m.Hash, err = g.Run(ctx, "write-tree")
	return m, err
}

// WithIndexOf returns a git whose index is a new one in dir that holds a tree.
func (g Command) WithIndexOf(ctx context.Context, tree, dir string) (Command, error) {
	g = g.WithEnv("GIT_INDEX_FILE=" + filepath.Join(dir, "index")).WithConfig("core.splitIndex=false")
	_, err := g.Run(ctx, "read-tree", "--no-recurse-submodules", tree)
	return g, err
}

// Hook runs one of the repository's hooks, if it has that one.
func (g Command) Hook(ctx context.Context, name string, args ...string) error {
	command := []string{"hook", "run", "--ignore-missing", name, "--"}
	if !g.atLeast(ctx, 36) {
		g = g.WithConfig(`alias.hook=!f() { h=$(git rev-parse --git-path "hooks/$1"); shift; test ! -x "$h" || "$h" "$@" >&2; }; f`)
		command = []string{"hook", name}
	}
	if _, err := g.Run(ctx, append(command, args...)...); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// atLeast reports whether git is version 2.minor or later. One that does not say is taken to be.
func (g Command) atLeast(ctx context.Context, minor int) bool {
	version, _ := g.Run(ctx, "version")
	var have int
	_, err := fmt.Sscanf(version, "git version 2.%d", &have)
	return err != nil || have >= minor
}
