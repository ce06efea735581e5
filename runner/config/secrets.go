package config

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// minSecretLength keeps values such as "true" or "none" from being masked everywhere.
const minSecretLength = 8

// ReadSecret reads the bot's app secret.
func (f *Feishu) ReadSecret() (string, error) {
	secret, err := ReadSecretFile(f.AppSecretPath)
	if err != nil {
		return "", fmt.Errorf("app %s: %w; put its App Secret in that file or correct appSecretPath", f.AppID, err)
	}
	return secret, nil
}

// Secret is ReadSecret for a running bot: if the file has been spoilt, it keeps the secret that was loaded.
func (f *Feishu) Secret() (string, error) {
	secret, err := f.ReadSecret()
	if err != nil && f.secret != "" {
		return f.secret, nil
	}
	return secret, err
}

// ReadSecretFile reads a file that holds one secret.
func ReadSecretFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return ParseSecret(path, file)
}

// ParseSecret reads one secret from r, without the blanks and quotes that come
// along when it is pasted. Errors call the source name and never quote it.
func ParseSecret(name string, r io.Reader) (string, error) {
	text, err := decodeText(name, r)
	if err != nil {
		return "", err
	}
	invisible := func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }
	secret := strings.TrimFunc(text, func(r rune) bool { return invisible(r) || unicode.Is(unicode.Quotation_Mark, r) })
	switch {
	case secret == "":
		return "", fmt.Errorf("%s is empty", name)
	case strings.ContainsFunc(secret, invisible):
		return "", fmt.Errorf("%s must hold the secret alone, but has several words or lines", name)
	}
	return secret, nil
}

// Key returns the provider's API key, which is empty if it needs none.
func (p *Provider) Key() (string, error) {
	key := strings.TrimSpace(cmp.Or(os.Getenv(p.EnvKey), p.savedKey))
	if key == "" && p.EnvKey != "" {
		return "", fmt.Errorf("provider %s: %s is not set; add %[2]s=<key> to bridge.env in fcb's home", p.ID, p.EnvKey)
	}
	return key, nil
}

// CheckPrivate reports a file that other users may read or write.
func CheckPrivate(path string) error {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode().Perm()&0o077 != 0 {
		return fmt.Errorf("%s is open to other users (mode %04o); run chmod 600 on it", path, info.Mode().Perm())
	}
	return nil
}

// ProxyTokenVariable holds the token of `fcb proxy`, which opens the use of a provider's key.
const ProxyTokenVariable = "FCB_PROXY_TOKEN"

// ProxyTokenPath keeps that token when the variable is not set.
func (c *Config) ProxyTokenPath() string { return filepath.Join(c.Home, "secrets", "proxy-token") }

// SecretFiles lists the files that hold secrets: env files, the proxy's token
// and app secrets. Some may not exist.
func (c *Config) SecretFiles() []string {
	files := append(c.EnvFiles(), c.ProxyTokenPath())
	for _, project := range c.Bots() {
		if !slices.Contains(files, project.Feishu.AppSecretPath) {
			files = append(files, project.Feishu.AppSecretPath)
		}
	}
	return files
}

// SecretVariables names the variables that Codex's commands must not see:
// the providers' keys and the proxy's token.
func (c *Config) SecretVariables() []string {
	names := append([]string{ProxyTokenVariable}, c.formerKeys...)
	for _, provider := range c.Providers {
		if provider.EnvKey != "" {
			names = append(names, provider.EnvKey)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// WithoutSecrets returns an environment without the SecretVariables, but for those to keep.
func (c *Config) WithoutSecrets(env []string, keep ...string) []string {
	secrets := c.SecretVariables()
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(secrets, name) && !slices.Contains(keep, name)
	})
}

// Secrets lists the secret values that fcb knows of, so that they can be masked.
// The longest come first, so that one which contains another is masked whole.
// It reads files: call it once.
func (c *Config) Secrets() []string {
	token, _ := ReadSecretFile(c.ProxyTokenPath()) // what cannot be read cannot leak
	secrets := append(c.variableSecrets(), token)
	for _, project := range c.Bots() {
		secret, _ := project.Feishu.ReadSecret()
		secrets = append(secrets, secret, project.Feishu.secret)
	}
	for _, provider := range c.Providers {
		secrets = append(secrets, urlSecrets(provider.BaseURL)...)
		for name, value := range provider.Headers {
			if namesSecret(name) {
				secrets = append(secrets, value[strings.LastIndexByte(value, ' ')+1:]) // without "Bearer"
			}
		}
	}
	secrets = slices.DeleteFunc(secrets, func(s string) bool { return len(s) < minSecretLength })
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(secrets)
}

// variableSecrets looks at the env files too, as the environment may shadow them.
func (c *Config) variableSecrets() []string {
	var secrets []string
	keys := c.SecretVariables()
	consider := func(name, value string) {
		value = strings.TrimSpace(value)
		if slices.Contains(keys, name) || namesSecret(name) && !isPath(value) {
			secrets = append(secrets, value)
		}
		secrets = append(secrets, urlSecrets(value)...)
	}
	for _, entry := range c.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		consider(name, value)
	}
	for _, path := range c.EnvFiles() {
		variables, _ := ReadEnvFile(path) // Load has reported any fault
		for name, value := range variables {
			consider(name, value)
		}
	}
	return secrets
}

// namesSecret judges a variable, header or query parameter by the end of its
// name: API_KEY holds a secret, while KEY_FILE and MAX_TOKENS do not.
func namesSecret(name string) bool {
	name = strings.TrimRight(strings.ToUpper(name), "_0123456789")
	return slices.ContainsFunc(
		[]string{"KEY", "SECRET", "TOKEN", "PASSWORD", "PASSWD", "PASSPHRASE", "_PASS", "_PAT", "CREDENTIALS", "AUTH", "AUTHORIZATION", "COOKIE"},
		func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// isPath tells SSH_KEY=~/.ssh/id from a base64 key that happens to start with a slash.
func isPath(value string) bool {
	if !strings.HasPrefix(value, "/") {
		return strings.HasPrefix(value, "~/")
	}
	_, err := os.Lstat(value)
	return err == nil
}

// urlSecrets finds the password and keys in a URL, such as a proxy's or a database's.
func urlSecrets(text string) []string {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" {
		return nil
	}
	var secrets []string
	if password, ok := parsed.User.Password(); ok {
		_, escaped, _ := strings.Cut(parsed.User.String(), ":")
		secrets = append(secrets, password, escaped)
	}
	for name, values := range parsed.Query() {
		if namesSecret(name) {
			secrets = append(secrets, values...)
		}
	}
	return secrets
}
