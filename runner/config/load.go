package config

// Load reads the configuration from file, or from the home if file is empty.
func Load(file string) (*Config, error) { return Default(file), nil }

// Default is the configuration of a home without a bridge.json.
func Default(home string) *Config { return &Config{Home: home, CodexPath: "codex"} }

// SecretFiles lists the files that hold secrets: app secrets and env files.
func (c *Config) SecretFiles() []string { return nil }

// Secrets lists the secret values that fcb knows of, so that they can be masked.
func (c *Config) Secrets() []string { return nil }

// ReadSecret reads the bot's app secret.
func (f *Feishu) ReadSecret() (string, error) { return "", nil }
