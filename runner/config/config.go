// Package config reads fcb's home: bridge.json, the env files and the secrets.
package config

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"time"
)

// Config is the validated configuration, with defaults applied and paths made
// absolute. It is a snapshot: once it is in use, nothing in it changes.
type Config struct {
	Home      string   // fcb's home directory
	File      string   // the configuration file
	Worktrees string   // the folder of tasks' worktrees, which is outside the home
	Exists    bool     // false when there is no such file and defaults stand in
	Warnings  []string // problems that do not stop fcb

	Projects           map[string]*Project
	Providers          map[string]*Provider
	CodexDefaults      Codex  // for a directory that is no configured project
	CodexPath          string // "codex" unless configured
	DisabledGroupChats []string
	Hard               ModelChoice // what /hard selects
	Transcription      Transcription
	BackupDest         string // empty while /backup is off
	Debug              bool
	Journal            Journal
	Media              Media
	Log                Log

	zone       *time.Location         // nil for the host's
	variables  map[string]string      // what the env files add to the process's environment
	shadowed   []string               // the env files' variables that the process's environment overrides
	sources    map[string]fingerprint // of the files that it was read from
	formerKeys []string               // the SecretVariables of the configurations that it has replaced
}

// Project is a directory that Codex works in.
type Project struct {
	Name      string
	Path      string
	Feishu    *Feishu  // its own bot, if any; Config.BotOf also finds a shared one
	Codex     Codex    // the project's keys over codexDefaults
	Fallback  []string // the providers that a turn goes on with when its own has stopped, in order
	Approvals string   // ApprovalsAsk or ApprovalsAuto
	Isolation string   // IsolationShared, IsolationProject or IsolationChat
	Hide      []string // from sandboxed commands, besides what is always hidden
	Reveal    []string // to them, although it would be hidden
	Worktree  Worktree
	Notify    string // the owner who hears of a turn that no terminal watches; empty for every owner
	Transient bool   // made up for a directory that is not in the configuration, so serve does not know it
}

// Worktree says how a task's worktree is made ready.
type Worktree struct {
	Copy  []string // ignored files and folders to bring: clean paths or patterns, relative to the project
	Setup string   // a shell command
}

// Values of the enumerated keys.
const (
	ApprovalsAsk  = "ask"
	ApprovalsAuto = "auto"

	IsolationShared  = "shared"
	IsolationProject = "project"
	IsolationChat    = "chat"

	StreamText     = "text"
	StreamProgress = "progress"
	StreamOff      = "off"

	BackgroundAll     = "all"
	BackgroundAllowed = "allowed"
	BackgroundOff     = "off"

	WireChat      = "chat"
	WireResponses = "responses"

	LocaleZH = "zh"
	LocaleEN = "en"
)

// Feishu describes a project's bot.
type Feishu struct {
	AppID             string
	AppSecretPath     string
	BaseURL           string // the API host that "domain" names
	Owners            []string
	AllowFrom         []string
	AllowGroupChats   bool
	Stream            string
	Background        string
	TopicSessions     bool
	Locale            string
	MonthlyCallBudget int      // 0 for none
	Projects          []string // all that the bot serves, its own first
	ServesAll         bool     // it lists "*", and so serves any project that no other bot does

	secret string // as Load found it; empty if it could not be read
}

// Codex holds thread settings. What is unset is left to Codex's own configuration.
type Codex struct {
	Model           string
	ReasoningEffort string
	Provider        string
	Sandbox         string
	ApprovalPolicy  string
	ContextWindow   int64
	Extra           map[string]json.RawMessage // passed through to the thread's config
}

// Provider is a model endpoint.
type Provider struct {
	ID        string
	Name      string
	BaseURL   string
	EnvKey    string // the variable that holds its key; empty if it needs none
	WireAPI   string
	Models    []string // what /model offers; the first is the default
	Dialect   string   // empty to choose by host
	ExtraBody map[string]json.RawMessage
	Headers   map[string]string

	dialectAt string // its place in the file
	savedKey  string // from the env files
}

// ModelChoice is a model with its reasoning effort.
type ModelChoice struct {
	Model           string
	ReasoningEffort string
}

// Journal bounds the record of past turns.
type Journal struct {
	MaxAge   time.Duration
	MaxBytes int64
}

// Media bounds the files that travel between a chat and Codex.
type Media struct {
	OutboundDirs     []string // folders besides the project that files may be sent from
	MaxOutboundBytes int64
	MaxImageBytes    int64 // inbound
	MaxFileBytes     int64 // inbound
	MaxAttachments   int   // inbound, per request
	InboundTTL       time.Duration
}

// Log says where serve keeps its log file.
type Log struct {
	Dir      string
	MaxBytes int64
	MaxFiles int
}

// DatabasePath is the SQLite file that holds all state.
func (c *Config) DatabasePath() string { return filepath.Join(c.Home, "fcb.db") }

// RunDir holds locks and the control socket, which no backup needs.
func (c *Config) RunDir() string { return filepath.Join(c.Home, "run") }

// KeeperDir holds what a running Codex cannot do without: its keeper's socket and its model catalog. RunDir may be deleted.
// The lock of `fcb serve` is on it.
func (c *Config) KeeperDir() string { return filepath.Join(c.Home, "keepers") }

// SnapshotDir holds the snapshots of working trees, for /undo.
func (c *Config) SnapshotDir() string { return filepath.Join(c.Home, "snapshots") }

// MediaDir holds the files that travel between chats and Codex.
func (c *Config) MediaDir() string { return filepath.Join(c.Home, "media") }

// InboundDir holds each session's AttachmentDir.
func (c *Config) InboundDir() string { return filepath.Join(c.MediaDir(), "in") }

// AttachmentDir holds a session's downloads, which only its own commands can
// read. Each goes in a folder with a random name: Codex opens images outside its
// sandbox, so their paths must not be guessable.
func (c *Config) AttachmentDir(session string) string {
	return filepath.Join(c.InboundDir(), fmt.Sprintf("%.8x", sha256.Sum256([]byte(session))))
}

// BotOf returns the project whose bot serves the named one, or nil if no bot does.
func (c *Config) BotOf(project string) *Project {
	for _, p := range c.Projects {
		if p.Feishu != nil && (p.Name == project || slices.Contains(p.Feishu.Projects, project)) {
			return p
		}
	}
	return nil
}
