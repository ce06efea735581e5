package feishutest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Endpoint is one of Feishu's APIs.
type Endpoint string

// The endpoints that the fake serves.
const (
	Token    Endpoint = "POST /open-apis/auth/v3/tenant_access_token/internal"
	Connect  Endpoint = "POST /callback/ws/endpoint"
	Register Endpoint = "POST /oauth/v1/app/registration"

	BotInfo    Endpoint = "GET /open-apis/bot/v3/info"
	ListScopes Endpoint = "GET /open-apis/application/v6/scopes"
	UserNames  Endpoint = "POST /open-apis/contact/v3/users/basic_batch"
	GetChat    Endpoint = "GET /open-apis/im/v1/chats/{chat}"

	SendMessage   Endpoint = "POST /open-apis/im/v1/messages"
	ReplyMessage  Endpoint = "POST /open-apis/im/v1/messages/{message}/reply"
	PatchMessage  Endpoint = "PATCH /open-apis/im/v1/messages/{message}"
	EditMessage   Endpoint = "PUT /open-apis/im/v1/messages/{message}"
	DeleteMessage Endpoint = "DELETE /open-apis/im/v1/messages/{message}"
	GetMessage    Endpoint = "GET /open-apis/im/v1/messages/{message}"
	ListMessages  Endpoint = "GET /open-apis/im/v1/messages"
	GetResource   Endpoint = "GET /open-apis/im/v1/messages/{message}/resources/{key}"
	AddReaction   Endpoint = "POST /open-apis/im/v1/messages/{message}/reactions"
	UploadImage   Endpoint = "POST /open-apis/im/v1/images"
	UploadFile    Endpoint = "POST /open-apis/im/v1/files"

	CreateCard      Endpoint = "POST /open-apis/cardkit/v1/cards"
	ConvertCardID   Endpoint = "POST /open-apis/cardkit/v1/cards/id_convert"
	UpdateCard      Endpoint = "PUT /open-apis/cardkit/v1/cards/{card}"
	CardSettings    Endpoint = "PATCH /open-apis/cardkit/v1/cards/{card}/settings"
	BatchUpdateCard Endpoint = "POST /open-apis/cardkit/v1/cards/{card}/batch_update"
	CreateElement   Endpoint = "POST /open-apis/cardkit/v1/cards/{card}/elements"
	UpdateElement   Endpoint = "PUT /open-apis/cardkit/v1/cards/{card}/elements/{element}"
	PatchElement    Endpoint = "PATCH /open-apis/cardkit/v1/cards/{card}/elements/{element}"
	DeleteElement   Endpoint = "DELETE /open-apis/cardkit/v1/cards/{card}/elements/{element}"
	StreamContent   Endpoint = "PUT /open-apis/cardkit/v1/cards/{card}/elements/{element}/content"
)

// route is how one endpoint is served. Its handler runs under the server's mutex.
type route struct {
	endpoint Endpoint
	handle   func(*request) (any, *Error)
	scopes   []string // any one will do
}

func (s *Server) handler() http.Handler {
	const allMessages = "im:message"
	var (
		send    = []string{ScopeSend, allMessages}
		update  = []string{ScopeUpdate, ScopeSend, allMessages}
		reading = []string{ScopeRead, allMessages}
		cardKit = []string{ScopeCardKit}
	)
	mux := http.NewServeMux()
	for _, rt := range []route{
		{Token, s.issueToken, nil},
		{Connect, s.socketEndpoint, nil},
		{Register, s.register, nil},
		{BotInfo, s.botInfo, nil},
		{ListScopes, s.listScopes, nil},
		{UserNames, s.userNames, []string{ScopeNames}},
		{GetChat, s.getChat, []string{ScopeChat, "im:chat:readonly", "im:chat"}},
		{SendMessage, s.sendMessage, send},
		{ReplyMessage, s.replyMessage, send},
		{PatchMessage, s.patchMessage, update},
		{EditMessage, s.editMessage, update},
		{DeleteMessage, s.deleteMessage, send},
		{GetMessage, s.getMessage, reading},
		{ListMessages, s.listMessages, reading},
		{GetResource, s.getResource, reading},
		{AddReaction, s.addReaction, []string{ScopeReactions, allMessages}},
		{UploadImage, s.uploadImage, []string{ScopeResource}},
		{UploadFile, s.uploadFile, []string{ScopeResource}},
		{CreateCard, s.createCard, cardKit},
		{ConvertCardID, s.convertCardID, nil},
		{UpdateCard, s.updateCard, cardKit},
		{CardSettings, s.cardSettings, cardKit},
		{BatchUpdateCard, s.batchUpdateCard, cardKit},
		{CreateElement, s.createElement, cardKit},
		{UpdateElement, s.updateElement, cardKit},
		{PatchElement, s.patchElement, cardKit},
		{DeleteElement, s.deleteElement, cardKit},
		{StreamContent, s.streamContent, cardKit},
	} {
		mux.HandleFunc(string(rt.endpoint), func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, rt) })
	}
	mux.HandleFunc("GET "+socketPath, s.serveSocket)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		s.t.Errorf("feishutest: unknown endpoint %s %s", r.Method, r.URL.Path)
		http.NotFound(w, r)
	})
	return mux
}

// request is a call being served.
type request struct {
	Call
	http *http.Request
	body []byte
}

func (r *request) query(name string) string { return r.http.URL.Query().Get(name) }

func (r *request) bearer() string {
	return strings.TrimPrefix(r.http.Header.Get("Authorization"), "Bearer ")
}

func (r *request) decode(v any) *Error {
	dec := json.NewDecoder(bytes.NewReader(r.body))
	dec.DisallowUnknownFields()
	if err := dec.Decode(v); err != nil {
		return malformed("%v", err)
	}
	return nil
}

// status opens every JSON response.
type status struct {
	Code int    `json:"code"`
	Msg  string `json:"msg"`
}

// topLevel is a response that is not wrapped in "data".
type topLevel struct{ body any }

func (s *Server) serve(w http.ResponseWriter, hr *http.Request, rt route) {
	body, readErr := io.ReadAll(hr.Body)
	if readErr != nil {
		return // the client died while sending
	}
	r := &request{Call: Call{Endpoint: rt.endpoint, URL: hr.URL.RequestURI(), At: time.Now()}, http: hr, body: body}
	if !strings.HasPrefix(hr.Header.Get("Content-Type"), "multipart/") {
		r.Body = string(body)
	}
	r.App = read(s, func() *App { return s.caller(r) })
	fault := s.faultFor(r.Call)
	if !s.stall(fault) {
		return
	}
	out, err := s.apply(r, rt, fault)
	if fault.LoseRequest || fault.LoseResponse {
		panic(http.ErrAbortHandler)
	}
	if !s.sleep(read(s, func() time.Duration { return s.wayBack })) {
		return
	}
	if fault.Drip > 0 {
		w = dripper{w, s, fault.Drip}
	}
	if err != nil {
		writeError(w, err)
		return
	}
	writeResult(w, out)
}

// caller names the app behind a call, whether or not its credentials hold.
func (s *Server) caller(r *request) *App {
	if r.Endpoint != Token && r.Endpoint != Connect {
		return s.tokens[r.bearer()].app
	}
	var in struct {
		Snake string `json:"app_id"`
		Camel string `json:"AppID"`
	}
	_ = json.Unmarshal(r.body, &in) // the handler reports a bad body
	return s.apps[cmp.Or(in.Snake, in.Camel)]
}

// apply runs a call, unless a fault takes its place, and records it.
func (s *Server) apply(r *request, rt route, fault Fault) (out any, err *Error) {
	defer s.lock()()
	err = fault.refusal(r.Endpoint)
	if err != nil {
		r.Injected = true
	} else {
		err = s.admit(r, rt)
	}
	if err == nil {
		out, err = rt.handle(r)
	}
	if err != nil {
		err.LogID = s.newID("log")
		r.Err = err
		if err.malformed {
			s.t.Errorf("feishutest: malformed request %s", r.Call)
		}
	}
	s.calls = append(s.calls, r.Call)
	if r.App != nil {
		r.App.counts[r.Endpoint]++
	}
	return out, err
}

// admit makes the checks of Feishu's API gateway.
func (s *Server) admit(r *request, rt route) *Error {
	if r.Endpoint == Token || r.Endpoint == Connect || r.Endpoint == Register {
		return nil
	}
	if r.bearer() == "" {
		return malformed("no access token")
	}
	if !s.now().Before(s.tokens[r.bearer()].expires) {
		return refuse(CodeBadToken, "Invalid access token for authorization. Please make a request with token attached.")
	}
	if len(rt.scopes) > 0 && !slices.ContainsFunc(rt.scopes, r.App.has) {
		return refuse(CodeNoScope, "Access denied. One of the following scopes is required: [%s].", strings.Join(rt.scopes, ", "))
	}
	if s.quota == 0 {
		return refuse(CodeQuotaExhausted, "This month's API call quota has been exceeded")
	}
	if err := s.limitAPI(r); err != nil {
		return err
	}
	if s.quota > 0 {
		s.quota--
	}
	return nil
}

func writeResult(w http.ResponseWriter, out any) {
	switch out := out.(type) {
	case *upload:
		out.serve(w)
	case topLevel:
		writeJSON(w, http.StatusOK, out.body)
	default:
		writeJSON(w, http.StatusOK, struct {
			status
			Data any `json:"data"`
		}{status{Msg: "success"}, cmp.Or[any](out, struct{}{})})
	}
}

func writeError(w http.ResponseWriter, err *Error) {
	if err.Code == 0 { // from a proxy in front of Feishu, so not JSON
		http.Error(w, err.Msg, err.httpStatus())
		return
	}
	if err.Code == CodeRateLimited {
		w.Header().Set("x-ogw-ratelimit-reset", strconv.Itoa(max(1, int(math.Ceil(err.retryAfter.Seconds())))))
	}
	type detail struct {
		LogID string `json:"log_id"`
	}
	writeJSON(w, err.httpStatus(), struct {
		status
		Detail detail `json:"error"`
	}{status{err.Code, err.Msg}, detail{err.LogID}})
}

func writeJSON(w http.ResponseWriter, code int, v any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(code)
	_, _ = io.WriteString(w, encode(v)) // a client may hang up at any time
}

// encode returns compact JSON that, like Feishu's, leaves <, > and & as they are.
func encode(v any) string {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		panic(err) // only this package's own types get here
	}
	return strings.TrimSuffix(b.String(), "\n")
}

func millis(t time.Time) string { return strconv.FormatInt(t.UnixMilli(), 10) }
