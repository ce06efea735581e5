package config

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fcb/runner/environ"

	"github.com/joho/godotenv"
)

// EnvFile is the env file that fcb's own set-up commands add to.
func (c *Config) EnvFile() string { return filepath.Join(c.Home, "bridge.env") }

// EnvFiles lists the home's env files. The first to set a variable wins.
func (c *Config) EnvFiles() []string { return []string{c.EnvFile(), filepath.Join(c.Home, ".env")} }

// ReadEnvFile parses a file of NAME=value lines. A missing file holds none.
func ReadEnvFile(path string) (map[string]string, error) {
	text, err := readOptional(path)
	if err != nil {
		return nil, err
	}
	if variables, ok := parseEnv(text); ok {
		return variables, nil
	}
	// The parser's own error quotes the file, and so its secrets.
	return nil, fmt.Errorf("%s:%d: write NAME=value, close any quote, and start a comment with #", path, faultyLine(text))
}

// faultyLine returns the number of the line on which the first bad entry starts.
func faultyLine(text string) int {
	const longestEntry = 200 // lines, which a quoted value such as a certificate may span
	lines := slices.Collect(strings.Lines(text))
	start := 0
	for end := 1; end <= min(len(lines), start+longestEntry); end++ {
		if _, ok := parseEnv(strings.Join(lines[start:end], "")); ok {
			start = end
		}
	}
	return start + 1
}

func parseEnv(text string) (variables map[string]string, ok bool) {
	// godotenv would expand $NAME, and so corrupt a key that holds a dollar sign.
	// It is hidden as NUL, which no variable can hold.
	variables, err := godotenv.Unmarshal(strings.ReplaceAll(text, "$", "\x00") + "\n")
	if err != nil {
		return nil, false
	}
	for name, value := range variables {
		if name == "" || strings.ContainsAny(name, " \t") {
			return nil, false
		}
		variables[name] = strings.ReplaceAll(value, "\x00", "$")
	}
	return variables, true
}

// loadEnvironment reads the env files and applies fcb's variables.
func (c *Config) loadEnvironment() error {
	c.variables = make(map[string]string)
	for _, path := range c.EnvFiles() {
		c.noteSource(path)
		variables, err := ReadEnvFile(path)
		if err != nil {
			return err
		}
		for name, value := range variables {
			if c.Getenv(name) == "" {
				c.variables[name] = value
			} else if own := os.Getenv(name); own != "" && own != value {
				c.shadowed = append(c.shadowed, name)
			}
		}
	}
	c.Worktrees = c.defaultWorktrees()
	return c.applyVariables()
}

// Getenv looks a variable up in the process's environment, and then in the env files.
func (c *Config) Getenv(name string) string { return cmp.Or(os.Getenv(name), c.variables[name]) }

// Shadowed names the variables that the env files set in vain, since the process has another value.
func (c *Config) Shadowed() []string { return slices.Compact(slices.Sorted(slices.Values(c.shadowed))) }

// Environ is the process's environment with what the env files add. Codex and git run in it.
func (c *Config) Environ() []string { return append(os.Environ(), c.added()...) }

func (c *Config) added() (env []string) {
	for _, name := range slices.Sorted(maps.Keys(c.variables)) {
		env = append(env, name+"="+c.Getenv(name))
	}
	return env
}

// Export puts the env files into the process's own environment, where libraries and
// an editor find them. They would then outrank a later edit, so it is not for a process that reloads.
func (c *Config) Export() error {
	for name := range c.variables {
		if err := os.Setenv(name, c.Getenv(name)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// VariablesStamp changes with what the configuration adds to Codex's environment
// or withholds from it. keep is a key that Codex gets after all.
func (c *Config) VariablesStamp(keep string) string {
	added := slices.DeleteFunc(c.WithoutSecrets(c.added(), keep), func(entry string) bool { return strings.HasPrefix(entry, variablePrefix) })
	withheld := slices.DeleteFunc(c.SecretVariables(), func(name string) bool { return os.Getenv(name) == "" })
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %q", added, withheld)))
}

// TempDir is the temporary directory of Codex and its commands.
func (c *Config) TempDir() string { return cmp.Or(c.Getenv("TMPDIR"), "/tmp") }

// CodexProgram is CodexPath, looked up on the PATH. A name that is not found there stays as it is.
func (c *Config) CodexProgram() string {
	path, _ := environ.LookPath(c.Environ(), c.CodexPath)
	return cmp.Or(path, c.CodexPath)
}
