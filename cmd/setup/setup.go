// Package setup adds a project, its model and its bot to fcb's home, or changes a project that is there.
package setup

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/kballard/go-shellquote"

	"fcb/runner/config"
	"fcb/runner/control"
	"fcb/runner/words"
)

// Answers describe a project. They come from flags or from an interview.
// Of a project that is configured already, what they leave empty stays as it is.
type Answers struct {
	Name string // the directory's name if empty
	Path string // the current directory if empty

	Provider    string // empty for Codex's own set-up
	OwnProvider bool   // an empty Provider was chosen, not left out
	BaseURL     string
	Model       string
	Key         string
	Sandbox     string

	NoBot     bool
	Bot       string // a project whose bot is to serve this one too
	AppID     string // empty to create the app by QR code
	AppSecret string
	Domain    string
	Owners    []string
}

func (a Answers) namesModel() bool { return a.OwnProvider || a.Provider+a.BaseURL+a.Model+a.Key != "" }

type projectEntry struct {
	Path   string     `json:"path"`
	Feishu *botEntry  `json:"feishu,omitempty"`
	Codex  codexEntry `json:"codex,omitzero"`
}

type botEntry struct {
	AppID      string   `json:"appId"`
	SecretPath string   `json:"appSecretPath"`
	Domain     string   `json:"domain,omitempty"`
	Owners     []string `json:"owners,omitempty"`
}

type codexEntry struct {
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`
	Sandbox  string `json:"sandbox,omitempty"`
}

// Setup adds projects to a configuration, and changes them.
type Setup struct {
	Config   *config.Config
	Say      *words.Setup
	Out      io.Writer // gets the QR code and what was done
	Terminal bool      // Out understands colours

	Command func(args ...string) string // spells an fcb command for the user to run next
	// Reload, if set, has a running server take up what was written.
	Reload func() (control.Reloaded, error)
}

// plan is what a set of answers does to the home.
type plan struct {
	name, dir string
	known     *config.Project // nil for a new project
	model     modelChoice
	sandbox   string
	bot       *botEntry       // a bot of its own, to add
	shared    *config.Project // or else the project whose bot is to serve it
}

// Apply carries the answers out. Whatever can be wrong with them is found
// before a bot is created, and nothing is written until it has been.
func (s Setup) Apply(ctx context.Context, a Answers) error {
	p, err := s.plan(a)
	if err != nil {
		return err
	}
	if _, err := s.Config.Extended(p.edits()...); err != nil {
		return fmt.Errorf(s.Say.Init.Invalid, err)
	}
	if p.bot != nil {
		if err := s.connectBot(ctx, p.name, a, p.bot); err != nil {
			return err
		}
	}
	changed, err := s.write(p)
	switch {
	case err != nil && p.bot != nil:
		return fmt.Errorf(s.Say.Init.KeepBot, err, p.bot.flags())
	case err != nil:
		return err
	case changed:
		s.sayWhatIsNext(p)
	default:
		s.say(s.Say.Init.Unchanged, p.name)
	}
	return nil
}

// flags spells the options that would add this bot again.
func (b *botEntry) flags() string {
	flags := []string{"--app-id", b.AppID, "--app-secret-file", config.ExpandHome(b.SecretPath), "--domain", cmp.Or(b.Domain, "feishu")}
	for _, owner := range b.Owners {
		flags = append(flags, "--owner", owner)
	}
	return shellquote.Join(flags...)
}

func (s Setup) plan(a Answers) (p plan, err error) {
	p.dir, err = s.projectDir(a.Path)
	if err != nil {
		return p, err
	}
	p.known, err = s.configured(a, p.dir)
	if err != nil {
		return p, err
	}
	p.name, p.sandbox = cmp.Or(a.Name, filepath.Base(p.dir)), a.Sandbox
	current := s.Config.CodexDefaults
	if p.known != nil {
		p.name, p.dir, current = p.known.Name, p.known.Path, p.known.Codex
	} else if err := s.checkName(p.name); err != nil {
		return p, fmt.Errorf(s.Say.Init.OtherName, err)
	}
	if err := s.planBot(&p, a); err != nil {
		return p, err
	}
	if p.known == nil && a.Bot != "" && !a.namesModel() && current.Provider == "" {
		p.model = modelOf(s.Config.Projects[a.Bot]) // which is known to work, while Codex may have no login
		return p, nil
	}
	p.model, err = s.chooseModel(a, current, p.known != nil)
	return p, err
}

// configured returns the project that the answers describe, if it is there already.
func (s Setup) configured(a Answers, dir string) (*config.Project, error) {
	if named := s.Config.Projects[a.Name]; named != nil && a.Path == "" {
		return named, nil
	}
	var names []string
	for _, project := range s.projectsIn(dir) {
		if a.Name == "" || a.Name == project.Name {
			names = append(names, project.Name)
		}
	}
	switch len(names) {
	case 0:
		return nil, nil
	case 1:
		return s.Config.Projects[names[0]], nil
	}
	return nil, fmt.Errorf(s.Say.Init.WhichProject, strings.Join(names, ", "))
}

func (s Setup) projectsIn(dir string) (projects []*config.Project) {
	here, _ := os.Stat(dir)
	for _, project := range s.Config.SortedProjects() {
		if there, err := os.Stat(project.Path); err == nil && os.SameFile(here, there) {
			projects = append(projects, project)
		}
	}
	return projects
}

// settings lists the keys of a known project that change, by their paths below it.
func (p plan) settings() (settings []config.Setting) {
	set := func(key, value, current string) {
		if value != "" && value != current {
			settings = append(settings, config.Setting{Path: []string{"codex", key}, Value: value})
		}
	}
	current := p.known.Codex
	if p.model.provider != "" && p.model.provider != current.Provider {
		current.Model = "" // one that it inherits would not follow it to another provider
	}
	set("provider", p.model.provider, current.Provider)
	set("model", p.model.name, current.Model)
	set("sandbox", p.sandbox, current.Sandbox)
	if p.bot != nil {
		settings = append(settings, config.Setting{Path: []string{"feishu"}, Value: p.bot})
	}
	return settings
}

func (p plan) edits() (edits []config.Edit) {
	settings := []config.Setting{{Value: projectEntry{abbreviate(p.dir), p.bot, codexEntry{p.model.provider, p.model.name, p.sandbox}}}}
	if p.known != nil {
		settings = p.settings()
	}
	for _, setting := range settings {
		setting.Path = append([]string{"projects", p.name}, setting.Path...)
		edits = append(edits, setting)
	}
	if p.model.definition != nil {
		edits = append(edits, config.Setting{Path: []string{"providers", p.model.provider}, Value: p.model.definition})
	}
	if p.shared != nil && !p.shared.Feishu.ServesAll {
		edits = append(edits, config.Listing{Bot: p.shared.Name, Project: p.name})
	}
	return edits
}

// write changes the home, and says how.
func (s Setup) write(p plan) (changed bool, err error) {
	edits := p.edits()
	text, err := s.Config.Extended(edits...) // read afresh, as a scan takes minutes
	if err != nil {
		return false, err
	}
	saved, err := s.Config.SaveVariables(p.model.variables)
	if err != nil {
		return false, err
	}
	for _, name := range saved {
		s.say(s.Say.Init.KeySaved, name, abbreviate(s.Config.EnvFile()))
	}
	if len(edits) == 0 {
		return len(saved) > 0, nil
	}
	if err := config.Rewrite(s.Config.File, text); err != nil {
		return false, err
	}
	s.sayWhatWasWritten(p)
	return true, nil
}

func (s Setup) checkName(name string) error {
	if s.Config.Projects[name] != nil {
		return fmt.Errorf(s.Say.Init.NameTaken, name)
	}
	if strings.Trim(name, ".") == "" || strings.TrimSpace(name) != name || config.CheckProjectName(name) != nil {
		return fmt.Errorf(s.Say.Init.BadName, name)
	}
	return nil
}

func (s Setup) projectDir(path string) (string, error) {
	path, err := filepath.Abs(config.ExpandHome(strings.TrimSpace(path)))
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return "", fmt.Errorf(s.Say.Init.NoDirectory, path)
	}
	return path, nil
}

// abbreviate writes a path under the user's home with ~, so that the home can move.
func abbreviate(path string) string {
	if rest, ok := strings.CutPrefix(path, config.ExpandHome("~")+"/"); ok {
		return "~/" + rest
	}
	return path
}
