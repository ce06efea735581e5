package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"fcb/cmd/wire"
	"fcb/runner"
	"fcb/runner/codex"
	"fcb/runner/config"
	"fcb/runner/control"
	"fcb/runner/secret"
	"fcb/runner/words"
	"fcb/tui"
)

type chatOptions struct {
	project  string
	session  string
	resume   bool
	demo     bool
	json     bool
	messages []string
	images   []string

	env []string // as fcb was given it, without what the env files add
}

// locale is the host's, but for JSON, which programs read.
func (o *chatOptions) locale() string {
	if o.json {
		return config.LocaleEN
	}
	return words.HostLocale()
}

func (o *chatOptions) say() *words.Terminal { return &words.For(o.locale()).Terminal }

func newChatCommand(g *globals) *cobra.Command {
	var o chatOptions
	c := &cobra.Command{
		Use:   "chat [project]",
		Short: "Work with Codex in the terminal",
		Long: `Work with Codex in the terminal, in a configured project or else in the current directory.

While fcb serve runs, chat attaches to it, and can join a session of a Feishu chat.
With -m, or with a message on standard input, it runs one turn and prints the answer.`,
		Example: `  fcb chat                              # a new session here
  fcb chat shop --continue              # the last session of a project
  fcb chat --session shop:group:oc_123  # watch and steer a Feishu chat
  fcb chat -m "Why does make fail?"
  git diff | fcb chat -m "Review this:" -m -`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: g.completeProjects,
		RunE: func(c *cobra.Command, args []string) error {
			if len(args) > 0 {
				o.project = args[0]
			}
			return o.run(c, g)
		},
	}
	flags := c.Flags()
	flags.StringArrayVarP(&o.messages, "message", "m", nil, "run one turn on `text` and print the answer; - is standard input; repeat to add paragraphs")
	flags.StringArrayVarP(&o.images, "image", "i", nil, "attach an image `file` to the first message")
	flags.BoolVar(&o.json, "json", false, "print the turn's events as JSON lines instead of its answer")
	flags.StringVar(&o.session, "session", "", "join the session with this `key`, or the terminal session with this name")
	flags.BoolVarP(&o.resume, "continue", "c", false, "reopen the project's last terminal session")
	flags.BoolVar(&o.demo, "demo", false, "try fcb with a scripted model, in a scratch directory")
	c.MarkFlagsMutuallyExclusive("session", "continue", "demo")
	_ = c.RegisterFlagCompletionFunc("session", g.completeSessions) // fails only for an unknown flag
	return c
}

func (o *chatOptions) run(c *cobra.Command, g *globals) error {
	if o.demo && o.project != "" {
		return usagef("the demo has a project of its own; leave out %q", o.project)
	}
	message, err := o.readMessage(c.Context(), c.InOrStdin())
	if err != nil {
		return err
	}
	if err := o.checkImages(); err != nil {
		return err
	}
	o.env = os.Environ()
	cfg, err := g.loadConfig(c.ErrOrStderr())
	if err != nil {
		return err
	}
	return o.converse(c, g, cfg, message)
}

func (o *chatOptions) converse(c *cobra.Command, g *globals, cfg *config.Config, message string) error {
	link, err := o.connect(c.Context(), cfg)
	if err != nil {
		return err
	}
	link.Ways = g.waysToAModel(o.say(), cfg)
	if message != "" || o.json || !isTerminal(os.Stdout) || os.Getenv("TERM") == "dumb" {
		return errors.Join(o.runPlain(c, g, link, message), link.close())
	}
	link.Version, link.Notes, link.Images, link.Env = Version(), cfg.Warnings, o.images, cfg.WithoutSecrets(o.env)
	link.Mask = secretMask(cfg)
	if !o.demo {
		link.History = filepath.Join(cfg.Home, "history.jsonl")
	}
	outcome, err := tui.Chat(c.Context(), link.Options)
	if outcome.Session != "" && !o.demo {
		invitation := o.say().ToContinue
		if outcome.Running && link.Served(outcome.Session) {
			invitation = o.say().ToReturn
		}
		fmt.Fprintf(c.ErrOrStderr(), invitation+"\n", g.fcbCommand("chat", "--session", outcome.Session))
	}
	if err := errors.Join(err, link.close()); err != nil || !outcome.WantDemo {
		return err
	}
	return (&chatOptions{demo: true, env: o.env}).converse(c, g, cfg, "")
}

// secretMask hides fcb's secrets and Codex's login in text that is kept or shared.
func secretMask(cfg *config.Config) func(string) string {
	return secret.NewMasker(slices.Concat(cfg.Secrets(), codex.Credentials(codex.Home(cfg.Environ())))).Mask
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// chatLink is a session on an engine, which is serve's or this process's own.
type chatLink struct {
	tui.Options
	close func() error
}

func (o *chatOptions) connect(ctx context.Context, cfg *config.Config) (*chatLink, error) {
	key := runner.Key{Project: wire.DemoProject, Place: runner.Local}
	var link *chatLink
	var err error
	if o.demo {
		link, err = startEngine(ctx, cfg, wire.Demo)
	} else if key, err = o.target(cfg); err == nil {
		link, err = attachOrStart(ctx, cfg, key)
	}
	if err != nil {
		return nil, err
	}
	link.Demo = o.demo
	link.Session, err = o.chooseSession(ctx, link.Client, key)
	if err != nil {
		return nil, errors.Join(err, link.close())
	}
	return link, nil
}

// chooseSession returns the session to open. A terminal's conversation goes on in the task that it has moved to.
func (o *chatOptions) chooseSession(ctx context.Context, engine runner.Client, key runner.Key) (_ string, err error) {
	session := key.String()
	switch {
	case o.resume:
		session, err = lastSession(ctx, engine, key.Project)
		if err != nil {
			return "", err
		}
	case key.Chat == "":
		return tui.NewSession(key.Project), nil
	case key.Place != runner.Local:
		return session, nil
	}
	info, err := engine.Session(ctx, session)
	return cmp.Or(info.MovedTo, session), err
}

// target returns the session that the arguments name. Its Chat is empty if they name only a project.
func (o *chatOptions) target(cfg *config.Config) (key runner.Key, err error) {
	key = runner.Key{Project: o.project, Place: runner.Local, Chat: o.session}
	if strings.Contains(o.session, ":") {
		key, err = runner.ParseKey(o.session)
		if err != nil {
			return key, usageError{err}
		}
		if o.project != "" && o.project != key.Project {
			return key, usagef("session %s is not in project %q", o.session, o.project)
		}
	}
	if cfg.Projects[key.Project] != nil {
		return key, nil
	}
	known := cmp.Or(strings.Join(slices.Sorted(maps.Keys(cfg.Projects)), ", "), "none")
	dir, err := os.Getwd()
	if err != nil {
		return key, err
	}
	here := wire.AddDirectory(cfg, dir)
	if key.Project != "" && key.Project != here {
		return key, usagef("there is no project %q (configured: %s); for any other directory, run fcb chat in it", key.Project, known)
	}
	key.Project = here
	return key, nil
}

// attachOrStart uses the engine of `fcb serve` if it has the session's project.
func attachOrStart(ctx context.Context, cfg *config.Config, key runner.Key) (*chatLink, error) {
	client := control.NewClient(cfg)
	served, err := client.Projects(ctx)
	switch {
	case slices.Contains(served, runner.Project{Name: key.Project, Path: cfg.Projects[key.Project].Path}):
		return &chatLink{tui.Options{Client: client, Served: func(string) bool { return true }}, func() error { return nil }}, nil
	case err != nil && !errors.Is(err, control.ErrNotServing):
		return nil, err
	}
	return startEngine(ctx, cfg, wire.Open)
}

func startEngine(ctx context.Context, cfg *config.Config, open func(context.Context, *config.Config, wire.Options) (*wire.Stack, error)) (*chatLink, error) {
	// The engine tells the user what matters as events, and a log would tear the screen.
	stack, err := open(ctx, cfg, wire.Options{Version: Version()})
	if err != nil {
		return nil, err
	}
	router := control.NewRouter(stack.Engine, control.NewClient(stack.Config))
	return &chatLink{tui.Options{Client: router, Served: router.Served, Ready: stack.Engine.Ready}, stack.Close}, nil
}

// lastSession is never a recurring job's. Nor is it a task's, since the conversation may have left that task without a further turn.
func lastSession(ctx context.Context, engine runner.Client, project string) (string, error) {
	sessions, err := engine.Sessions(ctx)
	if err != nil {
		return "", err
	}
	for _, s := range sessions {
		if key, _ := runner.ParseKey(s.Key); key.Project == project && key.Place == runner.Local && key.Job == "" && !s.Active.IsZero() {
			key.Topic = ""
			return key.String(), nil
		}
	}
	return "", fmt.Errorf("project %s has no terminal session to continue; start one with fcb chat", project)
}
