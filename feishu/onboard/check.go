package onboard

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"fcb/feishu"
	"fcb/feishu/api"
	"fcb/runner/config"
	"fcb/runner/words"
)

// CredentialsError reports an app id or secret that Feishu does not accept.
type CredentialsError struct{ error }

// Client looks at one app.
type Client struct {
	api     *api.Client
	say     *words.App
	console string // the app's page in the developer console
}

// Login proves an app's credentials.
func Login(ctx context.Context, say *words.App, baseURL, appID, secret string) (*Client, error) {
	endpoint := api.Endpoint{BaseURL: baseURL, Secret: func() (string, error) { return secret, nil }, Network: config.ProcessNetwork()}
	client := api.New(api.Options{AppID: appID, Endpoint: endpoint, OnCall: func() {}})
	switch err := client.Login(ctx); api.ClassOf(err) {
	case api.OK:
		return &Client{api: client, say: say, console: baseURL + "/app/" + url.PathEscape(appID)}, nil
	case api.Blocked:
		return nil, CredentialsError{fmt.Errorf(say.Refused, baseURL, api.CodeOf(err))}
	case api.Transient:
		return nil, fmt.Errorf(say.Unreachable, baseURL, err)
	default:
		return nil, err
	}
}

// CheckBot reports an app that has no bot.
func (c *Client) CheckBot(ctx context.Context) error {
	_, err := c.api.Self(ctx)
	if class := api.ClassOf(err); class == api.Refused || class == api.Blocked {
		return fmt.Errorf(c.say.NoBot, err, c.console)
	}
	return err
}

// MissingScopes lists the scopes that fcb uses and the app has not been granted.
func (c *Client) MissingScopes(ctx context.Context) ([]feishu.Scope, error) {
	granted, err := c.api.GrantedScopes(ctx)
	if err != nil {
		return nil, fmt.Errorf(c.say.NoScopes, err, c.console)
	}
	return slices.DeleteFunc(feishu.Scopes(), func(scope feishu.Scope) bool {
		return slices.ContainsFunc(granted, func(name string) bool { return name == scope.Name || slices.Contains(scope.Broader, name) })
	}), nil
}

// Explain says what is lost without some scopes, and where to grant them.
func (c *Client) Explain(missing []feishu.Scope) string {
	var names, lost []string
	for _, scope := range missing {
		names, lost = append(names, scope.Name), append(lost, fmt.Sprintf("%s (%s)", scope.Name, c.purpose(scope)))
	}
	return fmt.Sprintf(c.say.NotGranted, strings.Join(lost, ", "), c.console+"/auth?q="+strings.Join(names, ","))
}

// purpose says what does not work without a scope.
func (c *Client) purpose(scope feishu.Scope) string {
	return map[string]string{
		"im:message.p2p_msg:readonly":           c.say.ForPrivate,
		"im:message:send_as_bot":                c.say.ForReplies,
		"im:message.group_at_msg:readonly":      c.say.ForMentions,
		"cardkit:card:write":                    c.say.ForCards,
		"im:message:update":                     c.say.ForUpdates,
		"im:message:readonly":                   c.say.ForReading,
		"im:resource":                           c.say.ForFiles,
		"im:message.group_msg":                  c.say.ForGroups,
		"im:message.group_msg.include_bot:read": c.say.ForOtherBots,
		"contact:user.basic_profile:readonly":   c.say.ForMembers,
		"im:chat:read":                          c.say.ForGroupNames,
		"im:message.reactions:write_only":       c.say.ForReactions,
	}[scope.Name]
}
