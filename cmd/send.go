package cmd

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"fcb/runner"
	"fcb/runner/config"
	"fcb/runner/control"
	"fcb/tui"
)

type sendOptions struct {
	runner.ScriptMessage
	messages []string
	wait     bool
}

func newSendCommand(g *globals) *cobra.Command {
	var o sendOptions
	c := &cobra.Command{
		Use:   "send",
		Short: "Start a turn in a chat, or post there, from a script",
		Long: `Start a turn in a Feishu chat, where the request and its answer are posted. It is
for CI and cron, as the user of a running fcb serve. /whoami in a chat shows its key.

It returns once the request is stored. With --wait it prints the answer, and exits
with 1 unless the turn completes. Approvals are left to the chat's owners.`,
		Example: `  fcb send --session shop:group:oc_123 -m "Summarise yesterday's commits"
  make test 2>&1 | fcb send --session shop:group:oc_123 -m "Why did this fail?" -m - --wait
  ssh host fcb send --session shop:group:oc_123 --notify --id "$CI_JOB_ID" -m Deployed`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(c *cobra.Command, _ []string) error { return o.run(c, g) },
	}
	flags := c.Flags()
	flags.StringVar(&o.Session, "session", "", "the `key` of the chat's session")
	flags.StringArrayVarP(&o.messages, "message", "m", nil, "the `text` to send; - is standard input; repeat to add paragraphs")
	flags.StringArrayVar(&o.Files, "file", nil, "attach a `file` or an image; can be repeated")
	flags.BoolVar(&o.wait, "wait", false, "wait for the turn and print its answer")
	flags.BoolVar(&o.Notify, "notify", false, "only post the text and the files, with no model")
	flags.StringVar(&o.ID, "id", "", "send nothing if this `id` went to the session in the last 7 days")
	c.MarkFlagsMutuallyExclusive("wait", "notify")
	_ = c.MarkFlagRequired("session") // these two fail only for an unknown flag
	_ = c.RegisterFlagCompletionFunc("session", g.completeChats)
	return c
}

func (o *sendOptions) run(c *cobra.Command, g *globals) error {
	if err := o.complete(c); err != nil {
		return err
	}
	home, err := bareHome()
	if err != nil {
		return err
	}
	ctx, client := c.Context(), control.NewClient(home)
	err = checkServedFile(ctx, client, config.ExpandHome(g.configFile))
	if err == nil || errors.Is(err, control.ErrNotServing) { // Send waits out a restart, and tells a sandbox from a missing server
		err = client.Send(ctx, o.ScriptMessage)
	}
	if errors.Is(err, control.ErrNotServing) {
		return fmt.Errorf("%w for %s; start it, or set FCB_HOME to its home", err, home.Home)
	}
	if err != nil || !o.wait {
		return err
	}
	events, err := client.Await(ctx, o.ScriptMessage)
	switch {
	case ctx.Err() != nil:
		return errors.New("interrupted; the request goes on in its chat")
	case errors.Is(err, control.ErrNotServing):
		return errors.New("fcb serve has stopped; the chat gets the outcome when it is back")
	case err != nil:
		return err
	}
	plain := tui.Plain{Session: o.Session, Out: c.OutOrStdout(), Err: c.ErrOrStderr()}
	plain.Spell = func(session, text string) string { return g.fcbCommand("chat", "--session", session, "-m", text) }
	return plain.Report(ctx, events)
}

// complete fills in the message from the flags and standard input.
func (o *sendOptions) complete(c *cobra.Command) (err error) {
	if _, err := runner.ParseKey(o.Session); err != nil {
		return usagef("%q is not a chat's key, such as shop:group:oc_123; /whoami in the chat shows it", o.Session)
	}
	if o.ID == "" && c.Flags().Changed("id") { // as from a variable that is not set
		return usagef("--id is empty")
	}
	o.ID = cmp.Or(o.ID, rand.Text())
	o.Text, err = joinMessage(c.Context(), o.messages, c.InOrStdin())
	if err != nil {
		return err
	}
	if strings.TrimSpace(o.Text) == "" && len(o.Files) == 0 {
		return usagef("the message is empty; give one with -m, with -m - for standard input, or a --file")
	}
	for i, file := range o.Files {
		o.Files[i], err = pathForServer(file)
		if err != nil {
			return err
		}
	}
	return nil
}

// pathForServer names a file for another process, to which /dev/stdin and the like are other files.
func pathForServer(file string) (string, error) {
	path, err := filepath.Abs(file)
	if err != nil || !strings.HasPrefix(path, "/dev/") && !strings.HasPrefix(path, "/proc/") {
		return path, err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil && !strings.HasPrefix(target, "/dev/fd/") {
		return target, nil
	}
	return "", fmt.Errorf("cannot send %s: it is not a regular file; -m - reads standard input", file)
}
