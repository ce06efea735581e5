package setup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"fcb/apicompat"
	"fcb/runner/config"
)

// customProvider is the id of a provider that was given only by its address. It is not "custom",
// which many a config.toml of Codex's defines, and which would win over it.
const customProvider = "endpoint"

type providerEntry struct {
	BaseURL string   `json:"baseUrl"`
	EnvKey  string   `json:"envKey,omitempty"`
	WireAPI string   `json:"wireApi"`
	Dialect string   `json:"dialect,omitempty"`
	Models  []string `json:"models"`
}

// modelChoice is what a choice of model adds to the home.
type modelChoice struct {
	provider, name string
	definition     *providerEntry // of a provider that is new
	variables      map[string]string
	takenFrom      string // the project that it was copied from, if nobody chose it
}

// modelOf copies a project's choice, if it names a provider.
func modelOf(project *config.Project) modelChoice {
	if project.Codex.Provider == "" {
		return modelChoice{}
	}
	return modelChoice{provider: project.Codex.Provider, name: project.Codex.Model, takenFrom: project.Name}
}

func findPreset(id string) apicompat.Preset {
	presets := apicompat.Presets()
	if i := slices.IndexFunc(presets, func(p apicompat.Preset) bool { return p.ID == id }); i >= 0 {
		return presets[i]
	}
	return apicompat.Preset{}
}

// PresetIDs lists the providers that need no address.
func PresetIDs() []string {
	var ids []string
	for _, preset := range apicompat.Presets() {
		ids = append(ids, preset.ID)
	}
	return ids
}

// usualModel is the model to take for a provider when none is named.
func (s Setup) usualModel(provider string, current config.Codex) string {
	if provider != "" && provider == current.Provider && current.Model != "" {
		return current.Model
	}
	if models := s.Config.ModelsOf(provider); s.Config.Providers[provider] != nil && len(models) > 0 {
		return models[0]
	}
	return findPreset(provider).Model
}

// chooseModel works out the choice for a project that has, or would inherit, the current settings.
func (s Setup) chooseModel(a Answers, current config.Codex, exists bool) (modelChoice, error) {
	saved, err := s.Config.SavedVariables()
	if err != nil {
		return modelChoice{}, err
	}
	switch {
	case a.Provider != "":
	case a.BaseURL != "":
		a.Provider = s.providerAt(a, saved)
	case a.Key != "":
		a.Provider = current.Provider
	}
	preset, configured := findPreset(a.Provider), s.Config.Providers[a.Provider]
	choice := modelChoice{provider: a.Provider, name: cmp.Or(a.Model, s.usualModel(a.Provider, current))}
	inCodex := configured == nil && preset.ID == "" && a.BaseURL == ""
	wouldKeepModel := exists && a.Provider != "" && current.Model != "" // which is another provider's
	var variable string
	switch {
	case inCodex && a.Key != "":
		return choice, fmt.Errorf(s.Say.Init.StrayKey, strings.Join(PresetIDs(), ", "))
	case choice.name == "" && (!inCodex || wouldKeepModel):
		return choice, fmt.Errorf(s.Say.Init.NeedsModel, a.Provider)
	case inCodex && a.Provider != "":
		s.say(s.Say.Init.NoPreset, a.Provider, strings.Join(PresetIDs(), ", "))
	case inCodex:
	case configured != nil && !fits(configured, a, saved):
		return choice, fmt.Errorf(s.Say.Init.ProviderStays, configured.ID, abbreviate(s.Config.File), abbreviate(s.Config.EnvFile()))
	case configured != nil:
		variable = configured.EnvKey
	default:
		choice.definition = s.define(preset, choice.name, a, saved)
		variable = choice.definition.EnvKey
	}
	if variable == "" {
		return choice, nil
	}
	key := cmp.Or(a.Key, s.Config.Getenv(variable)) // the shell's is saved too, as a service would lack it
	if key == "" {
		return choice, fmt.Errorf(s.Say.Init.NeedsKey, a.Provider, variable)
	}
	choice.variables = map[string]string{variable: key}
	return choice, nil
}

// providerAt returns the id for a provider that is given only by its address: that of the same one, or else a new one.
func (s Setup) providerAt(a Answers, saved map[string]string) string {
	return freeName(customProvider, func(id string) bool {
		return s.Config.Providers[id] != nil && !fits(s.Config.Providers[id], a, saved)
	})
}

// fits reports whether the answers agree with a provider's address and key.
func fits(provider *config.Provider, a Answers, saved map[string]string) bool {
	otherURL := a.BaseURL != "" && strings.TrimRight(a.BaseURL, "/") != provider.BaseURL
	otherKey := a.Key != "" && (provider.EnvKey == "" || cmp.Or(saved[provider.EnvKey], a.Key) != a.Key)
	return !otherURL && !otherKey
}

func (s Setup) define(preset apicompat.Preset, model string, a Answers, saved map[string]string) *providerEntry {
	entry := &providerEntry{BaseURL: cmp.Or(a.BaseURL, preset.BaseURL), EnvKey: preset.EnvKey, WireAPI: config.WireChat, Dialect: preset.Dialect, Models: []string{model}}
	if a.Key != "" {
		usual := cmp.Or(preset.EnvKey, strings.ToUpper(strings.ReplaceAll(a.Provider, "-", "_"))+"_API_KEY")
		entry.EnvKey = freeName(usual, func(name string) bool {
			return cmp.Or(saved[name], a.Key) != a.Key || cmp.Or(s.Config.Getenv(name), a.Key) != a.Key
		})
	}
	return entry
}

func freeName(wanted string, taken func(string) bool) string {
	name := wanted
	for number := 2; taken(name); number++ {
		name = fmt.Sprintf("%s_%d", wanted, number)
	}
	return name
}
