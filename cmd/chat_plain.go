package cmd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"fcb/runner"
	"fcb/tui"
)

// readMessage joins what -m gave. Without the flag, standard input is the
// message, unless it is a terminal. With it, standard input is read only on
// request, because scripts inherit pipes that never close.
func (o *chatOptions) readMessage(ctx context.Context, stdin io.Reader) (string, error) {
	parts := o.messages
	if len(parts) == 0 && isTerminal(os.Stdin) {
		return "", nil
	} else if len(parts) == 0 {
		parts = []string{"-"}
	}
	message, err := joinMessage(ctx, parts, stdin)
	if err == nil && strings.TrimSpace(message) == "" {
		return "", usagef("the message is empty; give one with -m, or run fcb chat in a terminal")
	}
	return message, err
}

// joinMessage makes paragraphs of what -m gave, with standard input in the place of -.
func joinMessage(ctx context.Context, parts []string, stdin io.Reader) (string, error) {
	for i, part := range parts {
		if part != "-" {
			continue
		}
		decoded := transform.NewReader(stdin, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
		var text []byte
		err := interruptible(ctx, func() (err error) {
			text, err = io.ReadAll(io.LimitReader(decoded, runner.MaxMessageBytes+1))
			return errors.Join(err, tui.CheckSize(len(text)))
		})
		if err != nil {
			return "", fmt.Errorf("standard input: %w", err)
		}
		parts[i] = strings.TrimRight(string(text), "\r\n")
	}
	message := strings.Join(parts, "\n\n")
	return message, tui.CheckSize(len(message))
}

func (o *chatOptions) checkImages() (err error) {
	for i, image := range o.images {
		if o.images[i], err = filepath.Abs(image); err != nil {
			return err
		}
		if info, err := os.Stat(image); err != nil {
			return fmt.Errorf("--image: %w", err)
		} else if !info.Mode().IsRegular() {
			return fmt.Errorf("--image: %s is not a file", image)
		}
	}
	return nil
}

// runPlain sends one message, or without one each line that is typed.
func (o *chatOptions) runPlain(c *cobra.Command, g *globals, link *chatLink, message string) error {
	ctx, stderr, keyboard := c.Context(), c.ErrOrStderr(), bufio.NewReader(c.InOrStdin())
	if err := o.checkModel(ctx, link, message); err != nil {
		return err
	}
	ask := func(ctx context.Context, question string) (string, error) {
		fmt.Fprint(stderr, question)
		var line string
		err := interruptible(ctx, func() (err error) {
			line, err = keyboard.ReadString('\n')
			return err
		})
		if err != nil {
			return "", err
		}
		return strings.TrimSpace(line), nil
	}
	plain := tui.Plain{Client: link.Client, Session: link.Session, Locale: o.locale(), Out: c.OutOrStdout(), Err: stderr, JSON: o.json, Progress: isTerminal(os.Stderr)}
	if isTerminal(os.Stdin) && isTerminal(os.Stderr) {
		plain.Confirm = func(ctx context.Context, question string) bool {
			answer, _ := ask(ctx, question+" [y/N] ") // no answer is a no
			return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
		}
	}
	if message != "" {
		if !o.demo { // whose sessions end with it
			plain.Spell = func(session, text string) string { return g.fcbCommand("chat", "--session", session, "-m", text) }
		}
		err := plain.Send(ctx, message, o.images)
		if plain.Session != link.Session && !o.demo {
			fmt.Fprintf(stderr, o.say().ToContinue+"\n", g.fcbCommand("chat", "--session", plain.Session))
		}
		return err
	}
	for ctx.Err() == nil {
		line, err := ask(ctx, "> ")
		if err != nil || line == "/quit" {
			break
		}
		if line != "" {
			if err := plain.Send(ctx, line, o.images); err != nil {
				fmt.Fprintln(stderr, "fcb:", err)
			}
			o.images = nil
		}
	}
	return nil
}

// checkModel fails early where Codex would try for long to reach OpenAI without a login.
func (o *chatOptions) checkModel(ctx context.Context, link *chatLink, message string) error {
	if _, _, isCommand := runner.ParseCommand(message); isCommand || link.Ready == nil || link.Demo {
		return nil
	}
	key, err := runner.ParseKey(link.Session)
	if err == nil {
		err = link.Ready(ctx, key.Project)
	}
	if !errors.Is(err, runner.ErrNoModel) {
		return err
	}
	lines := []string{o.say().NoModel}
	for _, way := range link.Ways {
		lines = append(lines, way.Purpose+" "+way.Command)
	}
	return errors.New(strings.Join(lines, "\n  "))
}
