package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// LogsInAs reports whether two bots reach Feishu with the same credentials at the same host.
func (f *Feishu) LogsInAs(other *Feishu) bool {
	return f.AppID == other.AppID && f.BaseURL == other.BaseURL && f.secret == other.secret
}

// ChangesFrom says, a line for each thing, how c differs from an earlier configuration. It names keys and never a value.
func (c *Config) ChangesFrom(old *Config) []string {
	lines := slices.Concat(
		compare("project", old.Projects, c.Projects, (*Project).settings),
		compare("bot", old.botsByProject(), c.botsByProject(), (*Feishu).settings),
		compare("provider", old.Providers, c.Providers, (*Provider).settings),
		compare("variable", old.variables, c.variables, func(value string) []setting { return []setting{{"value", value}} }),
	)
	if keys := differing(old.settings(), c.settings()); keys != "" {
		lines = append(lines, "settings: changed "+keys)
	}
	return lines
}

func (c *Config) botsByProject() map[string]*Feishu {
	bots := make(map[string]*Feishu)
	for _, project := range c.Bots() {
		bots[project.Name] = project.Feishu
	}
	return bots
}

// setting is a value under the name that the user knows it by.
type setting struct {
	key   string
	value any
}

func (c *Config) settings() []setting {
	var speech string
	if provider := c.Transcription.Provider; provider != nil {
		speech = provider.ID + " " + c.Transcription.Model
	}
	return []setting{
		{"codexDefaults", c.CodexDefaults}, {"codexPath", c.CodexPath}, {"hard", c.Hard}, {"transcription", speech},
		{"disabledGroupChats", c.DisabledGroupChats}, {"backup", c.BackupDest}, {"journal", c.Journal}, {"debug", c.Debug},
		{"timezone", c.Zone().String()},
	}
}

func (p *Project) settings() []setting {
	return []setting{
		{"path", p.Path}, {"codex", p.Codex}, {"fallback", p.Fallback}, {"approvals", p.Approvals}, {"isolation", p.Isolation},
		{"hide", p.Hide}, {"reveal", p.Reveal}, {"worktree", p.Worktree}, {"notify", p.Notify},
	}
}

func (f *Feishu) settings() []setting {
	return []setting{
		{"appId", f.AppID}, {"appSecretPath", f.AppSecretPath}, {"secret", f.secret}, {"domain", f.BaseURL}, {"projects", f.Projects},
		{"owners", f.Owners}, {"allowFrom", f.AllowFrom}, {"allowGroupChats", f.AllowGroupChats}, {"stream", f.Stream},
		{"background", f.Background}, {"topicSessions", f.TopicSessions}, {"locale", f.Locale}, {"monthlyCallBudget", f.MonthlyCallBudget},
	}
}

func (p *Provider) settings() []setting {
	return []setting{
		{"baseUrl", p.BaseURL}, {"wireApi", p.WireAPI}, {"envKey", p.EnvKey}, {"key", p.savedKey}, {"models", p.Models},
		{"name", p.Name}, {"dialect", p.Dialect}, {"extraBody", p.ExtraBody}, {"headers", p.Headers},
	}
}

// SameAs reports whether two providers, either of which may be nil, are set up alike.
func (p *Provider) SameAs(other *Provider) bool {
	return p == other || p != nil && other != nil && differing(p.settings(), other.settings()) == ""
}

func compare[T any](kind string, before, after map[string]T, settings func(T) []setting) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if old, known := before[name]; !known {
			lines = append(lines, fmt.Sprintf("%s %s: added", kind, name))
		} else if changed := differing(settings(old), settings(after[name])); changed != "" {
			lines = append(lines, fmt.Sprintf("%s %s: changed %s", kind, name, changed))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if _, kept := after[name]; !kept {
			lines = append(lines, fmt.Sprintf("%s %s: removed", kind, name))
		}
	}
	return lines
}

func differing(before, after []setting) string {
	var keys []string
	for i, s := range after {
		if !reflect.DeepEqual(before[i].value, s.value) {
			keys = append(keys, s.key)
		}
	}
	return strings.Join(keys, ", ")
}
