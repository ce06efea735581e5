package cmd

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"fcb/apicompat/gateway"
	"fcb/cmd/wire"
	"fcb/runner/config"
)

type proxyOptions struct {
	listen, upstream, provider, dialect string
	drain                               time.Duration
}

func newProxyCommand(g *globals) *cobra.Command {
	var o proxyOptions
	c := &cobra.Command{
		Use:   "proxy",
		Short: "Serve the Responses API from a Chat Completions provider",
		Long: `Serve the Responses API from a Chat Completions provider, so that plain Codex can
use it, and print the lines for Codex's config.toml.

With --upstream the proxy holds no key, and forwards each caller's bearer token.
With --provider it holds the key, and callers need its own token: $FCB_PROXY_TOKEN,
or one that it makes and keeps in fcb's home.`,
		Example: `  fcb proxy --upstream https://api.deepseek.com/v1
  fcb proxy --provider glm --listen 127.0.0.1:9000`,
		Args: cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error { return o.run(c, g) },
	}
	c.Flags().StringVar(&o.listen, "listen", "127.0.0.1:8788", "listen on this `address`")
	c.Flags().StringVar(&o.upstream, "upstream", "", "the provider's base `URL`")
	c.Flags().StringVar(&o.provider, "provider", "", "serve the configured provider with this `id`")
	c.Flags().DurationVar(&o.drain, "drain", time.Minute, "how long replies may take to finish after SIGTERM")
	addDialectFlag(c, &o.dialect)
	c.MarkFlagsOneRequired("upstream", "provider")
	c.MarkFlagsMutuallyExclusive("upstream", "provider")
	return c
}

func (o *proxyOptions) run(c *cobra.Command, g *globals) error {
	if _, _, err := net.SplitHostPort(o.listen); err != nil {
		return usagef("--listen %q: give a host and a port, such as 127.0.0.1:8788", o.listen)
	}
	log := slog.New(slog.NewTextHandler(c.ErrOrStderr(), nil))
	upstream, options := gateway.Upstream{BaseURL: o.upstream}, gateway.Options{Log: log, ForwardKey: o.provider == ""}
	if o.provider != "" {
		err := interruptible(c.Context(), func() (err error) {
			upstream, options.Token, err = o.configured(c.ErrOrStderr(), g)
			return err
		})
		if err != nil {
			return err
		}
	}
	upstream.Dialect = cmp.Or(o.dialect, upstream.Dialect)
	proxy, err := gateway.New(upstream, options)
	if err != nil {
		return usageError{err}
	}
	listener, err := net.Listen("tcp", o.listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	address := *listener.Addr().(*net.TCPAddr)
	log.Info("listening", "address", address.String())
	if !address.IP.IsLoopback() {
		log.Warn("other hosts can reach this address, and tokens travel to it unencrypted: put TLS in front of it")
	}
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	printCodexConfig(c.OutOrStdout(), address.String(), options.Token)
	defaultGCPercent(150) // so little stays alive here that Go's default would collect every few requests
	return proxy.Serve(c.Context(), listener, o.drain)
}

// configured returns the provider with its key, and the token that guards it.
func (o *proxyOptions) configured(stderr io.Writer, g *globals) (gateway.Upstream, string, error) {
	cfg, provider, err := g.chatProvider(stderr, o.provider)
	if err != nil {
		return gateway.Upstream{}, "", err
	}
	upstream, err := wire.Upstream(provider)
	if err != nil {
		return upstream, "", err
	}
	token, err := proxyToken(cfg.ProxyTokenPath())
	return upstream, token, err
}

// chatProvider finds a configured provider that the gateway can serve.
func (g *globals) chatProvider(stderr io.Writer, id string) (*config.Config, *config.Provider, error) {
	cfg, err := g.loadConfig(stderr)
	if err != nil {
		return nil, nil, err
	}
	switch provider := cfg.Providers[id]; {
	case provider == nil:
		known := strings.Join(slices.Sorted(maps.Keys(cfg.Providers)), ", ")
		return nil, nil, fmt.Errorf("%s has no provider %q; it has: %s", cfg.File, id, cmp.Or(known, "none"))
	case provider.WireAPI != config.WireChat:
		return nil, nil, fmt.Errorf(`provider %q speaks the Responses API and needs no gateway; if it does not, set "wireApi": "chat"`, id)
	default:
		return cfg, provider, nil
	}
}

// proxyToken is kept in a file, so that Codex's configuration outlives a restart.
func proxyToken(path string) (string, error) {
	if token := strings.TrimSpace(os.Getenv(config.ProxyTokenVariable)); token != "" {
		return token, nil
	}
	if token, err := config.ReadSecretFile(path); !errors.Is(err, fs.ErrNotExist) {
		return token, err
	}
	token := rand.Text()
	return token, config.WritePrivate(path, token+"\n")
}

func printCodexConfig(w io.Writer, address, token string) {
	credential := `env_key = "PROVIDER_API_KEY" # the variable that holds your key; drop this line if there is none`
	if token != "" {
		credential = fmt.Sprintf("experimental_bearer_token = %q", token)
	}
	fmt.Fprintf(w, `# For ~/.codex/config.toml, above its first [table]. Then run: codex --model MODEL
model_provider = "fcb-proxy"

[model_providers.fcb-proxy]
name = "fcb proxy"
base_url = "http://%s/v1"
%s
`, address, credential)
}
