package apicompat

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-faster/jx"
)

// The error codes that Codex acts on.
const (
	CodeOverflow  = "context_length_exceeded" // it compacts before the next turn
	CodeFatal     = "invalid_prompt"          // it gives up at once and shows the message
	CodeRateLimit = "rate_limit_exceeded"     // it waits as long as the message says, then retries
	CodeTransient = "server_error"            // it retries a few times
)

// Failure is why a reply failed, classified by what Codex should do about it.
type Failure struct {
	Code       string
	Message    string
	Status     int // for a caller that does not stream
	RetryAfter time.Duration
}

func (f *Failure) Error() string { return f.Message }

// Transient is a failure that is worth another try.
func Transient(format string, args ...any) *Failure {
	return &Failure{Code: CodeTransient, Status: http.StatusBadGateway, Message: fmt.Sprintf(format, args...)}
}

// Refusal reads a provider's HTTP error.
func Refusal(status int, body []byte) *Failure {
	f := classify(status, readComplaint(body))
	f.Message = fmt.Sprintf("the provider answered HTTP %d: %s", status, cmp.Or(f.Message, http.StatusText(status)))
	return f
}

// reported reads an error that came inside a successful HTTP response.
func reported(body []byte) *Failure {
	c := readComplaint(body)
	f := classify(c.status(), c)
	f.Message = "the provider failed: " + cmp.Or(f.Message, "it gave no reason")
	return f
}

// complaint is what an error body says.
type complaint struct {
	messages []string
	codes    []string // its codes and types
}

func readComplaint(body []byte) (c complaint) {
	if jx.Valid(body) && !tooDeep(body) {
		c.decode(inspect(body))
	}
	if plain := strings.TrimSpace(string(body)); len(c.messages) == 0 && plain != "" {
		c.messages = []string{plain}
	}
	return c
}

func (c *complaint) decode(d *decoder) {
	switch d.Next() {
	case jx.String:
		if message := d.string(); message != "" {
			c.messages = append(c.messages, message)
		}
	case jx.Array:
		for range d.array {
			c.decode(d)
		}
	default:
		for key := range d.object {
			switch string(key) {
			case "error", "errors", "message", "msg", "detail", "base_resp", "status_msg", "metadata", "raw", "choices":
				c.decode(d)
			case "loc": // the field that a validation error is about
				c.messages = append(c.messages, string(d.raw()))
			case "code", "type", "status", "status_code":
				c.codes = append(c.codes, strings.Trim(string(d.raw()), `"`))
			default:
				d.skip()
			}
		}
	}
}

// status guesses the HTTP status that an error would have had.
func (c complaint) status() int {
	for _, code := range c.codes {
		switch n, _ := strconv.Atoi(code); {
		case n >= 400 && n < 600:
			return n
		case n == 1002: // MiniMax's own numbers, here and below
			return http.StatusTooManyRequests
		case n == 1004 || n == 2049 || containsAny(code, "authentication", "invalid_api_key"):
			return http.StatusUnauthorized
		case n == 2013 || n == 1026 || n == 1027 || containsAny(code, "invalid_request", "invalid_parameter", "not_found"):
			return http.StatusBadRequest
		}
	}
	return http.StatusBadGateway
}

func classify(status int, c complaint) *Failure {
	f := &Failure{Status: status, Message: strings.ToValidUTF8(strings.Join(c.messages, ": "), "?")}
	said := strings.ToLower(f.Message + " " + strings.Join(c.codes, " "))
	limited := status == http.StatusTooManyRequests || containsAny(said, "rate limit", "rate_limit", "too many requests")
	switch {
	case status == http.StatusPaymentRequired || containsAny(said,
		"insufficient_quota", "insufficient balance", "insufficient credit", "exceeded_current_quota", "arrearage", "余额不足", "欠费"):
		f.Code = CodeFatal // Codex's own code for this would hide the provider's message
	case limited:
		f.Code, f.Status = CodeRateLimit, http.StatusTooManyRequests
	case containsAny(said,
		"context length", "context_length", "context window", "context_window", "context size", "context_size", "context limit",
		"prompt is too long", "prompt too long", "input is too long", "prompt exceeds max", "exceeded model token limit",
		"range of input length", "maximum number of tokens", "maximum model length", "maximum prompt length", "上下文长度", "超长"):
		f.Code, f.Status = CodeOverflow, http.StatusBadRequest
	case status >= 500 || status == http.StatusRequestTimeout || status == http.StatusConflict:
		f.Code = CodeTransient
	default:
		f.Code = CodeFatal
	}
	if f.Status < 400 {
		f.Status = http.StatusBadGateway
	}
	return f
}

// adaptable reports whether the provider objected to something in the request.
func (f *Failure) adaptable() bool {
	return f.Code == CodeFatal && (f.Status == http.StatusBadRequest || f.Status == http.StatusUnprocessableEntity)
}

// JSON is the body of an HTTP error.
func (f *Failure) JSON() []byte {
	var w writer
	w.lit(`{"error":`)
	f.write(&w)
	w.lit("}\n")
	return w.Buf
}

func (f *Failure) write(w *writer) {
	const longest = 2000
	message := f.Message
	if len(message) > longest {
		message = strings.ToValidUTF8(message[:longest], "") + "…"
	}
	if f.Code == CodeRateLimit && (f.RetryAfter > 0 || !strings.Contains(message, "try again in")) {
		// Codex reads the delay from this very phrase. Its own retries would all be over in seconds.
		message += fmt.Sprintf(" Please try again in %.0fs.", cmp.Or(f.RetryAfter, 5*time.Second).Seconds())
	}
	kind := "invalid_request_error"
	switch f.Code {
	case CodeRateLimit:
		kind = "rate_limit_error"
	case CodeTransient:
		kind = "server_error"
	}
	w.str(`{"type":`, kind)
	w.str(`,"code":`, f.Code)
	w.str(`,"message":`, message)
	w.ObjEnd()
}
