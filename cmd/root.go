// Package cmd is fcb's command line. Each command parses, wires and prints;
// logic lives in the packages it calls.
package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"fcb/runner/config"
)

// usageError is a mistake on the command line, which exits with 2.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errReported fails a command that has already said why.
var errReported = errors.New("failure already reported")

// globals holds the flags that every command shares.
type globals struct {
	configFile string
}

// loadConfig reads the configuration for a command that never reloads it, and prints its warnings.
func (g *globals) loadConfig(stderr io.Writer) (*config.Config, error) {
	cfg, err := config.Load(g.configFile)
	if err != nil {
		return nil, err
	}
	for _, warning := range cfg.Warnings {
		fmt.Fprintln(stderr, "fcb: warning:", warning)
	}
	return cfg, cfg.Export()
}

// NewRoot builds the command tree.
func NewRoot() *cobra.Command {
	g := new(globals)
	root := &cobra.Command{
		Use:   "fcb",
		Short: "Drive OpenAI Codex from Feishu chats or a terminal, on any model",
		Example: `  fcb chat --demo     # try it, with a scripted model
  fcb init            # create a bot and a project
  fcb serve           # serve every configured bot`,
		Version:       Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().StringVar(&g.configFile, "config", "", "configuration `file` (default $FCB_HOME/bridge.json, in ~/.codes)")
	root.AddCommand(
		newServeCommand(g),
		newReloadCommand(g),
		newRestartCommand(g),
		newChatCommand(g),
		newSendCommand(g),
		newStatusCommand(),
		newUsageCommand(g),
		newReplayCommand(g),
		newConvertCommand(g),
		newProxyCommand(g),
		newInitCommand(g),
		newSelftestCommand(g),
		newSetupServiceCommand(g),
		newCompletionCommand(g),
	)
	return root
}

// Main runs fcb with the process's arguments and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	hungUp, stopHangup := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stopHangup()

	// Whatever fails before a command starts to run is a fault in its usage.
	root, started := NewRoot(), false
	root.PersistentPreRunE = func(c *cobra.Command, _ []string) error {
		err := errors.Join(c.ValidateRequiredFlags(), c.ValidateFlagGroups())
		started = err == nil
		if c.Name() == "serve" { // which reloads on SIGHUP
			c.SetContext(ctx)
		}
		return err
	}
	command, err := root.ExecuteContextC(hungUp)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
		return 1
	case !started || errors.As(err, new(usageError)):
		fmt.Fprintf(os.Stderr, "fcb: %v\nRun '%s --help' for usage.\n", err, command.CommandPath())
		return 2
	default:
		fmt.Fprintln(os.Stderr, "fcb:", err)
		return 1
	}
}
