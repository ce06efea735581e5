package config

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/tailscale/hujson"
)

// The API hosts that the "domain" key names.
const (
	FeishuURL = "https://open.feishu.cn"
	LarkURL   = "https://open.larksuite.com"
)

// maxBrackets bounds nesting, which the parser would follow to any depth.
const maxBrackets = 20_000

// Parse applies the text of c.File to c, and reports every fault in it.
func (c *Config) Parse(text string) error {
	d, err := c.decode(text)
	if err != nil {
		return err
	}
	if len(d.errs) > 0 {
		// A misspelt key is the usual reason why another one is missing.
		for _, warning := range d.warnings {
			d.errs = append(d.errs, errors.New(warning))
		}
		return errors.Join(d.errs...)
	}
	c.Exists, c.Warnings = true, append(c.Warnings, d.warnings...)
	return nil
}

func parseTree(file, text string) (hujson.Value, error) {
	if strings.TrimSpace(text) == "" {
		return hujson.Value{}, fmt.Errorf("%s is empty; delete it and run `fcb init`", file)
	}
	if strings.Count(text, "[")+strings.Count(text, "{") > maxBrackets {
		return hujson.Value{}, fmt.Errorf("%s has more than %d objects and lists; is it the right file?", file, maxBrackets)
	}
	if !strings.HasSuffix(text, "\n") {
		text += "\n" // a last comment needs its line end
	}
	tree, err := hujson.Parse([]byte(text))
	if err != nil {
		// An invalid literal is quoted in the message, and may be a pasted secret.
		cause, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), " literal: ")
		if strings.HasSuffix(cause, "invalid") {
			cause += " value"
		}
		return tree, fmt.Errorf("%s: %s; look there for a missing comma or bracket, or text that is not in straight double quotes", file, cause)
	}
	return tree, nil
}

func (c *Config) decode(text string) (*decoder, error) {
	tree, err := parseTree(c.File, text)
	if err != nil {
		return nil, err
	}
	d := newDecoder(c.File, text)
	root := node{decoder: d, offset: tree.StartOffset, value: tree.Value}.object()

	defaults := decodeCodex(root.get("codexDefaults"), Codex{})
	c.CodexDefaults = defaults.settled()
	for _, entry := range root.get("providers").entries() {
		c.Providers[entry.name] = c.decodeProvider(entry)
	}
	c.decodeProjects(root.get("projects"), defaults)
	c.decodeTranscription(root.get("transcription"))
	c.decodeSettings(root)
	ignoreRetiredKeys(root)
	d.warnOfUnknownKeys()
	return d, nil
}

func (c *Config) decodeSettings(root *object) {
	if n := root.get("codexPath"); n.str(&c.CodexPath) && strings.Contains(c.CodexPath, "/") {
		n.path(&c.CodexPath)
	}
	c.DisabledGroupChats = decodeIDs(root.get("disabledGroupChats"), "oc_")
	c.zone = decodeZone(root.get("timezone"))
	root.get("debug").boolean(&c.Debug)

	hard := root.get("hard").object()
	hard.get("model").str(&c.Hard.Model)
	hard.get("reasoningEffort").keyword(&c.Hard.ReasoningEffort)

	journal := root.get("journal").object()
	amount(journal.get("maxAgeDays"), &c.Journal.MaxAge, day)
	amount(journal.get("maxSizeMB"), &c.Journal.MaxBytes, mebibyte)

	if n := root.get("backup"); n.present() && n.kind() != 'f' {
		backup := n.object()
		backup.get("time") // from when backups were scheduled
		backup.get("dest").path(&c.BackupDest)
		if c.BackupDest == "" {
			n.warn(`has no "dest", so /backup is off; set it to a folder such as "~/Backups"`)
		}
	}
}

func ignoreRetiredKeys(root *object) {
	root.members = slices.DeleteFunc(root.members, func(n node) bool {
		switch n.name {
		case "$schema", "thinkingThresholdMs":
		case "mcpServers":
			n.warn("is ignored; define MCP servers in Codex's config.toml")
		case "claudePath", "backend", "atomcode":
			n.warn("is ignored, as fcb drives only Codex; remove it")
		default:
			return false
		}
		return true
	})
}

// CheckProjectName reports a name that cannot be part of a session key.
func CheckProjectName(name string) error {
	if name == "" || strings.ContainsAny(name, ":/") || strings.ContainsFunc(name, unicode.IsControl) {
		return errors.New(`a project's name cannot be empty or hold ":" or "/"`)
	}
	return nil
}

func (c *Config) decodeProjects(projects node, defaults Codex) {
	apps := map[string]string{}
	var claims []claim
	for _, entry := range projects.entries() {
		if err := CheckProjectName(entry.name); err != nil {
			entry.fail("must be renamed: %v", err)
		}
		if !entry.present() {
			continue
		}
		o := entry.object()
		p := c.decodeProject(o, defaults)
		if bot := o.get("feishu").object(); bot.present() {
			p.Feishu = decodeFeishu(bot)
			p.Feishu.Projects = []string{p.Name}
			for n, name := range bot.get("projects").strs {
				claims = append(claims, claim{n, name, p})
			}
			if other, taken := apps[p.Feishu.AppID]; taken && p.Feishu.AppID != "" {
				bot.fail("has the same appId as project %s; to share that bot, remove this and add %q to projects.%[1]s.feishu.projects", other, p.Name)
			}
			apps[p.Feishu.AppID] = p.Name
		}
		c.Projects[p.Name] = p
	}
	c.assignProjects(claims)
}

// decodeProject reads all of a project but its bot, which has to agree with the others.
func (c *Config) decodeProject(o *object, defaults Codex) *Project {
	p := &Project{Name: o.name, Approvals: ApprovalsAsk, Isolation: IsolationShared}
	o.require("path", "the directory that Codex works in").path(&p.Path)
	p.Codex = c.decodeProjectCodex(o.get("codex"), defaults)
	p.Fallback = decodeNames(o.get("fallback"))
	o.get("approvals").oneOf(&p.Approvals, ApprovalsAsk, ApprovalsAuto)
	o.get("isolation").oneOf(&p.Isolation, IsolationShared, IsolationProject, IsolationChat)
	p.Hide, p.Reveal = decodePaths(o.get("hide"), p.Path), decodePaths(o.get("reveal"), p.Path)
	p.Worktree = decodeWorktree(o.get("worktree").object())
	if n := o.get("notify"); n.str(&p.Notify) && !strings.HasPrefix(p.Notify, "ou_") {
		n.fail("is %q; give an owner's id, which starts with ou_ and which /whoami shows", p.Notify)
	}
	return p
}

// decodePaths reads a list of paths, of which the relative ones start at dir.
func decodePaths(list node, dir string) []string {
	var paths []string
	for n, path := range list.strs {
		if strings.ContainsAny(path, "*?") {
			n.fail("is a pattern; name each file or folder itself")
		}
		paths = append(paths, resolve(dir, path))
	}
	return paths
}

// DomainURL is the API host for a value of the "domain" key.
func DomainURL(domain string) (string, error) {
	switch strings.ToLower(domain) {
	case "", "feishu":
		return FeishuURL, nil
	case "lark":
		return LarkURL, nil
	}
	if !IsWebURL(domain) {
		return "", errors.New(`must be "feishu", "lark" or a URL that starts with https://`)
	}
	return strings.TrimRight(domain, "/"), nil
}

func decodeFeishu(o *object) *Feishu {
	f := &Feishu{AllowGroupChats: true, Stream: StreamText, Background: BackgroundAll, TopicSessions: true, Locale: LocaleZH}
	o.require("appId", "the bot's App ID, which starts with cli_").str(&f.AppID)
	o.require("appSecretPath", "a file that holds the bot's App Secret").path(&f.AppSecretPath)

	var err error
	domain := o.get("domain")
	domain.str(&f.BaseURL)
	f.BaseURL, err = DomainURL(f.BaseURL)
	if err != nil {
		domain.fail("%v", err)
	}
	if f.BaseURL == LarkURL {
		f.Locale = LocaleEN
	}
	f.Owners = decodeIDs(o.get("owners"), "ou_")
	f.AllowFrom = decodeIDs(o.get("allowFrom"), "ou_", "oc_", "*")
	o.get("allowGroupChats").boolean(&f.AllowGroupChats)
	o.get("stream").oneOf(&f.Stream, StreamText, StreamProgress, StreamOff)
	o.get("background").oneOf(&f.Background, BackgroundAll, BackgroundAllowed, BackgroundOff)
	o.get("topicSessions").boolean(&f.TopicSessions)
	o.get("locale").oneOf(&f.Locale, LocaleZH, LocaleEN)
	if budget := o.get("monthlyCallBudget"); budget.text() != "0" {
		amount(budget, &f.MonthlyCallBudget, 1)
	}
	return f
}

// decodeIDs reads a list of Feishu ids, each of which should have one of the prefixes.
func decodeIDs(list node, prefixes ...string) []string {
	var ids []string
	for n, id := range list.strs {
		switch {
		case id == "*" && !slices.Contains(prefixes, "*"):
			n.fail(`cannot be "*", which only allowFrom takes; list the ids`)
		case !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(id, prefix) }):
			n.warn("is %q, but ids here start with %s; send /whoami to the bot to see them", id, strings.Join(prefixes, " or "))
		}
		ids = append(ids, id)
	}
	return ids
}

// IsWebURL reports whether text is an http or https URL.
func IsWebURL(text string) bool {
	parsed, err := url.Parse(text)
	return err == nil && parsed.Host != "" && (parsed.Scheme == "https" || parsed.Scheme == "http")
}

// isIdentifier reports whether name consists of ASCII letters, digits and the given punctuation.
func isIdentifier(name, punctuation string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(punctuation, r)
	})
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
