package selftest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"fcb/apicompat"
	"fcb/apicompat/gateway"
	"fcb/cmd/wire"
	"fcb/feishu"
	"fcb/feishu/onboard"
	"fcb/runner/config"
	"fcb/runner/secret"
)

const (
	probeTimeout  = 5 * time.Minute // a local model has to load, and to read a long prompt
	maxProbeReply = 4 << 20
)

func (s *suite) checkBots(ctx context.Context) {
	for _, project := range s.cfg.Bots() {
		if client := s.checkCredentials(ctx, "bot "+project.Name, project.Feishu); client != nil {
			s.checkScopes(ctx, "scopes "+project.Name, client)
		}
	}
}

func (s *suite) checkCredentials(ctx context.Context, check string, bot *config.Feishu) *onboard.Client {
	appSecret, err := bot.ReadSecret()
	if err != nil {
		s.note(check, Skipped, s.say.NeedsSecret)
		return nil
	}
	client, err := onboard.Login(ctx, &s.Say.App, bot.BaseURL, bot.AppID, appSecret)
	if err == nil {
		err = client.CheckBot(ctx)
	}
	if err != nil {
		s.trouble(check, Failed, err.Error(), s.say.NetworkFix)
		return nil
	}
	s.note(check, OK, fmt.Sprintf(s.say.Accepts, bot.BaseURL, bot.AppID))
	return client
}

func (s *suite) checkScopes(ctx context.Context, check string, client *onboard.Client) {
	switch missing, err := client.MissingScopes(ctx); {
	case err != nil:
		s.trouble(check, Warning, err.Error(), "")
	case slices.ContainsFunc(missing, func(scope feishu.Scope) bool { return !scope.Optional }):
		s.trouble(check, Failed, client.Explain(missing), "")
	case len(missing) > 0:
		s.trouble(check, Warning, client.Explain(missing), "")
	default:
		s.note(check, OK, s.say.Granted)
	}
}

// probeProviders sends one request to each provider that is configured or in use.
func (s *suite) probeProviders(ctx context.Context) {
	models := map[string]string{}
	for id := range s.cfg.Providers {
		models[id] = ""
	}
	for _, project := range s.projects() {
		if id, model := s.routeOf(project); id != "" {
			models[id] = cmp.Or(models[id], model)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(models)) {
		model := models[id]
		if listed := s.cfg.ModelsOf(id); model == "" && len(listed) > 0 { // a fallback, which no project starts on
			model = listed[0]
		}
		s.probeProvider(ctx, id, model)
	}
}

func (s *suite) probeProvider(ctx context.Context, id, model string) {
	check := "request " + id
	upstream, probe, err := s.endpoint(id)
	if err == nil && model == "" {
		err = errors.New(s.say.NothingToAsk)
	}
	if err != nil {
		s.note(check, Skipped, err.Error())
		return
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	start := time.Now()
	if err := probe(ctx, upstream, model); err != nil {
		s.report(check, Failed, err.Error(), fmt.Sprintf(s.say.RequestFix, model))
		return
	}
	s.note(check, OK, fmt.Sprintf(s.say.Called, model, seconds(start)))
}

type prober func(ctx context.Context, upstream gateway.Upstream, model string) error

func (s *suite) endpoint(id string) (gateway.Upstream, prober, error) {
	if own, ok := s.own.Providers[id]; ok && own.BaseURL != "" {
		return gateway.Upstream{BaseURL: own.BaseURL, Key: cmp.Or(os.Getenv(own.EnvKey), own.Token), Headers: own.Headers}, s.probeResponses, nil
	}
	provider := s.cfg.Providers[id]
	if provider == nil {
		return gateway.Upstream{}, nil, errors.New(s.say.OnlyCodex)
	}
	upstream, err := wire.Upstream(provider)
	switch {
	case err != nil:
		return upstream, nil, errors.New(s.say.NeedsKey)
	case provider.WireAPI == config.WireChat:
		return upstream, gateway.Probe, nil
	default:
		return upstream, s.probeResponses, nil
	}
}

// probeResponses is gateway.Probe for a provider that Codex calls directly.
func (s *suite) probeResponses(ctx context.Context, upstream gateway.Upstream, model string) error {
	probe := gateway.ProbeRequest(model)
	url := strings.TrimRight(upstream.BaseURL, "/") + "/responses"
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(probe))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Session-Id", rand.Text()) // as Codex does; some providers refuse a request without one
	if upstream.Key != "" {
		req.Header.Set("Authorization", "Bearer "+upstream.Key)
	}
	for name, value := range upstream.Headers {
		req.Header.Set(name, value)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxProbeReply))
	body = maskCredentials(body, upstream)
	switch {
	case err != nil:
		return err
	case resp.StatusCode == http.StatusNotFound:
		return fmt.Errorf(s.say.NotFound, fmt.Sprintf("%.300s", body))
	case resp.StatusCode != http.StatusOK:
		return fmt.Errorf("HTTP %d: %.300s", resp.StatusCode, body)
	}
	if err := checkWholePromptWasRead(probe, body); err != nil {
		return err
	}
	if !bytes.Contains(body, []byte(`"function_call"`)) {
		return fmt.Errorf(s.say.NoCall, bytes.ToValidUTF8(body[max(0, len(body)-300):], nil))
	}
	return nil
}

// maskCredentials hides those in Codex's config.toml, which are not among the known secrets.
func maskCredentials(body []byte, upstream gateway.Upstream) []byte {
	const shortestSecret = 8 // a shorter header is a setting
	if upstream.Key != "" {
		body = bytes.ReplaceAll(body, []byte(upstream.Key), []byte(secret.Mask))
	}
	for _, value := range upstream.Headers {
		if token := value[strings.LastIndexByte(value, ' ')+1:]; len(token) >= shortestSecret {
			body = bytes.ReplaceAll(body, []byte(token), []byte(secret.Mask))
		}
	}
	return body
}

func checkWholePromptWasRead(probe, events []byte) error {
	req, err := apicompat.ParseRequest(probe)
	if err != nil {
		return err
	}
	var last struct {
		Response struct{ Usage json.RawMessage }
	}
	for line := range bytes.Lines(events) {
		_ = json.Unmarshal(bytes.TrimPrefix(line, []byte("data:")), &last) // most lines have no usage
	}
	return req.CheckUsage(last.Response.Usage)
}
