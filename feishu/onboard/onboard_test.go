package onboard_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"fcb/feishu"
	"fcb/feishu/feishutest"
	"fcb/feishu/onboard"
	"fcb/runner/words"
)

var say = &words.For("en").Setup.App

func TestBrandFollowsTheScan(t *testing.T) {
	for _, lark := range []bool{false, true} {
		fake := feishutest.New(t)
		alice := fake.NewUser("Alice")
		var created *feishutest.App
		app, err := onboard.Register(t.Context(), say, onboard.Registration{Name: "bot", Lark: lark, AccountsURL: fake.URL, Show: func(url string, _ time.Duration) {
			created = fake.Scan(url, feishutest.Scan{By: alice, Lark: lark}).App
		}})
		if want := (onboard.App{ID: created.ID, Secret: created.Secret, Owner: alice.OpenID(created), Lark: lark}); err != nil || app != want {
			t.Errorf("got %+v, %v; want %+v", app, err, want)
		}
	}
}

func TestExpiredCode(t *testing.T) {
	fake := feishutest.New(t)
	_, err := onboard.Register(t.Context(), say, onboard.Registration{AccountsURL: fake.URL, Show: func(url string, _ time.Duration) { fake.ExpireQR(url) }})
	if err == nil || !strings.Contains(err.Error(), "expired; try again") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyARefusalBlamesTheCredentials(t *testing.T) {
	fake := feishutest.New(t)
	app := fake.NewApp("bot")
	if _, err := onboard.Login(t.Context(), say, fake.URL, app.ID, "wrong"); !errors.As(err, new(onboard.CredentialsError)) {
		t.Errorf("a wrong secret gave %v", err)
	}
	for _, fault := range []feishutest.Fault{{Status: 403}, {Status: 502}, {Code: feishutest.CodeRateLimited}, {LoseRequest: true}} {
		heal := fake.Fail(fault, feishutest.Token)
		if _, err := onboard.Login(t.Context(), say, fake.URL, app.ID, app.Secret); err == nil || errors.As(err, new(onboard.CredentialsError)) {
			t.Errorf("%+v gave %v", fault, err)
		}
		heal()
	}
}

func TestMissingScopes(t *testing.T) {
	fake := feishutest.New(t)
	app := fake.NewApp("bot")
	app.Revoke(feishutest.ScopeCardKit, feishutest.ScopeSend)
	app.Grant("im:message") // which includes sending
	client, err := onboard.Login(t.Context(), say, fake.URL, app.ID, app.Secret)
	if err != nil {
		t.Fatal(err)
	}
	missing, err := client.MissingScopes(t.Context())
	if err != nil || !slices.EqualFunc(missing, []string{feishutest.ScopeCardKit}, func(s feishu.Scope, name string) bool { return s.Name == name }) {
		t.Errorf("got %+v, %v", missing, err)
	}
	if link := fake.URL + "/app/" + app.ID + "/auth?q=cardkit:card:write"; !strings.Contains(client.Explain(missing), link) {
		t.Errorf("no %s in %s", link, client.Explain(missing))
	}
	if all := client.Explain(feishu.Scopes()); strings.Contains(all, "()") {
		t.Errorf("a scope has no purpose: %s", all)
	}
}

func TestRegistrationPrintsNothing(t *testing.T) {
	stdout, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	if err != nil {
		t.Fatal(err)
	}
	defer stdout.Close()
	defer func(before *os.File) { os.Stdout = before }(os.Stdout)
	os.Stdout = stdout
	fake := feishutest.New(t)
	_, err = onboard.Register(t.Context(), say, onboard.Registration{AccountsURL: fake.URL, Show: func(url string, _ time.Duration) {
		fake.Scan(url, feishutest.Scan{By: fake.NewUser("Alice")})
	}})
	if printed, _ := os.ReadFile(stdout.Name()); err != nil || len(printed) > 0 || os.Stdout != stdout {
		t.Errorf("printed %q, %v", printed, err)
	}
}
