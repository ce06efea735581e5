package snapshot_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"fcb/runner/repo"
	"fcb/runner/repo/repotest"
	"fcb/runner/repo/snapshot"
)

// The limits of a snapshot, as the manual states them.
const (
	largestKept        = 16 << 20
	mostUntrackedNames = 5000
)

type files = map[string]string

// tester is a test, a benchmark or a property.
type tester interface {
	repotest.TB
	TempDir() string
	Context() context.Context
}

// project is a repository with its history.
type project struct {
	*repotest.Repo
	snapshot.History
	t         tester
	ctx       context.Context
	home      string
	snapshots *snapshot.Stores
}

func newProject(t tester, start files) *project {
	t.Helper()
	p := &project{Repo: repotest.New(t, start), t: t, ctx: t.Context(), home: t.TempDir()}
	p.snapshots = snapshot.NewStores(p.home)
	p.workIn(".")
	return p
}

// workIn makes the history that of a folder.
func (p *project) workIn(dir string, hidden ...string) {
	p.t.Helper()
	tree, err := repo.Find(p.Dir)
	p.ok(err)
	tree.Dir, tree.Env = p.Path(dir), repotest.Env()
	for i, name := range hidden {
		hidden[i] = p.Path(name)
	}
	p.History = p.snapshots.Of(tree, hidden)
}

func (p *project) ok(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatalf("%v", err)
	}
}

func (p *project) equal(what string, got, want any) {
	p.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		p.t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (p *project) fails(err, want error) {
	p.t.Helper()
	if !errors.Is(err, want) {
		p.t.Fatalf("got the error %v, want %v", err, want)
	}
}

func (p *project) conflicts(err error, names ...string) {
	p.t.Helper()
	conflict, ok := errors.AsType[*repo.ConflictError](err)
	if !ok {
		p.t.Fatalf("got the error %v, want a conflict in %v", err, names)
	}
	p.equal("conflicts", conflict.Files, names)
}

func (p *project) take() snapshot.ID {
	p.t.Helper()
	s, err := p.Take(p.ctx)
	p.ok(err)
	return s
}

func (p *project) turn(work func()) snapshot.Change {
	p.t.Helper()
	before := p.take()
	work()
	return snapshot.Change{Before: before, After: p.take()}
}

func (p *project) writes(name, content string) snapshot.Change {
	p.t.Helper()
	return p.turn(func() { p.Write(name, content) })
}

// changed lists the files of a change, with a star on those that are not kept.
func (p *project) changed(c snapshot.Change) []string {
	p.t.Helper()
	files, err := p.Files(p.ctx, c)
	p.ok(err)
	var names []string
	for _, f := range files {
		if f.Unkept {
			f.Path += "*"
		}
		names = append(names, f.Path)
	}
	return names
}

func (p *project) plan(c snapshot.Change, except ...string) snapshot.Change {
	p.t.Helper()
	plan, err := p.PlanUndo(p.ctx, c, except)
	p.ok(err)
	return plan
}

func (p *project) undo(c snapshot.Change, except ...string) snapshot.Change {
	p.t.Helper()
	plan := p.plan(c, except...)
	p.ok(p.Apply(p.ctx, plan))
	return plan
}

func (p *project) diff(c snapshot.Change, path string) string {
	p.t.Helper()
	patch, err := p.Diff(p.ctx, c, path, 1<<20)
	p.ok(err)
	return patch
}

func (p *project) diffSince(commit string) string {
	p.t.Helper()
	patch, err := p.DiffSince(p.ctx, commit, "", 1<<20)
	p.ok(err)
	return patch
}

func (p *project) uncommitted() []string {
	p.t.Helper()
	paths, err := p.Uncommitted(p.ctx)
	p.ok(err)
	return paths
}

func (p *project) chmod(name string, mode fs.FileMode) { p.ok(os.Chmod(p.Path(name), mode)) }

// settle makes the index vouch for every file, as it does in a tree that nobody has just written.
func (p *project) settle() {
	old := time.Now().Add(-time.Hour)
	for name := range strings.SplitSeq(strings.TrimSuffix(p.Git("ls-files", "-z"), "\x00"), "\x00") {
		_ = os.Chtimes(p.Path(name), old, old) // a link may lead nowhere
	}
	p.Git("add", "--update")
}

// contents describes all in the working tree.
func (p *project) contents() files { return p.describe(p.Dir, false) }

func (p *project) describe(top string, withTimes bool) files {
	p.t.Helper()
	all := files{}
	p.ok(filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == top {
			return err
		}
		if info.Name() == ".git" && info.IsDir() {
			return filepath.SkipDir
		}
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			content = p.Read(strings.TrimPrefix(path, p.Dir))
		}
		if withTimes {
			content += info.ModTime().String()
		}
		all[strings.TrimPrefix(path, top+"/")] = fmt.Sprintf("%v %q", info.Mode(), content)
		return nil
	}))
	return all
}

// numbered returns twelve lines, with some replaced: numbered("3 new") has that as its third.
func numbered(replaced ...string) string {
	var text strings.Builder
	for n := 1; n <= 12; n++ {
		line := fmt.Sprint(n, " ")
		if i := slices.IndexFunc(replaced, func(r string) bool { return strings.HasPrefix(r, line) }); i >= 0 {
			line = replaced[i]
		}
		text.WriteString(strings.TrimSpace(line) + "\n")
	}
	return text.String()
}

// edited returns the lines of a patch that are added or removed.
func edited(patch string) []string {
	return slices.DeleteFunc(strings.Split(patch, "\n"), func(line string) bool {
		return line == "" || line[0] != '+' && line[0] != '-' || strings.HasPrefix(line, "+++") || strings.HasPrefix(line, "---")
	})
}
