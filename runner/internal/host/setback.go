package host

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"fcb/runner/codex"
	"fcb/runner/internal/translate"
)

// Diagnosis reads the message of a failed turn. resets is zero unless it says when a limit does.
type Diagnosis func(message string, now time.Time) (fault translate.Fault, resets time.Time)

// verdicts are Codex's names for a turn that a budget or a policy has ended.
// Their words can sound like a limit, but another provider must not be a way round them.
var verdicts = []string{
	"sessionBudgetExceeded", "tooManyDenials", "inferenceHookDenied", "cyberPolicy", "bioPolicy", "misalignmentPolicyViolation",
}

// lockedOut matches a failure for want of a good key or login.
var lockedOut = regexp.MustCompile(`\b(HTTP|status) 401\b|^Missing environment variable`)

// setback says what can be done about a turn's failure, or nil if nothing can.
// A provider that has stopped is passed over from now on, by every session that has a fallback.
func (p *Pool) setback(pl plan, failure *codex.TurnError) *translate.Setback {
	if failure == nil || slices.Contains(verdicts, strings.Trim(string(failure.Info), `"`)) {
		return nil
	}
	if string(failure.Info) == `"contextWindowExceeded"` {
		return &translate.Setback{Fault: translate.Overflow, Provider: pl.route.Provider}
	}
	now := time.Now()
	fault, resets := p.opts.Diagnose(failure.Cause(), now)
	spec := pl.specWith(pl.asked.Choice)
	chain := p.routes.chain(spec, &pl.own)
	switch {
	case failure.IsLimit():
		fault = translate.Limit
	case fault == translate.NoFault && slices.Contains(chain[1:], pl.route.Provider) && lockedOut.MatchString(failure.Cause()):
		fault = translate.Outage // or every turn would fail there until the first provider is back
	}
	s := &translate.Setback{Fault: fault, Provider: pl.route.Provider}
	switch fault {
	case translate.NoFault:
		return nil
	case translate.NoImages, translate.ForeignHistory:
		return s
	}
	s.Resets = resets
	p.routes.rest(s.Provider, now.Add(restAfter(now, resets)))
	if i := slices.IndexFunc(chain, func(id string) bool { return id != s.Provider && p.routes.restsUntil(id).IsZero() }); i >= 0 {
		s.Next = chain[i]
	} else if sooner := p.routes.firstBack(chain); !sooner.IsZero() && sooner.Before(p.routes.restsUntil(s.Provider)) {
		s.Resets = sooner
	}
	all := p.routes.all(spec, &pl.own, codex.LoggedIn(pl.installation.host.CodexHome))
	s.Others = slices.DeleteFunc(all, func(id string) bool { return id == s.Provider })
	return s
}

// restAfter says for how long to pass over a provider that has stopped.
func restAfter(now, resets time.Time) time.Duration {
	const (
		untold   = 30 * time.Minute
		shortest = 5 * time.Second // the turn needs a moment to get under way on the next
	)
	switch {
	case resets.IsZero():
		return untold
	case resets.Truncate(time.Minute).Equal(resets): // it was told without its seconds
		resets = resets.Add(time.Minute)
	}
	return max(resets.Sub(now), shortest)
}
