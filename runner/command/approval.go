package command

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"fcb/runner/internal/api"
	"fcb/runner/internal/session"
	"fcb/runner/internal/workspace"
	"fcb/runner/store"
	"fcb/runner/turn"
	"fcb/runner/words"
)

// Asked is a command that runs the repository's hooks, from someone who is no owner.
type Asked struct {
	api.Input
	Version string `json:"latest,omitempty"` // of the workspace, when the owners were asked
}

// DecodeAsked reads the body of a store.Approval.
func DecodeAsked(body []byte) (asked Asked, _ error) {
	err := json.Unmarshal(body, &asked)
	return asked, err
}

// RunApproved is Run for a command that an owner has approved.
func (env Env) RunApproved(ctx context.Context, asked Asked, key api.Key, say *words.Table) (api.Reply, error) {
	in := asked.Input
	in.ID += " approved"
	return (&call{Input: in, env: env, key: key, say: say, approved: &asked}).runOnce(ctx)
}

func (c *call) needsApproval() bool { return c.Guest() && c.approved == nil }

// mayRunHooks reports whether the command is an owner's or has one's approval.
// Otherwise it asks for that, and shows what the command is about.
func (c *call) mayRunHooks(ctx context.Context, w workspace.Workspace, details string) (bool, error) {
	switch {
	case !c.Guest():
		return true, nil
	case c.approved != nil:
		err := c.checkUnchanged(ctx, w)
		return err == nil, err
	}
	version, err := w.Version(ctx)
	if err != nil {
		return false, err
	}
	body, _ := json.Marshal(Asked{c.Input, version}) // strings, times and flags always encode
	_, err = c.order(ctx, c.Session, session.Ask{
		Approval: store.Approval{ID: c.ID, Session: c.Session, Body: body},
		Route:    c.Route,
		Prompt: turn.Prompt{
			Kind: turn.ApproveCommand, Once: true, Subject: c.Text,
			Reason: paragraphs(fmt.Sprintf(c.say.Repo.AsksToRun, cmp.Or(c.asker(ctx), c.say.Repo.Someone)), details),
		},
	})
	return false, err
}

// checkUnchanged refuses if the files are not those that the owner was asked about. A check that
// has passed is not made again after a crash, since a hook may have changed them itself by then.
func (c *call) checkUnchanged(ctx context.Context, w workspace.Workspace) error {
	step := c.ID + " checked"
	if _, done, err := c.env.Store.Outcome(ctx, step); done || err != nil {
		return err
	}
	version, err := w.Version(ctx)
	if err != nil {
		return err
	}
	if version != c.approved.Version {
		return api.Refusal(c.say.Repo.ChangedSinceAsked)
	}
	return c.env.Store.Write(ctx, store.Done{Key: step, Outcome: []byte("{}")}.Apply)
}
