package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"fcb/runner/internal/api"
	"fcb/runner/internal/session"
	"fcb/runner/internal/workspace"
	"fcb/runner/repo"
	"fcb/runner/repo/snapshot"
	"fcb/runner/store"
	"fcb/runner/words"
)

// undo is /undo. A button names the edit to take back.
func undo(ctx context.Context, c *call, w workingTree) (api.Reply, error) {
	say := &c.say.Repo
	which := strings.ToLower(strings.Join(c.args, " "))
	done, err := w.ledger.Undo(ctx, workspace.ShortID(c.ID), which)
	if err != nil {
		return c.notUndone(which, err)
	}
	if _, err := c.order(ctx, c.Session, session.Inform{Changes: done.Record, Note: undoNote(done)}); err != nil {
		return api.Reply{}, err
	}
	headline, next := say.Undone, button(say.Redo, "/undo "+done.Edit.ID)
	if done.Edit.Kind == store.ByRedo {
		headline, next = say.Redone, button(say.Diff, "/diff")
	}
	headline = fmt.Sprintf(headline, cmp.Or(done.Edit.Title, c.say.Untitled))
	changed := cmp.Or(c.list(headline, done.Files), say.NoFileChanged)
	return offer(paragraphs(changed, c.list(say.LeftUnkept, done.Unkept), c.list(say.LeftLate, done.Late)), next), nil
}

func (c *call) notUndone(which string, err error) (api.Reply, error) {
	say := &c.say.Repo
	if conflict, ok := errors.AsType[*repo.ConflictError](err); ok {
		return refuse(c.list(say.UndoConflict, conflict.Files))
	}
	if shared, ok := errors.AsType[*workspace.SharedError](err); ok {
		return refuse(paragraphs(c.list(say.UndoShared, shared.Files), say.SharedTree))
	}
	switch {
	case errors.Is(err, workspace.ErrNothingToUndo) && which == workspace.LastUndo:
		return refuse(say.NothingToRedo)
	case errors.Is(err, workspace.ErrNothingToUndo):
		return refuse(say.NothingToUndo)
	case errors.Is(err, workspace.ErrUndone):
		return refuse(say.AlreadyUndone)
	case errors.Is(err, snapshot.ErrExpired):
		return refuse(say.Expired + "\n" + say.UndoUsage)
	}
	return api.Reply{}, err
}

// undoNote tells the model that files are not as it remembers them.
func undoNote(done workspace.Undone) string {
	what := "The user has undone the file changes that you made for the request %q. Do not make them again unless you are asked to."
	if done.Edit.Kind == store.ByRedo {
		what = "The user has taken an undo back: the file changes that you made for the request %q are in place again."
	}
	return paragraphs(fmt.Sprintf(what, done.Edit.Title), ListFiles(words.For(""), "This has changed:", done.Files))
}
