package config

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

func (c *Config) decodeProvider(entry node) *Provider {
	p := &Provider{ID: entry.name, Name: entry.name, WireAPI: WireResponses}
	if !isIdentifier(p.ID, "_-") {
		entry.fail("must be renamed: a provider's id holds only letters, digits, _ and -")
	}
	if !entry.present() {
		entry.fail("must be an object: { ... }")
	}
	o := entry.object()
	o.get("name").str(&p.Name)
	// Neither of the next two messages quotes the value, which may hold the key.
	if n := o.require("baseUrl", "the API's address, such as https://example.com/v1"); n.str(&p.BaseURL) && !IsWebURL(p.BaseURL) {
		n.fail("must be a URL that starts with https:// or http://")
	}
	p.BaseURL = strings.TrimRight(p.BaseURL, "/")
	if n := o.get("envKey"); n.str(&p.EnvKey) && !isIdentifier(p.EnvKey, "_") {
		n.fail("must name a variable, such as MY_API_KEY; the key itself goes in bridge.env")
	}
	p.savedKey = c.variables[p.EnvKey]
	o.get("wireApi").oneOf(&p.WireAPI, WireChat, WireResponses)
	p.Models = decodeNames(o.get("models"))
	dialect := o.get("dialect")
	dialect.keyword(&p.Dialect)
	p.dialectAt = dialect.describe("is wrong")
	p.ExtraBody = decodeMap(o.get("extraBody"), node.raw)
	p.Headers = decodeMap(o.get("headers"), func(n node) (value string) {
		n.str(&value)
		if !httpguts.ValidHeaderFieldName(n.name) || !httpguts.ValidHeaderFieldValue(value) {
			n.fail("is no valid HTTP header; remove blanks from its name and line breaks from its value")
		}
		return value
	})
	return p
}

func decodeMap[V any](n node, decode func(node) V) map[string]V {
	entries := n.entries()
	if len(entries) == 0 {
		return nil
	}
	values := make(map[string]V, len(entries))
	for _, entry := range entries {
		values[entry.name] = decode(entry)
	}
	return values
}

// DialectFault adds the file, line and key to an error about the provider's dialect, which only the gateway can check.
func (p *Provider) DialectFault(err error) error { return fmt.Errorf("%s: %w", p.dialectAt, err) }

// ModelsOf lists the models that a provider is known to have: those in its
// own list, and then those that the configuration names beside it.
func (c *Config) ModelsOf(provider string) []string {
	var models []string
	if p := c.Providers[provider]; p != nil {
		models = slices.Clone(p.Models)
	}
	note := func(settings Codex) {
		if settings.Provider == provider && settings.Model != "" && !slices.Contains(models, settings.Model) {
			models = append(models, settings.Model)
		}
	}
	note(c.CodexDefaults)
	for _, project := range c.SortedProjects() {
		note(project.Codex)
	}
	return models
}
