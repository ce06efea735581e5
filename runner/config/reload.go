package config

import (
	"crypto/sha256"
	"maps"
	"os"
	"slices"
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
