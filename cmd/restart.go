package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"fcb/runner/config"
	"fcb/runner/control"
)

func newRestartCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "restart",
		Short: "Replace fcb serve with the fcb that is on disk, cutting no turn",
		Long: `Replace the running fcb serve with the fcb that is now at the path it was started
by. This is how to upgrade. Turns, prompts and background commands go on.

It first checks that the new one can start. If not, nothing changes. It exits with
1 then, when the new one does not come up, and when serve is not running.`,
		Example: `  go install ./cmd/fcb && fcb restart
  FCB_HOME=/srv/fcb fcb restart`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(c *cobra.Command, _ []string) error {
			home, err := bareHome()
			if err != nil {
				return err
			}
			client := control.NewClient(home)
			err = checkServedFile(c.Context(), client, config.ExpandHome(g.configFile))
			if err == nil {
				err = restart(c.Context(), client, c.OutOrStdout(), c.ErrOrStderr())
			}
			switch {
			case errors.Is(err, control.ErrNotServing):
				return fmt.Errorf("%w for %s, so there is nothing to restart; start it, or install it with `fcb setup-service`", err, home.Home)
			case errors.Is(err, control.ErrOtherVersion):
				return errors.New("the running fcb serve is too old to replace itself. Run `fcb setup-service` if it is a service, " +
					"or else stop it and start it again. This once, running turns are cut")
			}
			return err
		},
	}
}

// restart has the server restart, and prints what came of it.
func restart(ctx context.Context, client *control.Client, stdout, stderr io.Writer) error {
	done, err := client.Restart(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(stdout, "Restarted %s: it was %s, and is now %s.\n", done.Program, done.From, done.To)
	if self, _ := os.Executable(); !sameFile(self, done.Program) {
		fmt.Fprintf(stderr, "fcb: warning: that is not this fcb, which is %s (%s). To serve with this one, put it at %s and restart again\n",
			self, Version(), done.Program)
	}
	return nil
}
