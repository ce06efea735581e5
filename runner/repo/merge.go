package repo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"fcb/runner/repo/internal/git"
)

// The reasons why there can be no merge.
var (
	ErrNothingToMerge = errors.New("the branch has no new commits")
	ErrNoBase         = errors.New("the branch came from a detached HEAD, or from a branch that is gone")
)

// checkoutGrace is how long git may go on writing a merge's files after the caller has given up.
const checkoutGrace = 10 * time.Second

// Person is who asked for a commit. The zero Person is git's own identity.
type Person = git.Person

// Merged is a merge that has happened.
type Merged struct {
	Commits int    // how many of Branch's it brought
	Hash    string // the commit that it moved Base to
}

// Merge brings Branch's commits into Base, and into the tree that has Base checked out. It runs the repository's hooks.
// A repeat with the same id reports the same merge.
//
// The result is worked out aside and Base then fast-forwards to it, so nothing has changed after a [*ConflictError],
// an [*OverwriteError], [ErrUnfinished] or a hook's refusal.
func (w Worktree) Merge(ctx context.Context, id string, by Person) (Merged, error) {
	g, err := w.Project.Git().Locked(ctx)
	if err != nil {
		return Merged{}, err
	}
	defer g.Lock.Release()

	m := merge{Worktree: w}
	m.from, err = w.base(ctx)
	if err != nil {
		return Merged{}, err
	}
	m.into, err = w.Project.treeOn(ctx, w.Base)
	if err != nil {
		return Merged{}, err
	}
	m.git = g
	if m.into.Root != "" {
		m.git = m.into.Git().Trusted()
		m.git.Lock = g.Lock
	}
	if merged, err := m.recall(ctx, id); merged.Hash != "" || err != nil {
		return merged, err
	}
	if w.Project.rebasing(w.Base) || m.into.Root != "" && m.into.Unfinished() {
		return Merged{}, ErrUnfinished
	}
	tip, err := g.Resolve(ctx, git.Heads+w.Branch)
	if errors.Is(err, ErrNoCommit) {
		return Merged{}, ErrNothingToMerge
	} else if err != nil {
		return Merged{}, err
	}
	commits, err := g.Count(ctx, tip, "^"+m.from, "^"+w.Start)
	if err != nil {
		return Merged{}, err
	}
	if commits == 0 {
		return Merged{}, ErrNothingToMerge
	}
	to, err := m.prepare(ctx, tip, by)
	if err != nil {
		return Merged{}, err
	}
	if err := m.advance(ctx, id, to); err != nil {
		return Merged{}, err
	}
	return Merged{Commits: commits, Hash: to}, nil
}

// merge is one run of [Worktree.Merge].
type merge struct {
	Worktree
	from string      // Base's commit
	into Tree        // the tree that has Base checked out, if any has
	git  git.Command // trusted and locked; it runs in that tree, or else in the project
}

// recall returns the merge that the request has already made, or the zero Merged.
func (m merge) recall(ctx context.Context, id string) (Merged, error) {
	to, err := m.git.MovedBy(ctx, git.Heads+m.Base, id)
	if to == "" || err != nil {
		return Merged{}, err
	}
	out, err := m.git.Run(ctx, "rev-list", "--walk-reflogs", "-n", git.ReflogDepth, git.Heads+m.Base, "--")
	if err != nil {
		return Merged{}, err
	}
	from := m.Start
	moves := slices.Compact(strings.Fields(out))
	if i := slices.Index(moves, to); i+1 < len(moves) {
		from = moves[i+1]
	}
	// A merge commit whose first parent is where Base stood is the one that Merge made.
	tip := to
	if parents, _ := m.git.Run(ctx, "rev-parse", to+"^@"); strings.HasPrefix(parents, from+"\n") {
		tip = to + "^2"
	}
	commits, err := m.git.Count(ctx, tip, "^"+from, "^"+m.Start)
	return Merged{Commits: commits, Hash: to}, err
}

// prepare returns the commit that Base can fast-forward to: tip, or a new merge commit.
func (m merge) prepare(ctx context.Context, tip string, by Person) (string, error) {
	behind, err := m.git.Count(ctx, m.from, "^"+tip)
	if err != nil {
		return "", err
	}
	if behind == 0 {
		return tip, m.checkTree(ctx, tip)
	}
	scratch, err := m.Project.Git().Scratch()
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	tree, err := m.git.MergeTree(ctx, scratch, m.from, tip)
	if err != nil {
		return "", err
	}
	if !tree.Clean {
		return "", &ConflictError{Files: tree.Conflicts()}
	}
	if err := m.checkTree(ctx, tree.Hash); err != nil {
		return "", err
	}
	return m.commit(ctx, scratch, tree.Hash, tip, by)
}

func (m merge) checkTree(ctx context.Context, to string) error {
	if m.into.Root == "" {
		return nil
	}
	return checkOverwrites(ctx, m.git, m.from, git.MergedTree{Hash: to})
}

// commit makes the merge commit on no branch. The hooks that git merge would run find the result in an index of their own.
func (m merge) commit(ctx context.Context, scratch, tree, tip string, by Person) (string, error) {
	file := filepath.Join(scratch, "MERGE_MSG")
	if err := os.WriteFile(file, []byte(mergeMessage(m.Branch, m.Base)), 0o600); err != nil {
		return "", err
	}
	g, err := m.git.As(ctx, by).WithIndexOf(ctx, tree, scratch)
	if err != nil {
		return "", err
	}
	for _, hook := range [][]string{{"pre-merge-commit"}, {"prepare-commit-msg", file, "merge"}, {"commit-msg", file}} {
		if err := g.Hook(ctx, hook[0], hook[1:]...); err != nil {
			return "", err
		}
	}
	args := []string{"commit-tree", "-p", m.from, "-p", tip, "-F", file}
	if sign, _ := g.Run(ctx, "config", "--type=bool", "commit.gpgSign"); sign == "true" { // it fails if unset
		args = append(args, "--gpg-sign")
	}
	return g.Run(ctx, append(args, tree)...)
}

func mergeMessage(branch, into string) string {
	return fmt.Sprintf("Merge branch '%s' into %s\n", branch, into)
}

// advance moves Base to a descendant, and the tree with it.
func (m merge) advance(ctx context.Context, id, to string) error {
	// Hooks take time, in which a person may have switched branches.
	now, err := m.Project.treeOn(ctx, m.Base)
	if err != nil {
		return err
	}
	if now.Root != m.into.Root {
		return fmt.Errorf("a working tree was switched to or from %s during the merge: try again", m.Base)
	}
	ref := git.Heads + m.Base
	if m.into.Root == "" {
		_, err := m.git.Run(ctx, "update-ref", "-m", git.Action(id)+": merge "+m.Branch, ref, to, m.from)
		return err
	}
	// git writes the files before it moves the branch, so learn first whether a hook or a lock file forbids that.
	rehearsal := fmt.Sprintf("start\nupdate %s %s %s\nprepare\nabort\n", ref, to, m.from)
	if _, err := m.git.WithInput(rehearsal).Run(ctx, "update-ref", "--stdin"); err != nil {
		return err
	}
	patient, cancel := withGrace(ctx)
	defer cancel()
	// It is quiet, because printing to an fcb that was killed would kill git too.
	_, err = m.git.ForRequest(id).WithConfig("branch."+m.Base+".mergeOptions=").
		Run(patient, "merge", "--ff-only", "--quiet", "--no-stat", "--no-autostash", "--no-overwrite-ignore", to)
	if err != nil {
		// It may have been stopped in the post-merge hook.
		if tip, _ := m.git.Resolve(context.WithoutCancel(ctx), ref); tip == to {
			return nil
		}
	}
	return err
}

// withGrace returns a context that ends a little after ctx, so that git is not stopped with half of the files written.
func withGrace(ctx context.Context) (context.Context, func()) {
	patient, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(checkoutGrace, cancel) })
	return patient, func() {
		stop()
		cancel()
	}
}

// base returns the commit that Base is at now.
func (w Worktree) base(ctx context.Context) (string, error) {
	commit, err := w.Project.Git().Quiet().Resolve(ctx, git.Heads+w.Base)
	if w.Base == "" || errors.Is(err, ErrNoCommit) {
		return "", ErrNoBase
	}
	return commit, err
}
