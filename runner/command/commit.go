package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"fcb/runner/internal/api"
	"fcb/runner/internal/workspace"
	"fcb/runner/repo"
	"fcb/runner/repo/snapshot"
	"fcb/runner/store"
)

// commit is /commit.
func commit(ctx context.Context, c *call, w workingTree) (api.Reply, error) {
	say := &c.say.Repo
	pending, err := w.ledger.Pending(ctx)
	if err != nil {
		return api.Reply{}, err
	}
	message := c.env.Masker.Mask(cmp.Or(c.rest, c.describeWork(ctx, w.Task, pending), say.DefaultMessage))
	leftOut := c.list(say.LeftOut, pending.LeftOut)
	if len(pending.Files) == 0 && !pending.Merging && c.needsApproval() { // nothing to trouble an owner with
		return refuse(paragraphs(say.NothingToCommit, leftOut))
	}
	if may, err := c.mayRunHooks(ctx, w.Workspace, c.list(message, pending.Files)); !may {
		return api.Reply{}, err
	}
	made, err := w.ledger.Commit(ctx, pending, c.ID, message, repo.Person{Name: c.asker(ctx)})
	switch conflict, _ := errors.AsType[*repo.ConflictError](err); {
	case conflict != nil && w.Task != nil:
		return refuse(c.list(say.CommitMarkers, conflict.Files), button(say.Resolve, "/merge "+resolve))
	case conflict != nil:
		return refuse(c.list(say.CommitConflict, conflict.Files))
	case errors.Is(err, snapshot.ErrNothing):
		return refuse(paragraphs(say.NothingToCommit, leftOut))
	case err != nil && made.Hash == "":
		return api.Reply{}, err
	}
	c.changes = append(c.changes, pending.Record)
	headline := fmt.Sprintf(say.Committed, made.Hash[:7], cmp.Or(made.Branch, "HEAD"), made.Subject)
	reply := offer(paragraphs(cmp.Or(c.list(headline, made.Files), headline), leftOut))
	if err != nil {
		reply.Text = paragraphs(reply.Text, fmt.Sprintf(say.IndexBehind, err))
	}
	if w.Task != nil {
		reply.Actions = c.waysToDeliver()
	}
	return reply, nil
}

// describeWork makes a commit's message of the requests that led to it, so that it costs no model turn.
func (c *call) describeWork(ctx context.Context, task *workspace.Task, pending workspace.Pending) string {
	const turnsBack = 50
	row, _, _ := c.env.Store.Session(ctx, c.Session) // failing these, an assent is only left out
	history, _ := c.env.Store.History(ctx, row.Thread, turnsBack)
	var titles []string
	for _, edit := range pending.Turns {
		if title := c.requestBehind(edit, history); title != "" && !slices.Contains(titles, title) {
			titles = append(titles, title)
		}
	}
	switch {
	case len(titles) > 1:
		return titles[0] + "\n\n- " + strings.Join(titles[1:], "\n- ")
	case len(titles) == 1:
		return titles[0]
	case task != nil:
		return task.Title
	}
	return ""
}

// assent matches a request that only tells Codex to go on, and so says nothing of the work.
var assent = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:[\pP\pS\s]|ok(?:ay)?|yes|yep|sure|please|go|on|ahead|do|it|continue|proceed|try|again|` +
		`继续|接着|开始|可以|同意|确认|没问题|重试|再试|一次|就这样|[请好行对是嗯改做的吧了啊])*$`)
})

// requestBehind returns a turn's own request, or for an assent the one before. history has the newest turn first.
func (c *call) requestBehind(edit store.Edit, history []store.Turn) string {
	telling := func(title string) bool { return title != c.say.ContinueText && !assent().MatchString(title) }
	if telling(edit.Title) {
		return edit.Title
	}
	for _, t := range history {
		if t.Started.Before(edit.Started) && telling(t.Preview) {
			return t.Preview
		}
	}
	return ""
}
