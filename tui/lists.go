package tui

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"fcb/runner"
	"fcb/runner/turn"
)

// pickSession switches to another session, an earlier thread or a project.
func (c *chat) pickSession() tea.Cmd {
	sessions, threads, projects := &tab{name: c.say.Sessions}, &tab{name: c.say.Threads}, &tab{name: c.say.Projects}
	for _, project := range c.projects {
		projects.items = append(projects.items, item{
			label: project.Name, about: fmt.Sprintf(c.say.NewSessionIn, tilde(project.Path)),
			take: func() tea.Cmd { return c.open(NewSession(project.Name)) },
		})
	}
	p, session := c.openPicker(sessions, threads, projects), c.Session
	return tea.Batch(
		load(p, sessions, func() ([]runner.Session, error) { return c.Client.Sessions(c.ctx) },
			func(list []runner.Session) { sessions.items = c.sessionItems(list) }),
		load(p, threads, func() ([]runner.Thread, error) { return c.Client.Threads(c.ctx, session) },
			func(list []runner.Thread) { threads.items = c.threadItems(list) }))
}

func (c *chat) sessionItems(sessions []runner.Session) (items []item) {
	now := time.Now()
	for _, s := range sessions {
		if !slices.ContainsFunc(c.projects, func(p runner.Project) bool { return p.Name == s.Project }) {
			continue
		}
		key, _ := runner.ParseKey(s.Key)
		state, mode := c.say.Ago(s.Active, now), ""
		if s.Key == c.Session {
			state = c.say.Open
		} else if s.Running != "" {
			state = c.say.Running
		}
		if s.Plan {
			mode = c.say.PlanMode
		}
		items = append(items, item{
			label: cmp.Or(s.Task, s.Preview, c.say.Untitled), about: joinFacts(state, s.Project, placeName(c.say, key), mode, s.Branch), value: s.Key,
			take: func() tea.Cmd { return c.open(s.Key) },
		})
	}
	return items
}

func (c *chat) threadItems(threads []runner.Thread) (items []item) {
	now := time.Now()
	for _, t := range threads {
		state := c.say.Ago(t.Updated, now)
		if t.Current {
			state = c.say.Current
		}
		items = append(items, item{label: cmp.Or(t.Preview, c.say.Untitled), about: state, value: t.ID, take: func() tea.Cmd { return c.execute("/resume " + t.ID) }})
	}
	return items
}

// pickEntry searches the history, and puts what is chosen in the editor.
func (c *chat) pickEntry() {
	t := &tab{name: c.say.History}
	for _, entry := range c.history.Distinct() {
		t.items = append(t.items, item{label: entry.Text, take: func() tea.Cmd {
			c.stashText()
			c.editor.Recall(entry)
			return nil
		}})
	}
	c.openPicker(t)
}

// setting is something that a slash command chooses. Without an argument, the command replies with a button for each choice.
type setting struct {
	title   string
	current func(runner.Session) string // empty for the default
}

func (c *chat) settings() map[string]setting {
	return map[string]setting{
		"model":    {c.say.Models, func(s runner.Session) string { return s.Model.Name }},
		"provider": {c.say.Providers, func(s runner.Session) string { return s.Provider }},
		"effort":   {c.say.Efforts, func(s runner.Session) string { return s.Model.Effort }},
		"project":  {c.say.Projects, func(s runner.Session) string { return s.Project }},
	}
}

// pickSetting runs a setting's command, such as "/model", and offers its buttons with the current choice marked.
func (c *chat) pickSetting(command string, s setting) tea.Cmd {
	choice := func(label, about, text string) item {
		return item{label: label, about: about, take: func() tea.Cmd { return c.execute(text) }}
	}
	t := &tab{name: s.title, other: func(typed string) item { return choice(typed, c.say.AsTyped, command+" "+typed) }}
	var info runner.Session
	return load(c.openPicker(t), t, c.executeAndDescribe(command, &info), func(reply runner.Reply) {
		t.intro = reply.Text
		for _, action := range reply.Actions {
			t.items = append(t.items, choice(action.Label, "", action.Text))
		}
		name := cmp.Or(s.current(info), "default")
		current := item{label: name, about: c.say.Current, take: func() tea.Cmd { return nil }}
		if at := slices.IndexFunc(reply.Actions, func(a turn.Action) bool { return a.Text == command+" "+name }); at >= 0 {
			current.label = t.items[at].label
			t.items[at], t.chosen = current, at
		} else {
			t.items = slices.Insert(t.items, 0, current)
		}
	})
}
