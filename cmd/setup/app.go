package setup

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mdp/qrterminal/v3"

	"fcb/feishu/onboard"
	"fcb/runner/config"
)

// appError is a failure to create or verify an app, after which nothing has changed.
type appError struct{ error }

// connectBot creates or verifies the app, saves its secret and completes its entry.
func (s Setup) connectBot(ctx context.Context, name string, a Answers, entry *botEntry) error {
	a.Name = name
	obtain := s.verifyApp
	if a.AppID == "" {
		obtain = s.createApp
	}
	app, err := obtain(ctx, a)
	if err != nil && ctx.Err() != nil {
		return errors.New(s.Say.Ask.Cancelled)
	} else if err != nil {
		return appError{err}
	}
	path, err := config.CreatePrivate(filepath.Join(s.Config.Home, "secrets", a.Name), app.Secret+"\n")
	if err != nil {
		return fmt.Errorf(s.Say.Init.SecretUnsaved, app.ID, err)
	}
	entry.AppID, entry.SecretPath = app.ID, abbreviate(path)
	s.say(s.Say.Init.SecretSaved, app.ID, entry.SecretPath)
	if !config.IsWebURL(a.Domain) && a.AppID == "" { // the scan knows better than the flag
		entry.Domain = "feishu"
		if app.Lark {
			entry.Domain = "lark"
		}
	}
	if app.Owner != "" && !slices.Contains(entry.Owners, app.Owner) {
		entry.Owners = append(entry.Owners, app.Owner)
	}
	if a.AppID == "" {
		s.warn(s.inspect(ctx, entry.Domain, app)) // a tenant need not grant what the scan asked for
	}
	return nil
}

func (s Setup) createApp(ctx context.Context, a Answers) (onboard.App, error) {
	registration := onboard.Registration{Name: "Codex " + a.Name, Lark: strings.EqualFold(a.Domain, "lark"), Show: s.showQR}
	if config.IsWebURL(a.Domain) {
		registration.AccountsURL = a.Domain
	}
	return onboard.Register(ctx, &s.Say.App, registration)
}

// verifyApp fails on wrong credentials. Without a network the set-up can still be written.
func (s Setup) verifyApp(ctx context.Context, a Answers) (onboard.App, error) {
	app := onboard.App{ID: a.AppID, Secret: a.AppSecret}
	err := s.inspect(ctx, a.Domain, app)
	if errors.As(err, new(onboard.CredentialsError)) || ctx.Err() != nil {
		return app, err
	}
	s.warn(err)
	return app, nil
}

// inspect reports what would keep an app from working in full.
func (s Setup) inspect(ctx context.Context, domain string, app onboard.App) error {
	baseURL, err := config.DomainURL(domain)
	if err != nil {
		return err
	}
	client, err := onboard.Login(ctx, &s.Say.App, baseURL, app.ID, app.Secret)
	if err != nil {
		return err
	}
	missing, err := client.MissingScopes(ctx)
	if len(missing) > 0 {
		return errors.New(client.Explain(missing))
	}
	return err
}

func (s Setup) showQR(url string, valid time.Duration) {
	var code strings.Builder
	qrterminal.GenerateWithConfig(url, qrterminal.Config{Writer: &code, Level: qrterminal.L, HalfBlocks: true, QuietZone: 2})
	fmt.Fprintf(s.Out, "%s\n\n", url)
	for line := range strings.Lines(code.String()) {
		line = strings.TrimSuffix(line, "\n")
		if s.Terminal {
			line = "\x1b[97;40m" + line + "\x1b[0m" // a light theme would invert the code
		}
		fmt.Fprintln(s.Out, line)
	}
	s.say(s.Say.Init.Scan, int(valid.Round(time.Minute).Minutes()))
}
