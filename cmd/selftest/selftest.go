// Package selftest checks an installation, from its configuration to a real turn.
package selftest

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"
	"unicode"

	"fcb/runner"
	"fcb/runner/codex"
	"fcb/runner/config"
	"fcb/runner/secret"
	"fcb/runner/words"
)

// Status is the outcome of a check.
type Status string

// Statuses. Only Failed fails the self-test.
const (
	OK      Status = "ok"
	Warning Status = "warn"
	Failed  Status = "fail"
	Skipped Status = "skip"
)

// Result is one line of the report. Its texts are plain, and hold no known secret.
type Result struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// Options say what to check.
type Options struct {
	Config  func() (*config.Config, error) // reads it
	Say     *words.Setup
	Online  bool // also contact Feishu and the providers
	Version string
	Report  func(Result) // gets each result as soon as it is known
}

type suite struct {
	Options
	say        *words.Selftest
	cfg        *config.Config
	own        codex.Config            // Codex's, once it has been read
	legs       map[string][]runner.Leg // by project, once Codex has been asked
	masker     *secret.Masker
	unconfined bool // no project has a sandbox
	passed     bool
	stopping   sync.WaitGroup // Codex takes seconds to leave, while the next checks run
}

// Run runs the checks and reports whether none failed.
func Run(ctx context.Context, opts Options) bool {
	s := &suite{Options: opts, say: &opts.Say.Selftest, masker: secret.NewMasker(nil), legs: make(map[string][]runner.Leg), passed: true}
	defer s.stopping.Wait()
	if !s.checkConfig() {
		s.note("codex", Skipped, s.say.NeedsConfig)
		return false
	}
	s.masker = secret.NewMasker(s.cfg.Secrets())
	s.checkProjects()
	s.checkGit(ctx)
	s.checkSecrets()
	s.checkStore(ctx)
	if binary, ok := s.checkVersion(ctx); ok {
		s.checkCodex(ctx, binary)
		s.checkTurn(ctx)
	} else {
		s.checkProviders()
		s.note("turn", Skipped, s.say.NeedsCodex)
	}
	if s.Online {
		s.checkBots(ctx)
		s.probeProviders(ctx)
	}
	return s.passed
}

func (s *suite) note(check string, status Status, detail string) { s.report(check, status, detail, "") }

// trouble reports a fault with its own remedy, or else with the usual one.
func (s *suite) trouble(check string, status Status, message, usual string) {
	fault, remedy := splitRemedy(message)
	s.report(check, status, fault, cmp.Or(remedy, usual))
}

// splitRemedy parts one of fcb's own messages, which end in their remedy after a semicolon.
func splitRemedy(message string) (fault, remedy string) {
	for _, semicolon := range []string{"；", "; "} {
		if i := strings.LastIndex(message, semicolon); i >= 0 {
			return message[:i], message[i+len(semicolon):]
		}
	}
	return message, ""
}

// seconds is the time since start, as a report shows it.
func seconds(start time.Time) string { return fmt.Sprintf("%.1f", time.Since(start).Seconds()) }

// report is the one way out, for text that may come from a provider or from Codex.
func (s *suite) report(check string, status Status, detail, remedy string) {
	plain := func(text string) string {
		return strings.Join(strings.FieldsFunc(s.masker.Mask(text), unicode.IsControl), " ")
	}
	s.passed = s.passed && status != Failed
	s.Report(Result{Check: plain(check), Status: status, Detail: plain(detail), Remedy: plain(remedy)})
}
