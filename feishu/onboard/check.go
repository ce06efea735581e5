package onboard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	lark "github.com/larksuite/oapi-sdk-go/v3"
	larkcore "github.com/larksuite/oapi-sdk-go/v3/core"

	"fcb/feishu"
)

const (
	requestTimeout = 20 * time.Second
	scopeGranted   = 1
)

// ErrCredentials reports an app id or secret that Feishu does not accept.
var ErrCredentials = errors.New("the App ID or App Secret was refused")

// Client looks at one app.
type Client struct {
	api     *lark.Client
	baseURL string
	appID   string
	token   string
}

// Login proves an app's credentials.
func Login(ctx context.Context, baseURL, appID, secret string) (*Client, error) {
	api := lark.NewClient(appID, secret, lark.WithOpenBaseUrl(baseURL), lark.WithEnableTokenCache(false),
		lark.WithReqTimeout(requestTimeout), lark.WithLogger(silent{}))
	credentials := larkcore.SelfBuiltTenantAccessTokenReq{AppID: appID, AppSecret: secret}
	var reply struct {
		Token string `json:"tenant_access_token"`
	}
	response, err := api.Post(ctx, larkcore.TenantAccessTokenInternalUrlPath, credentials, larkcore.AccessTokenTypeNone)
	if err == nil {
		err = decode(response, &reply)
	}
	switch {
	case err == nil:
		return &Client{api: api, baseURL: baseURL, appID: appID, token: reply.Token}, nil
	case errors.As(err, new(refusal)) && response.StatusCode < http.StatusTooManyRequests:
		return nil, fmt.Errorf("%w by %s: %w; copy both again from the developer console, and check whether the app is on Feishu or Lark", ErrCredentials, baseURL, err)
	default:
		return nil, fmt.Errorf("cannot reach %s: %w; check the network and HTTPS_PROXY", baseURL, err)
	}
}

// BotName returns the name of the app's bot.
func (c *Client) BotName(ctx context.Context) (string, error) {
	var reply struct {
		Bot struct {
			Name string `json:"app_name"`
		} `json:"bot"`
	}
	if err := c.get(ctx, "/open-apis/bot/v3/info", &reply); err != nil {
		return "", fmt.Errorf("look up the bot: %w; add the Bot feature at %s and publish a version", err, c.consoleURL())
	}
	return reply.Bot.Name, nil
}

// MissingScopes lists the scopes that fcb uses and the app has not been granted.
func (c *Client) MissingScopes(ctx context.Context) ([]feishu.Scope, error) {
	var reply struct {
		Data struct {
			Scopes []struct {
				Name   string `json:"scope_name"`
				Status int    `json:"grant_status"`
				Type   string `json:"scope_type"`
			} `json:"scopes"`
		} `json:"data"`
	}
	if err := c.get(ctx, "/open-apis/application/v6/scopes", &reply); err != nil {
		return nil, fmt.Errorf("list the app's scopes: %w; check them at %s", err, c.consoleURL())
	}
	missing := feishu.Scopes()
	for _, held := range reply.Data.Scopes {
		if held.Status == scopeGranted && held.Type != "user" {
			missing = slices.DeleteFunc(missing, func(s feishu.Scope) bool { return s.Name == held.Name || slices.Contains(s.Broader, held.Name) })
		}
	}
	return missing, nil
}

// Explain says what is lost without some scopes, and where to grant them.
func (c *Client) Explain(missing []feishu.Scope) string {
	var names, lost []string
	for _, scope := range missing {
		names, lost = append(names, scope.Name), append(lost, fmt.Sprintf("%s (%s)", scope.Name, scope.For))
	}
	return fmt.Sprintf("not granted: %s; grant them at %s/auth?q=%s and publish a version",
		strings.Join(lost, ", "), c.consoleURL(), strings.Join(names, ","))
}

func (c *Client) consoleURL() string { return c.baseURL + "/app/" + url.PathEscape(c.appID) }

func (c *Client) get(ctx context.Context, path string, reply any) error {
	response, err := c.api.Get(ctx, path, nil, larkcore.AccessTokenTypeTenant, larkcore.WithTenantAccessToken(c.token))
	if err != nil {
		return err
	}
	return decode(response, reply)
}

type refusal struct {
	Code    int    `json:"code"`
	Message string `json:"msg"`
}

func (r refusal) Error() string { return fmt.Sprintf("%q (code %d)", r.Message, r.Code) }

func decode(response *larkcore.ApiResp, reply any) error {
	var refused refusal
	if err := json.Unmarshal(response.RawBody, &refused); err != nil {
		return fmt.Errorf("the reply (HTTP %d) is not Feishu's", response.StatusCode)
	}
	if refused.Code != 0 {
		return refused
	}
	return json.Unmarshal(response.RawBody, reply)
}

// silent stops the SDK from logging to stdout; its errors reach us anyway.
type silent struct{}

func (silent) Debug(context.Context, ...any) {}
func (silent) Info(context.Context, ...any)  {}
func (silent) Warn(context.Context, ...any)  {}
func (silent) Error(context.Context, ...any) {}
