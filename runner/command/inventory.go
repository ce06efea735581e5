package command

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"fcb/runner/internal/api"
	"fcb/runner/internal/host"
)

// Inventory is what /skills and /mcp need of the engine.
type Inventory interface {
	// AllSkills and MCPServers are those of host.Pool, for a session.
	AllSkills(ctx context.Context, key string) ([]host.Skill, error)
	MCPServers(ctx context.Context, key string) ([]host.MCPServer, error)
}

// showSkills is /skills. Those that come with Codex share a line, so that the user's own stand out.
func showSkills(ctx context.Context, c *call) (api.Reply, error) {
	say := &c.say.Inventory
	skills, err := c.env.Engine.AllSkills(ctx, c.Session)
	if err != nil {
		return c.failed(err)
	}
	var own, builtIn []string
	for _, skill := range skills {
		if name := "$" + c.preview(skill.Name); skill.BuiltIn && skill.Condition == host.Usable {
			builtIn = append(builtIn, name)
		} else {
			own = append(own, joinFacts(name, c.condition(skill.Condition), c.preview(skill.About)))
		}
	}
	text := c.inventory(say.Skills, own, say.NoSkills)
	if builtIn != nil {
		text = paragraphs(text, fmt.Sprintf(say.BuiltIn, strings.Join(builtIn, " ")))
	}
	return offer(text), nil
}

// showServers is /mcp.
func showServers(ctx context.Context, c *call) (api.Reply, error) {
	say := &c.say.Inventory
	servers, err := c.env.Engine.MCPServers(ctx, c.Session)
	if err != nil {
		return c.failed(err)
	}
	var lines []string
	for _, server := range servers {
		state := c.condition(server.Condition)
		if server.Condition == host.Usable {
			state = joinFacts(say.Connected, say.Tools.Of(len(server.Tools)), c.preview(strings.Join(server.Tools, ", ")))
		}
		lines = append(lines, joinFacts(c.preview(server.Name), state))
	}
	text := c.inventory(say.Servers, lines, say.NoServers)
	if slices.ContainsFunc(servers, func(s host.MCPServer) bool { return s.Condition == host.Broken }) {
		text = paragraphs(text, say.WhyBroken)
	}
	return offer(text), nil
}

// inventory lists some lines under a heading, or says that there are none.
func (c *call) inventory(heading string, lines []string, none string) string {
	const most = 50
	if len(lines) == 0 {
		return none
	}
	text := heading + "\n• " + strings.Join(lines[:min(len(lines), most)], "\n• ")
	return joinWith("\n", []string{text, counted(c.say.Inventory.More, max(len(lines)-most, 0))})
}

// condition says what keeps something from being used, if anything does.
func (c *call) condition(condition host.Condition) string {
	say := &c.say.Inventory
	return map[host.Condition]string{host.Disabled: say.Disabled, host.Broken: say.Broken, host.NeedsLogin: say.NeedsLogin, host.Silent: say.Silent}[condition]
}
