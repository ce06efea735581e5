package config

import (
	"maps"
	"slices"
	"strings"
)

// everyProject, in a bot's "projects", stands for all that no other bot serves.
const everyProject = "*"

// claim is an entry of a bot's "projects".
type claim struct {
	node
	project string
	bot     *Project
}

// assignProjects gives each claimed project to its bot, once all projects are known.
func (c *Config) assignProjects(claims []claim) {
	names := slices.Sorted(maps.Keys(c.Projects))
	bots := map[string]*Project{} // by what they have claimed
	serve := func(bot *Project, name string) {
		bots[name] = bot
		bot.Feishu.Projects = append(bot.Feishu.Projects, name)
	}
	for _, claim := range claims {
		name := claim.project
		if name == claim.bot.Name || bots[name] == claim.bot {
			continue
		}
		switch project := c.Projects[name]; {
		case bots[name] != nil:
			claim.fail("is %q, which the bot of project %s lists too; a project has one bot, so remove it from one of the lists", name, bots[name].Name)
		case name == everyProject:
			bots[name], claim.bot.Feishu.ServesAll = claim.bot, true
		case project == nil && nearest(name, names) != "":
			claim.fail("is %q, but there is no such project; did you mean %q?", name, nearest(name, names))
		case project == nil:
			claim.fail(`is %q, but there is no such project; add it to "projects", which has %s`, name, strings.Join(names, ", "))
		case project.Feishu != nil:
			claim.fail("is %q, which has a bot of its own; remove it here, or remove projects.%[1]s.feishu", name)
		default:
			serve(claim.bot, name)
		}
	}
	for _, name := range names {
		if bot := bots[everyProject]; bot != nil && bots[name] == nil && c.Projects[name].Feishu == nil {
			serve(bot, name)
		}
	}
}
