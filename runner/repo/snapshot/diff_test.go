package snapshot_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"fcb/runner/repo"
	"fcb/runner/repo/repotest"
	"fcb/runner/repo/snapshot"
)

func TestDiff(t *testing.T) {
	p := newProject(t, files{"above": "a\n", "app/报表.csv": "old\n", "app/from": numbered(), "app/*": "star\n", "app/--stat": "dash\n"})
	p.workIn("app")
	c := p.turn(func() {
		p.Write("above", "b\n")
		p.Write("app/报表.csv", "new\n")
		p.Write("app/*", "star 2\n")
		p.Write("app/--stat", "dash 2\n")
		p.Write("app/img/x.png", "\x00png")
		p.ok(os.Rename(p.Path("app/from"), p.Path("app/to")))
	})
	patch := p.diff(c, "")
	for _, want := range []string{"--- a/报表.csv\n+++ b/报表.csv\n", "rename from from\nrename to to\n", "Binary files /dev/null and b/img/x.png differ\n"} {
		if !strings.Contains(patch, want) || strings.Contains(patch, "above") {
			t.Errorf("want %q and nothing from above in\n%s", want, patch)
		}
	}
	p.equal("diff since HEAD", p.diffSince(""), patch)
	p.equal("a pattern", edited(p.diff(c, "*")), []string{"-star", "+star 2"})
	p.equal("an option", edited(p.diff(c, "--stat")), []string{"-dash", "+dash 2"})
	p.equal("a folder", p.diff(c, "./img/"), p.diff(c, p.Path("app/img/x.png")))
	for _, path := range []string{"../above", p.Path("above")} {
		_, err := p.Diff(p.ctx, c, path, 1000)
		p.fails(err, snapshot.ErrOutside)
	}

	_, err := p.Diff(p.ctx, c, "", len(patch))
	p.ok(err)
	_, err = p.Diff(p.ctx, c, "", len(patch)-1)
	tooLarge, _ := errors.AsType[*snapshot.TooLargeError](err)
	p.equal("error", tooLarge, &snapshot.TooLargeError{Limit: len(patch) - 1, Files: []string{"*", "--stat", "from", "img/x.png", "to", "报表.csv"}})
}

func TestDiffSince(t *testing.T) {
	p := newProject(t, nil)
	p.Write("a", "1\n")
	p.equal("with no commit", edited(p.diffSince("")), []string{"+1"})
	first := p.Commit("first")
	p.Write("a", "2\n")
	p.Commit("second")
	p.Write("b", "3\n")
	p.equal("since the first", edited(p.diffSince(first)), []string{"-1", "+2", "+3"})
	_, err := p.DiffSince(p.ctx, "--output=x", "", 1000)
	p.fails(err, repo.ErrNoCommit)
}

func TestUncommitted(t *testing.T) {
	p := newProject(t, files{"edited": "x", "staged": "x", "gone": "x", "touched": "x", "mode": "x", ".gitignore": "*.log"})
	clean, dirty, moved := repotest.Init(t, p.Path("clean"), files{"s": "s"}), repotest.Init(t, p.Path("dirty"), files{"s": "s"}), repotest.Init(t, p.Path("moved"), files{"s": "s"})
	p.Commit("submodules")
	p.equal("at first", p.uncommitted(), []string(nil))
	clean.Write("s", "s")
	dirty.Write("new", "x")
	moved.Commit("on")
	p.Write("staged", "y")
	p.Git("add", "staged")
	for _, name := range []string{"staged", "touched", "new/file", "x.log"} {
		p.Write(name, "x")
	}
	p.Write("edited", "y")
	p.Remove("gone")
	p.Git("config", "core.fileMode", "false")
	p.chmod("mode", 0o755)
	p.equal("paths", p.uncommitted(), []string{"dirty", "edited", "gone", "moved", "new/file", "staged"})
}

func TestAllUncommittedSeesAboveDir(t *testing.T) {
	p := newProject(t, files{"app/a": "a", "above": "a"})
	p.workIn("app")
	p.Write("app/a", "b")
	p.Write("above", "b")
	p.equal("below", p.uncommitted(), []string{"a"})
	all, err := p.AllUncommitted(p.ctx)
	p.ok(err)
	p.equal("all", all, []string{"../above", "a"})
	p.equal("committed", p.commit(snapshot.CommitRequest{All: true}).Files, all)
}

func TestATouchedLargeOrLFSFileIsNotUncommitted(t *testing.T) {
	const content = "weights"
	pointer := fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize 7\n", sha256.Sum256([]byte(content)))
	large := strings.Repeat("x", largestKept+1)
	p := newProject(t, files{".gitattributes": "model filter=lfs\n", "model": pointer, "large": large})
	p.Write("model", content)
	p.ok(os.Chtimes(p.Path("large"), time.Time{}, time.Now().Add(-time.Hour)))
	p.equal("touched", p.uncommitted(), []string(nil))
	p.Write("model", strings.ToUpper(content))
	p.Write("large", "y"+large[1:])
	p.equal("edited", p.uncommitted(), []string{"large", "model"})
}
