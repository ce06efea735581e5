package selftest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"fcb/cmd/wire"
	"fcb/runner/config"
	"fcb/runner/store"
)

func (s *suite) checkConfig() bool {
	cfg, err := s.Config()
	if err == nil {
		err = cfg.Export()
	}
	if err != nil {
		for fault := range strings.Lines(err.Error()) {
			s.trouble("config", Failed, fault, s.say.ConfigFix)
		}
		return false
	}
	s.cfg = cfg
	if cfg.Exists {
		s.note("config", OK, cfg.File)
	} else {
		s.note("config", OK, fmt.Sprintf(s.say.NoConfig, cfg.File))
	}
	for _, warning := range cfg.Warnings {
		s.trouble("config", Warning, warning, s.say.ConfigFix)
	}
	return true
}

func (s *suite) checkProjects() {
	for _, project := range s.cfg.SortedProjects() {
		check := "project " + project.Name
		switch err := project.CheckPath(); {
		case err != nil:
			s.trouble(check, Failed, strings.TrimPrefix(err.Error(), check+": "), "")
		case unix.Access(project.Path, unix.R_OK|unix.X_OK) != nil:
			s.report(check, Failed, fmt.Sprintf(s.say.CannotRead, project.Path), s.say.ModeFix)
		case unix.Access(project.Path, unix.W_OK) != nil && project.Codex.Sandbox != "read-only":
			s.report(check, Warning, fmt.Sprintf(s.say.CannotWrite, project.Path), s.say.ModeFix)
		default:
			s.note(check, OK, project.Path)
		}
	}
}

func (s *suite) checkSecrets() {
	for _, project := range s.cfg.Bots() {
		check := "secret " + project.Name
		if _, err := project.Feishu.ReadSecret(); err != nil {
			s.trouble(check, Failed, err.Error(), "")
		} else {
			s.checkMode(check, project.Feishu.AppSecretPath)
		}
	}
	for _, path := range s.cfg.EnvFiles() {
		if _, err := os.Stat(path); err == nil {
			s.checkMode("variables", path)
		}
	}
}

func (s *suite) checkMode(check, path string) {
	if err := config.CheckPrivate(path); err != nil {
		s.trouble(check, Warning, err.Error(), "")
		return
	}
	s.note(check, OK, path)
}

// checkStore creates no database where there is none.
func (s *suite) checkStore(ctx context.Context) {
	path := s.cfg.DatabasePath()
	nearest := path
	for errors.Is(unix.Access(nearest, unix.F_OK), fs.ErrNotExist) {
		nearest = filepath.Dir(nearest)
	}
	if err := unix.Access(nearest, unix.W_OK); err != nil {
		s.report("store", Failed, fmt.Sprintf(s.say.NoStore, nearest, err), s.say.StoreFix)
		return
	}
	if nearest != path {
		s.note("store", OK, fmt.Sprintf(s.say.NewStore, path))
		return
	}
	db, err := store.Open(ctx, path)
	if err == nil {
		err = errors.Join(db.Check(ctx), db.Close())
	}
	if err != nil {
		s.trouble("store", Failed, err.Error(), s.say.StoreFix)
		return
	}
	s.checkMode("store", path)
}

func (s *suite) checkProviders() {
	for _, id := range slices.Sorted(maps.Keys(s.cfg.Providers)) {
		check, provider := "provider "+id, s.cfg.Providers[id]
		upstream, keyErr := wire.Upstream(provider)
		_, dialectErr := upstream.FindDialect()
		_, shadowed := s.own.Providers[id]
		switch {
		case dialectErr != nil && provider.WireAPI == config.WireChat:
			s.trouble(check, Failed, dialectErr.Error(), s.say.DialectFix)
		case shadowed:
			s.report(check, Warning, s.say.Shadowed, s.say.ShadowedFix)
		case keyErr != nil:
			status := Warning
			if slices.ContainsFunc(s.cfg.SortedProjects(), func(p *config.Project) bool {
				provider, _ := s.routeOf(p)
				return provider == id
			}) {
				status = Failed
			}
			s.trouble(check, status, strings.TrimPrefix(keyErr.Error(), check+": "), "")
		case provider.EnvKey == "":
			s.note(check, OK, fmt.Sprintf(s.say.Keyless, provider.BaseURL))
		default:
			s.note(check, OK, fmt.Sprintf(s.say.Keyed, provider.BaseURL, provider.EnvKey))
		}
	}
}
