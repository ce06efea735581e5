package cmd

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"fcb/runner"
	"fcb/runner/control"
	"fcb/tui/ink"
)

// idleSessionsShown is how many sessions with nothing to do the text lists, after the busy ones.
const idleSessionsShown = 10

func newStatusCommand() *cobra.Command {
	var asJSON bool
	c := &cobra.Command{
		Use:   "status",
		Short: "Show what fcb serve is doing",
		Long: `Show the bots of the running fcb serve, with any pairing code, and its sessions.
It says when a file of the configuration is newer than what runs, and why the last
reload failed. It exits with 1 if serve is not running.`,
		Example: `  fcb status
  fcb status --json | jq '.bots[].state'`,
		Args: cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			cfg, err := bareHome()
			if err != nil {
				return err
			}
			status, err := control.NewClient(cfg).Status(c.Context())
			switch stopped := errors.Is(err, control.ErrNotServing); {
			case asJSON && (err == nil || stopped):
				return cmp.Or(printStatusJSON(c.OutOrStdout(), status, !stopped), err)
			case stopped:
				return fmt.Errorf("%w for %s; start it, or install it with `fcb setup-service`", err, cfg.Home)
			case err != nil:
				return err
			}
			return printStatus(c.OutOrStdout(), status, time.Now())
		},
	}
	c.Flags().BoolVar(&asJSON, "json", false, "print everything as JSON")
	return c
}

func printStatusJSON(w io.Writer, status control.Status, running bool) error {
	report := struct {
		Running bool `json:"running"`
		*control.Status
	}{Running: running}
	if running { // with lists that are never null
		status.Bots, status.Sessions = append([]control.Bot{}, status.Bots...), append([]runner.Session{}, status.Sessions...)
		report.Status = &status
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}

func printStatus(w io.Writer, status control.Status, now time.Time) error {
	fmt.Fprintf(w, "fcb serve %s, pid %d, up %s\n\n", status.Version, status.PID, ink.Duration(now.Sub(status.Started).Truncate(time.Second)))
	for _, file := range status.Config.Newer {
		fmt.Fprintf(w, "%s is newer than what runs; `fcb reload` applies it.\n\n", file)
	}
	if fault := status.Config.Fault; fault != "" {
		fmt.Fprintf(w, "The last reload failed, and changed nothing: %s\n\n", fault)
	}
	return cmp.Or(printBots(w, status.Bots, now), printSessions(w, status.Sessions, now))
}

func printBots(w io.Writer, bots []control.Bot, now time.Time) error {
	if len(bots) == 0 {
		_, err := fmt.Fprint(w, "No bots.\n\n")
		return err
	}
	rows := [][]string{{"BOT", "STATE", "LAST EVENT", "OWED", "CALLS THIS MONTH", "APP"}}
	var remarks strings.Builder
	for _, bot := range bots {
		rows = append(rows, []string{bot.Project, bot.State, ink.Ago(bot.LastEvent, now), strconv.Itoa(bot.Owed), strconv.Itoa(bot.CallsThisMonth), bot.AppID})
		if bot.Error != "" {
			fmt.Fprintf(&remarks, "\n%s: %s\n", bot.Project, ink.OneLine(bot.Error))
		}
		if bot.PairingCode != "" {
			fmt.Fprintf(&remarks, "\n%s has no owner yet. To become it, send the bot: /pair %s\n", bot.Project, bot.PairingCode)
		}
	}
	if err := printTable(w, rows); err != nil {
		return err
	}
	_, err := fmt.Fprintln(w, remarks.String())
	return err
}

func printSessions(w io.Writer, sessions []runner.Session, now time.Time) error {
	if len(sessions) == 0 {
		_, err := fmt.Fprintln(w, "No sessions yet.")
		return err
	}
	var busy, idle [][]string
	for _, s := range sessions {
		state := "idle"
		switch {
		case s.Waiting:
			state = "waiting for a person"
		case s.Running != "":
			state = "running"
		case s.Stopped:
			state = "stopped"
		}
		row := []string{s.Key, state, strconv.Itoa(s.Queued), strconv.Itoa(s.Jobs), strconv.Itoa(s.Background), ink.Ago(s.Active, now), cmp.Or(s.Preview, "-")}
		if s.Busy() {
			busy = append(busy, row)
		} else {
			idle = append(idle, row)
		}
	}
	heading := [][]string{{"SESSION", "STATE", "QUEUED", "JOBS", "BACKGROUND", "ACTIVE", "LAST REQUEST"}}
	err := printTable(w, slices.Concat(heading, busy, idle[:min(len(idle), idleSessionsShown)]))
	if more := len(idle) - idleSessionsShown; more > 0 {
		fmt.Fprintf(w, "and %d more that are idle (see --json)\n", more)
	}
	return err
}

// printTable aligns columns of untrusted text. On a terminal, the last is cut
// to fit, or left out where the others leave it no room.
func printTable(w io.Writer, rows [][]string) error {
	const gap, minLastColumn = 2, 12
	lines := make([]ink.Line, len(rows))
	left, last := 0, len(rows[0])-1
	for column := range last {
		right := 0
		for i, row := range rows {
			lines[i] = append(lines[i], ink.Spaces(left-lines[i].Width()), ink.Plain.Of(ink.OneLine(row[column])))
			right = max(right, lines[i].Width())
		}
		left = right + gap
	}
	screen, _, _ := term.GetSize(int(os.Stdout.Fd())) // 0 if it is no terminal
	var table strings.Builder
	for i, row := range rows {
		cell := ink.Plain.Line(ink.OneLine(row[last]))
		if screen > 0 && screen-left < minLastColumn {
			cell = nil
		} else if screen > 0 {
			cell = cell.Truncate(screen - left)
		}
		line := slices.Concat(lines[i], ink.Line{ink.Spaces(left - lines[i].Width())}, cell)
		table.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	_, err := io.WriteString(w, table.String())
	return err
}
