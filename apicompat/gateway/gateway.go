// Package gateway serves the Responses API from Chat Completions providers.
// Between requests it keeps only what each model has refused.
package gateway

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"

	"fcb/apicompat"
)

// Options adjust a [Gateway]. The zero value serves anyone and logs nothing.
type Options struct {
	Token      string       // if set, callers must present it as their bearer token
	ForwardKey bool         // send the caller's bearer token upstream in place of the key
	Log        *slog.Logger // gets a line per request, without content or keys

	KeepAlive time.Duration // how often a silent stream gets an event; 5 s if zero
	Patience  time.Duration // how long a reply may get no further; 10 min if zero
}

// Gateway serves /v1/responses, /v1/models and /healthz from one provider.
type Gateway struct {
	provider *provider
	options  Options
}

// New returns a gateway to upstream.
func New(upstream Upstream, options Options) (*Gateway, error) {
	p, err := newProvider(upstream)
	if err != nil {
		return nil, err
	}
	options.KeepAlive = cmp.Or(options.KeepAlive, 5*time.Second)
	options.Patience = cmp.Or(options.Patience, 10*time.Minute)
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	return &Gateway{p, options}, nil
}

// Close drops the idle connections to the provider.
func (g *Gateway) Close() { g.provider.transport.CloseIdleConnections() }

// record is what the log says about a request.
type record struct {
	status  int
	outcome string
	model   string
	usage   apicompat.Usage
	changes []string
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/healthz" {
		_, _ = io.WriteString(w, "ok\n")
		return
	}
	start := time.Now()
	var rec record
	switch route := r.Method + " " + strings.TrimPrefix(r.URL.Path, "/v1"); {
	case !authorized(r, g.options.Token):
		rec = refuse(w, http.StatusUnauthorized, wrongToken)
	case r.Header.Get("Origin") != "": // any web page can post to loopback
		rec = refuse(w, http.StatusForbidden, "the gateway does not serve browsers")
	case route == "POST /responses":
		rec = g.respond(w, r)
	case route == "GET /models":
		rec = g.models(w, r)
	default:
		rec = refuse(w, http.StatusNotFound, "the gateway serves POST /v1/responses, GET /v1/models and GET /healthz")
	}
	g.log(r.Context(), r.URL.Path, rec, time.Since(start))
}

func (g *Gateway) log(ctx context.Context, path string, rec record, took time.Duration) {
	attrs := append(make([]slog.Attr, 0, 10), slog.String("path", path), slog.Int("status", rec.status),
		slog.String("outcome", rec.outcome), slog.Duration("took", took.Round(time.Millisecond)))
	if rec.model != "" {
		attrs = append(attrs, slog.String("model", rec.model),
			slog.Int("input", rec.usage.Input), slog.Int("cached", rec.usage.Cached), slog.Int("output", rec.usage.Output))
	}
	if len(rec.changes) > 0 {
		attrs = append(attrs, slog.String("adapted", strings.Join(rec.changes, ", ")))
	}
	g.options.Log.LogAttrs(ctx, slog.LevelInfo, "gateway request", attrs...)
}

const wrongToken = "the gateway's token is missing or wrong"

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return token
}

func authorized(r *http.Request, token string) bool {
	return token == "" || subtle.ConstantTimeCompare([]byte(bearer(r)), []byte(token)) == 1
}

func (g *Gateway) caller(r *http.Request) caller {
	from := caller{key: g.provider.Key, session: cmp.Or(r.Header.Get(sessionHeader), r.Header.Get("Session_id"))} // older Codex spells it so
	if g.options.ForwardKey {
		from.key = bearer(r)
	}
	return from
}

// refuse answers a request that the provider never sees.
func refuse(w http.ResponseWriter, status int, message string) record {
	return writeFailure(w, &apicompat.Failure{Status: status, Code: "invalid_request", Message: message})
}

func writeFailure(w http.ResponseWriter, f *apicompat.Failure) record {
	w.Header().Set("Content-Type", "application/json")
	if f.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(f.RetryAfter.Seconds())))
	}
	w.WriteHeader(f.Status)
	_, _ = w.Write(f.JSON()) // nobody is left to tell
	return record{status: f.Status, outcome: f.Code}
}

func (g *Gateway) models(w http.ResponseWriter, r *http.Request) record {
	ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
	defer cancel()
	resp, failure := g.provider.listModels(ctx, g.caller(r))
	if failure != nil {
		return writeFailure(w, failure)
	}
	defer resp.Body.Close()
	w.Header().Set("Content-Type", "application/json")
	if _, err := io.Copy(w, io.LimitReader(resp.Body, apicompat.MaxBytes)); err != nil {
		panic(http.ErrAbortHandler) // so that a part does not pass for the whole
	}
	return record{status: http.StatusOK, outcome: "completed"}
}

func (g *Gateway) respond(w http.ResponseWriter, r *http.Request) record {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return refuse(w, http.StatusUnsupportedMediaType, "the gateway takes no compressed requests")
	}
	if r.ContentLength > apicompat.MaxBytes {
		return refuse(w, http.StatusRequestEntityTooLarge, apicompat.ErrTooLarge.Error())
	}
	body := newBuffer(int(r.ContentLength))
	req, err := readRequest(w, r, body)
	if err != nil {
		body.release()
		if errors.Is(err, apicompat.ErrTooLarge) {
			return refuse(w, http.StatusRequestEntityTooLarge, err.Error())
		}
		return refuse(w, http.StatusBadRequest, err.Error())
	}

	model := req.Model
	x := startExchange(r.Context(), w, w.Header(), req, g.options)
	defer x.stop()
	changes := g.provider.complete(x, req, body, g.caller(r))
	rec := x.finish(w)
	rec.model, rec.changes = model, changes
	return rec
}

func readRequest(w http.ResponseWriter, r *http.Request, body *buffer) (*apicompat.Request, error) {
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, apicompat.MaxBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, apicompat.ErrTooLarge
	} else if err != nil {
		return nil, err
	}
	return apicompat.ParseRequest(body.Bytes())
}
