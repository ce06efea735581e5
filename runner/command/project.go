package command

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fcb/runner/internal/api"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// chooseProject is /project. A chat remembers its choice; a terminal is told where to go.
func chooseProject(ctx context.Context, c *call) (api.Reply, error) {
	say := &c.say.Repo
	if _, inTask, err := c.env.Store.Task(ctx, c.Session); err != nil {
		return api.Reply{}, err
	} else if inTask && c.key.Place == api.Group && c.Route != "" {
		return api.Reply{}, api.Refusal(say.TaskStays)
	}
	names := c.projects()
	if c.rest == "" && len(names) == 1 {
		if c.Route == "" { // a terminal is not limited to a bot's projects
			return replyf(c.say.Terminal.OnlyProject, c.key.Project), nil
		}
		return replyf(say.OnlyProject, c.key.Project), nil
	}
	if c.rest == "" {
		return api.Reply{Notice: c.projectPicker(fmt.Sprintf(say.PickProject, c.key.Project), names)}, nil
	}
	name, found := pick(names, c.rest, strings.Join(c.args, " "))
	if !found {
		return api.Reply{Notice: c.projectPicker(fmt.Sprintf(say.NoProject, c.preview(c.rest)), names)}, nil
	}
	chat := c.chat()
	if c.Route != "" {
		chat.Project = c.env.Config.BotOf(c.key.Project).Name
		c.changes = append(c.changes, store.ChooseProject{Chat: chat.String(), Project: name})
	}
	chat.Project = name
	reply := replyf(say.InProject, name)
	entered, err := c.env.Store.EnteredTask(ctx, chat.String())
	reply.Session = cmp.Or(entered, chat.String())
	if task, found, _ := c.env.Store.Task(ctx, entered); found { // failing that, its cards name it
		reply.Text += "\n" + fmt.Sprintf(say.InTask, task.Title)
	}
	return reply, err
}

// projects lists those that the sender can choose.
func (c *call) projects() []string {
	if c.Route == "" {
		return slices.Sorted(maps.Keys(c.env.Config.Projects))
	}
	if bot := c.env.Config.BotOf(c.key.Project); bot != nil && len(bot.Feishu.Projects) > 0 {
		return bot.Feishu.Projects
	}
	return []string{c.key.Project}
}

// pick finds a name as it was typed or, since a phone's keyboard capitalises, in any case.
func pick(names []string, typed, folded string) (string, bool) {
	if slices.Contains(names, typed) {
		return typed, true
	}
	alike := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.EqualFold(name, folded) })
	return cmp.Or(alike...), len(alike) == 1
}

func (c *call) projectPicker(question string, names []string) turn.Notice {
	picker := turn.Notice{Text: question}
	for _, name := range names {
		picker.Actions = append(picker.Actions, turn.Action{Label: name, Text: "/project " + name, Again: true})
	}
	return picker
}

// chat is the sender's session outside any task or recurring job. A terminal that looks in on a Feishu chat has one of its own.
func (c *call) chat() api.Key {
	key := c.key
	key.Job = ""
	switch {
	case c.Route == "" && key.Place != api.Local:
		return api.Key{Project: key.Project, Place: api.Local, Chat: "main"}
	case key.Place != api.Group:
		key.Topic = ""
	}
	return key
}
