package codex

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"fcb/runner/environ"
)

// OfflineConfig is a config.toml that keeps a scratch Codex from calling anything but its model.
const OfflineConfig = `check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
features.apps = false
`

// Home is the directory in which a Codex with this environment keeps its state.
func Home(env []string) string {
	if home := environ.Get(env, "CODEX_HOME"); home != "" {
		return home
	}
	return filepath.Join(environ.Get(env, "HOME"), ".codex")
}

type login struct {
	Key    string `json:"OPENAI_API_KEY"`
	Tokens struct {
		ID      string `json:"id_token"`
		Access  string `json:"access_token"`
		Refresh string `json:"refresh_token"`
		Account string `json:"account_id"`
	} `json:"tokens"`
}

func readLogin(home string) (l login) {
	data, _ := os.ReadFile(filepath.Join(home, "auth.json"))
	_ = json.Unmarshal(data, &l) // then there is no login
	return l
}

// Credentials returns the secrets of the login stored in a home, if there is one.
func Credentials(home string) []string {
	const shortest = 16 // anything shorter is a placeholder, and masking it would garble text
	l := readLogin(home)
	all := []string{l.Key, l.Tokens.ID, l.Tokens.Access, l.Tokens.Refresh}
	return slices.DeleteFunc(all, func(s string) bool { return len(s) < shortest })
}

// LoggedIn reports whether a login is stored in a home.
func LoggedIn(home string) bool { return readLogin(home) != login{} }

// HasPlan reports whether the login that is stored in a home is ChatGPT's.
func HasPlan(home string) bool { return readLogin(home).Tokens.Access != "" }

// LoginStamp changes with the key or the account that is logged in, but not
// with the tokens that Codex renews by itself.
func LoginStamp(home string) string {
	l := readLogin(home)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(l.Key+" "+l.Tokens.Account)))
}

// ConfigFiles lists the files that Codex may read its configuration from: always, and in a directory.
func ConfigFiles(home, dir string) (common, own []string) {
	common = []string{filepath.Join(home, "config.toml"), "/etc/codex/config.toml", "/etc/codex/managed_config.toml", "/etc/codex/requirements.toml"}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		own = append(own, filepath.Join(dir, ".codex", "config.toml"))
	}
	return common, own
}

// RulesFiles lists the files of rules that there are for a directory.
func RulesFiles(home, dir string) (files []string) {
	common, own := ConfigFiles(home, dir)
	for _, config := range slices.Concat(common[:1], own) {
		rules := filepath.Join(filepath.Dir(config), "rules")
		entries, _ := os.ReadDir(rules) // most have none
		for _, entry := range entries {
			files = append(files, filepath.Join(rules, entry.Name()))
		}
	}
	return files
}
