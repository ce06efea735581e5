package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"fcb/runner/internal/api"
	"fcb/runner/internal/session"
	"fcb/runner/internal/workspace"
	"fcb/runner/repo"
	"fcb/runner/repo/forge"
	"fcb/runner/store"
	"fcb/runner/turn"
	"fcb/runner/words"
)

// The commands that bring a task to its end.

// The arguments of /merge and /done that buttons carry.
const (
	resolve    = "resolve"
	keepBranch = "keep"
)

func (c *call) waysToDeliver() []turn.Action {
	return []turn.Action{button(c.say.Repo.Merge, "/merge"), button(c.say.Repo.PullRequest, "/pr")}
}

func (c *call) nothingToDeliver(task *workspace.Task, progress workspace.Progress) (api.Reply, error) {
	say := &c.say.Repo
	text := fmt.Sprintf(say.NothingToMerge, cmp.Or(task.Base, "HEAD"))
	if len(progress.Uncommitted) == 0 {
		return refuse(text)
	}
	return refuse(paragraphs(text, c.list(say.NotCommitted, progress.Uncommitted)), button(say.Commit, "/commit"))
}

// deliver hands a task's commits on by some way that runs hooks, and says what that has left behind.
func (c *call) deliver(ctx context.Context, w workspace.Workspace, way func() (string, error)) (api.Reply, error) {
	say, task := &c.say.Repo, w.Task
	progress, err := task.Progress(ctx)
	if err != nil {
		return api.Reply{}, err
	}
	if progress.Unmerged == nil && c.needsApproval() { // nothing to trouble an owner with
		return c.nothingToDeliver(task, progress)
	}
	if may, err := c.mayRunHooks(ctx, w, task.Title+"\n"+joinFacts(task.Branch+" → "+task.Base, c.describeProgress(progress))); !may {
		return api.Reply{}, err
	}
	outcome, err := way()
	if errors.Is(err, repo.ErrNothingToMerge) {
		return c.nothingToDeliver(task, progress)
	}
	if err != nil {
		return api.Reply{}, err
	}
	c.acted = true
	if len(progress.Uncommitted) > 0 {
		return offer(paragraphs(outcome, c.list(say.NotCommitted, progress.Uncommitted)), button(say.Commit, "/commit")), nil
	}
	return offer(outcome, button(say.Done, "/done")), nil
}

// merge is /merge.
func merge(ctx context.Context, c *call, w workspace.Workspace) (reply api.Reply, err error) {
	say, task := &c.say.Repo, w.Task
	switch {
	case c.is(resolve):
		reply, err = c.resolve(ctx, task)
	case c.rest != "":
		return refuse(fmt.Sprintf(say.NoArguments, "/"+c.name))
	default:
		reply, err = c.deliver(ctx, w, func() (string, error) {
			merged, err := task.Merge(ctx, c.ID, repo.Person{Name: c.asker(ctx)})
			return fmt.Sprintf(say.MergedInto, task.Base, merged.Commits), err
		})
	}
	askCodex := button(say.Resolve, "/merge "+resolve)
	if conflict, ok := errors.AsType[*repo.ConflictError](err); ok {
		return refuse(c.list(fmt.Sprintf(say.MergeConflict, task.Base), conflict.Files), askCodex)
	}
	switch overwrite, _ := errors.AsType[*repo.OverwriteError](err); {
	case overwrite != nil && c.is(resolve):
		return refuse(c.list(say.CommitFirst, overwrite.Files), button(say.Commit, "/commit"))
	case overwrite != nil:
		return refuse(c.list(say.WouldOverwrite, overwrite.Files), askCodex, button(c.say.TryAgain, "/merge"))
	case errors.Is(err, repo.ErrNoBase):
		return refuse(fmt.Sprintf(say.NoBase, task.Branch))
	}
	return reply, err
}

const (
	resolveConflicts = "Branch %s has been merged into this task's worktree, without a commit. Edit the files that are in conflict, " +
		"so that they keep what both sides meant and no marker is left, and check the result. The user will then commit and merge."
	resolveOverwrite = "This task could not be merged into %s, though their commits do not conflict now. If uncommitted edits in %s " +
		"are in the way, read them there, bring what fits into this task, and tell the user which of them have to be committed or discarded first."
)

// resolve merges the base into the task, which Codex's sandbox could not, and has Codex settle what conflicts.
func (c *call) resolve(ctx context.Context, task *workspace.Task) (api.Reply, error) {
	worktree, err := task.Worktree()
	if err != nil {
		return api.Reply{}, err
	}
	conflicts, err := worktree.BeginResolving(ctx)
	if err != nil {
		return api.Reply{}, err
	}
	prompt := fmt.Sprintf(resolveOverwrite, task.Base, worktree.Project.Dir)
	if len(conflicts) > 0 {
		prompt = ListFiles(words.For(""), fmt.Sprintf(resolveConflicts, task.Base), conflicts)
	}
	return c.start(ctx, c.request(fmt.Sprintf(c.say.Repo.Resolving, task.Base), prompt))
}

// pullRequest is /pr. Its text, if any, is the title.
func pullRequest(ctx context.Context, c *call, w workspace.Workspace) (api.Reply, error) {
	say, task := &c.say.Repo, w.Task
	return c.deliver(ctx, w, func() (string, error) {
		worktree, err := task.Worktree()
		if err != nil {
			return "", err
		}
		body := ""
		if asker := c.person(ctx, task.Route, task.Asker); asker != "" {
			body = fmt.Sprintf(say.RequestedBy, asker)
		}
		published, err := forge.Publish(ctx, worktree, cmp.Or(c.preview(c.rest), task.Title), body)
		headline := map[forge.State]string{forge.PushedOnly: say.OnlyPushed, forge.Opened: say.RequestOpened, forge.Updated: say.RequestUpdated}
		outcome := fmt.Sprintf(headline[published.State], task.Branch) + "\n" + published.URL
		if published.Cause != nil {
			outcome = paragraphs(outcome, published.Cause.Error())
		}
		return outcome, err
	})
}

// finishTask is /done. It never discards work: commits that are nowhere else stay on their branch, if the sender says so.
func finishTask(ctx context.Context, c *call, w workspace.Workspace) (api.Reply, error) {
	say, task := &c.say.Repo, w.Task
	progress, err := task.Progress(ctx)
	if err != nil {
		return api.Reply{}, err
	}
	var unmerged string
	if !progress.Pushed {
		unmerged = c.list(fmt.Sprintf(say.DoneUnmerged, task.Branch), progress.Unmerged)
	}
	switch {
	case len(progress.Uncommitted) > 0:
		return refuse(paragraphs(c.list(say.DoneUncommitted, progress.Uncommitted), unmerged), button(say.Diff, "/diff"), button(say.Commit, "/commit"))
	case unmerged != "" && progress.Strayed:
		return refuse(unmerged)
	case unmerged != "" && !c.is(keepBranch):
		return refuse(unmerged, append(c.waysToDeliver(), button(say.KeepBranch, "/done "+keepBranch))...)
	}
	if _, err := c.order(ctx, c.Session, session.Vacate{}); err != nil {
		return api.Reply{}, err
	}
	if err := task.Remove(ctx, store.Retired); err != nil {
		return api.Reply{}, err
	}
	c.changes = append(c.changes, store.Leave{Task: task.Session})
	reply := offer(say.TaskDone)
	if progress.Unmerged != nil {
		reply.Text += "\n" + fmt.Sprintf(say.BranchKept, task.Branch)
	}
	if chat := c.chat(); chat.Place != api.Group {
		reply.Session = chat.String()
	}
	return reply, nil
}
