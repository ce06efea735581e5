package selftest

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"fcb/apicompat/scripted"
	"fcb/cmd/wire"
	"fcb/runner"
	"fcb/runner/turn"
)

const proofFile = "selftest.txt"

// checkTurn has the scripted model make Codex write a token to a file, and answer with what it read back.
func (s *suite) checkTurn(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, codexTimeout)
	defer cancel()
	token, start := rand.Text(), time.Now()
	script := func(req scripted.Request) scripted.Reply {
		if results := req.Results(); len(results) > 0 {
			return scripted.Reply{Text: results[0]}
		}
		return scripted.Reply{Calls: []scripted.Call{scripted.Shell(fmt.Sprintf("echo %s > %s && cat %[2]s", token, proofFile))}}
	}
	stack, err := wire.Demo(ctx, s.cfg, wire.Options{Version: s.Version, Script: script})
	if err != nil {
		s.report("turn", Failed, fmt.Sprintf(s.say.NoScratch, err), s.say.ScratchFix)
		return
	}
	defer s.stopping.Go(func() { _ = stack.Close() })
	project := stack.Config.Projects[wire.DemoProject]
	if s.unconfined { // as in a container where no sandbox can start
		project.Codex.Sandbox = "danger-full-access"
	}

	answer, err := s.ask(ctx, stack.Engine)
	written, _ := os.ReadFile(filepath.Join(project.Path, proofFile))
	if err == nil && (!strings.Contains(answer, token) || !strings.Contains(string(written), token)) {
		err = fmt.Errorf(s.say.NoWork, fmt.Sprintf("%.400s", answer))
	}
	if err != nil {
		s.report("turn", Failed, err.Error(), fmt.Sprintf(s.say.TurnFix, installCodex))
		return
	}
	s.note("turn", OK, fmt.Sprintf(s.say.Ran, seconds(start)))
}

// ask runs one turn and returns its answer.
func (s *suite) ask(ctx context.Context, engine runner.Client) (string, error) {
	session := runner.Key{Project: wire.DemoProject, Place: runner.Local, Chat: "selftest"}.String()
	events, err := engine.Watch(ctx, session)
	if err != nil {
		return "", err
	}
	if err := engine.Submit(ctx, runner.Input{Session: session, Text: "Run the self-test."}); err != nil {
		return "", err
	}
	for event := range events {
		switch {
		case event.Kind == turn.Asked:
			return "", fmt.Errorf(s.say.Asked, event.Prompt.Reason)
		case event.Kind == turn.Ended && event.End.Status == turn.Completed:
			return event.End.Answer, nil
		case event.Kind == turn.Ended:
			return "", fmt.Errorf("%s: %s", event.End.Status, event.End.Reason)
		}
	}
	return "", fmt.Errorf(s.say.NoEnd, cmp.Or(ctx.Err(), context.Canceled))
}
