package snapshot_test

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"fcb/runner/repo"
	"fcb/runner/repo/internal/git"
	"fcb/runner/repo/repotest"
	"fcb/runner/repo/snapshot"
)

func (p *project) tryCommit(req snapshot.CommitRequest) (snapshot.Commit, error) {
	req.Message = cmp.Or(req.Message, "message")
	return p.History.Commit(p.ctx, req)
}

func (p *project) commit(req snapshot.CommitRequest) snapshot.Commit {
	p.t.Helper()
	made, err := p.tryCommit(req)
	p.ok(err)
	return made
}

// Commit is a person's.
func (p *project) Commit(message string) string { return p.Repo.Commit(message) }

func only(changes ...snapshot.Change) snapshot.CommitRequest {
	return snapshot.CommitRequest{Changes: changes}
}

func TestCommitTakesOnlyTheChanges(t *testing.T) {
	p := newProject(t, files{"app/a": numbered(), "app/gone": "x", "app/swap": "x", "app/theirs": "x", "app/except": "x", "above": "x"})
	p.workIn("app")
	p.Write("app/a", numbered("1 staged"))
	p.Write("above", "staged")
	p.Git("add", "--all")
	first := p.turn(func() {
		p.Write("app/a", numbered("1 staged", "5 turn"))
		p.Script("app/新", "true")
		p.Write("app/except", "y")
		p.Write("app/dropped", "y")
		p.Remove("app/gone")
		p.Remove("app/swap")
		p.Write("app/swap/in", "y")
	})
	p.Write("app/a", numbered("1 staged", "5 turn", "12 unstaged"))
	p.Write("app/theirs", "y")
	p.Remove("app/dropped")
	second := p.writes("app/a", numbered("1 staged", "5 turn", "8 turn", "12 unstaged"))
	undone := p.writes("app/undone", "y")
	req := only(first, second, undone, p.undo(undone))
	req.Except = []string{"except"}
	tree := p.contents()

	made := p.commit(req)
	p.equal("commit", made, snapshot.Commit{Hash: p.Git("rev-parse", "HEAD"), Subject: "message", Branch: "main", Files: []string{"a", "gone", "swap", "swap/in", "新"}})
	p.equal("committed", p.Git("show", "HEAD:app/a")+"\n", numbered("5 turn", "8 turn"))
	p.equal("staged", p.Git("show", ":app/a")+"\n", numbered("1 staged", "5 turn", "8 turn"))
	p.equal("status", p.Status(), "M  above\nMM app/a\n M app/except\n M app/theirs")
	p.equal("tree", p.contents(), tree)
	_, err := p.tryCommit(req)
	p.fails(err, snapshot.ErrNothing)
}

func TestCommitLeavesNoStaleIndexEntry(t *testing.T) {
	p := newProject(t, files{"a": numbered()})
	first := p.turn(func() { p.Write("a", numbered("5 first")); p.Write("new", "new") })
	p.Git("add", "a")
	p.Git("add", "--intent-to-add", "new")
	p.commit(only(first, p.writes("a", numbered("5 second"))))
	p.equal("status", p.Status(), "")
}

func TestCommitRefusesAnotherUsersRepository(t *testing.T) {
	p := newProject(t, files{"a": "a"})
	p.Write("a", "b")
	if err := os.Chown(p.Path(".git"), os.Geteuid()+1, -1); err != nil {
		t.Skip("only root can give a folder away")
	}
	if _, err := p.Try("status"); err == nil {
		t.Skip("this git trusts every owner")
	}
	_, err := p.tryCommit(snapshot.CommitRequest{All: true})
	p.equal("the error names the remedy", err != nil && strings.Contains(err.Error(), "safe.directory"), true)
}

func TestCommitRefusesLinesThatCannotBeToldApart(t *testing.T) {
	p := newProject(t, files{"before": numbered(), "after": numbered(), "fine": "x"})
	p.Write("before", numbered("5 person"))
	p.Write("untracked", numbered())
	c := p.turn(func() {
		for _, name := range []string{"before", "after", "fine", "untracked"} {
			p.Write(name, numbered("5 turn"))
		}
	})
	p.Write("after", numbered("5 person"))
	_, err := p.tryCommit(only(c))
	p.conflicts(err, "after", "before", "untracked")
	p.equal("commits", p.Git("rev-list", "--count", "HEAD"), "1")
}

func TestFirstCommitWithoutAnIdentity(t *testing.T) {
	for _, all := range []bool{false, true} {
		p := newProject(t, nil)
		c := p.turn(func() {
			p.Write("a", "a")
			p.Write("big", "")
			p.ok(os.Truncate(p.Path("big"), largestKept+1))
		})
		p.commit(snapshot.CommitRequest{ID: "1", All: all, Changes: []snapshot.Change{c}, Message: "--amend\n\n# $(x)", By: repo.Person{Name: "张三"}})
		p.equal("commit", p.Git("log", "--format=%an <%ae> %cn %B"), "张三 <> 张三 --amend\n\n# $(x)\n")
		p.equal("status", p.Status(), "")
	}
}

func TestCommitAll(t *testing.T) {
	p := newProject(t, files{"app/a": "a", "gone": "x", "dir/x": "x", ".gitignore": "*.log"})
	p.Git("config", "user.name", "Host")
	p.Git("config", "user.email", "host@example.com")
	p.workIn("app")
	_, err := p.tryCommit(snapshot.CommitRequest{All: true})
	p.fails(err, snapshot.ErrNothing)

	p.Script(".git/hooks/pre-commit", `git diff --cached --name-only -- '*.go' > seen.log; echo formatted > app/b.go; git add app/b.go`)
	p.Write("app/b.go", "b")
	p.Remove("gone")
	p.Remove("dir")
	p.Symlink("dir", "app")
	repotest.Init(t, p.Path("nested"), files{"n": "n"})
	made := p.commit(snapshot.CommitRequest{All: true, By: repo.Person{Name: "Ann", Email: "ann@example.com"}})
	p.equal("files", made.Files, []string{"b.go", "../dir", "../dir/x", "../gone"})
	p.equal("people", p.Git("log", "-1", "--format=%an %ae %cn"), "Ann ann@example.com Host")
	p.equal("the hook saw", p.Read("seen.log"), "app/b.go\n")
	p.equal("status", p.Status(), "?? nested/")
}

func TestAFailingHookChangesNothing(t *testing.T) {
	p := newProject(t, files{"a": "a"})
	p.Script(".git/hooks/pre-commit", "echo lint says no; exit 1")
	c := p.writes("a", "b")
	for _, req := range []snapshot.CommitRequest{only(c), {All: true}} {
		_, err := p.tryCommit(req)
		failed, _ := errors.AsType[*git.Error](err)
		p.equal("error", failed, &git.Error{Command: "commit", Code: 1, Output: "lint says no"})
		p.equal("status", p.Status(), " M a")
	}
}

func TestCommitDuringAMerge(t *testing.T) {
	p := newProject(t, files{"a": numbered(), "b": "b"})
	p.Git("checkout", "--quiet", "-b", "other")
	p.Write("a", numbered("5 other"))
	p.Write("b", "other")
	p.Write("about-markers", "<<<<<<< is one\n")
	p.Commit("other")
	p.Git("checkout", "--quiet", "main")
	p.Write("a", numbered("5 main"))
	p.Remove("b")
	p.Commit("main")
	_, _ = p.Try("merge", "other")

	_, err := p.tryCommit(only(p.writes("c", "c")))
	p.fails(err, repo.ErrUnfinished)
	_, err = p.tryCommit(snapshot.CommitRequest{All: true})
	p.conflicts(err, "a")
	p.Write("a", numbered("5 main"))
	p.Remove("b")
	p.commit(snapshot.CommitRequest{ID: "1", All: true})
	p.equal("second parent", p.Git("rev-parse", "HEAD^2"), p.Git("rev-parse", "other"))
	p.equal("files", p.Git("ls-tree", "--name-only", "HEAD"), "a\nabout-markers\nc")
	p.equal("status", p.Status(), "")
}

// gate makes a hook stop until the test lets it go on.
func (p *project) gate(hook string) (reached, release func()) {
	for _, name := range []string{".git/reached", ".git/release"} {
		p.ok(syscall.Mkfifo(p.Path(name), 0o600))
	}
	p.Script(".git/hooks/"+hook, `rm "$0"; echo > .git/reached; read line < .git/release`)
	return func() { p.Read(".git/reached") }, func() { p.Write(".git/release", "\n") }
}

func TestCommitIsStoppedWithItsContext(t *testing.T) {
	p := newProject(t, files{"a": "a"})
	p.Write("a", "b")
	reached, _ := p.gate("pre-commit")
	ctx, cancel := context.WithCancel(p.ctx)
	go func() { reached(); cancel() }()
	req := snapshot.CommitRequest{ID: "1", Message: "m", All: true}
	_, err := p.History.Commit(ctx, req)
	p.fails(err, context.Canceled)
	p.equal("files of the repeat", p.commit(req).Files, []string{"a"})
}

func TestCommitHappensOnceAcrossAKill(t *testing.T) {
	request := func(snapshots []string) snapshot.CommitRequest {
		return snapshot.CommitRequest{ID: "request: 1", Message: "once", Changes: []snapshot.Change{{Before: snapshot.ID(snapshots[0]), After: snapshot.ID(snapshots[1])}}}
	}
	if args := strings.Split(os.Getenv("COMMIT_AND_BE_KILLED"), "\n"); len(args) > 1 {
		tree, _ := repo.Find(args[0])
		_, err := snapshot.NewStores(args[1]).Of(tree, nil).Commit(t.Context(), request(args[2:]))
		t.Fatal("not killed: ", err)
	}
	for _, hook := range []string{"pre-commit", "post-commit"} {
		t.Run(hook, func(t *testing.T) {
			p := newProject(t, files{"a": "a"})
			c := p.writes("a", "b")
			args := []string{p.Dir, p.home, string(c.Before), string(c.After)}
			reached, release := p.gate(hook)
			child := exec.Command(os.Args[0], "-test.run=^TestCommitHappensOnceAcrossAKill$")
			child.Env = append(repotest.Env(), "COMMIT_AND_BE_KILLED="+strings.Join(args, "\n"))
			p.ok(child.Start())
			reached()
			p.ok(child.Process.Kill())
			_ = child.Wait() // it was killed

			go release() // the orphan goes on while the repeat starts
			made := p.commit(request(args[2:]))
			p.equal("log", p.Git("log", "--format=%B"), "once\n\nstart\n")
			p.equal("status", p.Status(), "")
			p.Write("a", "c")
			p.Commit("later")
			p.equal("a late repeat", p.commit(request(args[2:])), made)
			p.equal("status after it", p.Status(), "")
		})
	}
}

// moveToTask goes on in a new worktree.
func (p *project) moveToTask() {
	tree, err := repo.Find(p.Dir)
	p.ok(err)
	tree.Env = repotest.Env()
	task := repo.Worktree{Project: tree, Root: p.t.TempDir(), Branch: "task", Start: p.Git("rev-parse", "HEAD")}
	p.ok(task.Create(p.ctx))
	p.Repo = repotest.At(p.t, task.Root)
	p.workIn(".")
}

func TestATaskHasGitsOwnConversions(t *testing.T) {
	p := newProject(t, files{
		".gitattributes": "ident ident\nlatin -text working-tree-encoding=ISO-8859-1\n",
		"text":           "a\n", "ident": "$Id$\n", "latin": "\xe9\n",
	})
	p.Git("config", "core.autocrlf", "true")
	p.moveToTask()
	p.equal("checked out", p.Read("text")+p.Read("latin"), "a\r\n\xe9\n")
	p.equal("a fresh task", p.uncommitted(), []string(nil))
	p.Write("text", "b\r\n")
	p.Write("latin", "\xe8\n")
	p.equal("files", p.commit(snapshot.CommitRequest{All: true}).Files, []string{"latin", "text"})
	p.equal("committed", p.Git("show", "HEAD:text", "HEAD:latin"), "b\nè")
	p.equal("after the commit", p.uncommitted(), []string(nil))
}

func TestAConflictIsNotFilteredTwice(t *testing.T) {
	p := newProject(t, files{".gitattributes": "secret filter=cipher -merge\n", "secret": "base\n"})
	p.Git("branch", "other")
	p.Write("secret", "ours\n")
	p.Commit("ours")
	p.Git("checkout", "--quiet", "other")
	p.Write("secret", "theirs\n")
	p.Commit("theirs")
	p.Git("checkout", "--quiet", "main")
	_, _ = p.Try("merge", "other")
	p.Git("config", "filter.cipher.clean", "tr a-y b-z")
	p.commit(snapshot.CommitRequest{All: true})
	p.equal("committed", p.Git("show", "HEAD:secret"), "ours")
}

func TestATaskCommitsNoFileThroughAFilterTwice(t *testing.T) {
	p := newProject(t, nil)
	p.Git("config", "filter.cipher.clean", "tr a-y b-z")
	p.Git("config", "filter.cipher.smudge", "tr b-z a-y")
	p.Git("config", "filter.strip.clean", "tr -d x")
	p.Write(".gitattributes", "secret filter=cipher\nnotebook filter=strip\n")
	p.Write("secret", "abc\n")
	p.Write("notebook", "1x\n")
	p.Commit("start")
	p.moveToTask()
	p.equal("a fresh task", p.uncommitted(), []string(nil))

	p.ok(os.Chtimes(p.Path("secret"), time.Time{}, time.Now().Add(-time.Hour)))
	p.Write("notebook", "2x\n")
	p.equal("files", p.commit(snapshot.CommitRequest{All: true}).Files, []string{"notebook"})
	p.equal("filtered", p.Git("show", "HEAD:notebook"), "2")
	p.equal("after the commit", p.uncommitted(), []string(nil))

	p.Write("secret", p.Read("secret")+"more\n")
	_, err := p.tryCommit(snapshot.CommitRequest{All: true})
	p.equal("the file is named", err != nil && strings.Contains(err.Error(), "secret"), true)
	p.equal("committed", p.Git("show", "HEAD:secret"), "bcd")
}
