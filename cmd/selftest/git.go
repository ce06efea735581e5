package selftest

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"fcb/runner/codex"
	"fcb/runner/repo"
)

const oldestGit = "2.30" // that fcb has been tried with

// checkGit says nothing unless a project is a repository.
func (s *suite) checkGit(ctx context.Context) {
	var names []string
	for _, project := range s.cfg.SortedProjects() {
		if _, err := repo.Find(project.Path); err == nil {
			names = append(names, project.Name)
		}
	}
	if names == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	out, err := exec.CommandContext(ctx, "git", "--version").Output()
	version, projects := strings.TrimPrefix(strings.TrimSpace(string(out)), "git version "), strings.Join(names, ", ")
	switch {
	case err != nil:
		s.report("git", Warning, fmt.Sprintf(s.say.NoGit, projects, err), fmt.Sprintf(s.say.GitFix, oldestGit))
	case codex.CompareVersions(version, oldestGit) < 0:
		s.report("git", Warning, fmt.Sprintf(s.say.OldGit, version, oldestGit, projects), fmt.Sprintf(s.say.GitFix, oldestGit))
	default:
		s.note("git", OK, version)
	}
}
