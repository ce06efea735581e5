package codex

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// OfflineConfig is a config.toml that keeps a scratch Codex from calling anything but its model.
const OfflineConfig = `check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
features.apps = false
`

// Home is the directory in which a Codex with this environment keeps its state.
func Home(env []string) string {
	if home := Getenv(env, "CODEX_HOME"); home != "" {
		return home
	}
	return filepath.Join(Getenv(env, "HOME"), ".codex")
}

// Getenv looks a variable up as a child process would see it: the last entry wins.
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Credentials returns the secrets of the login stored in a home, if there is one.
func Credentials(home string) []string {
	var auth struct {
		Key    string `json:"OPENAI_API_KEY"`
		Tokens struct {
			ID      string `json:"id_token"`
			Access  string `json:"access_token"`
			Refresh string `json:"refresh_token"`
		} `json:"tokens"`
	}
	data, _ := os.ReadFile(filepath.Join(home, "auth.json"))
	_ = json.Unmarshal(data, &auth) // no login, no secrets
	const shortest = 16             // anything shorter is a placeholder, and masking it would garble text
	all := []string{auth.Key, auth.Tokens.ID, auth.Tokens.Access, auth.Tokens.Refresh}
	return slices.DeleteFunc(all, func(s string) bool { return len(s) < shortest })
}
