package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"fcb/runner/internal/api"
	"fcb/runner/internal/workspace"
	"fcb/runner/store"
)

// maxTasks is how many /tasks lists: the newest, as each costs a look at its worktree.
const maxTasks = 30

// noTask is the argument of /tasks that returns to the project.
const noTask = "off"

// showTasks is /tasks. With a number or a name from its list, it moves to that task.
func showTasks(ctx context.Context, c *call) (api.Reply, error) {
	say := &c.say.Repo
	tasks, err := c.tasks(ctx)
	switch {
	case err != nil:
		return api.Reply{}, err
	case c.rest != "":
		return c.enterTask(tasks)
	case len(tasks) == 0 && c.Session == c.chat().String():
		if _, err := c.env.Workspaces.Draft(ctx, c.key.Project, c.ID, ""); err != nil {
			return c.gitFailed(err)
		}
		return replyf(say.NoTasks, c.key.Project), nil
	}
	first := max(0, len(tasks)-maxTasks)
	lines := make([]string, len(tasks))
	var looks errgroup.Group
	looks.SetLimit(4)
	reply := replyf(say.Tasks, c.key.Project)
	for i := first; i < len(tasks); i++ {
		task, label := tasks[i], fmt.Sprintf("%d. %s", i+1, tasks[i].Title)
		looks.Go(func() error {
			lines[i] = label + "\n" + c.describeTask(ctx, task)
			return nil
		})
		if c.canEnter(task) && task.Session != c.Session {
			reply.Actions = append(reply.Actions, button(label, "/tasks "+task.Name))
		}
	}
	err = looks.Wait()
	reply.Text = paragraphs(reply.Text, paragraphs(lines...), counted(say.MoreFiles, first))
	if chat := c.chat(); chat.Place != api.Group && chat.String() != c.Session {
		reply.Actions = append(reply.Actions, button(fmt.Sprintf(say.BackToProject, c.key.Project), "/tasks "+noTask))
	}
	return reply, err
}

// tasks lists the project's open tasks, and the sender's current one. Those of other chats are for an owner's eyes, and so not for a group's.
func (c *call) tasks(ctx context.Context) ([]store.Task, error) {
	tasks, err := c.env.Store.OpenTasks(ctx)
	if own, _, _ := c.env.Store.Task(ctx, c.Session); own.State == store.Tidied { // failing that, /status names it
		tasks = append(tasks, own)
	}
	chat := c.chat().WholeChat()
	return slices.DeleteFunc(tasks, func(task store.Task) bool {
		return task.Project != c.key.Project || task.Chat != chat.String() && (c.Guest() || chat.Place == api.Group)
	}), err
}

// canEnter reports whether the sender can move into a task. In a group one goes to its topic.
func (c *call) canEnter(task store.Task) bool {
	return c.Route == "" || c.key.Place == api.Private && task.Chat == c.chat().String()
}

func (c *call) enterTask(tasks []store.Task) (api.Reply, error) {
	say, chat := &c.say.Repo, c.chat()
	if c.is(noTask) && chat.Place != api.Group {
		c.changes = append(c.changes, store.Enter{Session: chat.String()})
		return api.Reply{Notice: replyf(say.InProject, c.key.Project).Notice, Session: chat.String()}, nil
	}
	wanted := strings.Join(c.args, " ")
	for i, task := range tasks {
		if (wanted == strconv.Itoa(i+1) || wanted == task.Name || wanted == task.Branch) && c.canEnter(task) {
			c.changes = append(c.changes, store.Enter{Session: chat.String(), Task: task.Session})
			return api.Reply{Notice: replyf(say.InTask, task.Title).Notice, Session: task.Session}, nil
		}
	}
	return refuse(fmt.Sprintf(say.NoSuchTask, c.preview(c.rest)))
}

// describeTask says whose a task is and how it stands. What cannot be found out takes the place of the rest.
func (c *call) describeTask(ctx context.Context, task store.Task) string {
	facts := []string{cmp.Or(c.person(ctx, task.Route, task.Asker), c.say.InTerminal), task.Branch}
	progress, err := c.env.Workspaces.Task(task).Progress(ctx)
	if err != nil {
		return joinFacts(append(facts, c.preview(err.Error()))...)
	}
	info, _ := c.env.Engine.Session(ctx, task.Session) // the same lookups have just worked
	facts = append(facts, c.describeProgress(progress), c.state(info))
	if task.State == store.Tidied {
		facts = append(facts, c.say.Repo.Tidied)
	}
	if task.Session == c.Session {
		facts = append(facts, c.say.Repo.Current)
	}
	return joinFacts(facts...)
}

func (c *call) describeProgress(p workspace.Progress) string {
	say := &c.say.Repo
	facts := []string{counted(say.CountUncommitted, len(p.Uncommitted)), counted(say.CountUnmerged, len(p.Unmerged)), counted(say.CountChanged, p.Files)}
	switch {
	case p.Unmerged != nil && p.Pushed:
		facts = append(facts, say.Pushed)
	case p.Merged:
		facts = append(facts, say.Merged)
	}
	return cmp.Or(joinFacts(facts...), say.Unchanged)
}
