package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	mebibyte    = 1 << 20
	day         = 24 * time.Hour
	maxFileSize = mebibyte
)

// Load reads the configuration from file, or from the home if file is empty,
// together with the home's env files. A directory or a secret that cannot be
// used is a warning, so that it stops only its own project.
func Load(file string) (*Config, error) {
	c, err := Read(file)
	if err != nil {
		return nil, err
	}
	warn := func(err error) {
		if err != nil {
			c.Warnings = append(c.Warnings, err.Error())
		}
	}
	for _, project := range c.SortedProjects() {
		warn(project.CheckPath())
		if project.Feishu != nil {
			c.noteSource(project.Feishu.AppSecretPath)
			project.Feishu.secret, err = project.Feishu.ReadSecret()
			warn(err)
		}
	}
	for _, path := range c.SecretFiles() {
		warn(CheckPrivate(path))
	}
	return c, nil
}

// Read is Load without the look at projects' directories and secret files.
func Read(file string) (*Config, error) { return read(file, file == "") }

// ReadOrStart is Read for a file that need not exist yet.
func ReadOrStart(file string) (*Config, error) { return read(file, true) }

func read(file string, optional bool) (*Config, error) {
	home, err := HomeDir()
	if err != nil {
		return nil, err
	}
	c := Default(home)
	if err := c.loadEnvironment(); err != nil {
		return nil, err
	}
	if file != "" {
		c.File, err = filepath.Abs(ExpandHome(file))
		if err != nil {
			return nil, err
		}
	}
	c.noteSource(c.File)
	text, err := ReadText(c.File)
	if errors.Is(err, fs.ErrNotExist) && optional {
		return c, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	if err := c.Parse(text); err != nil {
		return nil, err
	}
	return c, nil
}

// Default is the configuration of a home without a bridge.json.
func Default(home string) *Config {
	c := &Config{
		Home:      home,
		File:      filepath.Join(home, "bridge.json"),
		Projects:  map[string]*Project{},
		Providers: map[string]*Provider{},
		sources:   map[string]fingerprint{},
		CodexPath: "codex",
		Hard:      ModelChoice{Model: "gpt-6.2-astra", ReasoningEffort: "high"},
		Journal:   Journal{MaxAge: 30 * day, MaxBytes: 256 * mebibyte},
		Log:       Log{Dir: filepath.Join(home, "logs"), MaxBytes: 20 * mebibyte, MaxFiles: 3},
		Media: Media{
			OutboundDirs:     []string{filepath.Join(home, "media", "out")},
			MaxOutboundBytes: 15 * mebibyte,
			MaxImageBytes:    12 * mebibyte,
			MaxFileBytes:     40 * mebibyte,
			MaxAttachments:   20,
			InboundTTL:       day,
		},
	}
	c.Worktrees = c.defaultWorktrees()
	return c
}

// defaultWorktrees is where programs keep their data. A relative XDG_DATA_HOME is to be ignored.
func (c *Config) defaultWorktrees() string {
	data := c.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(data) {
		data = ExpandHome("~/.local/share")
	}
	return filepath.Join(data, "fcb", "worktrees")
}

// HomeName is the name of fcb's home in the user's.
const HomeName = ".codes"

// HomeDir is fcb's home: $FCB_HOME, or ~/.codes.
func HomeDir() (string, error) {
	if home := os.Getenv("FCB_HOME"); home != "" {
		return filepath.Abs(ExpandHome(home))
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w; set HOME or FCB_HOME", err)
	}
	return filepath.Join(user, HomeName), nil
}

// ExpandHome replaces a leading ~ with the user's home directory.
func ExpandHome(path string) string {
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return path
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return path
	}
	return filepath.Join(user, path[1:])
}

// resolve makes a path absolute, taking a relative one from dir.
func resolve(dir, path string) string {
	path = ExpandHome(path)
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// SortedProjects lists the projects by name.
func (c *Config) SortedProjects() []*Project {
	return slices.SortedFunc(maps.Values(c.Projects), func(a, b *Project) int { return strings.Compare(a.Name, b.Name) })
}

// Bots lists the projects that have a bot of their own, by name.
func (c *Config) Bots() []*Project {
	return slices.DeleteFunc(c.SortedProjects(), func(p *Project) bool { return p.Feishu == nil })
}

// CheckPath reports whether the project's directory is there.
func (p *Project) CheckPath() error { return CheckProjectPath(p.Name, p.Path) }

// CheckProjectPath reports whether a project's directory is there.
func CheckProjectPath(project, path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		err = fmt.Errorf("%s is not a directory", path)
	}
	if err != nil {
		return fmt.Errorf("project %s: %w; create the directory or correct projects.%[1]s.path", project, err)
	}
	return nil
}

// ReadText reads a small text file: UTF-8, or UTF-16 with a byte order mark.
// Its lines come back ending in \n.
func ReadText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return decodeText(path, file)
}

func decodeText(name string, r io.Reader) (string, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(encoding.UTF8Validator)), maxFileSize+1))
	switch {
	case errors.Is(err, encoding.ErrInvalidUTF8), slices.Contains(text, 0):
		return "", fmt.Errorf("%s is not UTF-8 text; save it as UTF-8", name)
	case len(text) > maxFileSize:
		return "", fmt.Errorf("%s is over the limit of 1 MiB; is it the right file?", name)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), err
}
