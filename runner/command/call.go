package command

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"fcb/runner/config"
	"fcb/runner/internal/api"
	"fcb/runner/internal/host"
	"fcb/runner/internal/session"
	"fcb/runner/internal/workspace"
	"fcb/runner/secret"
	"fcb/runner/store"
	"fcb/runner/turn"
	"fcb/runner/words"
)

// Engine is what commands need of the engine.
type Engine interface {
	Session(ctx context.Context, key string) (api.Session, error)
	Sessions(ctx context.Context) ([]api.Session, error)
	BusySessions(ctx context.Context) ([]api.Session, error)
	// ThreadsFor lists a session's own threads and, for an owner, the others in its project.
	ThreadsFor(ctx context.Context, key string, owner bool) ([]api.Thread, error)
	// Order changes a session, unless that was done under the same key before. See session.Order.
	Order(ctx context.Context, key, once string, op session.Op) (session.Outcome, error)
	// Admit queues an input, if put stores it as a new one. Without put it is stored as Submit does.
	Admit(ctx context.Context, in *session.Input, put func(*store.Tx) (bool, error)) error
	// Hold keeps an idle session from starting a turn until release is called. It refuses for one that is at work.
	Hold(ctx context.Context, key string) (_ workspace.Workspace, release func(), _ error)
	// Readdress makes an input another session's, with its attachments.
	Readdress(in api.Input, to string) (api.Input, error)
	// Menu, Route and Revive are those of host.Pool, for a session.
	Menu(ctx context.Context, key string, models bool) (host.Menu, error)
	Route(ctx context.Context, key string) (host.Route, error)
	Revive(provider string)
	Backup(ctx context.Context) (path string, err error)
	// Serving reports whether this is the engine of `fcb serve`. Only that has the rest.
	Serving() bool
	Background(ctx context.Context, key string) int
	Forget(ctx context.Context, key string) error
	Directory
	Topics
	Processes
	Allowances
	Inventory
}

// Directory knows the people and the groups behind routes.
type Directory interface {
	// Names returns those of a route's group and of its sender. One that is not known is "".
	Names(ctx context.Context, route string) (group, person string)
	// SameSender reports whether two routes, which may be of different bots, come from one person.
	SameSender(route, other string) bool
}

// Topics opens topics in groups.
type Topics interface {
	// OpenTopic posts a notice as the start of a topic for the request on a route. It returns the topic, and the
	// route that leads into it for the same sender. Asked again with the same id, even after a crash, it posts nothing.
	OpenTopic(ctx context.Context, id, session, route string, first turn.Notice) (topic, topicRoute string, _ error)
}

// Env is where commands run.
type Env struct {
	Engine     Engine
	Config     *config.Config
	Store      *store.Store
	Masker     *secret.Masker
	Workspaces *workspace.Workspaces
	Hooks      *Hooks
	Gate       *Gate
}

// call is a command being run.
type call struct {
	api.Input
	line
	env Env
	key api.Key // of the session that it was typed in
	say *words.Table

	approved *Asked         // set if it is a guest's that an owner has approved
	about    string         // the session that it was aimed at, if that is another
	acted    bool           // it has had an effect
	changes  []store.Change // to be stored with its reply
}

// Run runs the command in an input, which has an id. A refusal is a reply.
//
// A command takes effect once, however often its id comes. Each of its steps is
// stored as done together with its effect, and so at last is the whole, with its reply.
func (env Env) Run(ctx context.Context, in api.Input, key api.Key, say *words.Table) (api.Reply, error) {
	return (&call{Input: in, env: env, key: key, say: say}).runOnce(ctx)
}

func (c *call) runOnce(ctx context.Context) (reply api.Reply, err error) {
	env := c.env
	if err := env.Gate.enter(ctx); err != nil {
		return reply, err
	}
	defer env.Gate.leave()
	var ok bool
	c.line, ok = parse(c.Text)
	if !ok {
		return reply, api.Refusal(fmt.Sprintf("%q is not a command; /help lists them", api.Preview(env.Masker.Mask(c.Text))))
	}
	stored, done, err := env.Store.Outcome(ctx, c.ID)
	if err != nil {
		return reply, err
	}
	if done {
		err := json.Unmarshal(stored, &reply)
		return reply, err
	}
	reply, err = c.run(ctx)
	if api.IsRefusal(err) {
		reply, err, c.changes = api.Reply{Notice: api.NoticeOf(err)}, nil, nil
	}
	if c.about != "" && reply.Text != "" {
		reply.Text = c.about + "\n" + reply.Text
	}
	reply.Notice = *turn.Event{Notice: &reply.Notice}.MapText(env.Masker.Mask).Notice
	if err != nil || !c.acted && c.changes == nil {
		return reply, err
	}
	encoded, _ := json.Marshal(reply) // it has only texts
	return reply, env.Store.Write(ctx, func(tx *store.Tx) error {
		return tx.Apply(append(c.changes, store.Done{Key: c.ID, Outcome: encoded})...)
	})
}

func (c *call) run(ctx context.Context) (api.Reply, error) {
	e, _ := find(c.say, c.name)
	if e.Owners && !c.Owner {
		return api.Reply{}, api.Refusal(c.say.OwnersOnly)
	}
	return e.run(ctx, c)
}

// order is a step that changes one session.
func (c *call) order(ctx context.Context, key string, op session.Op) (session.Outcome, error) {
	outcome, err := c.env.Engine.Order(ctx, key, c.ID+" "+key, op)
	c.acted = c.acted || err == nil
	return outcome, err
}

func (c *call) describeTarget(ctx context.Context) (api.Session, error) {
	key, err := c.target(ctx, 0)
	if err != nil {
		return api.Session{}, err
	}
	return c.env.Engine.Session(ctx, key)
}

// stopped refuses on behalf of a stopped session.
func (c *call) stopped(key string) api.Remedy {
	if key == c.Session {
		key = ""
	}
	return api.Stopped(c.say, key)
}

func (c *call) project() *config.Project { return c.env.Config.Projects[c.key.Project] }

// clock shows a time.
func (c *call) clock(t time.Time) string { return t.In(c.env.Config.Zone()).Format(api.ClockFormat) }

func (c *call) preview(text string) string { return api.Preview(c.env.Masker.Mask(text)) }

// failed puts into words why a command that depends on Codex or the disk did not work.
func (c *call) failed(err error) (api.Reply, error) {
	if api.IsRefusal(err) || errors.Is(err, api.ErrClosed) || errors.Is(err, context.Canceled) {
		return api.Reply{}, err
	}
	return api.Reply{}, api.Refusal(fmt.Sprintf(c.say.Failed, "/"+c.word, err))
}

func replyf(format string, args ...any) api.Reply {
	return api.Reply{Notice: turn.Notice{Text: fmt.Sprintf(format, args...)}}
}
