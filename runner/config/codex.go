package config

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// decodeCodex reads thread settings over those of base.
func decodeCodex(n node, base Codex) Codex {
	o, c := n.object(), base
	o.open = true
	o.get("model").str(&c.Model)
	o.get("reasoningEffort").keyword(&c.ReasoningEffort)
	o.get("provider").str(&c.Provider)
	o.get("sandbox").oneOf(&c.Sandbox, "read-only", "workspace-write", "danger-full-access")
	o.get("approvalPolicy").oneOf(&c.ApprovalPolicy, "untrusted", "on-failure", "on-request", "never")
	amount(o.get("contextWindow"), &c.ContextWindow, 1)

	c.Extra = maps.Clone(base.Extra)
	for _, extra := range o.unknown() {
		checkPassThrough(extra, o.known)
		if c.Extra == nil {
			c.Extra = map[string]json.RawMessage{}
		}
		c.Extra[extra.name] = extra.raw()
	}
	return c
}

func checkPassThrough(n node, ours []string) {
	values := []node{n}
	if n.kind() == '[' {
		values = n.elements()
	}
	switch guess := nearest(n.name, ours); {
	case !isIdentifier(n.name, "_-."):
		n.fail("is no Codex setting: use only letters, digits, _, - and .")
	case slices.ContainsFunc(values, func(v node) bool { return strings.ContainsRune("n{[", rune(v.kind())) }):
		n.fail(`must be a string, number or boolean, or a list of them; for a nested setting write "%s.name": value`, n.name)
	case guess != "" && n.name != "approval_policy" && !strings.HasPrefix(n.name, "model_"): // Codex's own spellings
		n.warn("is passed to Codex as it is; did you mean %q?", guess)
	}
}

// settled decides between our keys and Codex's spellings of them, as the Node
// bridge does: model_context_window wins, and model_reasoning_effort loses.
func (c Codex) settled() Codex {
	c.Extra = maps.Clone(c.Extra)
	if window, _ := parseAmount(string(c.Extra["model_context_window"]), int64(1)); window > 0 {
		c.ContextWindow = window
	}
	if c.ReasoningEffort != "" {
		delete(c.Extra, "model_reasoning_effort")
	}
	return c
}

// decodeProjectCodex reads a project's settings over the defaults. A provider
// that lists its models does not inherit one that was named for another.
func (c *Config) decodeProjectCodex(n node, defaults Codex) Codex {
	inherited := defaults.Model
	defaults.Model = ""
	settings := decodeCodex(n, defaults).settled()
	provider := c.Providers[settings.Provider]
	isForeign := settings.Provider != defaults.Provider && provider != nil && provider.Models != nil && !slices.Contains(provider.Models, inherited)
	if settings.Model == "" && !isForeign {
		settings.Model = inherited
	}
	return settings
}
