package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"fcb/runner/codex"
	"fcb/runner/turn"
)

// The commands that work on a session's thread.

func compactThread(ctx context.Context, c *call) (Reply, error) {
	info, err := c.describeTarget(ctx, 0)
	if err != nil {
		return Reply{}, err
	}
	if info.Thread == "" {
		return Reply{}, Refusal(c.say.NoThread)
	}
	in := &input{Input: c.Input, Action: compact, Alone: true}
	if info.Key == c.Session {
		return Reply{}, c.engine.submit(ctx, in)
	}
	in.Session, in.Route = info.Key, "" // this chat's route is not that session's
	return replyf(c.say.Compacting, info.Key), c.engine.submit(ctx, in)
}

func reviewChanges(ctx context.Context, c *call) (Reply, error) {
	in := &input{Input: c.Input, Action: review, Alone: true}
	in.Prompt = c.rest
	return Reply{}, c.engine.submit(ctx, in)
}

func forkThread(ctx context.Context, c *call) (Reply, error) {
	thread, err := c.session.switchToCopy(ctx, "")
	if err != nil {
		return c.failed(err)
	}
	return replyf(c.say.Forked, shortThread(thread)), nil
}

// switchToCopy goes on in a fork of a thread, by default the current one, and returns the original.
func (s *session) switchToCopy(ctx context.Context, thread string) (string, error) {
	s.mu.Lock()
	if thread == "" && s.used {
		thread = s.row.Thread
	}
	if err := s.checkSwitch(thread); err != nil {
		s.mu.Unlock()
		return "", err
	}
	s.paused++
	epoch := s.epoch
	s.mu.Unlock()

	l, err := s.openLink(ctx, func(srv *server, settings codex.Settings) (*link, error) { return fork(ctx, srv, thread, settings) })

	s.mu.Lock()
	if err == nil {
		if s.epoch == epoch {
			s.unlink()
			epoch = s.epoch
		}
		if err = s.attach(l, epoch); err == nil {
			s.record(nil, turn.Event{Kind: turn.Switched})
		}
	}
	s.paused--
	s.advance()
	s.mu.Unlock()
	if err != nil {
		return "", err
	}
	return thread, s.recorder.sync(ctx)
}

// checkSwitch says why the session cannot go over to a thread now. Locked.
func (s *session) checkSwitch(thread string) error {
	switch {
	case thread == "":
		return Refusal(s.say.NoThread)
	case s.run != nil || len(s.inputs) > 0:
		return Refusal(s.say.Busy)
	}
	return nil
}

// shortThread is the end of an id, whose start is the same for all threads of a minute.
func shortThread(id string) string { return id[max(0, len(id)-8):] }

func resumeThread(ctx context.Context, c *call) (Reply, error) {
	threads, err := c.engine.threads(ctx, c.Session, c.Owner)
	if err != nil {
		return c.failed(err)
	}
	if len(c.args) == 0 {
		return c.listThreads(threads), nil
	}
	threads = slices.DeleteFunc(threads, func(t Thread) bool {
		return !strings.HasSuffix(t.ID, c.args[0]) && !strings.HasPrefix(t.ID, c.args[0])
	})
	if len(threads) != 1 {
		return Reply{}, Refusal(fmt.Sprintf(c.say.NoSuchThread, len(threads), c.args[0]))
	}
	chosen := threads[0]
	resumed := replyf(c.say.Resumed, shortThread(chosen.ID), chosen.Preview)
	if chosen.Current {
		return resumed, nil
	}
	holders, err := c.engine.store.Holders(ctx, chosen.ID)
	if err != nil {
		return Reply{}, err
	}
	if len(holders) > 0 { // two sessions on one thread would see each other's turns
		if _, err := c.session.switchToCopy(ctx, chosen.ID); err != nil {
			return c.failed(err)
		}
		return replyf("%s\n%s", resumed.Text, c.say.ResumedCopy), nil
	}
	return resumed, c.engine.with(ctx, c.Session, func(s *session) error {
		if err := s.checkSwitch(chosen.ID); err != nil {
			return err
		}
		s.unlink()
		s.row.Thread, s.row.Preview, s.row.Active, s.row.Turns, s.row.Usage = chosen.ID, chosen.Preview, time.Now(), 0, turn.Usage{}
		s.used = true
		s.record([]write{s.saveRow(), s.saveThread("")}, turn.Event{Kind: turn.Switched})
		return nil
	})
}

func (c *call) listThreads(threads []Thread) Reply {
	threads = slices.DeleteFunc(threads, func(t Thread) bool { return t.Current })
	if len(threads) == 0 {
		return replyf("%s", c.say.NoEarlierThreads)
	}
	const shown = 10
	reply := replyf("%s", c.say.PickThread)
	for _, t := range threads[:min(len(threads), shown)] {
		reply.Text += fmt.Sprintf("\n%s  %s  %s", shortThread(t.ID), t.Updated.Local().Format(clockFormat), t.Preview)
		reply.Actions = append(reply.Actions, turn.Action{Label: shortThread(t.ID), Text: "/resume " + t.ID})
	}
	return reply
}

// diffScript prints all that is not committed, new files included.
const diffScript = `git rev-parse --git-dir >/dev/null || exit
base=$(git rev-parse --verify --quiet HEAD || git hash-object -t tree /dev/null)
git diff --no-color --no-ext-diff --relative "$base" || exit
git -c core.quotePath=false ls-files --others --exclude-standard | head -n 200 | while IFS= read -r file; do
	git diff --no-color --no-ext-diff --no-index -- /dev/null "$file"
done
exit 0`

// showDiff runs git in Codex's sandbox, since a repository's configuration can
// name programs to run. Where that fails, the last turn's own patches stand in.
func showDiff(ctx context.Context, c *call) (Reply, error) {
	s := c.session
	srv, err := c.engine.pool.lease(ctx, s.project, s.id)
	if err != nil {
		return c.failed(err)
	}
	defer srv.release()
	reply := replyf("%s", c.say.Uncommitted)
	out, err := srv.Inspect(ctx, s.project.Path, "/bin/sh", "-c", diffScript)
	if reply.Diff = s.clip(out.Stdout); err != nil || out.ExitCode != 0 {
		reply.Text = c.say.LastPatches
		if reply.Diff, err = s.lastDiff(ctx); err != nil {
			return Reply{}, err
		}
		if reply.Diff == "" {
			reply.Text = c.say.NoRepository
		}
	} else if reply.Diff == "" {
		reply.Text = c.say.NoChanges
	}
	return reply, nil
}

// lastDiff is the diff of the thread's latest turn that has one.
func (s *session) lastDiff(ctx context.Context) (string, error) {
	s.mu.Lock()
	thread := s.row.Thread
	s.mu.Unlock()
	turns, err := s.engine.store.History(ctx, thread, historyTurns)
	for _, t := range turns {
		events, err := s.engine.store.Events(ctx, t)
		if err != nil {
			return "", err
		}
		for _, e := range slices.Backward(events) {
			if e.Kind == turn.Diffed {
				return e.Text, nil
			}
		}
	}
	return "", err
}
