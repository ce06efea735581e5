package config

import (
	"slices"
)

// ModelsOf lists the models that a provider is known to have: those in its
// own list, and then those that the configuration names beside it.
func (c *Config) ModelsOf(provider string) []string {
	var models []string
	if p := c.Providers[provider]; p != nil {
		models = slices.Clone(p.Models)
	}
	note := func(settings Codex) {
		if settings.Provider == provider && settings.Model != "" && !slices.Contains(models, settings.Model) {
			models = append(models, settings.Model)
		}
	}
	note(c.CodexDefaults)
	for _, project := range c.SortedProjects() {
		note(project.Codex)
	}
	return models
}

// decodeProjectCodex reads a project's settings over the defaults. A provider
// that lists its models does not inherit one that was named for another.
func (c *Config) decodeProjectCodex(n node, defaults Codex) Codex {
	inherited := defaults.Model
	defaults.Model = ""
	settings := decodeCodex(n, defaults).settled()
	provider := c.Providers[settings.Provider]
	isForeign := settings.Provider != defaults.Provider && provider != nil && provider.Models != nil && !slices.Contains(provider.Models, inherited)
	if settings.Model == "" && !isForeign {
		settings.Model = inherited
	}
	return settings
}

// decodeNames reads a list of names, each once.
func decodeNames(list node) (names []string) {
	for _, name := range list.strs {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
