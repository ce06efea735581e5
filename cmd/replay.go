package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"fcb/runner"
	"fcb/runner/config"
	"fcb/runner/record"
	"fcb/runner/store"
	"fcb/runner/turn"
	"fcb/tui"
	"fcb/tui/ink"
)

type replayOptions struct {
	source string // a turn id or a file
	last   bool
	speed  float64
	export string
	limit  int
}

func newReplayCommand(g *globals) *cobra.Command {
	var o replayOptions
	c := &cobra.Command{
		Use:   "replay [turn | file]",
		Short: "List recent turns, or play one back",
		Long: `Play a recorded turn back, by the start of its id or from an exported file, or list recent turns.
Nothing is run, and neither Codex nor Feishu is needed. When piped, the turn is printed as plain text.`,
		Example: `  fcb replay                            # list recent turns
  fcb replay --last --speed 4
  fcb replay --last --export bug.jsonl  # with secrets masked
  fcb replay bug.jsonl | less`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: g.completeTurns,
		RunE: func(c *cobra.Command, args []string) error {
			if len(args) > 0 {
				o.source = args[0]
			}
			return o.run(c, g)
		},
	}
	flags := c.Flags()
	flags.BoolVar(&o.last, "last", false, "play the latest turn")
	flags.Float64Var(&o.speed, "speed", 1, "play at this `multiple` of the recorded speed")
	flags.StringVar(&o.export, "export", "", "write the turn to a `file` with secrets masked, instead of playing it; - is standard output")
	flags.IntVarP(&o.limit, "limit", "n", 20, "list this `number` of turns")
	return c
}

func (o *replayOptions) run(c *cobra.Command, g *globals) error {
	listing := o.source == "" && !o.last
	switch {
	case o.last && o.source != "":
		return usagef("give either --last or %q", o.source)
	case listing && o.export != "":
		return usagef("--export needs a turn id or --last")
	case !(o.speed >= tui.MinSpeed && o.speed <= tui.MaxSpeed): // so written that NaN fails too
		return usagef("--speed must be between %g and %g", tui.MinSpeed, tui.MaxSpeed)
	case o.limit < 1:
		return usagef("--limit must be at least 1")
	}
	ctx := c.Context()
	if listing {
		return interruptible(ctx, func() error { return o.list(c, g) })
	}
	var recording tui.Recording
	err := interruptible(ctx, func() (err error) {
		recording, err = o.load(c, g)
		return err
	})
	switch {
	case err != nil:
		return err
	case o.export != "":
		return export(c, recording.Events, o.export)
	case isTerminal(os.Stdin) && isTerminal(os.Stdout) && os.Getenv("TERM") != "dumb":
		return recording.Play(ctx, o.speed)
	}
	return interruptible(ctx, func() error { return recording.WriteText(c.OutOrStdout()) })
}

func (o *replayOptions) config(g *globals) (*config.Config, error) {
	cfg, err := config.Read(g.configFile)
	if err != nil {
		if !o.fromFile() || o.export != "" {
			return nil, err
		}
		// A file plays even where the configuration is broken, masked as far as the env files allow.
		home, _ := config.HomeDir()
		cfg = config.Default(home)
	}
	return cfg, cfg.Export()
}

func (o *replayOptions) load(c *cobra.Command, g *globals) (tui.Recording, error) {
	cfg, err := o.config(g)
	if err != nil {
		return tui.Recording{}, err
	}
	recording, cut := tui.Recording{Zone: cfg.Zone()}, false
	if o.fromFile() {
		recording.Events, cut, err = readTape(c.InOrStdin(), o.source)
	} else {
		recording.Events, err = journalTape(c.Context(), cfg, o.source)
	}
	switch {
	case err != nil:
		return recording, err
	case cut:
		recording.Note = "The file is cut off here, after " + ink.Count(recording.Events.Len(), "event") + "."
	case !recording.Events.Ended():
		recording.Note = "The record stops here: the turn had not ended."
	}
	if o.fromFile() && o.export == "" {
		if err := recording.Events.CheckLines(); err != nil {
			return recording, err
		}
	}
	recording.Events.Mask(secretMask(cfg)) // whatever recorded them may have known less
	return recording, nil
}

func (o *replayOptions) fromFile() bool {
	info, err := os.Stat(o.source)
	return o.source == "-" || strings.ContainsAny(o.source, "./") || err == nil && !info.IsDir()
}

func readTape(in io.Reader, path string) (tape *record.Tape, cut bool, err error) {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, false, err
		}
		defer file.Close()
		in = file
	}
	tape, cut, err = record.Read(in)
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return tape, cut, err
}

var errNoTurns = errors.New("no turns are recorded yet")

// withJournal opens the database for a while, without creating one.
func withJournal(ctx context.Context, cfg *config.Config, use func(*store.Store) error) error {
	if _, err := os.Stat(cfg.DatabasePath()); errors.Is(err, fs.ErrNotExist) {
		return errNoTurns
	}
	db, err := store.Open(ctx, cfg.DatabasePath())
	if err != nil {
		return err
	}
	return errors.Join(use(db), db.Close())
}

// journalTape reads the turn whose id has a prefix, or without one the latest. Unlike a file, it is never too long.
func journalTape(ctx context.Context, cfg *config.Config, prefix string) (*record.Tape, error) {
	tape := new(record.Tape)
	return tape, withJournal(ctx, cfg, func(db *store.Store) error {
		turns, err := db.Turns(ctx, prefix, 2)
		switch {
		case err != nil:
			return err
		case len(turns) == 0 && prefix == "":
			return errNoTurns
		case len(turns) == 0:
			return fmt.Errorf("%q is neither a recorded turn nor a file; `fcb replay` lists the turns", prefix)
		case len(turns) > 1 && prefix != "":
			return fmt.Errorf("%q could be %s or %s; give more of the id", prefix, turns[0].ID, turns[1].ID)
		}
		return db.ScanEvents(ctx, turns[0], tape.Add)
	})
}

func (o *replayOptions) list(c *cobra.Command, g *globals) error {
	cfg, err := o.config(g)
	if err != nil {
		return err
	}
	var turns []store.Turn
	err = withJournal(c.Context(), cfg, func(db *store.Store) (err error) {
		turns, err = db.Turns(c.Context(), "", o.limit)
		return err
	})
	if err != nil && !errors.Is(err, errNoTurns) {
		return err
	}
	if len(turns) == 0 {
		fmt.Fprintln(c.ErrOrStderr(), "No turns are recorded yet.")
		return nil
	}
	mask := secretMask(cfg)
	rows := [][]string{{"TURN", "STARTED", "STATUS", "TOOK", "WHERE", "REQUEST"}}
	for _, t := range turns {
		took := ink.Duration(t.Duration)
		if t.Status == turn.Running {
			took = "-"
		}
		key, _ := runner.ParseKey(t.Session) // without the chat's id, which would leave no room for the request
		rows = append(rows, []string{t.ID, t.Started.In(cfg.Zone()).Format("Jan _2 15:04"), string(t.Status), took, key.Project + ":" + string(key.Place), cmp.Or(mask(t.Preview), "-")})
	}
	return printTable(c.OutOrStdout(), rows)
}

func export(c *cobra.Command, tape *record.Tape, path string) error {
	ctx := c.Context()
	write := func(w io.Writer) error { return record.Write(ctx, w, tape, Version()) }
	if path == "-" {
		return interruptible(ctx, func() error { return write(c.OutOrStdout()) })
	}
	var err error
	if info, missing := os.Stat(path); missing == nil && !info.Mode().IsRegular() {
		err = interruptible(ctx, func() error { return writePipe(path, write) })
	} else if err = checkReplaceable(path); err == nil {
		err = config.StreamPrivate(path, write)
	}
	switch {
	case errors.Is(err, context.Canceled):
		return errInterrupted
	case err != nil:
		return err
	}
	fmt.Fprintf(c.ErrOrStderr(), "Wrote %s. Known secrets are masked, but it holds the messages, commands and output of the turn: read it before you share it.\n", path)
	return nil
}

func writePipe(path string, write func(io.Writer) error) error {
	pipe, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(write(pipe), pipe.Close())
}

// checkReplaceable lets nothing but an earlier export be replaced: "--export bridge.json" is an easy slip of the Tab key.
func checkReplaceable(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		_, err := os.Stat(filepath.Dir(path))
		return err
	} else if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() == 0 || record.IsExport(file) {
		return err
	}
	return fmt.Errorf("%s exists and is no export, so it was left alone; choose another name", path)
}
