package command

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"fcb/runner/internal/api"
	"fcb/runner/turn"
)

// maxListed is how many sessions or conversations a reply lists, so that it fits a phone.
const maxListed = 10

// target returns the key of the session that the argument at index i names: a
// key, or a project for the sender's own session there. Without one it is this session.
func (c *call) target(ctx context.Context, i int) (string, error) {
	if i >= len(c.args) || c.args[i] == c.key.Project || c.args[i] == c.Session {
		return c.Session, nil
	}
	key, err := api.ParseKey(c.args[i])
	own := err != nil && slices.Contains(c.projects(), c.args[i]) // as /project would let the sender in
	if !c.Owner && !own {
		return "", api.Refusal(c.say.OwnersOnly)
	}
	if err != nil {
		key, err = c.sessionIn(ctx, c.args[i])
		if err != nil {
			return "", err
		}
	}
	_, stored, err := c.env.Store.Session(ctx, key.String())
	if err != nil {
		return "", err
	}
	if !stored && !c.Owner {
		return "", api.Refusal(fmt.Sprintf(c.say.NoSession, c.args[i]))
	}
	task, _, _ := c.env.Store.Task(ctx, key.String()) // failing that, it is called a topic
	chosen := api.Session{Key: key.String(), Project: key.Project, Task: task.Title}
	if !stored || c.env.Config.Projects[key.Project] == nil {
		chosen, err = c.findInProject(ctx, i)
	}
	if err == nil {
		c.about = c.place(ctx, chosen)
	}
	return chosen.Key, err
}

// sessionIn returns the session that this chat has in a project: the task that it has entered there, if any.
func (c *call) sessionIn(ctx context.Context, project string) (api.Key, error) {
	key := c.key
	key.Project, key.Job = project, ""
	if key.Place == api.Group {
		return key, nil
	}
	key.Topic = ""
	task, err := c.env.Store.EnteredTask(ctx, key.String())
	if task == "" {
		return key, err
	}
	return api.ParseKey(task)
}

// findInProject finds the session for a project that has none in this chat, as no other bot has in a private one.
func (c *call) findInProject(ctx context.Context, i int) (api.Session, error) {
	name := c.args[i]
	candidates, err := c.sessionsNamed(ctx, name)
	if err != nil {
		return api.Session{}, err
	}
	if len(candidates) == 0 {
		return api.Session{}, api.Refusal(fmt.Sprintf(c.say.NoSession, c.preview(name)))
	}
	chosen := slices.IndexFunc(candidates, func(s api.Session) bool { return s.Key == name || c.isSendersOwn(ctx, s) })
	// A guess is good enough for a command that loses nothing.
	if command, _ := Find(c.name); chosen < 0 && command.Overtakes {
		if busy := running(candidates); c.name == "interrupt" && len(busy) > 0 {
			candidates = busy
		}
		if len(candidates) == 1 {
			chosen = 0
		}
	}
	if chosen < 0 {
		return api.Session{}, api.Remedy{Refusal: api.Refusal(fmt.Sprintf(c.say.WhichSession, name)), Actions: c.aimAt(ctx, i, candidates)}
	}
	return candidates[chosen], nil
}

// sessionsNamed lists the session with a key, or those of a project.
func (c *call) sessionsNamed(ctx context.Context, name string) ([]api.Session, error) {
	all, err := c.env.Engine.Sessions(ctx)
	return slices.DeleteFunc(all, func(s api.Session) bool { return s.Key != name && s.Project != name }), err
}

func running(sessions []api.Session) []api.Session {
	return slices.DeleteFunc(slices.Clone(sessions), func(s api.Session) bool { return s.Running == "" })
}

// isSendersOwn reports the sender's private chat with another bot, whose id has nothing in common with this one's.
func (c *call) isSendersOwn(ctx context.Context, s api.Session) bool {
	key, _ := api.ParseKey(s.Key)
	if key.Place != api.Private || c.key.Place != api.Private {
		return false
	}
	route, _ := c.latest(ctx, s)
	return c.env.Engine.SameSender(c.Route, route)
}

// aimAt returns a button for each session, which repeats the command with its key as the argument at index i.
func (c *call) aimAt(ctx context.Context, i int, sessions []api.Session) (actions []turn.Action) {
	for n, label := range c.describeAll(ctx, sessions) {
		words := slices.Concat([]string{"/" + c.word}, c.args[:i], []string{sessions[n].Key})
		actions = append(actions, turn.Action{Label: label, Text: strings.Join(words, " ")})
	}
	return actions
}

// latest returns the route and the start of a session's running request, or else its next scheduled one, or else its last.
// What cannot be read stays empty.
func (c *call) latest(ctx context.Context, s api.Session) (route, task string) {
	if t, found, _ := c.env.Store.RunningTurn(ctx, s.Key); found && t.Preview != "" {
		return t.Route, t.Preview
	}
	if jobs, _ := c.env.Store.Jobs(ctx, s.Key); len(jobs) > 0 {
		return jobs[0].Route, c.preview(jobs[0].Text)
	}
	row, _, _ := c.env.Store.Session(ctx, s.Key)
	return row.Route, s.Preview
}

// place names a session as a person knows it: by its project, its chat and who last asked there.
func (c *call) place(ctx context.Context, s api.Session) string {
	key, _ := api.ParseKey(s.Key)
	route, _ := c.latest(ctx, s)
	group, person := c.env.Engine.Names(ctx, route)
	parts := []string{s.Project, group, "", person}
	switch {
	case key.Place == api.Local:
		parts[1] = c.say.InTerminal
	case key.Place == api.Private:
		parts[1] = c.say.InPrivate
	case group == "":
		parts[1] = c.say.InGroup
	}
	switch {
	case key.Job != "":
		parts[2] = c.say.Jobs.Label
	case s.Task != "" && c.key.Place != api.Group:
		parts[2] = s.Task
	case key.Topic != "":
		parts[2] = c.say.InTopic
	}
	return joinFacts(parts...)
}

// describeAll gives the place of the first sessions, and on a second line their task.
// Their names are looked up together, since each can take a call.
func (c *call) describeAll(ctx context.Context, sessions []api.Session) []string {
	lines := make([]string, min(len(sessions), maxListed))
	var lookups sync.WaitGroup
	for i := range lines {
		lookups.Go(func() {
			lines[i] = c.place(ctx, sessions[i])
			if _, task := c.latest(ctx, sessions[i]); c.key.Place != api.Group { // whose other members are no owners
				lines[i] += "\n" + task
			}
		})
	}
	lookups.Wait()
	return lines
}

// joinFacts puts on one line those that are not empty.
func joinFacts(facts ...string) string { return joinWith(" · ", facts) }

func joinWith(separator string, texts []string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), separator)
}
