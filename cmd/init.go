package cmd

import (
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"fcb/cmd/setup"
	"fcb/runner/config"
	"fcb/runner/control"
	"fcb/runner/words"
)

type initOptions struct {
	setup.Answers
	keyFile    string
	secretFile string
}

func newInitCommand(g *globals) *cobra.Command {
	var o initOptions
	c := &cobra.Command{
		Use:   "init",
		Short: "Add a project, its model and its bot, or change one",
		Long: `Ask for a project, its model and whether Codex may edit it, then create its bot
by a QR code. Whoever scans the code owns the bot. Run it again to add another
project, or to give one that you have a provider, a bot or the right to edit: the
rest of the file stays as it is, and no secret is overwritten. A running fcb serve
is reloaded.

With any of its flags it asks nothing, and only --sandbox lets Codex edit.
Secrets come from a file, or from standard input if the file is "-".`,
		Example: `  fcb init
  fcb init --path ~/shop --provider deepseek --key-file ~/key.txt
  fcb init --path ~/shop --app-id cli_a1b2c3 --app-secret-file - < secret.txt
  fcb init --path ~/pay --bot shop
  fcb init --name shop --sandbox workspace-write
  fcb init --no-bot --base-url http://localhost:8080/v1 --model qwen3-coder`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(c *cobra.Command, _ []string) error { return o.run(c, g) },
	}
	f := c.Flags()
	f.StringVar(&o.Path, "path", "", "`directory` that Codex works in (default the current one)")
	f.StringVar(&o.Name, "name", "", "the `name` of a new project, or of one to change (default its directory's)")
	f.StringVar(&o.Provider, "provider", "", "`id` of a configured provider, or one of "+strings.Join(setup.PresetIDs(), ", ")+" (default that of --bot's project, or Codex's own)")
	f.StringVar(&o.BaseURL, "base-url", "", "`URL` of a Chat Completions API")
	f.StringVar(&o.Model, "model", "", "the model's `name` (default the preset's)")
	f.StringVar(&o.keyFile, "key-file", "", "`file` that holds the provider's key")
	f.StringVar(&o.Sandbox, "sandbox", "", "the sandbox's `mode`: workspace-write lets Codex edit the project, read-only has it ask (default as configured)")
	f.StringVar(&o.AppID, "app-id", "", "use the existing app with this `id`, and show no QR code")
	f.StringVar(&o.secretFile, "app-secret-file", "", "`file` that holds that app's secret")
	f.StringVar(&o.Domain, "domain", "", "the app's `host`: feishu, lark or a URL (default feishu)")
	f.StringSliceVar(&o.Owners, "owner", nil, "an owner's open `id`; may be repeated")
	f.StringVar(&o.Bot, "bot", "", "let the bot of this `project` serve the new one too, and show no QR code")
	f.BoolVar(&o.NoBot, "no-bot", false, "make a project for the terminal only")
	c.MarkFlagsRequiredTogether("app-id", "app-secret-file")
	for _, name := range []string{"app-id", "domain", "owner"} {
		c.MarkFlagsMutuallyExclusive("no-bot", "bot", name)
	}
	_ = c.MarkFlagDirname("path")
	_ = c.RegisterFlagCompletionFunc("bot", g.completeBots)
	_ = c.RegisterFlagCompletionFunc("provider", cobra.FixedCompletions(setup.PresetIDs(), cobra.ShellCompDirectiveNoFileComp))
	_ = c.RegisterFlagCompletionFunc("sandbox", cobra.FixedCompletions([]string{"read-only", "workspace-write"}, cobra.ShellCompDirectiveNoFileComp))
	_ = c.RegisterFlagCompletionFunc("domain", cobra.FixedCompletions([]string{"feishu", "lark"}, cobra.ShellCompDirectiveNoFileComp))
	return c
}

func (o *initOptions) run(c *cobra.Command, g *globals) error {
	ctx, stdin, say := c.Context(), c.InOrStdin(), &words.For(words.HostLocale()).Setup
	interactive := true
	c.Flags().Visit(func(flag *pflag.Flag) { interactive = interactive && flag.Name == "config" })
	switch {
	case interactive && (!onTerminal(stdin) || !onTerminal(c.ErrOrStderr()) || os.Getenv("TERM") == "dumb"):
		return usageError{errors.New(say.Init.NoTerminal)}
	case o.keyFile == "-" && o.secretFile == "-":
		return usageError{errors.New(say.Init.OneSecret)}
	case (o.keyFile == "-" || o.secretFile == "-") && onTerminal(stdin):
		return usageError{errors.New(say.Init.PipeSecret)}
	}
	s := setup.Setup{Say: say, Out: c.ErrOrStderr(), Terminal: onTerminal(c.ErrOrStderr()), Command: g.fcbCommand}
	err := interruptible(ctx, func() (err error) {
		s.Config, err = config.ReadOrStart(g.configFile)
		if err != nil {
			return err
		}
		o.Key, err = readSecret(o.keyFile, stdin)
		if err != nil {
			return err
		}
		o.AppSecret, err = readSecret(o.secretFile, stdin)
		return err
	})
	if err != nil {
		return err
	}
	if err := s.Config.Export(); err != nil {
		return err
	}
	s.Reload = func() (control.Reloaded, error) { return reload(ctx, control.NewClient(s.Config), s.Config.File) }
	if interactive {
		return s.Interview(ctx, stdin)
	}
	return s.Apply(ctx, o.Answers)
}

func readSecret(file string, stdin io.Reader) (string, error) {
	switch file {
	case "":
		return "", nil
	case "-":
		return config.ParseSecret("standard input", stdin)
	}
	return config.ReadSecretFile(config.ExpandHome(file))
}

func onTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && isTerminal(file)
}
