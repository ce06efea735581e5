package snapshot_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"fcb/runner/repo"
	"fcb/runner/repo/repotest"
	"fcb/runner/repo/snapshot"
)

func TestAnIgnoredFolderIsNoRepository(t *testing.T) {
	p := newProject(t, files{".gitignore": "out/\n"})
	p.Write("out/deep/a", "a")
	p.workIn("out/deep")
	_, err := p.Take(p.ctx)
	p.fails(err, repo.ErrNotRepository)
	_, err = p.History.Commit(p.ctx, snapshot.CommitRequest{Message: "m", All: true})
	p.fails(err, repo.ErrNotRepository)
}

func TestWithoutGit(t *testing.T) {
	p := newProject(t, nil)
	t.Setenv("PATH", t.TempDir())
	p.workIn(".")
	_, err := p.Take(p.ctx)
	p.fails(err, repo.ErrNoGit)
}

func TestEqualContentIsAnEqualSnapshot(t *testing.T) {
	p := newProject(t, files{"a": "one", ".gitignore": "*.log\n"})
	p.Write("new", "new")
	p.settle()
	first := p.take()
	p.Write("a", "two") // of the same size, and at once
	p.equal("an edit goes unnoticed", p.take() == first, false)
	p.Write("a", "one")
	p.Write("x.log", "ignored")
	p.ok(syscall.Mkfifo(p.Path("pipe"), 0o600))
	p.Commit("more")
	p.equal("snapshot", p.take(), first)
}

func TestEveryFormOfRepository(t *testing.T) {
	for name, prepare := range map[string]func(*project){
		"split index":      func(p *project) { p.Git("update-index", "--split-index") },
		"compressed index": func(p *project) { p.Git("update-index", "--index-version", "4") },
		"assume unchanged": func(p *project) { p.Git("update-index", "--assume-unchanged", "d/a") },
		"sparse":           func(p *project) { p.Git("sparse-checkout", "set", "--cone", "--sparse-index", "d") },
		"no commit":        func(p *project) { p.Remove(".git"); p.Git("init", "--quiet") },
		"sha256": func(p *project) {
			p.Remove(".git")
			p.Git("init", "--quiet", "--object-format=sha256")
			p.Commit("start")
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, files{"d/a": "old\n", "e/b": "b\n"})
			p.settle()
			prepare(p)
			c := p.writes("d/a", "new\n")
			p.equal("diff", edited(p.diff(c, "")), []string{"-old", "+new"})
			p.equal("a file is taken for deleted", strings.Contains(p.diffSince(""), "-b"), false)
			p.undo(c)
			p.equal("content", p.Read("d/a"), "old\n")
		})
	}
}

func TestTheRepositoryIsNotWritten(t *testing.T) {
	p := newProject(t, files{"a": numbered(), "b": "b", ".gitattributes": "* text=auto\n"})
	p.settle()
	p.Write("b", "b") // git status would refresh this one
	before := p.describe(p.Path(".git"), true)
	c := p.turn(func() { p.Write("a", numbered("1 turn")); p.Write("copy", "b") })
	p.Write("a", numbered("1 turn", "9 person"))
	p.diff(c, "")
	p.diffSince("")
	p.uncommitted()
	p.undo(c)
	p.equal(".git", p.describe(p.Path(".git"), true), before)
}

func TestIgnoredFilesAreLeftAlone(t *testing.T) {
	p := newProject(t, files{".gitignore": ".env\nbuild/\n*.log\n!keep.log\n"})
	for _, name := range []string{".env", "build/out", "notes", "forced.log", "venv/lib"} {
		p.Write(name, "mine")
	}
	p.Write("venv/.gitignore", "*\n")
	p.Git("add", "--force", "forced.log")
	c := p.turn(func() {
		p.Write(".gitignore", "notes\n")
		p.Remove("venv/.gitignore")
		p.Write("forced.log", "turn")
		p.Write("keep.log", "turn")
	})
	p.equal("files", p.changed(c), []string{".gitignore", "forced.log", "keep.log"})
	redo := p.undo(c)
	p.undo(redo)
	for _, name := range []string{".env", "build/out", "notes", "venv/lib"} {
		p.equal(name, p.Read(name), "mine")
	}
}

func TestHiddenFiles(t *testing.T) {
	p := newProject(t, files{"key": "secret", "a": "a\n"})
	p.Write("private/deep/token", "secret")
	earlier := p.writes("key", "secret too")
	p.workIn(".", "key", "private/deep")
	p.equal("files of an earlier change", p.changed(earlier), []string(nil))
	c := p.turn(func() {
		p.Write("key", "secret 2")
		p.Write("private/deep/other", "secret")
		p.Write("a", "b\n")
	})
	p.equal("files", p.changed(c), []string{"a"})
	p.equal("diff", edited(p.diffSince("")), []string{"-a", "+b"})
	p.equal("uncommitted", p.uncommitted(), []string{"a"})
	p.Git("add", "key")
	p.equal("committed", p.commit(snapshot.CommitRequest{All: true}).Files, []string{"a"})
	p.undo(c)
	p.equal("status", p.Status(), " M a\nM  key\n?? private/deep/other\n?? private/deep/token")
}

func TestWhatIsNotKept(t *testing.T) {
	p := newProject(t, files{"a": "a", "big": "small at first"})
	c := p.turn(func() {
		p.Write("a", "b")
		p.ok(os.Truncate(p.Path("big"), largestKept+1))
		repotest.Init(t, p.Path("nested"), files{"n": "n"})
		p.Write("modules/x", "")
		for i := range mostUntrackedNames {
			p.ok(os.Link(p.Path("modules/x"), p.Path(fmt.Sprint("modules/", i))))
		}
	})
	p.equal("files", p.changed(c), []string{"a", "big*", "modules*", "nested*"})
	p.equal("one-line entries", strings.Count(p.diff(c, ""), "Binary files"), 3)
	p.undo(c)
	p.equal("left by undo", p.uncommitted(), []string{"big", "modules", "nested"})
	p.equal("files of an edit inside", p.changed(p.writes("nested/n", "edited")), []string{"nested*"})

	c = p.turn(func() { p.Remove("nested/.git") })
	p.undo(c)
	p.equal("a file that has only come into sight", p.Read("nested/n"), "edited")
}

func TestTakesAtOnce(t *testing.T) {
	p := newProject(t, files{"a": "a"})
	p.Write("b", "b")
	var group errgroup.Group
	taken := make([]snapshot.ID, 4)
	for i := range taken {
		group.Go(func() (err error) {
			taken[i], err = p.Take(p.ctx)
			return err
		})
		group.Go(func() error { return p.snapshots.Expire(p.ctx, nil) })
	}
	p.ok(group.Wait())
	for _, s := range taken {
		p.equal("snapshot", s, p.take())
	}
}

func TestExpire(t *testing.T) {
	p := newProject(t, files{"a": "0\n"})
	dropped, kept := p.writes("a", "1\n"), p.turn(func() { p.Write("a", "2\n") })
	p.writes("a", "3\n")
	p.ok(p.snapshots.Expire(p.ctx, nil))
	p.equal("a recent change", p.changed(dropped), []string{"a"})

	stored := func() []string {
		names, err := filepath.Glob(filepath.Join(p.home, "*/objects/??/*"))
		p.ok(err)
		return names
	}
	manifests, _ := filepath.Glob(filepath.Join(p.home, "*/snapshots/*"))
	for _, name := range manifests {
		p.ok(os.Chtimes(name, time.Time{}, time.Now().Add(-2*time.Hour)))
	}
	p.ok(p.snapshots.Expire(p.ctx, []snapshot.ID{kept.Before, kept.After}))
	p.equal("blobs", len(stored()), 2)
	p.equal("a kept change", edited(p.diff(kept, "")), []string{"-1", "+2"})
	_, err := p.Files(p.ctx, dropped)
	p.fails(err, snapshot.ErrExpired)
	p.undo(p.writes("a", "4\n"))
	p.equal("a file whose blob had expired", p.Read("a"), "3\n")

	p.Remove(".")
	p.ok(p.snapshots.Expire(p.ctx, nil))
	p.equal("blobs of a tree that is gone", stored(), []string(nil))
}

func TestSnapshotsAndGitGC(t *testing.T) {
	p := newProject(t, files{"a": "committed\n"})
	c := p.writes("a", "turn\n")
	p.Git("checkout", "--quiet", "--orphan", "other")
	p.Commit("other")
	p.Git("gc", "--quiet", "--prune=now")
	p.equal("diff", edited(p.diff(c, "")), []string{"-committed", "+turn"})

	p.Git("branch", "--delete", "--force", "main")
	p.Git("reflog", "expire", "--expire=now", "--all")
	p.Git("gc", "--quiet", "--prune=now")
	_, err := p.Diff(p.ctx, c, "", 1000)
	p.fails(err, snapshot.ErrExpired)
	p.fails(p.Apply(p.ctx, p.plan(c)), snapshot.ErrExpired)
	p.equal("content", p.Read("a"), "turn\n")
}

func TestHistoryRunsNothingThatACommandWrote(t *testing.T) {
	p := newProject(t, files{"a": numbered(), "b.dat": "b", "dir/c": "c"})
	repotest.Init(t, p.Path("sub"), files{"s": "s"})
	p.Commit("with a submodule")
	p.settle()
	outside := repotest.At(t, t.TempDir())
	outside.Write("c", "outside")
	p.Git("config", "include.path", "../settings")
	trap := p.Path("trap")
	settings := strings.ReplaceAll(`[core]
fsmonitor = TRAP
hooksPath = hooks
pager = TRAP
[diff]
external = TRAP
[diff "x"]
textconv = TRAP
command = TRAP
[filter "x"]
clean = TRAP
smudge = TRAP
[filter "y"]
process = TRAP
[merge "x"]
driver = TRAP
`, "TRAP", trap)
	c := p.turn(func() {
		for _, name := range []string{"trap", "hooks/post-index-change", "hooks/reference-transaction", "hooks/post-checkout"} {
			p.Script(name, "touch "+outside.Path("ran"))
		}
		for _, dir := range []string{"", "sub/"} {
			p.Write(dir+".gitattributes", "* filter=x diff=x merge=x\n*.dat filter=y\n")
		}
		p.Write("settings", settings)
		p.Write("sub/.git/config", settings)
		p.Write("sub/s", "t")
		p.Write("a", numbered("1 turn"))
		p.Write("b.dat", "c")
		p.Remove("dir")
		p.Symlink("dir", outside.Dir)
		p.Symlink("link", outside.Path("c"))
	})
	p.Write("a", numbered("1 turn", "9 person"))
	shown := p.diff(c, "") + p.diffSince("") + p.diff(c, "dir/c")
	p.equal("a symlink is followed", strings.Contains(shown, "+outside"), false)
	p.uncommitted()
	p.undo(c, "settings", "trap", "hooks", ".gitattributes")
	p.equal("the folder", p.Read("dir/c"), "c")
	p.equal("the file outside", outside.Read("c"), "outside")
	p.equal("something ran", outside.Exists("ran"), false)

	_, _ = p.Try("status")
	p.equal("the trap works", outside.Exists("ran"), true)
}

// BenchmarkTake reports the time of a snapshot as a share of what it may take: 1.5 times git status, and 20 ms.
func BenchmarkTake(b *testing.B) {
	for _, size := range []int{100, 50_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			start := files{".gitignore": "*.log\n"}
			for i := range size {
				start[fmt.Sprintf("src/pkg%d/file%d.go", i/25, i)] = fmt.Sprintln("package p //", i%1000)
			}
			p := newProject(b, start)
			p.settle()
			p.Write("new/a.log", "ignored")
			for _, kind := range []string{"first", "later"} {
				b.Run(kind, func(b *testing.B) {
					var status, take time.Duration
					for i := 0; b.Loop(); i++ {
						if kind == "first" {
							p.ok(os.RemoveAll(p.home))
						}
						p.Write("src/pkg0/file0.go", fmt.Sprint(i))
						began := time.Now()
						p.Git("--no-optional-locks", "status")
						between := time.Now()
						p.take()
						status, take = status+between.Sub(began), take+time.Since(between)
					}
					b.ReportMetric(float64(take)/float64(b.N), "ns/op")
					b.ReportMetric(float64(take)/float64(status), "x-status")
					b.ReportMetric(float64(take)/float64(status*3/2+time.Duration(b.N)*20*time.Millisecond), "of-budget")
				})
			}
		})
	}
}
