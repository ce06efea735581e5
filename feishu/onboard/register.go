// Package onboard creates a bot's app by QR code, and checks an app's
// credentials and scopes. It never opens a long connection, which would take
// messages away from a running fcb.
package onboard

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/larksuite/oapi-sdk-go/v3/scene/registration"

	"fcb/feishu"
	"fcb/feishu/api"
	"fcb/runner/config"
	"fcb/runner/words"
)

const requestTimeout = 20 * time.Second

// App is a bot's identity.
type App struct {
	ID     string
	Secret string
	Owner  string // the open id of whoever scanned, if Feishu told us
	Lark   bool
}

// Registration describes the app to create.
type Registration struct {
	Name        string
	Lark        bool   // whoever scans is on Lark
	AccountsURL string // replaces Feishu's and Lark's account hosts, if set
	Show        func(url string, valid time.Duration)
}

// Register shows a link, and waits until someone has opened it and confirmed the app.
// Meanwhile os.Stdout takes nothing.
func Register(ctx context.Context, say *words.App, r Registration) (App, error) {
	defer api.Hush()() // the SDK prints the tenant's brand
	var scopes []string
	for _, scope := range feishu.Scopes() {
		scopes = append(scopes, scope.Name)
	}
	// The SDK's requests have no timeout, and it bounds only the wait for the scan.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(requestTimeout, func() { cancel(errors.New(say.NoAnswer)) })
	defer silence.Stop()

	var app App
	result, err := registration.RegisterApp(ctx, &registration.Options{
		Source: "fcb", Domain: r.AccountsURL, LarkDomain: r.AccountsURL, CreateOnly: true,
		AppPreset: &registration.AppPreset{Name: r.Name},
		Addons: &registration.AppAddons{
			Scopes:    registration.AppAddonsScopes{Tenant: scopes},
			Events:    registration.AppAddonsEvents{Items: registration.AppAddonsEventItems{Tenant: feishu.Events()}},
			Callbacks: registration.AppAddonsCallbacks{Items: feishu.Callbacks()},
		},
		OnQRCode: func(code *registration.QRCodeInfo) {
			silence.Stop()
			r.Show(r.link(code.URL), time.Duration(code.ExpireIn)*time.Second)
		},
		OnStatusChange: func(change *registration.StatusChangeInfo) {
			app.Lark = app.Lark || change.Status == registration.StatusDomainSwitched
		},
	})
	switch {
	case errors.As(err, new(*registration.AccessDeniedError)):
		return App{}, errors.New(say.Declined)
	case errors.As(err, new(*registration.ExpiredError)):
		return App{}, errors.New(say.Expired)
	case err != nil:
		return App{}, fmt.Errorf(say.NotCreated, err)
	}
	app.ID, app.Secret = result.ClientID, result.ClientSecret
	if result.UserInfo != nil {
		app.Owner = result.UserInfo.OpenID
	}
	return app, nil
}

// link returns what to show for the SDK's link. Lark is reported to call that one
// expired, so it gets the page that Feishu's own command-line tool uses.
func (r Registration) link(url string) string {
	if !r.Lark {
		return url
	}
	return strings.NewReplacer(config.FeishuURL, config.LarkURL, "/page/launcher", "/page/cli").Replace(url)
}
