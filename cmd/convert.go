package cmd

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"fcb/apicompat"
	"fcb/apicompat/gateway"
	"fcb/cmd/wire"
)

type convertOptions struct {
	reply, provider, dialect string
}

func newConvertCommand(g *globals) *cobra.Command {
	var o convertOptions
	c := &cobra.Command{
		Use:   "convert",
		Short: "Translate a Responses request on stdin to Chat Completions",
		Long: `Translate a Responses request on stdin to the Chat Completions request that the
gateway would send. What is dropped or renamed is reported on stderr.

With --reply, translate a provider's reply to that request (JSON or SSE) instead:
to events if the request has "stream": true, otherwise to one response.`,
		Example: `  fcb convert < request.json
  fcb convert --dialect deepseek < request.json
  fcb convert --reply reply.sse < request.json`,
		Args: cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			return interruptible(c.Context(), func() error { return o.run(c, g) })
		},
	}
	c.Flags().StringVar(&o.reply, "reply", "", "translate the provider's reply in this `file`")
	c.Flags().StringVar(&o.provider, "provider", "", "write for the configured provider with this `id`")
	addDialectFlag(c, &o.dialect)
	return c
}

func addDialectFlag(c *cobra.Command, dialect *string) {
	names := apicompat.DialectNames()
	c.Flags().StringVar(dialect, "dialect", "", "the provider's dialect, by `name`: "+strings.Join(names, ", "))
	_ = c.RegisterFlagCompletionFunc("dialect", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

func (o *convertOptions) run(c *cobra.Command, g *globals) error {
	dialect, err := o.findDialect(c, g)
	if err != nil {
		return err
	}
	if onTerminal(c.InOrStdin()) {
		return usagef("convert reads a request from stdin: fcb convert < request.json")
	}
	data, err := readJSONText(c.InOrStdin())
	if err != nil {
		return fmt.Errorf("stdin: %w", err)
	}
	req, err := apicompat.ParseRequest(data)
	if err != nil {
		return fmt.Errorf("stdin: %w", err)
	}
	if o.reply != "" {
		return convertReply(c.OutOrStdout(), req, o.reply)
	}
	for _, note := range req.Notes(dialect) {
		fmt.Fprintln(c.ErrOrStderr(), "fcb:", note)
	}
	return writeConverted(c.OutOrStdout(), bytes.Join(req.Chat(dialect), nil))
}

func (o *convertOptions) findDialect(c *cobra.Command, g *globals) (apicompat.Dialect, error) {
	if _, err := apicompat.FindDialect(o.dialect, ""); err != nil {
		return apicompat.Dialect{}, usageError{err}
	}
	var upstream gateway.Upstream
	if o.provider != "" {
		_, provider, err := g.chatProvider(c.ErrOrStderr(), o.provider)
		if err != nil {
			return apicompat.Dialect{}, err
		}
		upstream, _ = wire.Upstream(provider) // converting needs no key
	}
	if o.dialect != "" {
		upstream.Dialect = o.dialect
	}
	return upstream.FindDialect()
}

// readJSONText reads UTF-8, or the UTF-16 that a byte order mark announces.
func readJSONText(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), apicompat.MaxBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > apicompat.MaxBytes:
		return nil, errors.New("larger than 64 MiB")
	case utf8.Valid(data):
		return data, nil
	}
	number := 0
	for line := range bytes.Lines(data) {
		if number++; !utf8.Valid(line) {
			break
		}
	}
	return nil, fmt.Errorf("line %d is not UTF-8: save the file as UTF-8", number)
}

func convertReply(stdout io.Writer, req *apicompat.Request, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := readJSONText(file)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	reply := req.NewReply()
	var events net.Buffers // many times the size of the reply, and so not in one buffer that grows
	for piece := range slices.Chunk(data, 64<<10) {
		reply.Feed(piece)
		if req.Stream {
			events = append(events, bytes.Clone(reply.Output()))
		}
	}
	reply.End(nil)
	if failure := reply.Failure(); failure != nil {
		return fmt.Errorf("%s: %.500q; Codex would get the code %s", path, failure.Message, failure.Code)
	}
	if !req.Stream {
		return writeConverted(stdout, reply.Output())
	}
	events = append(events, reply.Output())
	_, err = events.WriteTo(stdout)
	return err
}

// writeConverted gives a pipe one line of JSON, and a person an indented form.
func writeConverted(w io.Writer, data []byte) error {
	if !onTerminal(w) && !bytes.ContainsAny(data, "\r\n") { // parsing it again would cost more than converting it did
		_, err := w.Write(append(data, '\n'))
		return err
	}
	out := json.NewEncoder(w)
	out.SetEscapeHTML(false)
	if onTerminal(w) {
		out.SetIndent("", "  ")
	}
	return out.Encode(json.RawMessage(data))
}
