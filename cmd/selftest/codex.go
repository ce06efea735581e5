package selftest

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"fcb/runner"
	"fcb/runner/codex"
	"fcb/runner/config"
)

const (
	codexTimeout = time.Minute
	installCodex = "npm install -g --prefix ~/.local @openai/codex@" + codex.NewestVersion
)

func (s *suite) checkVersion(ctx context.Context) (codex.Binary, bool) {
	var version string
	binary, err := codex.Find(s.cfg.CodexPath)
	if err == nil {
		version, err = binary.Version(ctx)
	}
	switch {
	case err != nil:
		fault, _ := splitRemedy(err.Error())
		s.report("codex", Failed, fault, fmt.Sprintf(s.say.NoCodexFix, installCodex))
		return binary, false
	case codex.CompareVersions(version, codex.OldestVersion) < 0:
		s.report("codex", Failed, fmt.Sprintf(s.say.OldCodex, version, codex.OldestVersion), fmt.Sprintf(s.say.CodexFix, installCodex))
		return binary, false
	case codex.CompareVersions(version, codex.NewestVersion) > 0:
		s.report("codex", Warning, fmt.Sprintf(s.say.NewCodex, version, codex.NewestVersion), fmt.Sprintf(s.say.NewCodexFix, installCodex))
	default:
		s.note("codex", OK, fmt.Sprintf(s.say.Tested, version, codex.OldestVersion, codex.NewestVersion))
	}
	return binary, true
}

// checkCodex asks the user's own Codex about its set-up, for each project.
func (s *suite) checkCodex(ctx context.Context, binary codex.Binary) {
	examiner := runner.NewExaminer(s.cfg, s.Version)
	defer s.stopping.Go(func() { _ = examiner.Close() })
	examine := func(project *config.Project) (runner.Finding, error) {
		ctx, cancel := context.WithTimeout(ctx, codexTimeout)
		defer cancel()
		return examiner.Examine(ctx, project, s.Online)
	}
	var findings []finding
	var err error
	for _, project := range s.projects() {
		placed := *project
		if project.CheckPath() != nil { // its models can still be checked
			placed.Path = os.TempDir()
		}
		f := finding{project: project.Name}
		f.Finding, err = examine(&placed)
		if err != nil {
			break
		}
		s.own, s.legs[project.Name] = f.Config, f.Legs
		if placed.Path == project.Path {
			findings = append(findings, f)
		}
	}
	s.checkProviders()
	if err != nil {
		s.report("codex home", Failed, err.Error(), fmt.Sprintf(s.say.CodexHomeFix, filepath.Join(codex.Home(os.Environ()), "config.toml")))
		return
	}
	lacking := Failed
	if len(s.cfg.Projects) == 0 {
		lacking = Warning // the demo works without a model
	}
	for _, project := range s.projects() {
		legs := s.legs[project.Name]
		s.checkModel(ctx, binary, strings.TrimSpace("model "+project.Name), lacking, legs[0])
		for _, leg := range legs[1:] {
			s.checkModel(ctx, binary, "fallback "+project.Name, Failed, leg)
		}
	}
	s.checkWarnings(findings)
	s.checkSandbox(findings)
}

// finding is what Codex shows for a project, or under no name for the defaults.
type finding struct {
	project string
	runner.Finding
}

// projects lists those that are configured, or else one with the defaults and no name.
func (s *suite) projects() []*config.Project {
	if len(s.cfg.Projects) == 0 {
		return []*config.Project{{Path: os.TempDir(), Codex: s.cfg.CodexDefaults}}
	}
	return s.cfg.SortedProjects()
}

// checkWarnings reports each of Codex's warnings once.
func (s *suite) checkWarnings(findings []finding) {
	var seen []string
	for _, f := range findings {
		for _, warning := range f.Warnings {
			if !slices.Contains(seen, warning) {
				seen = append(seen, warning)
				s.report(strings.TrimSpace("codex "+f.project), Warning, warning, s.say.WarningFix)
			}
		}
	}
}

// routeOf returns a project's own provider and model, or if Codex could not be asked those that it names.
func (s *suite) routeOf(project *config.Project) (provider, model string) {
	if legs := s.legs[project.Name]; legs != nil {
		return legs[0].Provider, legs[0].Model.Name
	}
	return project.Codex.Provider, project.Codex.Model
}

// checkModel reports whether Codex would have a model to ask on a route.
func (s *suite) checkModel(ctx context.Context, binary codex.Binary, check string, lacking Status, leg runner.Leg) {
	id, model := leg.Provider, cmp.Or(leg.Model.Name, s.say.DefaultModel)
	switch key := s.own.Providers[id].EnvKey; {
	case key != "" && os.Getenv(key) == "":
		s.report(check, lacking, fmt.Sprintf(s.say.NoVariable, id, key), fmt.Sprintf(s.say.VariableFix, s.cfg.EnvFile()))
	case leg.Origin == runner.FromCodex:
		s.note(check, OK, fmt.Sprintf(s.say.OnOwn, model, id))
	case leg.Origin == runner.FromBridge && s.cfg.Providers[id].WireAPI == config.WireChat && leg.Model.Name == "":
		s.report(check, lacking, fmt.Sprintf(s.say.NoModel, id), fmt.Sprintf(s.say.ModelFix, s.cfg.File))
	case leg.Origin == runner.FromBridge:
		s.note(check, OK, fmt.Sprintf(s.say.On, model, id))
	case leg.Origin == runner.Undefined:
		s.report(check, lacking, fmt.Sprintf(s.say.NoProvider, id), fmt.Sprintf(s.say.ProviderFix, s.cfg.File))
	case exec.CommandContext(ctx, binary.Path, "login", "status").Run() != nil:
		s.report(check, lacking, s.say.NoLogin, s.say.LoginFix)
	default:
		s.note(check, OK, fmt.Sprintf(s.say.OnLogin, model))
	}
}
