package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/huh"

	"fcb/apicompat"
	"fcb/apicompat/gateway"
	"fcb/cmd/wire"
	"fcb/runner/config"
)

const (
	readOnly = "read-only"
	writable = "workspace-write"

	// other is the choice of something that is not listed. It names no project or provider.
	other = "/other"
)

// interview gets the answers from a person at a terminal.
type interview struct {
	Setup
	Answers
	form
	known   *config.Project // nil for a new project
	current config.Codex    // what the project has, or would inherit
}

func (s Setup) newInterview(ctx context.Context, in io.Reader) *interview {
	return &interview{Setup: s, form: form{ctx: ctx, in: in, out: s.Out, ask: &s.Say.Ask}, current: s.Config.CodexDefaults}
}

// Interview asks for the answers and applies them. If a bot cannot be had, it asks for that again.
func (s Setup) Interview(ctx context.Context, in io.Reader) error {
	i := s.newInterview(ctx, in)
	i.askProject()
	i.askModel()
	i.askSandbox()
	for {
		answers := i.withBot(i.Answers)
		err := i.err
		if err == nil {
			err = s.Apply(ctx, answers)
		}
		switch {
		case err == nil:
			return nil
		case errors.Is(i.err, huh.ErrUserAborted), i.err != nil && ctx.Err() != nil:
			return errors.New(s.Say.Ask.Cancelled)
		case !errors.As(err, new(appError)):
			return err
		}
		s.say(s.Say.Ask.BotFailed, err)
	}
}

func (i *interview) askProject() {
	here, _ := os.Getwd()
	if len(i.Config.Projects) > 0 {
		options, suggestion := []option{huh.NewOption(i.ask.NewProject, other)}, other
		for _, project := range i.Config.SortedProjects() {
			options = append(options, huh.NewOption(project.Name+"  "+abbreviate(project.Path), project.Name))
		}
		if projects := i.projectsIn(here); len(projects) > 0 {
			suggestion = projects[0].Name
		}
		i.known = i.Config.Projects[i.choose(i.ask.Project, suggestion, options...)]
		if i.known != nil {
			i.Name, i.current = i.known.Name, i.known.Codex
			return
		}
	}
	i.Path = i.line(question(i.ask.Directory), abbreviate(here), func(path string) error {
		_, err := i.projectDir(path)
		return err
	})
	dir, _ := i.projectDir(i.Path)
	name := freeName(filepath.Base(dir), func(name string) bool { return i.Config.Projects[name] != nil })
	i.Name = i.line(question(i.ask.Name), name, i.checkName)
}

func (i *interview) providerOptions() []option {
	options := []option{huh.NewOption(i.ask.OwnProvider, "")}
	if i.current.Provider != "" {
		options[0].Key = fmt.Sprintf(i.ask.Keep, strings.TrimSpace(i.current.Provider+" "+i.current.Model))
	}
	for _, id := range slices.Sorted(maps.Keys(i.Config.Providers)) {
		options = append(options, huh.NewOption(fmt.Sprintf(i.ask.SetUp, i.Config.Providers[id].Name), id))
	}
	for _, preset := range apicompat.Presets() {
		if i.Config.Providers[preset.ID] == nil {
			options = append(options, huh.NewOption(preset.Name, preset.ID))
		}
	}
	return append(options, huh.NewOption(i.ask.OtherProvider, other))
}

func (i *interview) askModel() {
	i.Provider = i.choose(i.ask.Provider, "", i.providerOptions()...)
	if i.Provider == "" {
		i.OwnProvider = true
		return
	}
	preset, configured := findPreset(i.Provider), i.Config.Providers[i.Provider]
	if i.Provider == other {
		i.Provider = ""
	}
	var upstream gateway.Upstream
	variable := preset.EnvKey
	if configured != nil {
		variable = configured.EnvKey
		upstream, _ = wire.Upstream(configured) // a key that it lacks is about to be asked for
	} else {
		i.BaseURL = i.line(question(i.ask.Address), preset.BaseURL, i.checkAddress)
		upstream.BaseURL = i.BaseURL
	}
	mayAskKey := true
	switch key := question(i.ask.Key); {
	case variable != "" && i.Config.Getenv(variable) == "":
		i.Key = i.secret(key, false)
	case configured != nil:
		mayAskKey = false
	case variable != "":
		i.Key = i.secret(key.Description(fmt.Sprintf(i.ask.KeyInVariable, variable)), true)
	default:
		i.Key = i.secret(key.Description(i.ask.KeyOptional), true)
	}

	for i.err == nil {
		upstream.Key = cmp.Or(i.Key, i.Config.Getenv(variable))
		models, err := i.listModels(upstream)
		if failure, ok := errors.AsType[*apicompat.Failure](err); ok && failure.Status == http.StatusUnauthorized && mayAskKey {
			if key := i.secret(question(i.ask.Key).Description(i.ask.KeyRefused), true); key != "" {
				i.Key = key
				continue
			}
		}
		i.Model = i.pickModel(models, err, i.usualModel(i.Provider, i.current))
		return
	}
}

func (i *interview) checkAddress(address string) error {
	if !config.IsWebURL(address) {
		return errors.New(i.ask.BadAddress)
	}
	return nil
}

func (i *interview) listModels(upstream gateway.Upstream) ([]string, error) {
	ctx, cancel := context.WithTimeout(i.ctx, 10*time.Second)
	defer cancel()
	fmt.Fprintln(i.Out, i.ask.Listing)
	return gateway.Models(ctx, upstream)
}

// pickModel offers the provider's own list, since a suggestion goes stale, or else asks for a name.
func (i *interview) pickModel(models []string, listErr error, suggestion string) string {
	if len(models) == 0 {
		name := question(i.ask.Model)
		if listErr != nil {
			name.Description(fmt.Sprintf(i.ask.NoList, fmt.Sprintf("%.200s", listErr)))
		}
		return i.line(name, suggestion, i.required)
	}
	choice := i.choose(i.ask.Model, suggestion, append(huh.NewOptions(models...), huh.NewOption(i.ask.OtherModel, other))...)
	if choice == other {
		return i.line(question(i.ask.ModelName), "", i.required)
	}
	return choice
}

// askSandbox starts on the answer that widens nothing.
func (i *interview) askSandbox() {
	options := []option{huh.NewOption(i.ask.EditNo, readOnly), huh.NewOption(i.ask.EditYes, writable)}
	if now := i.current.Sandbox; now != readOnly && now != writable && (now != "" || i.known != nil) {
		options = slices.Insert(options, 0, huh.NewOption(fmt.Sprintf(i.ask.Keep, cmp.Or(now, i.ask.OwnSandbox)), now))
	}
	i.Sandbox = i.choose(i.ask.Edit, i.current.Sandbox, options...)
}

// withBot asks which bot is to serve the project, unless one does, and adds that to the other answers.
func (i *interview) withBot(a Answers) Answers {
	const scan, none, botOf = "scan", "none", "bot:"
	if i.Config.BotOf(a.Name) != nil {
		return a
	}
	options := []option{huh.NewOption(i.ask.NewBot, scan)}
	for _, bot := range i.Config.Bots() {
		options = append(options, huh.NewOption(fmt.Sprintf(i.ask.SharedBot, bot.Name), botOf+bot.Name))
	}
	options = append(options, huh.NewOption(i.ask.FeishuApp, "feishu"), huh.NewOption(i.ask.LarkApp, "lark"))
	if i.botOfAll() == nil {
		options = append(options, huh.NewOption(i.ask.NoBot, none))
	}
	suggestion := scan
	if i.known != nil && (a.Model != "" || a.Sandbox != i.current.Sandbox) { // that is what they came for
		suggestion = none
	}
	switch choice := i.choose(i.ask.Bot, suggestion, options...); choice {
	case none:
		a.NoBot = true
	case scan:
		a.Domain = i.choose(i.ask.Brand, "", huh.NewOption(i.ask.Feishu, "feishu"), huh.NewOption("Lark", "lark"))
	case "feishu", "lark":
		a.Domain = choice
		a.AppID = i.line(question(i.ask.AppID).Description(i.ask.AppIDWhere), "", i.required)
		a.AppSecret = i.secret(question(i.ask.AppSecret), false)
	default:
		a.Bot = strings.TrimPrefix(choice, botOf)
	}
	return a
}
