package feishutest

import (
	"strings"
	"time"
)

// rate is a limit of calls in any period of the given length.
type rate struct {
	calls int
	per   time.Duration
}

// windowKey names what a limit counts: one kind of call on one app, chat, message or card.
type windowKey struct {
	subject  any
	endpoint Endpoint
	rate     rate
}

// window holds the times of the latest admitted calls, oldest first.
type window []time.Time

// throttle admits a call and returns zero, or returns how long the caller has to wait.
func (s *Server) throttle(key windowKey) time.Duration {
	if s.options.unlimited {
		return 0
	}
	w := s.windows[key]
	if w == nil {
		w = new(window)
		s.windows[key] = w
	}
	now := s.now()
	if len(*w) == key.rate.calls {
		if wait := (*w)[0].Add(key.rate.per).Sub(now); wait > 0 {
			return wait
		}
		*w = (*w)[1:]
	}
	*w = append(*w, now)
	return 0
}

// limitAPI enforces the limits per API and app. Whether streaming is exempt is unclear, so it is not.
func (s *Server) limitAPI(r *request) *Error {
	perSecond := 50
	if r.Endpoint == UserNames {
		perSecond = 5
	}
	for _, limit := range []rate{{perSecond, time.Second}, {1000, time.Minute}} {
		if wait := s.throttle(windowKey{r.App, r.Endpoint, limit}); wait > 0 {
			return &Error{Code: CodeRateLimited, Msg: "request trigger frequency limit", retryAfter: wait}
		}
	}
	return nil
}

// limitWrites enforces the limit on one chat, message or card, whoever writes to it.
func (s *Server) limitWrites(subject any, perSecond int) *Error {
	if s.throttle(windowKey{subject: subject, rate: rate{perSecond, time.Second}}) > 0 {
		return refuse(CodeTooFrequent, "This operation triggers the frequency limit")
	}
	return nil
}

var sensitive = pattern(`[\w.+-]+[@＠][\w-]+(\.[\w-]+)+|\b1[3-9]\d{9}\b`)

func (s *Server) audit(v View) *Error {
	if !s.options.audit {
		return nil
	}
	// Reports say that zero-width characters do not get past the audit.
	if sensitive().MatchString(strings.ReplaceAll(v.Text+"\n"+v.Folded+"\n"+v.Summary, "\u200b", "")) {
		return refuse(CodeAudit, "The messages do NOT pass the audit, ext=contain sensitive data")
	}
	return nil
}
