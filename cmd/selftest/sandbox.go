package selftest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"fcb/runner"
)

// checkSandbox reports what the canaries found. Projects that fare alike share a line.
func (s *suite) checkSandbox(findings []finding) {
	names := func(match func(finding) bool) string {
		var matching []string
		for _, f := range findings {
			if match(f) {
				matching = append(matching, cmp.Or(f.project, "fcb chat"))
			}
		}
		return strings.Join(matching, ", ")
	}
	hiddenBy := func(method runner.Method) string { return names(func(f finding) bool { return f.Method == method }) }
	s.unconfined = len(findings) > 0 && !slices.ContainsFunc(findings, func(f finding) bool { return f.Method != runner.Unconfined })

	if hiddenBy(runner.ByShim) != "" {
		s.note("sandbox", OK, s.say.Hides)
	}
	if projects := hiddenBy(runner.ByProfile); projects != "" {
		s.report("sandbox", Warning, fmt.Sprintf(s.say.ByProfile, projects), s.say.ByProfileFix)
	}
	if projects := hiddenBy(runner.Unconfined); projects != "" {
		s.report("sandbox", Warning, fmt.Sprintf(s.say.Off, projects), s.say.OffFix)
	}
	if i := slices.IndexFunc(findings, func(f finding) bool { return f.Unproven != nil }); i >= 0 {
		projects := names(func(f finding) bool { return f.Unproven != nil })
		s.report("sandbox", Failed, fmt.Sprintf(s.say.Unproven, projects, findings[i].Unproven), s.say.UnprovenFix)
	}
	for _, f := range findings {
		if f.Exposed == "" || f.project == "" {
			continue
		}
		detail := s.say.Exposed
		if f.NeverAsk {
			detail = s.say.ExposedNever
		}
		s.report("sandbox "+f.project, Warning, fmt.Sprintf(detail, f.Exposed), s.say.ExposedFix)
	}
}
