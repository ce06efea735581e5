package runner

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"fcb/runner/internal/api"
	"fcb/runner/internal/session"
	"fcb/runner/store"
)

// Projects implements Client.
func (e *Engine) Projects(context.Context) ([]Project, error) {
	var projects []Project
	for _, p := range e.config.Current().SortedProjects() {
		projects = append(projects, Project{Name: p.Name, Path: p.Path})
	}
	return projects, nil
}

// Session implements Client.
func (e *Engine) Session(ctx context.Context, key string) (Session, error) {
	p, err := e.place(key)
	if err != nil {
		return Session{}, err
	}
	w, workspaceErr := e.workspace(ctx, p)
	row, _, rowErr := e.store.Session(ctx, key)
	jobs, jobsErr := e.store.Jobs(ctx, key)
	entered, enteredErr := e.store.EnteredTask(ctx, key)
	row.Key = key
	info, _ := e.describe(row, len(jobs))
	info.Dir, info.MovedTo = w.Spec.Dir, entered
	if w.Task != nil {
		info.Task, info.Branch = w.Task.Title, w.Task.Branch
	}
	return info, cmp.Or(workspaceErr, rowErr, jobsErr, enteredErr)
}

// Sessions implements Client.
func (e *Engine) Sessions(ctx context.Context) ([]Session, error) {
	rows, err := e.store.Sessions(ctx)
	if err != nil {
		return nil, err
	}
	return e.describeAll(ctx, rows)
}

// busySessions is Sessions for those that have something to do, and does not read the others.
func (e *Engine) busySessions(ctx context.Context) ([]Session, error) {
	var open []string
	for _, box := range e.sessions.all() {
		open = append(open, box.place.id)
	}
	rows, err := e.store.SessionsWithJobsOr(ctx, open)
	if err != nil {
		return nil, err
	}
	all, err := e.describeAll(ctx, rows)
	return slices.DeleteFunc(all, func(s Session) bool { return !s.Busy() }), err
}

// describeAll describes stored sessions, and any that have had nothing but a scheduled message.
func (e *Engine) describeAll(ctx context.Context, rows []store.Session) ([]Session, error) {
	jobs, err := e.store.JobCounts(ctx)
	unstored := maps.Clone(jobs)
	for _, row := range rows {
		delete(unstored, row.Key)
	}
	for _, key := range slices.Sorted(maps.Keys(unstored)) {
		rows = append(rows, store.Session{Key: key})
	}
	open, tasksErr := e.store.OpenTasks(ctx)
	tasks := make(map[string]store.Task)
	for _, task := range open {
		tasks[task.Session] = task
	}
	all := make([]Session, 0, len(rows))
	for _, row := range rows {
		if info, worthListing := e.describe(row, jobs[row.Key]); worthListing {
			info.Task, info.Branch = tasks[row.Key].Title, tasks[row.Key].Branch
			all = append(all, info)
		}
	}
	return all, cmp.Or(err, tasksErr)
}

// describe adds what only memory knows to a stored session. One whose project
// is gone, or that was only ever looked at, is not worth listing.
func (e *Engine) describe(row store.Session, jobs int) (_ Session, worthListing bool) {
	p, err := e.place(row.Key)
	if err != nil {
		return Session{}, false
	}
	status := session.Status{Row: row}
	if box := e.sessions.peek(row.Key); box != nil {
		status = box.status()
	}
	row = status.Row
	route := e.route(p, session.ChoiceOf(row))
	if route.Provider == status.Thread.Provider { // Codex has said what its defaults are
		route.Model = route.Model.Or(status.Thread.Model)
	}
	info := Session{
		Key: row.Key, Project: p.key.Project, Provider: route.Provider, Model: route.Model,
		Plan: row.Plan, Jobs: jobs, Running: status.Running, Waiting: status.Waiting, Queued: status.Queued, PID: status.Thread.PID,
		Background: len(status.Commands),
	}
	info.Thread, info.Usage, info.Turns, info.Stopped, info.Preview = row.Thread, row.Usage, row.Turns, row.Stopped, row.Preview
	if row.Active.UnixMilli() > 0 {
		info.Active = row.Active
	}
	return info, info.Thread != "" || info.Running != "" || info.Stopped || jobs > 0 || !info.Active.IsZero()
}

// Threads implements Client.
func (e *Engine) Threads(ctx context.Context, key string) ([]Thread, error) {
	return e.threads(ctx, key, true)
}

// threads lists a session's own threads and, for an owner, the others in its project's directory.
func (e *Engine) threads(ctx context.Context, key string, owner bool) ([]Thread, error) {
	if _, err := e.place(key); err != nil {
		return nil, err
	}
	row, _, err := e.store.Session(ctx, key)
	if err != nil {
		return nil, err
	}
	own, err := e.store.Threads(ctx, key)
	if err != nil {
		return nil, err
	}
	var threads []Thread
	add := func(id, text string, updated time.Time) {
		i := slices.IndexFunc(threads, func(t Thread) bool { return t.ID == id })
		if i < 0 {
			i, threads = len(threads), append(threads, Thread{ID: id, Updated: updated, Current: id == row.Thread})
		}
		threads[i].Preview = cmp.Or(threads[i].Preview, api.Preview(e.Mask(text)))
	}
	for _, t := range own {
		add(t.ID, t.Preview, t.Updated)
	}
	if owner {
		spec, err := e.spec(ctx, key)
		if err != nil {
			return nil, err
		}
		others, err := e.pool.Threads(ctx, spec)
		if err != nil {
			return nil, err
		}
		for _, t := range others {
			title, _ := e.store.Title(ctx, t.ID) // failing that, Codex's will do
			add(t.ID, cmp.Or(t.Name, title, lastSection(t.Preview)), time.Unix(t.UpdatedAt, 0))
		}
	}
	threads = slices.DeleteFunc(threads, func(t Thread) bool {
		return !t.Current && slices.ContainsFunc(own, func(later store.Thread) bool { return later.Moved && later.Parent == t.ID })
	})
	slices.SortStableFunc(threads, func(a, b Thread) int { return b.Updated.Compare(a.Updated) })
	return threads, nil
}

// lastSection skips what a prompt quotes under headings, for the request comes last.
func lastSection(prompt string) string {
	if _, record, found := strings.Cut(prompt, "【当前 @ 你的请求】"); found { // the Node bridge's, then a line that says who asks
		_, body, _ := strings.Cut(strings.TrimSpace(record), "\n")
		return body
	}
	if !strings.HasPrefix(prompt, "## ") {
		return prompt
	}
	_, body, _ := strings.Cut(prompt[strings.LastIndex(prompt, "\n## ")+1:], "\n")
	return body
}
