package setup

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"fcb/runner/config"
)

// planBot decides which bot, if any, the answers give the project.
func (s Setup) planBot(p *plan, a Answers) (err error) {
	serving := s.Config.BotOf(p.name)
	describesApp := a.AppID != "" || a.Domain != "" || len(a.Owners) > 0
	changesCodex := a.Provider+a.BaseURL+a.Model+a.Key+a.Sandbox != ""
	switch all := s.botOfAll(); {
	case a.NoBot && p.known == nil && all != nil:
		return fmt.Errorf(s.Say.Init.ServesAll, all.Name)
	case a.NoBot:
		return nil
	case a.Bot != "" && serving != nil && serving == s.Config.BotOf(a.Bot):
		return nil
	case serving != nil && (a.Bot != "" || describesApp):
		return fmt.Errorf(s.Say.Init.HasBot, serving.Name, p.name)
	case a.Bot != "":
		p.shared, err = s.sharedBot(a.Bot)
		return err
	case p.known == nil, describesApp, serving == nil && !changesCodex: // to change a model is not to ask for a bot
		// The id stands in for that of an app which is yet to be created.
		p.bot = &botEntry{AppID: cmp.Or(a.AppID, "new"), SecretPath: p.name, Domain: a.Domain, Owners: a.Owners}
	}
	return nil
}

// sharedBot returns the project whose bot serves the named one.
func (s Setup) sharedBot(project string) (*config.Project, error) {
	if bot := s.Config.BotOf(project); bot != nil {
		return bot, nil
	}
	var names []string
	for _, bot := range s.Config.Bots() {
		names = append(names, bot.Name)
	}
	if names == nil {
		return nil, errors.New(s.Say.Init.NoBotYet)
	}
	return nil, fmt.Errorf(s.Say.Init.NotABot, project, strings.Join(names, ", "))
}

// botOfAll returns the project whose bot serves any that has no other, or nil.
func (s Setup) botOfAll() *config.Project {
	for _, bot := range s.Config.Bots() {
		if bot.Feishu.ServesAll {
			return bot
		}
	}
	return nil
}
