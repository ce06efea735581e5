package cmd

import (
	"context"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"fcb/runner"
	"fcb/runner/config"
	"fcb/runner/store"
)

// turnsOffered is how many of the latest turns a shell is given to choose from.
const turnsOffered = 50

func newCompletionCommand(*globals) *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish",
		Short: "Print a shell's completion script",
		Long: `Print a script that completes fcb's commands and flags, project names, session
keys and turn ids. The deb and rpm packages install it. Bash needs the
bash-completion package.`,
		Example: `  echo 'source <(fcb completion bash)' >> ~/.bashrc
  echo 'source <(fcb completion zsh)' >> ~/.zshrc
  fcb completion fish > ~/.config/fish/completions/fcb.fish`,
		ValidArgs: []string{"bash", "zsh", "fish"},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(c *cobra.Command, args []string) error {
			switch args[0] {
			case "bash":
				return c.Root().GenBashCompletionV2(c.OutOrStdout(), true)
			case "zsh":
				return c.Root().GenZshCompletion(c.OutOrStdout())
			default:
				return c.Root().GenFishCompletion(c.OutOrStdout(), true)
			}
		},
	}
}

// completeProjects offers the configured projects as a command's only argument.
func (g *globals) completeProjects(_ *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var offers []cobra.Completion
	if cfg, err := config.Read(g.configFile); err == nil && len(args) == 0 {
		for _, project := range cfg.SortedProjects() {
			offers = offer(offers, prefix, project.Name, project.Path)
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp
}

// completeBots offers the projects that have a bot of their own.
func (g *globals) completeBots(_ *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var offers []cobra.Completion
	if cfg, err := config.Read(g.configFile); err == nil {
		for _, bot := range cfg.Bots() {
			offers = offer(offers, prefix, bot.Name, bot.Feishu.AppID)
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp
}

// completeSessions offers session keys, the most recently active first.
func (*globals) completeSessions(c *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var offers []cobra.Completion
	peekStore(c.Context(), func(db *store.Store) {
		sessions, _ := db.Sessions(c.Context())
		for _, session := range sessions {
			offers = offer(offers, prefix, session.Key, "")
		}
	})
	return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// completeChats offers the keys of chats' sessions, each with its last request.
func (*globals) completeChats(c *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var offers []cobra.Completion
	peekStore(c.Context(), func(db *store.Store) {
		sessions, _ := db.Sessions(c.Context())
		for _, session := range sessions {
			if key, err := runner.ParseKey(session.Key); err == nil && key.Place != runner.Local && key.Job == "" {
				offers = offer(offers, prefix, session.Key, session.Preview)
			}
		}
	})
	return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// completeTurns offers turn ids, newest first. When none matches, the shell offers files.
func (*globals) completeTurns(c *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	var offers []cobra.Completion
	peekStore(c.Context(), func(db *store.Store) {
		turns, _ := db.Turns(c.Context(), prefix, turnsOffered)
		for _, turn := range turns {
			offers = offer(offers, prefix, turn.ID, turn.Preview)
		}
	})
	return offers, cobra.ShellCompDirectiveKeepOrder
}

// peekStore calls read if there is a database. Pressing Tab creates none, and has nowhere to show an error.
func peekStore(ctx context.Context, read func(*store.Store)) {
	home, err := config.HomeDir()
	if err != nil {
		return
	}
	path := config.Default(home).DatabasePath()
	if _, err := os.Stat(path); err != nil {
		return
	}
	if db, err := store.Open(ctx, path); err == nil {
		defer db.Close()
		read(db)
	}
}

// offer adds a value that has the prefix. Its description, which may be a chat's text, becomes one plain line.
func offer(offers []cobra.Completion, prefix, value, description string) []cobra.Completion {
	if !strings.HasPrefix(value, prefix) {
		return offers
	}
	if words := strings.FieldsFunc(description, func(r rune) bool { return !unicode.IsPrint(r) }); len(words) > 0 {
		value = cobra.CompletionWithDesc(value, strings.Join(words, " "))
	}
	return append(offers, value)
}
