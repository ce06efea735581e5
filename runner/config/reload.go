package config

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
)

// Reload reads the files again, and returns the configuration that is to replace c.
// Unlike Load it refuses a secret that cannot be read, unless c could not read it either.
func (c *Config) Reload() (*Config, error) {
	next, err := Load(c.File)
	if err != nil {
		return nil, err
	}
	for _, project := range next.Bots() {
		bot, old := project.Feishu, c.Projects[project.Name]
		wasUnreadable := old != nil && old.Feishu != nil && old.Feishu.AppSecretPath == bot.AppSecretPath && old.Feishu.secret == ""
		if _, err := bot.ReadSecret(); err != nil && !wasUnreadable {
			return nil, err
		}
	}
	next.formerKeys = c.SecretVariables() // a removed provider's key must not reach commands
	return next, nil
}

// DialectFault adds the file, line and key to an error about the provider's dialect, which only the gateway can check.
func (p *Provider) DialectFault(err error) error { return fmt.Errorf("%s: %w", p.dialectAt, err) }

// fingerprint stands for a file's text. It is zero for one that is missing or cannot be read.
type fingerprint [sha256.Size]byte

func fingerprintOf(path string) fingerprint {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() { // a pipe can be read only once
		if text, err := ReadText(path); err == nil {
			return sha256.Sum256([]byte(text))
		}
	}
	return fingerprint{}
}

// noteSource comes before the file is read, so that an edit in between counts as a later one.
func (c *Config) noteSource(path string) { c.sources[path] = fingerprintOf(path) }

// NewerFiles lists the files whose text has changed since c was read from them.
func (c *Config) NewerFiles() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.sources)), func(path string) bool { return fingerprintOf(path) == c.sources[path] })
}

// LogsInAs reports whether two bots reach Feishu with the same credentials at the same host.
func (f *Feishu) LogsInAs(other *Feishu) bool {
	return f.AppID == other.AppID && f.BaseURL == other.BaseURL && f.secret == other.secret
}

// ChangesFrom says, a line for each thing, how c differs from an earlier configuration. It names keys and never a value.
func (c *Config) ChangesFrom(old *Config) []string {
	lines := slices.Concat(
		compare("project", old.Projects, c.Projects, (*Project).keys),
		compare("bot", old.botsByProject(), c.botsByProject(), (*Feishu).keys),
		compare("provider", old.Providers, c.Providers, (*Provider).keys),
		compare("variable", old.variables, c.variables, func(value string) []setting { return []setting{{"value", value}} }),
	)
	if keys := differing(old.keys(), c.keys()); keys != "" {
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

func (c *Config) keys() []setting {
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

func (p *Project) keys() []setting {
	return []setting{
		{"path", p.Path}, {"codex", p.Codex}, {"fallback", p.Fallback}, {"approvals", p.Approvals}, {"isolation", p.Isolation},
		{"hide", p.Hide}, {"reveal", p.Reveal}, {"worktree", p.Worktree}, {"notify", p.Notify},
	}
}

func (f *Feishu) keys() []setting {
	return []setting{
		{"appId", f.AppID}, {"appSecretPath", f.AppSecretPath}, {"secret", f.secret}, {"domain", f.BaseURL}, {"projects", f.Projects},
		{"owners", f.Owners}, {"allowFrom", f.AllowFrom}, {"allowGroupChats", f.AllowGroupChats}, {"stream", f.Stream},
		{"background", f.Background}, {"topicSessions", f.TopicSessions}, {"locale", f.Locale}, {"monthlyCallBudget", f.MonthlyCallBudget},
	}
}

func (p *Provider) keys() []setting {
	return []setting{
		{"baseUrl", p.BaseURL}, {"wireApi", p.WireAPI}, {"envKey", p.EnvKey}, {"key", p.savedKey}, {"models", p.Models},
		{"name", p.Name}, {"dialect", p.Dialect}, {"extraBody", p.ExtraBody}, {"headers", p.Headers},
	}
}

// SameAs reports whether two providers, either of which may be nil, are set up alike.
func (p *Provider) SameAs(other *Provider) bool {
	return p == other || p != nil && other != nil && differing(p.keys(), other.keys()) == ""
}

func compare[T any](kind string, before, after map[string]T, keys func(T) []setting) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if old, known := before[name]; !known {
			lines = append(lines, fmt.Sprintf("%s %s: added", kind, name))
		} else if changed := differing(keys(old), keys(after[name])); changed != "" {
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
