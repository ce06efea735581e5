package runner_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"fcb/cmd/wire"
	"fcb/runner"
	"fcb/runner/config"
	"fcb/runner/repo/repotest"
	"fcb/runner/turn"
)

// beginTask runs /task from a terminal, and returns the task's screen and worktree once its first turn is over.
func beginTask(t *testing.T, stack *wire.Stack, from *screen, request string) (*screen, *repotest.Repo) {
	t.Helper()
	reply := from.command("/task " + request)
	if reply.Session == "" {
		t.Fatalf("no task: %s", reply.Text)
	}
	eventually(t, "the task has had a turn", func() bool {
		info, err := stack.Engine.Session(t.Context(), reply.Session)
		return err == nil && info.Turns > 0
	})
	s := watch(t, stack, reply.Session)
	return s, repotest.At(t, s.info().Dir)
}

func TestATaskGoesFromASentenceToAMergedBranch(t *testing.T) {
	rig, r := newRepoRig(t)
	r.Write(".env", "KEY=1\n")
	rig.Project().Worktree.Copy, rig.Project().Worktree.Setup = []string{".env"}, "echo SET=up >>.env; echo installed"
	stack := rig.Start()
	home := watch(t, stack, local)
	home.ask("say the login page is broken")

	task, tree := beginTask(t, stack, home, "run echo fixed >login")
	same(t, "moved", home.info().MovedTo, task.key)
	same(t, ".env", tree.Read(".env"), "KEY=1\nSET=up\n")
	contains(t, task.all(turn.ToolUpdated)[1].Tool.Output, "installed")
	contains(t, strings.Join(said(rig), "\n"), "login page is broken")
	same(t, "the project", r.Status(), "")
	contains(t, task.command("/tasks").Text, "1. run echo fixed", "fcb/run-echo-fixed-login-", "uncommitted files: 1", "current")

	contains(t, task.command("/done").Text, "not committed", "login")
	committed := task.press(task.command("/merge").Actions, "Commit")
	contains(t, task.command("/diff").Diff, "+fixed")
	contains(t, task.command("/done").Text, "neither merged nor pushed", "run echo fixed")
	merged := task.press(committed.Actions, "Merge")
	same(t, "merged", r.Read("login")+r.Status(), "fixed\n")
	contains(t, task.command("/tasks").Text, "merged")

	same(t, "back", task.press(merged.Actions, "Finish the task").Session, local)
	same(t, "left", home.info().MovedTo, "")
	same(t, "what is left", r.Git("branch", "--format=%(refname:short)")+strings.TrimPrefix(r.Git("worktree", "list", "--porcelain"), "worktree "+r.Dir)[:6], "main\nHEAD ")
	same(t, "the worktree", tree.Exists("."), false)
	contains(t, home.command("/tasks").Text, "no open task")

	contains(t, task.command("/undo").Text, "no worktree")
	task.ask("run cat login .env", "fixed", "SET=up")
	same(t, "the project", r.Status(), "")
}

func TestAConflictChangesNothingAndCodexCanResolveIt(t *testing.T) {
	rig, r := newRepoRig(t)
	stack := rig.Start()
	task, tree := beginTask(t, stack, watch(t, stack, local), "run sed -i s/four/task/ poem")
	task.command("/commit")
	r.Write("poem", strings.Replace(poem, "four", "main", 1))
	contains(t, task.command("/merge").Text, "would overwrite", "poem")
	head := r.Commit("meanwhile")

	refused := task.command("/merge")
	contains(t, refused.Text, "conflicts with main", "poem")
	same(t, "both trees", r.Git("rev-parse", "HEAD")+r.Status()+tree.Status(), head)
	task.press(refused.Actions, "Ask Codex to resolve it")
	task.ends(turn.Completed, "poem")
	contains(t, task.command("/commit").Text, "still marked", "poem")

	task.ask("run sed -i -e '/^[<=>]/d' poem")
	task.command("/commit both")
	contains(t, task.command("/merge").Text, "Merged into main")
	contains(t, r.Read("poem"), "three\ntask\nmain\nfive")
}

func TestAMergeIsNotTakenForTheWorkOfATurn(t *testing.T) {
	rig, r := newRepoRig(t)
	stack := rig.Start()
	home := watch(t, stack, local)
	task, _ := beginTask(t, stack, home, "run echo fixed >login")
	task.command("/commit")
	finish := home.holdAt(r, "echo a >a")
	task.command("/merge")
	finish()
	contains(t, home.command("/undo").Text, "Nothing was undone", "login")
}

func TestOnlyWorktreesWithNothingToLoseAreTidied(t *testing.T) {
	rig, r := newRepoRig(t)
	remote := repotest.At(t, t.TempDir())
	remote.Git("init", "--bare")
	r.Git("remote", "add", "origin", remote.Dir)
	stack := rig.Start()
	home := watch(t, stack, local)
	_, untouched := beginTask(t, stack, home, "say nothing")
	_, dirty := beginTask(t, stack, home, "run echo a >a")
	committing, committed := beginTask(t, stack, home, "run echo b >b")
	pushing, pushed := beginTask(t, stack, home, "run echo c >c")
	committing.command("/commit")
	contains(t, pushing.press(pushing.command("/commit").Actions, "Pull request").Text, "Pushed", remote.Dir)

	left := func() [4]bool {
		return [4]bool{untouched.Exists("."), dirty.Exists("."), committed.Exists("."), pushed.Exists(".")}
	}
	must(t, stack.Engine.Tidy(time.Now().AddDate(0, 0, 6)))
	same(t, "after six days", left(), [4]bool{true, true, true, true})
	must(t, stack.Engine.Tidy(time.Now().AddDate(0, 0, 8)))
	same(t, "after eight", left(), [4]bool{false, true, true, false})
	contains(t, pushing.command("/tasks").Text, "run echo c", "a message brings it back · current")
	pushing.ask("run cat c", "c")

	branch := committing.info().Branch
	committing.press(committing.command("/done").Actions, "Finish, and keep the branch")
	same(t, "kept", r.Git("show", branch+":b"), "b")
}

func TestAFailedSetupIsToldToTheChatAndTheModel(t *testing.T) {
	rig, r := newRepoRig(t)
	r.Symlink(".env", "/etc/hostname")
	rig.Project().Worktree.Copy, rig.Project().Worktree.Setup = []string{".env"}, "echo no such $((6*7)) package; exit 3"
	stack := rig.Start()
	task, tree := beginTask(t, stack, watch(t, stack, local), "say go on")
	notices := task.all(turn.Noticed)
	contains(t, notices[0].Notice.Text, "Not copied", ".env")
	contains(t, notices[1].Notice.Text, "setup failed", "exit status 3", "no such 42 package")
	contains(t, string(lastRequest(rig).Body), "no such 42 package")
	same(t, "the link", tree.Exists(".env"), false)
}

func TestAChatRemembersItsProjectAndItsTask(t *testing.T) {
	rig, _ := newRepoRig(t)
	rig.AddProject("pay")
	rig.AddProject("other")
	rig.Project().Feishu = &config.Feishu{Projects: []string{"shop", "pay"}, TopicSessions: true, Locale: config.LocaleEN}
	s, _ := serve(t, rig.Start())
	resolve := func(chat string) string {
		key, _ := runner.ParseKey(chat)
		to, err := s.engine.Resolve(t.Context(), key)
		must(t, err)
		return to.Key.String()
	}
	say := func(chat, command string) runner.Reply {
		s.key = resolve(chat)
		return s.command(command)
	}

	attachment := filepath.Join(rig.Config.AttachmentDir(chatKey), "random", "sales.csv")
	must(t, errors.Join(os.MkdirAll(filepath.Dir(attachment), 0o700), os.WriteFile(attachment, []byte("1,2,3"), 0o600)))
	in := s.input("/task read it")
	in.Prompt = "run cat " + attachment
	reply, err := s.engine.Execute(t.Context(), in)
	must(t, err)
	s.ends(turn.Completed, "1,2,3")
	same(t, "in the task", resolve(chatKey), reply.Session)

	same(t, "the picker", len(say(chatKey, "/project").Actions), 2)
	contains(t, say(chatKey, "/project other").Text, "no project")
	say(chatKey, "/project Pay")
	same(t, "switched", resolve(chatKey), "pay:p2p:oc_1")
	contains(t, say(chatKey, "/cost shop").Text, "read it", "turns: 1")
	contains(t, say(chatKey, "/cost other").Text, "Only an owner")
	contains(t, say(chatKey, "/project shop").Text, "read it")
	say(chatKey, "/tasks off")
	same(t, "out of the task", resolve(chatKey), chatKey)
	contains(t, say("shop:p2p:oc_2", "/tasks 1").Text, "no task")
	say(chatKey, "/tasks 1")
	same(t, "in it again", resolve(chatKey), reply.Session)

	s.key = resolve("shop:group:oc_3:old")
	s.ask("say hello")
	say("shop:group:oc_3", "/project pay")
	same(t, "topics", resolve("shop:group:oc_3:old")+" "+resolve("shop:group:oc_3:new"), "shop:group:oc_3:old pay:group:oc_3:new")
}

func TestAPlanChangesNothingUntilItIsImplemented(t *testing.T) {
	rig, r := newRepoRig(t)
	rig.Project().Approvals = config.ApprovalsAuto
	stack := rig.Start()
	s := watch(t, stack, local)
	finish := s.holdAt(r, "true")
	s.command("/plan run touch planned")
	s.send("escalate touch escalated")
	same(t, "buttons of the turn before", len(finish().Actions), 0)
	s.ends(turn.Completed)
	eventually(t, "both have run", func() bool { return s.info().Running == "" })
	must(t, stack.Close())

	s = watch(t, rig.Start(), local)
	end := s.ask(`say <proposed_plan>\n1. Write it\n</proposed_plan>`, "1. Write it")
	same(t, "status", r.Status(), "")
	contains(t, s.command("/status").Text, "plan mode")
	s.press(end.Actions, "Implement")
	s.ends(turn.Completed, "Implement the plan.")
	contains(t, s.press(end.Actions, "Implement").Text, "not in plan mode")
	s.ask("run touch done")
	same(t, "status", r.Status(), "?? done")

	s.command("/plan")
	s.ask("run touch again")
	s.command("/plan off")
	s.ask("run touch last")
	same(t, "status", r.Status(), "?? done\n?? last")
}

func TestAnApprovalDoesNotCoverWhatIsWrittenBetweenTurns(t *testing.T) {
	rig, _ := newRepoRig(t)
	guest, _ := serve(t, rig.Start())
	guest.key = guest.command("/task run echo a >a").Session
	guest.ends(turn.Completed)
	guest.command("/commit")
	asked := guest.await(turn.Asked)
	repotest.At(t, guest.info().Dir).Write("late", "as a command in the background could\n")
	must(t, guest.engine.Decide(t.Context(), guest.key, turn.Decision{Prompt: asked.Prompt.ID, Choice: turn.Allow}))
	contains(t, guest.await(turn.Noticed).Notice.Text, "changed since")
}

func TestATaskSaysThatItBeginsInPlanMode(t *testing.T) {
	rig, _ := newRepoRig(t)
	home := watch(t, rig.Start(), local)
	home.command("/plan")
	contains(t, home.command("/task say hello").Text, "Plan mode is on")
}
