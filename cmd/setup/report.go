package setup

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"fcb/runner"
	"fcb/runner/control"
)

func (s Setup) say(format string, args ...any) { fmt.Fprintf(s.Out, format+"\n", args...) }

func (s Setup) warn(err error) {
	if err != nil {
		s.say(s.Say.Init.Warning, err)
	}
}

func (s Setup) sayWhatWasWritten(p plan) {
	if p.known == nil {
		s.say(s.Say.Init.Added, p.name, abbreviate(s.Config.File))
		if p.model.takenFrom != "" {
			s.say(s.Say.Init.SameModel, p.model.takenFrom, strings.TrimSpace(p.model.provider+" "+p.model.name))
		}
		return
	}
	var changes []string
	for _, setting := range p.settings() {
		if value, ok := setting.Value.(string); ok {
			changes = append(changes, strings.Join(setting.Path, ".")+" = "+value)
		}
	}
	if p.bot != nil {
		changes = append(changes, "feishu.appId = "+p.bot.AppID)
	} else if p.shared != nil {
		changes = append(changes, "feishu = "+p.shared.Name)
	}
	if p.model.definition != nil {
		changes = append(changes, "providers."+p.model.provider)
	}
	s.say(s.Say.Init.Changed, p.name, abbreviate(s.Config.File), strings.Join(changes, ", "))
}

func (s Setup) sayWhatIsNext(p plan) {
	say := s.Say.Init
	if path := runner.Exposed(s.Config, p.dir); path != "" {
		s.say(say.Exposed, abbreviate(path))
	} else if p.known == nil && cmp.Or(p.sandbox, s.Config.CodexDefaults.Sandbox) == "" {
		s.say(say.WillAsk, s.Command("init", "--name", p.name, "--sandbox", writable))
	}
	bots, running := s.reload()
	if i := slices.IndexFunc(bots, func(b control.Bot) bool { return b.Project == p.name && b.PairingCode != "" }); i >= 0 {
		s.say(say.PairNow, bots[i].PairingCode)
	} else if !running && p.bot != nil && len(p.bot.Owners) == 0 {
		fmt.Fprintln(s.Out, say.PairLater)
	}
	if p.shared != nil {
		s.say(say.Shared, p.shared.Name, p.name)
	}
	next, purpose := s.Command("setup-service"), say.ToStart
	switch {
	case p.bot == nil && p.shared == nil && s.Config.BotOf(p.name) == nil:
		next, purpose = s.Command("chat", p.name), say.ToChat
	case running:
		next, purpose = s.Command("status"), say.ToSee
	}
	check := s.Command("selftest", "--online")
	width := max(len(check), len(next))
	s.say("\n%s\n  %-*s  # %s\n  %-*s  # %s", say.Next, width, check, say.ToCheck, width, next, purpose)
}

// reload has a running server take up what was written, and returns its bots if it has.
func (s Setup) reload() (_ []control.Bot, running bool) {
	if s.Reload == nil {
		return nil, false
	}
	done, err := s.Reload()
	if err != nil {
		if !errors.Is(err, control.ErrNotServing) {
			s.warn(fmt.Errorf(s.Say.Init.NotReloaded, err))
		}
		return nil, false
	}
	fmt.Fprintln(s.Out, s.Say.Init.Reloaded)
	for _, change := range done.Changes {
		fmt.Fprintln(s.Out, " ", change)
	}
	for _, warning := range done.Warnings {
		s.say(s.Say.Init.Warning, warning)
	}
	return done.Bots, true
}
