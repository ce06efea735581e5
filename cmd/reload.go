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

func newReloadCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "reload",
		Short: "Have fcb serve apply a changed configuration",
		Long: `Have the running fcb serve read bridge.json, the env files and the secrets again,
as SIGHUP does, and print what has changed. Running turns finish on their old
settings, and bots that did not change stay connected.

A fault in any of the files changes nothing. It exits with 1 then, and when serve
is not running.`,
		Example: `  $EDITOR ~/.codes/bridge.json && fcb reload
  FCB_HOME=/srv/fcb fcb reload`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(c *cobra.Command, _ []string) error {
			home, err := bareHome()
			if err != nil {
				return err
			}
			done, err := reload(c.Context(), control.NewClient(home), config.ExpandHome(g.configFile))
			if errors.Is(err, control.ErrNotServing) {
				return fmt.Errorf("%w for %s, so there is nothing to reload; it reads the configuration when it starts", err, home.Home)
			}
			if err == nil {
				printReloaded(done, c.OutOrStdout(), c.ErrOrStderr())
			}
			return err
		},
	}
}

// bareHome is all that it takes to reach the server, whatever is wrong with the files.
func bareHome() (*config.Config, error) {
	home, err := config.HomeDir()
	return config.Default(home), err
}

// checkServedFile fails if a file is given, and is not the server's configuration.
func checkServedFile(ctx context.Context, client *control.Client, file string) error {
	if file == "" {
		return nil
	}
	status, err := client.Status(ctx)
	if err == nil && !sameFile(file, status.Config.File) {
		return fmt.Errorf("fcb serve was not started with %s, and reads no other file until it is", file)
	}
	return err
}

// reload has the server reload. A file, if one is given, must be the server's.
func reload(ctx context.Context, client *control.Client, file string) (control.Reloaded, error) {
	if err := checkServedFile(ctx, client, file); err != nil {
		return control.Reloaded{}, err
	}
	return client.Reload(ctx)
}

func printReloaded(done control.Reloaded, stdout, stderr io.Writer) {
	if len(done.Changes) == 0 {
		fmt.Fprintf(stdout, "Reloaded %s, which changes nothing.\n", done.File)
	} else {
		fmt.Fprintf(stdout, "Reloaded %s:\n", done.File)
	}
	for _, change := range done.Changes {
		fmt.Fprintln(stdout, " ", change)
	}
	for _, warning := range done.Warnings {
		fmt.Fprintln(stderr, "fcb: warning:", warning)
	}
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return a == b || firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
